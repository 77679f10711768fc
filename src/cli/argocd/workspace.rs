//! Runs kustomize and Helm with one temporary folder for all that they write.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::footprint::Footprint;
use crate::argocd::{Invocation, Tool};
use crate::source::InputFile;
use crate::system::io;
use crate::system::signals::{self, Watched};

const NO_ROOM: &str = "cannot write a temporary file; give the sidecar a writable /tmp";

/// Each is set to a folder of the workspace that has its name.
const HOMES: [&str; 4] = [
    "HELM_CACHE_HOME",
    "HELM_CONFIG_HOME",
    "HELM_DATA_HOME",
    "TMPDIR",
];
const CHECKOUT: &str = "checkout";

#[derive(Debug)]
pub struct Workspace {
    /// Its real path, which is the one that a renderer's messages have.
    path: PathBuf,
    _folder: Watched<TempDir>,
}

/// How a renderer ended.
#[derive(Debug)]
pub struct Attempt<'a> {
    invocation: &'a Invocation,
    status: ExitStatus,
    output: Vec<u8>,
    messages: String,
}

impl Workspace {
    pub fn new() -> Result<Self> {
        let create = || {
            let folder = signals::temporary(|| TempDir::with_prefix("krm-mend-"))?;
            let path = fs::canonicalize(folder.path())?;
            for name in HOMES.into_iter().chain([CHECKOUT]) {
                fs::create_dir(path.join(name))?;
            }
            std::io::Result::Ok(Self {
                path,
                _folder: folder,
            })
        };
        create().context(NO_ROOM)
    }

    pub fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, text).context(NO_ROOM)?;
        Ok(path)
    }

    /// Gives a copy of the Application's folder that may be written to.
    pub fn check_out(&self, footprint: &Footprint) -> Result<PathBuf> {
        footprint.copy(&self.path.join(CHECKOUT))
    }

    /// Refuses a block's `version` unless it is the one that the sidecar has.
    pub fn require_version(&self, tool: Tool, wanted: &str) -> Result<()> {
        if !wanted.is_empty() {
            let printed = self.run(&tool.print_version(), &self.path)?;
            tool.require_version(wanted, &String::from_utf8_lossy(&printed.bytes))?;
        }
        Ok(())
    }

    pub fn run(&self, invocation: &Invocation, folder: &Path) -> Result<InputFile> {
        self.attempt(invocation, folder)?.conclude()
    }

    pub fn attempt<'a>(&self, invocation: &'a Invocation, folder: &Path) -> Result<Attempt<'a>> {
        let tool = invocation.tool;
        let log = self.path.join("messages");
        let mut command = Command::new(tool.to_string());
        command
            .args(&invocation.arguments)
            .current_dir(folder)
            .envs(HOMES.map(|name| (name, self.path.join(name))))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).context(NO_ROOM)?);
        // A remote base is not ours to read first, and could name a clone on the sidecar's disk.
        if env::var_os("GIT_ALLOW_PROTOCOL").is_none() {
            command.env("GIT_ALLOW_PROTOCOL", "git:http:https:ssh");
        }
        let mut child = signals::spawn(&mut command)
            .with_context(|| format!("cannot run {tool}, which must be on the sidecar's PATH"))?;
        let stdout = child.stdout.take();
        let output = stdout.map_or(Ok(Vec::new()), |stdout| io::read(stdout, 0));
        let status = child.wait()?;
        drop(child);

        // Messages name the user's files, not our copies of them.
        let checkout = self.path.join(CHECKOUT);
        let messages = io::read_file(&log)?;
        Ok(Attempt {
            invocation,
            status,
            output: output.with_context(|| format!("cannot read the output of {tool}"))?,
            messages: String::from_utf8_lossy(&messages).replace(&*checkout.to_string_lossy(), ""),
        })
    }
}

impl Attempt<'_> {
    /// What the renderer said, if it failed.
    pub fn complaint(&self) -> Option<&str> {
        (!self.status.success()).then_some(&self.messages)
    }

    /// Passes the renderer's messages on to standard error, which Argo CD shows.
    pub fn conclude(self) -> Result<InputFile> {
        let Invocation { tool, remedy, .. } = self.invocation;
        let status = self.status;
        io::eprint_lines(self.messages.lines())?;
        ensure!(
            status.success(),
            "{tool} failed as it says above ({status}); {remedy}"
        );
        Ok(InputFile::piped(
            &format!("the output of {tool}"),
            self.output,
        ))
    }
}
