//! What `check` reports on a tree: each fault once, where it is written, and whatever was not read.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use super::{BASE, OVERLAY, Tree};
use crate::support::{run_with_findings, write};

const PLAIN_OVERLAY: &str = "\n# live/kustomization.yaml\nresources: [../base]";

fn current_base() -> String {
    BASE.replace("v1beta2", "v1")
}

#[test]
fn a_finding_in_a_base_appears_once_with_all_its_roots() {
    let tree = Tree::new(&[BASE, OVERLAY, &PLAIN_OVERLAY.replace("live", "test")]);
    assert_eq!(
        tree.check(".", 1),
        ["version-removed base/api.yaml 1 live,test"]
    );
}

#[test]
fn a_finding_is_at_the_patch_that_writes_its_field() {
    let overlays = "
# merge/kustomization.yaml
resources: [../base]
patches: [{path: host.yaml}]
# merge/host.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      hostPID: true
# json/kustomization.yaml
resources: [../base]
patches: [{path: host.yaml, target: {name: api}}]
# json/host.yaml
- {op: add, path: /spec/replicas, value: 2}
- {op: add, path: /spec/template/spec/hostIPC, value: true}
# inline/kustomization.yaml
resources: [../base]
patches:
- target: {name: api}
  patch: |
    - {op: add, path: /spec/template/spec/hostNetwork, value: true}
";
    let findings = Tree::new(&[&current_base(), overlays])
        .findings("check --strict --platform openshift .", 1);
    let mut places = findings.list(&["file", "line", "roots"]);
    places.sort();
    let expected = [
        r#"inline/kustomization.yaml 5 ["inline"]"#,
        r#"json/host.yaml 2 ["json"]"#,
        r#"merge/host.yaml 7 ["merge"]"#,
    ];
    assert_eq!(places, expected);
}

#[test]
fn the_base_of_a_named_overlay_is_checked_or_reported() {
    let [with, without] = Tree::both(&[BASE, PLAIN_OVERLAY]);
    assert_eq!(with.check("live", 1), ["api-removed base/api.yaml 1 live"]);
    let command = "`kustomize build live | krm-mend check --kubernetes-version 1.34`";
    without
        .findings("check --strict live", 1)
        .assert_names("resource-not-read", &["base/api.yaml", command]);
    with.findings("check --strict --render none live", 1)
        .assert_names("resource-not-read", &[command]);
}

#[test]
fn a_base_is_named_from_the_current_folder() {
    let tree = Tree::new(&[BASE, PLAIN_OVERLAY]);
    let (_, findings) =
        run_with_findings(tree.command("check .").current_dir(tree.path("live")), "");
    assert_eq!(findings.list(&["file"]), ["../base/api.yaml"]);
}

#[test]
fn a_listed_file_is_read_whatever_its_name_and_a_missing_one_is_a_warning() {
    for tree in Tree::both(&[&BASE.replace("api.yaml", "api.txt")]) {
        assert_eq!(
            tree.findings("check -q .", 1).list(&["file"])[0],
            "base/api.txt"
        );
        fs::remove_file(tree.path("base/api.txt")).unwrap();
        tree.findings("check --strict .", 1)
            .assert_names("resource-not-read", &["api.txt"]);
    }
}

#[test]
fn a_mistyped_kind_or_group_is_a_warning() {
    let files = "
# a.yaml
{kind: Service, metadata: {name: a}, spec: {}}
# b.yaml
{apiVersion: v1, kind: service, metadata: {name: b}}
# c.yaml
{apiVersion: app/v1, kind: Deployment, metadata: {name: c}}
";
    let expected = [
        "api-version-missing a.yaml 1",
        "group-misspelt c.yaml 1",
        "kind-misspelt b.yaml 1",
    ];
    assert_eq!(Tree::new(&[files]).check("--strict .", 1), expected);
}

#[test]
fn the_summary_counts_an_ignored_folder_and_a_broken_symlink() {
    for tree in Tree::both(&[&current_base(), "\n# .gitignore\nout/\n# out/a.yaml\n{}"]) {
        symlink("moved.yaml", tree.path("link.yaml")).unwrap();
        assert_eq!(tree.check("--strict .", 1), ["link-broken link.yaml"]);
        let report: Value = serde_json::from_str(tree.run("check --format json .").text()).unwrap();
        assert_eq!(
            [&report["summary"]["checked"], &report["summary"]["skipped"]],
            [2, 2]
        );
    }
}

#[test]
fn the_command_for_a_chart_repeats_the_settings() {
    let chart = "\n# chart/Chart.yaml\nname: chart\n# chart/templates/a.yaml\n{{ .Values.a }}";
    let umbrella = "\n# chart/Chart.yaml\nname: chart\ndependencies:\n- name: other";
    let command = "`helm template chart --include-crds --kube-version 1.34 | krm-mend check ";
    for chart in [chart, umbrella] {
        let findings = Tree::new(&[&current_base(), chart])
            .findings("check --strict --platform openshift .", 1);
        findings.assert_names(
            "chart-passed-over",
            &[command, "--platform openshift", "--kubernetes-version 1.34"],
        );
    }
}

#[test]
fn a_second_copy_of_a_crd_widens_no_grant() {
    let crd = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kites.example.com}
spec:
  group: example.com
  names: {kind: Kite, plural: kites}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let files = format!(
        "
# config/crd/kustomization.yaml
resources: [kites.yaml]
# config/crd/kites.yaml
{crd}
# bundle/kites.yaml
{crd}
# config/rbac/kustomization.yaml
resources: [access.yaml]
# config/rbac/access.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: flyer}}
rules:
- {{apiGroups: [example.com], resources: [kites, kites/status], verbs: [list, watch, update]}}
- {{apiGroups: [cert-manager.io], resources: [issuers], verbs: [get, create, update]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: flyer}}
roleRef: {{kind: ClusterRole, name: flyer}}
subjects: [{{kind: ServiceAccount, name: flyer, namespace: sky}}]"
    );
    for (narrow, wide) in Tree::both(&[&files]).into_iter().zip(Tree::both(&[&files])) {
        narrow.run("fix config").exits(0);
        wide.run("fix .").exits(0);
        let [narrow, wide] = [narrow, wide].map(|it| it.object("config/rbac/access.yaml"));
        assert_eq!(narrow, wide);
        assert!(wide.to_string().contains("kites/finalizers"));
    }
}

/// A webhook and its Service in `base/`.
const WEBHOOK: &str = "
# base/kustomization.yaml
resources: [hook.yaml]
# base/hook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: defaults}
webhooks:
- name: defaults.example.com
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {service: {namespace: sky, name: admission-service}}
---
apiVersion: v1
kind: Service
metadata: {name: admission-service, namespace: sky}
spec: {ports: [{port: 443}]}
";

#[test]
fn a_reference_may_have_the_name_that_a_prefix_gives() {
    let base = WEBHOOK.replace("sky, name: admission", "sky, name: eu-admission");
    for tree in Tree::both(&[&base, &format!("{PLAIN_OVERLAY}\nnamePrefix: eu-")]) {
        assert_eq!(tree.check("--strict .", 0), [""; 0]);
        write(tree.path("live/kustomization.yaml"), "resources: [../base]");
        tree.findings("check --strict .", 1)
            .assert_names("service-not-found", &["eu-admission-service"]);
    }
}

#[test]
fn a_base_may_be_reached_twice() {
    let overlays = "
# live/kustomization.yaml
resources: [../east, ../west]
# east/kustomization.yaml
resources: [../base]
nameSuffix: -east
";
    let west = OVERLAY
        .replace("live/", "west/")
        .replace("patches:", "nameSuffix: -west\npatches:");
    for tree in Tree::both(&[BASE, overlays, &west]) {
        assert_eq!(tree.check(".", 1).len(), 1);
        assert!(tree.fix_changes_build(".", ""));
    }
}

#[test]
fn a_namespace_beside_the_overlay_gives_its_range_of_users() {
    let base = current_base().replace(
        "image: api",
        "image: api, securityContext: {runAsUser: 5001}",
    );
    let files = "
# live/kustomization.yaml
resources: [../base]
namespace: sky
# namespaces/sky.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: sky
  annotations: {openshift.io/sa.scc.uid-range: 5000/100}
";
    let tree = Tree::new(&[&base, files]);
    assert_eq!(tree.check("--strict --platform openshift .", 0), [""; 0]);
    tree.check("--strict --platform openshift base live", 1);
}
