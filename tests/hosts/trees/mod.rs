//! `check` and `fix` on kustomize trees, compared with what the real kustomize builds.

mod deployers;
mod dropped_policies;
mod edits;
mod findings;
mod images;
mod patch;
mod pod_security;
mod programs;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{BINARY, Findings, Run, documents, read, run, run_with_findings, tool, write};

/// `base/` with a Deployment whose API version is removed.
const BASE: &str = "
# base/kustomization.yaml
resources: [api.yaml]
# base/api.yaml
apiVersion: apps/v1beta2
kind: Deployment
metadata:
  name: api
spec:
  selector: {matchLabels: {run: api}}
  template:
    metadata: {labels: {run: api}}
    spec:
      containers: [{name: api, image: api}]
";

/// `live/`, an overlay of [`BASE`] with a patch that needs the Deployment's API version.
const OVERLAY: &str = "
# live/kustomization.yaml
resources: [../base]
patches: [{path: scale.yaml}]
# live/scale.yaml
apiVersion: apps/v1beta2
kind: Deployment
metadata: {name: api}
spec: {replicas: 7}
";

/// A repository in a temporary folder, and a `PATH` of its own.
struct Tree {
    root: TempDir,
}

impl Tree {
    /// In each text, a line such as `# base/api.yaml` starts a file. `PATH` is empty.
    fn without_kustomize(texts: &[&str]) -> Self {
        let tree = Self {
            root: TempDir::new().unwrap(),
        };
        for file in texts.iter().flat_map(|it| it.split("\n# ").skip(1)) {
            let (name, content) = file.split_once('\n').unwrap();
            write(tree.path(name), format!("{}\n", content.trim_end()));
        }
        fs::create_dir(tree.path("../bin")).unwrap();
        tree
    }

    fn new(texts: &[&str]) -> Self {
        let tree = Self::without_kustomize(texts);
        tree.install(&tool("kustomize", "kustomize"));
        tree
    }

    /// The same files twice: with kustomize on `PATH`, and without.
    fn both(texts: &[&str]) -> [Self; 2] {
        [Self::new(texts), Self::without_kustomize(texts)]
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join("repository").join(path)
    }

    fn install(&self, program: &Path) {
        symlink(
            program,
            self.path("../bin").join(program.file_name().unwrap()),
        )
        .unwrap();
    }

    fn script(&self, path: &str, commands: &str) {
        write(
            self.path(path),
            format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{commands}\n"),
        );
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn has_kustomize(&self) -> bool {
        self.path("../bin/kustomize").exists()
    }

    /// `krm-mend ARGUMENTS` for Kubernetes 1.34.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(arguments.split(' '))
            .args(["--kubernetes-version", "1.34"])
            .current_dir(self.path(""))
            .env("PATH", self.path("../bin"))
            .env("KUBECONFIG", self.path("../no-cluster"));
        command
    }

    fn run(&self, arguments: &str) -> Run {
        run(&mut self.command(arguments), "")
    }

    #[track_caller]
    fn findings(&self, arguments: &str, exit_code: i32) -> Findings {
        let (run, findings) = run_with_findings(&mut self.command(arguments), "");
        assert_eq!(run.code, Some(exit_code), "{}{}", run.text(), run.stderr);
        findings
    }

    /// The findings of `check` as `code file line roots`, without the notes on what was not built
    /// and on the CRDs of Flux and Argo CD.
    #[track_caller]
    fn check(&self, arguments: &str, exit_code: i32) -> Vec<String> {
        let findings = self.findings(&format!("check {arguments}"), exit_code);
        let lines = findings.list(&["code", "file", "line", "roots"]);
        let lines = lines
            .iter()
            .filter(|it| !it.starts_with("not-built") && !it.starts_with("crds-needed"));
        let mut lines: Vec<_> = lines
            .map(|it| it.replace(['"', '[', ']'], "").trim().to_owned())
            .collect();
        lines.sort();
        lines
    }

    #[track_caller]
    fn build(&self, folder: &str) -> String {
        let mut command = Command::new(tool("kustomize", "kustomize"));
        let built = run(command.arg("build").arg(self.path(folder)), "").exits(0);
        built.text().to_owned()
    }

    /// Runs `fix`, and returns whether the build of `live/` changed. That build must be the same as
    /// before, or else what the pipe makes of the one before.
    #[track_caller]
    fn fix_changes_build(&self, paths: &str, settings: &str) -> bool {
        let before = self.build("live");
        let fix = self.run(format!("fix {paths} {settings}").trim());
        assert_ne!(fix.code, Some(2), "{}", fix.stderr);
        let after = self.build("live");
        if after != before {
            let mut pipe = Command::new(BINARY);
            pipe.args(["--kubernetes-version", "1.34"])
                .args(settings.split_whitespace());
            let repaired = run(&mut pipe, &before).exits(0);
            assert_eq!(
                documents(&after),
                documents(repaired.text()),
                "{}",
                fix.stderr
            );
        }
        after != before
    }

    fn object(&self, file: &str) -> Value {
        documents(&read(self.path(file))).remove(0)
    }

    /// The content of every file in the repository.
    fn files(&self) -> BTreeMap<PathBuf, String> {
        let (mut files, mut pending) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|it| it.unwrap().path())),
                Err(_) => drop(files.insert(path.clone(), read(path))),
            }
        }
        files
    }
}
