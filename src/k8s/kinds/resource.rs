//! An API group and a resource, such as `apps` and `deployments`, which is how RBAC names a kind.

use std::fmt;

use super::builtin::Builtin;

/// Displays as `deployments.apps`, or as `pods` in the core group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupResource<'a> {
    pub group: &'a str,
    pub resource: &'a str,
}

impl<'a> GroupResource<'a> {
    pub const fn new(group: &'a str, resource: &'a str) -> Self {
        Self { group, resource }
    }

    /// Reads `resource[.group]`.
    pub fn parse(text: &'a str) -> Self {
        let (resource, group) = text.split_once('.').unwrap_or((text, ""));
        Self { group, resource }
    }

    pub fn has_wildcard(self) -> bool {
        self.group.contains('*') || self.resource.contains('*')
    }

    /// The four ways in which an RBAC rule can match this resource: with or without each wildcard.
    pub fn patterns(self) -> [Self; 4] {
        let Self { group, resource } = self;
        [(group, resource), (group, "*"), ("*", resource), ("*", "*")]
            .map(|(group, resource)| Self { group, resource })
    }

    /// The entry in the table of built-in kinds, if Kubernetes or OpenShift has this resource.
    pub fn builtin(self) -> Option<&'static Builtin> {
        Builtin::of_resource(self.resource).find(|it| it.group == self.group)
    }

    /// Whether the core group has a resource of this name.
    pub fn exists_in_core_group(self) -> bool {
        Self { group: "", ..self }.builtin().is_some()
    }

    /// The built-in resource of the same name, in any group: `deployments.apps` for `deployments`.
    pub fn in_builtin_group(self) -> Option<Self> {
        let group = Builtin::of_resource(self.resource).next()?.group;
        Some(Self { group, ..self })
    }
}

impl fmt::Display for GroupResource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => f.write_str(self.resource),
            group => write!(f, "{}.{group}", self.resource),
        }
    }
}
