//! Pods and pod templates.

mod annotations;
mod container;
mod dns;
mod env;
mod probe;
mod resources;
mod scheduling;
mod security;
mod volumes;

pub use resources::{container_resource_name, is_overcommittable, quantity};
pub use scheduling::tolerations;
pub use volumes::Volume;

use super::constraint::unique;
use super::field::Field;
use super::{format, metadata};

pub const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];

const PULL_POLICIES: &[&str] = &["Always", "IfNotPresent", "Never"];

/// The containers of a pod, then its init containers.
pub fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let lists = [spec.get("containers"), spec.get("initContainers")];
    lists.into_iter().flat_map(Field::items)
}

pub fn pod(pod: Field) {
    let spec = pod.get("spec");
    annotations::check(pod.get("metadata.annotations"), spec);
    pod_spec(spec, &[]);
    restart_policy(spec, &["Always", "OnFailure", "Never"]);
    container::host_ports(spec, true);
    for container in containers(spec) {
        container.get("image").format(format::trimmed);
    }
    // A controller or a subresource sets these on a stored Pod.
    let stored = spec.on_create();
    stored
        .get("ephemeralContainers")
        .since(23)
        .forbid_content("cannot be set on create");
    if !spec.get("schedulingGates").is_empty() {
        let detail = "cannot be set until all schedulingGates have been cleared";
        stored.get("nodeName").since(27).forbid_content(detail);
    }
}

pub fn pod_template(object: Field) {
    let template = object.get("template");
    template_metadata(template);
    template_spec(template, &[]);
    restart_policy(template.get("spec"), &["Always", "OnFailure", "Never"]);
}

pub fn template_metadata(template: Field) {
    metadata::labels_and_annotations(template.get("metadata"));
    annotations::check(template.get("metadata.annotations"), template.get("spec"));
}

/// All of a template's `spec` but its `restartPolicy`, whose values depend on the workload.
pub fn template_spec(template: Field, added_volumes: &[Volume]) {
    let spec = template.get("spec");
    pod_spec(spec, added_volumes);
    // From 1.28, only the Pods that are made from the template get default host ports.
    container::host_ports(spec, !spec.is_since(28));
    let ephemeral = spec.get("ephemeralContainers").since(23);
    ephemeral.forbid_content("ephemeral containers are not allowed in a pod template");
}

pub fn restart_policy(spec: Field, allowed: &[&'static str]) -> Option<&'static str> {
    let policy = spec.get("restartPolicy");
    if policy.is_empty() && !allowed.contains(&"Always") {
        policy.required(format!("must be {}", allowed.join(" or ")));
    }
    policy.one_of(allowed)
}

fn pod_spec(spec: Field, added_volumes: &[Volume]) {
    let volumes = volumes::check(spec.get("volumes"), added_volumes);
    container::check_all(spec, &volumes);
    resources::of_pod(spec);
    security::of_pod(spec);
    scheduling::check(spec);
    dns::check(spec);

    let account = spec
        .get("serviceAccountName")
        .or(spec.get("serviceAccount"));
    account.format(format::dns_subdomain);
    spec.get("runtimeClassName")
        .not_blank()
        .format(format::dns_subdomain);
    spec.get("activeDeadlineSeconds")
        .in_range(1..=i32::MAX.into());
    for gate in spec.get("readinessGates").items() {
        gate.get("conditionType")
            .require()
            .format(format::qualified_name);
    }

    let claims = spec.get("resourceClaims").since(34);
    unique(claims.items().map(|claim| claim.get("name")));
    for claim in claims.items() {
        claim.get("name").require().format(format::dns_label);
        let sources = claim.members(["resourceClaimName", "resourceClaimTemplateName"]);
        claim.exactly_one(&sources);
        for (_, name) in sources {
            name.not_blank().format(format::dns_subdomain);
        }
    }
}
