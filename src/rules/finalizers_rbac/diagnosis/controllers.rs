//! Sums up what each controller in the manifests may do, for the search for an owner.
//!
//! `krm-mend diagnose` compares a controller's permissions before and after a dry run. The RBAC
//! model borrows from the manifests, which a dry run edits, so this summary owns its data. Each
//! resource is a string such as `widgets.example.com` or `services`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::repeat;

use itertools::{Itertools, chain};

use super::likelihood::{Likelihood, ResourceUse};
use crate::k8s::rbac::{
    EffectiveRbac, KeepAccounts, Permissions, PolicyRule, RbacGraph, Scope, Subject, name_keys,
};
use crate::k8s::{Builtin, Crd, Environment, GroupResource, Kind, PodTemplate, plural};
use crate::rules::finalizers_rbac::evidence::resolve_resources;
use crate::rules::finalizers_rbac::inferred::PLATFORM_GROUPS;
use crate::rules::finalizers_rbac::never_owners::NeverOwners;
use crate::rules::finalizers_rbac::owner_entries::OwnerEntries;

#[derive(Default)]
pub struct Controllers {
    /// The resources of the CRDs, by their kind in lower case.
    crds: HashMap<String, BTreeSet<String>>,
    /// The resources that any rule mentions, by their name without the group.
    used: HashMap<String, BTreeSet<String>>,
    pub(super) deployments: BTreeSet<String>,
    /// The key is the name that findings use, such as `ServiceAccount ops/operator`.
    pub(super) by_name: BTreeMap<String, ControllerAccess>,
}

/// What one controller's roles allow. In `creates` and `finalizes*`, a resource or group may be `*`.
#[derive(Default)]
pub(super) struct ControllerAccess {
    /// The end of an `owners` entry that selects this controller, such as `=operator`. May be empty.
    pub owners_suffix: String,
    /// The ServiceAccount's name.
    pub account: Option<String>,
    /// The resources that the controller's rules mention.
    pub uses: BTreeMap<String, ResourceUse>,
    /// The resources of the workloads that run as the controller.
    workloads: BTreeSet<String>,
    creates: BTreeSet<String>,
    /// The resources whose finalizers the controller may update, for any object.
    finalizes_all: BTreeSet<String>,
    /// The same, but only for the objects in a rule's `resourceNames`.
    finalizes_named: BTreeSet<String>,
    /// The custom resources that the controller may write in more namespaces, or under more names,
    /// than its finalizers grant covers.
    partly_granted: BTreeSet<String>,
}

impl Controllers {
    pub fn of(environments: &[Environment]) -> Self {
        let graphs = environments.iter().map(RbacGraph::new).collect_vec();
        let keep = KeepAccounts::default();
        let models = graphs.iter().map(|it| EffectiveRbac::condensed(it, &keep));
        let models = models.collect_vec();
        let entries = OwnerEntries::new(models.iter());

        let mut all = Self::default();
        for object in environments.iter().flat_map(Environment::objects) {
            if let Some(crd) = Crd::new(object)
                && let Some(kind) = crd.spec.get("names").get("kind").as_str()
            {
                let resources = all.crds.entry(kind.to_lowercase()).or_default();
                resources.extend(crd.resource().map(|it| it.to_string()));
            }
            for template in PodTemplate::all_in(object) {
                if template.kind == Kind::Deployment {
                    all.deployments.insert(template.name.to_owned());
                }
            }
        }
        for (environment, rbac) in environments.iter().zip(&models) {
            // The first dry run reports a role that is over the limit.
            if rbac.role_over_limit().is_some() {
                continue;
            }
            let grants = Permissions::new(rbac, "update", Some("finalizers"));
            let never_owners = NeverOwners::new(environment);
            let is_bound = |it: &_| rbac.bindings_of(*it).next().is_some();
            for subject in rbac.subjects().filter(is_bound) {
                let access = all.by_name.entry(subject.to_string()).or_default();
                access.owners_suffix = entries.write(GroupResource::new("", ""), subject);
                access.account = subject.account().map(|it| it.name.to_owned());
                access.add_roles(subject, environment, rbac, &grants, &never_owners);
                let workloads = rbac.graph.workloads(subject).iter();
                access
                    .workloads
                    .extend(workloads.filter_map(|it| resource_of(it.kind)));
            }
        }
        for resource in all.by_name.values().flat_map(|it| it.uses.keys()) {
            let name = GroupResource::parse(resource).resource.to_owned();
            all.used.entry(name).or_default().insert(resource.clone());
        }
        all
    }

    /// The resources that `kind` may stand for. It may be in any case, and in the plural.
    pub(super) fn resources_of(&self, kind: &str, group: Option<&str>) -> Vec<String> {
        let kind = kind.to_lowercase();
        let plural = plural(&kind);
        let is_in_group =
            |it: &String| group.is_none_or(|group| GroupResource::parse(it).group == group);
        let defined = self.crds.get(&kind).into_iter().flatten();
        let used = [&kind, &plural]
            .into_iter()
            .filter_map(|it| self.used.get(it))
            .flatten();
        let builtin = Builtin::all()
            .iter()
            .filter(|it| it.kind.eq_ignore_ascii_case(&kind))
            .map(|it| GroupResource::new(it.group, &it.resource).to_string())
            .find(is_in_group);
        let found = chain!(defined, used, &builtin).unique().cloned();
        let mut found = found.filter(is_in_group).collect_vec();
        if found.is_empty() {
            found.extend(group.map(|it| GroupResource::new(it, &plural).to_string()));
        }
        found
    }
}

fn resource_of(workload: Kind) -> Option<String> {
    let kind = format!("{workload:?}");
    let builtin = Builtin::of_kind(&kind).find(|it| it.group != "extensions")?;
    Some(GroupResource::new(builtin.group, &builtin.resource).to_string())
}

impl ControllerAccess {
    /// Every resource that may own the controller's objects. One may come twice.
    pub fn possible_owners(&self) -> impl Iterator<Item = (&str, Likelihood)> {
        let used = self.uses.iter().filter_map(|(resource, used)| {
            let likelihood =
                used.likelihood(GroupResource::parse(resource), self.may_create(resource));
            Some((resource.as_str(), likelihood?))
        });
        let own = self.workloads.iter().map(String::as_str);
        used.chain(own.map(|it| (it, Likelihood::of_own_workload(GroupResource::parse(it)))))
    }

    pub fn may_create(&self, resource: &str) -> bool {
        covers(&self.creates, resource)
    }

    /// Whether the controller may update the finalizers of `resource`. A grant with `resourceNames`
    /// is enough for the operator's `own_resources`, such as its Deployment, and for a custom
    /// resource that the controller may write only under those names.
    pub fn has_grant(&self, resource: &str, own_resources: &[String]) -> bool {
        let is_custom = self.uses.get(resource).is_some_and(|it| it.is_custom);
        let names_suffice = is_custom || own_resources.iter().any(|it| it == resource);
        let by_name = names_suffice && covers(&self.finalizes_named, resource);
        let has_rule = by_name || covers(&self.finalizes_all, resource);
        has_rule && !self.partly_granted.contains(resource)
    }

    fn add_roles<'a>(
        &mut self,
        subject: Subject<'a>,
        environment: &Environment<'a>,
        rbac: &EffectiveRbac<'a>,
        grants: &Permissions<'_, 'a>,
        never_owners: &NeverOwners<'a>,
    ) {
        let bindings = rbac.bindings_of(subject).filter(|it| it.is_permanent());
        let rules = bindings.flat_map(|it| repeat(it).zip(rbac.rules(it)));
        for (binding, rule) in rules {
            self.creates.extend(allowed(rule, "create", None));
            let finalized = allowed(rule, "update", Some("finalizers"));
            if rule.names.is_empty() {
                self.finalizes_all.extend(finalized);
            } else {
                self.finalizes_named.extend(finalized);
            }
            for (written, subresource) in rule.resources().filter(|it| it.1 != Some("finalizers")) {
                for (resource, _) in resolve_resources(environment, &rule.groups, written) {
                    let signs = self.uses.entry(resource.to_string()).or_default();
                    signs.is_custom |= environment.is_custom(resource);
                    signs.writes_status |= subresource == Some("status") && rule.writes();
                    signs.has_crd |= !environment.defined(resource).is_empty();
                    signs.is_platform |= PLATFORM_GROUPS.contains(&resource.group);
                    signs.is_never_owner |= never_owners.contains(resource);
                    if subresource.is_none() {
                        signs.is_watched |= rule.has_verb("watch");
                        signs.is_read |= rule.has_verb("get") || rule.has_verb("list");
                        signs.is_written |= rule.writes();
                    }

                    // A cluster-scoped owner needs a cluster-wide grant.
                    let mut scope = binding.scope;
                    if !binding.may_be_cluster_wide() && environment.is_cluster_scoped(resource) {
                        scope = Scope::Cluster;
                    }
                    let granted = |it| grants.allow(subject, scope, resource, it, Some(binding));
                    if signs.is_custom && rule.writes() && !name_keys(&rule.names).all(granted) {
                        self.partly_granted.insert(resource.to_string());
                    }
                }
            }
        }
    }
}

/// The resources on whose `subresource` a rule allows `verb`.
fn allowed(rule: &PolicyRule, verb: &str, subresource: Option<&str>) -> Vec<String> {
    let resources = rule.matching(subresource).filter(|_| rule.has_verb(verb));
    let pairs = resources.cartesian_product(&rule.groups);
    let pairs = pairs.map(|(resource, group)| GroupResource::new(group, resource));
    pairs.map(|it| it.to_string()).collect()
}

fn covers(patterns: &BTreeSet<String>, resource: &str) -> bool {
    let matching = GroupResource::parse(resource).patterns();
    matching.iter().any(|it| patterns.contains(&it.to_string()))
}
