//! One object's migration as it is put together, in the few moves that every family makes.

use indexmap::IndexSet;
use kube_core::GroupVersionKind;
use serde_json::Value;

use crate::finding::Verb;
use crate::k8s::Object;
use crate::kustomize::{FieldPattern, Precondition};
use crate::rules::defect::{Defect, Repair};
use crate::text::join_truncated;
use crate::yaml::{Edit, Field, Node, Path, Step};

/// An error is why the object is left whole, as a clause to follow "because".
pub(super) type Progress = Result<(), String>;

pub(super) struct Migration<'a> {
    pub object: &'a Object<'a>,
    successor: GroupVersionKind,
    edits: Vec<Edit>,
    actions: IndexSet<String>,
    /// The keys of the old defaults that are written out.
    defaults: IndexSet<String>,
    warnings: Vec<Defect<'a>>,
    preconditions: Vec<Precondition>,
}

impl<'a> Migration<'a> {
    pub fn new(object: &'a Object<'a>, successor: GroupVersionKind) -> Self {
        Self {
            object,
            actions: IndexSet::new(),
            successor,
            edits: Vec::new(),
            defaults: IndexSet::new(),
            warnings: Vec::new(),
            preconditions: Vec::new(),
        }
    }

    /// The `spec`, of a kind that is nothing without one.
    pub fn spec(&self) -> Result<Field<'a>, String> {
        let spec = self.object.root().get("spec");
        require(
            spec.node.is_mapping(),
            &spec,
            "is missing, or is no mapping",
        )?;
        Ok(spec)
    }

    /// Names the fields that a patch would have to say otherwise now. `*` is any item.
    pub fn requires_unpatched(&mut self, fields: &[&str]) {
        let fields = fields
            .iter()
            .map(|it| Precondition::FieldNotPatched(FieldPattern::parse(it)));
        self.preconditions.extend(fields);
    }

    pub fn requires(&mut self, precondition: Precondition) {
        self.preconditions.push(precondition);
    }

    pub fn edit(&mut self, action: &str, edits: impl IntoIterator<Item = Edit>) {
        let count = self.edits.len();
        self.edits.extend(edits);
        if self.edits.len() > count && !self.actions.contains(action) {
            self.actions.insert(action.to_owned());
        }
    }

    /// Writes out what the old version took an absent field to mean.
    pub fn default(&mut self, field: &Field, value: impl Into<Value>) {
        if is_blank(field) {
            self.edits.push(Edit::set(field.path.clone(), value));
            let key = match field.path.steps() {
                [.., Step::Key(parent), Step::Key(key)] if key == "type" => {
                    format!("{parent}.{key}")
                }
                steps => Path::default().join(&steps[steps.len() - 1..]).to_string(),
            };
            self.defaults.insert(format!("`{key}`"));
        }
    }

    /// Moves a field with its text, unless it is null or absent.
    pub fn move_field(&mut self, action: &str, from: &Field, to: &Field) -> Progress {
        let edit = match (from.path.steps().split_last(), to.path.steps().split_last()) {
            _ if !from.node.exists() => return Ok(()),
            _ if from.node.is_unset() => Edit::remove(from.path.clone()),
            _ if to.node.exists() => {
                return Err(format!("it has both `{}` and `{}`", from.path, to.path));
            }
            (Some((_, old)), Some((Step::Key(key), new))) if old == new => {
                Edit::rename(from.path.clone(), key.clone())
            }
            _ => Edit::relocate(from.path.clone(), to.path.clone()),
        };
        self.edit(action, [edit]);
        Ok(())
    }

    /// Takes away a field that the new version does not have.
    pub fn remove(&mut self, action: &str, field: &Field) {
        let edit = field
            .node
            .exists()
            .then(|| Edit::remove(field.path.clone()));
        self.edit(action, edit);
    }

    pub fn annotate(&mut self, action: &str, key: &'static str, value: String) {
        let path = Path::of("metadata.annotations").key(key);
        self.edit(action, [Edit::set(path, value)]);
    }

    /// Something that the user must know, if the migration is made.
    pub fn warn(&mut self, field: Path, warning: Defect<'a>) {
        self.warnings.push(warning.at(self.object, field));
    }

    pub fn finish(mut self) -> Repair<'a> {
        if !self.defaults.is_empty() {
            let defaults = join_truncated(self.defaults);
            self.actions
                .insert(format!("write out the old default of {defaults}"));
        }
        let new = if self.successor.group == self.object.gvk.group {
            self.successor.version.clone()
        } else {
            self.successor.api_version()
        };
        let mut repair = Repair {
            api_version: Some(self.successor),
            preconditions: self.preconditions,
            follow_ups: self.warnings,
            ..Repair::new(Verb::Migrate, format!("to {new}"), self.edits)
        };
        repair.action.steps.extend(self.actions);
        repair
    }
}

/// Whether Go decodes it as the zero value, to which a default applies.
pub(super) fn is_blank(field: &Field) -> bool {
    let node = field.node;
    node.is_unset()
        || node.as_str() == Some("")
        || (node.is_list() && node.items().next().is_none())
}

/// Refuses an object in which `field` is not as it must be.
pub(super) fn require(holds: bool, field: &Field, otherwise: &str) -> Progress {
    if holds {
        Ok(())
    } else {
        Err(format!("`{}` {otherwise}", field.path))
    }
}

/// The items of a list of mappings, which may be absent.
pub(super) fn mappings<'a>(list: &Field<'a>) -> Result<Vec<Field<'a>>, String> {
    let is_list = list.node.is_unset() || list.node.is_list_of(Node::is_mapping);
    require(is_list, list, "is no list of mappings")?;
    Ok(list.items().collect())
}
