//! The structure of a schema: its types, and the fields and items below them.

use serde_json::json;

use super::keywords::{
    EMBEDDED, INT_OR_STRING, JUNCTORS, Keywords, PRESERVE, TYPES, is_allowed_union,
    is_int_or_string,
};
use super::walk::{Cost, DROP, Walk};
use crate::k8s::RootSchema;
use crate::yaml::{Edit, Node};

const SUPPLY: &str = "supply a missing schema or `type`";
const MARK: &str = "mark objects `x-kubernetes-preserve-unknown-fields`, so that nothing is pruned";
const MARK_UNTYPED: &str = "mark what has no type or fields `x-kubernetes-preserve-unknown-fields`";
const NULLABLE: &str = "make what has no type `nullable`";
const RESPELL: &str = "spell a string or integer as `x-kubernetes-int-or-string`";

/// What a schema describes, as far as that limits what it may say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level<'k> {
    Root {
        has_status: bool,
    },
    /// A field that the server owns, with the type that it has.
    Owned(&'static str),
    /// An item of a set or a map, with the map's keys, or one of those. It is never null.
    Keyed(&'k [&'k str]),
    Free,
}

impl Walk {
    pub(super) fn root(&mut self, root: &RootSchema) {
        self.steps = root.path.steps().to_vec();
        let has_status = root.has_status;
        self.structure(root.node, Level::Root { has_status });
    }

    pub(super) fn structure(&mut self, node: Node, level: Level) {
        let mut schema = self.read(node);
        if !node.is_mapping() && !node.is_unset() {
            return;
        }
        let is_root = matches!(level, Level::Root { .. });
        let is_resource = is_root || schema.is_true(EMBEDDED);
        if let Level::Root { has_status } = level {
            self.limit_root(&mut schema, has_status);
        }
        let declared = self.settle_type(&mut schema, level);
        let properties = schema.get("properties").map(Node::entries);
        let properties = properties.unwrap_or_default();

        let admits_null = declared.is_empty() && !schema.is_true(INT_OR_STRING);
        if self.keeps && admits_null && level == Level::Free && !schema.is_true("nullable") {
            self.supply(NULLABLE, "nullable", true);
        }
        if self.int_or_string(&mut schema, declared, is_resource) {
            self.drop_false_mark(&mut schema);
        } else {
            self.mark(&mut schema, declared, level, properties.is_empty());
        }
        self.branches(&mut schema, node, is_root);
        self.additional_properties(&mut schema, is_resource, !properties.is_empty());
        let keys = self.list_and_map_types(&mut schema, declared);
        self.items(&schema, node.get("items"), declared, keys.as_deref());

        for (name, property) in properties {
            self.below_property(&name, |walk| match (&*name, level) {
                ("metadata", Level::Root { .. }) => walk.root_metadata(property),
                ("metadata", _) if is_resource => walk.structure(property, Level::Owned("object")),
                ("apiVersion" | "kind", _) if is_resource => {
                    walk.structure(property, Level::Owned("string"));
                }
                (name, Level::Keyed(keys)) if keys.contains(&name) => {
                    walk.structure(property, Level::Keyed(&[]));
                }
                _ => walk.structure(property, Level::Free),
            });
        }
    }

    fn limit_root(&mut self, schema: &mut Keywords, has_status: bool) {
        if schema.is_true("nullable") {
            self.drop(
                schema,
                "nullable",
                "the root may not be null",
                Cost::Nothing,
            );
        }
        // Such a schema could not be split into one for `status` and one for the rest.
        let whole = ["enum", "maxProperties", "minProperties"];
        for key in JUNCTORS.into_iter().chain(whole).filter(|_| has_status) {
            if schema.get(key).is_some() {
                let clause = format!("with a status subresource the root may not have `{key}`");
                self.drop(schema, key, clause, Cost::Checks);
            }
        }
    }

    /// The type that the schema is to have, or nothing.
    fn settle_type<'a>(&mut self, schema: &mut Keywords<'a>, level: Level) -> &'a str {
        let declared = schema.text("type");
        let wanted = match level {
            Level::Root { .. } if declared.is_empty() && schema.is_true(PRESERVE) => {
                if self.keeps {
                    self.supply(SUPPLY, "type", "object");
                }
                return "object";
            }
            Level::Owned(wanted) => wanted,
            Level::Root { .. } => "object",
            _ if schema.is_true(EMBEDDED) => "object",
            _ if declared.is_empty() || TYPES.contains(&declared) => return declared,
            _ => {
                let clause = format!("it must be one of {}", TYPES.join(", "));
                self.drop(schema, "type", clause, Cost::Checks);
                return "";
            }
        };
        self.require_type(declared, wanted);
        wanted
    }

    pub(super) fn require_type(&mut self, declared: &str, wanted: &str) {
        let cost = match declared {
            _ if declared == wanted => return,
            "" => Cost::Nothing,
            _ => Cost::Checks,
        };
        self.refuse(self.path("type"), format!("it must be `{wanted}`"), cost);
        self.cure(SUPPLY, Edit::set(self.path("type"), wanted), cost);
    }

    /// Whether it is to be flagged as a string or integer, which old generators spelled otherwise.
    fn int_or_string(&mut self, schema: &mut Keywords, declared: &str, is_resource: bool) -> bool {
        let (was_flagged, is_marked) = (schema.is_true(INT_OR_STRING), schema.is_true(PRESERVE));
        let no_fields = "a string or integer has no fields to preserve or embed";
        if was_flagged && is_resource {
            self.drop(schema, INT_OR_STRING, no_fields, Cost::Checks);
            return false;
        }
        let is_accepted =
            |key, union| key == "anyOf" && is_allowed_union(union) && (was_flagged || is_marked);
        let misspelled = ["anyOf", "oneOf"].into_iter().find(|&key| {
            let union = schema
                .get(key)
                .filter(|_| was_flagged || declared.is_empty());
            union.is_some_and(|it| is_int_or_string(it) && !is_accepted(key, it))
        });
        if let Some(key) = misspelled {
            let clause = format!("a string or integer is spelled `{INT_OR_STRING}`");
            self.refuse(self.path(key), clause, Cost::Nothing);
            self.cure(RESPELL, Edit::remove(self.path(key)), Cost::Nothing);
            schema.forget(key);
            if !was_flagged {
                self.supply(RESPELL, INT_OR_STRING, true);
            }
        }
        let is_flagged = was_flagged || misspelled.is_some();
        if is_flagged && is_marked {
            self.drop(schema, PRESERVE, no_fields, Cost::Nothing);
        }
        is_flagged
    }

    /// A mark does not reach through a declared object, so each needs its own.
    fn mark(&mut self, schema: &mut Keywords, declared: &str, level: Level, is_bare: bool) {
        if schema.is_true(PRESERVE) {
            return;
        }
        let demand = match declared {
            "" => Some("a `type`"),
            _ if is_bare && schema.is_true(EMBEDDED) => Some("`properties`"),
            _ => None,
        };
        if let Some(other) = demand.filter(|_| !schema.is_reduced) {
            let clause = format!("it needs {other}, or `{PRESERVE}`");
            self.refuse(self.here(), clause, Cost::Nothing);
        }
        let is_pruned = declared == "object" && !matches!(level, Level::Owned(_));
        match (self.keeps, demand) {
            (true, _) if is_pruned || demand.is_some() => self.supply(MARK, PRESERVE, true),
            (_, Some(_)) => self.supply(MARK_UNTYPED, PRESERVE, true),
            (_, None) => self.drop_false_mark(schema),
        }
    }

    fn additional_properties(&mut self, schema: &mut Keywords, is_resource: bool, has_own: bool) {
        const KEY: &str = "additionalProperties";
        let Some(additional) = schema.get(KEY) else {
            return;
        };
        let allows_all = additional.as_bool() == Some(true);
        if allows_all && (self.keeps || is_resource) {
            if is_resource {
                self.refuse(self.path(KEY), "a resource may not have it", Cost::Nothing);
            }
            // `true` is a schema that knows no fields, so the server prunes everything below it,
            // whatever the mark says. Without it, the mark means what `true` meant.
            let action = "drop `additionalProperties: true`";
            self.cure(action, Edit::remove(self.path(KEY)), Cost::Nothing);
        } else if is_resource {
            self.drop(schema, KEY, "a resource may not have it", Cost::Checks);
        } else if has_own && !allows_all {
            self.drop(
                schema,
                KEY,
                "it may not stand beside `properties`",
                Cost::Checks,
            );
        } else if additional.is_mapping() {
            self.below_key(KEY, |walk| walk.structure(additional, Level::Free));
        }
    }

    fn items(&mut self, schema: &Keywords, items: Node, declared: &str, keys: Option<&[&str]>) {
        if items.is_mapping() {
            let level = keys.map_or(Level::Free, Level::Keyed);
            return self.below_key("items", |walk| walk.structure(items, level));
        }
        let (action, cost) = match schema.get("items") {
            Some(_) => {
                self.refuse(
                    self.path("items"),
                    "it must be a single schema",
                    Cost::Checks,
                );
                (DROP, Cost::Checks)
            }
            None if declared == "array" => {
                self.refuse(self.here(), "it needs `items`", Cost::Nothing);
                (SUPPLY, Cost::Nothing)
            }
            None => return,
        };
        let anything = match keys {
            Some(_) => json!({ PRESERVE: true }),
            None => json!({ "nullable": true, PRESERVE: true }),
        };
        self.cure(action, Edit::set(self.path("items"), anything), cost);
    }
}
