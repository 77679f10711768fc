//! Errors that read like one that `krm-mend fix` repairs, but have another cause.

use serde_json::json;

use super::logs::ERROR;
use super::{diagnoses, fixture, reconciling, verdicts};

#[test]
fn no_repair_is_promised_where_manifests_are_not_the_cause() {
    let removed = r#"no matches for kind "Deployment" in version "extensions/v1beta1""#;
    let manifests = ["finalizers-rbac/only-watched", "api-migration/workloads"].map(fixture);
    for (log, advice) in [
        (
            "secrets \"a\" is forbidden: cannot set blockOwnerDeletion in this case because cannot \
             find RESTMapping for APIVersion example.com/v1 Kind Widget: no matches for kind \
             \"Widget\" in version \"example.com/v1\""
                .to_owned(),
            "install the CRD",
        ),
        (
            format!("4m Warning FailedCreate replicaset/a Error creating: {}", ERROR.replace("secrets", "pods")),
            "Kubernetes' own controllers",
        ),
        (
            format!("Error: UPGRADE FAILED: unable to build kubernetes objects from current release manifest: {removed}"),
            "helm mapkubeapis",
        ),
        (
            json!({"logger": "controller-runtime.source", "error": removed}).to_string(),
            "in its code",
        ),
    ] {
        let found = diagnoses(&log, &[&manifests[0], &manifests[1], "--kubernetes-version=1.34"]);
        assert_eq!(found.len(), 1, "{log}");
        assert_eq!(found[0]["verdict"], "out-of-reach", "{log}");
        assert!(found[0]["message"].as_str().unwrap().contains(advice), "{log}");
    }
}

#[test]
fn the_childs_kind_is_not_taken_for_the_owners() {
    let manifests = fixture("finalizers-rbac/only-watched");
    for log in [
        json!({"controller": "widget", "apiVersion": "v1", "kind": "Secret", "error": ERROR}),
        json!({"controller": "widget", "error": format!("create (/v1, Kind=Secret): {ERROR}")}),
    ] {
        let expected = json!([["repaired", ["widgets.example.com=operator"]]]);
        assert_eq!(verdicts(log.to_string(), &[&manifests]), expected, "{log}");
    }
}

#[test]
fn the_servers_status_names_the_child_and_not_the_owner() {
    let manifests = fixture("finalizers-rbac/only-watched");
    let details = json!({"name": "child", "kind": "secrets"});
    let status =
        json!({"kind": "Status", "apiVersion": "v1", "message": ERROR, "details": details});
    let traceback = format!("Traceback:\nReason: Forbidden\nHTTP response body: {status}\n");
    let object = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "a"});
    let as_python = status.to_string().replace("\\\"", "`").replace('"', "'");
    for (log, verdict) in [
        (traceback.clone(), "undecided"),
        (
            traceback.replace("secrets \\\"child\\\" is ", ""),
            "undecided",
        ),
        (as_python.replace('`', "\""), "undecided"),
        (
            json!({"exc_info": traceback, "object": object}).to_string(),
            "repaired",
        ),
        (format!("kind=Widget request failed: {status}"), "repaired"),
    ] {
        let found = verdicts(&log, &[&manifests]);
        assert_eq!(found.as_array().unwrap().len(), 1, "{log}");
        assert_eq!(found[0][0], verdict, "{log}");
        let owner = found[0][1][0].as_str().unwrap();
        assert!(owner.starts_with("widgets.example.com="), "{log}");
    }
}

#[test]
fn manifests_without_a_controller_decide_nothing() {
    let (log, manifests) = (
        reconciling("example.com", "Widget"),
        fixture("api-migration/ingress"),
    );
    for flags in [&[][..], &["--owners=widgets.example.com"]] {
        let found = verdicts(&log, &[&[&*manifests], flags].concat());
        assert_eq!(found, json!([["undecided", ["widgets.example.com"]]]));
    }
}

#[test]
fn every_line_of_helms_error_is_about_the_same_release() {
    let error = |release: &str, kinds: [&str; 3]| {
        let lines = kinds.map(|kind| {
            format!(
                "resource mapping not found for name: \"a\" namespace: \"ops\" from \"\": no matches \
                 for kind \"{kind}\" in version \"extensions/v1beta1\"\nensure CRDs are installed first"
            )
        });
        let lines = lines.join(", ");
        format!("Error: unable to build kubernetes objects from {release} manifest: [{lines}]\n")
    };
    let log = error("current release", ["Deployment", "DaemonSet", "Ingress"])
        + &error("release", ["ReplicaSet", "NetworkPolicy", "Deployment"]);
    let found = diagnoses(log, &[]);
    let found: Vec<_> = found.iter().map(|it| &it["verdict"]).collect();
    assert_eq!(found, [["out-of-reach"; 3], ["needs-setting"; 3]].concat());
}
