//! A user's machine: krm-mend, the real kubectl, and a kubeconfig for one test server.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::server::{Server, Version};
use crate::support::{self, BINARY, Findings, Run};

/// Runs the real kubectl, and records the arguments and all that krm-mend gets from it.
const RECORDER: &str = r#"#!/bin/bash
set -o pipefail
echo "${*//$'\n'/ }" >>"$HOME/calls"
{ "$REAL_KUBECTL" "$@" 2>&1 >&3 | /usr/bin/tee -a "$HOME/printed" >&2; } 3>&1 |
  /usr/bin/tee -a "$HOME/printed"
"#;

pub struct Workstation {
    home: TempDir,
    kubectl: PathBuf,
    kubeconfig: PathBuf,
}

impl Workstation {
    /// For the server's administrator. The current context is called `test`.
    pub fn of(server: &Server) -> Self {
        Self::new(server.version, &server.folder().join("kubeconfig"))
    }

    pub fn new(version: Version, kubeconfig: &Path) -> Self {
        let home = TempDir::with_prefix("krm-mend-user-").unwrap();
        let recorder = home.path().join("bin/kubectl");
        support::write(&recorder, RECORDER);
        fs::set_permissions(recorder, Permissions::from_mode(0o755)).unwrap();
        for record in ["calls", "printed"] {
            support::write(home.path().join(record), "");
        }
        Self {
            home,
            kubectl: version.program("kubectl"),
            kubeconfig: kubeconfig.to_owned(),
        }
    }

    /// A path in the folder in which commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn krm_mend(&self, arguments: &[&str], input: &str) -> Run {
        support::run(self.command(BINARY.as_ref()).args(arguments), input)
    }

    #[track_caller]
    pub fn findings(&self, arguments: &[&str], input: &str) -> (Run, Findings) {
        support::run_with_findings(self.command(BINARY.as_ref()).args(arguments), input)
    }

    /// What the user's own kubectl command prints. It is not recorded.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let run = support::run(self.command(&self.kubectl).args(arguments), "");
        run.exits(0).text().to_owned()
    }

    /// The arguments of each kubectl command that krm-mend has run since this was last asked.
    pub fn take_calls(&self) -> Vec<String> {
        let calls = support::read(self.path("calls"));
        support::write(self.path("calls"), "");
        calls.lines().map(str::to_owned).collect()
    }

    /// Everything that kubectl has printed for krm-mend, on either stream.
    pub fn printed(&self) -> String {
        support::read(self.path("printed"))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.home.path())
            .env("PATH", self.path("bin"))
            .env("KUBECONFIG", &self.kubeconfig)
            .env("REAL_KUBECTL", &self.kubectl)
            .current_dir(&self.home);
        command
    }
}
