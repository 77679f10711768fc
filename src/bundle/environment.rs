//! Which objects reach a cluster together, when one input holds several environments.
//!
//! A cluster has one object of each identity. So if `dev/` and `prod/` both define a role, they
//! are alternatives, and nothing under one may be relied on under the other; a sibling `base/`
//! that repeats nothing belongs to both. Within one file there is no such structure to go by, and
//! a copy that differs from its twin is relied on for nothing but itself.

use std::collections::{BTreeSet, HashMap, HashSet};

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
    /// For a file or folder, the identities that both it and a sibling of it define. An overlay
    /// is here even with none, since its base is also deployed without it.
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
        for overlay in objects.iter().filter_map(|object| object.overlay) {
            environments.contested.entry(overlay).or_default();
        }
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

    /// Whether no cluster has both objects.
    pub fn are_apart(&self, left: &Object, right: &Object) -> bool {
        let fork = places(left).zip(places(right)).find(|(a, b)| a != b);
        let contested = fork.and_then(|(a, b)| self.contested.get(a).zip(self.contested.get(b)));
        contested.is_some_and(|(a, b)| !a.is_disjoint(b))
            || (is_release(left) && is_release(right) && left.origin != right.origin)
    }

    /// Drops the candidates of another environment than that of `from`, if its own has a copy.
    /// One that has no such copy stays: to lose a reference would hide a missing grant.
    pub fn keep_near<T>(
        &self,
        from: &Object,
        candidates: &mut Vec<T>,
        object: impl Fn(&T) -> &'a Object<'a>,
    ) {
        if self.contested.is_empty() {
            return;
        }
        let is_near = |candidate: &&T| !self.are_apart(from, object(candidate));
        let near: HashSet<_> = (candidates.iter().filter(is_near))
            .map(|it| object(it).identity())
            .collect();
        candidates.retain(|it| is_near(&it) || !near.contains(&object(it).identity()));
    }

    /// Whether `object` is deployed wherever all of `given` are. The last of them is the one that
    /// refers to the others, and so decides the environment.
    pub fn implies(&self, given: &[&Object], object: &Object) -> bool {
        if given.iter().any(|it| it.origin == object.origin) {
            return true;
        }
        let witnesses = || {
            (given.iter()).filter(|it| given.last().is_some_and(|last| !self.are_apart(it, last)))
        };
        let mut choices = places(object).filter(|place| self.contested.contains_key(place));
        !is_release(object)
            && choices.all(|choice| witnesses().any(|it| places(it).any(|place| place == choice)))
    }
}

/// A catalogue holds every release of an operator, and a cluster runs one.
fn is_release(object: &Object) -> bool {
    object.is(Kind::ClusterServiceVersion)
}

/// The folders above an object from the top down, and then its file.
fn places<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    object.file.into_iter().flat_map(|file| {
        let folders = file.match_indices('/').map(|(end, _)| &file[..end]);
        folders.chain([file])
    })
}
