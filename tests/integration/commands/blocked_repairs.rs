//! A certain refusal stays an error when something blocks its repair. Only the user can lower it.

use serde_json::Value;

use super::{Folder, ROLE};

const CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, schema: {openAPIV3Schema: {type: object}}}]
";
/// Kubernetes refuses a v1 CRD with this field.
const REFUSED: &str = "  preserveUnknownFields: true\n";
const SOPS: &str = "sops: {mac: 'ENC[AES256_GCM,data:AA==]'}\n";

/// The exit code of `fix`, and each finding that it did not repair.
fn fix(folder: &Folder, flags: &[&str]) -> (i32, Vec<String>) {
    let run = folder.run(
        &[
            &["fix", ".", "--render=none", "--report-file=report"],
            flags,
        ]
        .concat(),
    );
    let report: Value = serde_json::from_str(&folder.read("report")).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let left = findings.filter(|it| it["status"] == "reported");
    let left = left.map(|it| format!("{} {}", it["severity"], it["code"]).replace('"', ""));
    (run.code.unwrap(), left.collect())
}

fn patched(crd: &str, patch: &str) -> Folder {
    let target = "{kind: CustomResourceDefinition}";
    let kustomization =
        format!("resources: [crd.yaml]\npatches: [{{target: {target}, patch: {patch:?}}}]");
    Folder::with(&[("kustomization.yaml", &kustomization), ("crd.yaml", crd)])
}

#[test]
fn a_blocked_refusal_is_an_error_unless_the_user_lowers_it() {
    let refused = [CRD, REFUSED].concat();
    let aliased = refused.replace("spec:", "spec: &spec") + "copy: *spec\n";
    let in_schema =
        "[{op: add, path: /spec/versions/0/schema/openAPIV3Schema, value: {type: object}}]";
    for folder in [
        Folder::with(&[("crd.yaml", &aliased)]),
        Folder::with(&[("crd.yaml", &[&refused, SOPS].concat())]),
        patched(
            CRD,
            "{kind: CustomResourceDefinition, spec: {preserveUnknownFields: true}}",
        ),
        patched(&refused, in_schema),
    ] {
        let before = folder.read("crd.yaml");
        assert_eq!(fix(&folder, &[]), (1, vec!["error true-in-v1".to_owned()]));
        let lowered = fix(&folder, &["--report-only=preserve-unknown-fields"]);
        assert_eq!(lowered, (0, vec!["warning true-in-v1".to_owned()]));
        assert_eq!(
            fix(&folder, &["--skip=preserve-unknown-fields"]),
            (0, Vec::new())
        );
        assert_eq!(folder.read("crd.yaml"), before);
    }
}

#[test]
fn a_patch_that_may_put_the_field_right_makes_the_refusal_uncertain() {
    let patch = "[{op: remove, path: /spec/preserveUnknownFields}]";
    let folder = patched(&[CRD, REFUSED].concat(), patch);
    assert_eq!(
        fix(&folder, &[]),
        (0, vec!["warning true-in-v1".to_owned()])
    );
}

#[test]
fn a_blocked_grant_stays_a_warning_because_the_cluster_accepts_the_role() {
    let folder = Folder::with(&[("role.yaml", &[ROLE, SOPS].concat())]);
    let left = vec!["warning missing-grant".to_owned()];
    assert_eq!(fix(&folder, &["--platform=openshift"]), (0, left));
}

#[test]
fn a_blocked_migration_is_removed_apis_error_and_obeys_that_rules_settings() {
    let old = ROLE.replace("/v1\n", "/v1beta1\n").replace("update", "get") + SOPS;
    let folder = Folder::with(&[("role.yaml", &old)]);
    for (flag, code, left) in [
        ("--skip=", 1, &["error api-removed"][..]),
        ("--skip=removed-api", 0, &[]),
        ("--report-only=removed-api", 0, &["warning api-removed"]),
        ("--skip=api-migration", 1, &["error api-removed"]),
        (
            "--report-only=api-migration",
            1,
            &["warning version-removed", "error api-removed"],
        ),
    ] {
        let (actual_code, actual) = fix(&folder, &["--kubernetes-version=1.34", flag]);
        assert_eq!(actual, left, "{flag}");
        assert_eq!(actual_code, code, "{flag}");
    }
}
