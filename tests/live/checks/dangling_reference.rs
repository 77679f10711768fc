//! Each dangling reference fails as its warning says, and its correction works and is not reported.
//!
//! The server is given no Service, so that it has nothing to dial but a listener on loopback.

use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::api;
use crate::harness::controllers::FOR_DEPLOYMENTS;
use crate::harness::mend::{Mended, first, yaml};
use crate::harness::objects::{binding, namespace, object, role};
use crate::harness::outcome::{Outcome, ensure, eventually, refused};
use crate::harness::server::{Server, Side};
use crate::support;

pub const CHECKS: &[Check] = &[Check {
    name: "failures",
    claim: "With the real controllers and scheduler, a wrong account, subject, role, selector or \
            node label, and a webhook on its own pods, each fail as warned, and work once corrected",
    minors: &[34],
    needs: Needs::Pods,
    run: |server| {
        let _programs = [server.controllers(FOR_DEPLOYMENTS), server.scheduler()];
        account_not_found(server);
        account_not_used(server);
        subject_not_found(server);
        role_not_found(server);
        pods_not_found(server);
        master_label(server);
        crds_needed(server);
        webhook_blocks_itself(server);
    },
}];

const RULE: &str = "dangling-reference";

/// A working operator in a namespace of its own, for a check to break.
struct Install {
    name: &'static str,
    role: Value,
    binding: Value,
    deployment: Value,
    service: Value,
    webhooks: Option<Value>,
}

impl Install {
    fn new(name: &'static str) -> Self {
        let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]);
        let role = role(Some(name), "widgets-manager", rules);
        let subjects = json!([{"kind": "ServiceAccount", "namespace": name, "name": "widgets"}]);
        let labels = json!({"control-plane": "manager"});
        let mut deployment = object("apps/v1", "Deployment", Some(name), "widgets");
        deployment["spec"] = json!({
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {
                    "serviceAccountName": "widgets",
                    "containers": [{"name": "manager", "image": "example.com/widgets:1"}],
                },
            },
        });
        let mut service = object("v1", "Service", Some(name), "widgets");
        service["spec"] = json!({"selector": labels, "ports": [{"port": 443}]});
        Self {
            name,
            binding: binding(Some(name), "widgets", &role, subjects),
            role,
            deployment,
            service,
            webhooks: None,
        }
    }

    fn pod_spec(&mut self) -> &mut Value {
        &mut self.deployment["spec"]["template"]["spec"]
    }

    /// What a server gets before the workload.
    fn rbac(&self) -> [Value; 4] {
        let account = object("v1", "ServiceAccount", Some(self.name), "widgets");
        [
            namespace(self.name),
            account,
            self.role.clone(),
            self.binding.clone(),
        ]
    }

    fn yaml(&self) -> String {
        yaml(
            self.rbac()
                .iter()
                .chain([&self.deployment, &self.service])
                .chain(&self.webhooks),
        )
    }

    /// Asserts the codes of the findings, and creates all but the Service and the webhooks.
    #[track_caller]
    fn create(&self, server: &Server, codes: &[&str]) -> &Self {
        let mended = Mended::targeting(server.version, &[], &self.yaml());
        let found: Vec<_> = mended.findings.iter().map(|it| &it.code).collect();
        assert_eq!(found, codes, "{}", mended.log);
        for object in self.rbac().iter().chain([&self.deployment]) {
            server.api.create(object).unwrap();
        }
        self
    }

    fn pod(&self, server: &Server) -> Value {
        eventually(|| server.pod_in(self.name))
    }

    /// Makes the request that the role allows, as the account that the real Pod runs as.
    fn list_as_pod(&self, server: &Server) -> Outcome<Value> {
        let (name, pod) = (self.name, self.pod(server));
        let account = pod["spec"]["serviceAccountName"].as_str().unwrap();
        let api = server
            .api
            .impersonating(format!("system:serviceaccount:{name}:{account}"));
        api.get(&format!("/api/v1/namespaces/{name}/configmaps"))
    }

    /// Asserts that `diagnose` explains the real error by `rule`, and names what was `meant`.
    #[track_caller]
    fn assert_diagnosed(&self, error: &str, rule: &str, meant: &str) {
        let file = tempfile::NamedTempFile::new().unwrap();
        support::write(&file, self.yaml());
        let run = support::krm_mend(&["diagnose", file.path().to_str().unwrap()], error).exits(0);
        let text = run.text();
        assert!(
            text.contains(&format!("[{rule}]")) && text.contains(meant),
            "{text}"
        );
    }
}

fn account_not_found(server: &Server) {
    let mut wrong = Install::new("account-not-found");
    wrong.pod_spec()["serviceAccountName"] = json!("prod-widgets");
    wrong.create(server, &["account-not-found"]);
    let event = server.refuses_pods_in(wrong.name, "serviceaccount \"prod-widgets\" not found");
    wrong.assert_diagnosed(&event, RULE, "ServiceAccount/account-not-found/widgets");
    Install::new("account-found")
        .create(server, &[])
        .pod(server);
}

/// The right install comes second, so once it works the authorizer has seen both.
#[track_caller]
fn refusal_of(server: &Server, wrong: &Install, code: &str, right: &'static str) -> String {
    wrong.create(server, &[code]);
    let right = Install::new(right);
    right.create(server, &[]);
    eventually(|| right.list_as_pod(server));
    let refusal = wrong.list_as_pod(server).unwrap_err();
    assert!(refusal.contains("403 Forbidden"), "{refusal}");
    refusal
}

fn account_not_used(server: &Server) {
    let mut wrong = Install::new("account-not-used");
    wrong.pod_spec()["serviceAccountName"].take();
    let refusal = refusal_of(server, &wrong, "account-not-used", "account-used");
    assert!(refusal.contains(":default\" cannot list"), "{refusal}");
}

fn subject_not_found(server: &Server) {
    let mut wrong = Install::new("subject-not-found");
    wrong.binding["subjects"][0]["namespace"] = json!("system");
    refusal_of(server, &wrong, "subject-not-found", "subject-found");
}

fn role_not_found(server: &Server) {
    let mut wrong = Install::new("role-not-found");
    wrong.binding["roleRef"]["name"] = json!("manager");
    let refusal = refusal_of(server, &wrong, "role-not-found", "role-found");
    wrong.assert_diagnosed(&refusal, "missing-permission", "widgets-manager");
}

/// Asks the server for the pods that the Service's selector matches.
fn pods_not_found(server: &Server) {
    let selected = |install: &Install| {
        install.pod(server);
        let label = install.service["spec"]["selector"]["control-plane"]
            .as_str()
            .unwrap();
        let path = format!(
            "/api/v1/namespaces/{}/pods?labelSelector=control-plane%3D{label}",
            install.name
        );
        server.api.get(&path).unwrap()["items"]
            .as_array()
            .unwrap()
            .len()
    };
    let mut wrong = Install::new("pods-not-found");
    wrong.service["spec"]["selector"]["control-plane"] = json!("controller-manager");
    assert_eq!(selected(wrong.create(server, &["pods-not-found"])), 0);
    assert_eq!(selected(Install::new("pods-found").create(server, &[])), 1);
}

/// The nodes are as kubeadm makes them from 1.25, and the correction is the one on the rule's page.
fn master_label(server: &Server) {
    const ROLE: &str = "node-role.kubernetes.io/control-plane";
    let taint = json!({"key": ROLE, "effect": "NoSchedule"});
    for (name, labels, taints) in [
        ("control", json!({ROLE: ""}), json!([taint])),
        ("worker", json!({}), json!([])),
    ] {
        let mut node = object("v1", "Node", None, name);
        node["metadata"]["labels"] = labels;
        node["status"] = json!({"allocatable": {"pods": "100"}});
        server.api.create(&node).unwrap();
        // This also takes off the taint that a new node has until its kubelet reports.
        let change = json!({"spec": {"taints": taints}});
        server.api.patch(&api::path(&node), &change).unwrap();
    }

    let page = support::read(support::repo("docs/rules/dangling-reference.md"));
    let advised = first(
        page.split("```")
            .find_map(|it| it.strip_prefix("yaml"))
            .unwrap(),
    );
    let mut right = Install::new("either-label");
    for (key, value) in advised.as_object().unwrap() {
        right.pod_spec()[key] = value.clone();
    }
    right.create(server, &[]);
    eventually(|| {
        ensure(
            right.pod(server)["spec"]["nodeName"] == "control",
            "not scheduled".into(),
        )
    });

    let mut wrong = Install::new("master-label");
    wrong.pod_spec()["nodeSelector"] = json!({"node-role.kubernetes.io/master": ""});
    wrong.pod_spec()["tolerations"] = advised["tolerations"].clone();
    wrong.create(server, &["master-label"]);
    let reason = eventually(|| {
        let said = wrong.pod(server)["status"]["conditions"][0]["message"].to_string();
        ensure(said.contains("2 node(s) didn't match"), said.clone()).map(|()| said)
    });
    wrong.assert_diagnosed(&reason, RULE, ROLE);
}

fn crds_needed(server: &Server) {
    let manifest = yaml([&object("example.com/v1", "Gadget", Some("default"), "a")]);
    let mended = Mended::targeting(server.version, &[], &manifest);
    assert!(mended.reports("dangling-reference", "info"));
    let refusal = server.apply(Side::Client, &manifest).unwrap_err();
    let run = support::krm_mend(&["diagnose"], refusal).exits(0);
    assert!(run.text().contains("no CRD that serves Gadget"));
}

fn webhook_blocks_itself(server: &Server) {
    // A webhook whose pods are down, as far as the API server can tell.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));

    let with_webhook = |name, selector: Value| {
        let mut install = Install::new(name);
        let mut webhooks = object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            None,
            name,
        );
        webhooks["webhooks"] = json!([{
            "name": format!("{name}.example.com"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": name, "name": "widgets"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            "objectSelector": selector,
        }]);
        install.webhooks = Some(webhooks.clone());
        webhooks["webhooks"][0]["clientConfig"] = json!({"url": url});
        server.api.create(&webhooks).unwrap();
        install
    };
    let wait_until_refused = |install: &Install, labels: Value| {
        let mut pod = object("v1", "Pod", Some("default"), "probe");
        pod["metadata"]["labels"] = labels;
        pod["spec"] = json!({"containers": [{"name": "probe", "image": "example.com/probe:1"}]});
        eventually(|| refused(server.api.dry_run(&pod), install.name));
    };

    let others = json!({"matchExpressions": [{"key": "control-plane", "operator": "NotIn", "values": ["manager"]}]});
    let right = with_webhook("spares-itself", others);
    wait_until_refused(&right, json!({}));
    right.create(server, &[]).pod(server);

    let wrong = with_webhook("blocks-itself", json!({}));
    wait_until_refused(&wrong, json!({"control-plane": "manager"}));
    wrong.create(server, &["webhook-blocks-itself"]);
    server.refuses_pods_in(
        wrong.name,
        "failed calling webhook \"blocks-itself.example.com\"",
    );
}
