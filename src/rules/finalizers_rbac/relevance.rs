//! How much a role's rules have to do with a resource, which decides who gets an `owners` entry.

use std::collections::{HashMap, HashSet};

use crate::k8s::GroupResource;
use crate::k8s::rbac::PolicyRule;

/// The most relevant sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    Writes,
    /// A rule allows anything else on the resource or on a subresource.
    Uses,
    SameGroup,
    Unrelated,
}

/// The rules of one role by resource, since both a role and `owners` may list thousands.
#[derive(Default)]
pub(super) struct RulesByResource<'a> {
    groups: HashSet<&'a str>,
    /// By the resource, or `*`, of each entry of `resources`.
    entries: HashMap<&'a str, Vec<RuleEntry<'a>>>,
}

/// A rule that has some resource in its `resources`.
pub(super) struct RuleEntry<'a> {
    pub rule: &'a PolicyRule<'a>,
    pub relevance: Relevance,
    pub is_only_for_finalizers: bool,
}

impl<'a> RulesByResource<'a> {
    pub fn new(rules: &'a [PolicyRule<'a>]) -> Self {
        let mut index = Self::default();
        for rule in rules {
            let is_only_for_finalizers = rule.resources().all(|it| it.1 == Some("finalizers"));
            // krm-mend may have added such a rule, which must not change its choice the next time.
            if is_only_for_finalizers && !rule.names.is_empty() {
                continue;
            }
            index.groups.extend(&rule.groups);
            for (resource, subresource) in rule.resources() {
                let relevance = match (resource, subresource) {
                    (_, None) if rule.writes() => Relevance::Writes,
                    ("*", Some(_)) => continue,
                    _ => Relevance::Uses,
                };
                index.entries.entry(resource).or_default().push(RuleEntry {
                    rule,
                    relevance,
                    is_only_for_finalizers,
                });
            }
        }
        index
    }

    pub fn about(&self, owner: GroupResource<'a>) -> impl Iterator<Item = &RuleEntry<'a>> {
        let entries = [owner.resource, "*"].map(|it| self.entries.get(it));
        let entries = entries.into_iter().flatten().flatten();
        entries.filter(move |it| it.rule.has_group(owner.group))
    }

    pub fn relevance(&self, owner: GroupResource<'a>) -> Relevance {
        match self.about(owner).map(|it| it.relevance).min() {
            Some(relevance) => relevance,
            None if self.groups.contains(owner.group) || self.groups.contains("*") => {
                Relevance::SameGroup
            }
            None => Relevance::Unrelated,
        }
    }
}
