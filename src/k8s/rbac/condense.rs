//! Leaves out links that would only repeat what others show.
//!
//! A role may be bound in a thousand namespaces, or to a thousand accounts, and cover a thousand
//! CRDs. Whatever holds for a few that are bound alike holds for all, so the product is never made.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::duplicates::Duplicate;
use super::graph::{BoundSubject, RbacGraph};
use super::subject::{Account, Scope, Subject};
use crate::k8s::{Environment, HookLifetime, Kind, ObjectId, PodTemplate};
use crate::text::MOST_LISTED;

/// The accounts that are to be judged each by itself.
#[derive(Default)]
pub struct KeepAccounts<'n> {
    pub names: HashSet<&'n str>,
    /// Whether a workload makes its account one.
    pub by_workload: Option<fn(&PodTemplate) -> bool>,
}

/// The accounts that stand for some that are left out, with the number of those.
#[derive(Debug, Default)]
pub struct CollapsedAccounts<'a>(HashMap<Subject<'a>, usize>);

impl<'a> CollapsedAccounts<'a> {
    /// A subject in words, with those that it stands for.
    pub fn name(&self, subject: Subject<'a>) -> String {
        match self.0.get(&subject) {
            Some(count) => format!("{subject} and {count} more that are bound alike"),
            None => subject.to_string(),
        }
    }

    /// Takes in those of another environment.
    pub fn merge(&mut self, other: &Self) {
        for (subject, count) in &other.0 {
            let known = self.0.entry(*subject).or_default();
            *known = (*known).max(*count);
        }
    }
}

/// What a link gives: its reach, when its binding is there, and that binding if it has rivals.
type BindingKey = (usize, Option<HookLifetime>, Option<ObjectId>);

/// A scope, without the name of a namespace that nothing else tells from others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum NamespaceClass<'a> {
    Named(Scope<'a>),
    Home,
    Elsewhere,
}

pub(super) struct Condensed<'a> {
    pub kept: Vec<&'a BoundSubject<'a>>,
    pub left_out: HashSet<Subject<'a>>,
    pub collapsed: CollapsedAccounts<'a>,
}

impl<'a> Condensed<'a> {
    pub fn everything(graph: &'a RbacGraph<'a>) -> Self {
        Self {
            kept: graph.bound_subjects.iter().collect(),
            left_out: HashSet::new(),
            collapsed: CollapsedAccounts::default(),
        }
    }
}

pub(super) fn condense<'a>(
    graph: &'a RbacGraph<'a>,
    environment: &Environment<'a>,
    keep: &KeepAccounts,
) -> Condensed<'a> {
    let binding_keys = binding_keys(graph);
    // What a group has tells its members, and the namespaces where it has it, from all others.
    let mut special = HashSet::from([None]);
    for (subject, scope) in binding_keys
        .iter()
        .flat_map(|(who, all)| all.keys().map(move |it| (who, it)))
    {
        if let Subject::Group(namespace) = subject {
            special.insert(*namespace);
        }
        if let (Subject::Group(_) | Subject::Everyone, Scope::Namespace(namespace)) =
            (subject, scope)
        {
            special.insert(*namespace);
        }
    }
    let workloads = workloads(graph, environment, keep);

    let mut kept = HashSet::new();
    let mut classes: HashMap<_, Vec<_>> = HashMap::new();
    for (&subject, scopes) in &binding_keys {
        let account = match subject {
            Subject::Account(account) => Some(account),
            _ => None,
        };
        let home = account.and_then(|it| it.namespace);
        let mut pattern: BTreeMap<_, usize> = BTreeMap::new();
        for (&scope, binding_keys) in scopes {
            let namespace_class = match scope {
                Scope::Namespace(it) if it == home && !special.contains(&it) => {
                    NamespaceClass::Home
                }
                Scope::Namespace(it) if !special.contains(&it) => NamespaceClass::Elsewhere,
                _ => NamespaceClass::Named(scope),
            };
            // Two are enough to show that there are several.
            let count = pattern.entry((namespace_class, binding_keys)).or_default();
            if *count < 2 {
                *count += 1;
                kept.extend(
                    binding_keys
                        .iter()
                        .map(|binding_key| (subject, scope, *binding_key)),
                );
            }
        }
        let is_named = |it: &Account| {
            let mut names = graph.defined.get(it).into_iter().flat_map(|it| it.names());
            keep.names.contains(it.name) || names.any(|name| keep.names.contains(name))
        };
        if let Some(account) = account.filter(|it| !is_named(it)) {
            let class = (pattern, special.get(&home), workloads.get(&account));
            classes.entry(class).or_default().push(subject);
        }
    }

    let mut collapsed = HashMap::new();
    let mut left_out = HashSet::new();
    for class in classes.values().filter(|it| it.len() > MOST_LISTED) {
        collapsed.insert(class[MOST_LISTED - 1], class.len() - MOST_LISTED);
        left_out.extend(class[MOST_LISTED..].iter().copied());
    }
    let kept = graph.bound_subjects.iter().filter(|bound| {
        kept.remove(&(
            bound.subject,
            bound.scope,
            binding_key(bound, &graph.duplicates),
        )) && !left_out.contains(&bound.subject)
    });
    Condensed {
        kept: kept.collect(),
        left_out,
        collapsed: CollapsedAccounts(collapsed),
    }
}

fn binding_key(bound: &BoundSubject, duplicates: &HashMap<ObjectId, Duplicate>) -> BindingKey {
    let rivalled = bound
        .binding
        .filter(|it| duplicates.get(&it.id) == Some(&Duplicate::Conflicting));
    (
        bound.role_set,
        bound.binding.map(|it| it.lifetime),
        rivalled.map(|it| it.id),
    )
}

fn binding_keys<'a>(
    graph: &RbacGraph<'a>,
) -> BTreeMap<Subject<'a>, BTreeMap<Scope<'a>, BTreeSet<BindingKey>>> {
    let mut binding_keys: BTreeMap<_, BTreeMap<_, BTreeSet<_>>> = BTreeMap::new();
    for bound in &graph.bound_subjects {
        let scopes = binding_keys.entry(bound.subject).or_default();
        scopes
            .entry(bound.scope)
            .or_default()
            .insert(binding_key(bound, &graph.duplicates));
    }
    binding_keys
}

/// The kinds of workload that run as each account, and the very ones that are notable.
fn workloads<'a>(
    graph: &RbacGraph<'a>,
    environment: &Environment<'a>,
    keep: &KeepAccounts,
) -> HashMap<Account<'a>, BTreeSet<(Kind, Option<ObjectId>)>> {
    let mut workloads: HashMap<_, BTreeSet<_>> = HashMap::new();
    for template in environment.objects().flat_map(PodTemplate::all_in) {
        let own = keep
            .by_workload
            .is_some_and(|it| it(&template))
            .then_some(template.object.id);
        let account = graph.account_of(&template);
        workloads
            .entry(account)
            .or_default()
            .insert((template.kind, own));
    }
    workloads
}
