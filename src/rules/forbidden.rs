//! What a log says of a request that RBAC refused, and the rule that would allow the request.
//!
//! `User "system:serviceaccount:ops:operator" cannot list resource "pods" in API group "" at the
//! cluster scope` has the user, one [`Permission`] and the scope.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ForbiddenError {
    pub attempt: Attempt,
    /// `None` if the error does not name the user.
    pub user: Option<String>,
    pub scope: RequestScope,
    pub permissions: Vec<Permission>,
    /// The names of the roles that the user's bindings refer to, and that the cluster lacks.
    pub missing_roles: Vec<String>,
}

/// What the user tried to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attempt {
    Request,
    /// To create or bind a role, which needs every permission in that role.
    Grant,
    /// To add an owner reference to an existing object, which needs `delete` on that object.
    Adopt,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RequestScope {
    Cluster,
    Namespace(String),
    /// The error does not say.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Permission {
    pub verb: String,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Resource {
        group: String,
        /// As in a rule: `pods` or `pods/log`.
        resource: String,
        name: Option<String>,
    },
    /// A path such as `/metrics`.
    Url(String),
}

/// `deployments.apps`, `deployments.apps/scale` or `/metrics`, as `kubectl auth can-i` takes them.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource {
                group, resource, ..
            } if !group.is_empty() => {
                let (name, subresource) =
                    resource.split_at(resource.find('/').unwrap_or(resource.len()));
                write!(f, "{name}.{group}{subresource}")
            }
            Self::Resource { resource: text, .. } | Self::Url(text) => f.write_str(text),
        }
    }
}

/// An entry for a role's `rules`. It displays as one line of YAML.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewRule {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    pub verbs: Vec<String>,
}

impl NewRule {
    /// Rules that allow these permissions and no other, with one rule for resources that need the same.
    pub fn allowing<'p>(permissions: impl IntoIterator<Item = &'p Permission>) -> Vec<Self> {
        let mut verbs: IndexMap<_, BTreeSet<_>> = IndexMap::new();
        for Permission { verb, target } in permissions {
            verbs.entry(target).or_default().insert(verb.clone());
        }
        let mut rules: IndexMap<_, Vec<_>> = IndexMap::new();
        for (target, verbs) in verbs {
            let verbs = Vec::from_iter(verbs);
            let mut rule = Self {
                verbs,
                ..Self::default()
            };
            let mut resources = None;
            match target.clone() {
                Target::Url(url) => rule.urls.push(url),
                Target::Resource {
                    group,
                    resource,
                    name,
                } => {
                    rule.api_groups.push(group);
                    rule.resource_names.extend(name);
                    resources = Some(resource);
                }
            }
            rules.entry(rule).or_default().extend(resources);
        }
        let complete = |(rule, resources)| Self { resources, ..rule };
        rules.into_iter().map(complete).collect()
    }
}

impl fmt::Display for NewRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [
            ("apiGroups", &self.api_groups),
            ("resources", &self.resources),
            ("resourceNames", &self.resource_names),
            ("nonResourceURLs", &self.urls),
            ("verbs", &self.verbs),
        ];
        let fields = fields.into_iter().filter(|(_, items)| !items.is_empty());
        let written = fields.map(|(key, items)| {
            let quoted = items.iter().map(|it| serde_json::Value::from(it.as_str()));
            format!("{key}: [{}]", quoted.format(", "))
        });
        write!(f, "- {{{}}}", written.format(", "))
    }
}
