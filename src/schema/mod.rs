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

pub use walk::{Cost, Obstacle};

use crate::k8s::Crd;
use crate::yaml::{Edit, Node};
use walk::Walk;

#[derive(Debug, Default)]
pub struct SchemaRepair {
    pub edits: Vec<Edit>,
    /// Each kind of edit that is made, in the imperative.
    pub actions: BTreeSet<&'static str>,
    /// What is dropped at a cost.
    pub losses: Vec<Obstacle>,
    /// What no edit cures.
    pub incurable: Vec<Obstacle>,
}

/// What the server refuses in the schemas that a CRD has.
pub fn obstacles(crd: &Crd) -> Vec<Obstacle> {
    let mut walk = Walk::new(false);
    for root in crd.schemas().iter().filter(|it| !it.node.is_unset()) {
        walk.root(root);
    }
    walk.obstacles
}

/// The cures that cost no more than `budget`. With `keeps`, objects lose nothing to pruning: no
/// unknown field at any depth, and no null.
pub fn repair(crd: &Crd, keeps: bool, budget: Cost) -> SchemaRepair {
    let mut walk = Walk::new(keeps);
    for root in crd.schemas() {
        walk.root(&root);
    }
    let mut repair = SchemaRepair::default();
    for cure in walk.cures.into_iter().filter(|it| it.cost <= budget) {
        repair.actions.insert(cure.action);
        repair.edits.push(cure.edit);
    }
    for obstacle in walk.obstacles {
        match obstacle.cost {
            Cost::Nothing => {}
            cost if cost <= budget => repair.losses.push(obstacle),
            _ => repair.incurable.push(obstacle),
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
