//! Recognises operators built with the operator-sdk of 2019 and 2020, which have built-in owners.
//!
//! At start-up such an operator creates a metrics Service that its own Deployment owns, and perhaps
//! a ServiceMonitor that the Service owns. So it needs `update` on `deployments/finalizers`, and
//! perhaps on `services/finalizers`.

use itertools::Itertools;

use super::controller::Controller;
use super::required_grant::{Certainty, RequiredGrant, preference};
use crate::finding::Confidence::{Likely, Possible};
use crate::k8s::rbac::Scope;
use crate::k8s::{GroupResource, Kind, PodTemplate};

pub const DEPLOYMENTS: GroupResource = GroupResource::new("apps", "deployments");
pub const SERVICES: GroupResource = GroupResource::new("", "services");
pub const SERVICE_MONITORS: GroupResource =
    GroupResource::new("monitoring.coreos.com", "servicemonitors");
const REPLICA_SETS: GroupResource = GroupResource::new("apps", "replicasets");

pub(super) fn required_grants<'a>(controller: &Controller<'_, 'a>) -> Vec<RequiredGrant<'a>> {
    let (env, subject) = (controller.env, controller.subject);
    let own_namespace = subject.account().and_then(|it| it.namespace);
    let bindings_that_allow = |verb, resource| {
        let rules = controller.rules.iter();
        let rules = rules.filter(move |(_, rule)| rule.has_verb(verb) && rule.covers(resource));
        rules.map(|(it, _)| *it).filter(|it| match it.scope {
            Scope::Namespace(Some(namespace)) => own_namespace.is_none_or(|own| own == namespace),
            _ => true,
        })
    };
    let may = |verb, resource| bindings_that_allow(verb, resource).next().is_some();
    let workloads = controller.workloads.iter();
    let deployments = workloads.filter(|it| is_scaffolded(it)).collect_vec();
    if deployments.is_empty() || !may("get", REPLICA_SETS) {
        return Vec::new();
    }
    // The owners are in the operator's own namespace, so a Role is preferred to a ClusterRole.
    let best = bindings_that_allow("create", SERVICES).min_by_key(|it| {
        let is_unusable = (!env.can_grant(it), !it.is_permanent());
        let is_wide = (env.is_shared(it, subject), it.scope == Scope::Cluster);
        (is_unusable, is_wide, preference(it))
    });
    let Some(binding) = best else {
        return Vec::new();
    };
    let grant = |owner, names, confidence| RequiredGrant {
        names,
        certainty: Certainty::guess(confidence),
        is_local: true,
        ..RequiredGrant::new(subject, binding, owner)
    };
    let names = deployments.iter().map(|it| it.name);
    let for_deployments = names.map(|name| grant(DEPLOYMENTS, vec![name], Likely));
    let for_services = may("create", SERVICE_MONITORS).then(|| grant(SERVICES, vec![], Possible));
    for_deployments.chain(for_services).collect()
}

/// Whether a workload is a Deployment with the environment variables that this SDK generates.
pub(super) fn is_scaffolded(template: &PodTemplate) -> bool {
    let has_variables = template
        .containers()
        .any(|it| it.has_env_variable("OPERATOR_NAME") && it.has_env_variable("POD_NAME"));
    template.kind == Kind::Deployment && !template.name.is_empty() && has_variables
}
