//! One complaint of the API server, after `field.Error` in Kubernetes.

use std::fmt;

use serde_json::Value;

use crate::yaml::Path;

/// Displays as the server words it after the field: `Invalid value: 2: must be 1`.
#[derive(Clone)]
pub struct FieldError {
    /// The field as a manifest spells it, down to the key of a label. It may be absent. The server
    /// sometimes names the parent instead, or a field of its internal types.
    pub field: Path,
    pub error_type: ErrorType,
    /// The refused scalar or key as JSON, shortened if it is long. Never Secret data.
    pub value: Option<String>,
    /// What the server wants, such as `must be 1`. Empty if the type says it all.
    pub detail: String,
    pub refusal: Refusal,
    /// Whether adding something would satisfy the server, so that a later patch still can: a
    /// required field, the volume of a mount, or the label that a selector asks for.
    pub is_incomplete: bool,
    /// The value for `field`, if the one that is written has only one meaning: `"TCP"` for `tcp`,
    /// or `8080` for a `targetPort` of `"8080"`.
    pub intended: Option<Value>,
    /// The strings that were judged, which may be Secret data.
    pub(super) inputs: Vec<String>,
}

impl FieldError {
    /// Whether the error rests on a string that passes `test`, such as a placeholder. For a mount
    /// with no volume, those are the mount's name and the name of each volume.
    pub fn rests_on(&self, test: impl Fn(&str) -> bool) -> bool {
        self.inputs.iter().any(|input| test(input))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorType {
    Required,
    Invalid,
    /// The value is not one of an enum's.
    NotSupported,
    Duplicate,
    /// The value names something that the object does not have.
    NotFound,
    Forbidden,
    TooLong,
    TooMany,
    /// The value is not of the type that the OpenAPI schema gives.
    TypeInvalid,
}

/// When the server refuses the object, from the most certain to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Always,
    /// An older server may have stored the object, and an update of that object still passes.
    OnCreate,
    /// A server may be set up to accept the object, with a flag or a feature gate, or is newer than
    /// these checks and may have learnt the value.
    ByDefault,
}

impl fmt::Display for ErrorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Required => "Required value",
            Self::Invalid | Self::TypeInvalid => "Invalid value",
            Self::NotSupported => "Unsupported value",
            Self::Duplicate => "Duplicate value",
            Self::NotFound => "Not found",
            Self::Forbidden => "Forbidden",
            Self::TooLong => "Too long",
            Self::TooMany => "Too many",
        })
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.error_type)?;
        let detail = Some(&self.detail).filter(|it| !it.is_empty());
        let mut parts = self.value.iter().chain(detail);
        parts.try_for_each(|part| write!(f, ": {part}"))
    }
}

/// Leaves out the inputs, which may be Secret data.
impl fmt::Debug for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {self} ({:?})", self.field, self.refusal)
    }
}
