//! Brings a schema to the structural form that pruning needs, and exempts its objects from pruning.

use std::collections::BTreeSet;

use crate::bundle::Crd;
use crate::yaml::{Edit, Node, Path};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";

/// JSON Schema that no structural schema may use.
const UNSUPPORTED: [&str; 7] = [
    "$ref",
    "$schema",
    "additionalItems",
    "definitions",
    "dependencies",
    "id",
    "patternProperties",
];

/// What only the structure may say, and `allOf`, `anyOf`, `oneOf` and `not` may not.
const STRUCTURE_ONLY: [&str; 9] = [
    "additionalProperties",
    "default",
    "description",
    "nullable",
    "title",
    "type",
    EMBEDDED,
    INT_OR_STRING,
    PRESERVE,
];

#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub edits: Vec<Edit>,
    /// Each kind of edit that was made, in the imperative.
    pub actions: BTreeSet<&'static str>,
    /// What no edit can correct without changing what the schema means.
    pub obstacles: Vec<(Path, String)>,
    keep: bool,
}

/// With `keep`, fields outside the schema survive at every depth.
pub(super) fn repair(crd: &Crd, keep: bool) -> Outcome {
    let mut outcome = Outcome {
        keep,
        ..Outcome::default()
    };
    for (path, schema) in crd.schemas() {
        if schema.is_unset() {
            outcome.require_type(&path, schema, "object");
            outcome.mark(&path, schema);
        } else {
            outcome.visit(&path, schema, true);
        }
    }
    outcome
}

pub(super) fn has_defaults(crd: &Crd) -> bool {
    fn any_default(schema: Node) -> bool {
        !schema.get("default").is_unset()
            || schema
                .get("properties")
                .entries()
                .into_values()
                .any(any_default)
            || ["items", "additionalProperties"]
                .into_iter()
                .any(|key| schema.get(key).is_mapping() && any_default(schema.get(key)))
    }
    crd.schemas().into_iter().any(|(_, it)| any_default(it))
}

impl Outcome {
    fn visit(&mut self, path: &Path, schema: Node, is_root: bool) {
        if !schema.is_mapping() && !schema.is_unset() {
            return self.obstacle(path, "it must be a single schema");
        }
        for key in UNSUPPORTED
            .into_iter()
            .filter(|key| !schema.get(key).is_unset())
        {
            self.obstacle(&path.key(key), &format!("`{key}` is not supported"));
        }
        let is_resource = is_root || is_true(schema, EMBEDDED);
        if is_resource {
            self.require_type(path, schema, "object");
        }
        let respelled = (!is_resource)
            .then(|| self.int_or_string(path, schema))
            .flatten();
        for (path, branch) in branches(path, schema, respelled) {
            self.constraint(&path, branch, is_root.then_some(schema));
        }

        match schema.get("type").as_str().unwrap_or_default() {
            "array" if schema.get("items").is_unset() => {
                self.visit(&path.key("items"), schema.get("items"), false);
            }
            "" if respelled.is_some() || is_true(schema, INT_OR_STRING) => {}
            "" if !is_resource && !self.keep && !is_true(schema, PRESERVE) => {
                self.obstacle(path, "it needs a `type`, or else `unknownFields: keep`");
            }
            "" | "object" => self.mark(path, schema),
            _ => {}
        }

        for (name, property) in schema.get("properties").entries() {
            let path = path.key("properties").key(name.to_string());
            match &*name {
                "apiVersion" | "kind" if is_resource => {
                    self.require_type(&path, property, "string");
                }
                "metadata" if is_root => self.root_metadata(&path, property),
                "metadata" if is_resource => {
                    self.require_type(&path, property, "object");
                    if property.get("properties").is_mapping() {
                        self.visit(&path, property, false);
                    }
                }
                _ => self.visit(&path, property, false),
            }
        }
        if !schema.get("items").is_unset() {
            self.visit(&path.key("items"), schema.get("items"), false);
        }
        self.additional_properties(path, schema, is_resource);
    }

    fn additional_properties(&mut self, path: &Path, schema: Node, is_resource: bool) {
        let (path, additional) = (
            path.key("additionalProperties"),
            schema.get("additionalProperties"),
        );
        let has_properties = !schema.get("properties").entries().is_empty();
        // `true` is a schema that knows no fields, so the server prunes everything below it,
        // whatever the mark says. Without it, the mark means what `true` meant.
        if additional.as_bool() == Some(true) && (self.keep || is_resource) {
            self.edit("drop `additionalProperties: true`", Edit::remove(path));
        } else if is_resource && !additional.is_unset() {
            self.obstacle(&path, "a resource may not have `additionalProperties`");
        } else if has_properties && !additional.is_unset() && additional.as_bool() != Some(true) {
            self.obstacle(&path, "it may not stand beside `properties`");
        } else if additional.is_mapping() {
            self.visit(&path, additional, false);
        }
    }

    /// Respells a string or integer as old generators wrote it. Returns the junctor that goes.
    fn int_or_string(&mut self, path: &Path, schema: Node) -> Option<&'static str> {
        let is_flagged = is_true(schema, INT_OR_STRING);
        let key = ["anyOf", "oneOf"]
            .into_iter()
            .find(|key| is_int_or_string(schema.get(key)))
            .filter(|_| is_flagged || schema.get("type").is_unset())?;
        if is_flagged && key == "anyOf" && has_allowed_union(schema) {
            return None;
        }
        let action = "spell a string or integer as `x-kubernetes-int-or-string`";
        self.edit(action, Edit::remove(path.key(key)));
        if !is_flagged {
            self.edit(action, Edit::set(path.key(INT_OR_STRING), true));
        }
        Some(key)
    }

    /// A branch of `allOf`, `anyOf`, `oneOf` or `not` may only constrain values. In a branch of
    /// the root, the server also insists that `structure` describes them.
    fn constraint(&mut self, path: &Path, branch: Node, structure: Option<Node>) {
        let says = |key: &&str| match *key {
            "additionalProperties" | "default" => !branch.get(key).is_unset(),
            _ => is_true(branch, key) || branch.get(key).as_str().is_some_and(|it| !it.is_empty()),
        };
        if let Some(key) = STRUCTURE_ONLY.into_iter().find(says) {
            let obstacle = format!("`{key}` may not be inside allOf, anyOf, oneOf or not");
            return self.obstacle(&path.key(key), &obstacle);
        }
        let properties = (branch.get("properties").entries().into_keys())
            .map(|name| Path::of("properties").key(name.into_owned()));
        for step in properties.chain([Path::of("items")]) {
            let (path, inner) = (path.join(step.steps()), branch.at(&step));
            match structure.map(|it| it.at(&step)) {
                _ if !inner.exists() => {}
                Some(described) if !described.exists() => {
                    self.obstacle(
                        &path,
                        "it must also be described outside allOf, anyOf, oneOf or not",
                    );
                }
                described => self.constraint(&path, inner, described),
            }
        }
        for (path, branch) in branches(path, branch, None) {
            self.constraint(&path, branch, structure);
        }
    }

    /// The server owns `metadata`, and lets a schema constrain only two of its fields.
    fn root_metadata(&mut self, path: &Path, schema: Node) {
        let action = "drop what the root `metadata` may not say";
        self.require_type(path, schema, "object");
        let (kept, dropped) = (schema.get("properties").entries().into_iter())
            .partition::<Vec<_>, _>(|(name, _)| matches!(&**name, "name" | "generateName"));
        for key in schema.entries().into_keys() {
            if key != "type" && (key != "properties" || kept.is_empty()) {
                self.edit(action, Edit::remove(path.key(key.into_owned())));
            }
        }
        if kept.is_empty() {
            return;
        }
        let properties = path.key("properties");
        for (name, _) in dropped {
            self.edit(action, Edit::remove(properties.key(name.into_owned())));
        }
        for (name, property) in kept {
            self.require_type(&properties.key(name.into_owned()), property, "string");
        }
    }

    fn require_type(&mut self, path: &Path, schema: Node, wanted: &str) {
        let declared = schema.get("type");
        if !schema.is_mapping() && !schema.is_unset() {
            self.obstacle(path, "it must be a single schema");
        } else if declared.is_unset() || declared.as_str() == Some("") {
            let action = "supply a missing schema or `type`";
            self.edit(action, Edit::set(path.key("type"), wanted));
        } else if declared.as_str() != Some(wanted) {
            self.obstacle(&path.key("type"), &format!("it must be `{wanted}`"));
        }
    }

    fn mark(&mut self, path: &Path, schema: Node) {
        if self.keep && !is_true(schema, PRESERVE) {
            let action =
                "mark objects `x-kubernetes-preserve-unknown-fields`, so that nothing is pruned";
            self.edit(action, Edit::set(path.key(PRESERVE), true));
        }
    }

    fn edit(&mut self, action: &'static str, edit: Edit) {
        self.actions.insert(action);
        self.edits.push(edit);
    }

    fn obstacle(&mut self, path: &Path, obstacle: &str) {
        self.obstacles.push((path.clone(), obstacle.to_owned()));
    }
}

fn is_true(schema: Node, key: &str) -> bool {
    schema.get(key).as_bool() == Some(true)
}

/// Whether the node has the one `anyOf` of types that the server allows: integer, then string.
fn has_allowed_union(schema: Node) -> bool {
    let union = schema.get("anyOf");
    let first = union.items().next();
    is_int_or_string(union) && first.is_some_and(|it| it.get("type").as_str() == Some("integer"))
}

/// Whether a list of schemas is `[{type: string}, {type: integer}]`, in either order.
fn is_int_or_string(alternatives: Node) -> bool {
    let types: Vec<_> = (alternatives.items())
        .map(|it| it.get("type").as_str().filter(|_| it.entries().len() == 1))
        .collect();
    types.len() == 2 && types.contains(&Some("string")) && types.contains(&Some("integer"))
}

/// The schemas under a node's junctors, leaving out the allowed union and the junctor `except`.
fn branches<'a>(path: &Path, schema: Node<'a>, except: Option<&str>) -> Vec<(Path, Node<'a>)> {
    let lists = ["allOf", "anyOf", "oneOf"]
        .into_iter()
        .filter(|key| Some(*key) != except && !(*key == "anyOf" && has_allowed_union(schema)));
    let listed = lists.flat_map(|key| {
        (schema.get(key).items().enumerate())
            .map(move |(index, it)| (path.key(key).index(index), it))
    });
    let negated = schema
        .get("not")
        .is_mapping()
        .then(|| (path.key("not"), schema.get("not")));
    listed.chain(negated).collect()
}
