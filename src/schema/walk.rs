//! The state of a walk through a CRD's schema: the current path, and the violations and fixes found
//! so far. The checks are methods of [`Walk`] in the neighbouring files.
//!
//! Every schema of every CRD is walked, so a [`Path`] is built only when something is found.

use serde_json::Value;

use super::keywords::{Keywords, PRESERVE, UNKNOWN, VALIDATIONS};
use super::{Loss, SchemaViolation, pattern};
use crate::yaml::{Edit, Node, Path, Step};

pub(super) struct Fix {
    /// Describes the edit to the user, as an "-ing" phrase.
    pub step: &'static str,
    pub edit: Edit,
    pub loss: Loss,
}

#[derive(Default)]
pub(super) struct Walk {
    /// Whether to add the edits that stop the API server from pruning custom resources.
    pub keeps_unknown_fields: bool,
    /// The path from the root of the CRD to the schema being visited.
    pub steps: Vec<Step>,
    pub violations: Vec<SchemaViolation>,
    pub fixes: Vec<Fix>,
}

pub(super) const DROP: &str = "removing keywords that a structural schema does not allow";

impl Walk {
    pub fn here(&self) -> Path {
        Path::default().join(&self.steps)
    }

    pub fn path(&self, key: &str) -> Path {
        self.here().key(key.to_owned())
    }

    pub fn below<const N: usize>(&mut self, steps: [Step; N], visit: impl FnOnce(&mut Self)) {
        self.steps.extend(steps);
        visit(self);
        self.steps.truncate(self.steps.len() - N);
    }

    pub fn below_key(&mut self, key: &'static str, visit: impl FnOnce(&mut Self)) {
        self.below([Step::Key(key.into())], visit);
    }

    pub fn below_property(&mut self, name: &str, visit: impl FnOnce(&mut Self)) {
        let name = Step::Key(name.to_owned().into());
        self.below([Step::Key("properties".into()), name], visit);
    }

    pub fn refuse(&mut self, path: Path, clause: impl Into<String>, loss: Loss) {
        let clause = clause.into();
        self.violations.push(SchemaViolation { path, clause, loss });
    }

    pub fn fix(&mut self, step: &'static str, edit: Edit, loss: Loss) {
        self.fixes.push(Fix { step, edit, loss });
    }

    /// Records a fix that sets a keyword and loses nothing.
    pub fn set_keyword(&mut self, step: &'static str, key: &str, value: impl Into<Value>) {
        self.fix(step, Edit::set(self.path(key), value), Loss::Nothing);
    }

    pub fn remove_keyword(&mut self, step: &'static str, key: &str, loss: Loss) {
        self.fix(step, Edit::remove(self.path(key)), loss);
    }

    /// Records the violation "`key` `problem`", and a fix that removes the keyword. Later checks
    /// see `schema` without the keyword.
    pub fn drop(&mut self, schema: &mut Keywords, key: &str, problem: &str, loss: Loss) {
        self.refuse(self.path(key), format!("`{key}` {problem}"), loss);
        self.remove_keyword(DROP, key, loss);
        schema.remove(key);
    }

    /// Reads a schema's keywords, and drops the ones that are not allowed anywhere in a CRD.
    pub fn read<'a>(&mut self, node: Node<'a>) -> Keywords<'a> {
        if !node.is_mapping() && !node.is_unset() {
            self.refuse(self.here(), "a schema must be a mapping", Loss::Unfixable);
        }
        let mut schema = Keywords::of(node);
        for (key, problem, loss) in schema.take_invalid() {
            self.drop(&mut schema, &key, problem, loss);
        }
        if schema.is_true("uniqueItems") {
            let problem = "may not be true";
            self.drop(&mut schema, "uniqueItems", problem, Loss::Validation);
        }
        if let Some(construct) = pattern::unsupported_construct(schema.text("pattern")) {
            let problem = format!("has {construct}, which Go cannot compile");
            self.drop(&mut schema, "pattern", &problem, Loss::Validation);
        }
        if let Some(docs) = schema.get("externalDocs") {
            self.drop_unknown_keys(&self.path("externalDocs"), docs, "description url");
        }
        let rules = schema.get(VALIDATIONS).into_iter().flat_map(Node::items);
        for (index, rule) in rules.enumerate() {
            let known = "fieldPath message messageExpression optionalOldSelf reason rule";
            self.drop_unknown_keys(&self.path(VALIDATIONS).index(index), rule, known);
        }
        schema
    }

    /// Drops from `mapping`, the value of a keyword, each key that is not among the words of `known`.
    fn drop_unknown_keys(&mut self, path: &Path, mapping: Node, known: &str) {
        for key in mapping.entries().into_keys() {
            if !known.split(' ').any(|it| it == key) {
                let (path, loss) = (path.key(key.to_string()), Loss::IgnoredKeyword);
                self.refuse(path.clone(), format!("`{key}` {UNKNOWN}"), loss);
                self.fix(DROP, Edit::remove(path), loss);
            }
        }
    }

    /// Drops `x-kubernetes-preserve-unknown-fields: false`. Call this only where no fix sets the
    /// keyword to true.
    pub fn drop_false_preserve(&mut self, schema: &mut Keywords) {
        if schema.get(PRESERVE).and_then(Node::as_bool) == Some(false) {
            self.drop(schema, PRESERVE, "must be true or absent", Loss::Nothing);
        }
    }
}
