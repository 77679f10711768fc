//! Lists every role that each subject has, with aggregation expanded.
//!
//! If a ClusterRoleBinding gives the ServiceAccount `operator` the ClusterRole `manager`, and
//! `widgets` is aggregated into `manager`, then `operator` has an [`EffectiveBinding`] for each of
//! the two roles.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::condense::{CollapsedAccounts, KeepAccounts, condense};
use super::graph::{BoundSubject, RbacGraph, RuleSource};
use super::role::{PolicyRule, Role};
use super::subject::{Account, Scope, Subject};
use crate::k8s::{Kind, Object, ObjectId};

/// A rule allows every combination of its `apiGroups`, `resources` and `resourceNames`, so a short
/// rule can stand for more than memory holds. This limits their sum over all effective bindings.
pub const MAX_COMBINATIONS: usize = 500_000;

/// A rule with up to this many combinations does not count towards [`MAX_COMBINATIONS`].
const MAX_UNCOUNTED_COMBINATIONS: usize = 1_000;

/// One role that one subject has in one scope.
#[derive(Clone, Copy, Debug)]
pub struct EffectiveBinding<'a> {
    /// The position in [`EffectiveRbac::bindings`].
    pub index: usize,
    pub subject: Subject<'a>,
    pub scope: Scope<'a>,
    /// `None` for the built-in `cluster-admin`.
    pub role: Option<&'a Role<'a>>,
    bound: &'a BoundSubject<'a>,
    source: &'a RuleSource<'a>,
}

impl<'a> EffectiveBinding<'a> {
    /// The objects that must all be deployed for the subject to have the role, the role first.
    pub fn objects(&self) -> impl Iterator<Item = &'a Object<'a>> + use<'a> {
        let roles = self.source.objects.iter().copied();
        roles.chain(self.bound.binding)
    }

    /// False if the role or the binding is a Helm or Argo CD hook, and so is gone while the operator runs.
    pub fn is_permanent(&self) -> bool {
        self.objects().all(Object::is_permanent)
    }

    /// Whether the role applies to cluster-scoped resources, at least in one OLM install mode.
    pub fn may_be_cluster_wide(&self) -> bool {
        self.scope == Scope::Cluster || self.bound.olm_may_make_cluster_wide
    }

    /// The ClusterServiceVersion that defines the role, if one does.
    pub fn csv(&self) -> Option<ObjectId> {
        let object = self.role?.object;
        object.is(Kind::ClusterServiceVersion).then_some(object.id)
    }

    /// Whether no cluster can have both bindings, because each comes from a different
    /// ClusterServiceVersion, or from a different copy of one object.
    pub fn excludes(&self, other: &Self) -> bool {
        let is_replaced = |own: &Object| {
            let mut others = other.objects();
            others.any(|it| it.id != own.id && it.identity() == own.identity())
        };
        let csvs = self.csv().zip(other.csv());
        csvs.is_some_and(|(left, right)| left != right) || self.objects().any(is_replaced)
    }
}

#[derive(Debug)]
pub struct EffectiveRbac<'a> {
    pub graph: &'a RbacGraph<'a>,
    pub bindings: Vec<EffectiveBinding<'a>>,
    /// Every ServiceAccount that is defined or bound, with its object if the input has one.
    pub accounts: BTreeMap<Account<'a>, Option<&'a Object<'a>>>,
    pub collapsed: CollapsedAccounts<'a>,
    /// The indices of the bindings that name each subject.
    by_subject: HashMap<Subject<'a>, Vec<usize>>,
}

impl<'a> EffectiveRbac<'a> {
    pub fn new(graph: &'a RbacGraph<'a>) -> Self {
        let all = graph.bound_subjects.iter().collect();
        Self::expand(graph, all, CollapsedAccounts::default())
    }

    /// For speed, keeps a sample of the namespaces and ServiceAccounts that have identical bindings.
    pub fn condensed(graph: &'a RbacGraph<'a>, keep: &KeepAccounts) -> Self {
        let (kept, collapsed) = condense(graph, keep);
        Self::expand(graph, kept, collapsed)
    }

    fn expand(
        graph: &'a RbacGraph<'a>,
        bound_subjects: Vec<&'a BoundSubject<'a>>,
        collapsed: CollapsedAccounts<'a>,
    ) -> Self {
        let (mut accounts, mut bindings) = (BTreeMap::new(), Vec::new());
        for (&account, &object) in &graph.service_accounts {
            if !collapsed.left_out.contains(&Subject::Account(account)) {
                accounts.insert(account, Some(object));
            }
        }
        for bound in bound_subjects {
            if let Subject::Account(account) = bound.subject {
                accounts.entry(account).or_default();
            }
            for source in &graph.role_sets[bound.role_set] {
                bindings.push(EffectiveBinding {
                    index: bindings.len(),
                    subject: bound.subject,
                    scope: bound.scope,
                    role: source.role.map(|it| &graph.roles[it]),
                    bound,
                    source,
                });
            }
        }
        let subjects = bindings.iter().map(|it| (it.subject, it.index));
        Self {
            graph,
            by_subject: subjects.into_group_map(),
            bindings,
            accounts,
            collapsed,
        }
    }

    pub fn rules(&self, binding: &EffectiveBinding) -> &'a [PolicyRule<'a>] {
        self.graph.rules(binding.source.role)
    }

    /// Every subject that may run a controller. A Group is listed only if none of its
    /// ServiceAccounts is known.
    pub fn subjects(&self) -> impl Iterator<Item = Subject<'a>> {
        let is_other = |it: &Subject<'a>| {
            !matches!(it, Subject::Account(_) | Subject::Everyone)
                && self.members(*it).next().is_none()
        };
        let accounts = self.accounts.keys().copied().map(Subject::Account);
        accounts.chain(self.by_subject.keys().copied().filter(is_other))
    }

    /// The bindings of a subject and of the Groups that it is in.
    pub fn bindings_of(&self, subject: Subject<'a>) -> impl Iterator<Item = &EffectiveBinding<'a>> {
        let subjects = subject.with_groups();
        let indices = subjects.filter_map(|it| self.by_subject.get(&it)).flatten();
        indices.map(|it| &self.bindings[*it])
    }

    /// The known ServiceAccounts in a [`Subject::Group`]. Any other subject has no members.
    pub fn members(&self, subject: Subject<'a>) -> impl Iterator<Item = Subject<'a>> {
        let group = match subject {
            Subject::Group(namespace) => Some(namespace),
            _ => None,
        };
        group.into_iter().flat_map(|namespace| {
            let name = "";
            let accounts = self.accounts.range(Account { namespace, name }..);
            accounts
                .take_while(move |(it, _)| namespace.is_none() || it.namespace == namespace)
                .map(|(it, _)| Subject::Account(*it))
        })
    }

    /// The role with the most combinations, if the bound roles exceed [`MAX_COMBINATIONS`].
    pub fn role_over_limit(&self) -> Option<&'a Role<'a>> {
        let weight = |role: &Role| {
            let counts = role.rules.iter().map(PolicyRule::combinations);
            let large = counts.filter(|it| *it > MAX_UNCOUNTED_COMBINATIONS);
            large.fold(0, usize::saturating_add)
        };
        let weights = self.graph.roles.iter().map(weight).collect_vec();
        let roles = || self.bindings.iter().filter_map(|it| it.role);
        let total = roles().fold(0, |sum, it| weights[it.index].saturating_add(sum));
        let heaviest = roles().max_by_key(|it| weights[it.index]);
        heaviest.filter(|_| total > MAX_COMBINATIONS)
    }
}
