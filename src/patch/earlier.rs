//! Decides which earlier patches stay, when the input is a render on standard input.
//!
//! That render may come from before the patches, as `helm template` prints it, or from after them,
//! as `flux build` does. In the second kind, the repaired objects need no repair. To write only
//! what they need would drop every earlier patch, and so undo the repairs.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde_json::Value;

use super::entry::{Content, Patch};
use super::operation::{self, Operation, lookup};
use super::target::{Renames, Selectables};
use crate::k8s::{Object, ObjectId};

/// The name that each of `objects` had when the patches ran, as far as anything shows it: the
/// host's `declared` renames, or an `earlier` patch that an object holds under a longer name.
pub fn names_when_patched<'a>(
    objects: &[&Object<'a>],
    declared: &Renames,
    earlier: &[Patch],
) -> Vec<&'a str> {
    let names: HashSet<_> = objects.iter().map(|it| (&*it.gvk.kind, it.name)).collect();
    let is_missing = |it: &&Patch| !names.contains(&(&it.target.kind, it.target.identity().name));
    let shown = earlier
        .iter()
        .filter(is_missing)
        .flat_map(|it| renamed_holders(it, objects));
    let shown: BTreeMap<_, _> = shown.collect();
    // A kustomization renames all its objects, so renames that fit only some are those of a base.
    let fits_all = |renames: &&Renames| objects.iter().all(|it| renames.undo(it).is_some());
    let common = shown.values().chain([declared]).find(fits_all);
    let name = |object: &&Object<'a>| {
        let renames = shown.get(&object.id).or(common);
        renames
            .and_then(|it| it.undo(object))
            .unwrap_or(object.name)
    };
    objects.iter().map(name).collect()
}

/// Each object that holds `patch` under a longer name than its target's, and what the name gained.
fn renamed_holders(
    patch: &Patch,
    objects: &[&Object],
) -> impl Iterator<Item = (ObjectId, Renames)> {
    let candidates = objects
        .iter()
        .filter(|it| it.gvk.kind == patch.target.kind && Renames::can_rename(it));
    candidates.filter_map(|object| {
        let (prefix, suffix) = object.name.split_once(patch.target.name.as_deref()?)?;
        let (prefix, suffix) = (prefix.to_owned(), suffix.to_owned());
        holds(object, patch).then_some((object.id, Renames { prefix, suffix }))
    })
}

/// The `earlier` patches to keep in front of the `new` ones. `selectables` has each of `objects`.
pub fn keep_earlier(
    earlier: &[Patch],
    new: &[Patch],
    objects: &[&Object],
    selectables: &Selectables,
) -> Vec<Patch> {
    let repaired: HashSet<_> = new
        .iter()
        .flat_map(|it| selectables.matching(&it.target))
        .collect();
    // An object that lacks one of its patches cannot have the ones after it.
    let mut lacks_patch = HashSet::new();
    let mut stays = |patch: &Patch| {
        // After a migration, the object may be in another group than the target's.
        let mut in_any_group = patch.target.clone();
        in_any_group
            .group
            .take_if(|_| patch.target.version.is_some());
        let selected = selectables.matching(&in_any_group).collect_vec();
        // An object is absent from the render if its deletion has worked.
        let is_deletion = matches!(patch.content(), Some(Content::Delete));
        if is_deletion || selected.is_empty() {
            return is_deletion && selected.is_empty();
        }
        let mut needing_new = selected.into_iter().filter(|it| repaired.contains(it));
        needing_new.all(|position| {
            if !holds(objects[position], patch) {
                lacks_patch.insert(position);
            }
            !lacks_patch.contains(&position)
        })
    };
    earlier
        .iter()
        .filter(|it| stays(it) && !new.contains(it))
        .cloned()
        .collect()
}

/// Whether the object looks as if the patch had been applied to it.
fn holds(object: &Object, patch: &Patch) -> bool {
    let Some(Content::Operations(operations)) = patch.content() else {
        return false;
    };
    if patch.target.version.is_some() {
        return !patch.target.matches_api_version(&object.gvk.api_version());
    }
    let mut object = object.node.to_value();
    let (tests, changes): (Vec<_>, Vec<_>) = operations
        .iter()
        .partition(|it| matches!(it, Operation::Test(_)));
    let is_overwritten = |test: &Operation| {
        changes
            .iter()
            .any(|it| it.path().starts_with(test.path()) || test.path().starts_with(it.path()))
    };
    changes.iter().all(|it| has_effect(it, &tests, &object))
        && tests
            .iter()
            .all(|it| is_overwritten(it) || operation::apply(it, &mut object))
}

fn has_effect(change: &Operation, tests: &[&Operation], object: &Value) -> bool {
    let (path, found) = (change.path(), lookup(object, change.path()));
    let list = path
        .parent()
        .and_then(|it| lookup(object, it))
        .and_then(Value::as_array);
    match (change, list) {
        (Operation::Add(add), Some(list)) => list.contains(&add.value),
        (Operation::Remove(_), Some(list)) => {
            let mut removed = tests
                .iter()
                .filter(|it| it.path() == path)
                .filter_map(|it| operation::value(it));
            removed.all(|it| !list.contains(it))
        }
        (Operation::Remove(_), None) => found.is_none(),
        _ => {
            found.is_some_and(|found| operation::value(change).is_none_or(|it| includes(found, it)))
        }
    }
}

/// Whether `found` has all of `written`. A later operation or patch may have added keys.
fn includes(found: &Value, written: &Value) -> bool {
    match (found, written) {
        (Value::Object(found), Value::Object(written)) => written
            .iter()
            .all(|(key, value)| found.get(key).is_some_and(|it| includes(it, value))),
        _ => found == written,
    }
}
