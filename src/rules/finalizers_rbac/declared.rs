//! Finds the controller and the role for an entry of the `owners` setting.

use std::collections::{BTreeMap, BTreeSet};

use super::{Need, preference};
use crate::bundle::rbac::{Access, Rbac, Rule, Scope, Subject};
use crate::bundle::{Bundle, GroupResource};
use crate::settings::Owner;

/// How much a rule has to do with a resource. The closest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    Writes,
    Touches,
    SharesGroup,
    Unrelated,
}

impl Closeness {
    fn of_rule(rule: &Rule, owner: GroupResource) -> Self {
        let is_named = |(resource, _)| resource == owner.resource;
        if !rule.has_group(owner.group) {
            Self::Unrelated
        } else if rule.covers(owner) && rule.writes() {
            Self::Writes
        } else if rule.covers(owner) || rule.resources().any(is_named) {
            Self::Touches
        } else {
            Self::SharesGroup
        }
    }

    fn of(rbac: &Rbac, access: &Access, owner: GroupResource) -> Self {
        let rules = rbac.rules(access).iter();
        (rules.map(|rule| Self::of_rule(rule, owner)).min()).unwrap_or(Self::Unrelated)
    }
}

/// One need for each environment that the controller is in, or why there is no one controller.
pub(super) fn needs<'a>(bundle: &Bundle<'a>, entry: &'a Owner) -> Result<Vec<Need<'a>>, String> {
    let (rbac, owner) = (&bundle.rbac, entry.resource());
    let controllers = controllers(rbac, entry)?;
    // A grant to a shared role makes all who share it fit, and must not fail the next run.
    if controllers.len() > 1 && all_have_the_grant(rbac, &controllers, owner) {
        return Ok(Vec::new());
    }

    let mut needs: Vec<Need> = Vec::new();
    for controller in &controllers {
        let before = needs.len();
        for (index, access) in candidates(bundle, *controller, owner) {
            let is_elsewhere =
                |need: &Need| rbac.are_alternatives(access, &rbac.accesses[need.access]);
            if needs.iter().all(is_elsewhere) {
                let names = names(rbac, access, owner);
                needs.push(Need {
                    access: index,
                    owner,
                    names,
                });
            }
        }
        // Several are one controller only if each has the same name in its own environment.
        if needs.len() == before || controller.name() != controllers[0].name() {
            return Err(refusal(entry, "fits several controllers", &controllers));
        }
    }
    Ok(needs)
}

/// The accesses of a controller, with the one that best suits the grant first.
fn candidates<'b, 'a>(
    bundle: &'b Bundle<'a>,
    controller: Subject<'a>,
    owner: GroupResource<'a>,
) -> Vec<(usize, &'b Access<'a>)> {
    let rbac = &bundle.rbac;
    let mut candidates: Vec<_> = (rbac.accesses.iter().enumerate())
        .filter(|(_, access)| is_writable(rbac, access))
        .filter(|(_, access)| controller.with_groups().any(|it| it == access.subject))
        .collect();
    candidates.sort_by_cached_key(|(_, access)| {
        let is_useless = access.scope != Scope::Cluster && bundle.is_cluster_scoped(owner);
        let closeness = Closeness::of(rbac, access, owner);
        // A group's role would give the grant to every other member as well.
        let is_shared = access.subject != controller;
        let is_narrow = access.scope != Scope::Cluster;
        (
            is_useless,
            closeness,
            is_narrow,
            is_shared,
            preference(rbac.role(access)),
            access.scope,
        )
    });
    candidates
}

fn all_have_the_grant(rbac: &Rbac, controllers: &[Subject], owner: GroupResource) -> bool {
    let is_grant = |rule: &Rule| {
        rule.has_verb("update")
            && rule.has_group(owner.group)
            && rule
                .resources()
                .any(|it| it == (owner.resource, Some("finalizers")))
    };
    let granted: BTreeSet<_> = (rbac.accesses.iter())
        .filter(|access| rbac.rules(access).iter().any(is_grant))
        .map(|access| access.subject)
        .collect();
    (controllers.iter()).all(|controller| controller.with_groups().any(|it| granted.contains(&it)))
}

fn is_writable(rbac: &Rbac, access: &Access) -> bool {
    access.subject != Subject::Everyone && rbac.role(access).is_none_or(|role| role.is_literal)
}

/// The controllers that fit an entry best, which are at least one.
fn controllers<'a>(rbac: &Rbac<'a>, entry: &Owner) -> Result<Vec<Subject<'a>>, String> {
    let owner = entry.resource();
    let mut own: BTreeMap<Subject, Closeness> = BTreeMap::new();
    for access in rbac.accesses.iter().filter(|it| is_writable(rbac, it)) {
        let closest = own.entry(access.subject).or_insert(Closeness::Unrelated);
        *closest = Closeness::of(rbac, access, owner).min(*closest);
    }
    // A group stands for its members, and for itself only if none of them is known.
    let accounts = rbac.accounts.keys().copied().map(Subject::Account);
    let others = own
        .keys()
        .copied()
        .filter(|it| rbac.members(*it).next().is_none());
    let controllers: BTreeMap<_, _> = (accounts.chain(others))
        .filter_map(|it| Some((it, *it.with_groups().filter_map(|it| own.get(&it)).min()?)))
        .collect();

    let closest = controllers.values().min();
    let matches: Vec<_> = (controllers.iter())
        .filter(|(subject, closeness)| match entry.account() {
            Some((namespace, name)) => is_called(rbac, **subject, namespace, name),
            None => Some(*closeness) == closest,
        })
        .map(|(subject, _)| *subject)
        .collect();
    if controllers.is_empty() {
        Err(format!(
            "owners: `{entry}` has no controller to go to, as no role here reaches a \
             ServiceAccount. Include the operator's RBAC, or remove the entry."
        ))
    } else if matches.is_empty() {
        let all: Vec<_> = controllers.into_keys().collect();
        Err(refusal(entry, "names none of the controllers here", &all))
    } else {
        Ok(matches)
    }
}

fn refusal(entry: &Owner, problem: &str, controllers: &[Subject]) -> String {
    let names: BTreeSet<_> = controllers.iter().map(Subject::to_string).collect();
    format!(
        "owners: `{entry}` {problem}: {}. Name one, as in `{}=namespace/serviceaccount`.",
        Vec::from_iter(names).join(", "),
        entry.resource()
    )
}

/// Whether a ServiceAccount has this name now, or had it before kustomize renamed it.
fn is_called(rbac: &Rbac, subject: Subject, namespace: Option<&str>, name: &str) -> bool {
    let Subject::Account(account) = subject else {
        return false;
    };
    let object = rbac.accounts[&account];
    let has_name = account.name == name || object.is_some_and(|it| it.names().any(|it| it == name));
    let has_namespace = namespace.is_none()
        || account.namespace.is_none()
        || account.namespace == namespace
        || object.is_some_and(|it| it.namespaces().any(|it| it == namespace));
    has_name && has_namespace
}

/// The names to which the role's access to the owner is limited, if it is.
fn names<'a>(rbac: &Rbac<'a>, access: &Access, owner: GroupResource) -> Vec<&'a str> {
    let closest = Closeness::of(rbac, access, owner);
    let rules =
        || (rbac.rules(access).iter()).filter(|it| Closeness::of_rule(it, owner) == closest);
    if closest > Closeness::Touches || rules().any(|rule| rule.names.is_empty()) {
        return Vec::new();
    }
    let names: BTreeSet<_> = rules().flat_map(|rule| &rule.names).copied().collect();
    names.into_iter().collect()
}
