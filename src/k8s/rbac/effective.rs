//! Every way in which a role's rules reach a subject.

use std::collections::{BTreeMap, HashMap};

use super::condense::{self, CollapsedAccounts, Condensed, KeepAccounts};
use super::duplicates::Duplicate;
use super::graph::RbacGraph;
use super::role::{PolicyRule, Role};
use super::subject::{Account, Scope, Subject};
use crate::k8s::{Environment, Kind, Object, ObjectId, PodTemplate};

/// One way in which a role's rules reach a subject.
#[derive(Debug)]
pub struct EffectiveBinding<'a> {
    pub subject: Subject<'a>,
    pub scope: Scope<'a>,
    /// Whether OLM widens it to the cluster in some install modes, though not in all.
    pub olm_may_make_cluster_wide: bool,
    /// An index into [`EffectiveRbac::roles()`]; `None` for the built-in `cluster-admin`.
    pub role: Option<usize>,
    /// The objects that must all be deployed for it to exist, from the role to the binding.
    pub objects: Vec<&'a Object<'a>>,
}

impl EffectiveBinding<'_> {
    /// Whether it is there while the operator runs.
    pub fn is_permanent(&self) -> bool {
        self.objects.iter().all(|object| object.is_permanent())
    }

    /// The ClusterServiceVersion that it comes with.
    pub fn csv(&self) -> Option<ObjectId> {
        let object = self.objects[0];
        object.is(Kind::ClusterServiceVersion).then_some(object.id)
    }

    /// Whether no cluster has both, as they come with different releases or with twins.
    pub fn excludes(&self, other: &Self) -> bool {
        let csvs = self.csv().zip(other.csv());
        let are_duplicates = |left: &Object, right: &Object| {
            left.id != right.id && left.identity() == right.identity()
        };
        csvs.is_some_and(|(left, right)| left != right)
            || self.objects.iter().any(|left| {
                other
                    .objects
                    .iter()
                    .any(|right| are_duplicates(left, right))
            })
    }
}

#[derive(Debug)]
pub struct EffectiveRbac<'a> {
    graph: &'a RbacGraph<'a>,
    pub bindings: Vec<EffectiveBinding<'a>>,
    /// Every ServiceAccount that is defined or bound, with its object if it is here.
    pub accounts: BTreeMap<Account<'a>, Option<&'a Object<'a>>>,
    pub collapsed: CollapsedAccounts<'a>,
    /// The indices of each subject's own accesses.
    by_subject: HashMap<Subject<'a>, Vec<usize>>,
}

impl<'a> EffectiveRbac<'a> {
    pub fn new(graph: &'a RbacGraph<'a>) -> Self {
        Self::expand(graph, Condensed::everything(graph))
    }

    /// With only a few of the namespaces, and of the accounts, that are bound alike.
    pub fn condensed(
        graph: &'a RbacGraph<'a>,
        environment: &Environment<'a>,
        keep: &KeepAccounts,
    ) -> Self {
        Self::expand(graph, condense::condense(graph, environment, keep))
    }

    fn expand(
        graph: &'a RbacGraph<'a>,
        Condensed {
            kept,
            left_out,
            collapsed,
        }: Condensed<'a>,
    ) -> Self {
        let mut bindings = Vec::new();
        let mut by_subject: HashMap<_, Vec<_>> = HashMap::new();
        let defined = graph
            .defined
            .iter()
            .filter(|(it, _)| !left_out.contains(&Subject::Account(**it)));
        let mut accounts: BTreeMap<_, _> =
            defined.map(|(it, object)| (*it, Some(*object))).collect();
        for bound in kept {
            if let Subject::Account(account) = bound.subject {
                accounts.entry(account).or_default();
            }
            for source in &graph.role_sets[bound.role_set] {
                by_subject
                    .entry(bound.subject)
                    .or_default()
                    .push(bindings.len());
                bindings.push(EffectiveBinding {
                    subject: bound.subject,
                    scope: bound.scope,
                    olm_may_make_cluster_wide: bound.olm_may_make_cluster_wide,
                    role: source.role,
                    objects: bound.objects(source).collect(),
                });
            }
        }
        Self {
            graph,
            bindings,
            accounts,
            collapsed,
            by_subject,
        }
    }

    pub fn roles(&self) -> &[Role<'a>] {
        &self.graph.roles
    }

    pub fn role(&self, binding: &EffectiveBinding) -> Option<&Role<'a>> {
        binding.role.map(|index| &self.roles()[index])
    }

    pub fn rules(&self, binding: &EffectiveBinding) -> &[PolicyRule<'a>] {
        self.graph.rules(binding.role)
    }

    /// Whoever may run a controller. A group stands for its members, and for itself only if none
    /// of them is known.
    pub fn subjects(&self) -> impl Iterator<Item = Subject<'a>> {
        let is_other = |it: &Subject<'a>| {
            !matches!(it, Subject::Account(_) | Subject::Everyone)
                && self.members(*it).next().is_none()
        };
        let accounts = self.accounts.keys().copied().map(Subject::Account);
        accounts.chain(self.by_subject.keys().copied().filter(is_other))
    }

    /// The indices of the accesses that reach a subject, also through its groups.
    pub fn bindings_of(&self, subject: Subject<'a>) -> impl Iterator<Item = usize> {
        subject
            .with_groups()
            .filter_map(|it| self.by_subject.get(&it))
            .flatten()
            .copied()
    }

    pub fn account_of(&self, template: &PodTemplate<'a>) -> Account<'a> {
        self.graph.account_of(template)
    }

    /// The known ServiceAccounts in a group. Any other subject has none.
    pub fn members(&self, subject: Subject<'a>) -> impl Iterator<Item = Subject<'a>> {
        let group = match subject {
            Subject::Group(namespace) => Some(namespace),
            _ => None,
        };
        group.into_iter().flat_map(|namespace| {
            let accounts = self.accounts.range(
                Account {
                    namespace,
                    name: "",
                }..,
            );
            accounts
                .map(|(account, _)| *account)
                .take_while(move |account| namespace.is_none() || account.namespace == namespace)
                .map(Subject::Account)
        })
    }

    pub(super) fn duplicates(&self, object: &Object) -> Option<Duplicate> {
        self.graph.duplicates.get(&object.id).copied()
    }
}
