//! Finds the roles and bindings that one environment defines more than once.
//!
//! If two files both define the ClusterRole `manager`, the cluster keeps the one that is applied
//! last, and the manifests do not show which that is.

use std::collections::HashMap;

use itertools::Itertools;

use crate::k8s::{Environment, Kind, Object, ObjectId};

/// How an object compares with the other objects of its kind, namespace and name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Duplicate {
    /// All copies grant the same. `first` is true for exactly one of them.
    Identical { first: bool },
    /// The copies differ, so what one of them grants may be missing from the cluster.
    Conflicting,
}

pub(super) fn find(environment: &Environment) -> HashMap<ObjectId, Duplicate> {
    let is_rbac = |kind: Kind| kind.is_role() || kind.is_binding();
    let by_identity = environment
        .objects()
        .filter(|it| it.kind.is_some_and(is_rbac))
        .into_group_map_by(|&it| (it.identity(), it.lifetime));
    // kustomize, kpt and Helm give copies different annotations, which grant nothing.
    let content = |object: &&Object| {
        let mut value = object.node.to_value();
        value["metadata"] = object.node.get("metadata").get("labels").to_value();
        value
    };
    let mut found = HashMap::new();
    for copies in by_identity.values().filter(|it| it.len() > 1) {
        if copies.iter().map(content).all_equal() {
            for (index, copy) in copies.iter().enumerate() {
                found.insert(copy.id, Duplicate::Identical { first: index == 0 });
            }
        } else {
            found.extend(copies.iter().map(|copy| (copy.id, Duplicate::Conflicting)));
        }
    }
    found
}
