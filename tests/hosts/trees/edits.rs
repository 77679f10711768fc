//! `fix` changes what an overlay builds only by repairing it, with or without kustomize on `PATH`.

use std::fs;
use std::os::unix::fs::symlink;

use super::{BASE, OVERLAY, Tree};
use crate::support::{read, write};

const STATELESS: &str = "--platform openshift --fixed-ids remove-stateless";

const WITH_USER: &str = "
# base/kustomization.yaml
resources: [store.yaml]
# base/store.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  selector: {matchLabels: {run: store}}
  template:
    metadata: {labels: {run: store}}
    spec:
      securityContext: {runAsUser: 999}
      containers: [{name: store, image: store}]
";

#[track_caller]
fn assert_build_stays(texts: &[&str], settings: &str) {
    for tree in Tree::both(texts) {
        assert!(!tree.fix_changes_build(".", settings));
    }
}

/// An overlay with one JSON patch operation for every object of a kind.
fn json_patch(kind: &str, operation: &str) -> String {
    format!(
        "
# live/kustomization.yaml
resources: [../base]
patches: [{{path: patch.yaml, target: {{kind: {kind}}}}}]
# live/patch.yaml
- {operation}"
    )
}

#[test]
fn a_base_and_its_patch_are_migrated_together() {
    for tree in Tree::both(&[BASE, OVERLAY]) {
        assert!(tree.fix_changes_build(".", ""));
        assert_eq!(tree.check("--strict .", 0), [""; 0]);
    }
}

#[test]
fn a_patch_that_repeats_the_scale_target_follows_the_autoscaler() {
    let autoscaler = "apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
metadata: {name: api}
spec:
  scaleTargetRef: {apiVersion: apps/v1beta2, kind: Deployment, name: api}";
    let files = format!(
        "
# base/kustomization.yaml
resources: [autoscaler.yaml]
# base/autoscaler.yaml
{autoscaler}
  maxReplicas: 2
# live/scale.yaml
{autoscaler}
  maxReplicas: 20"
    );
    for tree in Tree::both(&[OVERLAY, &files]) {
        assert_eq!(tree.fix_changes_build(".", ""), tree.has_kustomize());
    }
}

#[test]
fn a_patch_that_sets_the_api_version_keeps_the_new_defaults() {
    let base = BASE
        .replace("apps/v1beta2", "extensions/v1beta1")
        .replace("Deployment", "DaemonSet");
    let overlay = json_patch(
        "DaemonSet",
        "{op: replace, path: /apiVersion, value: apps/v1}",
    );
    assert_build_stays(&[&base, &overlay], "");
}

#[test]
fn the_user_stays_if_an_overlay_adds_data_or_host_access() {
    for (path, value) in [
        ("volumeClaimTemplates", "[{metadata: {name: data}}]"),
        (
            "template/spec/containers/0/ports",
            "[{containerPort: 53, hostPort: 53}]",
        ),
        (
            "template/spec/volumes",
            "[{name: share, nfs: {server: nas, path: /}}]",
        ),
        (
            "template/spec/containers/0/securityContext",
            "{allowPrivilegeEscalation: true}",
        ),
    ] {
        let operation = format!("{{op: add, path: /spec/{path}, value: {value}}}");
        assert_build_stays(
            &[WITH_USER, &json_patch("StatefulSet", &operation)],
            STATELESS,
        );
    }
}

#[test]
fn a_base_behind_a_symlink_is_migrated_with_its_patch() {
    for tree in Tree::both(&[BASE, OVERLAY]) {
        fs::rename(tree.path("base"), tree.path("2024")).unwrap();
        symlink("2024", tree.path("base")).unwrap();
        assert!(tree.fix_changes_build(".", ""));
    }
}

#[test]
fn a_field_that_a_transformer_file_writes_is_not_moved() {
    let files = "
# base/kustomization.yaml
resources: [door.yaml]
# base/door.yaml
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: door}
spec:
  backend: {serviceName: unset, servicePort: 8080}
# live/kustomization.yaml
resources: [../base]
transformers: [copy-name.yaml]
# live/copy-name.yaml
apiVersion: builtin
kind: ReplacementTransformer
metadata: {name: copy-name}
replacements:
- source: {kind: Ingress}
  targets: [{select: {name: door}, fieldPaths: [spec.backend.serviceName]}]
";
    assert_build_stays(&[files], "");
    let reason = "the build of live would fail: unable to find field \"spec.backend.serviceName\"";
    Tree::new(&[files])
        .findings("fix .", 1)
        .assert_names("api-removed", &[reason]);
}

#[test]
fn a_key_in_another_letter_case_is_read() {
    let overlay = "
# live/kustomization.yaml
Resources: [../base]
PATCHES:
- target: {version: v1beta2}
  patch: '- {op: add, path: /spec/replicas, value: 7}'
";
    assert_build_stays(&[BASE, overlay], "");
}

#[test]
fn a_kustomization_that_only_kustomize_can_parse_stops_fix() {
    let overlay = OVERLAY.replace("resources:", "namespace: \"live\"#comment\nresources:");
    for tree in Tree::both(&[BASE, &overlay]) {
        let before = tree.files();
        tree.run("fix .").exits(2);
        assert_eq!(tree.files(), before);
    }
}

#[test]
fn an_overlay_that_is_not_named_is_neither_broken_nor_written() {
    for (paths, ignored) in [
        ("base", ""),
        ("base/api.yaml", ""),
        (". --exclude live", ""),
        (".", "live/"),
    ] {
        for tree in Tree::both(&[BASE, OVERLAY]) {
            write(tree.path(".gitignore"), ignored);
            let before = tree.files();
            tree.run(&format!("fix {paths}")).exits(1);
            assert_eq!(tree.files(), before, "{paths}");
        }
    }
}

#[test]
fn an_overlay_in_a_hidden_folder_of_a_repository_is_not_broken() {
    for tree in Tree::both(&[BASE, &OVERLAY.replace("live/", ".live/")]) {
        write(tree.path(".git/HEAD"), "");
        let before = tree.files();
        tree.run("fix base").exits(1);
        assert_eq!(tree.files(), before);
    }
}

#[test]
fn a_base_that_is_not_named_is_not_written() {
    for tree in Tree::both(&[BASE, OVERLAY]) {
        let before = tree.files();
        tree.run("fix live");
        assert_eq!(tree.files(), before);
    }
}

#[test]
fn the_files_of_a_generator_are_data() {
    let job = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: swordfish}";
    let files = format!(
        "
# live/kustomization.yaml
configMapGenerator: [{{name: jobs, files: [open.yaml]}}]
secretGenerator: [{{name: jobs, files: [job=closed.yaml]}}]
# live/open.yaml
{job}
# live/closed.yaml
{job}"
    );
    for tree in Tree::both(&[&files]) {
        let diff = tree.run("fix --diff .").exits(0);
        assert!(diff.stdout.is_empty() && !diff.stderr.contains("swordfish"));
        assert!(!tree.fix_changes_build(".", ""));
    }
}

#[test]
fn a_user_that_a_patch_sets_in_a_cluster_service_version_is_removed_or_reported() {
    let operator = |user| {
        format!(
            "apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {{name: store.v2}}
spec:
  install:
    strategy: deployment
    spec:
      deployments:
      - name: store
        spec:
          selector: {{matchLabels: {{app: store}}}}
          template:
            metadata: {{labels: {{app: store}}}}
            spec:
              securityContext: {{runAsUser: {user}}}
              containers: [{{name: store, image: store}}]"
        )
    };
    let files = format!(
        "\n# base/store.yaml\n{}\n# live/scale.yaml\n{}",
        operator(5),
        operator(6)
    );
    let settings = "--platform openshift --fixed-ids remove";
    for tree in Tree::both(&[WITH_USER, OVERLAY, &files]) {
        assert_eq!(tree.fix_changes_build(".", settings), tree.has_kustomize());
        tree.check(
            &format!("--strict . {settings}"),
            i32::from(!tree.has_kustomize()),
        );
    }
}

#[test]
fn a_placeholder_in_an_inline_patch_stays_an_error() {
    let files = "
# live/kustomization.yaml
resources: [crd.yaml]
patches:
- target: {kind: CustomResourceDefinition}
  patch: |
    - op: add
      path: /spec/conversion/webhook/clientConfig/caBundle
      value: Cg==
# live/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kites.example.com}
spec:
  group: example.com
  names: {kind: Kite, plural: kites}
  preserveUnknownFields: false
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: sky, name: convert}}
";
    let tree = Tree::new(&[files]);
    assert!(!tree.fix_changes_build(".", ""));
    assert!(read(tree.path("live/kustomization.yaml")).contains("Cg=="));
    tree.check(".", 1);
}
