//! The `finalizers-rbac` rule: grants a controller `update` on `<owner>/finalizers`.
//!
//! A controller that creates a ConfigMap for a Widget sets an owner reference on it, with
//! `blockOwnerDeletion: true`. OpenShift refuses that ConfigMap unless the controller may `update`
//! `widgets/finalizers`. Manifests do not state which resources are owners, so the user names them
//! (`declared`) or the rule guesses them from the roles (`inferred`). `grants` then adds the missing
//! rules, and `notes` reports the owners that get none.

mod controller;
mod declared;
pub mod diagnosis;
mod error_patterns;
mod evidence;
mod grants;
mod inferred;
mod never_owners;
mod notes;
mod owner_entries;
mod relevance;
mod required_grant;
mod sdk;
mod spelling;

use std::collections::HashSet;

use itertools::Itertools;

use super::defect::{Defect, PAST_LIMIT};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Confidence, codes};
use crate::k8s::Environment;
use crate::k8s::rbac::{KeepAccounts, MAX_COMBINATIONS};
use crate::settings::InferOwners;
use grants::Grants;
use notes::Notes;
use owner_entries::OwnerEntries;
use required_grant::{Certainty, EnvironmentRbac, RequiredGrant, preference};

pub const RULE: Rule = Rule {
    name: "finalizers-rbac",
    summary: "Grants `update` on an owner's finalizers, which OpenShift demands of controllers",
    page: include_str!("../../../docs/rules/finalizers-rbac.md"),
    codes: code::ALL,
    checks: &[(Stage::Repair, Check::Input(check))],
    error_patterns: error_patterns::ALL,
};

codes!("finalizers-rbac":
    MISSING_GRANT = "missing-grant",
    OWNER_ALREADY_GRANTED = "owner-already-granted",
    OWNER_HAS_NO_CONTROLLER = "owner-has-no-controller",
    OWNER_MISSPELLED = "owner-misspelled",
    OWNER_OUT_OF_SCOPE = "owner-out-of-scope",
    OWNER_WITHHELD = "owner-withheld",
    UNSURE_OWNERS = "unsure-owners",
);

fn check<'a>(cx: &Context<'a>, environments: &[Environment<'a>]) -> Vec<Defect<'a>> {
    let accounts = cx.settings.owners.iter().filter_map(|it| it.account());
    let keep = KeepAccounts {
        names: accounts.map(|(_, name)| name).collect(),
        by_workload: Some(sdk::is_scaffolded),
    };
    let with_rbac = |environment| EnvironmentRbac::new(cx, environment, &keep);
    let envs = environments.iter().map(with_rbac).collect_vec();
    if let Some(role) = envs.iter().find_map(|it| it.rbac.role_over_limit()) {
        let skip = cx.settings.with_value("skip", RULE.name);
        let problem = format!(
            "the RBAC rules allow more than {MAX_COMBINATIONS} combinations of `apiGroups`, \
             `resources` and `resourceNames`; split this role's largest rules, or use {skip}"
        );
        return vec![Defect::new(PAST_LIMIT, problem).at(role.object, role.path.clone())];
    }

    let misspelled = |entry| spelling::check_entry(cx.settings, &envs, "notOwners", entry);
    let not_owners = cx.settings.not_owners.iter();
    let mut defects = not_owners.filter_map(misspelled).collect_vec();
    let mut declared = vec![Vec::new(); envs.len()];
    for entry in &cx.settings.owners {
        match declared::required_grants(cx.settings, &envs, entry) {
            Ok(by_environment) => {
                for (all, required) in declared.iter_mut().zip(by_environment) {
                    all.extend(required.into_iter().map(|it| (entry, it)));
                }
            }
            Err(defect) => defects.push(defect.about_owners([entry.resource()])),
        }
    }
    let entries = OwnerEntries::new(envs.iter().map(|it| &it.rbac));
    let notes = |env, grants: &Grants<'a>| Notes {
        settings: cx.settings,
        env,
        permissions: grants.permissions(env),
        entries: &entries,
    };
    let mut grants = Grants::default();
    for (env, declared) in envs.iter().zip(&declared).filter(|(_, it)| !it.is_empty()) {
        let notes = notes(env, &grants);
        for (entry, required) in declared {
            defects.extend(notes.entry_without_effect(entry, required));
        }
    }

    let mut ungranted = Vec::new();
    for (env, declared) in envs.iter().zip(declared) {
        let declared = declared.into_iter().map(|(_, it)| it).collect();
        let (sure, unsure) = split_by_confidence(cx, env, declared);
        let is_in_scope = |it: &RequiredGrant<'a>| env.scope_covers(&it.binding, it.owner);
        let (in_scope, out_of_scope): (Vec<_>, Vec<_>) = sure.into_iter().partition(is_in_scope);
        grants.add_missing(env, &in_scope);
        ungranted.push((env, unsure, out_of_scope));
    }
    // These notes come last, as a grant for one environment may make another's note unnecessary.
    for (env, unsure, out_of_scope) in ungranted {
        if !unsure.is_empty() || !out_of_scope.is_empty() {
            let notes = notes(env, &grants);
            defects.extend(notes.unsure_owners(&unsure));
            defects.extend(out_of_scope.iter().filter_map(|it| notes.out_of_scope(it)));
        }
    }
    defects.extend(grants.defects(cx, &envs));
    defects
}

/// The grants to make, in the order in which to make them, and the guesses below `inferOwners`.
fn split_by_confidence<'a>(
    cx: &Context,
    env: &EnvironmentRbac<'_, 'a>,
    declared: Vec<RequiredGrant<'a>>,
) -> (Vec<RequiredGrant<'a>>, Vec<RequiredGrant<'a>>) {
    let weakest = match cx.settings.infer_owners {
        InferOwners::Strong => Some(Confidence::Strong),
        InferOwners::Likely => Some(Confidence::Likely),
        InferOwners::Possible => Some(Confidence::Possible),
        InferOwners::None => None,
    };
    let key = |it: &RequiredGrant<'a>| (it.controller, it.owner);
    let declared_owners: HashSet<_> = declared.iter().map(key).collect();
    // The rank chooses among roles: 0 for a role that gets the grant even without an `owners` entry,
    // 1 for the role chosen for that entry, and 2 for a weak guess that the entry confirms.
    let (mut sure, mut unsure) = (Vec::new(), Vec::new());
    for mut required in inferred::required_grants(env, cx.settings) {
        let is_sure = weakest.is_some_and(|it| required.certainty.confidence >= it);
        if declared_owners.contains(&key(&required)) {
            required.certainty = Certainty::STATED;
        } else if !is_sure {
            unsure.push(required);
            continue;
        }
        sure.push((if is_sure { 0 } else { 2 }, required));
    }
    sure.extend(declared.into_iter().map(|it| (1, it)));

    // The widest grant comes first, as it may make others unnecessary, but a role that cannot be
    // edited comes last. Names break ties, so that the order of the objects does not matter.
    sure.sort_by_cached_key(|(rank, it)| {
        let width = (it.is_local, it.binding.scope, !it.names.is_empty());
        let names = (preference(&it.binding), it.controller, it.names.clone());
        (!env.can_grant(&it.binding), width, *rank, names)
    });
    (sure.into_iter().map(|(_, it)| it).collect(), unsure)
}
