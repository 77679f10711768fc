//! Checks the schema of the root `metadata` field in a CRD. The API server validates `metadata`
//! itself, and lets a schema restrict only `name` and `generateName`.

use super::structure::Position;
use super::walk::{Loss, Walk};
use crate::yaml::{Edit, Node};

const ACTION: &str = "remove what the schema of the root `metadata` may not have";

impl Walk {
    pub(super) fn root_metadata(&mut self, schema: Node) {
        if !schema.is_mapping() && !schema.is_unset() {
            return self.refuse(self.here(), "a schema must be a mapping", Loss::Unfixable);
        }
        self.require_type(schema.get("type").as_str().unwrap_or_default(), "object");

        let fields = schema.get("properties").entries().into_iter();
        let (kept, fields): (Vec<_>, Vec<_>) =
            fields.partition(|(name, _)| matches!(&**name, "name" | "generateName"));
        let mut keywords = schema.entries();
        keywords.retain(|key, _| !matches!(&**key, "type" | "properties"));

        let is_refused = |(key, value): (&str, &Node)| {
            !value.is_unset() && !matches!(key, "example" | "externalDocs")
        };
        if !fields.is_empty() || keywords.iter().any(|(key, it)| is_refused((key, it))) {
            let loses_validation = keywords.keys().any(|key| is_validation(key))
                || fields.iter().any(|(_, field)| has_validation(*field));
            let loss = if loses_validation {
                Loss::MetadataValidation
            } else {
                Loss::Nothing
            };
            let clause = "the schema of `metadata` may describe only `name` and `generateName`";
            self.refuse(self.here(), clause, loss);

            let properties = self.path("properties");
            let mut paths: Vec<_> = keywords.keys().map(|key| self.path(key)).collect();
            if kept.is_empty() {
                paths.push(properties);
            } else {
                paths.extend(fields.iter().map(|(it, _)| properties.key(it.to_string())));
            }
            for path in paths {
                self.fix(ACTION, Edit::remove(path), loss);
            }
        }
        for (name, field) in kept {
            self.below_property(&name, |walk| {
                walk.structure(field, Position::ServerField("string"));
            });
        }
    }
}

/// Whether a keyword restricts values beyond what the API server's `ObjectMeta` type does.
fn is_validation(key: &str) -> bool {
    let shape = ["additionalProperties", "items", "properties", "type"];
    let annotations = ["description", "example", "externalDocs", "format", "title"];
    !shape.contains(&key) && !annotations.contains(&key)
}

fn has_validation(schema: Node) -> bool {
    schema.entries().iter().any(|(key, value)| match &**key {
        "properties" => value.entries().into_values().any(has_validation),
        "additionalProperties" | "items" => has_validation(*value),
        key => is_validation(key),
    })
}
