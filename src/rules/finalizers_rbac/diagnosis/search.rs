//! Compares the hints in one log entry with the controllers' roles, to find the owner.

use std::cmp::Reverse;

use indexmap::IndexSet;
use itertools::Itertools;

use super::controllers::{ControllerAccess, Controllers};
use super::likelihood::Likelihood;
use crate::k8s::GroupResource;
use crate::rules::OwnerRefError;
use crate::rules::finalizers_rbac::sdk::{DEPLOYMENTS, SERVICE_MONITORS, SERVICES};
use crate::settings::Owner;

/// A resource that may be the owner, and the controller that would need the grant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Candidate<'a> {
    pub resource: String,
    /// `None` if the manifests have no controller.
    pub controller: Option<&'a str>,
    /// The entry for `--owners`, such as `widgets.example.com=operator`.
    pub entry: String,
}

/// What one log entry shows of the owner.
pub(super) enum Conclusion<'a> {
    Owner(Candidate<'a>),
    /// The refused controller is Kubernetes' own, and no grant to the operator helps.
    StatefulSetController,
    Undecided {
        /// The candidates that the entry points to.
        suggested: Vec<Candidate<'a>>,
        /// A resource that the entry points to, but that has its grant already.
        ruled_out: Option<String>,
    },
}

pub(super) struct OwnerSearch<'a> {
    pub error: &'a OwnerRefError,
    manifests: &'a Controllers,
    /// The controllers that may create the child, or all controllers if none may.
    creators: Vec<(&'a String, &'a ControllerAccess)>,
}

impl<'a> OwnerSearch<'a> {
    pub fn new(error: &'a OwnerRefError, manifests: &'a Controllers) -> Self {
        let stateful_set = error.is_from_stateful_set.then_some("statefulsets.apps");
        let child = stateful_set.or(error.child.as_deref());
        let account = error.user.as_deref().and_then(|it| it.rsplit(':').next());
        let mut creators = manifests.by_name.iter().collect_vec();
        let mut narrow = |test: &dyn Fn(&ControllerAccess) -> bool| {
            if creators.iter().any(|(_, access)| test(access)) {
                creators.retain(|(_, access)| test(access));
            }
        };
        narrow(&|access| account.is_some() && access.account.as_deref() == account);
        narrow(&|access| child.is_some_and(|it| access.may_create(it)));
        Self {
            error,
            manifests,
            creators,
        }
    }

    pub fn conclude(&self) -> Conclusion<'a> {
        if self.error.is_from_stateful_set {
            return Conclusion::StatefulSetController;
        }
        // The reconciled kind is not always the owner. If it has its grant, the next hint is tried.
        let steps = match &self.error.owner {
            Some(owner) => vec![vec![owner.clone()]],
            None => vec![
                self.by_kind(),
                self.by_hints(),
                self.by_controller_name(),
                self.by_child(),
            ],
        };
        let (mut ruled_out, mut suggested) = (None, IndexSet::new());
        for resources in steps {
            let candidates = resources.iter().flat_map(|it| self.candidates(it)).unique();
            let (granted, mut others): (Vec<_>, Vec<_>) =
                candidates.partition(|it| self.is_granted(it, self.manifests));
            if suggested.is_empty() && others.len() == 1 {
                return Conclusion::Owner(others.remove(0));
            }
            ruled_out = ruled_out.or(granted.into_iter().next().map(|it| it.resource));
            suggested.extend(others);
        }
        let suggested = Vec::from_iter(suggested);
        Conclusion::Undecided {
            suggested,
            ruled_out,
        }
    }

    /// Two searches with the same key have the same [`Self::by_rbac`].
    pub fn key(&self) -> (Vec<&'a String>, Vec<String>, bool, bool) {
        let creators = self.creators.iter().map(|(name, _)| *name).collect();
        (
            creators,
            self.by_child(),
            self.is_for_metrics(),
            self.error.owner.is_some(),
        )
    }

    /// The resources of the kind that was being reconciled.
    fn by_kind(&self) -> Vec<String> {
        match &self.error.reconciled {
            Some((kind, group)) => self.manifests.resources_of(kind, group.as_deref()),
            None => Vec::new(),
        }
    }

    /// The resources that are named like the controller or the logger, and that a role mentions.
    fn by_hints(&self) -> Vec<String> {
        self.error
            .hints
            .iter()
            .flat_map(|it| self.used_resources_of(it))
            .collect()
    }

    /// The watched resources whose kind is a part of a longer name: `pods` for `shop-pod-controller`.
    fn by_controller_name(&self) -> Vec<String> {
        let mut found = Vec::new();
        for words in &self.error.controller_names {
            // The longest kind wins, so that `sealed-secret` is not read as `secret`.
            let ranges = (0..=words.len())
                .tuple_combinations()
                .map(|(start, end)| start..end);
            let mut taken = vec![false; words.len()];
            for range in ranges.sorted_by_key(|it| Reverse(it.len())) {
                let kind = words[range.clone()].concat();
                let mut resources = self.used_resources_of(&kind);
                if resources.is_empty() || taken[range.clone()].iter().all(|it| *it) {
                    continue;
                }
                taken[range].fill(true);
                // A plural is a part of a product's name, as in `external-secrets`.
                resources.retain(|it| {
                    GroupResource::parse(it).resource != kind
                        && self.error.child.as_ref() != Some(it)
                        && self.is_watched(it)
                });
                found.extend(resources);
            }
        }
        found
    }

    /// An old operator-sdk's Deployment owns its metrics Service, which owns a ServiceMonitor.
    fn by_child(&self) -> Vec<String> {
        let child = GroupResource::parse(self.error.child.as_deref().unwrap_or_default());
        let name = self.error.child_name.as_deref().unwrap_or_default();
        let stem = name.strip_suffix("-metrics");
        let is_deployment = |name: &str| self.manifests.deployments.contains(name);
        if child == SERVICES && stem.into_iter().chain([name]).any(is_deployment) {
            vec![DEPLOYMENTS.to_string()]
        } else if child == SERVICE_MONITORS && stem.is_some() {
            vec![SERVICES.to_string()]
        } else {
            Vec::new()
        }
    }

    fn is_for_metrics(&self) -> bool {
        let child = self
            .error
            .child
            .as_ref()
            .zip(self.error.child_name.as_ref());
        child.is_some_and(|(it, name)| it.starts_with("service") && name.ends_with("-metrics"))
    }

    /// Every resource that looks like an owner in the controllers' roles, the likeliest first.
    pub fn by_rbac(&self, is_child: impl Fn(&str) -> bool) -> Vec<(Likelihood, Candidate<'a>)> {
        let mut ranked = Vec::new();
        if self.is_for_metrics() {
            let deployments = self.candidates(&DEPLOYMENTS.to_string()).into_iter();
            ranked.extend(deployments.map(|it| (Likelihood::IN_LOG, it)));
        }
        for &(name, access) in &self.creators {
            for (resource, likelihood) in access.possible_owners() {
                let likelihood = if is_child(resource) {
                    Likelihood::CHILD
                } else {
                    likelihood
                };
                let candidate = Candidate::new(resource, Some(name), &access.owners_suffix);
                ranked.extend(candidate.map(|it| (likelihood, it)));
            }
        }
        ranked.sort_by_key(|(likelihood, _)| Reverse(*likelihood));
        ranked
    }

    fn used_resources_of(&self, kind: &str) -> Vec<String> {
        let mut resources = self.manifests.resources_of(kind, None);
        resources.retain(|it| self.is_used(it));
        resources
    }

    fn is_used(&self, resource: &str) -> bool {
        self.creators
            .iter()
            .any(|(_, it)| it.uses.contains_key(resource))
    }

    fn is_watched(&self, resource: &str) -> bool {
        let mut uses = self
            .creators
            .iter()
            .filter_map(|(_, it)| it.uses.get(resource));
        uses.any(|it| it.is_watched)
    }

    /// Pairs the resource with each controller that uses it, or with every controller if none does.
    fn candidates(&self, resource: &str) -> Vec<Candidate<'a>> {
        if self.creators.is_empty() {
            return Vec::from_iter(Candidate::new(resource, None, ""));
        }
        let is_used = self.is_used(resource);
        let users = self
            .creators
            .iter()
            .filter(|(_, it)| !is_used || it.uses.contains_key(resource));
        let candidates =
            users.filter_map(|(name, it)| Candidate::new(resource, Some(name), &it.owners_suffix));
        candidates.collect()
    }

    pub fn is_granted(&self, owner: &Candidate, controllers: &Controllers) -> bool {
        let access = owner.controller.and_then(|it| controllers.by_name.get(it));
        access.is_some_and(|it| it.has_grant(&owner.resource, &self.by_child()))
    }
}

impl<'a> Candidate<'a> {
    /// `None` if `--owners` would refuse the entry. A kind that was read from a log may be any text.
    fn new(resource: &str, controller: Option<&'a String>, suffix: &str) -> Option<Self> {
        let entry = format!("{resource}{suffix}");
        entry.parse::<Owner>().is_ok().then(|| Self {
            resource: resource.to_owned(),
            controller: controller.map(String::as_str),
            entry,
        })
    }
}
