//! The operator-sdk of 2019 and 2020 makes the operator's own Deployment the owner of a metrics
//! Service, and perhaps that Service the owner of a ServiceMonitor.

use super::required_grant::{Certainty, EnvironmentRbac, RequiredGrant, preference};
use crate::finding::Confidence;
use crate::k8s::rbac::{PolicyRule, Scope, Subject};
use crate::k8s::{GroupResource, Kind, PodTemplate};

pub const DEPLOYMENTS: GroupResource = GroupResource::new("apps", "deployments");
pub const SERVICES: GroupResource = GroupResource::new("", "services");
pub const SERVICE_MONITORS: GroupResource =
    GroupResource::new("monitoring.coreos.com", "servicemonitors");
const REPLICA_SETS: GroupResource = GroupResource::new("apps", "replicasets");

/// `rules` are the controller's, each with the index of its access.
pub(super) fn needs<'a>(
    install: &EnvironmentRbac<'_, 'a>,
    controller: Subject<'a>,
    rules: &[(usize, &PolicyRule<'a>)],
    workloads: &[&PodTemplate<'a>],
) -> Vec<RequiredGrant<'a>> {
    let deployments: Vec<_> = workloads.iter().filter(|it| is_scaffolded(it)).collect();
    let (Subject::Account(account), false) = (controller, deployments.is_empty()) else {
        return Vec::new();
    };
    let rbac = &install.rbac;
    let allowing = |verb, resource| {
        let rules = rules
            .iter()
            .filter(move |(_, it)| it.has_verb(verb) && it.covers(resource));
        rules
            .map(|(binding, _)| *binding)
            .filter(|binding| match rbac.bindings[*binding].scope {
                Scope::Namespace(Some(namespace)) => {
                    account.namespace.is_none_or(|it| it == namespace)
                }
                _ => true,
            })
    };
    // All of it happens in the operator's own namespace, so a Role there is the least that works.
    let suitability = |index: &usize| {
        let binding = &rbac.bindings[*index];
        let is_wide = binding.scope == Scope::Cluster;
        let is_shared = install.is_shared(*index, controller);
        (
            !install.can_grant(*index),
            !binding.is_permanent(),
            is_shared,
            is_wide,
            preference(rbac.role(binding)),
        )
    };
    let binding = allowing("create", SERVICES).min_by_key(suitability);
    let Some(binding) = binding.filter(|_| allowing("get", REPLICA_SETS).next().is_some()) else {
        return Vec::new();
    };
    let need = |owner, names, confidence| RequiredGrant {
        controller,
        binding,
        owner,
        names,
        certainty: Certainty::guess(confidence),
        is_wildcard: false,
        is_local: true,
    };
    let own = deployments
        .iter()
        .map(|it| need(DEPLOYMENTS, vec![it.name], Confidence::Likely));
    let monitors = allowing("create", SERVICE_MONITORS).next();
    own.chain(monitors.map(|_| need(SERVICES, Vec::new(), Confidence::Possible)))
        .collect()
}

pub(super) fn is_scaffolded(template: &PodTemplate) -> bool {
    let has_variables = template
        .containers()
        .any(|it| it.has_env_variable("OPERATOR_NAME") && it.has_env_variable("POD_NAME"));
    template.kind == Kind::Deployment && !template.name.is_empty() && has_variables
}
