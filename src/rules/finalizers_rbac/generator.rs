//! Roles that controller-gen writes from markers in Go source, where a repair lasts only until the
//! next `make manifests`.

use crate::k8s::rbac::Role;
use crate::k8s::{Kind, Object};
use crate::rules::defect::Defect;

/// kubebuilder calls it `manager-role`. Under any name, older releases leave a null timestamp and
/// sorted verbs.
pub(super) fn wrote(role: &Role) -> bool {
    let object = role.object;
    let timestamp = object.node.get("metadata").get("creationTimestamp");
    let has_marks = timestamp.exists()
        && timestamp.is_unset()
        && role.rules.iter().all(|it| it.verbs.is_sorted());
    let has_name = object
        .names()
        .any(|it| it == "manager-role" || it.ends_with("-manager-role"));
    object.kind.is_some_and(Kind::is_role) && (has_name || has_marks)
}

pub(super) fn advise<'a>(
    mut defect: Defect<'a>,
    role: &Object,
    group: &str,
    names: &[&str],
    resources: &[&str],
) -> Defect<'a> {
    let group = if group.is_empty() { "\"\"" } else { group };
    // The marker has the namespace as its author wrote it, before kustomize moved the role.
    let namespace = role.namespaces().nth(1).unwrap_or(role.namespace);
    let mut rest = namespace
        .map(|it| format!(",namespace={it}"))
        .unwrap_or_default();
    if !names.is_empty() {
        rest = format!("{rest},resourceNames={}", names.join(";"));
    }
    let markers = resources.iter().map(|resource| {
        format!(
            "// +kubebuilder:rbac:groups={group},resources={resource}/finalizers,verbs=update{rest}"
        )
    });
    defect.explanation.generator_markers = markers.collect();
    defect
}
