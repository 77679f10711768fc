//! A controller's reason to update an owner's finalizers.

use std::collections::{BTreeMap, BTreeSet};

use crate::finding::Confidence;
use crate::k8s::rbac::{EffectiveRbac, Permissions, Role, Scope, Subject};
use crate::k8s::{Environment, GroupResource};

/// One environment, and its RBAC.
pub(super) struct EnvironmentRbac<'b, 'a> {
    pub environment: &'b Environment<'a>,
    pub rbac: EffectiveRbac<'a>,
    /// For each role, whether a grant to it would be made.
    pub is_editable: Vec<bool>,
    /// For each role, the subjects that it reaches.
    pub audiences: Vec<BTreeSet<Subject<'a>>>,
}

/// How sure it is that a resource is an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Certainty {
    pub confidence: Confidence,
    /// Whether it is sure enough to call a missing grant an error on OpenShift.
    pub is_error_on_openshift: bool,
}

impl Certainty {
    /// Somebody has said so: the user in `owners`, or the author in a rule that missed.
    pub const STATED: Self = Self {
        confidence: Confidence::Strong,
        is_error_on_openshift: true,
    };

    pub const fn guess(confidence: Confidence) -> Self {
        Self {
            confidence,
            is_error_on_openshift: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct RequiredGrant<'a> {
    pub controller: Subject<'a>,
    /// The index of the access whose role would get the grant.
    pub binding: usize,
    pub owner: GroupResource<'a>,
    /// Empty if it is for owners of any name.
    pub names: Vec<&'a str>,
    pub certainty: Certainty,
    /// Whether the rule that shows it reaches the owner only through a `*`.
    pub is_wildcard: bool,
    /// Whether the owner is in the controller's own namespace, so that a grant there will do.
    pub is_local: bool,
}

impl<'b, 'a> EnvironmentRbac<'b, 'a> {
    pub fn new(
        environment: &'b Environment<'a>,
        rbac: EffectiveRbac<'a>,
        is_editable: impl Fn(&Role) -> bool,
    ) -> Self {
        let mut audiences = vec![BTreeSet::new(); rbac.roles().len()];
        for binding in &rbac.bindings {
            if let Some(role) = binding.role {
                audiences[role].insert(binding.subject);
            }
        }
        Self {
            environment,
            is_editable: rbac.roles().iter().map(is_editable).collect(),
            audiences,
            rbac,
        }
    }

    /// Whether a grant through this access would be made, or is not needed.
    pub fn can_grant(&self, binding: usize) -> bool {
        let role = self.rbac.bindings[binding].role;
        role.is_none_or(|role| self.is_editable[role])
    }

    /// Whether a grant through this access would reach anyone but `controller`.
    pub fn is_shared(&self, binding: usize, controller: Subject<'a>) -> bool {
        self.rbac.bindings[binding].role.is_some_and(|index| {
            let role = &self.rbac.roles()[index];
            self.audiences[index].iter().any(|it| *it != controller)
                || !role.people.is_empty()
                || role.aggregation_label.is_some()
        })
    }

    /// Whether a grant through this access can apply to the owner at all.
    pub fn scope_covers(&self, binding: usize, owner: GroupResource<'a>) -> bool {
        let binding = &self.rbac.bindings[binding];
        binding.scope == Scope::Cluster
            || binding.olm_may_make_cluster_wide
            || !self.environment.is_cluster_scoped(owner)
    }

    /// The names for which a need is not met; empty if it is for any name, and `None` if it is met.
    pub fn unmet(
        &self,
        permissions: &Permissions<'_, 'a>,
        need: &RequiredGrant<'a>,
    ) -> Option<Vec<&'a str>> {
        let scope = match (self.rbac.bindings[need.binding].scope, need.controller) {
            (Scope::Cluster, Subject::Account(account)) if need.is_local => {
                Scope::Namespace(account.namespace)
            }
            (scope, _) if self.scope_covers(need.binding, need.owner) => scope,
            _ => Scope::Cluster,
        };
        let is_met = |name| {
            let allows =
                |subject| permissions.allow(subject, scope, need.owner, name, Some(need.binding));
            let mut members = self.rbac.members(need.controller).peekable();
            allows(need.controller) || (members.peek().is_some() && members.all(allows))
        };
        if need.names.is_empty() {
            return (!is_met(None)).then(Vec::new);
        }
        let mut names = need.names.clone();
        names.retain(|name| !is_met(Some(name)));
        (!names.is_empty()).then_some(names)
    }
}

/// Sorts roles by how well they suit a grant: those that reach no people first, then by name.
pub(super) fn preference<'r, 'a>(role: Option<&'r Role<'a>>) -> Option<impl Ord + use<'r, 'a>> {
    role.map(|role| {
        let object = role.object;
        (
            !role.people.is_empty(),
            object.name,
            object.identity(),
            &role.path,
        )
    })
}

/// Writes entries for the `owners` setting.
pub struct OwnerEntries<'a> {
    /// The controllers of each name.
    namesakes: BTreeMap<Option<&'a str>, BTreeSet<Subject<'a>>>,
}

impl<'a> OwnerEntries<'a> {
    pub fn new<'r>(models: impl Iterator<Item = &'r EffectiveRbac<'a>>) -> Self
    where
        'a: 'r,
    {
        let mut namesakes: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for subject in models.flat_map(EffectiveRbac::subjects) {
            namesakes.entry(subject.name()).or_default().insert(subject);
        }
        Self { namesakes }
    }

    /// The shortest entry that is sure to go to `controller`.
    pub fn write(&self, owner: GroupResource, controller: Subject) -> String {
        let has_namesake = |name| {
            self.namesakes
                .get(&Some(name))
                .is_some_and(|it| it.len() > 1)
        };
        match (controller, controller.name()) {
            (Subject::Account(account), Some(name)) if has_namesake(name) => {
                let namespace = account.namespace.map(|it| format!("{it}/"));
                format!("{owner}={}{name}", namespace.unwrap_or_default())
            }
            (_, Some(name)) if self.namesakes.len() > 1 => format!("{owner}={name}"),
            _ => owner.to_string(),
        }
    }
}
