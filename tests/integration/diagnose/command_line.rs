//! The text that `krm-mend diagnose` prints, the command that it suggests, and its arguments.

use std::process::Command;

use tempfile::TempDir;

use super::diagnoses;
use crate::support::{self, BINARY, Run, krm_mend};

const CRON_JOB: &str = r#"no matches for kind "CronJob" in version "batch/v1beta1""#;
const THREE_VERSIONS: &str = r#"error: no matches for kind "CronJob" in version "batch/v1beta1"
error: no matches for kind "Role" in version "rbac.authorization.k8s.io/v1beta1"
error: no matches for kind "HorizontalPodAutoscaler" in version "autoscaling/v2beta2"
"#;
const MANIFESTS: &str = "\
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: report}
---
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: Role
metadata: {name: web}
---
apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 2, scaleTargetRef: {kind: Deployment, name: web}}
";

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    support::write(folder.path().join("my app/a.yaml"), MANIFESTS);
    folder
}

fn diagnose(folder: &TempDir, args: &[&str], log: &str) -> Run {
    let mut command = Command::new(BINARY);
    support::run(command.current_dir(folder).arg("diagnose").args(args), log)
}

#[test]
fn several_removed_versions_are_one_diagnosis_with_one_command() {
    let run = diagnose(&folder(), &["my app"], THREE_VERSIONS).exits(0);
    let expected = "\
needs-setting[api-migration]
Cause: Your cluster (Kubernetes 1.26 or later) no longer serves 3 API versions.
         CronJob/report                batch/v1beta1                       my app/a.yaml:1
         Role/web                      rbac.authorization.k8s.io/v1beta1   my app/a.yaml:5
         HorizontalPodAutoscaler/web   autoscaling/v2beta2                 my app/a.yaml:9
Fix:   krm-mend fix --kubernetes-version YOUR_VERSION 'my app'
       Replace YOUR_VERSION with the server version that `kubectl version` prints.
";
    assert_eq!(run.text(), expected);
    assert_eq!(diagnoses(THREE_VERSIONS, &[]).len(), 3);
}

#[test]
fn the_command_repeats_the_users_flags_and_paths() {
    let folder = folder();
    for (args, verdict, command) in [
        (
            &[][..],
            "needs-setting",
            "--kubernetes-version YOUR_VERSION PATH",
        ),
        (
            &["--kubernetes-version=1.34"],
            "fixable",
            "--kubernetes-version 1.34 PATH",
        ),
        (
            &["--kubernetes-version=1.34", "--exclude=*.json", "my app"],
            "fixable",
            "--kubernetes-version 1.34 '--exclude=*.json' 'my app'",
        ),
        (
            &["--kubernetes-version=1.24", "--platform=openshift", "."],
            "needs-setting",
            "--platform openshift --kubernetes-version YOUR_VERSION .",
        ),
    ] {
        let run = diagnose(&folder, args, THREE_VERSIONS).exits(0);
        let text = run.text();
        assert!(
            text.starts_with(&format!("{verdict}[api-migration]\n")),
            "{text}"
        );
        assert!(
            text.contains(&format!("Fix:   krm-mend fix {command}\n")),
            "{text}"
        );
        assert_eq!(text.matches("krm-mend fix").count(), 1, "{text}");
    }
}

#[test]
fn without_paths_only_a_version_that_has_the_error_makes_it_fixable() {
    let refused_delete = "there is no content to decode";
    for (log, version, verdict) in [
        (CRON_JOB, "1.24", "needs-setting"),
        (CRON_JOB, "1.25", "repaired"),
        (refused_delete, "1.14", "repaired"),
        (refused_delete, "1.15", "needs-setting"),
    ] {
        let found = diagnoses(log, &["--kubernetes-version", version]);
        assert_eq!(found[0]["verdict"], verdict, "{log} on {version}");
        let message = found[0]["message"].as_str().unwrap();
        let asks_for_version = message.contains("--kubernetes-version YOUR_VERSION PATH");
        assert_eq!(asks_for_version, verdict == "needs-setting", "{message}");
    }
}

#[test]
fn a_blocked_object_is_named_beside_the_command_for_the_others() {
    let args = ["--report-only=api-migration:CronJob/report", "."];
    let run = diagnose(&folder(), &args, THREE_VERSIONS).exits(0);
    let text = run.text();
    assert!(text.starts_with("fix by hand[api-migration]\n"), "{text}");
    assert!(text.contains("] CronJob/report: "), "{text}");
    assert!(
        text.contains("--kubernetes-version YOUR_VERSION .\n"),
        "{text}"
    );
}

#[test]
fn an_argument_may_be_the_error() {
    let folder = folder();
    let piped = diagnose(&folder, &["my app"], CRON_JOB).exits(0);
    for args in [[CRON_JOB, "my app"], ["my app", CRON_JOB]] {
        assert_eq!(diagnose(&folder, &args, "").exits(0).text(), piped.text());
    }
}

#[test]
fn a_mistyped_path_is_not_taken_for_an_error() {
    let folder = folder();
    for args in [
        &["my-app"][..],
        &["my apps"],
        &[CRON_JOB, "my apps"],
        &["--log=-", CRON_JOB],
    ] {
        let run = diagnose(&folder, args, CRON_JOB).exits(2);
        assert!(run.stderr.contains("cannot read"), "{}", run.stderr);
    }
}

#[test]
fn report_file_is_hidden_and_only_warns() {
    let folder = folder();
    for (log, code) in [(CRON_JOB, 0), ("", 1)] {
        let run = diagnose(&folder, &["--report-file=r.json"], log).exits(code);
        assert!(run.stderr.starts_with("warning:") && run.stderr.contains("--format json"));
        assert_eq!(run.text(), diagnose(&folder, &[], log).text());
        assert!(!folder.path().join("r.json").exists());
    }
    for (command, is_listed) in [("diagnose", false), ("check", true)] {
        let help = krm_mend(&[command, "--help"], "").exits(0);
        assert_eq!(help.text().contains("--report-file"), is_listed);
    }
}

#[test]
fn errors_of_several_rules_share_one_command() {
    let stored = "Error: UPGRADE FAILED: unable to build kubernetes objects from current release \
                  manifest: no matches for kind \"Ingress\" in version \"extensions/v1beta1\"";
    let pull = "Back-off pulling image \"gcr.io/kubebuilder/kube-rbac-proxy:v0.15.0\"";
    let log = format!("E0102 {CRON_JOB}\nE0102 {pull}\n{stored}");
    let run = diagnose(&folder(), &[], &log).exits(0);
    expect_test::expect![[r#"
        needs-setting[api-migration]
        Cause: Your cluster (Kubernetes 1.25 or later) no longer serves 1 API version.
                 CronJob   batch/v1beta1   removed in 1.25
        Fix:   Run the command at the end.

        fix by hand[api-migration]
        Cause: Your cluster (Kubernetes 1.22 or later) no longer serves 1 API version.
                 Ingress   extensions/v1beta1   removed in 1.22
        Fix:   Helm stored the removed version with the installed release, so changing the chart does not help. Run the `helm mapkubeapis` plugin, then upgrade.

        needs-setting[retired-image]
        Cause: gcr.io/kubebuilder/kube-rbac-proxy is retired as of 2026-03-06.
        Fix:   Run the command at the end.

        One command makes the repairs for 2 of these errors:
               krm-mend fix --kubernetes-version YOUR_VERSION --retired-images update PATH
               Replace YOUR_VERSION with the server version that `kubectl version` prints.
               Replace PATH with the files or folders of the manifests.
    "#]].assert_eq(run.text());
}
