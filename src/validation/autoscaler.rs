//! HorizontalPodAutoscalers.

use super::field::Field;
use super::quantity::Quantity;
use super::{format, pod};

/// Each `type` of metric, and the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn v1(autoscaler: Field) {
    let spec = autoscaler.get("spec");
    // Other metrics are in an annotation.
    replicas(spec, !autoscaler.get("metadata.annotations").is_empty());
    spec.get("targetCPUUtilizationPercentage").at_least(1);
}

pub fn v2(autoscaler: Field) {
    let spec = autoscaler.get("spec");
    let mut types = spec.get("metrics").items().map(|it| it.get("type").text());
    replicas(
        spec,
        types.any(|it| !matches!(it, "Resource" | "ContainerResource" | "Pods")),
    );
    spec.get("metrics").items().for_each(metric);
    for direction in ["scaleUp", "scaleDown"] {
        scaling_rules(spec.get("behavior").since(18).get(direction));
    }
}

/// With the feature gate `HPAScaleToZero`, a metric that needs no pod allows `minReplicas: 0`.
fn replicas(spec: Field, may_scale_to_zero: bool) {
    let min = spec.get("minReplicas");
    min.by_default_if(may_scale_to_zero && min.is_zero() && min.is_since(16))
        .at_least(1);
    let max = spec.get("maxReplicas").require_set();
    if max.int() >= Some(1) && max.int() < min.int() {
        max.invalid("must be greater than or equal to `minReplicas`");
    }
    max.at_least(1);

    let target = spec.get("scaleTargetRef");
    reference(target);
    let (version, kind) = (
        target.get("apiVersion").since(34).on_create(),
        target.get("kind").text(),
    );
    let has_group = version
        .text()
        .split_once('/')
        .is_some_and(|(group, rest)| !group.is_empty() && !rest.contains('/'));
    if !has_group && !matches!(kind, "" | "ReplicationController") {
        let error = version.invalid("must specify the API group, as in apps/v1");
        error.incomplete_if(version.is_empty()).resting_on([kind]);
    }
}

fn reference(reference: Field) {
    reference.get("kind").require().format(format::path_segment);
    reference.get("name").require().format(format::path_segment);
}

fn metric(metric: Field) {
    let kind = metric
        .get("type")
        .require()
        .one_of(&SOURCES.map(|(kind, _)| kind));
    let Some((kind, key)) = SOURCES.into_iter().find(|(it, _)| Some(*it) == kind) else {
        return;
    };
    for (_, other) in SOURCES.into_iter().filter(|(_, it)| *it != key) {
        let field = metric
            .get(other)
            .when(other != "containerResource" || metric.is_since(27));
        field.forbid(&format!("may not be set when `type` is {kind}"));
    }
    let Some(source) = metric.get(key).require_set().if_set() else {
        return;
    };
    if kind.ends_with("Resource") {
        let name = source.get("name").require();
        if kind == "ContainerResource" {
            name.format(pod::container_resource_name);
            source.get("container").require().format(format::dns_label);
        }
    } else {
        source
            .get("metric.name")
            .require()
            .format(format::path_segment);
    }
    if kind == "Object" {
        reference(source.get("describedObject"));
    }
    target(source.get("target"), kind);
}

fn target(target: Field, metric_type: &str) {
    target
        .get("type")
        .require()
        .one_of(&["Utilization", "Value", "AverageValue"]);
    let utilization = target.get("averageUtilization").at_least(1);
    let [value, average] = ["value", "averageValue"].map(|it| target.get(it));
    for amount in [value, average] {
        if amount.quantity().is_some_and(|it| it <= Quantity::ZERO) {
            amount.invalid("must be positive");
        }
    }
    let (name, other) = match metric_type {
        "Pods" => {
            average.require_set();
            return;
        }
        "Object" | "External" => ("value", value),
        _ => ("averageUtilization", utilization),
    };
    if !other.is_set() && !average.is_set() {
        let field = if metric_type == "Object" || metric_type == "External" {
            average
        } else {
            other
        };
        field.required(format!("must set either `{name}` or `averageValue`"));
    } else if other.is_set() && metric_type != "Object" {
        let field = if metric_type == "External" {
            other
        } else {
            average
        };
        field
            .when(average.is_set())
            .forbid(&format!("may not set both `{name}` and `averageValue`"));
    }
}

fn scaling_rules(rules: Field) {
    rules.get("stabilizationWindowSeconds").in_range(0..=3600);
    rules
        .get("selectPolicy")
        .not_blank()
        .one_of(&["Max", "Min", "Disabled"]);
    // Only a list that is left out gets the default policies.
    let policies = rules.get("policies");
    for policy in policies.when(policies.is_set()).require().items() {
        policy.get("type").require().one_of(&["Pods", "Percent"]);
        policy.get("value").require_set().at_least(1);
        policy.get("periodSeconds").require_set().in_range(1..=1800);
    }
}
