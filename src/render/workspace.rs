//! Runs Helm and kustomize as child processes, with a temporary folder for everything that they
//! write.
//!
//! Helm keeps caches and repository lists under `$HOME`, which may be read-only or shared with
//! other renders. A [`Workspace`] gives each render its own, and holds any copy of the files to
//! render. The folder is removed when the workspace is dropped, or when a signal ends krm-mend.
//!
//! `check` and `fix` run on the user's own machine. Their workspace keeps the user's Helm
//! configuration, and gives each process a time limit.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use itertools::chain;
use tempfile::TempDir;

use super::failure::without_secrets;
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
/// Sets the time limit of each process, in seconds.
const TIMEOUT_VARIABLE: &str = "KRM_MEND_RENDER_TIMEOUT";

/// A renderer. It displays as the name of its program on `PATH`.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Helm,
    Kustomize,
    Kubectl,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::Kubectl => "kubectl",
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
    pub fn is_on_path(self) -> bool {
        let name = format!("{self}{}", env::consts::EXE_SUFFIX);
        let path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&path).any(|folder| folder.join(&name).is_file())
    }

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
    /// `None` for the Argo CD plugin, which Argo CD itself stops when it takes too long.
    limits: Option<Limits>,
    _folder: Watched<TempDir>,
}

/// What a process that `check` or `fix` starts may do.
#[derive(Clone, Copy, Debug)]
struct Limits {
    allow_network: bool,
    time: Duration,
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
    /// A workspace for the Argo CD plugin.
    pub fn new() -> Result<Self> {
        Self::create(&FOLDER_VARIABLES, None)
    }

    /// A workspace for `check` and `fix`.
    pub fn with_time_limit(allow_network: bool) -> Result<Self> {
        let time = Self::time_limit(allow_network)?;
        Self::create(
            &[],
            Some(Limits {
                allow_network,
                time,
            }),
        )
    }

    /// How long each process may run.
    pub fn time_limit(allow_network: bool) -> Result<Duration> {
        let seconds = match env::var(TIMEOUT_VARIABLE) {
            Ok(text) if !text.is_empty() => {
                let seconds = text.parse::<u32>().ok().filter(|it| *it > 0);
                seconds.with_context(|| {
                    format!("{TIMEOUT_VARIABLE} must be a whole number of seconds, such as 120.")
                })?
            }
            _ if allow_network => 600,
            _ => 60,
        };
        Ok(Duration::from_secs(seconds.into()))
    }

    fn create(subfolders: &[&str], limits: Option<Limits>) -> Result<Self> {
        let create = || {
            let folder = signals::temporary(|| TempDir::with_prefix("krm-mend-"))?;
            let path = fs::canonicalize(folder.path())?;
            for name in subfolders.iter().chain(&[CHECKOUT]) {
                fs::create_dir(path.join(name))?;
            }
            std::io::Result::Ok(Self {
                path,
                limits,
                _folder: folder,
            })
        };
        create().map_err(|it| cannot_write(&it))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that stands for `/` in a copy of the files to render.
    pub fn checkout(&self) -> PathBuf {
        self.path.join(CHECKOUT)
    }

    /// Writes a file in the workspace, and returns its path.
    pub fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, text).map_err(|it| cannot_write(&it))?;
        Ok(path)
    }

    /// Copies `inputs` into the workspace, and returns the writable copy of the folder to render.
    pub fn copy(&self, inputs: &RenderInputs) -> Result<PathBuf> {
        inputs.copy_to(&self.checkout())
    }

    /// The version of the program on `PATH`, such as `v3.19.0`.
    pub fn version_of(&self, tool: Tool, remedy: &'static str) -> Result<String> {
        let words = match tool {
            Tool::Helm => vec!["version", "--template={{.Version}}"],
            Tool::Kustomize => vec!["version"],
            Tool::Kubectl => vec!["version", "--client"],
        };
        let printed = self.run(&tool.invoke(words, [""; 0], remedy), &self.path)?;
        let version = String::from_utf8_lossy(&printed.bytes);
        Ok(version.trim().split('+').next().unwrap_or_default().into())
    }

    /// Runs a command in `folder` and returns its standard output. A failed command is an error.
    pub fn run(&self, invocation: &Invocation, folder: &Path) -> Result<InputFile> {
        self.output(invocation, folder)?.into_stdout()
    }

    /// Like [`Self::run`], but prints nothing. The error has the program's reason for failing,
    /// without Secret data.
    pub fn run_quietly(&self, invocation: &Invocation, folder: &Path) -> Result<Vec<u8>> {
        self.output(invocation, folder)?.into_stdout_quietly()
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
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).map_err(|it| cannot_write(&it))?);
        self.set_environment(&mut command);
        let mut child = signals::spawn(&mut command).map_err(|error| {
            anyhow!("cannot run {tool}: {error}. Put {tool} on krm-mend's PATH.")
        })?;
        let (status, stdout) = if let Some(limits) = self.limits {
            wait_at_most(limits.time, &mut child, tool)?
        } else {
            let pipe = child.stdout.take();
            let stdout = pipe.map_or(Ok(Vec::new()), |it| io::read(it, 0));
            (child.wait()?, stdout)
        };
        drop(child);

        // Without this prefix, a path in the renderer's messages is that of the user's own file.
        let checkout = self.checkout();
        let stderr = io::read_file(&log)?;
        Ok(CommandOutput {
            invocation,
            status,
            stdout: stdout.with_context(|| format!("cannot read the output of {tool}"))?,
            stderr: String::from_utf8_lossy(&stderr).replace(&*checkout.to_string_lossy(), ""),
        })
    }

    fn set_environment(&self, command: &mut Command) {
        let Some(limits) = self.limits else {
            command.envs(FOLDER_VARIABLES.map(|name| (name, self.path.join(name))));
            // Forbids `file` clones. A remote base cannot be checked before kustomize fetches it,
            // and could itself refer to a repository on the local disk.
            if env::var_os("GIT_ALLOW_PROTOCOL").is_none() {
                command.env("GIT_ALLOW_PROTOCOL", "git:http:https:ssh");
            }
            return;
        };
        command.envs(["TMPDIR", "HELM_CACHE_HOME"].map(|name| (name, &self.path)));
        // One process runs on each core already, and Go starts faster with one thread.
        command.env(
            "GOMAXPROCS",
            env::var_os("GOMAXPROCS").unwrap_or("1".into()),
        );
        // A kuberc file could add `--enable-alpha-plugins` to `kubectl kustomize`.
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("KUBERC", "off")]);
        if !limits.allow_network {
            command.env("GIT_ALLOW_PROTOCOL", "none");
        } else if let Some(logins) =
            helm_config_file("HELM_REGISTRY_CONFIG", "registry/config.json")
        {
            // kustomize gives Helm an empty `HELM_CONFIG_HOME`, which has no registry logins.
            command.env("HELM_REGISTRY_CONFIG", logins);
        }
    }
}

/// One of the user's Helm files, if it exists: the one that the variable `own_variable` names, or
/// else `name` in Helm's config folder.
pub fn helm_config_file(own_variable: &'static str, name: &str) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let default = || match env::consts::OS {
        "windows" => variable("APPDATA"),
        "macos" => Some(variable("HOME")?.join("Library/Preferences")),
        _ => Some(variable("HOME")?.join(".config")),
    };
    let home = variable("HELM_CONFIG_HOME")
        .or_else(|| Some(variable("XDG_CONFIG_HOME").or_else(default)?.join("helm")));
    let file = variable(own_variable).or(home.map(|it| it.join(name)));
    fs::canonicalize(file?).ok()
}

/// Waits for the exit status and the standard output of `child`. After `limit`, kills the child and
/// its descendants.
fn wait_at_most(
    limit: Duration,
    child: &mut Child,
    tool: Tool,
) -> Result<(ExitStatus, Result<Vec<u8>>)> {
    let start = Instant::now();
    let (sender, receiver) = mpsc::channel();
    let pipe = child.stdout.take();
    let read = move || {
        sender
            .send(pipe.map_or(Ok(Vec::new()), |it| io::read(it, 0)))
            .ok()
    };
    if let Err(error) = thread::Builder::new().spawn(read) {
        signals::kill(child);
        bail!("cannot start a thread to read the output of {tool}: {error}");
    }
    if let Ok(stdout) = receiver.recv_timeout(limit) {
        // The output has ended, so the child is almost always about to exit.
        while start.elapsed() < limit {
            if let Some(status) = child.try_wait()? {
                return Ok((status, stdout));
            }
            thread::sleep(Duration::from_micros(200));
        }
    }
    signals::kill(child);
    bail!(
        "{tool} did not finish in {} s, and was stopped. To wait longer, set {TIMEOUT_VARIABLE} to \
         a number of seconds.",
        limit.as_secs()
    )
}

impl CommandOutput<'_> {
    /// The standard output, or an error with the program's reason for failing, without Secret data.
    pub fn into_stdout_quietly(self) -> Result<Vec<u8>> {
        let Some(stderr) = self.stderr_if_failed() else {
            return Ok(self.stdout);
        };
        bail!(
            "{} failed: {}",
            self.invocation.tool,
            without_secrets(stderr)
        )
    }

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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_time_limit_kills_a_program_and_its_children() {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "sleep 60 & echo $! > id; wait"]);
        let mut child = command
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let error = wait_at_most(Duration::from_secs(1), &mut child, Tool::Helm).unwrap_err();
        assert!(error.to_string().starts_with("helm did not finish in 1 s"));

        let id = fs::read_to_string(folder.path().join("id")).unwrap();
        let has_ended = |_| {
            thread::sleep(Duration::from_millis(20));
            let stat = fs::read_to_string(format!("/proc/{}/stat", id.trim()));
            stat.map_or(true, |it| it.contains(") Z "))
        };
        assert!((0..250).any(has_ended));
    }
}
