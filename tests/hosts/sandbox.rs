//! A user's machine: a fresh copy of the repository, an empty home, and the hosts on `PATH`.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use tempfile::TempDir;

use crate::support::{BINARY, Run, read, repo, run, tool, write};

pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    /// Has krm-mend, kustomize, Flux and Helm 4. kpt comes from the caller's `PATH`.
    pub fn new() -> Self {
        let sandbox = Self {
            root: TempDir::new().unwrap(),
        };
        for folder in ["bin", "home"] {
            fs::create_dir(sandbox.outside(folder)).unwrap();
        }
        sandbox.install(Path::new(BINARY));
        sandbox.install(&tool("kustomize", "kustomize"));
        sandbox.install(&tool("helm4", "helm"));
        sandbox.install(&tool("crane", "crane"));
        sandbox.install(&tool("flux", "flux"));
        sandbox.install(&tool("jq", "jq"));
        // Ahead of any real client, so that no test can reach an engine.
        sandbox.install(&repo("tests/hosts/docker"));
        copy_repository(&sandbox.path(""));
        sandbox
    }

    /// Puts a program on `PATH`, in place of any other of its name.
    pub fn install(&self, program: &Path) {
        let link = self.outside("bin").join(program.file_name().unwrap());
        if link.exists() {
            fs::remove_file(&link).unwrap();
        }
        symlink(program, link).unwrap();
    }

    /// A path in the copy of the repository, which is the working directory.
    pub fn path(&self, path: &str) -> PathBuf {
        self.outside("repository").join(path)
    }

    /// A path beside that copy.
    pub fn outside(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    pub fn read(&self, path: &str) -> String {
        read(self.path(path))
    }

    pub fn write(&self, path: &str, content: &str) {
        write(self.path(path), content);
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not contain {old:?}");
        self.write(path, &text.replace(old, new));
    }

    pub fn is_root(&self) -> bool {
        self.root.path().metadata().unwrap().uid() == 0
    }

    pub fn command(&self, program: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap();
        let path = iter::once(self.outside("bin")).chain(env::split_paths(&inherited));
        let home = self.outside("home");
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env("PATH", env::join_paths(path).unwrap())
            .env("XDG_CACHE_HOME", home.join("cache"))
            .env("XDG_DATA_HOME", home.join("data"))
            .env("HELM_CONFIG_HOME", home.join("helm"))
            .env("KUBECONFIG", home.join("no-cluster"))
            .env("KPT_FN_RUNTIME", "docker")
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        command
    }

    /// A shell that runs commands as a user would type them, and stops at the first failure.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("bash");
        command.args(["-euo", "pipefail", "-c", script]);
        command
    }

    pub fn sh(&self, script: &str) -> Run {
        run(&mut self.shell(script), "")
    }

    /// Makes the copy a Git repository with one commit.
    pub fn commit(&self) {
        self.sh("git init --quiet && git add . &&
                 git -c user.name=test -c user.email=test@example.com commit --quiet -m copy")
            .exits(0);
    }
}

/// Copies what a clone would have, were the working tree committed now.
fn copy_repository(destination: &Path) {
    let mut git = Command::new("git");
    git.current_dir(repo("")).args([
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]);
    for file in run(&mut git, "").exits(0).text().split_terminator('\0') {
        let (from, to) = (repo(file), destination.join(file));
        if from.is_file() {
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::copy(from, to).unwrap();
        }
    }
}
