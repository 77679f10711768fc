//! Turns one round of the engine's edits into JSON patch operations.
//!
//! Comparing the object before and after would be enough, but would spell out a CRD's whole schema
//! at its new place. So the moves, and the removals of list items, are taken from the edits. A
//! comparison then finds the rest, which also makes the result right whatever the edits were.

use std::cmp::Reverse;

use itertools::{EitherOrBoth, Itertools};
use serde_json::{Value, json};

use super::operation::{self, Operation, RuleOperation, lookup, pointer};
use crate::engine::RuleEdit;
use crate::yaml::{Path, Step};

/// A field or list item that differs between two values. `None` is absent.
#[derive(Debug)]
pub struct Difference<'v> {
    pub path: Path,
    pub before: Option<&'v Value>,
    pub after: Option<&'v Value>,
}

/// The innermost differences. Of a list's surplus items, the last comes first.
pub fn differences<'v>(before: &'v Value, after: &'v Value) -> Vec<Difference<'v>> {
    let mut found = Vec::new();
    compare(Path::default(), Some(before), Some(after), &mut found);
    found
}

fn compare<'v>(
    path: Path,
    before: Option<&'v Value>,
    after: Option<&'v Value>,
    found: &mut Vec<Difference<'v>>,
) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                compare(path.key(key.clone()), old.get(key), new.get(key), found);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            let mut pairs = old.iter().zip_longest(new).enumerate().collect_vec();
            pairs[new.len()..].reverse();
            for (index, pair) in pairs {
                let (old, new) = EitherOrBoth::left_and_right(pair);
                compare(path.index(index), old, new, found);
            }
        }
        _ => found.push(Difference {
            path,
            before,
            after,
        }),
    }
}

/// The operations that turn `object` into `after`, which is the result of `edits`.
pub fn operations(mut object: Value, edits: &[RuleEdit], after: &Value) -> Vec<RuleOperation> {
    let (mut operations, mut destinations) = (Vec::new(), Vec::new());
    // Every path in an edit is from before the round. They stay true if inner fields move before
    // the fields around them, and later items go before earlier ones.
    let shifts = edits.iter().filter_map(|it| Some((shift(it)?, it.rule)));
    let shifts = shifts.sorted_by_key(|((from, to), _)| {
        let removed = to.is_none().then(|| from.clone());
        (Reverse((from.steps().len(), removed)), from.clone())
    });
    for ((from, to), rule) in shifts.dedup() {
        if lookup(&object, &pointer(&from)).is_none() {
            continue;
        }
        let parent = to.as_ref().and_then(|to| missing_parent(&object, to));
        let main = match &to {
            Some(to) => operation::relocate(pointer(&from), pointer(to)),
            None => operation::remove(pointer(&from)),
        };
        for operation in parent.into_iter().chain([main]) {
            if operation::apply(&operation, &mut object) {
                operations.push(RuleOperation { rule, operation });
            }
        }
        destinations.extend(to);
    }

    let rest = differences(&object, after).into_iter().map(|difference| {
        let rule = nearest_rule(edits, &difference.path);
        let operation = settle(&difference, &destinations, after);
        RuleOperation { rule, operation }
    });
    // A value is copied only once its own edits are made.
    operations.extend(rest.sorted_by_key(|it| matches!(it.operation, Operation::Copy(_))));
    // A reviewer should see first that this is a migration.
    operations.sort_by_key(|it| it.operation.path().as_str() != "/apiVersion");
    operations
}

/// For an edit that changes the paths of other values: what it moves, and where to. A list item
/// that is removed goes nowhere.
fn shift(RuleEdit { edit, .. }: &RuleEdit) -> Option<(Path, Option<Path>)> {
    let (last, parent) = edit.path.steps().split_last()?;
    if let Some(key) = edit.new_key() {
        let to = Path::default().join(parent).key(key.to_owned());
        Some((edit.path.clone(), Some(to)))
    } else if edit.is_move() {
        Some((edit.source()?.clone(), Some(edit.path.clone())))
    } else {
        (edit.is_removal() && matches!(last, Step::Index(_))).then(|| (edit.path.clone(), None))
    }
}

/// The operation that creates the mappings and lists above `path`, if any is missing.
fn missing_parent(object: &Value, path: &Path) -> Option<Operation> {
    let steps = path.steps();
    let prefix = |length| pointer(&Path::default().join(&steps[..length]));
    let is_missing = |length: &usize| lookup(object, &prefix(*length)).is_none_or(Value::is_null);
    let length = (1..steps.len()).find(is_missing)?;
    let empty = steps[length..].iter().rfold(None, |inner, step| {
        Some(match (step, inner) {
            (Step::Key(_), None) => json!({}),
            (Step::Key(key), Some(inner)) => json!({&**key: inner}),
            (Step::Index(_), inner) => Value::from_iter::<Option<Value>>(inner),
        })
    })?;
    Some(operation::add(prefix(length), empty))
}

/// The operation that removes one difference. A collection that was moved to one of `destinations`
/// is copied from there, and not written out.
fn settle(difference: &Difference, destinations: &[Path], after: &Value) -> Operation {
    let mut path = pointer(&difference.path);
    let Some(value) = difference.after else {
        return operation::remove(path);
    };
    if difference.before.is_some_and(|it| !it.is_null()) {
        return operation::replace(path, value.clone());
    }
    if difference.before.is_none() && matches!(difference.path.steps(), [.., Step::Index(_)]) {
        path.pop_back();
        path.push_back("-");
        return operation::add(path, value.clone());
    }
    let has_value =
        |it: &&Path| **it != difference.path && lookup(after, &pointer(it)) == Some(value);
    let is_collection = value.is_object() || value.is_array();
    match destinations
        .iter()
        .filter(|_| is_collection)
        .find(has_value)
    {
        Some(from) => operation::copy(from, &difference.path),
        None => operation::add(path, value.clone()),
    }
}

/// The rule of the edit whose path has the most in common with `path`.
fn nearest_rule(edits: &[RuleEdit], path: &Path) -> &'static str {
    let shared_steps = |it: &&RuleEdit| {
        let pairs = it.edit.path.steps().iter().zip(path.steps());
        Reverse(pairs.take_while(|(left, right)| left == right).count())
    };
    match edits.iter().map(|it| it.rule).all_equal_value() {
        Ok(rule) => rule,
        Err(_) => edits
            .iter()
            .min_by_key(shared_steps)
            .map_or("", |it| it.rule),
    }
}
