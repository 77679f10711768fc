//! The shape of what `check`, `fix` and a failed pipe print, and the hints for common slips.

use expect_test::expect;

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{krm_mend, krm_mend_with_findings};

const VERSION: &str = "--kubernetes-version=1.34";
const POLICY: &str =
    "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: widget}\n";

fn cron_job(name: &str) -> String {
    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: example.com/a}]}}";
    let spec = format!("{{schedule: '@daily', jobTemplate: {{spec: {{template: {pod}}}}}}}");
    format!("apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

fn repository() -> Folder {
    let jobs = ["a", "b", "c", "d", "e"].map(cron_job).join("---\n");
    Folder::with(&[
        ("apps/jobs.yaml", &jobs),
        ("apps/policy.yaml", POLICY),
        ("apps/role.yaml", ROLE),
        ("chart/Chart.yaml", "name: chart"),
        ("chart/templates/a.yaml", "kind: {{ .Kind }}"),
    ])
}

#[test]
fn check_sums_up_many_repairs_and_ends_with_the_work_for_a_person() {
    let folder = repository();
    expect![[r#"
        `krm-mend fix --kubernetes-version 1.34 '--exclude=*.old' .` will make 6 repairs (-v lists them):
           5  api-migration
           1  finalizers-rbac

        1 error to fix by hand:
          error[removed-api]: policy/v1beta1 was removed in Kubernetes 1.25. The apply fails with "no matches for kind".
            apps/policy.yaml:1:1  PodSecurityPolicy/widget
              PodSecurityPolicy has no replacement. Turn the policy off in the chart's values, or add `--pod-security-policies drop`.

        NOT CHECKED:
          warning[input]: The templates of a Helm chart were not checked.
            chart/Chart.yaml
              Add `--render all`, or run `helm template chart --include-crds --kube-version 1.34 | krm-mend check --kubernetes-version 1.34`.

        Checked 3 manifest files (skipped 1 chart template, 1 non-Kubernetes file): 1 error, 1 warning, 6 repairs for `krm-mend fix` to make. Exit code 1: an error must be fixed by hand; a repair is still to be made.
    "#]].assert_eq(
        folder
            .run(&["check", VERSION, "--exclude=*.old", "."])
            .exits(1)
            .text(),
    );
    let verbose = folder.run(&["check", VERSION, "-v", "."]).exits(1);
    for place in [
        "apps/jobs.yaml:1:1",
        "apps/jobs.yaml:21:1",
        "apps/role.yaml:",
    ] {
        assert_has(verbose.text(), place);
    }
}

#[test]
fn fix_lists_what_it_did_by_file_and_then_what_is_left() {
    expect![[r#"
        fixed apps/jobs.yaml:1:1   CronJob/a: Migrated batch/v1beta1 to v1 [api-migration]
        fixed apps/jobs.yaml:6:1   CronJob/b: Migrated batch/v1beta1 to v1 [api-migration]
        fixed apps/jobs.yaml:11:1  CronJob/c: Migrated batch/v1beta1 to v1 [api-migration]
        fixed apps/jobs.yaml:16:1  CronJob/d: Migrated batch/v1beta1 to v1 [api-migration]
        fixed apps/jobs.yaml:21:1  CronJob/e: Migrated batch/v1beta1 to v1 [api-migration]
        fixed apps/role.yaml:5:1   ClusterRole/manager rules: Added a finalizers rule for widgets in example.com [finalizers-rbac]
        Why: add -v, or run `krm-mend explain RULE` for api-migration, finalizers-rbac.
        apps/policy.yaml:1:1: error[removed-api] PodSecurityPolicy/widget: policy/v1beta1 was removed in Kubernetes 1.25. The apply fails with "no matches for kind". PodSecurityPolicy has no replacement. Turn the policy off in the chart's values, or add `--pod-security-policies drop`.
        Read 3 manifest files: 1 error, 6 repairs made in 2 files. Exit code 1: an error must be fixed by hand.
    "#]].assert_eq(&repository().run(&["fix", VERSION, "apps"]).exits(1).stderr);
}

#[test]
fn a_failed_pipe_says_that_nothing_was_printed_and_shows_only_what_stopped_it() {
    let input = format!("{}---\n{POLICY}", cron_job("report"));
    let run = krm_mend(&[VERSION], &input).exits(1);
    assert_eq!(run.text(), "");
    expect![[r#"
        error[removed-api] PodSecurityPolicy/widget: policy/v1beta1 was removed in Kubernetes 1.25. The apply fails with "no matches for kind". PodSecurityPolicy has no replacement. Turn the policy off in the chart's values, or add `--pod-security-policies drop`.
        Nothing was printed, because of 1 error. Once that is settled, krm-mend will make 1 repair.
    "#]].assert_eq(&run.stderr);

    let verbose = krm_mend(&[VERSION, "-v"], &input).exits(1).stderr;
    assert_has(verbose.strip_prefix(&run.stderr).unwrap(), "CronJob/report");
    assert_has(
        &krm_mend(&[], "kind: [").exits(2).stderr,
        "Nothing was printed.",
    );
}

#[test]
fn a_generated_role_is_shown_at_the_owner_with_the_lasting_fix() {
    let folder = Folder::with(&[("role.yaml", &ROLE.replace("manager", "manager-role"))]);
    expect![[r#"
        warning[finalizers-rbac]: The role lacks `update` on widgets/finalizers, which OpenShift requires.
         --> role.yaml:7:15
          |
        7 |               widgets
          |               ^^^^^^^ ClusterRole/manager-role: the controller updates these, so they probably own what it creates
          |
          = On OpenShift, a controller bound to manager-role would get "cannot set blockOwnerDeletion".
          = This file looks generated. Add this to the controller, and run `make manifests`:
              // +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update
          = To fix: add a finalizers rule for widgets in example.com. If widgets own nothing, add `--not-owners widgets.example.com`.

        Checked 1 manifest file: 1 repair for `krm-mend fix` to make. Exit code 1: a repair is still to be made.
    "#]].assert_eq(folder.run(&["check", "."]).exits(1).text());
}

#[test]
fn a_missing_grant_is_shown_at_the_entry_that_suggests_the_owner() {
    for (entry, label) in [
        ("widgets/status", "the controller updates the status"),
        ("widgets/finalizer", "this looks like the finalizers rule"),
    ] {
        // The first rule is not understood, and must still be counted.
        let role = format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {{name: manager}}\n\
             rules:\n- verbs: 1\n- apiGroups: [example.com]\n  verbs: [update]\n  resources:\n  \
             - gadgets/scale\n  - {entry}\n"
        );
        let folder = Folder::with(&[("role.yaml", &role)]);
        let run = folder.run(&["check", "."]).exits(1);
        assert_has(run.text(), "--> role.yaml:10:5");
        assert_has(run.text(), label);
    }
}

#[test]
fn a_watched_owner_is_shown_at_the_watch_with_the_roles_kind_and_namespace() {
    let manifests = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: manager, namespace: ops}
rules:
- {apiGroups: [apps], resources: [deployments], verbs: [create]}
- {apiGroups: [example.com], resources: [widgets], verbs: [watch]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}}
";
    let run = krm_mend(&["check"], manifests).exits(1);
    assert_has(run.text(), "--> <stdin>:6:42");
    assert_has(
        run.text(),
        "^ Role/ops/manager: the controller watches these",
    );
}

#[test]
fn a_message_names_the_flag_unless_the_user_has_only_a_config() {
    let config = "{apiVersion: v1, kind: ConfigMap, data: {fixedIds: remove}}";
    let folder = Folder::with(&[("config", config), ("role.yaml", &repaired())]);
    for (flags, wanted) in [
        (&["--fixed-ids=remove"][..], "`--platform openshift`"),
        (&["--config=config"], "`platform: openshift`"),
        (
            &["--config=config", "--unknown-fields=keep"],
            "`--platform openshift`",
        ),
    ] {
        assert_has(
            folder
                .run(&[&["check", "role.yaml"], flags].concat())
                .text(),
            wanted,
        );
    }
}

#[test]
fn a_missing_or_too_new_version_gets_a_note_that_does_not_fail_strict() {
    for (input, flags, expected) in [
        (cron_job("a"), &[][..], &["info version-not-given"][..]),
        (cron_job("a"), &["--skip=removed-api"], &[]),
        (repaired(), &[], &[]),
        (repaired(), &[VERSION], &[]),
        (
            repaired(),
            &["--kubernetes-version=1.99"],
            &["info version-too-new"],
        ),
    ] {
        let (run, findings) =
            krm_mend_with_findings(&[&["check", "--strict"], flags].concat(), input);
        run.exits(0);
        assert_eq!(findings.list(&["severity", "code"]), expected, "{flags:?}");
    }
}

#[test]
fn fix_shows_a_diff_of_standard_input_but_cannot_write_there() {
    let run = krm_mend(&["fix", "--diff", "-"], ROLE).exits(0);
    assert_has(run.text(), "+  resources: [widgets/finalizers]\n");
    assert_has(&krm_mend(&["fix", "-"], ROLE).exits(2).stderr, "--diff");
}

#[test]
fn a_file_in_place_of_a_command_gets_the_commands_that_take_it() {
    let folder = Folder::with(&[("my deploy.yaml", ROLE)]);
    let run = folder.run(&["my deploy.yaml"]).exits(2);
    assert_has(&run.stderr, "`krm-mend < 'my deploy.yaml'`");
    assert_has(&run.stderr, "`krm-mend check 'my deploy.yaml'`");
    assert_has(
        &folder.run(&["chek"]).exits(2).stderr,
        "unrecognized subcommand",
    );
}

#[test]
fn a_large_crd_in_a_charts_crds_folder_matters_only_under_argo_cd() {
    let crd = format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{name: widgets.example.com}}\nspec: {{group: {}}}\n",
        "x".repeat(300_000)
    );
    let folder = Folder::with(&[
        ("chart/Chart.yaml", ""),
        ("chart/crds/a.yaml", &crd),
        ("crds/a.yaml", &crd),
    ]);
    folder.run(&["check", "--strict", "chart/crds"]).exits(0);
    folder
        .run(&["check", "--deployer=argocd", "chart/crds"])
        .exits(1);
    folder.run(&["check", "--strict", "crds"]).exits(1);
    folder
        .run(&["check", "--strict", "crds", "--skip=crd-size:CRD/widgets.*"])
        .exits(0);
}
