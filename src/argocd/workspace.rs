//! Runs kustomize and Helm with one temporary folder for all that they write.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use itertools::chain;
use tempfile::TempDir;

use super::render_inputs::RenderInputs;
use crate::source::InputFile;
use crate::system::io;
use crate::system::signals::{self, Watched};

const CANNOT_WRITE: &str = "cannot write a temporary file; give the sidecar a writable /tmp";

/// Each is set to a folder of the workspace that has its name.
const FOLDER_VARIABLES: [&str; 4] = [
    "HELM_CACHE_HOME",
    "HELM_CONFIG_HOME",
    "HELM_DATA_HOME",
    "TMPDIR",
];
const CHECKOUT: &str = "checkout";

/// It displays as its name on `PATH`, which is also that of its parameter.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Helm,
    Kustomize,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
        })
    }
}

/// It is run without a shell.
#[derive(Debug)]
pub struct Invocation {
    pub tool: Tool,
    /// One word each.
    pub arguments: Vec<String>,
    /// What to try if it fails.
    pub remedy: &'static str,
}

impl Tool {
    /// Each of `words` is the program's own or a value joined to its flag, and `operands` follow
    /// `--`. So no value can be read as a flag.
    pub fn invoke(
        self,
        words: impl IntoIterator<Item = impl Into<String>>,
        operands: impl IntoIterator<Item = impl Into<String>>,
        remedy: &'static str,
    ) -> Invocation {
        let words = words.into_iter().map(Into::into);
        let operands = operands.into_iter().map(Into::into);
        Invocation {
            tool: self,
            arguments: chain!(words, ["--".to_owned()], operands).collect(),
            remedy,
        }
    }
}

#[derive(Debug)]
pub struct Workspace {
    /// Its real path, which is the one that a renderer's messages have.
    path: PathBuf,
    _folder: Watched<TempDir>,
}

/// How a renderer ended.
#[derive(Debug)]
pub struct CommandOutput<'a> {
    invocation: &'a Invocation,
    status: ExitStatus,
    stdout: Vec<u8>,
    stderr: String,
}

impl Workspace {
    pub fn new() -> Result<Self> {
        let create = || {
            let folder = signals::temporary(|| TempDir::with_prefix("krm-mend-"))?;
            let path = fs::canonicalize(folder.path())?;
            for name in FOLDER_VARIABLES.into_iter().chain([CHECKOUT]) {
                fs::create_dir(path.join(name))?;
            }
            std::io::Result::Ok(Self {
                path,
                _folder: folder,
            })
        };
        create().context(CANNOT_WRITE)
    }

    pub fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, text).context(CANNOT_WRITE)?;
        Ok(path)
    }

    /// Gives a copy of the Application's folder that may be written to.
    pub fn copy(&self, inputs: &RenderInputs) -> Result<PathBuf> {
        inputs.copy_to(&self.path.join(CHECKOUT))
    }

    /// The version of the program on `PATH`, such as `v3.19.0`.
    pub fn version_of(&self, tool: Tool, remedy: &'static str) -> Result<String> {
        let words = match tool {
            Tool::Helm => vec!["version", "--template={{.Version}}"],
            Tool::Kustomize => vec!["version"],
        };
        let printed = self.run(&tool.invoke(words, [""; 0], remedy), &self.path)?;
        let version = String::from_utf8_lossy(&printed.bytes);
        Ok(version.trim().split('+').next().unwrap_or_default().into())
    }

    pub fn run(&self, invocation: &Invocation, folder: &Path) -> Result<InputFile> {
        self.output(invocation, folder)?.into_stdout()
    }

    pub fn output<'a>(
        &self,
        invocation: &'a Invocation,
        folder: &Path,
    ) -> Result<CommandOutput<'a>> {
        let tool = invocation.tool;
        let log = self.path.join("messages");
        let mut command = Command::new(tool.to_string());
        command
            .args(&invocation.arguments)
            .current_dir(folder)
            .envs(FOLDER_VARIABLES.map(|name| (name, self.path.join(name))))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).context(CANNOT_WRITE)?);
        // A remote base is not ours to read first, and could name a clone on the sidecar's disk.
        if env::var_os("GIT_ALLOW_PROTOCOL").is_none() {
            command.env("GIT_ALLOW_PROTOCOL", "git:http:https:ssh");
        }
        let mut child = signals::spawn(&mut command)
            .with_context(|| format!("cannot run {tool}, which must be on the sidecar's PATH"))?;
        let pipe = child.stdout.take();
        let stdout = pipe.map_or(Ok(Vec::new()), |it| io::read(it, 0));
        let status = child.wait()?;
        drop(child);

        // Messages name the user's files, not our copies of them.
        let checkout = self.path.join(CHECKOUT);
        let stderr = io::read_file(&log)?;
        Ok(CommandOutput {
            invocation,
            status,
            stdout: stdout.with_context(|| format!("cannot read the output of {tool}"))?,
            stderr: String::from_utf8_lossy(&stderr).replace(&*checkout.to_string_lossy(), ""),
        })
    }
}

impl CommandOutput<'_> {
    /// What the renderer said, if it failed.
    pub fn stderr_if_failed(&self) -> Option<&str> {
        (!self.status.success()).then_some(&self.stderr)
    }

    /// Passes the renderer's messages on to standard error, which Argo CD shows.
    pub fn into_stdout(self) -> Result<InputFile> {
        let Invocation { tool, remedy, .. } = self.invocation;
        let status = self.status;
        io::eprint_lines(self.stderr.lines())?;
        ensure!(
            status.success(),
            "{tool} failed as it says above ({status}); {remedy}"
        );
        let name = format!("the output of {tool}");
        Ok(InputFile::piped(&name, self.stdout))
    }
}
