//! The small kinds that set up a cluster: Namespaces, `PriorityClasses`, `RuntimeClasses`,
//! `APIServices` and Leases.

use super::field::{Field, quoted};
use super::{format, metadata, pod};

const HIGHEST_USER_PRIORITY: i64 = 1_000_000_000;

pub fn namespace(namespace: Field) {
    for finalizer in namespace.get("spec.finalizers").on_create().items() {
        finalizer.require().format(metadata::finalizer_with_domain);
    }
}

pub fn priority_class(class: Field) {
    class
        .get("preemptionPolicy")
        .since(19)
        .not_blank()
        .one_of(pod::PREEMPTION_POLICIES);
    let (name, value) = (class.get("metadata.name"), class.get("value"));
    match name.text() {
        "system-cluster-critical" | "system-node-critical" => {}
        other if other.starts_with("system-") => {
            name.forbidden(
                "priority class names with 'system-' prefix are reserved for system use only",
            );
        }
        other if value.int() > Some(HIGHEST_USER_PRIORITY) => {
            let detail = format!(
                "maximum allowed value of a user defined priority is {HIGHEST_USER_PRIORITY}"
            );
            value.forbidden(detail).resting_on([other]);
        }
        _ => {}
    }
}

pub fn runtime_class(class: Field) {
    class.get("handler").require().format(format::dns_label);
    metadata::labels(class.get("scheduling.nodeSelector"));
    pod::tolerations(class.get("scheduling.tolerations"));
    for (name, amount) in class.get("overhead.podFixed").entries() {
        amount.key_format(&name, pod::container_resource_name);
        pod::quantity(amount, &name);
    }
}

pub fn api_service(api: Field) {
    let spec = api.get("spec");
    let version = spec
        .get("version")
        .require()
        .format(format::dns_1035_label)
        .text();
    let group = spec.get("group").format(format::dns_subdomain);
    // Only the core group has no name.
    group.when(version != "v1").require();
    let (name, expected) = (
        api.get("metadata.name"),
        format!("{version}.{}", group.text()),
    );
    if !name.is_empty() && !version.is_empty() && name.text() != expected {
        let error = name.invalid(format!(
            "must be spec.version+\".\"+spec.group, which is {}",
            quoted(&expected)
        ));
        error
            .incomplete_if(group.is_empty())
            .resting_on([version, group.text()]);
    }
    spec.get("groupPriorityMinimum")
        .require_set()
        .in_range(1..=20000);
    spec.get("versionPriority").require_set().in_range(1..=1000);

    let (bundle, insecure) = (spec.get("caBundle"), spec.get("insecureSkipTLSVerify"));
    if let Some(service) = spec.get("service").if_set() {
        service.get("name").require();
        service.get("namespace").require();
        service.get("port").port_number();
        if insecure.is_true() && !bundle.is_empty() {
            insecure
                .invalid("may not be true if `caBundle` is present")
                .resting_on([bundle.text()]);
        }
    } else {
        for field in [
            bundle.when(!bundle.is_empty()),
            insecure.when(insecure.is_true()),
        ] {
            field
                .forbidden("may not be set without a `service`")
                .incomplete();
        }
    }
}

pub fn lease(lease: Field) {
    lease.get("spec.leaseDurationSeconds").at_least(1);
    lease.get("spec.leaseTransitions").at_least(0);
}
