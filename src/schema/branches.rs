//! Checks the branches of `allOf`, `anyOf`, `oneOf` and `not` in a CRD's schema.
//!
//! In a structural schema, a branch may only validate values. For example, `oneOf: [{required:
//! [a]}, {required: [b]}]` is allowed, but a `type` or `default` in a branch is not.

use super::Loss;
use super::keywords::{
    EMBEDDED, INT_OR_STRING, JUNCTORS, Keywords, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE,
    SINGLE_ITEMS, is_allowed_union,
};
use super::walk::{DROP, Walk};
use crate::yaml::{Node, Step};

const INSIDE: &str = "inside allOf, anyOf, oneOf or not";

/// The keywords that a branch may not have, and what removing each one loses.
const FORBIDDEN_IN_BRANCH: [(&str, Loss); 12] = [
    ("type", Loss::Validation),
    ("additionalProperties", Loss::Validation),
    ("default", Loss::IgnoredKeyword),
    ("description", Loss::Nothing),
    ("nullable", Loss::Nothing),
    ("title", Loss::Nothing),
    (EMBEDDED, Loss::IgnoredKeyword),
    (INT_OR_STRING, Loss::Validation),
    (LIST_KEYS, Loss::IgnoredKeyword),
    (LIST_TYPE, Loss::IgnoredKeyword),
    (MAP_TYPE, Loss::IgnoredKeyword),
    (PRESERVE, Loss::Nothing),
];

/// The schema, outside any junctor, of the field that a branch validates.
#[derive(Clone, Copy)]
struct OuterSchema<'a> {
    node: Node<'a>,
    /// Whether the junctor is at the root. Only there does the API server check that `node` exists.
    is_root: bool,
}

impl Walk {
    pub(super) fn branches(&mut self, schema: &mut Keywords, node: Node, is_root: bool) {
        let outer = OuterSchema { node, is_root };
        for key in JUNCTORS {
            let is_union = |it: &Node| key == "anyOf" && is_allowed_union(*it);
            let Some(junctor) = schema.get(key).filter(|it| !is_union(it)) else {
                continue;
            };
            let (violations, fixes) = (self.violations.len(), self.fixes.len());
            self.junctor(key, junctor, outer, key == "allOf");

            // Removing validation from one branch of a `oneOf` or `not` could refuse values that
            // were valid, so remove the whole junctor, and report only the worst violation.
            let found = &self.violations[violations..];
            let worst = found.iter().enumerate().rev().max_by_key(|(_, it)| it.loss);
            if let Some((index, worst)) = worst.filter(|(_, it)| it.loss >= Loss::Validation) {
                let loss = worst.loss;
                self.violations.swap(violations, violations + index);
                self.violations.truncate(violations + 1);
                self.fixes.truncate(fixes);
                self.remove_keyword(DROP, key, loss);
            }
        }
    }

    /// With `may_be_union`, the first branch may be `anyOf: [{type: integer}, {type: string}]`.
    fn junctor(&mut self, key: &'static str, node: Node, outer: OuterSchema, may_be_union: bool) {
        if key == "not" {
            return self.below_key(key, |walk| walk.branch(node, outer, false));
        }
        for (index, branch) in node.items().enumerate() {
            self.below([Step::Key(key.into()), Step::Index(index)], |walk| {
                walk.branch(branch, outer, may_be_union && index == 0);
            });
        }
    }

    fn branch(&mut self, node: Node, outer: OuterSchema, may_be_union: bool) {
        if outer.is_root && !outer.node.exists() {
            let clause = format!("a field named {INSIDE} must also be declared outside");
            return self.refuse(self.here(), clause, Loss::Validation);
        }
        let mut schema = self.read(node);
        self.drop_false_preserve(&mut schema);
        for (key, loss) in FORBIDDEN_IN_BRANCH {
            let Some(value) = schema.get(key) else {
                continue;
            };
            let is_blank = value.as_bool() == Some(false) || value.as_str() == Some("");
            let loss = match key {
                "additionalProperties" if value.as_bool() == Some(true) => Loss::Nothing,
                "additionalProperties" | "default" => loss,
                _ if is_blank => continue,
                "type" if outer.guarantees_type(value) => Loss::Nothing,
                _ => loss,
            };
            self.drop(&mut schema, key, &format!("is not allowed {INSIDE}"), loss);
        }

        for (name, inner) in schema.properties() {
            let node = outer.node.get("properties").get(&name);
            self.below_property(&name, |walk| match &*name {
                "metadata" => {
                    let clause = format!("`metadata` is not allowed {INSIDE}");
                    walk.refuse(walk.here(), clause, Loss::Validation);
                }
                _ => walk.branch(inner, OuterSchema { node, ..outer }, false),
            });
        }
        match schema.get("items") {
            Some(inner) if inner.is_mapping() => {
                let node = outer.node.get("items");
                let outer = OuterSchema { node, ..outer };
                self.below_key("items", |walk| walk.branch(inner, outer, false));
            }
            Some(_) => self.refuse(self.path("items"), SINGLE_ITEMS, Loss::Validation),
            None => {}
        }
        for key in JUNCTORS {
            let is_union = |it: &Node| may_be_union && key == "anyOf" && is_allowed_union(*it);
            if let Some(junctor) = schema.get(key).filter(|it| !is_union(it)) {
                self.junctor(key, junctor, outer, false);
            }
        }
    }
}

impl OuterSchema<'_> {
    /// Whether the outer schema already requires the `declared` type, and does not allow null.
    fn guarantees_type(self, declared: Node) -> bool {
        let is_true = |key| self.node.get(key).as_bool() == Some(true);
        self.node.get("type").as_str() == declared.as_str()
            && !is_true("nullable")
            && !is_true(INT_OR_STRING)
    }
}
