//! Requests and limits.

use std::collections::HashSet;

use crate::validation::constraint::unique;
use crate::validation::error::ErrorType;
use crate::validation::field::Field;
use crate::validation::format::{self, Format, Verdict, ensure};
use crate::validation::quantity::Quantity;

const HUGE_PAGES: &str = "hugepages-";

pub fn of_container(container: Field, spec: Field) {
    let resources = container.get("resources");
    requirements(resources, container_resource_name);

    let claims = resources.get("claims").since(34);
    if !claims.is_empty() {
        let names = || {
            spec.get("resourceClaims")
                .items()
                .map(|it| it.get("name").text())
        };
        let declared: HashSet<_> = names().collect();
        for name in claims.items().map(|claim| claim.get("name").require()) {
            if !name.is_empty() && !declared.contains(name.text()) {
                let error =
                    name.report(ErrorType::NotFound, "must be in the pod's `resourceClaims`");
                error.incomplete().resting_on(names());
            }
        }
    }

    let policies = container.get("resizePolicy").since(33);
    unique(policies.items().map(|policy| policy.get("resourceName")));
    for policy in policies.items() {
        policy
            .get("resourceName")
            .require()
            .one_of(&["cpu", "memory"]);
        let restart = policy.get("restartPolicy").require();
        if restart.one_of(&["NotRequired", "RestartContainer"]) == Some("RestartContainer")
            && spec.get("restartPolicy").text() == "Never"
        {
            restart.invalid("must be NotRequired when the pod's `restartPolicy` is Never");
        }
    }
}

pub fn of_pod(spec: Field) {
    let resources = spec.get("resources").since(34);
    if !resources.is_set() {
        return;
    }
    requirements(resources, pod_resource_name);
    resources
        .get("claims")
        .forbid_content("claims may not be set for a whole pod");

    let containers = || spec.get("containers").items().map(|it| it.get("resources"));
    for name in ["cpu", "memory"] {
        let requests = containers().filter_map(|it| it.get("requests").get(name).quantity());
        let request = resources.get("requests").get(name);
        if request
            .quantity()
            .is_some_and(|it| it.0 < requests.map(|it| it.0).sum())
        {
            request.invalid("must be at least the sum of the containers' requests");
        }
        let limit = resources.get("limits").get(name).quantity();
        for own in containers().map(|it| it.get("limits").get(name).since(34)) {
            if limit.is_some() && own.quantity() > limit {
                own.invalid("must be less than or equal to the pod's limit");
            }
        }
    }
}

fn requirements(resources: Field, name_format: Format) {
    let [limits, requests] = ["limits", "requests"].map(|it| resources.get(it).entries());
    for (name, amount) in limits.iter().chain(&requests) {
        amount.key_format(name, name_format);
        quantity(*amount, name);
    }
    for (name, request) in requests
        .iter()
        .filter(|(name, _)| name_format(name).is_ok())
    {
        match limits.get(name) {
            Some(limit) => within_limit(*request, *limit, name),
            None if is_overcommittable(name) => {}
            None => {
                let limit = resources.get("limits").key(name.to_string());
                limit.required("a resource that cannot be overcommitted needs a limit");
            }
        }
    }

    let names = || limits.keys().chain(requests.keys());
    if names().any(|it| it.starts_with(HUGE_PAGES))
        && !names().any(|it| it == "cpu" || it == "memory")
    {
        let error = resources.forbidden("HugePages require cpu or memory");
        error.incomplete().resting_on(names());
    }
}

fn within_limit(request: Field, limit: Field, name: &str) {
    let Some(asked) = request.quantity() else {
        return;
    };
    match limit.quantity() {
        Some(most) if asked != most && !is_overcommittable(name) => {
            request.invalid(format!("must be equal to {name} limit of {}", limit.text()));
        }
        Some(most) if asked > most => {
            request.invalid(format!(
                "must be less than or equal to {name} limit of {}",
                limit.text()
            ));
        }
        // In the patch that updates an object, the null removes the limit.
        None if !limit.is_set() && asked > Quantity::ZERO => {
            let detail =
                format!("must be less than or equal to {name} limit, which is 0 if it is null");
            request.on_create().invalid(detail);
        }
        _ => {}
    }
}

/// An amount of the resource `name`.
pub fn quantity(amount: Field, name: &str) {
    let Some(value) = amount.quantity() else {
        return;
    };
    let is_whole_pages = |size| Quantity::parse(size).is_some_and(|it| value.is_multiple_of(it));
    if value < Quantity::ZERO {
        amount.invalid("must be greater than or equal to 0");
    } else if is_extended(name) && !value.is_multiple_of(Quantity::ONE) {
        amount.invalid("must be an integer");
    } else if name
        .strip_prefix(HUGE_PAGES)
        .is_some_and(|size| !is_whole_pages(size))
    {
        let error = amount
            .since(22)
            .on_create()
            .invalid("must be a multiple of the page size, as in hugepages-2Mi: 4Mi");
        error.resting_on([name]);
    }
}

/// Whether a device plugin or an administrator provides the resource, as with `example.com/gpu`.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}

/// Whether a request may be lower than its limit.
pub fn is_overcommittable(name: &str) -> bool {
    !is_extended(name) && !name.starts_with(HUGE_PAGES)
}

pub fn container_resource_name(name: &str) -> Verdict {
    format::qualified_name(name)?;
    ensure(
        !name.starts_with("requests."),
        "only a ResourceQuota's resources start with 'requests.'",
    )?;
    ensure(
        name.contains('/') || name == "ephemeral-storage" || pod_resource_name(name).is_ok(),
        "must be cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain",
    )
}

fn pod_resource_name(name: &str) -> Verdict {
    ensure(
        matches!(name, "cpu" | "memory") || name.starts_with(HUGE_PAGES),
        "must be cpu, memory or hugepages-SIZE",
    )
}
