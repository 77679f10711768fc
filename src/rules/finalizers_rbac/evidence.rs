//! Finds the entries of a role's `resources` that suggest an owner.
//!
//! A rule with `resources: [widgets/status]` and `verbs: [update]` suggests that the controller
//! reconciles Widgets, and so that Widgets own the objects that it creates.

use crate::k8s::rbac::{EffectiveBinding, PolicyRule, Role};
use crate::k8s::{Environment, GroupResource};
use crate::yaml::Path;

/// What a rule allows for a resource. The clearest sign of an owner sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// A failed attempt at the grant, such as `widgets/finalizer`.
    NearMiss,
    Writes,
    WritesStatus,
    Watches,
    /// The grant itself: `update` on the finalizers.
    Finalizes,
    Creates,
}

/// One entry of a rule's `resources`, and what the rule allows for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Evidence {
    /// Whether the rule covers the owner only through a `*`.
    pub is_wildcard: bool,
    pub usage: Usage,
    /// The indices in `rules` and in that rule's `resources`.
    position: (usize, usize),
}

impl Evidence {
    /// The path of the entry in `role`, and a label for it.
    pub fn labelled(self, role: &Role) -> (Path, String) {
        let guess = "so they probably own what it creates";
        let label = match self.usage {
            Usage::Writes => format!("the controller updates these, {guess}"),
            Usage::WritesStatus => format!("the controller updates the status of these, {guess}"),
            Usage::Watches => format!("the controller watches these, {guess}"),
            _ => "this looks like the finalizers rule, but does not grant the permission".into(),
        };
        let resources = role.path.index(self.position.0).key("resources");
        (resources.index(self.position.1), label)
    }
}

/// One resource that a rule in the binding's role applies to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mention<'r, 'a> {
    pub binding: &'r EffectiveBinding<'a>,
    pub rule: &'a PolicyRule<'a>,
    pub resource: GroupResource<'a>,
    pub evidence: Evidence,
}

pub(super) fn mentions<'r, 'a>(
    environment: &Environment<'a>,
    binding: &'r EffectiveBinding<'a>,
    rule: &'a PolicyRule<'a>,
) -> Vec<Mention<'r, 'a>> {
    let mut mentions = Vec::new();
    for (index, entry) in rule.resources().enumerate() {
        for usage in usages(rule, entry) {
            for (resource, is_wildcard) in resolve_resources(environment, &rule.groups, entry.0) {
                // Controllers change many built-in resources that are not owners.
                if usage == Usage::NearMiss || environment.is_custom(resource) {
                    let evidence = Evidence {
                        is_wildcard,
                        usage,
                        position: (rule.index, index),
                    };
                    mentions.push(Mention {
                        binding,
                        rule,
                        resource,
                        evidence,
                    });
                }
            }
        }
    }
    mentions
}

fn usages(rule: &PolicyRule, entry: (&str, Option<&str>)) -> impl Iterator<Item = Usage> {
    // RBAC verbs are case-sensitive, so `Update` is a near miss too.
    let verbs = ["create", "update", "patch", "delete", "deletecollection"];
    let is_writing =
        |verb: &&str| *verb == "*" || verbs.iter().any(|it| it.eq_ignore_ascii_case(verb));
    let write = match entry.1 {
        None => rule.writes().then_some(Usage::Writes),
        Some("status") => rule.writes().then_some(Usage::WritesStatus),
        Some("finalizers") if rule.has_verb("update") => Some(Usage::Finalizes),
        Some("finalizers" | "finalizer" | "finalisers" | "finaliser" | "*") => {
            rule.verbs.iter().any(is_writing).then_some(Usage::NearMiss)
        }
        Some(_) => None,
    };
    let updates_all = entry == ("*", None) && rule.has_verb("update");
    // A watch on every API group is the sign of a monitoring tool, not of a controller.
    let watches = entry.1.is_none() && rule.has_verb("watch") && !rule.groups.contains(&"*");
    let finalize = updates_all.then_some(Usage::Finalizes);
    // Operators often have `*` on their own resources, which does not show that they create any.
    let create = (entry.1.is_none() && rule.verbs.contains(&"create")).then_some(Usage::Creates);
    itertools::chain!(write, finalize, watches.then_some(Usage::Watches), create)
}

/// The resources that a rule's author meant by one entry of `resources`, each with whether it was
/// matched through a `*`. A rule with `apiGroups: [apps, example.com]` and `resources: [deployments]`
/// also allows `deployments.example.com`, but if one group is known to have the resource, the
/// others are assumed not to.
pub fn resolve_resources<'a>(
    environment: &Environment<'a>,
    groups: &[&'a str],
    resource: &'a str,
) -> Vec<(GroupResource<'a>, bool)> {
    let pairs = groups.iter().map(|it| GroupResource::new(it, resource));
    let (patterns, mut named) = pairs.partition::<Vec<_>, _>(|it| it.has_wildcard());
    named.retain(|it| !it.resource.is_empty());
    let has_known_group = |it: &GroupResource<'a>| {
        environment.is_known(*it) || (!environment.is_custom(*it) && it.exists_in_core_group())
    };
    if groups.len() > 1 && named.iter().any(has_known_group) {
        named.retain(|it| environment.is_known(*it));
    }
    let matched = patterns.into_iter().flat_map(|it| environment.defined(it));
    let named = named.into_iter().map(|it| (it, false));
    named.chain(matched.map(|it| (*it, true))).collect()
}
