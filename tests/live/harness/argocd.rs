//! Argo CD's own servers, with krm-mend's plugin, and a Git server for them to read.
//!
//! The controller's metrics port cannot be moved to loopback, so a check that uses this must have a
//! network of its own. That also leaves every default port free.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::api;
use super::daemon::Daemon;
use super::outcome::{ensure, eventually};
use super::server::{Server, Side};
use crate::support::{self, BINARY};

pub const REPOSITORY_URL: &str = "git://127.0.0.1/repository";
const REDIS: &str = "--redis=127.0.0.1:6379";

pub struct ArgoCd<'s> {
    server: &'s Server,
    daemons: Vec<Daemon>,
    folder: TempDir,
}

impl<'s> ArgoCd<'s> {
    /// Starts everything but the application controller.
    pub fn start(server: &'s Server) -> Self {
        let folder = TempDir::with_prefix("argocd-").unwrap();
        let mut argocd = Self {
            server,
            daemons: Vec::new(),
            folder,
        };
        argocd.install();
        for name in ["repository", "plugins", "tls", "ssh", "tmp"] {
            fs::create_dir(argocd.path(name)).unwrap();
        }
        let (folder, git) = (
            argocd.folder.path(),
            [
                "git",
                "daemon",
                "--listen=127.0.0.1",
                "--export-all",
                "--base-path=.",
            ],
        );
        let redis = ["--bind", "127.0.0.1", "--save", ""];
        let plugin = format!(
            "--config-dir-path={}",
            support::repo("functions/argocd").display()
        );
        let repo_server = ["--address=127.0.0.1", "--metrics-address=127.0.0.1", REDIS];
        argocd.daemons = vec![
            listening(argocd.with_environment(&git), 9418),
            listening(
                Daemon::start(&support::tool("argocd", "redis-server"), &redis, folder),
                6379,
            ),
            argocd
                .component("argocd-cmp-server", &[&plugin])
                .logs("serving on")
                .unwrap(),
            listening(argocd.component("argocd-repo-server", &repo_server), 8081),
        ];
        argocd
    }

    /// Runs the application controller until the result is dropped.
    pub fn controller(&self) -> Daemon {
        let flags = ["--namespace=argocd", REDIS, "--repo-server=127.0.0.1:8081"];
        self.component("argocd-application-controller", &flags)
    }

    /// Runs the ApplicationSet controller with a login of its own, until the result is dropped.
    pub fn application_set_controller(&self, kubeconfig: &Path) -> Daemon {
        let program = support::tool("argocd", "argocd");
        self.with_environment(&[
            &format!("KUBECONFIG={}", kubeconfig.display()),
            "ARGOCD_BINARY_NAME=argocd-applicationset-controller",
            program.to_str().unwrap(),
            "--namespace=argocd",
            "--argocd-repo-server=127.0.0.1:8081",
            "--metrics-addr=127.0.0.1:9080",
            "--probe-addr=127.0.0.1:9081",
            "--webhook-addr=127.0.0.1:7000",
        ])
    }

    /// A path in the Git repository's working tree.
    pub fn in_repository(&self, path: &str) -> PathBuf {
        self.path("repository").join(path)
    }

    pub fn commit(&self) {
        let script = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm manifests";
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        support::run(shell.current_dir(self.in_repository("")), "").exits(0);
    }

    /// Waits until an Application's `status` passes `test`.
    #[track_caller]
    pub fn wait_for(&self, application: &Value, test: impl Fn(&Value) -> bool) {
        eventually(|| {
            let status = &self.server.api.get(&api::path(application))?["status"];
            ensure(test(status), format!("{status:#}"))
        });
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The package has none of Argo CD's manifests, and these are all that its servers need.
    fn install(&self) {
        for kind in ["Application", "ApplicationSet", "AppProject"] {
            let plural = format!("{}s", kind.to_lowercase());
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let crd = json!({
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{plural}.argoproj.io")},
                "spec": {
                    "group": "argoproj.io",
                    "names": {"kind": kind, "plural": plural},
                    "scope": "Namespaced",
                    "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
                },
            });
            self.server.api.create(&crd).unwrap();
            self.server.established(&crd).unwrap();
        }
        eventually(|| self.server.apply(Side::Server, CONFIGURATION));
    }

    /// One binary is every server, by the name in a variable.
    fn component(&self, name: &str, flags: &[&str]) -> Daemon {
        let (name, program) = (
            format!("ARGOCD_BINARY_NAME={name}"),
            support::tool("argocd", "argocd"),
        );
        self.with_environment(&[&[&name, program.to_str().unwrap()], flags].concat())
    }

    fn with_environment(&self, command: &[&str]) -> Daemon {
        let programs = [
            PathBuf::from(BINARY),
            support::tool("kustomize", "kustomize"),
        ];
        let inherited = env::var_os("PATH").unwrap();
        let folders = programs.iter().map(|it| it.parent().unwrap().to_owned());
        let variables = [
            (
                "PATH",
                env::join_paths(folders.chain(env::split_paths(&inherited)))
                    .unwrap()
                    .into(),
            ),
            ("HOME", self.path("")),
            ("TMPDIR", self.path("tmp")),
            ("KUBECONFIG", self.server.folder().join("kubeconfig")),
            ("ARGOCD_PLUGINSOCKFILEPATH", self.path("plugins")),
            ("ARGOCD_TLS_DATA_PATH", self.path("tls")),
            ("ARGOCD_SSH_DATA_PATH", self.path("ssh")),
            ("ARGOCD_ASK_PASS_SOCK", self.path("askpass.sock")),
            ("ARGOCD_FAKE_IN_CLUSTER", "true".into()),
            ("ARGOCD_GPG_ENABLED", "false".into()),
        ];
        let variables = variables.map(|(name, value)| format!("{name}={}", value.display()));
        let arguments: Vec<_> = variables
            .iter()
            .map(String::as_str)
            .chain(command.iter().copied())
            .collect();
        Daemon::start(Path::new("/usr/bin/env"), &arguments, self.folder.path())
    }
}

fn listening(daemon: Daemon, port: u16) -> Daemon {
    let connect = |log: &str| {
        TcpStream::connect(("127.0.0.1", port))
            .map(drop)
            .map_err(|_| log.to_owned())
    };
    daemon.ready(connect).unwrap()
}

const CONFIGURATION: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: unused}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ['*']
  destinations: [{server: '*', namespace: '*'}]
  clusterResourceWhitelist: [{group: '*', kind: '*'}]
";
