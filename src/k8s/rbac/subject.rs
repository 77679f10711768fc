//! Reads the `subjects` of a binding, and matches them to ServiceAccounts.
//!
//! One ServiceAccount can be written in several ways. A Helm chart may leave the namespace out of
//! the ServiceAccount and set it in the binding, and kustomize may have added a name prefix to only
//! one of the two. [`Accounts`] resolves all of these to the same [`Account`].

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use crate::k8s::{Kind, Names, Object, PodTemplate, Resolver};

/// Where a role applies. `Cluster` sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope<'a> {
    Cluster,
    /// `None` is whichever namespace the deployer chooses.
    Namespace(Option<&'a str>),
}

impl<'a> Scope<'a> {
    pub fn new(is_cluster_wide: bool, namespace: Option<&'a str>) -> Self {
        if is_cluster_wide {
            Self::Cluster
        } else {
            Self::Namespace(namespace)
        }
    }
}

/// An identity that a controller may run as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject<'a> {
    /// `system:authenticated`: every ServiceAccount, and people too.
    Everyone,
    /// `system:serviceaccounts`, of one namespace or of all.
    Group(Option<&'a str>),
    Account(Account<'a>),
    /// The unknown controller of a role that nothing in the input binds, by the role's index and name.
    Unbound(usize, &'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Subject<'a> {
    /// The ServiceAccounts that the name of a `User` or a `Group` stands for, if any.
    pub fn parse(kind: &str, name: &'a str) -> Option<Self> {
        match (kind, name.splitn(4, ':').collect::<Vec<_>>().as_slice()) {
            ("User", ["system", "serviceaccount", namespace, name]) => {
                let namespace = Some(*namespace);
                Some(Self::Account(Account { namespace, name }))
            }
            ("Group", ["system", "serviceaccounts"]) => Some(Self::Group(None)),
            ("Group", ["system", "serviceaccounts", it]) => Some(Self::Group(Some(it))),
            ("Group", ["system", "authenticated"]) => Some(Self::Everyone),
            _ => None,
        }
    }

    pub fn account(self) -> Option<Account<'a>> {
        match self {
            Self::Account(account) => Some(account),
            _ => None,
        }
    }

    /// The name of the ServiceAccount, or of the unbound role.
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Account(Account { name, .. }) | Self::Unbound(_, name) => Some(name),
            Self::Everyone | Self::Group(_) => None,
        }
    }

    /// The subject, then each Group that contains it.
    pub fn with_groups(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |subject| match subject {
            Self::Account(account) => Some(Self::Group(account.namespace)),
            Self::Group(Some(_)) => Some(Self::Group(None)),
            Self::Group(None) => Some(Self::Everyone),
            Self::Everyone | Self::Unbound(..) => None,
        })
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everyone => write!(f, "Group system:authenticated"),
            Self::Group(None) => write!(f, "Group system:serviceaccounts"),
            Self::Group(Some(namespace)) => write!(f, "Group system:serviceaccounts:{namespace}"),
            Self::Account(Account { namespace, name }) => match namespace {
                Some(namespace) => write!(f, "ServiceAccount {namespace}/{name}"),
                None => write!(f, "ServiceAccount {name}"),
            },
            Self::Unbound(_, role) => write!(f, "a controller bound to {role}"),
        }
    }
}

/// Each entry of a binding's `subjects`: its kind, its name, and the ServiceAccounts that it means.
fn entries<'a>(
    binding: &Object<'a>,
) -> impl Iterator<Item = (&'a str, &'a str, Option<Subject<'a>>)> {
    binding.node.get("subjects").items().filter_map(|entry| {
        let (kind, name) = (entry.get("kind").as_str()?, entry.get("name").as_str()?);
        if kind != "ServiceAccount" {
            return Some((kind, name, Subject::parse(kind, name)));
        }
        let namespace = entry.get("namespace").as_str().filter(|it| !it.is_empty());
        let namespace = namespace.or(binding.namespace);
        let account = Account { namespace, name };
        Some((kind, name, Some(Subject::Account(account))))
    })
}

/// Resolves every way of writing one ServiceAccount to the same [`Account`].
pub(super) struct Accounts<'n, 'a> {
    pub names: Resolver<'n, 'a>,
    /// For each ServiceAccount object without a namespace, the namespaces that bindings give it.
    expected: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each name of a ServiceAccount in `subjects`, the namespaces that it is written with.
    bound: HashMap<&'a str, BTreeSet<Option<&'a str>>>,
}

impl<'n, 'a> Accounts<'n, 'a> {
    pub fn new(names: &'n Names<'a>, bindings: &[&'a Object<'a>]) -> Self {
        let mut accounts = Self {
            names: Resolver::new(names),
            expected: HashMap::new(),
            bound: HashMap::new(),
        };
        for binding in bindings {
            for written in entries(binding).filter_map(|(.., subject)| subject?.account()) {
                let bound = accounts.bound.entry(written.name).or_default();
                bound.insert(written.namespace);
                if let Some(namespace) = written.namespace
                    && let Some(object) = accounts.find(binding, written)
                    && object.namespace.is_none()
                {
                    let expected = accounts.expected.entry(object.name).or_default();
                    expected.insert(namespace);
                }
            }
        }
        accounts
    }

    /// The account that a ServiceAccount object defines.
    pub fn of(&self, object: &Object<'a>) -> Account<'a> {
        let name = object.name;
        let namespace = object.namespace.or_else(|| self.default_namespace(name));
        Account { namespace, name }
    }

    /// The account that a workload's pods run as. If neither the workload nor the ServiceAccount
    /// has a namespace, the bindings may give one.
    pub fn of_pods(&self, template: &PodTemplate<'a>) -> Account<'a> {
        let (namespace, name) = (template.object.namespace, template.account());
        let mut account = self.resolve(template.object, Account { namespace, name });
        account.namespace = account.namespace.or_else(|| only(self.bound.get(name)?)?);
        account
    }

    /// The account that the object `referrer` means by `written`.
    pub fn resolve(&self, referrer: &Object<'a>, written: Account<'a>) -> Account<'a> {
        let object = self.find(referrer, written);
        let mut account = object.map_or(written, |it| self.of(it));
        account.namespace = account.namespace.or(written.namespace);
        account
    }

    /// The controllers that a binding names, each with its scope, and the people that it names.
    pub fn subjects_of(
        &self,
        binding: &Object<'a>,
    ) -> (BTreeSet<(Subject<'a>, Scope<'a>)>, Vec<String>) {
        let (mut subjects, mut users) = (BTreeSet::new(), Vec::new());
        for (kind, name, mut subject) in entries(binding) {
            if matches!(subject, None | Some(Subject::Everyone)) {
                users.push(format!("{kind} {name}"));
            }
            let mut namespace = binding.namespace;
            if let Some(Subject::Account(account)) = &mut subject {
                *account = self.resolve(binding, *account);
                namespace = namespace.or(self.default_namespace(account.name));
            }
            let scope = Scope::new(!binding.is(Kind::RoleBinding), namespace);
            subjects.extend(subject.map(|it| (it, scope)));
        }
        (subjects, users)
    }

    /// The namespace that objects without one are deployed to. That is known if the ServiceAccount
    /// `name` is such an object, and all bindings give it the same namespace.
    fn default_namespace(&self, name: &str) -> Option<&'a str> {
        only(self.expected.get(name)?)
    }

    /// The ServiceAccount object that `referrer` means, unless several different ones match.
    fn find(&self, referrer: &Object<'a>, written: Account<'a>) -> Option<&'a Object<'a>> {
        let (kind, Account { namespace, name }) = (Kind::ServiceAccount, written);
        let found = self.names.resolve(referrer, kind, namespace, name);
        let (first, last) = found.first().zip(found.last())?;
        (first.identity() == last.identity()).then_some(first)
    }
}

fn only<T: Copy + Ord>(set: &BTreeSet<T>) -> Option<T> {
    set.first().copied().filter(|_| set.len() == 1)
}
