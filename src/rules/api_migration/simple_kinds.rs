//! The kinds that differ from their successors in one point: bindings, disruption budgets, network
//! policies and runtime classes.

use serde_json::json;

use super::migration::{Migration, Progress, is_blank, mappings};
use crate::kustomize::Precondition;
use crate::rules::rule::Context;
use crate::yaml::Edit;

pub(super) fn binding(_: &Context, migration: &mut Migration) -> Progress {
    if migration.object.gvk.version != "v1alpha1" {
        return Ok(());
    }
    migration.requires_unpatched(&["subjects"]);
    for subject in mappings(&migration.object.root().get("subjects"))? {
        let action = "drop each subject's `apiVersion`, as its kind gives its group";
        migration.remove(action, &subject.get("apiVersion"));
        let (kind, name) = (subject.get("kind"), subject.get("name"));
        if (kind.node.as_str(), name.node.as_str()) == (Some("User"), Some("*")) {
            let edits = [
                Edit::set(kind.path, "Group"),
                Edit::set(name.path, "system:authenticated"),
            ];
            migration.edit("name the group that the User `*` stood for", edits);
        }
    }
    Ok(())
}

/// An empty selector chose no pod. In v1 it chooses all, and would block every drain.
pub(super) fn disruption_budget(_: &Context, migration: &mut Migration) -> Progress {
    let selector = migration.spec()?.get("selector");
    let expressions = selector.get("matchExpressions");
    let has_labels = !selector.node.get("matchLabels").entries().is_empty();
    if selector.node.is_mapping() && !has_labels && is_blank(&expressions) {
        migration.requires_unpatched(&["spec.selector"]);
        migration.requires(Precondition::NoSelectorLabels);
        // The server's own conversion wrote this one.
        let key = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";
        let no_pod = json!([{"key": key, "operator": "Exists"}]);
        let action = "keep its empty selector from choosing every pod";
        migration.edit(action, [Edit::set(expressions.path, no_pod)]);
    }
    Ok(())
}

/// kustomize adds its labels to a policy's selectors in the new group alone.
#[expect(clippy::unnecessary_wraps, reason = "every family has this signature")]
pub(super) fn network_policy(_: &Context, migration: &mut Migration) -> Progress {
    migration.requires(Precondition::NoSelectorLabels);
    Ok(())
}

pub(super) fn runtime_class(_: &Context, migration: &mut Migration) -> Progress {
    if migration.object.gvk.version != "v1alpha1" {
        return Ok(());
    }
    let (root, spec) = (migration.object.root(), migration.spec()?);
    let action = "move the fields of `spec` to the top";
    let mut others = spec.node.entries();
    migration.requires_unpatched(&["spec"]);
    for (old, new) in [
        ("runtimeHandler", "handler"),
        ("overhead", "overhead"),
        ("scheduling", "scheduling"),
    ] {
        if others.swap_remove(old).is_some_and(|it| !it.is_unset()) {
            migration.move_field(action, &spec.get(old), &root.get(new))?;
        }
    }
    if let Some(key) = others.keys().next() {
        return Err(format!("v1 has no place for `spec.{key}`"));
    }
    migration.remove(action, &spec);
    Ok(())
}
