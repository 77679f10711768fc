//! Where a walk through a schema is, and what it has found.
//!
//! Every schema of every CRD is walked, so a path is made only for something that is found.

use serde_json::Value;

use super::keywords::{KeywordError, Keywords, PRESERVE};
use super::pattern;
use crate::settings::UnknownFields;
use crate::yaml::{Edit, Node, Path, Step};

/// What the cure of an obstacle gives up, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    /// Checks on the root's `metadata`, most of which the server makes by itself.
    MetadataValidation,
    /// Words that no server ever read, though their author may have thought so.
    IgnoredKeyword,
    /// Checks on the values of objects.
    Validation,
    /// There is no cure.
    Unfixable,
}

/// Something that the server refuses.
#[derive(Debug)]
pub struct SchemaViolation {
    pub path: Path,
    /// What is wrong there, as a clause.
    pub clause: String,
    pub loss: Loss,
}

pub(super) struct Fix {
    pub action: &'static str,
    pub edit: Edit,
    pub loss: Loss,
}

pub(super) struct Walk {
    pub unknown_fields: UnknownFields,
    pub steps: Vec<Step>,
    pub violations: Vec<SchemaViolation>,
    pub fixes: Vec<Fix>,
}

pub(super) const DROP: &str = "drop what a structural schema may not say";

impl Walk {
    pub fn new(unknown_fields: UnknownFields) -> Self {
        Self {
            unknown_fields,
            steps: Vec::new(),
            violations: Vec::new(),
            fixes: Vec::new(),
        }
    }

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

    pub fn fix(&mut self, action: &'static str, edit: Edit, loss: Loss) {
        self.fixes.push(Fix { action, edit, loss });
    }

    /// Gives a keyword a value, at no cost.
    pub fn set_keyword(
        &mut self,
        action: &'static str,
        key: &'static str,
        value: impl Into<Value>,
    ) {
        let edit = Edit::set(self.here().key(key), value);
        self.fix(action, edit, Loss::Nothing);
    }

    /// Refuses a keyword whose cure is to drop it. The walk goes on as if it were gone.
    pub fn drop(
        &mut self,
        schema: &mut Keywords,
        key: &str,
        clause: impl Into<String>,
        loss: Loss,
    ) {
        self.refuse(self.path(key), clause, loss);
        self.fix(DROP, Edit::remove(self.path(key)), loss);
        schema.remove(key);
    }

    /// The keywords of a schema or a branch, less those that neither may have.
    pub fn read<'a>(&mut self, node: Node<'a>) -> Keywords<'a> {
        if !node.is_mapping() && !node.is_unset() {
            self.refuse(self.here(), "it must be a schema", Loss::Unfixable);
        }
        let mut schema = Keywords::of(node);
        for (key, error) in schema.take_invalid() {
            let (clause, loss) = match error {
                KeywordError::Unknown => (
                    format!("`{key}` is no keyword, and strict validation refuses it"),
                    Loss::IgnoredKeyword,
                ),
                KeywordError::Unsupported => {
                    (format!("`{key}` is not supported"), Loss::Validation)
                }
                KeywordError::Needs(value) => (format!("it must be {value}"), Loss::Unfixable),
            };
            self.drop(&mut schema, &key, clause, loss);
        }
        if schema.is_true("uniqueItems") {
            self.drop(
                &mut schema,
                "uniqueItems",
                "it may not be true",
                Loss::Validation,
            );
        }
        if let Some(construct) = pattern::unsupported_construct(schema.text("pattern")) {
            let clause = format!("Go's regular expressions do not allow {construct}");
            self.drop(&mut schema, "pattern", clause, Loss::Validation);
        }
        schema
    }

    /// Takes away a mark that says false, where none is to say true in its place.
    pub fn drop_false_preserve(&mut self, schema: &mut Keywords) {
        if schema.get(PRESERVE).and_then(Node::as_bool) == Some(false) {
            let clause = "it must be true, or left out";
            self.drop(schema, PRESERVE, clause, Loss::Nothing);
        }
    }
}
