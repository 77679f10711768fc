//! The operations of a JSON patch (RFC 6902), as kustomize reads and applies them.

use itertools::Itertools;
pub use json_patch::PatchOperation as Operation;
pub use json_patch::jsonptr::{Pointer, PointerBuf};
use json_patch::{
    AddOperation, CopyOperation, MoveOperation, RemoveOperation, ReplaceOperation, TestOperation,
};
use serde_json::{Value, json};

use crate::yaml::{Path, Step, escape_controls};

/// An operation, and the rule whose repair needs it.
#[derive(Clone, Debug)]
pub struct RuleOperation {
    pub rule: &'static str,
    pub operation: Operation,
}

pub fn add(path: PointerBuf, value: Value) -> Operation {
    Operation::Add(AddOperation { path, value })
}

pub fn remove(path: PointerBuf) -> Operation {
    Operation::Remove(RemoveOperation { path })
}

pub fn replace(path: PointerBuf, value: Value) -> Operation {
    Operation::Replace(ReplaceOperation { path, value })
}

pub fn relocate(from: PointerBuf, path: PointerBuf) -> Operation {
    Operation::Move(MoveOperation { from, path })
}

pub fn copy(from: &Path, to: &Path) -> Operation {
    let (from, path) = (pointer(from), pointer(to));
    Operation::Copy(CopyOperation { from, path })
}

pub fn test(path: PointerBuf, value: Value) -> Operation {
    Operation::Test(TestOperation { path, value })
}

/// `/spec/versions/0` for `spec.versions[0]`.
pub fn pointer(path: &Path) -> PointerBuf {
    PointerBuf::from_tokens(path.steps().iter().map(|step| match step {
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
    }))
}

/// The `from` of a move or a copy.
pub fn source(operation: &Operation) -> Option<&Pointer> {
    match operation {
        Operation::Move(MoveOperation { from, .. })
        | Operation::Copy(CopyOperation { from, .. }) => Some(from),
        _ => None,
    }
}

/// The value that an operation writes or tests.
pub fn value(operation: &Operation) -> Option<&Value> {
    match operation {
        Operation::Add(AddOperation { value, .. })
        | Operation::Replace(ReplaceOperation { value, .. })
        | Operation::Test(TestOperation { value, .. }) => Some(value),
        _ => None,
    }
}

pub fn lookup<'v>(object: &'v Value, path: &Pointer) -> Option<&'v Value> {
    object.pointer(path.as_str())
}

/// Applies an operation, and says whether it succeeded. In kustomize, unlike in the RFC, a `test`
/// for null also passes if the key is absent.
#[must_use]
pub fn apply(operation: &Operation, object: &mut Value) -> bool {
    if let Operation::Test(TestOperation { path, value }) = operation
        && lookup(object, path).is_none()
    {
        let parent = path.parent().and_then(|it| lookup(object, it));
        return value.is_null() && parent.is_some_and(Value::is_object);
    }
    json_patch::patch_unsafe(object, std::slice::from_ref(operation)).is_ok()
}

/// While a patch runs, every object has `metadata.annotations`, with keys of kustomize's own. So a
/// patch must add single annotations, and never the whole mapping.
pub fn with_annotations(mut object: Value) -> Value {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        let annotations = metadata.entry("annotations").or_insert(Value::Null);
        if annotations.is_null() {
            *annotations = json!({});
        }
    }
    object
}

/// One line of a YAML list: `- {op: remove, path: /spec/version}`.
pub fn line(operation: &Operation) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/_.~-".contains(it);
    let fields = json!(operation);
    let mut fields = fields
        .as_object()
        .into_iter()
        .flatten()
        .map(|field| match field {
            (key, Value::String(word)) if key != "value" && word.chars().all(is_plain) => {
                format!("{key}: {word}")
            }
            (key, value) => format!("{key}: {}", flow(value)),
        });
    format!("- {{{}}}\n", fields.join(", "))
}

/// A value on one line, with every string in quotes: kustomize would read a bare `on` as true. `$`
/// is escaped, or a Flux Kustomization that applies this text would substitute `${name}` in it.
pub fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(flow).join(", ")),
        Value::Object(entries) => {
            let entry = |(key, value)| format!("{}: {}", flow(&json!(key)), flow(value));
            format!("{{{}}}", entries.iter().map(entry).join(", "))
        }
        scalar => escape_controls(&scalar.to_string()).replace('$', r"\u0024"),
    }
}
