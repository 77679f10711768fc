//! Roles and their rules.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::k8s::{GroupResource, Kind, Object};
use crate::yaml::{Node, Path};

/// A list of rules: a Role, a ClusterRole, or one entry of a ClusterServiceVersion's permissions.
#[derive(Debug)]
pub struct Role<'a> {
    pub object: &'a Object<'a>,
    /// Where the list is in the object.
    pub path: Path,
    pub rules: Vec<PolicyRule<'a>>,
    /// The people whom it reaches, as a phrase for each way in which it does.
    pub people: BTreeSet<String>,
    /// A label that offers its rules to an aggregated role, if no role here takes them.
    pub aggregation_label: Option<String>,
    /// Whether its rules stand as written. Those of a ClusterRole with an `aggregationRule` are
    /// overwritten by kube-controller-manager.
    pub is_aggregated: bool,
}

impl<'a> Role<'a> {
    /// `holder` is the mapping at `path` that has the `rules` key.
    pub(super) fn new(object: &'a Object<'a>, path: &Path, holder: Node<'a>) -> Self {
        let is_aggregated = !holder.get("aggregationRule").is_unset();
        let rules = holder.get("rules").items().filter(|_| !is_aggregated);
        let labels = object.node.get("metadata").get("labels");
        let people = ["admin", "edit", "view"].into_iter().filter(|role| {
            let label = labels.get(&format!("rbac.authorization.k8s.io/aggregate-to-{role}"));
            label.as_str() == Some("true")
        });
        let is_offer = |key: &Cow<str>| {
            key.contains("aggregate") && !key.starts_with("rbac.authorization.k8s.io/")
        };
        let aggregation_label = labels.entries().into_keys().filter(is_offer).min();
        Self {
            object,
            path: path.key("rules"),
            rules: rules.filter_map(PolicyRule::new).collect(),
            people: people
                .map(|role| format!("whoever holds `{role}`"))
                .collect(),
            aggregation_label: aggregation_label
                .filter(|_| object.is(Kind::ClusterRole))
                .map(Cow::into_owned),
            is_aggregated,
        }
    }

    /// Whether it is named like the roles that administrators hand out.
    pub(super) fn is_named_for_people(&self) -> bool {
        let suffixes = [
            "-admin",
            "-edit",
            "-editor",
            "-view",
            "-viewer",
            "-admin-role",
            "-editor-role",
            "-viewer-role",
        ];
        self.object
            .names()
            .any(|name| suffixes.iter().any(|suffix| name.ends_with(suffix)))
    }

    pub(super) fn writes_a_status(&self) -> bool {
        self.rules
            .iter()
            .filter(|rule| rule.writes())
            .any(|rule| rule.resources().any(|(_, sub)| sub == Some("status")))
    }
}

/// The keys under which to index `resourceNames`: each name, or `None` for objects of any name.
pub fn name_keys<'a>(names: &[&'a str]) -> impl Iterator<Item = Option<&'a str>> {
    let any_name = names.is_empty().then_some(None);
    names.iter().copied().map(Some).chain(any_name)
}

#[derive(Debug)]
pub struct PolicyRule<'a> {
    pub groups: Vec<&'a str>,
    resources: Vec<&'a str>,
    pub verbs: Vec<&'a str>,
    /// Empty if the rule is for objects of any name.
    pub names: Vec<&'a str>,
}

impl<'a> PolicyRule<'a> {
    /// A rule with a field of the wrong type is not understood, and so allows nothing.
    fn new(node: Node<'a>) -> Option<Self> {
        Some(Self {
            groups: node.get("apiGroups").as_strings()?,
            resources: node.get("resources").as_strings()?,
            verbs: node.get("verbs").as_strings()?,
            names: node.get("resourceNames").as_strings()?,
        })
    }

    pub(super) fn everything() -> Self {
        Self {
            groups: vec!["*"],
            resources: vec!["*"],
            verbs: vec!["*"],
            names: Vec::new(),
        }
    }

    pub(super) fn combinations(&self) -> usize {
        let pairings = self.groups.len().saturating_mul(self.resources.len());
        pairings.saturating_mul(self.names.len().max(1))
    }

    /// Each resource with its subresource, as written.
    pub fn resources(&self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        self.resources
            .iter()
            .map(|text| match text.split_once('/') {
                Some((resource, subresource)) => (resource, Some(subresource)),
                None => (*text, None),
            })
    }

    /// The resources, or `*`, whose `subresource` this rule matches. `x/*` matches nothing.
    pub fn matching(&self, subresource: Option<&str>) -> impl Iterator<Item = &'a str> {
        self.resources()
            .filter(move |written| *written == ("*", None) || written.1 == subresource)
            .map(|(resource, _)| resource)
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|it| *it == verb || *it == "*")
    }

    /// Whether it lets an existing object be changed.
    pub fn writes(&self) -> bool {
        self.has_verb("update") || self.has_verb("patch")
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.groups.iter().any(|it| *it == group || *it == "*")
    }

    /// Whether it is about `target` itself, as opposed to a subresource.
    pub fn covers(&self, target: GroupResource) -> bool {
        self.has_group(target.group)
            && self
                .matching(None)
                .any(|it| it == target.resource || it == "*")
    }
}
