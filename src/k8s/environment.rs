//! The objects that are applied to one cluster together.
//!
//! A stream is one environment. A repository may hold several, such as `dev/` and `prod/`, and a
//! reference, such as a binding's `roleRef`, is resolved only among the objects of its own.

use std::collections::{HashMap, HashSet};

use super::crd::Crd;
use super::kinds::{Builtin, GroupResource, Kind};
use super::object::{Object, ObjectId};
use super::reference::Names;

#[derive(Debug)]
pub struct Environment<'a> {
    /// The position among the input's environments.
    pub index: usize,
    objects: Vec<&'a Object<'a>>,
    /// The objects that are here only so that references find them. They are checked as part of
    /// another environment.
    context_objects: HashSet<ObjectId>,
    pub names: Names<'a>,
    pub unbuilt: &'a UnbuiltChanges,
    /// The resources that CRDs define, under their own name and under each matching wildcard.
    defined: HashMap<GroupResource<'a>, Vec<GroupResource<'a>>>,
    cluster_scoped: HashMap<GroupResource<'a>, bool>,
}

/// What the kustomizations that were not built will do. Their objects here are still as written.
#[derive(Debug, Default)]
pub struct UnbuiltChanges {
    /// The names that objects will have once kustomize adds a prefix or a suffix.
    pub final_names: HashSet<String>,
    /// The objects that will get a patch, a replacement, labels or a namespace.
    pub changed_objects: HashSet<ObjectId>,
    /// Each object, with each image name to which `images` will give a `newName`.
    pub renamed_images: HashSet<(ObjectId, String)>,
}

impl<'a> Environment<'a> {
    pub fn new(
        index: usize,
        objects: Vec<&'a Object<'a>>,
        context_objects: HashSet<ObjectId>,
        unbuilt: &'a UnbuiltChanges,
    ) -> Self {
        let mut defined: HashMap<_, Vec<_>> = HashMap::new();
        let mut cluster_scoped = HashMap::new();
        for crd in objects.iter().copied().filter_map(Crd::new) {
            let Some(resource) = crd.resource() else {
                continue;
            };
            let scoped = cluster_scoped.entry(resource).or_insert_with(|| {
                for pattern in resource.patterns() {
                    defined.entry(pattern).or_default().push(resource);
                }
                true
            });
            *scoped &= crd.is_cluster_scoped();
        }
        Self {
            index,
            names: Names::new(&objects),
            unbuilt,
            objects,
            context_objects,
            defined,
            cluster_scoped,
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &'a Object<'a>> {
        self.objects.iter().copied()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &'a Object<'a>> {
        self.objects().filter(move |object| object.is(kind))
    }

    pub fn is_context(&self, object: &Object) -> bool {
        self.context_objects.contains(&object.id)
    }

    /// The objects to check in this environment.
    pub fn own_objects(&self) -> impl Iterator<Item = &'a Object<'a>> {
        self.objects().filter(|object| !self.is_context(object))
    }

    /// The resources that CRDs here define and that match `pattern`, whose parts may be `*`.
    pub fn defined(&self, pattern: GroupResource<'a>) -> &[GroupResource<'a>] {
        self.defined.get(&pattern).map_or(&[], Vec::as_slice)
    }

    /// Whether the resource comes from a CRD, here or elsewhere.
    pub fn is_custom(&self, resource: GroupResource<'a>) -> bool {
        !Builtin::is_group(resource.group) || !self.defined(resource).is_empty()
    }

    /// Whether the resource is known to exist: a CRD here defines it, or Kubernetes does.
    pub fn is_known(&self, resource: GroupResource<'a>) -> bool {
        resource.builtin().is_some() || !self.defined(resource).is_empty()
    }

    /// Whether the resource is known to have no namespace.
    pub fn is_cluster_scoped(&self, resource: GroupResource<'a>) -> bool {
        let defined = self.cluster_scoped.get(&resource).copied();
        defined.unwrap_or_else(|| resource.builtin().is_some_and(|it| it.is_cluster_scoped))
    }
}
