//! The mistakes that have only one meaning: quotes that are missing or too many, an enum's letter
//! case, and a workload without a selector.

use serde_json::Value;

use super::code;
use crate::finding::Verb;
use crate::k8s::{Object, PodTemplate};
use crate::rules::api_migration::selector_has_version;
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::rules::selector::NewSelector;
use crate::validation::{ErrorType, FieldError};
use crate::yaml::{Edit, Field, Path};

/// Writes the value that the error's field is meant to have, if that is known.
pub(super) fn intended_value<'a>(
    cx: &Context,
    object: &Object,
    error: &FieldError,
) -> Option<Repair<'a>> {
    let mut value = error.intended.clone()?;
    if let Some(written) = cx.field_before_build(object, &error.field)
        && written.is_number()
        && value.is_string()
        && written.to_value() == object.node.at(&error.field).to_value()
    {
        value = written.as_written()?.into();
    }
    // A string may be Secret data, also in a custom resource. An enum's value is not.
    let what = match (&value, error.error_type) {
        (Value::String(_), ErrorType::TypeInvalid) => {
            "the value to a string, by quoting it".to_owned()
        }
        _ => format!("the value to {value}"),
    };
    let edit = Edit::set(error.field.clone(), value);
    Some(Repair::new(Verb::Change, what, [edit]))
}

/// A workload of the `apps` group that has no selector, and has pod labels to make one from.
pub(super) struct MissingSelector<'a> {
    object: &'a Object<'a>,
    pub selector: Path,
    labels: Field<'a>,
}

impl<'a> MissingSelector<'a> {
    pub fn all_in(object: &'a Object<'a>) -> Vec<Self> {
        let mut templates = PodTemplate::all_in(object);
        templates.retain(|it| it.kind.has_fixed_selector());
        let missing = templates.into_iter().filter_map(|template| {
            let (_, spec) = template.field.path.steps().split_last()?;
            let selector = Path::default().join(spec).key("selector");
            let labels = template.field.at("metadata.labels");
            let has_labels = !labels.node.entries().is_empty();
            (has_labels && object.node.at(&selector).is_unset()).then_some(Self {
                object,
                selector,
                labels,
            })
        });
        missing.collect()
    }

    /// Copies the cluster's selector, or else the pod template's labels, as the API versions before
    /// apps/v1 did.
    pub fn repair(&self, cx: &Context, defect: Defect<'a>) -> Defect<'a> {
        let is_confirmed = match NewSelector::new(cx, self.object, self.labels.node) {
            NewSelector::FromLabels { is_confirmed } => is_confirmed,
            NewSelector::FromCluster(stored) => {
                let edits = [Edit::set(self.selector.clone(), stored)];
                let what = "the selector that the workload has in the cluster";
                return defect.repair(Repair::new(Verb::Add, what, edits));
            }
            NewSelector::Conflict(stored) => {
                return defect.help(format!(
                    "The workload in the cluster has the selector `{stored}`, which cannot change. \
                     Give the pods those labels, or delete the workload first."
                ));
            }
        };
        let edit = Edit::copy(self.labels.path.clone(), self.selector.key("matchLabels"));
        let mut repair = Repair::new(Verb::Add, "a selector of the pod template's labels", [edit]);
        let problem = "The new selector seems to include a version.";
        let warning = selector_has_version(code::SELECTOR_HAS_VERSION, problem, self.labels.node);
        let warning = warning.map(|it| it.at(self.object, self.labels.path.clone()));
        repair.follow_ups.extend(warning);
        let caveat = "If the cluster has the workload with another selector, the apply fails with \
                      \"field is immutable\".";
        defect
            .repair(repair)
            .caveat((!is_confirmed).then_some(caveat))
    }
}
