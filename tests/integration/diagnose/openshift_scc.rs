//! `krm-mend diagnose` on the errors with which OpenShift refuses a pod.

use serde_json::json;

use super::{diagnoses, fixture};

const USER: &str = "provider restricted-v2: .containers[0].runAsUser: Invalid value: 1001: must \
                    be in the ranges: [1000720000, 1000729999]";

fn event(pod: &str, reasons: &str) -> String {
    format!(
        "Error creating: pods \"{pod}\" is forbidden: unable to validate against any security \
         context constraint: [provider \"anyuid\": Forbidden: not usable by user or \
         serviceaccount, {reasons}]"
    )
}

#[track_caller]
fn assert_diagnosis(log: &str, args: &[&str], verdict: &str, advice: &str) {
    let [found] = &diagnoses(log, args)[..] else {
        panic!("not one diagnosis of {log}");
    };
    assert_eq!(
        [&found["rule"], &found["verdict"]],
        ["openshift-scc", verdict],
        "{found}"
    );
    assert!(
        found["message"].as_str().unwrap().contains(advice),
        "{found}"
    );
}

#[test]
fn fixed_ids_need_the_settings_that_are_not_yet_on() {
    let log = event("web-6d5f8b7c9-", USER);
    let both = "`krm-mend fix --platform openshift --fixed-ids remove-stateless ";
    assert_diagnosis(&log, &[], "needs-setting", both);
    assert_diagnosis(
        &log,
        &["--platform=kubernetes", "--fixed-ids=report"],
        "needs-setting",
        both,
    );
    assert_diagnosis(
        &log,
        &["--platform=openshift", "--fixed-ids=remove"],
        "repaired",
        "krm-mend fix",
    );
}

#[test]
fn the_pods_name_tells_which_workload_to_try() {
    let manifests = fixture("openshift-scc/claims-spared");
    for (pod, workload, flags) in [
        (
            "stateless-6d5f8b7c9-",
            "Deployment/shop/stateless",
            "`krm-mend fix --platform openshift --fixed-ids remove-stateless ",
        ),
        (
            "prod-claim-template-0",
            "StatefulSet/shop/claim-template",
            "`krm-mend fix --platform openshift --fixed-ids remove ",
        ),
    ] {
        for advice in [workload, flags] {
            assert_diagnosis(&event(pod, USER), &[&manifests], "needs-setting", advice);
        }
    }
    let stranger = event("other-6d5f8b7c9-", USER);
    assert_diagnosis(
        &stranger,
        &[&manifests],
        "undecided",
        "no object with this problem",
    );
    let kept = fixture("openshift-scc/whole-or-not-at-all");
    assert_diagnosis(
        &event("may-be-root", USER),
        &[&kept],
        "out-of-reach",
        "`runAsNonRoot: false`",
    );
}

#[test]
fn anything_beside_fixed_ids_is_out_of_reach_however_it_is_logged() {
    for (reason, cause) in [
        (
            ".initContainers[0].runAsUser: Invalid value: 0: must be in the ranges: [1, 2]",
            "user ID 0",
        ),
        (
            r#"spec.volumes[1]: Invalid value: "hostPath": hostPath volumes are not allowed to be used"#,
            "type of volume",
        ),
        (
            r#".containers[0].capabilities.add: Invalid value: "KILL": capability may not be added"#,
            "a capability",
        ),
        (
            r#".containers[0].seLinuxOptions.type: Invalid value: "spc_t": must be "#,
            "SELinux",
        ),
    ] {
        let plain = event("web-", &format!("{USER}, {reason}"));
        let folded = plain
            .replace(": ", ":\n    ")
            .replace(" not ", "\n    not ");
        for log in [json!({"message": plain}).to_string(), folded, plain] {
            assert_diagnosis(&log, &[], "out-of-reach", cause);
        }
    }
    let log = event(
        "host-pid",
        ".spec.securityContext.hostPID: Invalid value: true: Host PID is not allowed to be used",
    );
    let manifests = fixture("openshift-scc/each-privilege");
    assert_diagnosis(
        &log,
        &[&manifests],
        "out-of-reach",
        "add-scc-to-user hostaccess",
    );
}

#[test]
fn what_only_an_older_scc_refuses_does_not_stop_a_repair() {
    for reason in [
        "pod.metadata.annotations[seccomp.security.alpha.kubernetes.io/pod]: Forbidden: seccomp \
         may not be set",
        r#".containers[0].capabilities.add: Invalid value: "NET_BIND_SERVICE": capability may not be added"#,
    ] {
        let log = event("web-", &format!("{USER}, {reason}"));
        assert_diagnosis(&log, &[], "needs-setting", "--fixed-ids");
    }
}

#[test]
fn an_error_that_is_cut_short_takes_manifests() {
    let log = event("stateless-", "...");
    assert_diagnosis(&log, &[], "undecided", "whole error");
    assert_diagnosis(
        &log,
        &[&fixture("openshift-scc/claims-spared")],
        "needs-setting",
        "--fixed-ids",
    );
}

#[test]
fn a_pod_that_was_assigned_no_user_needs_its_own_again() {
    for end in [
        "will run as root",
        "has non-numeric user (app), cannot verify user is non-root",
    ] {
        let log = format!("Error: container has runAsNonRoot and image {end}");
        assert_diagnosis(&log, &[], "out-of-reach", "`runAsUser`");
    }
}

#[test]
fn a_seccomp_profile_is_the_cause_only_if_nothing_else_is() {
    let seccomp = "pod.metadata.annotations.seccomp.security.alpha.kubernetes.io/pod: Forbidden: \
                   seccomp may not be set";
    assert_diagnosis(
        &event("web-", seccomp),
        &[],
        "out-of-reach",
        "sets a seccomp profile",
    );
    let both = event("web-", &format!("{seccomp}, {USER}"));
    assert_diagnosis(&both, &[], "needs-setting", "--fixed-ids");
}

#[test]
fn a_copy_of_an_error_that_is_cut_short_gets_no_verdict_of_its_own() {
    let log = format!("E0102 {}\nE0102 {}", event("web-", ""), event("web-", USER));
    assert_diagnosis(&log, &[], "needs-setting", "--fixed-ids");
}
