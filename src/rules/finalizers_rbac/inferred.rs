//! Guesses from a controller's RBAC rules which resources are owners, and how sure each guess is.
//!
//! A controller that may update `widgets/status` almost certainly reconciles Widgets. One that may
//! update cert-manager's Certificates more likely creates them as children. The tables under "How
//! owners are found" in docs/rules/finalizers-rbac.md list every case.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::controller::Controller;
use super::evidence::{Mention, Usage};
use super::never_owners::NeverOwners;
use super::required_grant::{Basis, Certainty, EnvironmentRbac, RequiredGrant};
use super::sdk;
use crate::finding::Confidence::{Likely, Possible, Strong};
use crate::k8s::GroupResource;
use crate::k8s::rbac::{EffectiveBinding, Scope, Subject};
use crate::settings::Settings;

/// API groups whose resources operators create as children, and seldom use as owners.
pub(super) const PLATFORM_GROUPS: [&str; 13] = [
    "autoscaling.k8s.io",
    "cert-manager.io",
    "certmanager.k8s.io",
    "gateway.networking.k8s.io",
    "grafana.integreatly.org",
    "integreatly.org",
    "k8s.cni.cncf.io",
    "keda.sh",
    "monitoring.coreos.com",
    "networking.istio.io",
    "operators.coreos.com",
    "security.istio.io",
    "snapshot.storage.k8s.io",
];

pub(super) fn required_grants<'a>(
    env: &EnvironmentRbac<'_, 'a>,
    settings: &Settings,
) -> Vec<RequiredGrant<'a>> {
    let declared: HashSet<_> = settings.owners.iter().map(|it| it.resource()).collect();
    let controllers = Controller::all(env);
    let is_any_crd_written = controllers.iter().any(|controller| {
        let mut written = controller.mentions(&[Usage::Writes, Usage::WritesStatus]);
        written.any(|it| controller.has_crd(it.resource))
    });

    let mut required = Vec::new();
    for controller in &controllers {
        required.extend(controller.written_owners(&declared));
        if !is_any_crd_written {
            required.extend(controller.watched_owners());
        }
        required.extend(sdk::required_grants(controller));
    }
    if !required.is_empty() {
        let never = NeverOwners::new(env.environment);
        required.retain(|it| !never.contains(it.owner) && !settings.is_not_owner(it.owner));
    }
    required
}

/// The usages that make a resource a candidate for an owner.
const WRITING: &[Usage] = &[Usage::Writes, Usage::WritesStatus, Usage::NearMiss];

impl<'c, 'a> Controller<'c, 'a> {
    /// Whether nothing binds the role, and a label offers it to a ClusterRole outside the input.
    fn is_for_outside_role(&self, binding: &EffectiveBinding) -> bool {
        let label = binding.role.and_then(|it| it.aggregation_label.as_ref());
        matches!(self.subject, Subject::Unbound(..)) && label.is_some()
    }

    fn required_grant(&self, mention: &Mention<'c, 'a>, certainty: Certainty) -> RequiredGrant<'a> {
        RequiredGrant {
            names: mention.rule.names.clone(),
            certainty,
            evidence: Some(mention.evidence),
            ..RequiredGrant::new(self.subject, mention.binding, mention.resource)
        }
    }

    /// The resources that the controller writes. The first condition that holds gives the certainty.
    fn written_owners(
        &self,
        declared: &HashSet<GroupResource>,
    ) -> impl Iterator<Item = RequiredGrant<'a>> {
        let finalized = self.resources(Usage::Finalizes);
        let with_status = self.resources(Usage::WritesStatus);
        let created = self.resources(Usage::Creates);
        let mut near_misses = self.resources(Usage::NearMiss);
        if !finalized.is_empty() {
            near_misses.extend(self.misplaced_grants(&finalized, declared));
        }
        // A rule with several `apiGroups` also allows pairs that its author never meant.
        let intended = self.mentions(WRITING).filter(|it| it.rule.groups.len() < 2);
        let intended: HashSet<_> = intended.map(|it| it.resource).collect();
        let input_has_crds = self.has_crd(GroupResource::new("*", "*"));

        self.mentions(WRITING).map(move |mention| {
            let owner = mention.resource;
            let is_foreign = input_has_crds && !self.has_crd(owner);
            let finalizes_another = finalized.len() > usize::from(finalized.contains(&owner));
            let confidence = if near_misses.contains(&owner) {
                return self.required_grant(mention, Certainty::STATED);
            } else if self.is_for_outside_role(mention.binding)
                || (is_foreign && !intended.contains(&owner))
            {
                Possible
            } else if with_status.contains(&owner) {
                Strong
            } else if self.only_runs_jobs
                || (self.has_crd(owner) && finalizes_another)
                || (is_foreign && PLATFORM_GROUPS.contains(&owner.group))
            {
                Possible
            } else if is_foreign || finalizes_another {
                Likely
            } else {
                Strong
            };
            let mut certainty = Certainty::guess(confidence);
            if created.contains(&owner) && !with_status.contains(&owner) {
                certainty.basis = Basis::MayBeOutput;
            }
            certainty.is_error_on_openshift = certainty.wording() == Strong && finalized.is_empty();
            self.required_grant(mention, certainty)
        })
    }

    /// The written resources whose finalizers rule is in the wrong place: in a Role while the
    /// controller writes them cluster-wide, or in another API group, as after the group was renamed.
    fn misplaced_grants(
        &self,
        finalized: &HashSet<GroupResource<'a>>,
        declared: &HashSet<GroupResource>,
    ) -> Vec<GroupResource<'a>> {
        // For each resource, the bindings that allow anything on it other than the grant.
        let mut other_access: HashMap<_, Vec<_>> = HashMap::new();
        for (binding, rule) in &self.rules {
            for (resource, subresource) in rule.resources() {
                if subresource != Some("finalizers") || !rule.has_verb("update") {
                    for group in &rule.groups {
                        let bindings = other_access.entry(GroupResource::new(group, resource));
                        bindings.or_default().push(binding.index);
                    }
                }
            }
        }
        let (mut namespaced, mut left_behind) = (HashSet::new(), HashSet::new());
        for grant @ &Mention { binding, .. } in self.mentions(&[Usage::Finalizes]) {
            if grant.evidence.is_wildcard {
                continue;
            }
            let patterns = grant.resource.patterns().into_iter();
            let others = patterns.filter_map(|it| other_access.get(&it));
            // A rule that krm-mend added must not count, or a second `krm-mend fix` would add more.
            // Such a rule is for an `owners` entry, or was added to a shared role for another
            // controller, beside that role's own rule for the resource.
            let may_be_added = declared.contains(&grant.resource)
                || (self.env.is_shared(binding, self.subject)
                    && others.clone().flatten().contains(&binding.index));
            if may_be_added {
                continue;
            }
            if binding.scope != Scope::Cluster {
                namespaced.insert(grant.resource);
            }
            if others.count() == 0 {
                left_behind.insert(grant.resource.resource);
            }
        }
        let misplaced = self.mentions(WRITING).filter(|it| {
            (namespaced.contains(&it.resource) && it.binding.scope == Scope::Cluster)
                || (left_behind.contains(it.resource.resource) && !finalized.contains(&it.resource))
        });
        misplaced.map(|it| it.resource).collect()
    }

    /// The input's custom resources that the controller watches, if it may create something else.
    fn watched_owners(&self) -> impl Iterator<Item = RequiredGrant<'a>> {
        // Every controller creates these, and never as a child of a custom resource.
        let is_child = |it: &&str| !matches!(*it, "events" | "leases") && !it.ends_with("reviews");
        let creating = self.rules.iter().filter(|(_, it)| it.has_verb("create"));
        let created = creating.flat_map(|(_, rule)| rule.matching(None));
        let children: HashSet<_> = created.filter(is_child).collect();
        let owners = self.mentions(&[Usage::Watches]).filter(move |it| {
            self.has_crd(it.resource) && children.iter().any(|child| *child != it.resource.resource)
        });
        owners.map(|mention| {
            let is_doubtful = self.only_runs_jobs || self.is_for_outside_role(mention.binding);
            let confidence = if is_doubtful { Possible } else { Likely };
            self.required_grant(mention, Certainty::guess(confidence))
        })
    }
}
