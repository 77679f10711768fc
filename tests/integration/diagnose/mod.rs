//! `krm-mend diagnose`, and `explain` with an error message.

mod command_line;
mod invalid_object;
mod logs;
mod lookalikes;
mod missing_permission;
mod openshift_scc;
mod owners;
mod pod_security;
mod runtime;

use std::process::Command;

use fastrand::Rng;
use krm_mend::internal::RULES;
use serde_json::{Value, json};

use logs::{ERROR, FORMATS};

use crate::support::{self, BINARY, krm_mend, read, repo};

fn fixture(name: &str) -> String {
    let path = repo(&format!("tests/fixtures/{name}/input.yaml"));
    path.to_str().unwrap().to_owned()
}

fn diagnoses(log: impl AsRef<[u8]>, args: &[&str]) -> Vec<Value> {
    let run = krm_mend(&[&["diagnose", "--format=json"], args].concat(), log);
    let report: Value = serde_json::from_str(run.text()).unwrap();
    let diagnoses = report["diagnoses"].as_array().unwrap().clone();
    assert_eq!(report["version"], 1);
    run.exits(diagnoses.is_empty().into());
    diagnoses
}

/// The verdict and the owners of each diagnosis.
fn verdicts(log: impl AsRef<[u8]>, args: &[&str]) -> Value {
    let all = diagnoses(log, args).into_iter();
    all.map(|it| json!([it["verdict"], it["owners"]])).collect()
}

fn reconciling(group: &str, kind: &str) -> String {
    json!({"controllerGroup": group, "controllerKind": kind, "error": ERROR}).to_string()
}

#[test]
fn each_logger_shows_the_owner() {
    let manifests = fixture("finalizers-rbac/only-watched");
    for format in FORMATS {
        let expected = json!([["repaired", ["widgets.example.com=operator"]]]);
        assert_eq!(
            verdicts(logs::entry(format), &[&manifests]),
            expected,
            "{format}"
        );
    }
}

#[test]
fn a_log_may_be_copied_from_a_web_page_or_saved_by_powershell() {
    let manifests = fixture("finalizers-rbac/only-watched");
    for format in FORMATS {
        let log = logs::entry(format);
        let copied = log.replace(' ', "\u{a0}").into_bytes();
        let marked = format!("\u{feff}{log}");
        let saved = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for variant in [copied, saved] {
            assert_eq!(
                verdicts(variant, &[&manifests]),
                verdicts(&log, &[&manifests]),
                "{format}"
            );
        }
    }
}

#[test]
fn a_log_may_be_exported_escaped_or_wrapped_at_words() {
    let manifests = fixture("finalizers-rbac/only-watched");
    for (name, export) in logs::EXPORTS {
        for format in FORMATS {
            let log = export(&logs::entry(format));
            let expected = json!([["repaired", ["widgets.example.com=operator"]]]);
            assert_eq!(verdicts(&log, &[&manifests]), expected, "{name}: {log}");
        }
    }
}

#[test]
fn a_compressed_log_is_refused_with_the_command_that_unpacks_it() {
    for (start, program) in [
        (&b"\x1f\x8b\x08\0"[..], "gzip -dc"),
        (b"\x28\xb5\x2f\xfd", "zstd -dc"),
    ] {
        let run = krm_mend(&["diagnose"], start).exits(2);
        assert!(run.stderr.contains("compressed") && run.stderr.contains(program));
    }
}

#[test]
fn noise_folds_colours_and_repeats_change_nothing() {
    let manifests = fixture("finalizers-rbac/only-watched");
    for seed in 0..60 {
        let log = logs::messy(&mut Rng::with_seed(seed));
        let expected = json!([["repaired", ["widgets.example.com=operator"]]]);
        assert_eq!(verdicts(&log, &[&manifests]), expected, "seed {seed}");
    }
}

#[test]
fn a_log_cut_anywhere_is_no_error_and_blames_nothing_else() {
    let manifests = fixture("finalizers-rbac/only-watched");
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let entry = logs::entry(FORMATS[rng.usize(..FORMATS.len())]).into_bytes();
        let kept = &entry[rng.usize(..entry.len() / 2)..rng.usize(entry.len() / 2..=entry.len())];
        for diagnosis in diagnoses(kept, &[&manifests]) {
            let is_right = diagnosis["owners"][0]
                .as_str()
                .unwrap()
                .starts_with("widgets.example.com=");
            assert!(is_right, "seed {seed}: {diagnosis}");
        }
    }
}

/// The scanner reads a mebibyte at a time.
#[test]
fn an_error_is_found_wherever_a_read_ends() {
    let entry = reconciling("example.com", "Widget");
    for end in [1 << 20, (1 << 20) - (16 << 10)] {
        for offset in (0..entry.len()).step_by(23) {
            let log = format!(
                "{}\n{entry}\n{}",
                "x".repeat(end - offset),
                "y".repeat(40_000)
            );
            assert_eq!(
                verdicts(log, &[]),
                json!([["needs-setting", ["widgets.example.com"]]])
            );
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_is_never_held_whole() {
    let script =
        r#"(head -c 300000000 /dev/zero; echo; cat) | (ulimit -v 100000; exec "$0" diagnose)"#;
    let run = support::run(
        Command::new("sh").args(["-c", script, BINARY]),
        reconciling("", "Pod"),
    );
    assert!(run.exits(0).text().contains("fix --owners pods PATH\n"));
}

#[test]
fn the_advice_keeps_the_owners_that_are_set_and_then_works() {
    let manifests = fixture("finalizers-rbac/owners-only-controller");
    let log = reconciling("apps", "StatefulSet");
    let found = diagnoses(&log, &[&manifests, "--owners=pods"]);
    assert_eq!(found[0]["verdict"], "needs-setting");
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .contains("`krm-mend fix --owners pods,statefulsets.apps ")
    );
    let advised = [&*manifests, "--owners=pods,statefulsets.apps"];
    assert_eq!(
        verdicts(&log, &advised),
        json!([["repaired", ["statefulsets.apps"]]])
    );
}

#[test]
fn a_kind_that_has_its_grant_is_not_the_owner() {
    let manifests = fixture("finalizers-rbac/infer-likely");
    let found = diagnoses(reconciling("example.com", "Widget"), &[&manifests]);
    assert_eq!(found[0]["verdict"], "undecided");
    assert_eq!(found[0]["owners"][0], "gizmos.example.com");
    assert!(!found[0]["owners"].to_string().contains("widgets"));
}

#[test]
fn a_metrics_child_shows_its_owner_and_a_grant_for_one_name_is_none_for_others() {
    let manifests = fixture("finalizers-rbac/operator-sdk");
    let child = |child| ERROR.replace("secrets \"child\"", child);
    for (log, verdict, owner) in [
        (
            child("services \"widgets-metrics\""),
            "repaired",
            "deployments.apps",
        ),
        (
            child("servicemonitors.monitoring.coreos.com \"widgets-metrics\""),
            "needs-setting",
            "services",
        ),
        (
            reconciling("apps", "Deployment"),
            "needs-setting",
            "deployments.apps",
        ),
    ] {
        assert_eq!(verdicts(log, &[&manifests]), json!([[verdict, [owner]]]));
    }
}

#[test]
fn what_no_grant_helps_is_out_of_reach() {
    let out_of_scope = fixture("finalizers-rbac/cluster-scoped-owner");
    for (log, args, advice) in [
        (
            format!("Warning FailedCreate 1s statefulset-controller {ERROR}"),
            &[][..],
            "volumeClaimTemplates",
        ),
        (
            "pods \"a\" is forbidden: cannot set an ownerRef on a resource you can't delete".into(),
            &[],
            "`delete` on pods",
        ),
        (
            reconciling("example.com", "Widget"),
            &[&*out_of_scope],
            "ClusterRoleBinding",
        ),
    ] {
        let found = diagnoses(log, args);
        assert_eq!(found[0]["verdict"], "out-of-reach");
        assert!(
            found[0]["message"].as_str().unwrap().contains(advice),
            "{found:?}"
        );
    }
}

/// Each page starts with the errors that its rule is about.
#[test]
fn every_rule_is_found_by_the_errors_on_its_page() {
    for rule in RULES {
        let (_, errors) = rule.page.split_once("```text\n").unwrap();
        let (errors, _) = errors.split_once("```").unwrap();
        let found = diagnoses(errors, &[]);
        assert!(
            found.iter().any(|it| it["rule"] == rule.name),
            "{}",
            rule.name
        );
        let explained = krm_mend(&["explain", errors], "").exits(0);
        assert!(explained.text().contains(rule.name), "{}", rule.name);
    }
    let by_word = krm_mend(&["explain", "blockOwnerDeletion"], "").exits(0);
    assert_eq!(by_word.text(), read(repo("docs/rules/finalizers-rbac.md")));
    let by_words = krm_mend(&["explain", "cannot list resource"], "").exits(0);
    assert!(by_words.text().starts_with("# missing-permission"));
    krm_mend(&["explain", "disk", "full"], "").exits(2);
}

#[test]
fn another_rules_verdict_is_what_fix_would_do() {
    let refusal = "must be None if spec.preserveUnknownFields is true";
    for (log, name, flag, verdict) in [
        (
            refusal,
            "preserve-unknown-fields/v1beta1-lone",
            "-q",
            "repaired",
        ),
        (
            refusal,
            "preserve-unknown-fields/v1beta1-lone",
            "--report-only=*",
            "out-of-reach",
        ),
        (
            refusal,
            "preserve-unknown-fields/v1-webhook-absent",
            "--deployer=argocd",
            "needs-setting",
        ),
        (refusal, "finalizers-rbac/twins", "-q", "undecided"),
        (
            "there is no content to decode",
            "delete-webhook/before-1.15",
            "-q",
            "needs-setting",
        ),
        (
            "there is no content to decode",
            "delete-webhook/before-1.15",
            "--kubernetes-version=1.13",
            "repaired",
        ),
    ] {
        assert_eq!(
            verdicts(log, &[&fixture(name), flag]),
            json!([[verdict, []]]),
            "{name} {flag}"
        );
    }
}

#[test]
fn argo_cd_has_its_own_words_for_a_removed_version() {
    let rest = "for requested resource shop/web.";
    for (what, rule, verdict) in [
        (
            "version \"v1beta1\" of policy/PodDisruptionBudget",
            "api-migration",
            "needs-setting",
        ),
        ("extensions/Ingress", "api-migration", "needs-setting"),
        ("policy/PodSecurityPolicy", "removed-api", "needs-setting"),
    ] {
        let found = diagnoses(
            format!("The Kubernetes API could not find {what} {rest}"),
            &[],
        );
        let found: Vec<_> = found
            .iter()
            .map(|it| json!([it["rule"], it["verdict"]]))
            .collect();
        assert_eq!(found, [json!([rule, verdict])], "{what}");
    }
}

#[test]
fn other_errors_are_not_recognised_and_bad_input_is_refused() {
    for log in [
        "",
        "namespaces \"shop\" already exists\nUser \"jane\" cannot log in",
        "clusterrole.rbac.authorization.k8s.io/manager created\nsecret \"tls\" not found",
        "spec.clusterIP: Invalid value: \"\": field is immutable",
        "The Kubernetes API could not find example.com/Widget for requested resource a/b.",
        "pulling image: x509: certificate signed by unknown authority",
        "failed calling webhook \"a\": context deadline exceeded",
    ] {
        assert_eq!(diagnoses(log, &[]), [Value::Null; 0], "{log}");
    }
    for args in [
        ["diagnose", "--log=absent"],
        ["diagnose", "absent"],
        ["diagnose", "--platform=x"],
    ] {
        krm_mend(&args, ERROR).exits(2);
    }
}

#[test]
fn the_log_is_never_echoed() {
    let log = format!(
        "password=hunter2 {} token=hunter2",
        ERROR.replace("child", "hunter2")
    );
    assert_eq!(verdicts(&log, &[]), json!([["undecided", []]]));
    let run = krm_mend(&["diagnose"], log).exits(0);
    assert!(run.text().contains("finalizers-rbac"));
    assert!(!run.text().contains("hunter2") && run.stderr.is_empty());
}
