//! Which objects reach a cluster together, when one input holds several environments.
//!
//! A cluster has one object of each identity. So if `dev/` and `prod/` both define a role, they
//! are alternatives, and nothing under one may be relied on under the other; a sibling `base/`
//! that repeats nothing belongs to both. Within one file there is no such structure to go by, and
//! a copy that differs from its twin is relied on for nothing but itself.

use std::collections::{BTreeSet, HashMap};

use super::{Kind, Object, Origin};

/// How an object compares with the others of its identity in its own file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Twins {
    None,
    /// All say the same, and `first` marks one of them.
    Alike {
        first: bool,
    },
    Differing,
}

#[derive(Debug, Default)]
pub struct Environments<'a> {
    /// For a file or folder, the identities that both it and a sibling of it define.
    contested: HashMap<&'a str, BTreeSet<usize>>,
    twins: HashMap<&'a Origin, Twins>,
}

impl<'a> Environments<'a> {
    pub fn new(objects: &'a [Object<'a>]) -> Self {
        let mut copies: HashMap<_, Vec<&Object>> = HashMap::new();
        for object in objects {
            if object.kind.is_some_and(Kind::is_rbac)
                || object.is(Kind::ServiceAccount)
                || object.is(Kind::ClusterServiceVersion)
            {
                copies.entry(object.identity()).or_default().push(object);
            }
        }
        let mut environments = Self::default();
        for (identity, copies) in copies.values().filter(|it| it.len() > 1).enumerate() {
            environments.contest(identity, copies);
            environments.compare(copies);
        }
        environments
    }

    fn contest(&mut self, identity: usize, copies: &[&Object<'a>]) {
        let mut children: HashMap<_, BTreeSet<_>> = HashMap::new();
        for place in copies.iter().flat_map(|copy| places(copy)) {
            let parent = place.rsplit_once('/').map(|(parent, _)| parent);
            children.entry(parent).or_default().insert(place);
        }
        for place in children.into_values().filter(|it| it.len() > 1).flatten() {
            self.contested.entry(place).or_default().insert(identity);
        }
    }

    fn compare(&mut self, copies: &[&'a Object<'a>]) {
        let mut by_file: HashMap<_, Vec<&Object>> = HashMap::new();
        for copy in copies {
            by_file.entry(copy.file).or_default().push(copy);
        }
        // Hosts and Helm hooks tell copies apart by annotations, which grant nothing.
        let substance = |object: &Object| {
            let mut value = object.node.to_value();
            value["metadata"] = object.node.get("metadata").get("labels").to_value();
            value
        };
        for twins in by_file.values().filter(|it| it.len() > 1) {
            let first = substance(twins[0]);
            let alike = twins[1..].iter().all(|twin| substance(twin) == first);
            for (index, twin) in twins.iter().enumerate() {
                let first = index == 0;
                let relation = if alike {
                    Twins::Alike { first }
                } else {
                    Twins::Differing
                };
                self.twins.insert(&twin.origin, relation);
            }
        }
    }

    pub fn twins(&self, object: &Object) -> Twins {
        (self.twins.get(&object.origin).copied()).unwrap_or(Twins::None)
    }

    /// Whether two objects are in files or folders that are alternatives to each other.
    pub fn are_apart(&self, left: &Object, right: &Object) -> bool {
        let fork = places(left).zip(places(right)).find(|(a, b)| a != b);
        fork.and_then(|(left, right)| self.contested.get(left).zip(self.contested.get(right)))
            .is_some_and(|(left, right)| !left.is_disjoint(right))
    }

    /// Whether `object` is deployed wherever all of `given` are.
    pub fn implies(&self, given: &[&Object], object: &Object) -> bool {
        let mut choices = places(object).filter(|place| self.contested.contains_key(place));
        choices.all(|choice| (given.iter()).any(|it| places(it).any(|place| place == choice)))
    }
}

/// The folders above an object from the top down, and then its file.
fn places<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    object.file.into_iter().flat_map(|file| {
        let folders = file.match_indices('/').map(|(end, _)| &file[..end]);
        folders.chain([file])
    })
}
