//! An account is refused under its own token, and is allowed once it has the rule that `diagnose` prints.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Check, Needs};
use crate::harness::mend::yaml;
use crate::harness::objects;
use crate::harness::outcome::{Outcome, ensure, eventually};
use crate::harness::server::{Server, Side};
use crate::support;

pub const CHECKS: &[Check] = &[Check {
    name: "printed-rule",
    claim: "A refused request, role or adoption passes once the printed rule is at the printed line",
    minors: &[21, 34],
    needs: Needs::AnyServer,
    run: printed_rule,
}];

const NAME: &str = "missing-permission";

/// A ServiceAccount, and the file with its roles.
struct Account<'s> {
    server: &'s Server,
    token: String,
    folder: TempDir,
}

fn printed_rule(server: &Server) {
    let account = Account::new(server);
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": NAME, "uid": "1"});
    let adopt = json!({"metadata": {"ownerReferences": [owner]}});
    for (request, cause) in [
        ("get leases".to_owned(), "Add this rule to Role/"),
        ("get deployments".to_owned(), "wrong API group"),
        ("get configmaps --all-namespaces".to_owned(), "wrong scope"),
        (
            "get --raw /metrics".to_owned(),
            "Add this rule to ClusterRole/",
        ),
        (
            "create role reader --verb=get,list --resource=secrets".to_owned(),
            "`get` and `list` on secrets",
        ),
        (
            format!("patch configmap orphan --patch={adopt}"),
            "`delete` on configmaps",
        ),
    ] {
        let said = account.diagnose(&account.kubectl(&request).unwrap_err());
        assert!(said.contains(cause), "{said}");
        account.follow(&said);
        eventually(|| account.kubectl(&request));
    }
}

impl<'s> Account<'s> {
    fn new(server: &'s Server) -> Self {
        let allow = |group: &str, resource: &str, verbs: Value| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        let namespaced = json!([
            allow("", "configmaps", json!(["get", "list", "patch"])),
            allow("extensions", "deployments", json!(["list"])),
            allow(objects::RBAC, "roles", json!(["create"])),
        ]);
        let role = objects::role(Some(NAME), NAME, namespaced);
        let cluster_role = objects::role(None, NAME, json!([allow("", "nodes", json!(["list"]))]));
        let subjects = json!([{"kind": "ServiceAccount", "namespace": NAME, "name": NAME}]);
        let install = yaml(&[
            objects::namespace(NAME),
            objects::object("v1", "ServiceAccount", Some(NAME), NAME),
            objects::object("v1", "ConfigMap", Some(NAME), "orphan"),
            objects::binding(Some(NAME), NAME, &role, subjects.clone()),
            objects::binding(None, NAME, &cluster_role, subjects),
            role,
            cluster_role,
        ]);
        server.apply(Side::Client, &install).unwrap();
        let path = format!("/api/v1/namespaces/{NAME}/serviceaccounts/{NAME}/token");
        let request =
            json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
        let reply = server.api.post(&path, &request).unwrap();
        let account = Self {
            server,
            token: reply["status"]["token"].as_str().unwrap().to_owned(),
            folder: TempDir::new().unwrap(),
        };
        support::write(account.folder.path().join("rbac.yaml"), install);
        eventually(|| account.kubectl("get configmaps,nodes"));
        account
    }

    fn kubectl(&self, request: &str) -> Outcome {
        let mut command = Command::new(self.server.version.program("kubectl"));
        command
            .arg("--kubeconfig")
            .arg(self.server.folder().join("kubeconfig"));
        command
            .arg("--cache-dir")
            .arg(self.folder.path().join("cache"));
        command.args(["--token", &self.token, "--namespace", NAME]);
        let run = support::run(command.args(request.split(' ')), "");
        ensure(run.code == Some(0), run.stderr)
    }

    fn diagnose(&self, log: &str) -> String {
        let mut command = Command::new(support::BINARY);
        command
            .current_dir(&self.folder)
            .args(["diagnose", "rbac.yaml"]);
        support::run(&mut command, log).exits(0).text().to_owned()
    }

    /// Puts the printed rule after the printed line, and applies the file.
    fn follow(&self, diagnosis: &str) {
        let (advice, rest) = diagnosis.split_once("):\n").unwrap();
        let line: usize = advice
            .rsplit_once("(rbac.yaml:")
            .unwrap()
            .1
            .parse()
            .unwrap();
        let path = self.folder.path().join("rbac.yaml");
        let text = support::read(&path);
        let mut lines: Vec<_> = text.lines().collect();
        lines.insert(line, rest.lines().next().unwrap().trim());
        let text = lines.join("\n");
        self.server.apply(Side::Client, &text).unwrap();
        support::write(&path, text);
    }
}
