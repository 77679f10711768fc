//! Objects of one identity in one environment. A cluster ends up with only one of them, and the
//! manifests do not say which.

use std::collections::HashMap;

use crate::k8s::{Environment, Object, ObjectId};

/// How an object compares with the others of its identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Duplicate {
    /// All say the same, and `first` marks one of them.
    Identical { first: bool },
    /// It can be relied on for nothing but itself.
    Conflicting,
}

/// The roles and bindings that have twins.
pub(super) fn find(environment: &Environment) -> HashMap<ObjectId, Duplicate> {
    let mut copies: HashMap<_, Vec<_>> = HashMap::new();
    for object in environment.objects() {
        if object
            .kind
            .is_some_and(|it| it.is_role() || it.is_binding())
        {
            let key = (object.identity(), object.lifetime);
            copies.entry(key).or_default().push(object);
        }
    }
    // Hosts and Helm hooks tell copies apart by annotations, which grant nothing.
    let substance = |object: &Object| {
        let mut value = object.node.to_value();
        value["metadata"] = object.node.get("metadata").get("labels").to_value();
        value
    };
    let mut found = HashMap::new();
    for duplicates in copies.values().filter(|it| it.len() > 1) {
        let first = substance(duplicates[0]);
        let are_alike = duplicates[1..].iter().all(|copy| substance(copy) == first);
        for (index, copy) in duplicates.iter().enumerate() {
            let relation = if are_alike {
                Duplicate::Identical { first: index == 0 }
            } else {
                Duplicate::Conflicting
            };
            found.insert(copy.id, relation);
        }
    }
    found
}
