//! Runs Helm and kustomize as child processes, with a temporary folder for everything that they
//! write.
//!
//! Helm keeps caches and repository lists under `$HOME`, which may be read-only or shared with
//! other renders. A [`Workspace`] gives each render its own, and holds any copy of the files to
//! render. The folder is removed when the workspace is dropped, or when a signal ends krm-mend.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fmt};

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::chain;
use tempfile::TempDir;

use super::render_inputs::RenderInputs;
use crate::source::InputFile;
use crate::system::io;
use crate::system::signals::{self, Watched};

/// Environment variables that are each set to a subfolder of the workspace with the variable's
/// name.
const FOLDER_VARIABLES: [&str; 4] = [
    "HELM_CACHE_HOME",
    "HELM_CONFIG_HOME",
    "HELM_DATA_HOME",
    "TMPDIR",
];
/// The subfolder for the copy of the files to render.
const CHECKOUT: &str = "checkout";

/// A renderer. It displays as the name of its program on `PATH`.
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

/// A Helm or kustomize command, to be run without a shell.
#[derive(Debug)]
pub struct Invocation {
    pub tool: Tool,
    pub arguments: Vec<String>,
    /// A sentence of advice that ends the error message if the command fails.
    pub remedy: &'static str,
}

impl Tool {
    /// Builds `TOOL WORDS -- OPERANDS`. So that no user's value can be read as a flag, pass each
    /// value as an operand, or joined to its flag as in `--namespace=VALUE`.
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
    /// The canonical path of the temporary folder, as it appears in a renderer's messages.
    path: PathBuf,
    _folder: Watched<TempDir>,
}

/// The exit status and the output of a finished [`Invocation`].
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
        create().map_err(|it| cannot_write(&it))
    }

    /// Writes a file in the workspace, and returns its path.
    pub fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, text).map_err(|it| cannot_write(&it))?;
        Ok(path)
    }

    /// Copies `inputs` into the workspace, and returns the writable copy of the folder to render.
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

    /// Runs a command in `folder` and returns its standard output. A failed command is an error.
    pub fn run(&self, invocation: &Invocation, folder: &Path) -> Result<InputFile> {
        self.output(invocation, folder)?.into_stdout()
    }

    /// Runs a command in `folder`, and leaves the caller to check whether the command failed.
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
            .stderr(File::create(&log).map_err(|it| cannot_write(&it))?);
        // Forbids `file` clones. A remote base cannot be checked before kustomize fetches it, and
        // could itself refer to a repository on the local disk.
        if env::var_os("GIT_ALLOW_PROTOCOL").is_none() {
            command.env("GIT_ALLOW_PROTOCOL", "git:http:https:ssh");
        }
        let mut child = signals::spawn(&mut command).map_err(|error| {
            anyhow!("cannot run {tool}: {error}. Put {tool} on krm-mend's PATH.")
        })?;
        let pipe = child.stdout.take();
        let stdout = pipe.map_or(Ok(Vec::new()), |it| io::read(it, 0));
        let status = child.wait()?;
        drop(child);

        // Without this prefix, a path in the renderer's messages is that of the user's own file.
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
    pub fn stderr_if_failed(&self) -> Option<&str> {
        (!self.status.success()).then_some(&self.stderr)
    }

    /// Prints the command's standard error, and returns its standard output if the command
    /// succeeded.
    pub fn into_stdout(self) -> Result<InputFile> {
        let Invocation { tool, remedy, .. } = self.invocation;
        let status = self.status;
        io::eprint_lines(self.stderr.lines())?;
        ensure!(
            status.success(),
            "{tool} failed ({status}), and printed the reason above. {remedy}"
        );
        let name = format!("the output of {tool}");
        Ok(InputFile::piped(&name, self.stdout))
    }
}

fn cannot_write(error: &std::io::Error) -> Error {
    anyhow!("cannot write a temporary file: {error}. Make /tmp, or $TMPDIR, writable.")
}
