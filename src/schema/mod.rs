//! Checks that the schemas of a CRD are structural, and finds the edits that make them so.
//!
//! The API server refuses a CRD that prunes unknown fields, as a v1 CRD does, unless each schema is
//! structural. For example, every field needs a `type`, and `$ref` is not allowed. Many CRDs that
//! were written for v1beta1 break these rules.
//!
//! [`violations`] lists what the API server would refuse, and [`repair`] gives the edits. Both use
//! the same walk of the schema, so a violation that is not fixed is always reported.

mod branches;
mod keywords;
mod lists;
mod metadata;
mod pattern;
mod structure;
mod unicode_classes;
mod walk;

use std::collections::BTreeSet;

use crate::k8s::Crd;
use crate::settings::UnknownFields;
use crate::yaml::{Edit, Node, Path};
pub use keywords::{EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, PRESERVE};
use walk::Walk;

/// What is lost by fixing a violation, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    /// Validation of the root `metadata`, most of which the API server does anyway.
    MetadataValidation,
    /// A keyword that every API server ignored, such as the misspelling `minimun`.
    IgnoredKeyword,
    /// Validation of custom resources: the API server may accept values that it used to refuse.
    Validation,
    /// The violation has no automatic fix.
    Unfixable,
}

/// One reason why the API server would refuse a CRD's schema.
#[derive(Debug)]
pub struct SchemaViolation {
    pub path: Path,
    /// What is wrong at `path`, as a clause for a message: "`type` must be `object`".
    pub clause: String,
    pub loss: Loss,
}

#[derive(Debug, Default)]
pub struct SchemaRepair {
    pub edits: Vec<Edit>,
    /// A description of each kind of edit in `edits`, as an "-ing" phrase.
    pub steps: BTreeSet<&'static str>,
    /// Violations that `edits` fix by removing a keyword that had, or was meant to have, an effect.
    pub losses: Vec<SchemaViolation>,
    /// Violations that have no fix, or whose fix would lose more than is allowed.
    pub unfixed: Vec<SchemaViolation>,
}

/// What the API server would refuse in the CRD's schemas. A missing schema is not reported.
pub fn violations(crd: &Crd) -> Vec<SchemaViolation> {
    let mut walk = Walk::default();
    for root in crd.schemas().iter().filter(|it| !it.field.node.is_unset()) {
        walk.root(root);
    }
    walk.violations
}

/// Finds the fixes that lose no more than `max_loss`.
///
/// With [`UnknownFields::Keep`], the edits also stop the API server from pruning anything from
/// custom resources: unknown fields at any depth, and nulls.
pub fn repair(crd: &Crd, unknown_fields: UnknownFields, max_loss: Loss) -> SchemaRepair {
    let mut walk = Walk {
        keeps_unknown_fields: unknown_fields == UnknownFields::Keep,
        ..Walk::default()
    };
    for root in crd.schemas() {
        walk.root(&root);
    }
    let mut repair = SchemaRepair::default();
    for fix in walk.fixes.into_iter().filter(|it| it.loss <= max_loss) {
        repair.steps.insert(fix.step);
        repair.edits.push(fix.edit);
    }
    for violation in walk.violations {
        match violation.loss {
            Loss::Nothing => {}
            loss if loss <= max_loss => repair.losses.push(violation),
            _ => repair.unfixed.push(violation),
        }
    }
    repair
}

/// Whether any field in the CRD's schemas has a `default`.
pub fn has_defaults(crd: &Crd) -> bool {
    fn any_default(schema: Node) -> bool {
        let properties = schema.get("properties").entries().into_values();
        let others = ["items", "additionalProperties"].map(|key| schema.get(key));
        let mut children = properties.chain(others).filter(|it| it.is_mapping());
        !schema.get("default").is_unset() || children.any(any_default)
    }
    crd.schemas().iter().any(|it| any_default(it.field.node))
}
