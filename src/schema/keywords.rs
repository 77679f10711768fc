//! The keywords of a CRD's schema: their names, the type of value that each takes, and
//! [`Keywords`], which reads them from one schema.

use std::borrow::Cow;

use super::Loss;
use crate::yaml::{Entries, Node};

pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const LIST_TYPE: &str = "x-kubernetes-list-type";
pub const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub const MAP_TYPE: &str = "x-kubernetes-map-type";
pub const VALIDATIONS: &str = "x-kubernetes-validations";

pub const UNKNOWN: &str = "is unknown and fails strict validation";

pub const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

pub const SINGLE_ITEMS: &str = "`items` must be one schema";

/// Kubernetes calls these keywords logical junctors.
pub const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];

/// If the keyword is refused wherever it appears: what is wrong, and what removing it loses.
fn keyword_error(key: &str, value: Node) -> Option<(&'static str, Loss)> {
    let is_bool = || value.as_bool().is_some();
    let is_strings = || value.is_list_of(|it| it.as_str().is_some() || it.is_unset());
    let (is_valid, problem) = match key {
        "description" | "format" | "pattern" | "title" | "type" | LIST_TYPE | MAP_TYPE => {
            (value.as_str().is_some(), "must be a string")
        }
        "externalDocs" | "not" | "properties" => (value.is_mapping(), "must be a mapping"),
        "required" | LIST_KEYS => (is_strings(), "must be a list of strings"),
        "allOf" | "anyOf" | "enum" | "oneOf" | VALIDATIONS => (value.is_list(), "must be a list"),
        "exclusiveMaximum" | "exclusiveMinimum" | "nullable" | "uniqueItems" | EMBEDDED
        | INT_OR_STRING | PRESERVE => (is_bool(), "must be true or false"),
        "maxItems" | "maxLength" | "maxProperties" | "maximum" | "minItems" | "minLength"
        | "minProperties" | "minimum" | "multipleOf" => (value.is_number(), "must be a number"),
        "additionalProperties" => (value.is_mapping() || is_bool(), "must be a schema or bool"),
        "default" | "example" | "items" => return None,
        "$ref" | "$schema" | "additionalItems" | "definitions" | "dependencies" | "id"
        | "patternProperties" => {
            return (!value.is_unset()).then_some(("is not supported", Loss::Validation));
        }
        _ => return Some((UNKNOWN, Loss::IgnoredKeyword)),
    };
    (!is_valid && !value.is_unset()).then_some((problem, Loss::Unfixable))
}

/// The keywords of one schema, read once for fast lookup.
pub struct Keywords<'a> {
    entries: Vec<(Cow<'a, str>, Node<'a>)>,
    /// Whether a keyword was removed. A violation that only follows from the removal, such as a
    /// missing `type`, is not reported again.
    pub has_removals: bool,
}

impl<'a> Keywords<'a> {
    pub fn of(schema: Node<'a>) -> Self {
        /// The search for duplicate keys is quadratic. No valid schema has this many keywords.
        const MAX_SCANNED: usize = 48;
        let mut entries = Vec::with_capacity(8);
        schema.each_pair(&mut |key, value| entries.push((key, value)));
        let repeats = |at: usize| entries[..at].iter().any(|it| it.0 == entries[at].0);
        if entries.len() > MAX_SCANNED || (1..entries.len()).any(repeats) {
            entries = schema.entries().into_iter().collect();
        }
        Self {
            entries,
            has_removals: false,
        }
    }

    /// `None` if the keyword is absent or null.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let (_, value) = self.entries.iter().find(|(name, _)| name == key)?;
        Some(*value).filter(|it| !it.is_unset())
    }

    pub fn text(&self, key: &str) -> &'a str {
        self.get(key).and_then(Node::as_str).unwrap_or_default()
    }

    pub fn properties(&self) -> Entries<'a> {
        let properties = self.get("properties");
        properties.map(Node::entries).unwrap_or_default()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).and_then(Node::as_bool) == Some(true)
    }

    pub fn remove(&mut self, key: &str) {
        self.entries.retain(|(name, _)| name != key);
        self.has_removals = true;
    }

    /// Removes the keywords that are unknown, unsupported or of the wrong type. Returns each with
    /// its [`keyword_error`].
    pub fn take_invalid(&mut self) -> Vec<(Cow<'a, str>, &'static str, Loss)> {
        let mut found = Vec::new();
        self.entries.retain(|(key, value)| {
            let error = keyword_error(key, *value);
            found.extend(error.map(|(problem, loss)| (key.clone(), problem, loss)));
            error.is_none()
        });
        found
    }
}

/// Whether a list of schemas is `[{type: string}, {type: integer}]`, in either order.
pub fn is_int_or_string<'a>(alternatives: Node<'a>) -> bool {
    let only_type = |it: Node<'a>| it.get("type").as_str().filter(|_| it.entries().len() == 1);
    let types: Vec<_> = alternatives.items().map(only_type).collect();
    types.len() == 2 && types.contains(&Some("string")) && types.contains(&Some("integer"))
}

/// Whether `any_of` is `[{type: integer}, {type: string}]` in that order, the only `anyOf` of types
/// that the API server allows.
pub fn is_allowed_union(any_of: Node) -> bool {
    let first = any_of.items().next();
    is_int_or_string(any_of) && first.is_some_and(|it| it.get("type").as_str() == Some("integer"))
}
