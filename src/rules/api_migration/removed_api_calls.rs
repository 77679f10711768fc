//! Warns that a migrated operator may install and still not run.
//!
//! Migration changes manifests, but the operator's own code may also call a removed API. We cannot
//! see that code, so we guess from its RBAC. For example, an operator that may read `ingresses` in
//! the group `extensions`, and not in `networking.k8s.io`, probably calls the removed API.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{code, replacement};
use crate::cluster::TargetCluster;
use crate::k8s::names::CRDS;
use crate::k8s::rbac::{EffectiveRbac, KeepAccounts, PolicyRule};
use crate::k8s::{Builtin, Environment, GroupResource, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;

/// A permission that hints at which API versions a controller calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Permission {
    CreateCrds,
    /// To create a resource that no group has any more, such as `podsecuritypolicies`.
    CreateRemoved(&'static str),
    /// To use a resource in `extensions`, which the resource has left for another group.
    UseOldGroup(&'static str),
    /// To use such a resource in its new group.
    UseNewGroup(&'static str),
}

pub(super) fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let is_migrated = |it: &&Object| replacement(cx, it).is_some() && !cx.exempts(it);
    let mut migrated = environment.objects().filter(is_migrated).peekable();
    let (Some(version), Some(_)) = (cx.cluster.version, migrated.peek()) else {
        return Vec::new();
    };
    let has_rules =
        |it: &Object| it.kind.is_some_and(Kind::is_role) || it.is(Kind::ClusterServiceVersion);
    if !environment.objects().any(has_rules) {
        return Vec::new();
    }
    let has_old_crds = migrated.any(|it| it.is(Kind::CustomResourceDefinition));
    let graph = cx.rbac(environment);
    let rbac = EffectiveRbac::condensed(graph, &KeepAccounts::default());
    let rule_sets = rbac.graph.roles.iter().map(|role| &role.rules);
    let by_role = rule_sets
        .map(|it| permissions(it, cx.cluster))
        .collect_vec();

    let mut defects = Vec::new();
    for subject in rbac.subjects().filter(|it| it.name().is_some()) {
        let bindings = rbac.bindings_of(subject);
        let permanent = bindings.filter(|it| it.is_permanent());
        let roles = permanent
            .filter_map(|it| Some(it.role?.index))
            .collect_vec();
        let all: BTreeSet<_> = roles.iter().flat_map(|role| &by_role[*role]).collect();
        let removed_api = |permission: &Permission| match *permission {
            Permission::CreateCrds if has_old_crds => Some("v1beta1 CRDs".to_owned()),
            Permission::CreateRemoved(name) => Some(name.to_owned()),
            Permission::UseOldGroup(name) if !all.contains(&Permission::UseNewGroup(name)) => {
                Some(format!("{name}.extensions"))
            }
            _ => None,
        };
        let is_evidence = |role: &&usize| by_role[**role].iter().find_map(removed_api).is_some();
        if let Some(role) = roles
            .iter()
            .find(is_evidence)
            .map(|it| &rbac.graph.roles[*it])
        {
            let apis = all.iter().copied().filter_map(removed_api).join(", ");
            let who = rbac.collapsed.name(subject);
            let problem = format!("The operator may fail on Kubernetes {version}.");
            let defect = Defect::new(code::MAY_CALL_REMOVED_API, problem)
                .detail(format!("{who} may call removed APIs: {apis}."))
                .help("Test or upgrade the operator.");
            defects.push(defect.at(role.object, role.path.clone()));
        }
    }
    defects
}

fn permissions(rules: &[PolicyRule], cluster: &TargetCluster) -> BTreeSet<Permission> {
    let is_gone = |it: &&Builtin| it.group == "extensions" && cluster.newest_of(it).is_none();
    // These left `extensions` in 1.6, before operators had roles. A rule that has them there only
    // lists more groups than it needs.
    let is_hint = |it: &&Builtin| !matches!(it.kind, "HorizontalPodAutoscaler" | "Job");
    let mut permissions = BTreeSet::new();
    for old in Builtin::all().iter().filter(is_gone).filter(is_hint) {
        let name = &*old.resource;
        let new = Builtin::of_kind(old.kind).find(|it| cluster.newest_of(it).is_some());
        for rule in rules {
            let covers = |group| rule.covers(GroupResource::new(group, name));
            let creates = || rule.has_verb("create") && rule.matching(None).contains(&name);
            permissions.extend(match new {
                Some(new) if covers(new.group) => Some(Permission::UseNewGroup(name)),
                Some(_) if covers(old.group) => Some(Permission::UseOldGroup(name)),
                None if creates() => Some(Permission::CreateRemoved(name)),
                _ => None,
            });
        }
    }
    let creates_crds = |rule: &PolicyRule| rule.has_verb("create") && rule.covers(CRDS);
    if rules.iter().any(creates_crds) {
        permissions.insert(Permission::CreateCrds);
    }
    permissions
}
