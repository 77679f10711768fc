//! What is wrong with one object's fields and types.

use serde_json::Value;

use crate::k8s::KubernetesVersion;
use crate::validation::error::{ErrorType, FieldError, Refusal};
use crate::yaml::Path;

#[derive(Debug, Default)]
pub struct Report {
    /// What the server refuses from every client.
    pub errors: Vec<FieldError>,
    /// Strict validation refuses these, and otherwise the server drops them.
    pub unknown_fields: Vec<UnknownField>,
    pub server_side_errors: Vec<ServerSideError>,
    /// Keys that a mapping has twice, with different values. The server sees only the last.
    pub repeated_keys: Vec<Path>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.errors.is_empty()
            && self.unknown_fields.is_empty()
            && self.server_side_errors.is_empty()
            && self.repeated_keys.is_empty()
    }
}

#[derive(Debug)]
pub struct UnknownField {
    pub field: Path,
    pub suggestion: Option<Suggestion>,
}

/// What an unknown field may have been meant as.
#[derive(Debug, PartialEq, Eq)]
pub enum Suggestion {
    /// The same mapping has a field of this similar name.
    Spelling(String),
    /// The field, with its present name, fits at this path.
    Place(Path),
    /// The oldest version that is known to have the field, which is newer than the cluster.
    FirstIn(KubernetesVersion),
    /// The newest version that is known to have the field, which is older than the cluster.
    LastIn(KubernetesVersion),
}

/// What only server-side apply refuses.
#[derive(Debug)]
pub enum ServerSideError {
    /// A list item that has the same `keys` as an earlier one, or with no keys the same value.
    RepeatedItem { item: Path, keys: &'static str },
    /// A null in a custom resource, in a field that is not `nullable`.
    Null(Path),
    /// A field of `metadata` that only the server sets.
    Exported(Path),
}

/// The type that a scalar must have, for those that have a spelling in another type.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Boolean,
    Integer {
        bits: u8,
    },
    Number,
    String,
    /// Any other type, as it would follow "must be".
    Other(&'static str),
}

impl Wanted {
    fn name(self) -> &'static str {
        match self {
            Self::Boolean => "a boolean",
            Self::Integer { bits: 32 } => "a 32-bit integer",
            Self::Integer { .. } => "an integer",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Other(name) => name,
        }
    }

    /// The value that has only lost or gained its quotes. `written` is the scalar's own text, as
    /// the number `1.10` is meant as "1.10", and not as "1.1".
    fn intended(self, found: &Value, written: &str) -> Option<Value> {
        // JSON has no `0644`, which may be meant as octal or as decimal.
        let unquoted = || serde_json::from_str::<Value>(&written.to_ascii_lowercase()).ok();
        match (self, found) {
            (Self::String, Value::Bool(_) | Value::Number(_)) => Some(written.into()),
            (Self::Boolean, Value::String(_)) => unquoted().filter(Value::is_boolean),
            (Self::Number, Value::String(_)) => unquoted().filter(Value::is_number),
            (Self::Integer { bits }, Value::String(_)) => unquoted().filter(|it| fits(it, bits)),
            _ => None,
        }
    }
}

/// Whether the value is an integer of at most this many bits, which are 32 or 64.
pub(super) fn fits(value: &Value, bits: u8) -> bool {
    let integer = value.as_i64();
    integer.is_some_and(|it| bits == 64 || i32::try_from(it).is_ok())
}

/// An error that does not quote the value, which may be Secret data.
pub(super) fn error(field: Path, error_type: ErrorType, found: &Value, detail: &str) -> FieldError {
    FieldError {
        field,
        error_type,
        value: None,
        detail: detail.to_owned(),
        refusal: Refusal::Always,
        // An empty string is how a base leaves a value to its overlays.
        is_incomplete: error_type == ErrorType::Required || *found == "",
        intended: None,
        inputs: Vec::from_iter(found.as_str().map(str::to_owned)),
    }
}

/// `written` is the text of the scalar, if `found` is one.
pub(super) fn type_error(field: Path, wanted: Wanted, found: &Value, written: &str) -> FieldError {
    let actual = match found {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a decimal number",
        Value::Number(_) if matches!(wanted, Wanted::Integer { .. }) => "a larger one",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    };
    let detail = format!("must be {}, not {actual}", wanted.name());
    FieldError {
        intended: wanted.intended(found, written),
        ..error(field, ErrorType::TypeInvalid, found, &detail)
    }
}
