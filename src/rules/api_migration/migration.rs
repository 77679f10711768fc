//! [`Migration`] collects the edits that move one object to a new API version.
//!
//! Most differences between versions are of a few sorts: a field has moved, a field is gone, or a
//! default has changed. There is a method for each. Each takes a `step`, an "-ing" phrase that
//! describes the edit to the user:
//!
//! ```text
//! let step = "renaming `backend` to `defaultBackend`";
//! migration.move_field(step, &spec.get("backend"), &spec.get("defaultBackend"))?;
//! ```

use kube_core::GroupVersionKind;
use serde_json::Value;

use crate::finding::Verb;
use crate::k8s::Object;
use crate::kustomize::Precondition;
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::text::join_truncated;
use crate::yaml::{Edit, Field, Node, Path, Step};

/// Why an object is left unchanged, and what the user can do. It is whole sentences that follow
/// "Not migrated:".
pub(super) struct NotMigrated(pub String);

impl NotMigrated {
    pub fn unknown_version() -> Self {
        Self("krm-mend does not know this version's fields. Rewrite the object by hand.".into())
    }

    pub fn both_set(first: &Field, second: &Field) -> Self {
        let (first, second) = (&first.path, &second.path);
        Self(format!("`{first}` and `{second}` are both set. Keep one."))
    }
}

pub(super) struct Migration<'a> {
    pub cx: Context<'a>,
    pub object: &'a Object<'a>,
    repair: Repair<'a>,
    /// The names of the fields that [`Self::set_old_default`] has set.
    defaults: Vec<Path>,
}

impl<'a> Migration<'a> {
    pub fn new(cx: &Context<'a>, object: &'a Object<'a>, successor: GroupVersionKind) -> Self {
        // The message names the group only if it changes.
        let (new, same_group) = (successor.api_version(), format!("{}/", object.gvk.group));
        let new = new.strip_prefix(&same_group).unwrap_or(&new);
        let mut repair = Repair::new(Verb::Migrate, format!("to {new}"), []);
        repair.api_version = Some(successor);
        repair.preconditions.push(Precondition::Unpatched);
        Self {
            cx: *cx,
            object,
            repair,
            defaults: Vec::new(),
        }
    }

    /// The object's `spec`, for a kind that must have one.
    pub fn spec(&self) -> Result<Field<'a>, NotMigrated> {
        let spec = self.object.root().get("spec");
        let problem = "is missing or is not a mapping. Correct the object first.";
        require(spec.node.is_mapping(), &spec, problem)?;
        Ok(spec)
    }

    pub fn requires(&mut self, precondition: Precondition) {
        self.repair.preconditions.push(precondition);
    }

    pub fn edit(&mut self, step: &str, edit: Edit) {
        self.repair.edits.push(edit);
        if !self.repair.action.steps.iter().any(|it| it == step) {
            self.repair.action.steps.push(step.to_owned());
        }
    }

    pub fn set(&mut self, step: &str, field: &Field, value: impl Into<Value>) {
        self.edit(step, Edit::set(field.path.clone(), value));
    }

    /// If `field` is not set, sets it to `value`, its default in the old API version.
    pub fn set_old_default(&mut self, field: &Field, value: impl Into<Value>) {
        if is_blank(field) {
            self.repair.edits.push(Edit::set(field.path.clone(), value));
            // `type` alone would not tell the user which field is meant.
            let (steps, is_type) = (field.path.steps(), field.path.last_key() == Some("type"));
            let name = Path::default().join(&steps[steps.len() - 1 - usize::from(is_type)..]);
            if !self.defaults.contains(&name) {
                self.defaults.push(name);
            }
        }
    }

    /// Moves a field with its formatting and comments. A null field is removed instead.
    pub fn move_field(&mut self, step: &str, from: &Field, to: &Field) -> Result<(), NotMigrated> {
        let edit = match (from.path.steps().split_last(), to.path.steps().split_last()) {
            _ if !from.node.exists() => return Ok(()),
            _ if from.node.is_unset() => Edit::remove(from.path.clone()),
            _ if to.node.exists() => return Err(NotMigrated::both_set(from, to)),
            (Some((_, old_parent)), Some((Step::Key(key), parent))) if old_parent == parent => {
                Edit::rename(from.path.clone(), key.clone())
            }
            _ => Edit::relocate(from.path.clone(), to.path.clone()),
        };
        self.edit(step, edit);
        Ok(())
    }

    pub fn remove(&mut self, step: &str, field: &Field) {
        if field.node.exists() {
            self.edit(step, Edit::remove(field.path.clone()));
        }
    }

    pub fn annotate(&mut self, step: &str, key: &'static str, value: String) {
        let path = Path::of("metadata.annotations").key(key);
        self.edit(step, Edit::set(path, value));
    }

    /// Adds a warning that is reported only if the migration is made.
    pub fn warn(&mut self, field: Path, warning: Defect<'a>) {
        self.repair.follow_ups.push(warning.at(self.object, field));
    }

    pub fn into_repair(mut self) -> Repair<'a> {
        if !self.defaults.is_empty() {
            let defaults = self.defaults.iter().map(|it| format!("`{it}`"));
            let step = format!("keeping the old default of {}", join_truncated(defaults));
            self.repair.action.steps.push(step);
        }
        self.repair
    }
}

/// Whether a field is absent, null, `""` or `[]`. The API server gives all of these the default.
pub(super) fn is_blank(field: &Field) -> bool {
    let node = field.node;
    let is_empty_list = node.is_list() && node.items().next().is_none();
    node.is_unset() || node.as_str() == Some("") || is_empty_list
}

/// Whether a later step replaces a part of the text, such as `${SECRET}` or `$(SERVICE)`.
pub(super) fn is_variable(text: &str) -> bool {
    text.contains('$')
}

/// Stops the migration unless `is_valid`. The message is the field's path and then `problem`.
pub(super) fn require(is_valid: bool, field: &Field, problem: &str) -> Result<(), NotMigrated> {
    if !is_valid {
        return Err(NotMigrated(format!("`{}` {problem}", field.path)));
    }
    Ok(())
}

/// The items of a list of mappings, or none if the list is not set.
pub(super) fn mappings<'a>(list: &Field<'a>) -> Result<Vec<Field<'a>>, NotMigrated> {
    let is_list = list.node.is_unset() || list.node.is_list_of(Node::is_mapping);
    require(is_list, list, "must be a list of mappings. Correct it.")?;
    Ok(list.items().collect())
}
