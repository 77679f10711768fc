//! Finds the ServiceAccount that a log names in the manifests, with the roles that it has there.
//!
//! The log has the account's name in the cluster, such as `shop-system/shop-manager`. The files may
//! say `system/manager` and leave the rest to kustomize, or leave the namespace to the deployer.

use std::collections::HashMap;

use itertools::Itertools;

use crate::k8s::rbac::{Account, BoundSubject, PolicyRule, RbacGraph, Role, Scope, Subject};
use crate::k8s::{Environment, Kind};
use crate::rules::forbidden::{Permission, RequestScope, Target};
use crate::rules::missing_object::is_variable;

/// A rule, and the index of its role.
pub(super) type RuleOfRole<'a> = (usize, &'a PolicyRule<'a>);

/// The RBAC of one environment, with its rules by resource.
pub(super) struct Rbac<'a> {
    pub environment: &'a Environment<'a>,
    pub graph: &'a RbacGraph<'a>,
    /// By the resource, or `*`, of each entry of `resources`. Rules for URLs are under `/`.
    rules: HashMap<&'a str, Vec<(RuleOfRole<'a>, Option<&'a str>)>>,
}

/// One ServiceAccount, and the roles that one environment gives it.
pub(super) struct Access<'r, 'a> {
    pub rbac: &'r Rbac<'a>,
    /// The account as the manifests write it.
    pub account: Account<'a>,
    /// The account's namespace in the cluster.
    namespace: Option<&'a str>,
    /// The bindings by the index of their role, which is `None` for `cluster-admin`.
    pub bindings: HashMap<Option<usize>, Vec<&'a BoundSubject<'a>>>,
}

impl<'a> Rbac<'a> {
    pub fn new(environment: &'a Environment<'a>, graph: &'a RbacGraph<'a>) -> Self {
        let mut rules: HashMap<_, Vec<_>> = HashMap::new();
        for role in &graph.roles {
            for rule in &role.rules {
                let urls = (!rule.urls.is_empty()).then_some(("/", None));
                for (resource, subresource) in rule.resources().chain(urls) {
                    let entries = rules.entry(resource).or_default();
                    entries.push(((role.index, rule), subresource));
                }
            }
        }
        Self {
            environment,
            graph,
            rules,
        }
    }

    /// The rules that match the target, whatever their verbs, API groups and `resourceNames` are.
    pub fn rules_about(&self, target: &Target) -> Vec<RuleOfRole<'a>> {
        let entries = |key| self.rules.get(key).into_iter().flatten();
        match target {
            Target::Url(url) => {
                let rules = entries("/").map(|(it, _)| *it);
                rules.filter(|(_, rule)| rule.has_url(url)).collect()
            }
            Target::Resource { resource, .. } => {
                let (name, subresource) = resource.split_once('/').unzip();
                let named = entries(name.unwrap_or(resource)).filter(|it| it.1 == subresource);
                let any = entries("*").filter(|it| it.1.is_none() || it.1 == subresource);
                named.chain(any).map(|(it, _)| *it).collect()
            }
        }
    }

    /// The rules of any role that allow the permission.
    pub fn rules_allowing(&self, Permission { verb, target }: &Permission) -> Vec<RuleOfRole<'a>> {
        let mut rules = self.rules_about(target);
        rules.retain(|(_, rule)| {
            rule.has_verb(verb) && has_group(rule, target) && has_name(rule, target)
        });
        rules
    }

    /// Each binding to a ServiceAccount or to a group of them, with each role that the binding gives.
    pub fn bound_roles(
        &self,
    ) -> impl Iterator<Item = (&'a BoundSubject<'a>, Option<usize>)> + use<'a> {
        let graph = self.graph;
        let bound = graph
            .bound_subjects
            .iter()
            .filter(|it| !matches!(it.subject, Subject::Unbound(..)));
        bound.flat_map(|it| {
            graph.role_sets[it.role_set]
                .iter()
                .map(move |source| (it, source.role))
        })
    }

    /// The access of an account that has this name in the cluster.
    pub fn access_of_user(&self, user: Account<'a>) -> Access<'_, 'a> {
        let unbuilt = self.environment.unbuilt;
        let defined = self.environment.all(Kind::ServiceAccount).collect_vec();
        let bound = self
            .graph
            .bound_subjects
            .iter()
            .filter_map(|it| it.subject.account());
        let all = bound.chain(defined.iter().map(|it| Account {
            namespace: it.namespace,
            name: it.name,
        }));
        let is_renamed = unbuilt.final_names.contains(user.name);
        let named =
            all.filter(|it| it.name == user.name || (is_renamed && user.name.contains(it.name)));
        let named = named.max_set_by_key(|it| it.name.len());
        let is_moved = |account: &Account| {
            let mut objects = defined.iter().filter(|it| it.name == account.name);
            account.namespace.is_none_or(is_variable)
                || objects.any(|it| {
                    it.namespace == account.namespace && unbuilt.changed_objects.contains(&it.id)
                })
        };
        let exact = named.iter().find(|it| it.namespace == user.namespace);
        let account = exact.or_else(|| named.iter().find(|it| is_moved(it)));
        self.access(account.copied().unwrap_or(user), user.namespace)
    }

    pub fn access(&self, account: Account<'a>, namespace: Option<&'a str>) -> Access<'_, 'a> {
        let subjects = Subject::Account(account).with_groups().collect_vec();
        let own = self
            .bound_roles()
            .filter(|(it, _)| subjects.contains(&it.subject));
        Access {
            rbac: self,
            account,
            namespace,
            bindings: own.map(|(binding, role)| (role, binding)).into_group_map(),
        }
    }
}

/// The ServiceAccount that a user such as `system:serviceaccount:ops:operator` is.
pub(super) fn account(user: &str) -> Option<Account<'_>> {
    Subject::parse("User", user)?.account()
}

pub(super) fn has_group(rule: &PolicyRule, target: &Target) -> bool {
    match target {
        Target::Resource { group, .. } => rule.has_group(group),
        Target::Url(_) => true,
    }
}

fn has_name(rule: &PolicyRule, target: &Target) -> bool {
    match target {
        Target::Resource {
            name: Some(name), ..
        } if rule.names.contains(&name.as_str()) => true,
        _ => rule.names.is_empty(),
    }
}

impl<'a> Access<'_, 'a> {
    pub fn role(&self, index: usize) -> &'a Role<'a> {
        &self.rbac.graph.roles[index]
    }

    /// Whether any binding names the account itself, and not only a group.
    pub fn is_bound(&self) -> bool {
        self.bindings
            .values()
            .flatten()
            .any(|it| it.subject.account().is_some())
    }

    /// A binding that gives the account the role where the request was made.
    pub fn binding_in(
        &self,
        role: Option<usize>,
        scope: &RequestScope,
    ) -> Option<&'a BoundSubject<'a>> {
        let covers = |binding: &&&BoundSubject| match (binding.scope, scope) {
            (Scope::Cluster, _) | (_, RequestScope::Unknown) => true,
            (Scope::Namespace(_), RequestScope::Cluster) => false,
            (Scope::Namespace(written), RequestScope::Namespace(requested)) => {
                let is_own = written.is_none() || written == self.account.namespace;
                Some(requested.as_str()) == if is_own { self.namespace } else { written }
            }
        };
        self.bindings.get(&role)?.iter().find(covers).copied()
    }
}
