//! Signs, in a controller's RBAC, that its code calls an API which no migration can bring back.

use std::collections::BTreeSet;

use super::{code, replacement};
use crate::cluster::TargetCluster;
use crate::k8s::names::CRDS;
use crate::k8s::rbac::{EffectiveRbac, KeepAccounts, PolicyRule};
use crate::k8s::{Builtin, Environment, GroupResource, Kind, KubernetesVersion};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::text::join_truncated;

/// Something that a rule may allow, and that bears on the question.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Permission {
    CreatesCrds,
    /// Of a resource that no group has any more.
    Creates(&'static str),
    /// Of a resource that has left `extensions` for another group.
    UsesOld(&'static str),
    UsesNew(&'static str),
}

pub(super) fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let mut migrated = environment
        .objects()
        .filter(|it| replacement(cx, it).is_some() && !cx.exempts(it))
        .peekable();
    let (Some(target), Some(_)) = (cx.cluster.version, migrated.peek()) else {
        return Vec::new();
    };
    let ships_old_crds = migrated.any(|it| it.is(Kind::CustomResourceDefinition));
    let rbac =
        EffectiveRbac::condensed(cx.rbac(environment), environment, &KeepAccounts::default());
    let by_role: Vec<_> = rbac
        .roles()
        .iter()
        .map(|it| calls(&it.rules, cx.cluster))
        .collect();

    let controllers = rbac.subjects().filter(|it| it.name().is_some());
    let defects = controllers.filter_map(|subject| {
        let accesses = rbac.bindings_of(subject).map(|id| &rbac.bindings[id]);
        let roles: Vec<_> = accesses
            .filter(|it| it.is_permanent())
            .filter_map(|it| it.role)
            .collect();
        let all: BTreeSet<_> = roles.iter().flat_map(|it| &by_role[*it]).collect();
        let describe_risk = |call: &Permission| match *call {
            Permission::CreatesCrds if ships_old_crds => {
                Some("create CRDs (and the install ships old ones)".into())
            }
            Permission::Creates(resource) => Some(format!("create {resource}")),
            Permission::UsesOld(resource) if !all.contains(&Permission::UsesNew(resource)) => {
                Some(format!("use {resource} only in `extensions`"))
            }
            _ => None,
        };
        let shows_it = |role: &&usize| by_role[**role].iter().any(|it| describe_risk(it).is_some());
        let role = &rbac.roles()[*roles.iter().find(shows_it)?];
        let risks = join_truncated(all.iter().copied().filter_map(describe_risk));
        Some(
            warning(&rbac.collapsed.name(subject), &risks, target)
                .at(role.object, role.path.clone()),
        )
    });
    defects.collect()
}

fn warning<'a>(subject: &str, risks: &str, target: KubernetesVersion) -> Defect<'a> {
    let problem = format!(
        "So its code may call an API that Kubernetes {target} has removed: it may install and \
         still not run."
    );
    Defect::new(code::MAY_CALL_REMOVED_API, problem)
        .detail(format!("This lets {subject} {risks}."))
        .help("Try it on a test cluster, or use a newer release.")
}

fn calls(rules: &[PolicyRule], cluster: &TargetCluster) -> BTreeSet<Permission> {
    let is_gone = |it: &&Builtin| it.group == "extensions" && cluster.newest_of(it).is_none();
    let mut calls = BTreeSet::new();
    for old in Builtin::all().iter().filter(is_gone) {
        let resource = &*old.resource;
        let new = Builtin::of_kind(old.kind).find(|it| cluster.newest_of(it).is_some());
        for rule in rules {
            let covers = |group| rule.covers(GroupResource::new(group, resource));
            let names_it = || rule.matching(None).any(|it| it == resource);
            calls.extend(match new {
                Some(new) if covers(new.group) => Some(Permission::UsesNew(resource)),
                Some(_) if covers(old.group) => Some(Permission::UsesOld(resource)),
                None if rule.has_verb("create") && names_it() => {
                    Some(Permission::Creates(resource))
                }
                _ => None,
            });
        }
    }
    let creates_crds = rules
        .iter()
        .any(|it| it.has_verb("create") && it.covers(CRDS));
    calls.extend(creates_crds.then_some(Permission::CreatesCrds));
    calls
}
