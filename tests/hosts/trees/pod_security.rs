//! `pod-security` on trees, where an overlay chooses the namespace and may add containers.

use super::Tree;

const RESTRICTED: &str = "--pod-security restricted";

const BASE: &str = "
# base/kustomization.yaml
resources: [web.yaml]
# base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {run: web}}
  template:
    metadata: {labels: {run: web}}
    spec:
      securityContext: {runAsUser: 1000}
      containers: [{name: web, image: web}]
";

const WITH_SIDECAR: &str = "
# live/kustomization.yaml
resources: [../base]
patches: [{path: sidecar.yaml}]
# live/sidecar.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: sidecar, image: sidecar}]}}}
";

fn labelled(folder: &str, level: &str) -> String {
    format!(
        "
# {folder}/kustomization.yaml
resources: [../base, namespace.yaml]
namespace: {folder}
# {folder}/namespace.yaml
apiVersion: v1
kind: Namespace
metadata: {{name: {folder}, labels: {{pod-security.kubernetes.io/enforce: {level}}}}}"
    )
}

#[test]
fn a_container_that_a_patch_adds_is_repaired_in_the_patch() {
    let plain = "\n# test/kustomization.yaml\nresources: [../base]";
    for tree in Tree::both(&[BASE, WITH_SIDECAR, plain]) {
        assert_eq!(
            tree.fix_changes_build(".", RESTRICTED),
            tree.has_kustomize()
        );
        if tree.has_kustomize() {
            assert_eq!(tree.check(&format!("--strict . {RESTRICTED}"), 0), [""; 0]);
        }
    }
}

#[test]
fn only_the_overlay_that_enforces_the_level_is_warned_and_the_shared_base_stays() {
    let overlays = [labelled("live", "restricted"), labelled("test", "baseline")];
    let tree = Tree::new(&[BASE, &overlays[0], &overlays[1]]);
    assert_eq!(tree.check(".", 0), ["fields-unset base/web.yaml 9 live"]);

    let before = tree.files();
    tree.findings(&format!("fix . {RESTRICTED}"), 1);
    assert_eq!(tree.files(), before);
}
