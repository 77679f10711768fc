//! Leaves out bindings that would only repeat what other bindings show.
//!
//! A role may cover a thousand CRDs and be bound in a thousand namespaces, or to a thousand
//! ServiceAccounts. Checking every pair would be too slow, and a grant that one of those accounts
//! lacks is lacked by all. So among namespaces with the same bindings two are kept, and among
//! accounts with the same bindings as many as a message lists.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::duplicates::Duplicate;
use super::graph::{BoundSubject, RbacGraph};
use super::subject::{Account, Scope, Subject};
use crate::k8s::{HookLifetime, Kind, ObjectId, PodTemplate};
use crate::text::MOST_LISTED;

/// The ServiceAccounts that must not be left out, even if many others have the same bindings.
#[derive(Default)]
pub struct KeepAccounts<'n> {
    pub names: HashSet<&'n str>,
    /// Keeps the account of each workload for which this returns true.
    pub by_workload: Option<fn(&PodTemplate) -> bool>,
}

impl KeepAccounts<'_> {
    fn has_name_of<'a>(&self, graph: &RbacGraph<'a>, account: Account<'a>) -> bool {
        let is_kept = |name: &str| self.names.contains(name);
        let object = graph.service_accounts.get(&account);
        is_kept(account.name) || object.is_some_and(|it| it.names().any(is_kept))
    }

    /// Two workloads with the same key do not make their accounts differ.
    fn workload_key(&self, workload: &PodTemplate) -> (Kind, Option<ObjectId>) {
        let is_kept = self.by_workload.is_some_and(|keeps| keeps(workload));
        (workload.kind, is_kept.then_some(workload.object.id))
    }
}

/// The ServiceAccounts that were left out.
#[derive(Debug, Default)]
pub struct CollapsedAccounts<'a> {
    pub(super) left_out: HashSet<Subject<'a>>,
    /// For an account that was kept, the number of left-out accounts that it stands for.
    counts: HashMap<Subject<'a>, usize>,
}

impl<'a> CollapsedAccounts<'a> {
    /// A subject as a message names it, with a count of the accounts that it stands for.
    pub fn name(&self, subject: Subject<'a>) -> String {
        match self.counts.get(&subject) {
            Some(count) => format!("{subject} and {count} more with the same bindings"),
            None => subject.to_string(),
        }
    }

    /// Adds the counts of another environment.
    pub fn merge(&mut self, other: &Self) {
        for (subject, count) in &other.counts {
            let known = self.counts.entry(*subject).or_default();
            *known = (*known).max(*count);
        }
    }
}

/// Bindings with equal keys give a subject the same permissions. The parts are the role set, the
/// binding's lifetime, and the binding itself if a conflicting duplicate may replace it.
type BindingKey = (usize, Option<HookLifetime>, Option<ObjectId>);

/// A scope, without the namespace's name where that name makes no difference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum NamespaceClass<'a> {
    Exact(Scope<'a>),
    /// The namespace of the ServiceAccount.
    Own,
    Other,
}

/// The bound subjects to keep, and the accounts that are left out.
pub(super) fn condense<'a>(
    graph: &'a RbacGraph<'a>,
    keep: &KeepAccounts,
) -> (Vec<&'a BoundSubject<'a>>, CollapsedAccounts<'a>) {
    let key_of = |bound: &BoundSubject| -> BindingKey {
        let is_conflicting = |id: &_| graph.duplicates.get(id) == Some(&Duplicate::Conflicting);
        let (id, lifetime) = bound.binding.map(|it| (it.id, it.lifetime)).unzip();
        (bound.role_set, lifetime, id.filter(is_conflicting))
    };
    let mut keys_by_subject: BTreeMap<_, BTreeMap<_, BTreeSet<_>>> = BTreeMap::new();
    // A namespace's name matters if a Group is bound there, or if the Group of its accounts is.
    let mut distinct = HashSet::from([None]);
    for bound @ &BoundSubject { subject, scope, .. } in &graph.bound_subjects {
        let by_scope = keys_by_subject.entry(subject).or_default();
        by_scope.entry(scope).or_default().insert(key_of(bound));
        if let Subject::Group(namespace) = subject {
            distinct.insert(namespace);
        }
        if let (Subject::Group(_) | Subject::Everyone, Scope::Namespace(it)) = (subject, scope) {
            distinct.insert(it);
        }
    }

    let mut kept = HashSet::new();
    let mut equal_accounts: HashMap<_, Vec<_>> = HashMap::new();
    for (&subject, by_scope) in &keys_by_subject {
        let own = subject.account().and_then(|it| it.namespace);
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for (&scope, keys) in by_scope {
            let class = match scope {
                Scope::Namespace(it) if !distinct.contains(&it) && it == own => NamespaceClass::Own,
                Scope::Namespace(it) if !distinct.contains(&it) => NamespaceClass::Other,
                _ => NamespaceClass::Exact(scope),
            };
            // Two namespaces are enough to show that there are several.
            let count = counts.entry((class, keys)).or_default();
            if *count < 2 {
                *count += 1;
                kept.extend(keys.iter().map(|key| (subject, scope, *key)));
            }
        }
        if matches!(subject, Subject::Account(account) if !keep.has_name_of(graph, account)) {
            let workloads = graph.workloads(subject).iter();
            let workloads: BTreeSet<_> = workloads.map(|it| keep.workload_key(it)).collect();
            let key = (counts, distinct.get(&own), workloads);
            equal_accounts.entry(key).or_default().push(subject);
        }
    }

    let (mut left_out, mut counts) = (HashSet::new(), HashMap::new());
    for accounts in equal_accounts.values().filter(|it| it.len() > MOST_LISTED) {
        counts.insert(accounts[MOST_LISTED - 1], accounts.len() - MOST_LISTED);
        left_out.extend(&accounts[MOST_LISTED..]);
    }
    let kept = graph.bound_subjects.iter().filter(|it| {
        kept.remove(&(it.subject, it.scope, key_of(it))) && !left_out.contains(&it.subject)
    });
    (kept.collect(), CollapsedAccounts { left_out, counts })
}
