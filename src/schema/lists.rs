//! The keywords that tell server-side apply how a list or a map merges.

use super::keywords::{Keywords, LIST_KEYS, LIST_TYPE, MAP_TYPE};
use super::walk::{DROP, Loss, Walk};
use crate::yaml::{Edit, Node};

impl Walk {
    /// For a list that is a map, its keys; for a set, none. `None` for anything else.
    pub(super) fn list_and_map_types<'a>(
        &mut self,
        schema: &mut Keywords<'a>,
        declared: &str,
    ) -> Option<Vec<&'a str>> {
        let is_map_type =
            declared == "object" && matches!(schema.text(MAP_TYPE), "atomic" | "granular");
        if schema.get(MAP_TYPE).is_some() && !is_map_type {
            let clause = "it must be `atomic` or `granular`, beside `type: object`";
            self.drop(schema, MAP_TYPE, clause, Loss::Validation);
        }

        let keys = schema.get(LIST_KEYS).and_then(Node::as_strings);
        let keys = keys.unwrap_or_default();
        if schema.get(LIST_TYPE).is_none() && keys.is_empty() {
            return None;
        }
        let Some(clause) = list_type_error(schema, declared, &keys) else {
            return (schema.text(LIST_TYPE) != "atomic").then_some(keys);
        };
        let (invalid, other) = match schema.get(LIST_TYPE) {
            Some(_) => (LIST_TYPE, LIST_KEYS),
            None => (LIST_KEYS, LIST_TYPE),
        };
        self.drop(schema, invalid, clause, Loss::Validation);
        self.fix(DROP, Edit::remove(self.path(other)), Loss::Validation);
        None
    }
}

fn list_type_error(schema: &Keywords, declared: &str, keys: &[&str]) -> Option<String> {
    let item = schema.get("items").map(Keywords::of);
    let text = |key| item.as_ref().map_or("", |it| it.text(key));
    let is_nullable = item.as_ref().is_some_and(|it| it.is_true("nullable"));
    let clause = match (schema.text(LIST_TYPE), text("type")) {
        _ if declared != "array" => "it needs `type: array`",
        (merges, _) if (merges == "map") == keys.is_empty() => {
            "a list of type `map`, and no other, needs keys"
        }
        ("set" | "map", _) if is_nullable => "the items of a set or a map may not be `nullable`",
        ("set", "object") if text(MAP_TYPE) != "atomic" => "the items of a set must be atomic",
        ("set", "array") if !matches!(text(LIST_TYPE), "" | "atomic") => {
            "the items of a set must be atomic"
        }
        ("atomic" | "set", _) => return None,
        ("map", "object") => return map_key_error(item.as_ref()?, keys),
        ("map", _) => "the items of a map must be objects",
        _ => "it must be `atomic`, `set` or `map`",
    };
    Some(clause.to_owned())
}

fn map_key_error(item: &Keywords, keys: &[&str]) -> Option<String> {
    let properties = item.get("properties").map(Node::entries);
    let mut properties = properties.unwrap_or_default();
    let required = item.get("required").and_then(Node::as_strings);
    let required = required.unwrap_or_default();
    keys.iter().find_map(|key| {
        let Some(field) = properties.swap_remove(*key).map(Keywords::of) else {
            return Some(format!(
                "the key `{key}` must be a field of the items, named once"
            ));
        };
        let requirement = match field.text("type") {
            "array" | "object" => "be a scalar",
            _ if field.is_true("nullable") => "not be `nullable`",
            _ if required.contains(key) || field.get("default").is_some() => return None,
            _ => "be required or have a default, from 1.18",
        };
        Some(format!("the key `{key}` must {requirement}"))
    })
}
