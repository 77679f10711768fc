//! Recognises roles that controller-gen generates from `+kubebuilder:rbac` markers in Go source.
//!
//! The next `make manifests` overwrites a repair to such a role, so the finding also gives the
//! marker that generates the missing rule.

use crate::k8s::rbac::Role;
use crate::k8s::{GroupResource, Kind, Object};

/// kubebuilder names the role `manager-role`. Under any name, older versions of controller-gen
/// leave `creationTimestamp: null` and sorted verbs.
pub(super) fn is_generated(role: &Role) -> bool {
    let object = role.object;
    let timestamp = object.node.get("metadata").get("creationTimestamp");
    let has_sorted_verbs = role.rules.iter().all(|it| it.verbs.is_sorted());
    let has_signs = timestamp.exists() && timestamp.is_unset() && has_sorted_verbs;
    let is_usual_name = |it: &str| it == "manager-role" || it.ends_with("-manager-role");
    object.kind.is_some_and(Kind::is_role) && (object.names().any(is_usual_name) || has_signs)
}

/// The marker that adds to `role` a rule for `verbs` on `resource`, limited to `names` if any.
pub(super) fn marker(
    role: &Object,
    resource: GroupResource,
    verbs: &str,
    names: &[&str],
) -> String {
    let GroupResource { group, resource } = resource;
    let group = if group.is_empty() { "\"\"" } else { group };
    let mut marker =
        format!("// +kubebuilder:rbac:groups={group},resources={resource},verbs={verbs}");
    // The marker has the namespace as its author wrote it, before kustomize moved the role.
    if let Some(namespace) = role.namespaces().nth(1).unwrap_or(role.namespace) {
        marker = format!("{marker},namespace={namespace}");
    }
    if !names.is_empty() {
        marker = format!("{marker},resourceNames={}", names.join(";"));
    }
    marker
}
