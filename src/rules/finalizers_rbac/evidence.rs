//! What one rule of a role says about owners.

use crate::k8s::rbac::PolicyRule;
use crate::k8s::{Environment, GroupResource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    /// It changes the resource. Controllers change many built-in resources that they do not own,
    /// so this and the next count for custom resources only.
    Writes,
    WritesStatus,
    /// Its author meant to grant the finalizers, and missed.
    NearMiss,
    /// It has the grant.
    Finalizes,
}

/// One resource that a rule is about.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mention<'a> {
    pub resource: GroupResource<'a>,
    pub evidence: Evidence,
    /// Whether the rule reaches it only through a `*`.
    pub is_wildcard: bool,
    /// Whether the rule has several groups, so that this pairing may be nobody's intent.
    pub is_crossed: bool,
}

pub(super) fn mentions<'a>(
    environment: &Environment<'a>,
    rule: &PolicyRule<'a>,
) -> Vec<Mention<'a>> {
    let mut mentions = Vec::new();
    for (resource, subresource) in rule.resources() {
        let is_everything = (resource, subresource) == ("*", None) && rule.has_verb("update");
        let all = [
            evidence(rule, subresource),
            is_everything.then_some(Evidence::Finalizes),
        ];
        for evidence in all.into_iter().flatten() {
            let meant = resolve_resources(environment, &rule.groups, resource).into_iter();
            let meant = meant
                .filter(|(it, _)| evidence == Evidence::NearMiss || environment.is_custom(*it));
            mentions.extend(meant.map(|(resource, is_wildcard)| Mention {
                resource,
                evidence,
                is_wildcard,
                is_crossed: rule.groups.len() > 1,
            }));
        }
    }
    mentions
}

fn evidence(rule: &PolicyRule, subresource: Option<&str>) -> Option<Evidence> {
    // Verbs are case-sensitive, so `Update` is one more way to miss.
    let means_to_write = || {
        let verbs = [
            "*",
            "create",
            "update",
            "patch",
            "delete",
            "deletecollection",
        ];
        rule.verbs
            .iter()
            .any(|verb| verbs.iter().any(|it| it.eq_ignore_ascii_case(verb)))
    };
    match subresource {
        None => rule.writes().then_some(Evidence::Writes),
        Some("status") => rule.writes().then_some(Evidence::WritesStatus),
        Some("finalizers") if rule.has_verb("update") => Some(Evidence::Finalizes),
        Some("finalizers" | "finalizer" | "finalisers" | "finaliser" | "*") => {
            means_to_write().then_some(Evidence::NearMiss)
        }
        Some(_) => None,
    }
}

/// What a rule's author meant by `resource`, and whether it took a wildcard. A rule allows every
/// pairing of its groups and its resources, but most pairings do not exist: if one group is known
/// to have the resource, the others are taken not to.
pub fn resolve_resources<'a>(
    environment: &Environment<'a>,
    groups: &[&'a str],
    resource: &'a str,
) -> Vec<(GroupResource<'a>, bool)> {
    let pairings = groups
        .iter()
        .map(|group| GroupResource::new(group, resource));
    let (patterns, mut named) = pairings.partition::<Vec<_>, _>(|it| it.has_wildcard());
    named.retain(|it| !it.resource.is_empty());
    let is_placed = |it: &GroupResource<'a>| {
        environment.is_known(*it) || (!environment.is_custom(*it) && it.exists_in_core_group())
    };
    if groups.len() > 1 && named.iter().any(is_placed) {
        named.retain(|it| environment.is_known(*it));
    }
    let matched = patterns.into_iter().flat_map(|it| environment.defined(it));
    named
        .into_iter()
        .map(|it| (it, false))
        .chain(matched.map(|it| (*it, true)))
        .collect()
}
