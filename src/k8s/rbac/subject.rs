//! Whom a binding is for, and where.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use crate::k8s::{Kind, Names, Object, PodTemplate, Resolver};
use crate::yaml::Node;

/// Where a role applies. The wider sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope<'a> {
    Cluster,
    /// `None` is whichever namespace the deployer chooses.
    Namespace(Option<&'a str>),
}

/// Something that a controller may run as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject<'a> {
    /// `system:authenticated`: every ServiceAccount, and people too.
    Everyone,
    /// `system:serviceaccounts`, of one namespace or of all.
    Group(Option<&'a str>),
    Account(Account<'a>),
    /// Whoever will be given the role of this index, which nothing here binds.
    Unbound(usize, &'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Subject<'a> {
    /// The name of the account, or of the role that stands for one.
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Account(Account { name, .. }) | Self::Unbound(_, name) => Some(name),
            Self::Everyone | Self::Group(_) => None,
        }
    }

    /// Itself, and each group that it is in.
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
            Self::Unbound(_, role) => write!(f, "whoever is given {role}"),
        }
    }
}

/// Reads one entry of a binding's `subjects`: what it means to controllers, and to people.
pub(super) fn read<'a>(
    binding: &Object<'a>,
    entry: Node<'a>,
) -> (Option<Subject<'a>>, Option<String>) {
    let (Some(kind), Some(name)) = (entry.get("kind").as_str(), entry.get("name").as_str()) else {
        return (None, None);
    };
    let subject = if kind == "ServiceAccount" {
        let namespace = entry.get("namespace").as_str().filter(|it| !it.is_empty());
        let namespace = namespace.or(binding.namespace);
        Some(Subject::Account(Account { namespace, name }))
    } else {
        named(kind, name)
    };
    let is_people = subject.is_none_or(|subject| subject == Subject::Everyone);
    (subject, is_people.then(|| format!("{kind} {name}")))
}

/// The controllers that the name of a `User` or a `Group` stands for.
pub(super) fn named<'a>(kind: &str, name: &'a str) -> Option<Subject<'a>> {
    Some(
        match (kind, name.splitn(4, ':').collect::<Vec<_>>().as_slice()) {
            ("User", ["system", "serviceaccount", namespace, name]) => Subject::Account(Account {
                namespace: Some(namespace),
                name,
            }),
            ("Group", ["system", "serviceaccounts"]) => Subject::Group(None),
            ("Group", ["system", "serviceaccounts", namespace]) => Subject::Group(Some(namespace)),
            ("Group", ["system", "authenticated"]) => Subject::Everyone,
            _ => return None,
        },
    )
}

/// Gives every spelling of one ServiceAccount the same [`Account`].
pub(super) struct Accounts<'n, 'a> {
    names: Resolver<'n, 'a>,
    /// For each ServiceAccount that has no namespace, those in which bindings expect it.
    expected: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each name, the namespaces in which bindings have an account of that name.
    bound: HashMap<&'a str, BTreeSet<Option<&'a str>>>,
}

impl<'n, 'a> Accounts<'n, 'a> {
    pub fn new(names: &'n Names<'a>, bindings: &[&'a Object<'a>]) -> Self {
        let names = Resolver::new(names);
        let mut expected: HashMap<_, BTreeSet<_>> = HashMap::new();
        let mut bound: HashMap<_, BTreeSet<_>> = HashMap::new();
        for binding in bindings {
            for entry in binding.node.get("subjects").items() {
                let (Some(Subject::Account(written)), _) = read(binding, entry) else {
                    continue;
                };
                bound
                    .entry(written.name)
                    .or_default()
                    .insert(written.namespace);
                if let Some(namespace) = written.namespace
                    && let Some(object) = find(&names, binding, written)
                    && object.namespace.is_none()
                {
                    expected.entry(object.name).or_default().insert(namespace);
                }
            }
        }
        Self {
            names,
            expected,
            bound,
        }
    }

    pub fn of(&self, object: &Object<'a>) -> Account<'a> {
        Account {
            namespace: object
                .namespace
                .or_else(|| self.default_namespace(object.name)),
            name: object.name,
        }
    }

    /// Where objects without a namespace go, if the ServiceAccount of this name is one of them and
    /// the bindings agree on where it is.
    pub fn default_namespace(&self, name: &str) -> Option<&'a str> {
        let expected = self.expected.get(name).filter(|it| it.len() == 1)?;
        expected.first().copied()
    }

    /// The account that pods run as. If neither they nor it have a namespace, bindings may.
    pub fn of_pods(&self, template: &PodTemplate<'a>) -> Account<'a> {
        let (namespace, name) = (template.object.namespace, template.account());
        let account = self.resolve(template.object, Account { namespace, name });
        let bound = self
            .bound
            .get(name)
            .filter(|it| it.len() == 1)
            .and_then(BTreeSet::first);
        Account {
            namespace: account.namespace.or(bound.copied().flatten()),
            ..account
        }
    }

    pub fn resolve(&self, referrer: &Object<'a>, written: Account<'a>) -> Account<'a> {
        let account = find(&self.names, referrer, written).map_or(written, |it| self.of(it));
        Account {
            namespace: account.namespace.or(written.namespace),
            ..account
        }
    }
}

fn find<'a>(
    names: &Resolver<'_, 'a>,
    referrer: &Object<'a>,
    written: Account<'a>,
) -> Option<&'a Object<'a>> {
    let found = names.resolve(
        referrer,
        Kind::ServiceAccount,
        written.namespace,
        written.name,
    );
    let (first, last) = found.first().zip(found.last())?;
    (first.identity() == last.identity()).then_some(first)
}
