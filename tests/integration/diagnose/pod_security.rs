//! The errors of Pod Security Admission. `tests/live` has the event of a real controller.

use serde_json::json;

use super::{diagnoses, fixture};

const SECCOMP: &str = r#"seccompProfile (pod or container "web" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")"#;
const NON_ROOT: &str =
    r#"runAsNonRoot != true (pod or container "web" must set securityContext.runAsNonRoot=true)"#;

fn event(workload: &str, level: &str, checks: &str) -> String {
    format!(
        "Error creating: pods \"{workload}-7c9d6b5f4-x2x8k\" is forbidden: violates PodSecurity \
         \"{level}:latest\": {checks}"
    )
}

/// Asserts the verdict of the only diagnosis, and returns its message.
#[track_caller]
fn message(log: &str, args: &[&str], verdict: &str) -> String {
    let found = diagnoses(log, args);
    let verdicts: Vec<_> = found
        .iter()
        .map(|it| json!([it["rule"], it["verdict"]]))
        .collect();
    assert_eq!(verdicts, [json!(["pod-security", verdict])], "{found:?}");
    found[0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn unset_fields_need_the_level_in_any_form_of_the_error() {
    let plain = event("strict", "restricted", SECCOMP);
    let warning = format!("Warning: would violate PodSecurity \"restricted:v1.30\": {SECCOMP}");
    for log in [&plain, &json!({"error": plain}).to_string(), &warning] {
        let said = message(log, &[], "needs-setting");
        assert!(
            said.contains("fix --pod-security restricted PATH"),
            "{said}"
        );
        message(log, &["--pod-security=baseline"], "needs-setting");
        message(log, &["--pod-security=restricted"], "repaired");
    }
}

#[test]
fn the_manifests_show_whether_the_user_must_vouch_for_the_image() {
    let manifests = fixture("pod-security/label-alone");
    let said = message(
        &event("strict", "restricted", SECCOMP),
        &[&manifests],
        "needs-setting",
    );
    assert!(
        said.contains("Deployment/strict/strict") && !said.contains("assume"),
        "{said}"
    );

    let said = message(
        &event("no-user", "restricted", NON_ROOT),
        &[&manifests],
        "needs-setting",
    );
    assert!(
        said.contains("--pod-security restricted --assume-non-root true"),
        "{said}"
    );
}

#[test]
fn a_value_that_is_set_must_be_fixed_by_hand() {
    let manifests = fixture("pod-security/label-alone");
    for level in ["baseline", "restricted"] {
        let log = event(
            "host",
            level,
            &format!("host namespaces (hostIPC=true), {SECCOMP}"),
        );
        let said = message(&log, &[&manifests], "out-of-reach");
        assert!(said.contains("Deployment/strict/host"), "{said}");
    }
}

#[test]
fn an_error_that_is_cut_short_is_undecided() {
    message(&event("web", "restricted", "secc"), &[], "undecided");
}
