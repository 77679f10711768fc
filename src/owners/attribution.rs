//! Decides which of a cluster's owner references a controller of the input has written.
//!
//! A controller could have written a reference if it may write the child and read the owner. But so
//! could others: an operator that may write Secrets and read Certificates did not make the Secrets
//! that cert-manager's Certificates own. The field managers tell them apart. A manager is known to
//! be the controller's own if it has written a reference to a resource that the controller
//! reconciles, or to the controller's own Deployment.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ptr;

use itertools::Itertools;

use super::child::{Child, OwnerReference};
use super::controller::Controller;
use crate::cluster::live::{ServedApis, group_of};
use crate::k8s::{Builtin, GroupResource};
use crate::settings::Owner;

/// How far up the owners of an owner are followed. References can form a cycle.
const MOST_ANCESTORS: usize = 8;

/// The owners, each by its entry for the `owners` setting.
#[derive(Debug, Default)]
pub struct Attribution {
    pub owners: BTreeMap<String, FoundOwner>,
    /// The owners that a controller could have used, of children that another program made.
    pub left_out: BTreeMap<String, FoundOwner>,
}

#[derive(Debug, Default)]
pub struct FoundOwner {
    /// Each as `Kind/namespace/name`.
    pub children: BTreeSet<String>,
    /// The field managers that wrote the references.
    pub managers: BTreeSet<String>,
}

impl FoundOwner {
    /// For example "ConfigMap/shop/a and 2 more".
    pub fn examples(&self) -> String {
        let first = self.children.first().map_or("", String::as_str);
        match self.children.len() {
            ..2 => first.to_owned(),
            all => format!("{first} and {} more", all - 1),
        }
    }
}

/// One entry of a child's `ownerReferences`.
struct Reference<'c> {
    child: &'c Child,
    child_resource: GroupResource<'c>,
    owner: &'c OwnerReference,
    owner_resource: GroupResource<'c>,
    managers: Vec<&'c str>,
}

/// The references that Kubernetes' own controllers did not write.
struct References<'c> {
    all: Vec<Reference<'c>>,
    /// The positions in `all`, by the child's UID.
    by_child: HashMap<&'c str, Vec<usize>>,
}

impl Attribution {
    /// `apis` must have the resources of the children's and of the owners' API groups.
    pub fn new(controllers: &[Controller], children: &[Child], apis: &ServedApis) -> Self {
        let references = References::new(children, apis);
        let mut attribution = Self::default();
        for controller in controllers {
            let is_blocking = |it: &&Reference| it.owner.block_owner_deletion;
            let (own, foreign) = references.managers(controller);
            for reference in references.all.iter().filter(is_blocking) {
                let has_other_author = |other: &Controller| {
                    ptr::eq(other.environment, controller.environment)
                        && reference.could_be_by(other)
                        && reference.is_evidently_by(other)
                };
                let is_evident = reference.is_evidently_by(controller);
                if !reference.could_be_by(controller)
                    || (!is_evident && controllers.iter().any(has_other_author))
                {
                    continue;
                }
                let managers = &reference.managers;
                let is_only_own = |it: &&str| own.contains(it) && !foreign.contains(it);
                // Most of kubebuilder's operators have the same manager, `manager`.
                let may_be_own = managers.is_empty() || managers.iter().any(|it| own.contains(it));
                let counts = is_evident
                    || managers.iter().any(is_only_own)
                    || (may_be_own && !references.has_foreign_ancestor(reference, controller));
                attribution.add(controller, reference, counts);
            }
        }
        let Self { owners, left_out } = &mut attribution;
        left_out.retain(|entry, _| !owners.contains_key(entry));
        attribution
    }

    fn add(&mut self, controller: &Controller, reference: &Reference, counts: bool) {
        let resource = reference.owner_resource.to_string();
        let with_account = controller
            .account
            .iter()
            .map(|it| format!("{resource}={it}"));
        // A role's name, such as `system:manager`, may not be one that the setting takes.
        let mut entries = with_account.chain([resource.clone()]);
        let Some(entry) = entries.find(|it| it.parse::<Owner>().is_ok()) else {
            return;
        };
        let list = if counts {
            &mut self.owners
        } else {
            &mut self.left_out
        };
        let found = list.entry(entry).or_default();
        found.children.insert(reference.child.to_string());
        let managers = reference.managers.iter().map(|it| (*it).to_owned());
        found.managers.extend(managers);
    }
}

impl Reference<'_> {
    fn could_be_by(&self, controller: &Controller) -> bool {
        controller.may_write(self.child_resource, self.child.namespace.as_deref())
            && controller.may_read(self.owner_resource)
    }

    fn is_evidently_by(&self, controller: &Controller) -> bool {
        controller.reconciles(self.owner_resource)
            || controller.runs_in(self.owner, self.child.namespace.as_deref())
    }
}

impl<'c> References<'c> {
    fn new(children: &'c [Child], apis: &'c ServedApis) -> Self {
        let served: HashMap<_, _> = apis
            .resources()
            .map(|(api_version, it)| ((group_of(api_version), &*it.kind), &*it.name))
            .collect();
        let resource = |api_version: &'c str, kind: &'c str| {
            let group = group_of(api_version);
            // An old reference may name a Deployment in the group that it has since left.
            let moved = Builtin::of_kind(kind).next();
            match moved.filter(|_| group == "extensions") {
                Some(builtin) => Some(GroupResource::new(builtin.group, &builtin.resource)),
                None => Some(GroupResource::new(group, served.get(&(group, kind))?)),
            }
        };
        let pairs = children
            .iter()
            .flat_map(|child| child.owner_references.iter().map(move |it| (child, it)));
        let all = pairs
            .filter(|(child, owner)| !child.is_from_platform(owner))
            .filter_map(|(child, owner)| {
                Some(Reference {
                    child,
                    child_resource: resource(&child.api_version, &child.kind)?,
                    owner,
                    owner_resource: resource(&owner.api_version, &owner.kind)?,
                    managers: child.managers_of(owner),
                })
            })
            .collect_vec();
        let uids = all.iter().map(|it| &*it.child.uid);
        Self {
            by_child: uids.zip(0..).into_group_map(),
            all,
        }
    }

    /// The managers that seem to be the controller's, and those that are known to be another
    /// program's. A name can be both.
    fn managers(&self, controller: &Controller) -> (HashSet<&'c str>, HashSet<&'c str>) {
        let of = |test: &dyn Fn(&Reference) -> bool| -> HashSet<_> {
            let chosen = self.all.iter().filter(|it| test(it));
            chosen.flat_map(|it| it.managers.iter().copied()).collect()
        };
        let foreign = of(&|it| !controller.may_read(it.owner_resource));
        let mut own = of(&|it| it.could_be_by(controller) && it.is_evidently_by(controller));
        if own.is_empty() {
            own = of(&|it| {
                it.could_be_by(controller) && controller.updates_custom(it.owner_resource)
            });
        }
        if own.is_empty() {
            // An operator that has not started its work must not be taken for one that it watches.
            let is_watched = |it: &Reference| controller.only_watches(it.owner_resource);
            own = &(&of(&|it| it.could_be_by(controller)) - &foreign) - &of(&is_watched);
        }
        (own, foreign)
    }

    /// Whether the owner in turn belongs to a custom resource that the controller may not read.
    fn has_foreign_ancestor(&self, reference: &Reference, controller: &Controller) -> bool {
        let mut uids = vec![&*reference.owner.uid];
        for _ in 0..MOST_ANCESTORS {
            let positions = uids
                .iter()
                .filter_map(|it| self.by_child.get(*it))
                .flatten();
            let parents = positions.map(|it| &self.all[*it]).collect_vec();
            let mut resources = parents.iter().map(|it| it.owner_resource);
            if resources.any(|it| !Builtin::is_group(it.group) && !controller.may_read(it)) {
                return true;
            }
            uids = parents.iter().map(|it| &*it.owner.uid).unique().collect();
        }
        false
    }
}
