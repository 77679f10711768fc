//! The flags for a live cluster, as far as no cluster is needed. The live suite has the rest.

use serde_json::json;

use super::{Folder, ROLE, assert_has};
use crate::support::{documents, krm_mend};

const NO_KUBECTL: &str = "Put kubectl on krm-mend's PATH.";

#[test]
fn each_command_needs_kubectl_for_a_context() {
    let folder = Folder::with(&[("role.yaml", ROLE)]);
    for command in [
        &["--current-context"][..],
        &["--context", "prod", "fix", "role.yaml"],
        &["check", "--context=prod", "role.yaml"],
        &["patch", "--current-context", "."],
        &["diagnose", "--current-context", "role.yaml"],
        &["owners", "role.yaml"],
    ] {
        let run = folder.run(command).exits(2);
        assert_has(&run.stderr, NO_KUBECTL);
        assert_eq!(run.text(), "");
    }
    assert_eq!(folder.read("role.yaml"), ROLE);
}

#[test]
fn a_resource_list_gets_its_items_back_if_the_cluster_cannot_be_read() {
    let items = json!(documents(ROLE));
    let list =
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items});
    let run = krm_mend(&["--current-context"], list.to_string()).exits(2);
    let reply = &documents(run.text())[0];
    assert_eq!(reply["items"], items);
    assert_has(&reply["results"].to_string(), NO_KUBECTL);
}

#[test]
fn only_a_flag_with_one_name_gives_a_context() {
    let config = "{apiVersion: krm-mend.dev/v1alpha1, kind: Mend, spec: {context: prod}}";
    let folder = Folder::with(&[("mend.yaml", config)]);
    for (arguments, problem) in [
        (&["--config=mend.yaml"][..], "unknown setting \"context\""),
        (&["--context="], "a value is required"),
        (&["--context=a", "--current-context"], "cannot be used with"),
        (&["argocd", "--context=a"], "takes no context"),
    ] {
        assert_has(&folder.run(arguments).exits(2).stderr, problem);
    }
}
