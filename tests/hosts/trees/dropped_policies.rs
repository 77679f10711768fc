//! `fix` drops a PodSecurityPolicy from a tree only if every overlay still builds.

use super::Tree;
use crate::support::read;

const DROP: &str = "--pod-security-policies drop";

const BASE: &str = "
# base/kustomization.yaml
resources: [policy.yaml, rbac.yaml]
# base/policy.yaml
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: mill}
spec: {privileged: false}
# base/rbac.yaml
apiVersion: v1
kind: List
items:
- {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: spare}}
- apiVersion: rbac.authorization.k8s.io/v1beta1
  kind: ClusterRole
  metadata: {name: mill}
  rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [mill], verbs: [use]}]
";

fn overlay(fields: &str) -> String {
    format!("\n# live/kustomization.yaml\nresources: [../base]\nnamePrefix: live-\n{fields}")
}

#[test]
fn a_policy_leaves_the_build_with_or_without_a_patch_that_may_match_nothing() {
    let patch = "patches:
- target: {kind: PodSecurityPolicy}
  patch: '- {op: add, path: /metadata/labels, value: {tier: live}}'";
    for fields in ["", patch] {
        for tree in Tree::both(&[BASE, &overlay(fields)]) {
            assert!(tree.fix_changes_build(".", DROP));
            assert_eq!(read(tree.path("base/policy.yaml")), "");
            assert_eq!(tree.check("--strict .", 0), [""; 0]);
        }
    }
}

#[test]
fn a_policy_that_an_overlay_needs_stays_and_check_says_so() {
    let patch = "patches: [{path: patch.yaml}]
# live/patch.yaml
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: mill}
spec: {privileged: true}";
    let replacement = "replacements:
- source: {kind: PodSecurityPolicy, name: mill}
  targets: [{select: {kind: ClusterRole}, fieldPaths: [rules.0.resourceNames.0]}]";
    for (fields, file) in [
        (patch, "live/patch.yaml"),
        (replacement, "live/kustomization.yaml"),
    ] {
        for tree in Tree::both(&[BASE, &overlay(fields)]) {
            for command in ["check", "fix"] {
                let findings = tree.findings(&format!("{command} . {DROP}"), 1);
                findings.assert_names("api-removed", &[file]);
            }
            let built = tree.build("live");
            assert!(built.contains("name: live-mill\nspec:"), "{built}");
            assert!(!built.contains("spare"), "{built}");
        }
    }
}

/// Our model of kustomize does not know that the role would lose the prefix. The proof finds out.
#[test]
fn a_removal_that_changes_another_object_is_withdrawn() {
    let references = "configurations: [names.yaml]
# live/names.yaml
nameReference:
- kind: PodSecurityPolicy
  fieldSpecs: [{kind: ClusterRole, path: rules/resourceNames}]";
    let tree = Tree::new(&[BASE, &overlay(references)]);
    let findings = tree.findings(&format!("fix . {DROP}"), 1);
    findings.assert_names("api-removed", &["resourceNames"]);
    assert_eq!(tree.object("base/policy.yaml")["kind"], "PodSecurityPolicy");
    assert!(!tree.build("live").contains("spare"));
}
