//! Read-only views of everything in one run: objects, references between them, CRDs and RBAC.
//!
//! A view is lenient. A field of the wrong type reads as absent, so an object that is not
//! understood gives the rules nothing to act on.

mod builtin;
mod crd;
mod environment;
mod object;
pub mod rbac;
mod reference;
mod resource;
mod webhook;

use std::collections::HashMap;

pub use crd::{Crd, CrdVersion};
pub use object::{Kind, Object, Origin};
pub use resource::GroupResource;
pub use webhook::{ClientConfig, Webhook};

use environment::Environments;
use rbac::Rbac;
use reference::Names;

#[derive(Debug)]
pub struct Bundle<'a> {
    objects: &'a [Object<'a>],
    pub names: Names<'a>,
    pub crds: Vec<Crd<'a>>,
    pub rbac: Rbac<'a>,
    /// What the CRDs define, by group, by plural and under `*` for either.
    defined: HashMap<GroupResource<'a>, Vec<GroupResource<'a>>>,
    cluster_scoped: HashMap<GroupResource<'a>, bool>,
}

impl<'a> Bundle<'a> {
    pub fn new(objects: &'a [Object<'a>]) -> Self {
        let names = Names::new(objects);
        let crds: Vec<_> = objects.iter().filter_map(Crd::new).collect();

        let mut defined: HashMap<_, Vec<_>> = HashMap::new();
        let mut cluster_scoped = HashMap::new();
        for (crd, resource) in crds.iter().filter_map(|crd| Some((crd, crd.resource()?))) {
            let scoped = cluster_scoped.entry(resource).or_insert_with(|| {
                for pattern in resource.patterns() {
                    defined.entry(pattern).or_default().push(resource);
                }
                true
            });
            *scoped &= crd.is_cluster_scoped();
        }
        Self {
            objects,
            rbac: Rbac::new(objects, &names, Environments::new(objects)),
            names,
            crds,
            defined,
            cluster_scoped,
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &'a Object<'a>> + use<'a> {
        self.objects.iter()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &'a Object<'a>> + use<'a> {
        self.objects().filter(move |object| object.is(kind))
    }

    /// Every webhook of every admission webhook configuration.
    pub fn webhooks(&self) -> impl Iterator<Item = Webhook<'a>> + use<'a> {
        self.objects().flat_map(Webhook::all_in)
    }

    /// The resources that CRDs here define and that match `pattern`, whose parts may be `*`.
    pub fn defined(&self, pattern: GroupResource<'a>) -> &[GroupResource<'a>] {
        self.defined.get(&pattern).map_or(&[], Vec::as_slice)
    }

    /// Whether the resource comes from a CRD, here or elsewhere.
    pub fn is_custom(&self, resource: GroupResource<'a>) -> bool {
        !builtin::is_group(resource.group) || !self.defined(resource).is_empty()
    }

    /// Whether the resource is known to exist: a CRD here defines it, or Kubernetes does.
    pub fn is_known(&self, resource: GroupResource<'a>) -> bool {
        resource.is_builtin() || !self.defined(resource).is_empty()
    }

    /// Whether the resource is known to have no namespace.
    pub fn is_cluster_scoped(&self, resource: GroupResource<'a>) -> bool {
        (self.cluster_scoped.get(&resource).copied())
            .unwrap_or_else(|| builtin::is_cluster_scoped(resource))
    }
}
