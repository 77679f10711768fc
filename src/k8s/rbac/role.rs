//! Reads the rules of Roles, ClusterRoles and a ClusterServiceVersion's permissions, and matches
//! them as the API server's RBAC authorizer does.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::k8s::{GroupResource, Kind, Object};
use crate::yaml::{Field, Node, Path};

/// A list of rules: a Role, a ClusterRole, or one entry of a ClusterServiceVersion's permissions.
#[derive(Debug)]
pub struct Role<'a> {
    /// The position in the graph's list of roles.
    pub index: usize,
    pub object: &'a Object<'a>,
    /// The path of the `rules` list in `object`.
    pub path: Path,
    /// Empty if the role is aggregated.
    pub rules: Vec<PolicyRule<'a>>,
    /// The people who have the role, as a message names them: "User jane", "Group developers".
    pub users: BTreeSet<String>,
    /// A label such as `example.com/aggregate-to-manager`, if no ClusterRole in the input selects
    /// the role. A ClusterRole outside the input probably does.
    pub aggregation_label: Option<String>,
    /// Whether the role has an `aggregationRule`, so that Kubernetes overwrites its `rules`.
    pub is_aggregated: bool,
}

impl<'a> Role<'a> {
    /// `parent` is the mapping that has the `rules` key.
    pub(super) fn new(index: usize, object: &'a Object<'a>, parent: &Field<'a>) -> Self {
        let is_aggregated = !parent.node.get("aggregationRule").is_unset();
        let rules = parent.node.get("rules").items().filter(|_| !is_aggregated);
        let labels = object.node.get("metadata").get("labels");
        let built_in_roles = ["admin", "edit", "view"].into_iter().filter(|role| {
            let label = labels.get(&format!("rbac.authorization.k8s.io/aggregate-to-{role}"));
            label.as_str() == Some("true")
        });
        let users = built_in_roles.map(|role| format!("users with the ClusterRole `{role}`"));
        let is_aggregation_label = |key: &Cow<str>| {
            key.contains("aggregate") && !key.starts_with("rbac.authorization.k8s.io/")
        };
        let label = labels.entries().into_keys().filter(is_aggregation_label);
        let label = label.min().filter(|_| object.is(Kind::ClusterRole));
        Self {
            index,
            object,
            path: parent.path.key("rules"),
            rules: rules.enumerate().filter_map(PolicyRule::new).collect(),
            users: users.collect(),
            aggregation_label: label.map(Cow::into_owned),
            is_aggregated,
        }
    }

    /// Whether people have the role, or it has a name like kubebuilder's `widget-editor-role`.
    pub fn is_for_users(&self) -> bool {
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
        let is_name_for_users = |name: &str| suffixes.iter().any(|it| name.ends_with(it));
        !self.users.is_empty() || self.object.names().any(is_name_for_users)
    }

    pub(super) fn writes_a_status(&self) -> bool {
        let mut writing = self.rules.iter().filter(|rule| rule.writes());
        writing.any(|rule| rule.resources().any(|(_, sub)| sub == Some("status")))
    }
}

/// The keys under which to index `resourceNames`: each name, or `None` for objects of any name.
pub fn name_keys<'a>(names: &[&'a str]) -> impl Iterator<Item = Option<&'a str>> {
    let any_name = names.is_empty().then_some(None);
    names.iter().copied().map(Some).chain(any_name)
}

#[derive(Debug)]
pub struct PolicyRule<'a> {
    /// The position in the role's `rules`.
    pub index: usize,
    pub groups: Vec<&'a str>,
    resources: Vec<&'a str>,
    pub verbs: Vec<&'a str>,
    /// The `resourceNames`. Empty if the rule is for objects of any name.
    pub names: Vec<&'a str>,
    /// The `nonResourceURLs`.
    pub urls: Vec<&'a str>,
}

impl<'a> PolicyRule<'a> {
    /// A rule with a field of the wrong type is not understood, and so allows nothing.
    fn new((index, node): (usize, Node<'a>)) -> Option<Self> {
        Some(Self {
            index,
            groups: node.get("apiGroups").as_strings()?,
            resources: node.get("resources").as_strings()?,
            verbs: node.get("verbs").as_strings()?,
            names: node.get("resourceNames").as_strings()?,
            urls: node.get("nonResourceURLs").as_strings().unwrap_or_default(),
        })
    }

    pub(super) fn everything() -> Self {
        Self {
            index: 0,
            groups: vec!["*"],
            resources: vec!["*"],
            verbs: vec!["*"],
            names: Vec::new(),
            urls: vec!["*"],
        }
    }

    pub(super) fn combinations(&self) -> usize {
        let pairings = self.groups.len().saturating_mul(self.resources.len());
        pairings.saturating_mul(self.names.len().max(1))
    }

    /// Each entry of `resources`, split at its slash: `("widgets", Some("status"))`.
    pub fn resources(&self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        self.resources.iter().map(|&entry| {
            let (resource, subresource) = entry.split_once('/').unzip();
            (resource.unwrap_or(entry), subresource)
        })
    }

    /// The resources, or `*`, whose `subresource` this rule matches. `widgets/*` matches nothing:
    /// RBAC has no such wildcard.
    pub fn matching(&self, subresource: Option<&str>) -> impl Iterator<Item = &'a str> {
        self.resources()
            .filter(move |written| *written == ("*", None) || written.1 == subresource)
            .map(|(resource, _)| resource)
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|it| *it == verb || *it == "*")
    }

    /// Whether the rule allows changing an existing object.
    pub fn writes(&self) -> bool {
        self.has_verb("update") || self.has_verb("patch")
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.groups.iter().any(|it| *it == group || *it == "*")
    }

    /// An entry of `nonResourceURLs` may end in `*`.
    pub fn has_url(&self, url: &str) -> bool {
        let is_prefix = |entry: &str| {
            entry
                .strip_suffix('*')
                .is_some_and(|it| url.starts_with(it))
        };
        self.urls.iter().any(|it| *it == url || is_prefix(it))
    }

    /// Whether the rule applies to `resource` itself, as opposed to a subresource.
    pub fn covers(&self, GroupResource { group, resource }: GroupResource) -> bool {
        self.has_group(group) && self.matching(None).any(|it| it == resource || it == "*")
    }
}
