//! One repaired object on its way to patches.
//!
//! A migration is a patch of its own, whose target has the old version. When upstream migrates the
//! object, that target stops matching and the patch turns itself off. The other repairs follow in a
//! patch with no version, so that they stay.

use kube_core::GroupVersion;
use serde_json::Value;

use super::diff::{self, Difference};
use super::entry::Patch;
use super::guards;
use super::operation::{self, Operation, RuleOperation, pointer, with_annotations};
use super::problem::Problem;
use super::target::Selectables;
use crate::engine::{ObjectHistory, RuleEdit};
use crate::k8s::Object;

pub struct Draft<'a> {
    /// The object as it is in the input.
    pub object: &'a Object<'a>,
    /// The object as the filter prints it. `None` if the filter drops it.
    pub after: Option<Value>,
    patches: Vec<DraftPatch>,
    /// The rule that made the last change.
    last_rule: &'static str,
}

/// The operations of one patch, without its tests.
struct DraftPatch {
    /// The object's group and version when the patch starts.
    api: GroupVersion,
    is_migration: bool,
    operations: Vec<RuleOperation>,
}

impl<'a> Draft<'a> {
    pub fn new(object: &'a Object<'a>, history: ObjectHistory) -> Self {
        let after = history.after.map(with_annotations);
        let (mut patches, mut last_rule) = (Vec::<DraftPatch>::new(), "");
        let rounds = history.rounds.into_iter();
        let mut rounds = rounds
            .map(|it| (with_annotations(it.before), it.edits))
            .peekable();
        while let Some((before, edits)) = rounds.next() {
            last_rule = edits.last().map_or(last_rule, |it: &RuleEdit| it.rule);
            let Some(result) = after
                .as_ref()
                .map(|last| rounds.peek().map_or(last, |it| &it.0))
            else {
                continue;
            };
            let (api, is_migration) = (
                api_of(&before),
                before["apiVersion"] != result["apiVersion"],
            );
            let operations = diff::operations(before, &edits, result);
            match patches.last_mut() {
                _ if operations.is_empty() => {}
                Some(last) if !last.is_migration && !is_migration => {
                    last.operations.extend(operations);
                }
                _ => patches.push(DraftPatch {
                    api,
                    is_migration,
                    operations,
                }),
            }
        }
        Self {
            object,
            after,
            patches,
            last_rule,
        }
    }

    /// The API group that the object ends up in.
    pub fn final_group(&self) -> Option<String> {
        self.after.as_ref().map(|it| api_of(it).group)
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        let all = self.patches.iter().flat_map(|it| &it.operations);
        all.map(|it| &it.operation)
    }

    /// `object` with the repairs, or `None` if they do not fit it.
    pub fn applied_to(&self, object: Value) -> Option<Value> {
        let (mut object, mut operations) = (with_annotations(object), self.operations());
        operations
            .all(|it| operation::apply(it, &mut object))
            .then_some(object)
    }

    /// The finished patches. `seen` is the object as the first of them will see it, and `position`
    /// is its place among `selectables`.
    pub fn finish(
        &self,
        seen: Value,
        position: usize,
        selectables: &Selectables,
    ) -> Result<Vec<Patch>, Problem> {
        let target = |group: &str| match selectables.target(position, group) {
            None if self.object.name.is_empty() => Err(Problem::NoName),
            target => target.ok_or(Problem::SameName),
        };
        if self.after.is_none() {
            let (gvk, rule) = (&self.object.gvk, self.last_rule);
            return Ok(vec![Patch::deletion(
                target(&gvk.group)?,
                rule,
                &gvk.api_version(),
            )]);
        }
        let mut seen = with_annotations(seen);
        let patches = self.patches.iter().map(|patch| {
            let mut target = target(&patch.api.group)?;
            target.version = patch.is_migration.then(|| patch.api.version.clone());
            let operations = guards::guarded(&patch.operations, &mut seen)
                .map_err(|field| Problem::FieldSetLater(field.to_string()))?;
            if self.object.gvk.kind == "Secret" && operations.iter().any(shows_secret_data) {
                return Err(Problem::SecretData);
            }
            Ok(Patch::new(target, &operations))
        });
        patches.collect()
    }

    /// If a migration moved the field of `difference`, makes it write the field's `after` value too.
    ///
    /// A kustomization's `configurations` name a reference by its old path. Once a migration has
    /// moved a CRD's conversion Service, for example, kustomize no longer gives it the `namePrefix`.
    pub fn pin_if_moved(&mut self, difference: &Difference) -> bool {
        let path = pointer(&difference.path);
        let (Some(Value::String(_)), Some(value @ Value::String(_))) =
            (difference.before, difference.after)
        else {
            return false;
        };
        for patch in &mut self.patches {
            let mut moves = patch
                .operations
                .iter()
                .filter(|it| matches!(it.operation, Operation::Move(_)));
            if let Some(&RuleOperation { rule, .. }) =
                moves.find(|it| path.starts_with(it.operation.path()))
            {
                let operation = operation::replace(path, value.clone());
                patch.operations.push(RuleOperation { rule, operation });
                return true;
            }
        }
        false
    }
}

fn api_of(object: &Value) -> GroupVersion {
    let text = object["apiVersion"].as_str().unwrap_or_default();
    text.parse().unwrap_or_else(|_| GroupVersion::gv("", text))
}

/// A stray field may be data at the wrong indentation, so only known fields count as safe.
fn shows_secret_data(RuleOperation { operation, .. }: &RuleOperation) -> bool {
    const SAFE: [&str; 5] = [
        "/apiVersion",
        "/immutable",
        "/metadata/annotations/",
        "/metadata/labels/",
        "/type",
    ];
    let path = operation.path().as_str();
    let is_safe = |it: &&str| path == *it || (it.ends_with('/') && path.starts_with(it));
    operation::value(operation).is_some() && !SAFE.iter().any(is_safe)
}
