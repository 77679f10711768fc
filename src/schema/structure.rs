//! Checks the main tree of a CRD's schema: `type`, `properties`, `items` and
//! `additionalProperties`. A structural schema must give a type to the root, to every field and to
//! the items of every array.
//!
//! Also adds `x-kubernetes-preserve-unknown-fields` wherever the API server would otherwise start
//! to prune data.

use serde_json::json;

use super::Loss;
use super::keywords::{
    EMBEDDED, INT_OR_STRING, JUNCTORS, Keywords, PRESERVE, SINGLE_ITEMS, TYPES, is_allowed_union,
    is_int_or_string,
};
use super::walk::{DROP, Walk};
use crate::k8s::RootSchema;
use crate::yaml::{Edit, Node};

const ADD_MISSING: &str = "adding a missing schema or `type`";
const PRESERVE_ALL: &str = "setting `x-kubernetes-preserve-unknown-fields` to prevent pruning";
const PRESERVE_UNTYPED: &str = "setting `x-kubernetes-preserve-unknown-fields` on untyped fields";
const NULLABLE: &str = "making untyped fields `nullable`";
const USE_INT_OR_STRING: &str = "using `x-kubernetes-int-or-string` for integer-or-string fields";

const NOT_IN_RESOURCE: &str = "is not allowed at the root or in an embedded resource";

/// Where in a custom resource a schema applies, which decides the keywords that are allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position<'k> {
    /// The whole resource, in a version with or without the status subresource.
    Root { has_status: bool },
    /// A field such as `kind` or `metadata.name`, with the type that the API server requires.
    ServerField(&'static str),
    /// An item of a `set` or `map` list, with the list's map keys; or one of those key fields.
    /// Neither may be `nullable`.
    ListItem(&'k [&'k str]),
    /// Any other field.
    Other,
}

impl Walk {
    pub(super) fn root(&mut self, root: &RootSchema) {
        self.steps = root.field.path.steps().to_vec();
        let has_status = root.has_status;
        self.structure(root.field.node, Position::Root { has_status });
    }

    pub(super) fn structure(&mut self, node: Node, position: Position) {
        let mut schema = self.read(node);
        if !node.is_mapping() && !node.is_unset() {
            return;
        }
        let is_root = matches!(position, Position::Root { .. });
        let is_resource = is_root || schema.is_true(EMBEDDED);
        if let Position::Root { has_status } = position {
            self.restrict_root(&mut schema, has_status);
        }
        let declared = self.resolve_type(&mut schema, position);

        let admits_null = declared.is_empty() && !schema.is_true(INT_OR_STRING);
        let prunes_null = position == Position::Other && !schema.is_true("nullable");
        if self.keeps_unknown_fields && admits_null && prunes_null {
            self.set_keyword(NULLABLE, "nullable", true);
        }
        if self.int_or_string(&mut schema, declared, is_resource) {
            self.drop_false_preserve(&mut schema);
        } else {
            self.preserve_fields(&mut schema, declared, position);
        }
        self.branches(&mut schema, node, is_root);
        self.additional_properties(&mut schema, is_resource);
        let keys = self.list_and_map_types(&mut schema, declared);
        self.items(&schema, node.get("items"), declared, keys.as_deref());

        for (name, property) in schema.properties() {
            let inner = match (&*name, position) {
                ("metadata", _) if is_resource => Position::ServerField("object"),
                ("apiVersion" | "kind", _) if is_resource => Position::ServerField("string"),
                (name, Position::ListItem(keys)) if keys.contains(&name) => Position::ListItem(&[]),
                _ => Position::Other,
            };
            self.below_property(&name, |walk| match &*name {
                "metadata" if is_root => walk.root_metadata(property),
                _ => walk.structure(property, inner),
            });
        }
    }

    fn restrict_root(&mut self, schema: &mut Keywords, has_status: bool) {
        if schema.is_true("nullable") {
            let problem = "may not be true at the root";
            self.drop(schema, "nullable", problem, Loss::Nothing);
        }
        // With these keywords, the API server could not validate `status` apart from the rest.
        let on_whole_object = ["enum", "maxProperties", "minProperties"];
        for key in JUNCTORS.into_iter().chain(on_whole_object) {
            if has_status && schema.get(key).is_some() {
                let problem = "is not allowed at the root of a CRD with a status subresource";
                self.drop(schema, key, problem, Loss::Validation);
            }
        }
    }

    /// Checks `type`, and returns its value after the fixes, or "" if there will be none.
    fn resolve_type<'a>(&mut self, schema: &mut Keywords<'a>, position: Position) -> &'a str {
        let declared = schema.text("type");
        let wanted = match position {
            Position::Root { .. } if declared.is_empty() && schema.is_true(PRESERVE) => {
                if self.keeps_unknown_fields {
                    self.set_keyword(ADD_MISSING, "type", "object");
                }
                return "object";
            }
            Position::ServerField(wanted) => wanted,
            Position::Root { .. } => "object",
            _ if schema.is_true(EMBEDDED) => "object",
            _ if declared.is_empty() || TYPES.contains(&declared) => return declared,
            _ => {
                let problem = format!("must be one of {}", TYPES.join(", "));
                self.drop(schema, "type", &problem, Loss::Validation);
                return "";
            }
        };
        self.require_type(declared, wanted);
        wanted
    }

    pub(super) fn require_type(&mut self, declared: &str, wanted: &str) {
        let loss = match declared {
            _ if declared == wanted => return,
            "" => Loss::Nothing,
            _ => Loss::Validation,
        };
        let clause = format!("`type` must be `{wanted}`");
        self.refuse(self.path("type"), clause, loss);
        self.fix(ADD_MISSING, Edit::set(self.path("type"), wanted), loss);
    }

    /// Replaces the `anyOf` or `oneOf` of string and integer that old generators wrote. Returns
    /// whether the schema has `x-kubernetes-int-or-string` after the fixes.
    fn int_or_string(&mut self, schema: &mut Keywords, declared: &str, is_resource: bool) -> bool {
        let (was_set, preserves) = (schema.is_true(INT_OR_STRING), schema.is_true(PRESERVE));
        if was_set && is_resource {
            self.drop(schema, INT_OR_STRING, NOT_IN_RESOURCE, Loss::Validation);
            return false;
        }
        let is_accepted =
            |key, union| key == "anyOf" && is_allowed_union(union) && (was_set || preserves);
        let misspelled = ["anyOf", "oneOf"].into_iter().find(|&key| {
            let is_refused = |union| is_int_or_string(union) && !is_accepted(key, union);
            (was_set || declared.is_empty()) && schema.get(key).is_some_and(is_refused)
        });
        if let Some(key) = misspelled {
            let clause = format!("`{key}` with two types must be written as `{INT_OR_STRING}`");
            self.refuse(self.path(key), clause, Loss::Nothing);
            self.remove_keyword(USE_INT_OR_STRING, key, Loss::Nothing);
            schema.remove(key);
            if !was_set {
                self.set_keyword(USE_INT_OR_STRING, INT_OR_STRING, true);
            }
        }
        let is_set = was_set || misspelled.is_some();
        if is_set && preserves {
            let problem = "may not be combined with `x-kubernetes-int-or-string`";
            self.drop(schema, PRESERVE, problem, Loss::Nothing);
        }
        is_set
    }

    /// Adds `x-kubernetes-preserve-unknown-fields` where needed. Pruning starts again in each
    /// nested object that the schema declares, so every such object needs the keyword.
    fn preserve_fields(&mut self, schema: &mut Keywords, declared: &str, position: Position) {
        if schema.is_true(PRESERVE) {
            return;
        }
        let requirement = match declared {
            "" => Some("a `type`"),
            _ if schema.is_true(EMBEDDED) && schema.properties().is_empty() => Some("`properties`"),
            _ => None,
        };
        if let Some(other) = requirement.filter(|_| !schema.has_removals) {
            let clause = format!("the field needs {other} or `{PRESERVE}`");
            self.refuse(self.here(), clause, Loss::Nothing);
        }
        let is_pruned = declared == "object" && !matches!(position, Position::ServerField(_));
        if self.keeps_unknown_fields && (is_pruned || requirement.is_some()) {
            self.set_keyword(PRESERVE_ALL, PRESERVE, true);
        } else if requirement.is_some() {
            self.set_keyword(PRESERVE_UNTYPED, PRESERVE, true);
        } else {
            self.drop_false_preserve(schema);
        }
    }

    fn additional_properties(&mut self, schema: &mut Keywords, is_resource: bool) {
        const KEY: &str = "additionalProperties";
        let Some(additional) = schema.get(KEY) else {
            return;
        };
        let allows_all = additional.as_bool() == Some(true);
        if allows_all && (self.keeps_unknown_fields || is_resource) {
            if is_resource {
                let clause = format!("`{KEY}` {NOT_IN_RESOURCE}");
                self.refuse(self.path(KEY), clause, Loss::Nothing);
            }
            // `additionalProperties: true` is a schema with no fields, so the API server prunes
            // inside the additional values even with `x-kubernetes-preserve-unknown-fields`. That
            // extension alone keeps everything.
            self.remove_keyword("removing `additionalProperties: true`", KEY, Loss::Nothing);
        } else if is_resource {
            self.drop(schema, KEY, NOT_IN_RESOURCE, Loss::Validation);
        } else if !allows_all && !schema.properties().is_empty() {
            let problem = "may not be combined with `properties`";
            self.drop(schema, KEY, problem, Loss::Validation);
        } else if additional.is_mapping() {
            self.below_key(KEY, |walk| walk.structure(additional, Position::Other));
        }
    }

    fn items(&mut self, schema: &Keywords, items: Node, declared: &str, keys: Option<&[&str]>) {
        if items.is_mapping() {
            let position = keys.map_or(Position::Other, Position::ListItem);
            return self.below_key("items", |walk| walk.structure(items, position));
        }
        let (step, loss) = match schema.get("items") {
            Some(_) => {
                self.refuse(self.path("items"), SINGLE_ITEMS, Loss::Validation);
                (DROP, Loss::Validation)
            }
            None if declared == "array" => {
                self.refuse(self.here(), "an array needs `items`", Loss::Nothing);
                (ADD_MISSING, Loss::Nothing)
            }
            None => return,
        };
        let anything = match keys {
            Some(_) => json!({ PRESERVE: true }),
            None => json!({ "nullable": true, PRESERVE: true }),
        };
        self.fix(step, Edit::set(self.path("items"), anything), loss);
    }
}
