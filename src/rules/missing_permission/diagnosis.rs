//! Finds the cause of each refusal, and gathers those that have the same.
//!
//! An operator that lacks one rule logs a refusal for each verb, object and namespace. Those become
//! one diagnosis with one rule to add.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;

use super::access::{Access, Rbac, account};
use super::cause::{Cause, Place};
use super::wording::{Refusals, SharedCause};
use crate::input::Input;
use crate::k8s::rbac::{RbacGraph, Role};
use crate::rules::diagnosis::Diagnosis;
use crate::rules::forbidden::{Attempt, ForbiddenError, Permission, RequestScope};
use crate::rules::generator;

const WITH_MANIFESTS: &str = "With the paths of the manifests, `krm-mend diagnose` names the role.";

/// Each error comes with the name of the rule that read it. `input` is `None` without manifests.
pub fn diagnose<'a>(
    errors: &[(&'static str, &'a ForbiddenError)],
    input: Option<&'a Input<'a>>,
) -> Vec<Diagnosis> {
    let environments = input.map(Input::environments).unwrap_or_default();
    let graphs = environments.iter().map(RbacGraph::new).collect_vec();
    let all_rbac = environments
        .iter()
        .zip(&graphs)
        .map(|(it, graph)| Rbac::new(it, graph))
        .collect_vec();

    let mut by_user: HashMap<_, Vec<_>> = HashMap::new();
    let mut is_generated = HashMap::new();
    let mut groups: IndexMap<_, Refusals> = IndexMap::new();
    for &(rule, error) in errors {
        for permission in &error.permissions {
            let adopters =
                (error.attempt == Attempt::Adopt).then(|| adopters(&all_rbac, error, permission));
            let accesses = adopters.as_ref().unwrap_or_else(|| {
                by_user.entry(&error.user).or_insert_with(|| {
                    let accounts = all_rbac
                        .iter()
                        .cartesian_product(error.user.as_deref().and_then(account));
                    accounts
                        .map(|(rbac, account)| rbac.access_of_user(account))
                        .collect()
                })
            });
            let (cause, role) = cause_and_role(accesses, error, permission);
            let role = role.map(|role| {
                let known = is_generated.entry(role.object.id);
                (
                    Place::of_role(role),
                    *known.or_insert_with(|| generator::is_generated(role)),
                )
            });
            let key = SharedCause {
                rule,
                attempt: error.attempt,
                user: error.user.as_deref(),
                is_cluster_wide: error.scope == RequestScope::Cluster,
                missing_roles: &error.missing_roles,
                cause,
                role,
            };
            groups.entry(key).or_default().add(error, permission);
        }
    }
    let locate =
        |place: &Place| match input.and_then(|it| it.file_and_line(place.object, &place.path)) {
            Some(position) => format!("{} ({position})", place.object),
            None => place.object.to_string(),
        };
    let diagnoses = groups.iter().map(|(key, refusals)| {
        let mut diagnosis = key.diagnosis(refusals, &locate);
        if input.is_none() && key.user.is_none_or(|it| account(it).is_some()) {
            diagnosis.hints.push(WITH_MANIFESTS.to_owned());
        }
        diagnosis
    });
    diagnoses.collect()
}

/// The error for a refused owner reference names no user. This is the account that may change the
/// object and may not delete it, if only one is. Failing that, it is any that may change the object.
fn adopters<'r, 'a>(
    all_rbac: &'r [Rbac<'a>],
    error: &ForbiddenError,
    delete: &Permission,
) -> Vec<Access<'r, 'a>> {
    let mut writers = Vec::new();
    for rbac in all_rbac {
        let changes = ["update", "patch"].map(|verb| Permission {
            verb: verb.to_owned(),
            ..delete.clone()
        });
        let allowing = changes.iter().flat_map(|it| rbac.rules_allowing(it));
        let roles: BTreeSet<_> = allowing.map(|(role, _)| Some(role)).collect();
        let bound = rbac.bound_roles().filter(|(_, role)| roles.contains(role));
        let accounts = bound.filter_map(|(it, _)| it.subject.account()).unique();
        writers.extend(accounts.map(|it| rbac.access(it, it.namespace)));
    }
    let lacking = writers
        .iter()
        .filter(|it| !matches!(it.cause(error, delete), Cause::Allowed(_)));
    if lacking.map(|it| it.account.name).all_equal() {
        writers
    } else {
        Vec::new()
    }
}

/// The refusal comes from an environment that has the account, and does not allow the request.
fn cause_and_role<'a>(
    accesses: &[Access<'_, 'a>],
    error: &ForbiddenError,
    permission: &Permission,
) -> (Cause<'a>, Option<&'a Role<'a>>) {
    let causes = accesses.iter().map(|it| (it, it.cause(error, permission)));
    let best = causes.min_by_key(|(access, cause)| {
        (
            *cause == Cause::NoRoles,
            !access.is_bound(),
            matches!(cause, Cause::Allowed(_)),
        )
    });
    match best {
        Some((_, cause @ Cause::Allowed(_))) => (cause, None),
        Some((access, cause)) => (cause, access.best_role(&error.scope, &permission.target)),
        None => (Cause::Unknown, None),
    }
}
