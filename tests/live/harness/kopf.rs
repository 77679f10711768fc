//! A real operator on kopf, under its own ServiceAccount's token.

use std::path::Path;

use super::daemon::Daemon;
use super::server::Server;
use crate::support;

impl Server {
    /// Runs `kopf_operator.py` for one custom resource in one namespace, until the result is
    /// dropped. The ServiceAccount has the resource's name, and is in that namespace.
    pub fn kopf(&self, namespace: &str, group: &str, plural: &str) -> Daemon {
        let kubeconfig = self.kubeconfig_of(namespace, plural);
        let program = support::tool("python", "kopf");
        let handlers = support::repo("tests/live/harness/kopf_operator.py");
        let command = [
            &format!("KUBECONFIG={}", kubeconfig.display()),
            &format!("GROUP={group}"),
            &format!("PLURAL={plural}"),
            "PYTHONDONTWRITEBYTECODE=1",
            program.to_str().unwrap(),
            "run",
            "--standalone",
            &format!("--namespace={namespace}"),
            handlers.to_str().unwrap(),
        ];
        Daemon::start(Path::new("/usr/bin/env"), &command, self.folder())
    }
}
