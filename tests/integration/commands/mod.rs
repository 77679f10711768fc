//! The commands, run as a user runs them.

mod blocked_by_kustomization;
mod blocked_repairs;
mod check;
mod contexts;
mod crowds;
mod diff;
mod docs;
mod dropped_policies;
mod environments;
mod filter;
mod fix;
mod folders;
mod invalid_objects;
mod not_read;
mod openshift;
mod outputs;
mod patches;
mod released;
mod released_codes;
mod report_file;
mod setter_comments;
mod settings;
mod variables;
#[cfg(unix)]
mod writes;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{self, BINARY, Findings, Run};

/// A role that needs [`GRANT`] appended.
const ROLE: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager
rules:
- apiGroups: [example.com]
  resources: [widgets]
  verbs: [update]
";

const GRANT: &str = "\
- apiGroups: [example.com]
  resources: [widgets/finalizers]
  verbs: [update]
";

fn repaired() -> String {
    [ROLE, GRANT].concat()
}

/// A temporary folder in which commands run.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, content) in files {
            support::write(folder.path(name), content);
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        support::read(self.path(name))
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    fn run(&self, args: &[&str]) -> Run {
        support::run(&mut self.command(BINARY, args), "")
    }

    #[track_caller]
    fn run_with_findings(&self, args: &[&str]) -> (Run, Findings) {
        support::run_with_findings(&mut self.command(BINARY, args), "")
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
