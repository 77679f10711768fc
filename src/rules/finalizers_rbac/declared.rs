//! Finds the controller and the role for an entry of the `owners` setting.

use std::collections::{BTreeMap, BTreeSet};

use super::code;
use super::required_grant::{Certainty, EnvironmentRbac, RequiredGrant, preference};
use crate::finding::Severity;
use crate::k8s::GroupResource;
use crate::k8s::rbac::{EffectiveBinding, EffectiveRbac, PolicyRule, Scope, Subject};
use crate::rules::defect::Defect;
use crate::settings::Owner;
use crate::text::join_truncated;

/// How much a rule has to do with a resource. The closest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Closeness {
    Writes,
    Touches,
    SharesGroup,
    Unrelated,
}

impl Closeness {
    fn of_rule(rule: &PolicyRule, owner: GroupResource) -> Self {
        let is_named = |(resource, _)| resource == owner.resource;
        // Such a grant may be ours, for another need, and must not sway the next run.
        let is_limited_grant = !rule.names.is_empty() && is_only_for_finalizers(rule);
        if !rule.has_group(owner.group) || is_limited_grant {
            Self::Unrelated
        } else if rule.covers(owner) && rule.writes() {
            Self::Writes
        } else if rule.covers(owner) || rule.resources().any(is_named) {
            Self::Touches
        } else {
            Self::SharesGroup
        }
    }

    fn of(rbac: &EffectiveRbac, binding: &EffectiveBinding, owner: GroupResource) -> Self {
        let rules = rbac.rules(binding).iter();
        rules
            .map(|rule| Self::of_rule(rule, owner))
            .min()
            .unwrap_or(Self::Unrelated)
    }
}

/// The needs in each install that the controller is in, or why there is no one controller.
pub(super) fn needs<'a>(
    installs: &[EnvironmentRbac<'_, 'a>],
    entry: &'a Owner,
) -> Result<Vec<Vec<RequiredGrant<'a>>>, Box<Defect<'a>>> {
    let owner = entry.resource();
    let chosen = choose(installs, entry)?;
    let all: BTreeSet<_> = chosen.iter().flatten().copied().collect();
    let pairs = || installs.iter().zip(&chosen);
    // Several are one controller only if each has the same name in its own environment.
    let names: BTreeSet<_> = all.iter().map(|it| it.name()).collect();
    let needs = pairs().map(|(install, chosen)| needs_in(install, chosen, owner));
    if let Some(needs) = needs.collect::<Option<_>>().filter(|_| names.len() == 1) {
        return Ok(needs);
    }
    // A grant to a shared role makes all who share it fit, and must not fail the next run.
    let granted = pairs().map(|(install, chosen)| {
        let granted = chosen.iter().map(|it| granted(install, *it, owner));
        granted.collect::<Option<_>>()
    });
    granted
        .collect::<Option<_>>()
        .ok_or_else(|| refusal(entry, "fits several controllers", &all))
}

/// `None` if two of the controllers can be in one cluster.
fn needs_in<'a>(
    install: &EnvironmentRbac<'_, 'a>,
    controllers: &[Subject<'a>],
    owner: GroupResource<'a>,
) -> Option<Vec<RequiredGrant<'a>>> {
    let bindings = &install.rbac.bindings;
    let mut needs: Vec<RequiredGrant> = Vec::new();
    for &controller in controllers {
        let before = needs.len();
        let candidates = candidates(install, controller, owner);
        for &binding in &candidates {
            if needs
                .iter()
                .all(|need| bindings[binding].excludes(&bindings[need.binding]))
            {
                let beside = candidates
                    .iter()
                    .filter(|it| **it == binding || !bindings[**it].excludes(&bindings[binding]));
                let names = names(&install.rbac, beside.map(|it| &bindings[*it]), owner);
                needs.push(named(controller, binding, owner, names));
            }
        }
        (needs.len() > before).then_some(())?;
    }
    Some(needs)
}

fn named<'a>(
    controller: Subject<'a>,
    binding: usize,
    owner: GroupResource<'a>,
    names: Vec<&'a str>,
) -> RequiredGrant<'a> {
    RequiredGrant {
        controller,
        binding,
        owner,
        names,
        certainty: Certainty::STATED,
        is_wildcard: false,
        is_local: false,
    }
}

/// The indices of a controller's accesses, with the one that best suits the grant first.
fn candidates<'a>(
    install: &EnvironmentRbac<'_, 'a>,
    controller: Subject<'a>,
    owner: GroupResource<'a>,
) -> Vec<usize> {
    let rbac = &install.rbac;
    let mut candidates: Vec<_> = rbac
        .bindings_of(controller)
        .filter(|it| is_writable(rbac, &rbac.bindings[*it]))
        .collect();
    let is_usable = |index: usize| {
        (
            !install.scope_covers(index, owner),
            !rbac.bindings[index].is_permanent(),
        )
    };
    let fit = |index: usize| {
        let binding = &rbac.bindings[index];
        (
            Closeness::of(rbac, binding, owner),
            binding.scope != Scope::Cluster,
        )
    };
    // The access that comes closest to the owner shows where the grant is needed.
    let closest = candidates
        .iter()
        .min_by_key(|it| (is_usable(**it), fit(**it), rbac.bindings[**it].scope));
    let needed = closest.map(|it| rbac.bindings[*it].scope);
    candidates.sort_by_cached_key(|&index| {
        let binding = &rbac.bindings[index];
        (
            is_usable(index),
            binding.scope != Scope::Cluster && Some(binding.scope) != needed,
            !install.can_grant(index),
            Some(binding.scope) != needed,
            install.is_shared(index, controller),
            fit(index),
            preference(rbac.role(binding)),
            binding.scope,
        )
    });
    candidates
}

/// A need that a rule for the finalizers meets already, if the controller has such a rule.
fn granted<'a>(
    install: &EnvironmentRbac<'_, 'a>,
    controller: Subject<'a>,
    owner: GroupResource<'a>,
) -> Option<RequiredGrant<'a>> {
    let rbac = &install.rbac;
    rbac.bindings_of(controller).find_map(|binding| {
        let is_grant = |rule: &&PolicyRule| {
            rule.has_verb("update")
                && rule.has_group(owner.group)
                && rule
                    .resources()
                    .any(|it| it == (owner.resource, Some("finalizers")))
        };
        let grant = rbac.rules(&rbac.bindings[binding]).iter().find(is_grant)?;
        Some(named(controller, binding, owner, grant.names.clone()))
    })
}

fn is_only_for_finalizers(rule: &PolicyRule) -> bool {
    rule.resources().all(|(_, sub)| sub == Some("finalizers"))
}

fn is_writable(rbac: &EffectiveRbac, binding: &EffectiveBinding) -> bool {
    binding.subject != Subject::Everyone
        && rbac.role(binding).is_none_or(|role| !role.is_aggregated)
}

/// In each install, the controllers that fit an entry best. There is at least one in all.
fn choose<'a>(
    installs: &[EnvironmentRbac<'_, 'a>],
    entry: &Owner,
) -> Result<Vec<Vec<Subject<'a>>>, Box<Defect<'a>>> {
    let controllers = installs
        .iter()
        .map(|it| controllers(&it.rbac, entry.resource()));
    let controllers: Vec<_> = controllers.collect();
    let closest = controllers.iter().flat_map(BTreeMap::values).min();
    let chosen = installs
        .iter()
        .zip(&controllers)
        .map(|(install, controllers)| {
            let fits = |(subject, closeness): &(&Subject, _)| match entry.account() {
                Some((namespace, name)) => is_called(&install.rbac, **subject, namespace, name),
                None => Some(*closeness) == closest,
            };
            controllers
                .iter()
                .filter(fits)
                .map(|(subject, _)| *subject)
                .collect()
        });
    let chosen: Vec<Vec<_>> = chosen.collect();
    if closest.is_none() {
        let problem = format!(
            "owners: `{entry}` has no controller to go to, as no role here reaches a ServiceAccount."
        );
        Err(no_controller(
            problem,
            "Include the operator's RBAC, or remove the entry.".into(),
        ))
    } else if chosen.iter().all(Vec::is_empty) {
        let all = controllers
            .iter()
            .flat_map(BTreeMap::keys)
            .copied()
            .collect();
        Err(refusal(entry, "names none of the controllers here", &all))
    } else {
        Ok(chosen)
    }
}

/// Every controller, with how close it comes to the owner.
pub(super) fn controllers<'a>(
    rbac: &EffectiveRbac<'a>,
    owner: GroupResource,
) -> BTreeMap<Subject<'a>, Closeness> {
    let mut own: BTreeMap<Subject, Closeness> = BTreeMap::new();
    for binding in rbac.bindings.iter().filter(|it| is_writable(rbac, it)) {
        let closest = own.entry(binding.subject).or_insert(Closeness::Unrelated);
        // What a hook may do for a moment says nothing of who runs the operator.
        if binding.is_permanent() {
            *closest = Closeness::of(rbac, binding, owner).min(*closest);
        }
    }
    let closeness =
        |subject: Subject<'a>| subject.with_groups().filter_map(|it| own.get(&it)).min();
    rbac.subjects()
        .filter_map(|it| Some((it, *closeness(it)?)))
        .collect()
}

fn refusal<'a>(entry: &Owner, problem: &str, controllers: &BTreeSet<Subject>) -> Box<Defect<'a>> {
    let names: BTreeSet<_> = controllers.iter().map(Subject::to_string).collect();
    no_controller(
        format!("owners: `{entry}` {problem}: {}.", join_truncated(names)),
        format!(
            "Name one, as in `{}=namespace/serviceaccount`.",
            entry.resource()
        ),
    )
}

fn no_controller<'a>(problem: String, help: String) -> Box<Defect<'a>> {
    let defect = Defect::new(code::OWNER_HAS_NO_CONTROLLER, problem);
    Box::new(defect.severity(Severity::Error).help(help))
}

/// Whether a ServiceAccount has this name now, or had it before kustomize renamed it. A role that
/// nothing binds goes by its own name.
fn is_called(rbac: &EffectiveRbac, subject: Subject, namespace: Option<&str>, name: &str) -> bool {
    let (object, own_namespace) = match subject {
        Subject::Account(account) => (rbac.accounts[&account], account.namespace),
        Subject::Unbound(role, _) => (
            Some(rbac.roles()[role].object),
            rbac.roles()[role].object.namespace,
        ),
        Subject::Everyone | Subject::Group(_) => return false,
    };
    let has_name =
        subject.name() == Some(name) || object.is_some_and(|it| it.names().any(|it| it == name));
    let has_namespace = namespace.is_none()
        || own_namespace.is_none()
        || own_namespace == namespace
        || object.is_some_and(|it| it.namespaces().any(|it| it == namespace));
    has_name && has_namespace
}

/// The names to which the closest of these accesses to the owner is limited, if it is.
fn names<'r, 'a: 'r>(
    rbac: &'r EffectiveRbac<'a>,
    bindings: impl Iterator<Item = &'r EffectiveBinding<'a>>,
    owner: GroupResource,
) -> Vec<&'a str> {
    let rules = bindings.flat_map(|binding| rbac.rules(binding));
    // A grant for some names, ours included, does not say that no other is meant.
    let rules = rules.filter(|rule| !is_only_for_finalizers(rule));
    let mut rules: Vec<_> = rules
        .map(|rule| (Closeness::of_rule(rule, owner), rule))
        .collect();
    let closest = rules.iter().map(|(closeness, _)| *closeness).min();
    rules.retain(|(closeness, _)| Some(*closeness) == closest && *closeness <= Closeness::Touches);
    if rules.iter().any(|(_, rule)| rule.names.is_empty()) {
        return Vec::new();
    }
    let names: BTreeSet<_> = rules
        .iter()
        .flat_map(|(_, rule)| &rule.names)
        .copied()
        .collect();
    names.into_iter().collect()
}
