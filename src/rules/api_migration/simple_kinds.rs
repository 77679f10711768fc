//! Migrates the kinds whose old and new API versions differ in only one or two fields: role
//! bindings, disruption budgets, network policies and runtime classes.

use serde_json::json;

use super::migration::{Migration, NotMigrated, is_blank, mappings};
use crate::kustomize::Precondition;

/// In v1alpha1, a subject has an `apiVersion`, and the User `*` means every authenticated user.
pub(super) fn binding(migration: &mut Migration) -> Result<(), NotMigrated> {
    if migration.object.gvk.version != "v1alpha1" {
        return Ok(());
    }
    for subject in mappings(&migration.object.root().get("subjects"))? {
        let step = "removing each subject's `apiVersion`";
        migration.remove(step, &subject.get("apiVersion"));
        let (kind, name) = (subject.get("kind"), subject.get("name"));
        if (kind.node.as_str(), name.node.as_str()) == (Some("User"), Some("*")) {
            let step = "replacing the User `*` with the Group `system:authenticated`";
            migration.set(step, &kind, "Group");
            migration.set(step, &name, "system:authenticated");
        }
    }
    Ok(())
}

/// In v1beta1, an empty selector selects no pod. In v1 it selects every pod in the namespace, which
/// could block every drain.
pub(super) fn disruption_budget(migration: &mut Migration) -> Result<(), NotMigrated> {
    let selector = migration.spec()?.get("selector");
    let expressions = selector.get("matchExpressions");
    let has_labels = !selector.node.get("matchLabels").entries().is_empty();
    if selector.node.is_mapping() && !has_labels && is_blank(&expressions) {
        migration.requires(Precondition::NoSelectorLabels);
        // The API server's own conversion uses this label, which no pod has.
        let key = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";
        let no_pod = json!([{"key": key, "operator": "Exists"}]);
        let step = "keeping the empty selector from selecting every pod";
        migration.set(step, &expressions, no_pod);
    }
    Ok(())
}

/// kustomize adds `commonLabels` to a `NetworkPolicy`'s selectors in `networking.k8s.io` but not in
/// `extensions`, so the migration could change which pods the policy selects.
#[expect(clippy::unnecessary_wraps, reason = "this is a `Migrator`")]
pub(super) fn network_policy(migration: &mut Migration) -> Result<(), NotMigrated> {
    migration.requires(Precondition::NoSelectorLabels);
    Ok(())
}

/// v1alpha1 has a `spec`. Later versions have its fields at the top level.
pub(super) fn runtime_class(migration: &mut Migration) -> Result<(), NotMigrated> {
    if migration.object.gvk.version != "v1alpha1" {
        return Ok(());
    }
    let (root, spec) = (migration.object.root(), migration.spec()?);
    let step = "moving the fields of `spec` to the top level";
    let mut unmoved = spec.node.entries();
    for old in ["runtimeHandler", "overhead", "scheduling"] {
        if unmoved.swap_remove(old).is_some_and(|it| !it.is_unset()) {
            let new = old.replace("runtimeHandler", "handler");
            migration.move_field(step, &spec.get(old), &root.get(new))?;
        }
    }
    if let Some(key) = unmoved.keys().next() {
        let reason = format!("v1 has no equivalent of `spec.{key}`. Remove that field.");
        return Err(NotMigrated(reason));
    }
    migration.remove(step, &spec);
    Ok(())
}
