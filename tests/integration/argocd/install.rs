//! The four files in `functions/argocd` that add the plugin's sidecar to Argo CD's repo server.

use serde_json::{Value, json};

use crate::support::{Run, documents, krm_mend, read, repo};

/// The containers and the volumes that a file adds to the repo server's pod.
fn additions(file: &str) -> Value {
    let (pointer, containers) = match file {
        "repo-server-patch" => ("/spec/template/spec", "containers"),
        "argo-helm-values" => ("/repoServer", "extraContainers"),
        _ => ("/spec/repo", "sidecarContainers"),
    };
    let document = documents(&read(repo(&format!("functions/argocd/{file}.yaml")))).remove(0);
    let pod = document.pointer(pointer).unwrap();
    json!({"containers": pod[containers], "volumes": pod["volumes"]})
}

/// Runs `krm-mend check` on a pod with the file's additions, and the two volumes that every
/// repo server has.
fn check_on_openshift(file: &str) -> Run {
    let mut pod = additions(file);
    let own = ["var-files", "plugins"].map(|name| json!({"name": name, "emptyDir": {}}));
    pod["volumes"].as_array_mut().unwrap().extend(own);
    let deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "openshift-gitops-repo-server", "namespace": "openshift-gitops"},
        "spec": {"template": {"spec": pod}},
    });
    let args = ["check", "--strict", "--platform", "openshift"];
    krm_mend(&args, deployment.to_string())
}

#[test]
fn every_way_adds_the_same_sidecar_and_openshift_chooses_its_user() {
    let mut expected = additions("repo-server-patch");
    assert_eq!(additions("argo-helm-values"), expected);
    assert_eq!(additions("argocd-operator-patch"), expected);

    let security = expected["containers"][0]["securityContext"].as_object_mut();
    assert_eq!(security.unwrap().remove("runAsUser"), Some(json!(999)));
    assert_eq!(additions("openshift-gitops-patch"), expected);
}

#[test]
fn openshift_admits_its_sidecar_and_refuses_the_one_with_a_fixed_user() {
    check_on_openshift("openshift-gitops-patch").exits(0);
    let refused = check_on_openshift("argocd-operator-patch").exits(1);
    assert!(refused.text().contains("runAsUser: 999"), "{refused:?}");
}
