//! Adds the `test` operations that make a patch fail once its object has changed upstream.
//!
//! A JSON patch finds a list item by its index. If a new release puts a sidecar first,
//! `/containers/0` is another container, and the patch would edit that one in silence. So before
//! its first use, each item is tested for its `name`. Likewise a value is tested before it is
//! removed or overwritten.
//!
//! Adding a plain value or an RBAC rule needs no test: if upstream adds it too, no harm is done.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::operation::{self, Operation, Pointer, PointerBuf, RuleOperation, lookup};

/// Fields that name another object. kustomize updates such a name only after all patches have run,
/// so a patch may see another value than the render has.
const REFERENCES: [&str; 3] = ["secretName", "service", "serviceName"];

/// Applies `operations` to `object`, and returns them with their tests. The error is a field that
/// the object lacks.
pub fn guarded(
    operations: &[RuleOperation],
    object: &mut Value,
) -> Result<Vec<RuleOperation>, PointerBuf> {
    let (mut guards, mut guarded) = (Guards::default(), Vec::new());
    for RuleOperation { rule, operation } in operations {
        let operation = with_parents(operation.clone(), object);
        let tests = guards.tests_for(&operation, object);
        if !operation::apply(&operation, object) {
            let field = operation::source(&operation).unwrap_or(operation.path());
            return Err(field.to_buf());
        }
        guards.record(&operation);
        let all = tests.into_iter().chain([operation]);
        guarded.extend(all.map(|operation| RuleOperation { rule, operation }));
    }
    Ok(guarded)
}

/// An `add` needs its parent, which a kustomization's labels may create only after the patches.
fn with_parents(mut operation: Operation, object: &Value) -> Operation {
    while let Operation::Add(add) = &operation
        && let Some((parent, key)) = add.path.split_back()
        && lookup(object, parent).is_none_or(Value::is_null)
        && key.to_index().is_err()
    {
        operation = operation::add(parent.to_buf(), json!({key.decoded(): add.value}));
    }
    operation
}

/// What the patch has made sure of so far.
#[derive(Default)]
struct Guards {
    /// The list items that have been tested.
    identified: HashSet<PointerBuf>,
    /// The values that the patch itself wrote.
    written: HashSet<PointerBuf>,
}

impl Guards {
    fn tests_for(&mut self, operation: &Operation, object: &Value) -> Vec<Operation> {
        let (path, mut tests) = (operation.path(), Vec::new());
        for path in operation::source(operation).into_iter().chain([path]) {
            let parents = std::iter::successors(path.parent(), |it| it.parent()).collect_vec();
            for (list, item) in parents.into_iter().rev().tuple_windows() {
                if let Some(Value::Array(siblings)) = lookup(object, list)
                    && let Some(value) = lookup(object, item)
                    && !self.written.contains(item)
                    && self.identified.insert(item.to_buf())
                {
                    identify(item, value, siblings, &mut tests);
                }
            }
        }

        let parent = path.parent().unwrap_or(path);
        let loses_old_value = match operation {
            // The patch's target has the old version.
            Operation::Replace(_) if path.as_str() == "/apiVersion" => false,
            Operation::Remove(_) | Operation::Replace(_) => true,
            // A whole mapping or list would take the place of any that upstream adds later.
            Operation::Add(add) => {
                (add.value.is_object() || add.value.is_array())
                    && lookup(object, parent).is_some_and(Value::is_object)
                    && !self.written.contains(parent)
            }
            Operation::Move(_) | Operation::Copy(_) | Operation::Test(_) => false,
        };
        if loses_old_value {
            test_value(
                path,
                lookup(object, path).unwrap_or(&Value::Null),
                &mut tests,
            );
        }
        // An item with no name may have been identified by the very values that are tested next.
        tests
            .into_iter()
            .unique_by(|it| it.path().to_buf())
            .collect()
    }

    fn record(&mut self, operation: &Operation) {
        match operation {
            Operation::Add(add) => self.record_written(&add.path, &add.value),
            // The items after a removed one have other indices now.
            Operation::Remove(remove) => {
                if let Some((list, last)) = remove.path.split_back()
                    && last.to_index().is_ok()
                {
                    self.identified
                        .retain(|it| it == list || !it.starts_with(list));
                }
            }
            _ => {}
        }
    }

    fn record_written(&mut self, path: &Pointer, value: &Value) {
        self.written.insert(path.to_buf());
        for (path, child) in children(path, value) {
            self.record_written(&path, child);
        }
    }
}

/// Tests what tells an item from its siblings: its name, or else its plain fields, such as the
/// `host` of an Ingress rule, or else all of it.
fn identify(path: &Pointer, item: &Value, siblings: &[Value], tests: &mut Vec<Operation>) {
    let fields = || item.as_object().into_iter().flatten();
    let name = fields().filter(|(key, _)| *key == "name").collect_vec();
    let plain = fields().filter(|(key, value)| is_plain(value) && !is_reference(key));
    let plain = Some(plain.collect_vec()).filter(|it| it.len() < fields().count());
    let is_unique = |fields: &Vec<(&String, &Value)>| {
        let has_all = |it: &&Value| fields.iter().all(|(key, value)| it.get(key) == Some(value));
        !fields.is_empty() && siblings.iter().filter(has_all).count() == 1
    };
    match [name].into_iter().chain(plain).find(is_unique) {
        Some(fields) => tests.extend(
            fields
                .into_iter()
                .map(|(key, value)| operation::test(path.with_trailing_token(key), value.clone())),
        ),
        None => test_value(path, item, tests),
    }
}

/// Tests a whole value, or else each part of it that is not a reference.
fn test_value(path: &Pointer, value: &Value, tests: &mut Vec<Operation>) {
    if !has_reference(value) {
        return tests.push(operation::test(path.to_buf(), value.clone()));
    }
    for (path, child) in children(path, value) {
        if !path.back().is_some_and(|key| is_reference(key.encoded())) {
            test_value(&path, child, tests);
        }
    }
}

fn children<'v>(path: &Pointer, value: &'v Value) -> impl Iterator<Item = (PointerBuf, &'v Value)> {
    let entries = value.as_object().into_iter().flatten();
    let items = value.as_array().into_iter().flatten().enumerate();
    let entries = entries.map(|(key, child)| (path.with_trailing_token(key), child));
    entries.chain(items.map(|(index, child)| (path.with_trailing_token(index), child)))
}

fn is_reference(key: &str) -> bool {
    REFERENCES.contains(&key)
}

fn has_reference(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries
            .iter()
            .any(|(key, it)| is_reference(key) || has_reference(it)),
        Value::Array(items) => items.iter().any(has_reference),
        _ => false,
    }
}

/// Whether a value is a scalar, or a list of scalars.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_plain),
        _ => !value.is_object(),
    }
}
