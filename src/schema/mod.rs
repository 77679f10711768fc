//! What the server demands of the schema of a CRD that prunes, and the edits that meet it.
//!
//! One walk finds both, so whatever is not cured is still there to be reported.

mod branches;
mod keywords;
mod lists;
mod metadata;
mod pattern;
mod structure;
mod walk;

use std::collections::BTreeSet;

pub use walk::{Loss, SchemaViolation};

use crate::k8s::Crd;
use crate::settings::UnknownFields;
use crate::yaml::{Edit, Node};
use walk::Walk;

#[derive(Debug, Default)]
pub struct SchemaRepair {
    pub edits: Vec<Edit>,
    /// Each kind of edit that is made, in the imperative.
    pub actions: BTreeSet<&'static str>,
    /// What is dropped at a cost.
    pub losses: Vec<SchemaViolation>,
    /// What no edit cures.
    pub unfixed: Vec<SchemaViolation>,
}

/// What the server refuses in the schemas that a CRD has.
pub fn violations(crd: &Crd) -> Vec<SchemaViolation> {
    let mut walk = Walk::new(UnknownFields::Prune);
    for root in crd.schemas().iter().filter(|it| !it.node.is_unset()) {
        walk.root(root);
    }
    walk.violations
}

/// The cures that cost no more than `max_loss`. With `keeps`, objects lose nothing to pruning: no
/// unknown field at any depth, and no null.
pub fn repair(crd: &Crd, unknown_fields: UnknownFields, max_loss: Loss) -> SchemaRepair {
    let mut walk = Walk::new(unknown_fields);
    for root in crd.schemas() {
        walk.root(&root);
    }
    let mut repair = SchemaRepair::default();
    for fix in walk.fixes.into_iter().filter(|it| it.loss <= max_loss) {
        repair.actions.insert(fix.action);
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

pub fn has_defaults(crd: &Crd) -> bool {
    fn any_default(schema: Node) -> bool {
        let properties = schema.get("properties").entries().into_values();
        let others = ["items", "additionalProperties"].map(|key| schema.get(key));
        let mut children = properties.chain(others).filter(|it| it.is_mapping());
        !schema.get("default").is_unset() || children.any(any_default)
    }
    crd.schemas().iter().any(|it| any_default(it.node))
}
