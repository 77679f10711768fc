//! What one controller of the input may write and read, and where.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::child::OwnerReference;
use crate::cluster::live::{ServedApis, group_of};
use crate::k8s::rbac::{EffectiveBinding, EffectiveRbac, PolicyRule, RbacGraph, Scope, Subject};
use crate::k8s::{Environment, GroupResource, PodTemplate};

/// A ServiceAccount with a role, or the unknown controller of a role that nothing binds.
pub struct Controller<'a> {
    pub subject: Subject<'a>,
    /// What follows `=` in an `owners` entry. `None` if the controller is the only one.
    pub(super) account: Option<String>,
    pub(super) environment: &'a Environment<'a>,
    rules: Vec<(Scope<'a>, &'a PolicyRule<'a>)>,
    workloads: &'a [PodTemplate<'a>],
    /// Where the cluster has the ServiceAccount, if the manifests leave the namespace to the deployer.
    /// Empty if that is not known.
    deployed_in: BTreeSet<String>,
}

impl<'a> Controller<'a> {
    pub fn all(environment: &'a Environment<'a>, graph: &'a RbacGraph<'a>) -> Vec<Self> {
        let rbac = EffectiveRbac::new(graph);
        let rules_of = |subject| {
            let bindings = rbac.bindings_of(subject).filter(|it| it.is_permanent());
            let rules = bindings.flat_map(|binding| {
                let rules = rbac.rules(binding).iter();
                rules.map(move |rule| (scope(binding), rule))
            });
            (subject, rules.collect_vec())
        };
        let mut rules: BTreeMap<_, _> = rbac.subjects().map(rules_of).collect();
        let names = rules.keys().map(|it| it.name()).counts();
        let has_several = rules.len() > 1;
        rules.retain(|_, rules| !rules.is_empty());
        let controllers = rules.into_iter().map(|(subject, rules)| {
            let namespace = subject.account().and_then(|it| it.namespace);
            let namespace = namespace.filter(|_| names[&subject.name()] > 1);
            let account = subject.name().filter(|_| has_several);
            Self {
                subject,
                account: account.map(|name| namespace.into_iter().chain([name]).join("/")),
                environment,
                rules,
                workloads: graph.workloads(subject),
                deployed_in: BTreeSet::new(),
            }
        });
        controllers.collect()
    }

    /// Whether a role applies in a namespace that the manifests do not name.
    pub fn has_unknown_namespace(&self) -> bool {
        let mut scopes = self.rules.iter().map(|(scope, _)| scope);
        scopes.contains(&Scope::Namespace(None))
    }

    /// Finds that namespace among the cluster's ServiceAccounts, each a namespace and a name.
    pub fn locate(&mut self, accounts: &[(String, String)]) {
        let own = self.subject.account().map(|it| it.name);
        let same = accounts.iter().filter(|(_, name)| own == Some(name));
        self.deployed_in = same.map(|(namespace, _)| namespace.clone()).collect();
    }

    /// Whether a rule names the API group.
    pub fn uses_group(&self, group: &str) -> bool {
        self.rules.iter().any(|(_, rule)| rule.has_group(group))
    }

    /// The namespaces that the controller is known to run in, or to have a role in.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        let with_role = self.rules.iter().filter_map(|(scope, _)| match scope {
            Scope::Namespace(name) => *name,
            Scope::Cluster => None,
        });
        let own = self.subject.account().and_then(|it| it.namespace);
        let deployed_in = self.deployed_in.iter().map(String::as_str);
        with_role.chain(own).chain(deployed_in)
    }

    /// Whether the controller may write objects outside [`Self::namespaces`].
    pub fn may_write_anywhere(&self) -> bool {
        let mut writing = self.rules.iter().filter(|(_, rule)| can_set_owners(rule));
        writing.any(|(scope, _)| match scope {
            Scope::Cluster => true,
            Scope::Namespace(name) => name.is_none() && self.deployed_in.is_empty(),
        })
    }

    /// The served resources that some controller may write, each once, as kubectl names them:
    /// `deployments.v1.apps`. Each comes with whether it is namespaced.
    pub fn written_resources(all: &[Self], apis: &ServedApis) -> Vec<(String, bool)> {
        let rules = all.iter().flat_map(|it| &it.rules).map(|(_, rule)| rule);
        let rules = rules.filter(|it| can_set_owners(it)).collect_vec();
        let mut written = BTreeMap::new();
        for (api_version, served) in apis.resources() {
            let resource = GroupResource::new(group_of(api_version), &served.name);
            // Events are many, and no controller makes an owner wait for one.
            let is_listed = served.verbs.iter().any(|it| it == "list") && served.kind != "Event";
            if is_listed && rules.iter().any(|it| it.covers(resource)) {
                let version = api_version.rsplit('/').next().unwrap_or_default();
                let name = format!("{}.{version}.{}", resource.resource, resource.group);
                written.entry(resource).or_insert((name, served.namespaced));
            }
        }
        written.into_values().collect()
    }

    pub(super) fn may_write(&self, child: GroupResource, namespace: Option<&str>) -> bool {
        self.rules_in(namespace)
            .any(|rule| can_set_owners(rule) && rule.covers(child))
    }

    /// A controller that cannot read an owner does not know its UID, which a reference needs.
    pub(super) fn may_read(&self, owner: GroupResource) -> bool {
        let reads = |rule: &PolicyRule| ["get", "list", "watch"].iter().any(|it| rule.has_verb(it));
        let mut rules = self.rules.iter();
        rules.any(|(_, rule)| reads(rule) && rule.covers(owner))
    }

    /// Whether the controller may change existing objects of a custom resource.
    pub(super) fn updates_custom(&self, owner: GroupResource) -> bool {
        let mut rules = self.rules.iter();
        self.environment.is_custom(owner)
            && rules.any(|(_, rule)| rule.writes() && rule.covers(owner))
    }

    /// Whether the manifests show that this is the controller of a custom resource: it writes the
    /// status, or it changes the objects and the input has their CRD.
    pub(super) fn reconciles(&self, owner: GroupResource) -> bool {
        let writes_status = |rule: &PolicyRule| {
            rule.writes()
                && rule.groups.contains(&owner.group)
                && rule.resources().contains(&(owner.resource, Some("status")))
        };
        let mut rules = self.rules.iter();
        if self.environment.is_custom(owner) && rules.any(|(_, rule)| writes_status(rule)) {
            return true;
        }
        self.updates_custom(owner) && !self.environment.defined(owner).is_empty()
    }

    /// Whether a custom resource is another project's, beside those that this controller reconciles.
    pub(super) fn only_watches(&self, owner: GroupResource) -> bool {
        let mut defined = self
            .environment
            .defined(GroupResource::new("*", "*"))
            .iter();
        !self.environment.is_known(owner) && defined.any(|it| self.reconciles(*it))
    }

    /// Whether the owner of a child in `namespace` is the workload that runs this controller.
    pub(super) fn runs_in(&self, owner: &OwnerReference, namespace: Option<&str>) -> bool {
        self.workloads.iter().any(|workload| {
            // A ClusterServiceVersion has a placeholder for its namespace.
            let is_own_object = workload.object.is(workload.kind);
            let own_namespace = workload.object.namespace.filter(|_| is_own_object);
            let kind = if is_own_object {
                &workload.object.gvk.kind
            } else {
                "Deployment"
            };
            (kind, workload.name) == (&*owner.kind, &*owner.name)
                && own_namespace.is_none_or(|it| Some(it) == namespace)
        })
    }

    fn rules_in(&self, namespace: Option<&str>) -> impl Iterator<Item = &'a PolicyRule<'a>> {
        let applies = move |scope: &Scope| match (scope, namespace) {
            (Scope::Cluster, _) => true,
            (Scope::Namespace(_), None) => false,
            (Scope::Namespace(Some(own)), Some(name)) => *own == name,
            (Scope::Namespace(None), Some(name)) => {
                self.deployed_in.is_empty() || self.deployed_in.contains(name)
            }
        };
        let rules = self.rules.iter().filter(move |(scope, _)| applies(scope));
        rules.map(|(_, rule)| *rule)
    }
}

/// OLM chooses the namespaces in which a ClusterServiceVersion's `permissions` apply.
fn scope<'a>(binding: &EffectiveBinding<'a>) -> Scope<'a> {
    if binding.csv().is_some() {
        Scope::new(binding.may_be_cluster_wide(), None)
    } else {
        binding.scope
    }
}

fn can_set_owners(rule: &PolicyRule) -> bool {
    rule.has_verb("create") || rule.writes()
}
