//! The default command: streams, ResourceLists and modes.

use expect_test::expect;
use serde_json::{Value, json};

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{self, documents, krm_mend, krm_mend_with_findings};

fn list(item: &str, settings: &Value) -> Value {
    json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "items": documents(item),
        "functionConfig": { "apiVersion": "v1", "kind": "ConfigMap", "data": settings },
    })
}

/// The exit code, the reply, which must be JSON like the request, and standard error.
fn call(list: &Value) -> (i32, Value, String) {
    let run = krm_mend(&[], list.to_string());
    (
        run.code.unwrap(),
        serde_json::from_str(run.text()).unwrap(),
        run.stderr,
    )
}

fn from_kpt(mut list: Value) -> Value {
    list["items"][0]["metadata"]["annotations"] = json!({
        "internal.config.kubernetes.io/index": "2",
        "internal.config.kubernetes.io/package-path": "/package",
        "internal.config.kubernetes.io/path": "rbac/role.yaml",
    });
    list
}

#[test]
fn a_result_names_the_rule_object_field_and_file() {
    let (code, reply, stderr) = call(&from_kpt(list(ROLE, &json!({}))));
    assert_eq!(
        (code, stderr.as_str()),
        (0, ""),
        "kpt prints results itself"
    );
    expect![[r#"
        [
          {
            "message": "finalizers-rbac: The role lacks `update` on widgets/finalizers, which OpenShift requires. Added a finalizers rule for widgets in example.com.",
            "severity": "info",
            "resourceRef": {
              "apiVersion": "rbac.authorization.k8s.io/v1",
              "kind": "ClusterRole",
              "name": "manager"
            },
            "field": {
              "path": "rules"
            },
            "file": {
              "path": "rbac/role.yaml",
              "index": 2
            },
            "tags": {
              "rule": "finalizers-rbac",
              "code": "missing-grant",
              "status": "repaired"
            }
          }
        ]"#]].assert_eq(&format!("{:#}", reply["results"]));
}

#[test]
fn incoming_results_stay() {
    let mut request = list(ROLE, &json!({}));
    request["results"] = json!([{ "message": "earlier", "severity": "error" }]);
    let (code, reply, stderr) = call(&request);
    assert_eq!(code, 0);
    assert_eq!(reply["results"][0], request["results"][0]);
    assert_eq!(reply["results"][1]["tags"]["rule"], "finalizers-rbac");
    assert_eq!(stderr.lines().count(), 1, "kustomize drops results");
}

#[test]
fn check_mode_fails_on_a_needed_repair_and_changes_no_item() {
    for (item, expected) in [(ROLE, 1), (&repaired(), 0)] {
        let request = list(item, &json!({ "mode": "check" }));
        let (code, reply, _) = call(&request);
        assert_eq!((code, &reply["items"]), (expected, &request["items"]));
    }
}

#[test]
fn the_validator_returns_no_items_except_to_kpt() {
    let settings = json!({ "mode": "kustomize-validator" });
    let (code, reply, _) = call(&list(&repaired(), &settings));
    assert_eq!((code, &reply["items"]), (0, &json!([])));
    let (code, reply, _) = call(&list(ROLE, &settings));
    assert_eq!((code, &reply["items"]), (1, &json!([])));

    let request = from_kpt(list(&repaired(), &settings));
    let (code, reply, stderr) = call(&request);
    assert_eq!((code, &reply["items"]), (2, &request["items"]));
    assert_has(&stderr, "kpt would delete every file");
}

#[test]
fn refused_settings_return_the_items_with_an_error_result() {
    let request = list(ROLE, &json!({ "kubernetesVersion": 1.3 }));
    let (code, reply, stderr) = call(&request);
    assert_eq!((code, &reply["items"]), (2, &request["items"]));
    assert_eq!(reply["results"][0]["severity"], "error");
    assert_has(&stderr, "functionConfig.data.kubernetesVersion");
    assert_has(&stderr, "put the version in quotes");
}

#[test]
fn an_unreadable_config_returns_the_items_too() {
    let request = list(ROLE, &json!({}));
    let run = krm_mend(&["--config", "absent.yaml"], request.to_string()).exits(2);
    assert_eq!(documents(run.text())[0]["items"], request["items"]);
    assert_has(&run.stderr, "--config: cannot read absent.yaml");
}

#[test]
fn a_kustomize_patch_in_a_kpt_package_is_left_alone() {
    let mut request = from_kpt(list(ROLE, &json!({})));
    request["items"].as_array_mut().unwrap().push(json!({
        "metadata": { "annotations": { "config.kubernetes.io/path": "kustomization.yaml" } },
        "patches": [{ "path": "./rbac/role.yaml" }],
    }));
    assert_eq!(call(&request).1, request);
}

#[test]
fn quiet_leaves_only_errors_and_the_report_file_has_everything() {
    let folder = Folder::with(&[]);
    let report = folder.path("report.json");
    let args = ["--quiet", "--report-file", report.to_str().unwrap()];
    let run = krm_mend(&args, ROLE).exits(0);
    assert_eq!((run.text(), &*run.stderr), (&*repaired(), ""));
    let report: Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    assert_eq!(report["findings"][0]["status"], "repaired");

    let run = krm_mend(&["--quiet", "--owners", "pods=nobody"], ROLE).exits(1);
    assert_eq!(run.stderr.lines().count(), 2, "{}", run.stderr);
    assert_has(&run.stderr, "error[finalizers-rbac]");
}

#[test]
fn a_report_that_cannot_be_written_leaves_no_output() {
    let folder = Folder::with(&[]);
    let report = folder.path("missing/report.json");
    let run = krm_mend(&["--report-file", report.to_str().unwrap()], ROLE).exits(2);
    assert_eq!(run.text(), "");
    assert_has(&run.stderr, "cannot write the report to");
}

#[test]
fn a_name_cannot_start_a_line_of_its_own() {
    let role = ROLE.replace("manager", r#""a\n::error::b\e[2J""#);
    let run = krm_mend(&[], role).exits(0);
    assert_eq!(run.stderr.lines().count(), 1);
    assert_has(&run.stderr, r"ClusterRole/a\n::error::b\u{1b}[2J rules");
}

#[test]
fn argo_cd_is_told_to_apply_a_large_crd_server_side() {
    let key = "argocd.argoproj.io/sync-options";
    for (before, after, warns) in [
        (Value::Null, "ServerSideApply=true", false),
        (
            json!("Prune=false"),
            "Prune=false,ServerSideApply=true",
            false,
        ),
        (json!("Replace=true"), "Replace=true", false),
        (
            json!("ServerSideApply=false"),
            "ServerSideApply=false",
            true,
        ),
    ] {
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": "widgets.example.com", "annotations": { key: before } },
            "spec": { "group": "x".repeat(262_144) },
        });
        let (run, findings) = krm_mend_with_findings(&["--deployer", "argocd"], crd.to_string());
        assert_eq!(
            documents(run.exits(0).text())[0]["metadata"]["annotations"][key],
            after
        );
        assert_eq!(
            findings
                .list(&["severity", "code"])
                .contains(&"warning too-large-to-apply".into()),
            warns,
            "{after}"
        );
    }
}

#[test]
fn one_result_of_each_kind_comes_before_the_repeats() {
    let fixture = |name| support::read(support::repo(&format!("tests/fixtures/{name}/input.yaml")));
    let (_, reply, _) = call(&list(
        &format!("{}---\n{ROLE}", fixture("ca-bundle/admission")),
        &json!({}),
    ));
    let results = reply["results"].as_array().unwrap().iter();
    let rules: Vec<_> = results
        .map(|it| it["tags"]["rule"].as_str().unwrap())
        .collect();
    assert_eq!(rules[..2], ["ca-bundle", "finalizers-rbac"]);
    assert!(rules[2..].contains(&"ca-bundle"), "{rules:?}");
}
