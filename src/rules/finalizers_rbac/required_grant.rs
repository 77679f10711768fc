//! Describes a finalizers rule that a controller needs, and checks whether the controller has it.
//!
//! If the ServiceAccount `operator` updates Widgets through the ClusterRole `manager`, the
//! [`RequiredGrant`] is: `operator` needs `update` on `widgets/finalizers`, and `manager` is the role
//! to add that to.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::evidence::Evidence;
use super::relevance::RulesByResource;
use crate::finding::Confidence;
use crate::k8s::rbac::{
    EffectiveBinding, EffectiveRbac, KeepAccounts, Permissions, Scope, Subject,
};
use crate::k8s::{Environment, GroupResource};
use crate::rules::rule::Context;

/// How sure it is that a resource is an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Certainty {
    pub confidence: Confidence,
    /// If false, a missing grant is only a warning.
    pub is_error_on_openshift: bool,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Basis {
    /// The controller creates the resource and writes no status, as it would for a mere report.
    MayBeOutput,
    Guessed,
    /// The user named the owner in `owners`, or the role's author tried to write the grant.
    Stated,
}

impl Certainty {
    pub const STATED: Self = Self {
        confidence: Confidence::Strong,
        is_error_on_openshift: true,
        basis: Basis::Stated,
    };

    pub const fn guess(confidence: Confidence) -> Self {
        Self {
            confidence,
            is_error_on_openshift: false,
            basis: Basis::Guessed,
        }
    }

    /// How sure a message may sound.
    pub fn wording(self) -> Confidence {
        match self.basis {
            Basis::MayBeOutput => self.confidence.min(Confidence::Likely),
            Basis::Guessed | Basis::Stated => self.confidence,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct RequiredGrant<'a> {
    /// The binding's subject, or a ServiceAccount in that Group.
    pub controller: Subject<'a>,
    /// The binding whose role would get the new rule.
    pub binding: EffectiveBinding<'a>,
    pub owner: GroupResource<'a>,
    /// The `resourceNames`. Empty for owners of any name.
    pub names: Vec<&'a str>,
    pub certainty: Certainty,
    /// The entry in the binding's role from which the owner was inferred.
    pub evidence: Option<Evidence>,
    /// Whether the owner is in the controller's own namespace, so that a grant there is enough.
    pub is_local: bool,
}

impl<'a> RequiredGrant<'a> {
    /// A grant that is certain to be needed, for owners of any name.
    pub fn new(
        controller: Subject<'a>,
        binding: &EffectiveBinding<'a>,
        owner: GroupResource<'a>,
    ) -> Self {
        Self {
            controller,
            binding: *binding,
            owner,
            names: Vec::new(),
            certainty: Certainty::STATED,
            evidence: None,
            is_local: false,
        }
    }
}

/// One environment with its effective RBAC.
pub(super) struct EnvironmentRbac<'e, 'a> {
    pub environment: &'e Environment<'a>,
    pub rbac: EffectiveRbac<'a>,
    /// For each role, false if a setting or a YAML anchor would block an edit to it.
    pub is_editable: Vec<bool>,
    /// For each role, the subjects that have it.
    pub subjects_by_role: Vec<BTreeSet<Subject<'a>>>,
    /// By the role's index, or `None` for `cluster-admin`. Only an `owners` entry needs these.
    rules_by_role: OnceCell<HashMap<Option<usize>, RulesByResource<'a>>>,
}

impl<'e, 'a> EnvironmentRbac<'e, 'a> {
    pub fn new(cx: &Context<'a>, environment: &'e Environment<'a>, keep: &KeepAccounts) -> Self {
        let rbac = EffectiveRbac::condensed(cx.rbac(environment), keep);
        let roles = rbac.graph.roles.iter();
        let mut subjects_by_role = vec![BTreeSet::new(); roles.len()];
        for binding in &rbac.bindings {
            if let Some(role) = binding.role {
                subjects_by_role[role.index].insert(binding.subject);
            }
        }
        Self {
            environment,
            is_editable: roles.map(|it| cx.can_edit(it.object, &it.path)).collect(),
            subjects_by_role,
            rules_by_role: OnceCell::new(),
            rbac,
        }
    }

    pub fn rules(&self, binding: &EffectiveBinding) -> &RulesByResource<'a> {
        let graph = self.rbac.graph;
        let all = self.rules_by_role.get_or_init(|| {
            let roles = (0..graph.roles.len()).map(Some).chain([None]);
            let indexed = roles.map(|it| (it, RulesByResource::new(graph.rules(it))));
            indexed.collect()
        });
        &all[&binding.role.map(|it| it.index)]
    }

    /// Whether the binding's role may be edited, or is `cluster-admin`, which needs no edit.
    pub fn can_grant(&self, binding: &EffectiveBinding) -> bool {
        binding.role.is_none_or(|role| self.is_editable[role.index])
    }

    /// Whether a rule added to the binding's role would apply to anyone but `controller`.
    pub fn is_shared(&self, binding: &EffectiveBinding, controller: Subject<'a>) -> bool {
        binding.role.is_some_and(|role| {
            let mut subjects = self.subjects_by_role[role.index].iter();
            subjects.any(|it| *it != controller)
                || !role.users.is_empty()
                || role.aggregation_label.is_some()
        })
    }

    /// False if `owner` is cluster-scoped and the binding applies only within a namespace.
    pub fn scope_covers(&self, binding: &EffectiveBinding, owner: GroupResource<'a>) -> bool {
        binding.may_be_cluster_wide() || !self.environment.is_cluster_scoped(owner)
    }

    /// The `resourceNames` of the rule that is still missing, which are empty for a rule without
    /// any. `None` if `permissions` already has all that is required.
    pub fn missing_rule(
        &self,
        permissions: &Permissions<'_, 'a>,
        required: &RequiredGrant<'a>,
    ) -> Option<Vec<&'a str>> {
        let (controller, binding, owner) = (required.controller, &required.binding, required.owner);
        let scope = match (binding.scope, controller) {
            (Scope::Cluster, Subject::Account(account)) if required.is_local => {
                Scope::Namespace(account.namespace)
            }
            (scope, _) if self.scope_covers(binding, owner) => scope,
            _ => Scope::Cluster,
        };
        let is_granted = |name| {
            let allows = |subject| permissions.allow(subject, scope, owner, name, Some(binding));
            let mut members = self.rbac.members(controller).peekable();
            allows(controller) || (members.peek().is_some() && members.all(allows))
        };
        if required.names.is_empty() {
            return (!is_granted(None)).then(Vec::new);
        }
        let mut names = required.names.clone();
        names.retain(|name| !is_granted(Some(name)));
        (!names.is_empty()).then_some(names)
    }
}

/// A sort key for choosing the role to edit: roles that no people have come first, then by name.
pub(super) fn preference<'a>(binding: &EffectiveBinding<'a>) -> Option<impl Ord + use<'a>> {
    let role = binding.role?;
    let (object, has_users) = (role.object, !role.users.is_empty());
    Some((has_users, object.name, object.identity(), &role.path))
}
