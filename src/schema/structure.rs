//! The structure of a schema: its types, and the fields and items below them.

use serde_json::json;

use super::keywords::{
    EMBEDDED, INT_OR_STRING, JUNCTORS, Keywords, PRESERVE, TYPES, is_allowed_union,
    is_int_or_string,
};
use super::walk::{DROP, Loss, Walk};
use crate::k8s::RootSchema;
use crate::settings::UnknownFields;
use crate::yaml::{Edit, Node};

const ADD_MISSING: &str = "supply a missing schema or `type`";
const PRESERVE_ALL: &str =
    "mark objects `x-kubernetes-preserve-unknown-fields`, so that nothing is pruned";
const PRESERVE_UNTYPED: &str =
    "mark what has no type or fields `x-kubernetes-preserve-unknown-fields`";
const NULLABLE: &str = "make what has no type `nullable`";
const RESPELL: &str = "spell a string or integer as `x-kubernetes-int-or-string`";

/// What a schema describes, as far as that limits what it may say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position<'k> {
    Root {
        has_status: bool,
    },
    /// A field that the server owns, with the type that it has.
    ServerField(&'static str),
    /// An item of a set or a map, with the map's keys, or one of those. It is never null.
    ListItem(&'k [&'k str]),
    Other,
}

impl Walk {
    fn keeps_unknown_fields(&self) -> bool {
        self.unknown_fields == UnknownFields::Keep
    }

    pub(super) fn root(&mut self, root: &RootSchema) {
        self.steps = root.path.steps().to_vec();
        let has_status = root.has_status;
        self.structure(root.node, Position::Root { has_status });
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
        let properties = schema.get("properties").map(Node::entries);
        let properties = properties.unwrap_or_default();

        let admits_null = declared.is_empty() && !schema.is_true(INT_OR_STRING);
        if self.keeps_unknown_fields()
            && admits_null
            && position == Position::Other
            && !schema.is_true("nullable")
        {
            self.set_keyword(NULLABLE, "nullable", true);
        }
        if self.int_or_string(&mut schema, declared, is_resource) {
            self.drop_false_preserve(&mut schema);
        } else {
            self.preserve_unknown_fields(&mut schema, declared, position, properties.is_empty());
        }
        self.branches(&mut schema, node, is_root);
        self.additional_properties(&mut schema, is_resource, !properties.is_empty());
        let keys = self.list_and_map_types(&mut schema, declared);
        self.items(&schema, node.get("items"), declared, keys.as_deref());

        for (name, property) in properties {
            self.below_property(&name, |walk| match (&*name, position) {
                ("metadata", Position::Root { .. }) => walk.root_metadata(property),
                ("metadata", _) if is_resource => {
                    walk.structure(property, Position::ServerField("object"))
                }
                ("apiVersion" | "kind", _) if is_resource => {
                    walk.structure(property, Position::ServerField("string"));
                }
                (name, Position::ListItem(keys)) if keys.contains(&name) => {
                    walk.structure(property, Position::ListItem(&[]));
                }
                _ => walk.structure(property, Position::Other),
            });
        }
    }

    fn restrict_root(&mut self, schema: &mut Keywords, has_status: bool) {
        if schema.is_true("nullable") {
            self.drop(
                schema,
                "nullable",
                "the root may not be null",
                Loss::Nothing,
            );
        }
        // Such a schema could not be split into one for `status` and one for the rest.
        let on_whole_object = ["enum", "maxProperties", "minProperties"];
        for key in JUNCTORS
            .into_iter()
            .chain(on_whole_object)
            .filter(|_| has_status)
        {
            if schema.get(key).is_some() {
                let clause = format!("with a status subresource the root may not have `{key}`");
                self.drop(schema, key, clause, Loss::Validation);
            }
        }
    }

    /// The type that the schema is to have, or nothing.
    fn resolve_type<'a>(&mut self, schema: &mut Keywords<'a>, position: Position) -> &'a str {
        let declared = schema.text("type");
        let wanted = match position {
            Position::Root { .. } if declared.is_empty() && schema.is_true(PRESERVE) => {
                if self.keeps_unknown_fields() {
                    self.set_keyword(ADD_MISSING, "type", "object");
                }
                return "object";
            }
            Position::ServerField(wanted) => wanted,
            Position::Root { .. } => "object",
            _ if schema.is_true(EMBEDDED) => "object",
            _ if declared.is_empty() || TYPES.contains(&declared) => return declared,
            _ => {
                let clause = format!("it must be one of {}", TYPES.join(", "));
                self.drop(schema, "type", clause, Loss::Validation);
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
        self.refuse(self.path("type"), format!("it must be `{wanted}`"), loss);
        self.fix(ADD_MISSING, Edit::set(self.path("type"), wanted), loss);
    }

    /// Whether it is to be flagged as a string or integer, which old generators spelled otherwise.
    fn int_or_string(&mut self, schema: &mut Keywords, declared: &str, is_resource: bool) -> bool {
        let (had_extension, preserves) = (schema.is_true(INT_OR_STRING), schema.is_true(PRESERVE));
        let no_fields = "a string or integer has no fields to preserve or embed";
        if had_extension && is_resource {
            self.drop(schema, INT_OR_STRING, no_fields, Loss::Validation);
            return false;
        }
        let is_accepted =
            |key, union| key == "anyOf" && is_allowed_union(union) && (had_extension || preserves);
        let misspelled = ["anyOf", "oneOf"].into_iter().find(|&key| {
            let union = schema
                .get(key)
                .filter(|_| had_extension || declared.is_empty());
            union.is_some_and(|it| is_int_or_string(it) && !is_accepted(key, it))
        });
        if let Some(key) = misspelled {
            let clause = format!("a string or integer is spelled `{INT_OR_STRING}`");
            self.refuse(self.path(key), clause, Loss::Nothing);
            self.fix(RESPELL, Edit::remove(self.path(key)), Loss::Nothing);
            schema.remove(key);
            if !had_extension {
                self.set_keyword(RESPELL, INT_OR_STRING, true);
            }
        }
        let has_extension = had_extension || misspelled.is_some();
        if has_extension && preserves {
            self.drop(schema, PRESERVE, no_fields, Loss::Nothing);
        }
        has_extension
    }

    /// A mark does not reach through a declared object, so each needs its own.
    fn preserve_unknown_fields(
        &mut self,
        schema: &mut Keywords,
        declared: &str,
        position: Position,
        lacks_properties: bool,
    ) {
        if schema.is_true(PRESERVE) {
            return;
        }
        let requirement = match declared {
            "" => Some("a `type`"),
            _ if lacks_properties && schema.is_true(EMBEDDED) => Some("`properties`"),
            _ => None,
        };
        if let Some(other) = requirement.filter(|_| !schema.has_removals) {
            let clause = format!("it needs {other}, or `{PRESERVE}`");
            self.refuse(self.here(), clause, Loss::Nothing);
        }
        let is_pruned = declared == "object" && !matches!(position, Position::ServerField(_));
        match (self.keeps_unknown_fields(), requirement) {
            (true, _) if is_pruned || requirement.is_some() => {
                self.set_keyword(PRESERVE_ALL, PRESERVE, true)
            }
            (_, Some(_)) => self.set_keyword(PRESERVE_UNTYPED, PRESERVE, true),
            (_, None) => self.drop_false_preserve(schema),
        }
    }

    fn additional_properties(
        &mut self,
        schema: &mut Keywords,
        is_resource: bool,
        has_properties: bool,
    ) {
        const KEY: &str = "additionalProperties";
        let Some(additional) = schema.get(KEY) else {
            return;
        };
        let allows_all = additional.as_bool() == Some(true);
        if allows_all && (self.keeps_unknown_fields() || is_resource) {
            if is_resource {
                self.refuse(self.path(KEY), "a resource may not have it", Loss::Nothing);
            }
            // `true` is a schema that knows no fields, so the server prunes everything below it,
            // whatever the mark says. Without it, the mark means what `true` meant.
            let action = "drop `additionalProperties: true`";
            self.fix(action, Edit::remove(self.path(KEY)), Loss::Nothing);
        } else if is_resource {
            self.drop(schema, KEY, "a resource may not have it", Loss::Validation);
        } else if has_properties && !allows_all {
            self.drop(
                schema,
                KEY,
                "it may not stand beside `properties`",
                Loss::Validation,
            );
        } else if additional.is_mapping() {
            self.below_key(KEY, |walk| walk.structure(additional, Position::Other));
        }
    }

    fn items(&mut self, schema: &Keywords, items: Node, declared: &str, keys: Option<&[&str]>) {
        if items.is_mapping() {
            let position = keys.map_or(Position::Other, Position::ListItem);
            return self.below_key("items", |walk| walk.structure(items, position));
        }
        let (action, loss) = match schema.get("items") {
            Some(_) => {
                self.refuse(
                    self.path("items"),
                    "it must be a single schema",
                    Loss::Validation,
                );
                (DROP, Loss::Validation)
            }
            None if declared == "array" => {
                self.refuse(self.here(), "it needs `items`", Loss::Nothing);
                (ADD_MISSING, Loss::Nothing)
            }
            None => return,
        };
        let anything = match keys {
            Some(_) => json!({ PRESERVE: true }),
            None => json!({ "nullable": true, PRESERVE: true }),
        };
        self.fix(action, Edit::set(self.path("items"), anything), loss);
    }
}
