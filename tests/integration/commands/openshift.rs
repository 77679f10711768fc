//! `openshift-scc` where a fixture cannot show it: on several files, and on YAML's own features.

use super::{Folder, assert_has};
use crate::support::{krm_mend, krm_mend_with_findings, read, repo};

const REMOVE: [&str; 2] = ["--platform=openshift", "--fixed-ids=remove"];

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: app, namespace: shop}
spec:
  containers: [{name: app, image: app}]
  securityContext:
    runAsUser: 1001
    fsGroup: 2002
";

const ANY_UID: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: anyuid, namespace: shop}
roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}
subjects: [{kind: ServiceAccount, name: default}]
";

#[test]
fn the_example_needs_both_repairs_and_then_nothing() {
    let example = read(repo("examples/openshift/operator.yaml"));
    let check = |text: &str| krm_mend(&["check", "--strict", "--platform=openshift"], text);
    let before = check(&example).exits(1);
    assert_has(before.text(), "openshift-scc");
    assert_has(before.text(), "finalizers-rbac");

    let headline = example.lines().next().unwrap().split(' ');
    let args: Vec<_> = headline.skip(2).take_while(|it| *it != "<").collect();
    check(krm_mend(&args, &example).exits(0).text()).exits(0);
}

#[test]
fn an_id_that_an_alias_needs_keeps_the_others_too() {
    let pod = POD.replace("1001", "&id 1001") + "    supplementalGroups: [*id]\n";
    let (run, findings) = krm_mend_with_findings(&REMOVE, &pod);
    assert_eq!(run.exits(0).text(), pod);
    assert_eq!(findings.list(&["code", "status"]), ["fixed-ids reported"]);
    findings.assert_names("fixed-ids", &["&id"]);
}

#[test]
fn a_repeated_key_uncovers_no_other_user() {
    let pod = POD.replace("    runAsUser", "    runAsUser: 0\n    runAsUser");
    let run = krm_mend(&REMOVE, &pod).exits(0);
    assert!(!run.text().contains("runAsUser"), "{}", run.text());
    assert_has(run.text(), "runAsNonRoot: true");
}

#[test]
fn a_base_keeps_its_ids_while_one_overlay_has_an_scc() {
    let overlays = |prod| {
        Folder::with(&[
            ("base/kustomization.yaml", "resources: [pod.yaml]\n"),
            ("base/pod.yaml", POD),
            ("dev/kustomization.yaml", "resources: [../base]\n"),
            (
                "prod/kustomization.yaml",
                "resources: [../base, scc.yaml]\n",
            ),
            ("prod/scc.yaml", prod),
        ])
    };
    let fix = [&["fix", "."], &REMOVE[..]].concat();

    let granted = overlays(ANY_UID);
    let (run, findings) = granted.run_with_findings(&fix);
    run.exits(0);
    assert_eq!(granted.read("base/pod.yaml"), POD);
    assert_eq!(
        findings.list(&["code", "status", "file"]),
        ["fixed-ids reported base/pod.yaml", "not-built reported"]
    );
    findings.assert_names("fixed-ids", &["different"]);

    let alike = overlays("");
    alike.run(&fix).exits(0);
    assert_has(&alike.read("base/pod.yaml"), "runAsNonRoot: true");
}

#[test]
fn a_resource_that_may_be_mere_output_is_no_error() {
    for (resources, verbs, severity) in [
        ("reports", "create, update", "warning"),
        ("reports, reports/status", "create, update", "error"),
        ("reports", "update", "error"),
    ] {
        let role = format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {{name: a}}\n\
             rules: [{{apiGroups: [example.com], resources: [{resources}], verbs: [{verbs}]}}]"
        );
        let run = crate::support::krm_mend(&["check", "--platform=openshift"], role).exits(1);
        assert!(run.text().starts_with(severity), "{}", run.text());
    }
}
