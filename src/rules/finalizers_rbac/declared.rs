//! Chooses the controller and the role that get the grant for an entry of the `owners` setting.
//!
//! `--owners pods=my-operator` names the ServiceAccount. `--owners pods` does not, so the grant goes
//! to the controller whose rules have the most to do with Pods. If there is no such controller, or
//! there are several, the entry is reported as an error.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::relevance::{Relevance, RuleEntry};
use super::required_grant::{EnvironmentRbac, RequiredGrant, preference};
use super::{code, spelling};
use crate::finding::Severity;
use crate::k8s::GroupResource;
use crate::k8s::rbac::{EffectiveBinding, EffectiveRbac, PolicyRule, Scope, Subject};
use crate::rules::defect::Defect;
use crate::settings::{Owner, Settings};
use crate::text::join_truncated;

/// For each environment, the grants that `entry` requires; or an error about the entry.
pub(super) fn required_grants<'a>(
    settings: &Settings,
    envs: &[EnvironmentRbac<'_, 'a>],
    entry: &'a Owner,
) -> Result<Vec<Vec<RequiredGrant<'a>>>, Box<Defect<'a>>> {
    let owner = entry.resource();
    let error = |code, problem: &str, help: &str| {
        let problem = format!("The {} entry `{entry}` {problem}.", settings.name("owners"));
        let defect = Defect::new(code, problem).help(help);
        Box::new(defect.severity(Severity::Error))
    };
    let ambiguous = |problem, controllers: Vec<&Subject>| {
        let names: BTreeSet<_> = controllers.iter().map(ToString::to_string).collect();
        let problem = format!("{problem}: {}", join_truncated(names));
        let help = format!("Name one, as in `{owner}=NAMESPACE/SERVICEACCOUNT`.");
        error(code::OWNER_HAS_NO_CONTROLLER, &problem, &help)
    };
    if let Some(defect) = spelling::check_entry(settings, envs, "owners", entry) {
        return Err(Box::new(defect));
    }

    let all = envs.iter().map(|it| controllers(it, owner));
    let all = all.collect_vec();
    let Some(best) = all.iter().flat_map(BTreeMap::values).min() else {
        let problem = "cannot be granted, because the input binds no role to a ServiceAccount";
        let help = "Add the operator's RBAC manifests to the input, or remove the entry.";
        return Err(error(code::OWNER_HAS_NO_CONTROLLER, problem, help));
    };
    let mut chosen = Vec::new();
    for (env, controllers) in envs.iter().zip(&all) {
        let matches = |subject: &Subject<'a>| match entry.account() {
            Some((namespace, name)) => is_called(&env.rbac, *subject, namespace, name),
            None => controllers[subject] == *best,
        };
        chosen.push(controllers.keys().copied().filter(matches).collect_vec());
    }
    if chosen.iter().all(Vec::is_empty) {
        let all = all.iter().flat_map(BTreeMap::keys).collect();
        return Err(ambiguous("names none of the input's controllers", all));
    }

    // Accounts that are written with one name, such as one in each overlay, count as one controller.
    let pairs = || envs.iter().zip(&chosen);
    let written_name = |env: &EnvironmentRbac<'_, 'a>, subject: &Subject<'a>| match subject {
        Subject::Account(it) if let Some(object) = env.rbac.accounts[it] => {
            Some(object.written_as.1)
        }
        _ => subject.name(),
    };
    if pairs()
        .flat_map(|(env, all)| all.iter().map(move |it| written_name(env, it)))
        .all_equal()
        && let Some(required) = pairs()
            .map(|(env, it)| choose_roles(env, it, owner))
            .collect()
    {
        return Ok(required);
    }
    // After a grant to a shared role, all who share the role match equally. That is no error.
    let existing = pairs().map(|(env, chosen)| {
        let grants = chosen
            .iter()
            .map(|it| existing_grant(&env.rbac, *it, owner));
        grants.collect::<Option<_>>()
    });
    let chosen = chosen.iter().flatten().collect();
    let existing = existing.collect::<Option<_>>();
    existing.ok_or_else(|| ambiguous("matches several controllers", chosen))
}

/// One role for each alternative that may be deployed, such as each ClusterServiceVersion. `None`
/// if two of the controllers can be in one cluster.
fn choose_roles<'a>(
    env: &EnvironmentRbac<'_, 'a>,
    controllers: &[Subject<'a>],
    owner: GroupResource<'a>,
) -> Option<Vec<RequiredGrant<'a>>> {
    let mut required: Vec<RequiredGrant> = Vec::new();
    for &controller in controllers {
        let before = required.len();
        let candidates = candidates(env, controller, owner);
        for binding in &candidates {
            if required.iter().all(|it| binding.excludes(&it.binding)) {
                let is_compatible =
                    |it: &&&EffectiveBinding| it.index == binding.index || !it.excludes(binding);
                let compatible = candidates.iter().filter(is_compatible);
                let mut grant = RequiredGrant::new(controller, binding, owner);
                grant.names = resource_names(compatible.flat_map(|it| env.rules(it).about(owner)));
                required.push(grant);
            }
        }
        if required.len() == before {
            return None;
        }
    }
    Some(required)
}

/// A controller's bindings, the one whose role best suits the grant first.
fn candidates<'e, 'a>(
    env: &'e EnvironmentRbac<'_, 'a>,
    controller: Subject<'a>,
    owner: GroupResource<'a>,
) -> Vec<&'e EffectiveBinding<'a>> {
    let bindings = env.rbac.bindings_of(controller);
    let mut candidates = bindings.filter(|it| can_take_grant(it)).collect_vec();
    let is_unusable = |it: &EffectiveBinding| (!env.scope_covers(it, owner), !it.is_permanent());
    let relevance = |it: &EffectiveBinding| env.rules(it).relevance(owner);
    // The binding that is most relevant to the owner shows in which scope the grant is needed.
    let ranks = candidates
        .iter()
        .map(|it| (is_unusable(it), relevance(it), it.scope));
    let needed_scope = ranks.min().map(|(.., scope)| scope);
    candidates.sort_by_cached_key(|it| {
        let is_namespaced = it.scope != Scope::Cluster;
        let is_other_scope = Some(it.scope) != needed_scope;
        let fails = (is_unusable(it), is_namespaced && is_other_scope);
        let is_too_wide = (is_other_scope, env.is_shared(it, controller));
        let fit = (relevance(it), is_namespaced, preference(it), it.scope);
        (fails, !env.can_grant(it), is_too_wide, fit)
    });
    candidates
}

/// The controller's existing rule for the owner's finalizers, if it has one.
fn existing_grant<'a>(
    rbac: &EffectiveRbac<'a>,
    controller: Subject<'a>,
    owner: GroupResource<'a>,
) -> Option<RequiredGrant<'a>> {
    let entry = (owner.resource, Some("finalizers"));
    let is_grant = |it: &&PolicyRule| {
        it.has_verb("update") && it.has_group(owner.group) && it.resources().any(|it| it == entry)
    };
    rbac.bindings_of(controller).find_map(|binding| {
        let mut grant = RequiredGrant::new(controller, binding, owner);
        grant
            .names
            .clone_from(&rbac.rules(binding).iter().find(is_grant)?.names);
        Some(grant)
    })
}

/// Nothing is granted to `system:authenticated`, nor added to a role whose rules get overwritten.
fn can_take_grant(binding: &EffectiveBinding) -> bool {
    binding.subject != Subject::Everyone && binding.role.is_none_or(|role| !role.is_aggregated)
}

/// Every controller, with the relevance of its rules to the owner.
pub(super) fn controllers<'a>(
    env: &EnvironmentRbac<'_, 'a>,
    owner: GroupResource<'a>,
) -> BTreeMap<Subject<'a>, Relevance> {
    let rbac = &env.rbac;
    let mut own: BTreeMap<Subject, Relevance> = BTreeMap::new();
    for binding in rbac.bindings.iter().filter(|it| can_take_grant(it)) {
        let best = own.entry(binding.subject).or_insert(Relevance::Unrelated);
        // A hook's permissions do not show which account runs the operator.
        if binding.is_permanent() {
            *best = env.rules(binding).relevance(owner).min(*best);
        }
    }
    let best = |subject: Subject<'a>| subject.with_groups().filter_map(|it| own.get(&it)).min();
    let controllers = rbac.subjects().filter_map(|it| Some((it, *best(it)?)));
    controllers.collect()
}

/// Whether a ServiceAccount has this name now, or had it before kustomize renamed it. For a role
/// that nothing binds, the role's name counts.
fn is_called(rbac: &EffectiveRbac, subject: Subject, namespace: Option<&str>, name: &str) -> bool {
    let (object, own_namespace) = match subject {
        Subject::Account(account) => (rbac.accounts[&account], account.namespace),
        Subject::Unbound(role, _) => {
            let object = rbac.graph.roles[role].object;
            (Some(object), object.namespace)
        }
        Subject::Everyone | Subject::Group(_) => return false,
    };
    let has_name =
        subject.name() == Some(name) || object.is_some_and(|it| it.known_names().contains(&name));
    let has_namespace = namespace.is_none()
        || own_namespace.is_none_or(|it| Some(it) == namespace)
        || object.is_some_and(|it| it.known_namespaces().contains(&namespace));
    has_name && has_namespace
}

/// The `resourceNames` for the grant: those of the rules that are most relevant to the owner. Empty
/// if one of those rules has none, or if no rule uses the owner.
fn resource_names<'e, 'a: 'e>(entries: impl Iterator<Item = &'e RuleEntry<'a>>) -> Vec<&'a str> {
    // A finalizers rule for some names does not show that the user means only those names.
    let entries = entries.filter(|it| !it.is_only_for_finalizers);
    let best = entries.min_set_by_key(|it| it.relevance);
    if best.iter().any(|it| it.rule.names.is_empty()) {
        return Vec::new();
    }
    let names = best.iter().flat_map(|it| &it.rule.names);
    names.copied().sorted().dedup().collect()
}
