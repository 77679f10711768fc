//! An old operator under a running Argo CD, from a Git repository.

use std::process::Command;

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::argocd::{ArgoCd, REPOSITORY_URL};
use crate::harness::server::Server;
use crate::support::{self, BINARY};

pub const CHECKS: &[Check] = &[Check {
    name: "sync",
    claim: "Argo CD 3.4 cannot sync an old operator from Git. Through the plugin, and with `patch --for argocd`, it reaches Synced.",
    minors: &[34],
    needs: Needs::OwnNetwork,
    run: sync,
}];

const OPERATOR: &str = "
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.NAME.example.com}
spec:
  group: NAME.example.com
  version: v1
  names: {kind: Widget, plural: widgets}
  validation:
    openAPIV3Schema: {properties: {spec: {type: object}}}
---
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: ClusterRole
metadata: {name: manager}
rules:
- {apiGroups: [NAME.example.com], resources: [widgets], verbs: [get, update]}
";

fn sync(server: &Server) {
    let argocd = ArgoCd::start(server);
    let [plain, mut plugin, patched] = ["plain", "plugin", "patched"].map(|name| {
        let folder = argocd.in_repository(name);
        support::write(folder.join("operator.yaml"), OPERATOR.replace("NAME", name));
        support::write(
            folder.join("kustomization.yaml"),
            format!("namePrefix: {name}-\nresources: [operator.yaml]"),
        );
        application(name)
    });
    argocd.commit();
    plugin["spec"]["source"]["plugin"] = json!({"name": "krm-mend"});
    let patched = with_patches(&patched, &argocd);
    for application in [&plain, &plugin, &patched] {
        server.api.create(application).unwrap();
    }

    let mut controller = argocd.controller();
    argocd.wait_for(&plain, |status| {
        let results = status["operationState"]["syncResult"]["resources"].to_string();
        results.contains("SyncFailed") && results.contains("v1beta1")
    });
    for application in [&plugin, &patched] {
        argocd.wait_for(application, |status| {
            status["operationState"]["phase"] == "Succeeded"
        });
    }
    // On a busy machine, the controller's view of new CRDs can stay stale for minutes.
    drop(controller);
    controller = argocd.controller();
    for application in [&plugin, &patched] {
        let refresh =
            json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}});
        server
            .api
            .patch(&crate::harness::api::path(application), &refresh)
            .unwrap();
        argocd.wait_for(application, |status| status["sync"]["status"] == "Synced");
        let name = application["metadata"]["name"].as_str().unwrap();
        let role = server.api.get(&format!(
            "/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}-manager"
        ));
        assert_eq!(
            role.unwrap()["rules"][1]["resources"],
            json!(["widgets/finalizers"])
        );
    }
    drop(controller);
}

fn application(name: &str) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": {
            "project": "default",
            "source": {"repoURL": REPOSITORY_URL, "path": name, "targetRevision": "HEAD"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
            "syncPolicy": {"automated": {}, "retry": {"limit": 0}},
        },
    })
}

/// The Application with the `spec.source.kustomize` that `patch --for argocd` prints.
fn with_patches(application: &Value, argocd: &ArgoCd) -> Value {
    let mut command = Command::new(BINARY);
    command.args(["patch", "--for", "argocd", "--kubernetes-version", "1.34"]);
    command.arg(argocd.in_repository("patched"));
    command.env(
        "PATH",
        support::tool("kustomize", "kustomize").parent().unwrap(),
    );
    let printed = support::documents(support::run(&mut command, "").exits(0).text()).remove(0);
    let mut application = application.clone();
    application["spec"]["source"]["kustomize"] = printed["spec"]["source"]["kustomize"].clone();
    application
}
