//! Grants controllers `update` on the finalizers of the resources that own their children.

mod declared;
pub mod diagnosis;
mod error_patterns;
mod evidence;
mod generator;
mod grants;
mod inferred;
mod notes;
mod required_grant;
mod sdk;
mod spelling;

use std::collections::HashSet;

use super::defect::{Defect, PAST_LIMIT};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Confidence, codes};
use crate::k8s::Environment;
use crate::k8s::rbac::{EffectiveRbac, KeepAccounts, MAX_COMBINATIONS};
use crate::settings::InferOwners;
use grants::Grants;
use notes::Notes;
use required_grant::{Certainty, EnvironmentRbac, OwnerEntries, RequiredGrant, preference};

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
    let accounts = cx
        .settings
        .owners
        .iter()
        .filter_map(|it| Some(it.account()?.1));
    let keep = KeepAccounts {
        names: accounts.collect(),
        by_workload: Some(sdk::is_scaffolded),
    };
    let installs = environments.iter().map(|environment| {
        let rbac = EffectiveRbac::condensed(cx.rbac(environment), environment, &keep);
        EnvironmentRbac::new(environment, rbac, |role| {
            cx.can_edit(role.object, &role.path)
        })
    });
    let installs: Vec<_> = installs.collect();
    if let Some(role) = installs.iter().find_map(|it| it.rbac.role_over_limit()) {
        let problem = format!(
            "these rules multiply into more than {MAX_COMBINATIONS} combinations of group, resource \
             and name; split them, or set `skip: {}`",
            RULE.name
        );
        return vec![Defect::new(PAST_LIMIT, problem).at(role.object, role.path.clone())];
    }
    let entries = OwnerEntries::new(installs.iter().map(|it| &it.rbac));
    let mut grants = Grants::default();
    let mut defects = Vec::new();

    let mut named = vec![Vec::new(); installs.len()];
    for entry in &cx.settings.owners {
        match (
            spelling::misspelling(&installs, entry),
            declared::needs(&installs, entry),
        ) {
            (Some(refusal), _) => defects.push(refusal.about_owners([entry.resource()])),
            (_, Err(refusal)) => defects.push(refusal.about_owners([entry.resource()])),
            (_, Ok(needs)) => {
                for (all, needs) in named.iter_mut().zip(needs) {
                    all.extend(needs.into_iter().map(|need| (entry, need)));
                }
            }
        }
    }
    let notes = |install, grants: &Grants<'a>| Notes {
        install,
        permissions: grants.permissions(install),
        entries: &entries,
    };
    for (install, named) in installs.iter().zip(&named).filter(|(_, it)| !it.is_empty()) {
        let notes = notes(install, &grants);
        defects.extend(
            named
                .iter()
                .filter_map(|(entry, need)| notes.idle(entry, need)),
        );
    }

    let mut ungranted = Vec::new();
    for (install, named) in installs.iter().zip(named) {
        let named = named.into_iter().map(|(_, need)| need).collect();
        let (sure, unsure) = needs(cx, install, named);
        let (in_reach, out_of_scope) = sure
            .into_iter()
            .partition::<Vec<_>, _>(|it| install.scope_covers(it.binding, it.owner));
        grants.meet(install, &in_reach);
        ungranted.push((install, unsure, out_of_scope));
    }
    for (install, unsure, out_of_scope) in ungranted {
        if !unsure.is_empty() || !out_of_scope.is_empty() {
            let notes = notes(install, &grants);
            defects.extend(notes.unsure(&unsure));
            defects.extend(
                out_of_scope
                    .iter()
                    .filter_map(|need| notes.out_of_scope(need)),
            );
        }
    }
    defects.extend(grants.defects(&installs, cx.cluster.is_openshift()));
    defects
}

/// The needs that earn a grant, in the order in which to meet them, and those that do not.
fn needs<'a>(
    cx: &Context,
    install: &EnvironmentRbac<'_, 'a>,
    named: Vec<RequiredGrant<'a>>,
) -> (Vec<RequiredGrant<'a>>, Vec<RequiredGrant<'a>>) {
    let weakest = match cx.settings.infer_owners {
        InferOwners::Strong => Some(Confidence::Strong),
        InferOwners::Likely => Some(Confidence::Likely),
        InferOwners::Possible => Some(Confidence::Possible),
        InferOwners::None => None,
    };
    let is_named: HashSet<_> = named.iter().map(|it| (it.controller, it.owner)).collect();
    let (mut sure, mut unsure) = (Vec::new(), Vec::new());
    for mut need in inferred::needs(install, &cx.settings.owners) {
        let earns = weakest.is_some_and(|it| need.certainty.confidence >= it);
        if is_named.contains(&(need.controller, need.owner)) {
            need.certainty = Certainty::STATED;
            // What would be granted anyway comes before the role that `owners` chose, and what it
            // merely confirms comes after.
            sure.push((if earns { 0 } else { 2 }, need));
        } else if earns {
            sure.push((0, need));
        } else {
            unsure.push(need);
        }
    }
    sure.extend(named.into_iter().map(|need| (1, need)));

    // The widest need is met first, as its grant may meet others; but a grant that will not be made
    // comes last. Names break ties, so that the order of the objects does not matter.
    sure.sort_by_cached_key(|(rank, need)| {
        let binding = &install.rbac.bindings[need.binding];
        (
            (!install.can_grant(need.binding), need.is_local),
            (binding.scope, !need.names.is_empty(), *rank),
            preference(install.rbac.role(binding)),
            (need.controller, need.names.clone()),
        )
    });
    (sure.into_iter().map(|(_, need)| need).collect(), unsure)
}
