//! Checks `x-kubernetes-list-type`, `x-kubernetes-list-map-keys` and `x-kubernetes-map-type` in a
//! CRD's schema. These keywords tell server-side apply how to merge a list or a map.

use super::Loss;
use super::keywords::{Keywords, LIST_KEYS, LIST_TYPE, MAP_TYPE};
use super::walk::{DROP, Walk};
use crate::yaml::Node;

impl Walk {
    /// Drops invalid keywords. Returns the map keys of a valid `map` list, no keys for a valid
    /// `set`, and otherwise `None`.
    pub(super) fn list_and_map_types<'a>(
        &mut self,
        schema: &mut Keywords<'a>,
        declared: &str,
    ) -> Option<Vec<&'a str>> {
        let is_map_type =
            declared == "object" && matches!(schema.text(MAP_TYPE), "atomic" | "granular");
        if schema.get(MAP_TYPE).is_some() && !is_map_type {
            let problem = "must be `atomic` or `granular`, and needs `type: object`";
            self.drop(schema, MAP_TYPE, problem, Loss::Validation);
        }

        let keys = schema.get(LIST_KEYS).and_then(Node::as_strings);
        let keys = keys.unwrap_or_default();
        if schema.get(LIST_TYPE).is_none() && keys.is_empty() {
            return None;
        }
        let Some(problem) = list_type_error(schema, declared, &keys) else {
            return (schema.text(LIST_TYPE) != "atomic").then_some(keys);
        };
        let (invalid, other) = match schema.get(LIST_TYPE) {
            Some(_) => (LIST_TYPE, LIST_KEYS),
            None => (LIST_KEYS, LIST_TYPE),
        };
        self.drop(schema, invalid, &problem, Loss::Validation);
        self.remove_keyword(DROP, other, Loss::Validation);
        None
    }
}

fn list_type_error(schema: &Keywords, declared: &str, keys: &[&str]) -> Option<String> {
    const NOT_ATOMIC: &str = "is `set`, so items must be atomic";
    let item = schema.get("items").map(Keywords::of);
    let text = |key| item.as_ref().map_or("", |it| it.text(key));
    let is_nullable = item.as_ref().is_some_and(|it| it.is_true("nullable"));
    let problem = match (schema.text(LIST_TYPE), text("type")) {
        _ if declared != "array" => "needs `type: array`",
        ("map", _) if keys.is_empty() => "is `map`, which needs `x-kubernetes-list-map-keys`",
        (list_type, _) if list_type != "map" && !keys.is_empty() => {
            "is invalid: only a list of type `map` may have keys"
        }
        ("set" | "map", _) if is_nullable => "is `set` or `map`, so items may not be `nullable`",
        ("set", "object") if text(MAP_TYPE) != "atomic" => NOT_ATOMIC,
        ("set", "array") if !matches!(text(LIST_TYPE), "" | "atomic") => NOT_ATOMIC,
        ("atomic" | "set", _) => return None,
        ("map", "object") => return map_key_error(item.as_ref()?, keys),
        ("map", _) => "is `map`, so items must be objects",
        _ => "must be `atomic`, `set` or `map`",
    };
    Some(problem.to_owned())
}

fn map_key_error(item: &Keywords, keys: &[&str]) -> Option<String> {
    let mut properties = item.properties();
    let required = item.get("required").and_then(Node::as_strings);
    let required = required.unwrap_or_default();
    keys.iter().find_map(|key| {
        let requirement = match properties.swap_remove(*key).map(Keywords::of) {
            None => "be a property of the items, and be listed once",
            Some(field) if matches!(field.text("type"), "array" | "object") => "be a scalar",
            Some(field) if field.is_true("nullable") => "not be `nullable`",
            Some(field) if required.contains(key) || field.get("default").is_some() => return None,
            Some(_) => "be required or have a default (since Kubernetes 1.18)",
        };
        Some(format!("is `map`, so the key `{key}` must {requirement}"))
    })
}
