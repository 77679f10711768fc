//! A container's environment variables, and the downward API that volumes share with them.

use crate::validation::field::Field;
use crate::validation::format::{self, Verdict};
use crate::validation::quantity::Quantity;

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];

pub fn check(container: Field) {
    for variable in container.get("env").items() {
        variable_name(variable.get("name").require());
        if let Some(source) = variable.get("valueFrom").if_set() {
            value_from(source);
            // A `${VALUE}` may be replaced by nothing.
            let value = variable.get("value").text();
            if !value.is_empty() {
                source
                    .invalid("may not be specified when `value` is not empty")
                    .resting_on([value]);
            }
        }
    }
    for source in container.get("envFrom").items() {
        variable_name(source.get("prefix"));
        let references = source.members(["configMapRef", "secretRef"]);
        source.exactly_one(&references);
        for reference in references.iter().filter_map(|(_, it)| it.if_set()) {
            reference.get("name").require().format(name_or_prefix);
        }
    }
}

fn variable_name(name: Field) {
    match format::relaxed_env_name(name.text()) {
        Ok(()) => name.relaxed_in(30..32).format(format::strict_env_name),
        Err(_) => name.format(format::relaxed_env_name),
    };
}

/// The server checks the name in an `envFrom` as it does a `generateName`, which may end in a dash.
fn name_or_prefix(name: &str) -> Verdict {
    match name.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => format::dns_subdomain(&format!("{stem}a")),
        _ => format::dns_subdomain(name),
    }
}

fn value_from(source: Field) {
    let [field, resource, config_map, secret] = source.members([
        "fieldRef",
        "resourceFieldRef",
        "configMapKeyRef",
        "secretKeyRef",
    ]);
    let file = ("fileKeyRef", source.get("fileKeyRef").alpha_in(34..35));
    let members = [field, resource, config_map, secret, file];
    source.exactly_one(&members[..if source.is_since(34) { 5 } else { 4 }]);

    if let Some(reference) = field.1.if_set() {
        let path = reference.get("fieldPath");
        match path.text() {
            // The name that `spec.nodeName` had before Kubernetes 1.0.
            "spec.host" => {}
            "status.podIPs" if !path.is_since(17) => {}
            _ => field_reference(reference, POD_FIELDS),
        }
    }
    if let Some(reference) = resource.1.if_set() {
        resource_reference(reference);
    }
    for reference in [config_map, secret]
        .iter()
        .filter_map(|(_, it)| it.if_set())
    {
        reference
            .get("name")
            .require()
            .format(format::dns_subdomain);
        reference.get("key").require().format(format::config_key);
    }
}

pub fn field_reference(reference: Field, paths: &[&'static str]) {
    reference.get("apiVersion").one_of(&["v1"]);
    let path = reference.get("fieldPath").require();
    let subscript = path
        .text()
        .strip_suffix("']")
        .and_then(|it| it.split_once("['"));
    let verdict = match subscript {
        Some(("metadata.labels", key)) => format::qualified_name(key),
        Some(("metadata.annotations", key)) => format::annotation_key(key),
        _ => {
            path.one_of(paths);
            return;
        }
    };
    if let Err(detail) = verdict {
        path.invalid(format!("the key in brackets is invalid: {detail}"));
    }
}

pub fn resource_reference(reference: Field) {
    let resource = reference.get("resource").require();
    let (side, name) = resource.text().split_once('.').unwrap_or_default();
    if !(matches!(side, "limits" | "requests") && name.starts_with("hugepages-")) {
        resource.one_of(RESOURCES);
    }

    let divisor = reference.get("divisor");
    let units = match name {
        "cpu" => "1m, 1",
        _ => "1, 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei",
    };
    let is_unit = |value| {
        units
            .split(", ")
            .any(|it| Quantity::parse(it) == Some(value))
    };
    if divisor
        .quantity()
        .is_some_and(|it| it != Quantity::ZERO && !is_unit(it))
    {
        divisor
            .invalid(format!("must be one of {units}"))
            .resting_on([resource.text()]);
    }
}
