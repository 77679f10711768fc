//! Checks the schema of the root `metadata` field in a CRD. The API server validates `metadata`
//! itself, and lets a schema restrict only `name` and `generateName`.

use super::Loss;
use super::structure::Position;
use super::walk::Walk;
use crate::yaml::Node;

const STEP: &str = "reducing the schema of the root `metadata` to what is allowed";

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

        let is_allowed =
            |key: &str, value: &Node| value.is_unset() || matches!(key, "example" | "externalDocs");
        if !fields.is_empty() || !keywords.iter().all(|(key, value)| is_allowed(key, value)) {
            let loses_validation = keywords.keys().any(|key| is_validation(key))
                || fields.iter().any(|(_, field)| has_validation(*field));
            let loss = if loses_validation {
                Loss::MetadataValidation
            } else {
                Loss::Nothing
            };
            let clause = "`metadata` may describe only `name` and `generateName`";
            self.refuse(self.here(), clause, loss);

            for key in keywords.keys() {
                self.remove_keyword(STEP, key, loss);
            }
            if kept.is_empty() {
                return self.remove_keyword(STEP, "properties", loss);
            }
            for (name, _) in &fields {
                self.below_key("properties", |walk| walk.remove_keyword(STEP, name, loss));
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
