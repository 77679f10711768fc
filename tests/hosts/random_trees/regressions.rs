//! Small trees for the faults that random trees have shown.

use std::process::Command;

use crate::support::{BINARY, read, run, tool, write};

#[test]
fn the_files_of_an_inline_plugin_are_not_objects() {
    let folder = tempfile::tempdir().unwrap();
    let kustomization = "\
generators:
- '{apiVersion: builtin, kind: SecretGenerator, metadata: {name: a}, files: [data.yaml]}'
transformers:
- '{apiVersion: builtin, kind: PatchTransformer, metadata: {name: b}, path: patch.yaml, target: {kind: CronJob}}'
";
    let job =
        "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata:\n  name: a\nspec:\n  suspend: true\n";
    write(folder.path().join("kustomization.yaml"), kustomization);
    let files = ["data.yaml", "patch.yaml"].map(|it| folder.path().join(it));
    for file in &files {
        write(file, job);
    }
    let mut fix = Command::new(BINARY);
    run(
        fix.args(["fix", "--kubernetes-version", "1.34"])
            .arg(folder.path()),
        "",
    )
    .exits(0);
    assert_eq!(files.map(read), [job, job]);
}

#[test]
fn a_crd_whose_migration_is_blocked_gets_no_v1beta1_placeholder() {
    let folder = tempfile::tempdir().unwrap();
    let kustomization = "\
resources: [crd.yaml]
patches:
- target: {version: v1beta1}
  patch: '[{op: add, path: /metadata/labels, value: {a: b}}]'
";
    let crd = "\
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  version: v1
  names: {kind: Widget, plural: widgets}
  preserveUnknownFields: false
  validation: {openAPIV3Schema: {type: object}}
  conversion:
    strategy: Webhook
    webhookClientConfig:
      service: {name: webhook, namespace: system}
";
    write(folder.path().join("kustomization.yaml"), kustomization);
    write(folder.path().join("crd.yaml"), crd);
    let mut fix = Command::new(BINARY);
    run(
        fix.args(["fix", "--kubernetes-version", "1.34"])
            .arg(folder.path()),
        "",
    )
    .exits(1);
    assert_eq!(read(folder.path().join("crd.yaml")), crd);
}

#[test]
fn a_role_that_the_build_deletes_gets_no_grant() {
    let folder = tempfile::tempdir().unwrap();
    let base = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
- {apiGroups: [example.com], resources: [widgets, widgets/status], verbs: [get, list, watch, update]}
- {apiGroups: [apps], resources: [deployments], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: system}]
";
    let overlay = "\
resources: [../base]
patches:
- target: {kind: ClusterRole}
  patch: '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}'
";
    let path = |it| folder.path().join(it);
    write(path("base/rbac.yaml"), base);
    write(path("base/kustomization.yaml"), "resources: [rbac.yaml]\n");
    write(path("prod/kustomization.yaml"), overlay);
    let mut fix = Command::new(BINARY);
    fix.env("PATH", tool("kustomize", "kustomize").parent().unwrap());
    run(
        fix.args(["fix", "--owners", "widgets.example.com"])
            .arg(folder.path()),
        "",
    );
    assert_eq!(read(path("base/rbac.yaml")), base);
}
