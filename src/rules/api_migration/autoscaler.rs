//! Migrates a `HorizontalPodAutoscaler` to autoscaling/v2.
//!
//! v2beta2 has the same fields as v2. A v2beta1 metric is flat, and v2 nests it: for example,
//! `targetAverageUtilization: 80` becomes `target: {averageUtilization: 80, type: Utilization}`.

use super::code;
use super::migration::{Migration, NotMigrated, is_variable, mappings};
use crate::k8s::Builtin;
use crate::rules::defect::Defect;
use crate::yaml::{Edit, Field};

const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";

const UTILIZATION: &str = "targetAverageUtilization";
const AVERAGE: &str = "targetAverageValue";
const VALUE: &str = "targetValue";

/// The v2beta1 keys that can hold a metric's target. The first that is set decides `target.type`.
type TargetKeys = &'static [&'static str];

const SOURCES: [(&str, TargetKeys); 5] = [
    ("containerResource", &[UTILIZATION, AVERAGE]),
    ("external", &[VALUE, AVERAGE]),
    ("object", &["averageValue", VALUE]),
    ("pods", &[AVERAGE]),
    ("resource", &[UTILIZATION, AVERAGE]),
];

pub(super) fn migrate(migration: &mut Migration) -> Result<(), NotMigrated> {
    let spec = migration.spec()?;
    let version = &*migration.object.gvk.version;
    // The fields of the older versions changed from one Kubernetes to the next.
    if !matches!(version, "v2beta1" | "v2beta2") {
        return Err(NotMigrated::unknown_version());
    }
    add_group(migration, &spec.get("scaleTargetRef"))?;
    if version == "v2beta2" {
        return Ok(());
    }
    if migration.object.annotation(BEHAVIOR).is_some() {
        let reason = format!("v2 ignores `{BEHAVIOR}`. Migrate by hand, using `spec.behavior`.");
        return Err(NotMigrated(reason));
    }
    for metric in mappings(&spec.get("metrics"))? {
        for (source, target_keys) in SOURCES {
            nest(migration, &metric.get(source), target_keys)?;
        }
    }
    let current = migration.object.root().at("status.currentMetrics");
    migration.remove("removing `status.currentMetrics`", &current);
    Ok(())
}

/// From 1.34, the server refuses a `scaleTargetRef` whose `apiVersion` has no group, unless it is a
/// `ReplicationController`. Earlier servers took it, and their controller then found no such workload.
fn add_group(migration: &mut Migration, target: &Field) -> Result<(), NotMigrated> {
    let field = target.get("apiVersion");
    let written = field.node.as_str().unwrap_or_default();
    let kind = target.node.get("kind").as_str();
    let lacks_group = !written.contains('/') && !is_variable(written);
    let is_refused = lacks_group && migration.cx.cluster.is_at_least(34);
    let Some(kind) = kind.filter(|it| is_refused && *it != "ReplicationController") else {
        return Ok(());
    };
    if !Builtin::of_kind(kind).any(|it| it.group == "apps") {
        let path = &field.path;
        let reason = format!("`{path}` must have an API group. Write that of {kind}.");
        return Err(NotMigrated(reason));
    }
    migration.set("adding the scale target's API group", &field, "apps/v1");
    let problem = "The scale target had no API group, so the migration writes apps/v1.";
    let detail = format!("The autoscaler could not find the {kind} before, and will now scale it.");
    let warning = Defect::new(code::SCALE_TARGET_GROUP_ADDED, problem)
        .help("Check `minReplicas` and `maxReplicas`.");
    migration.warn(field.path, warning.detail(detail));
    Ok(())
}

fn nest(migration: &mut Migration, source: &Field, keys: TargetKeys) -> Result<(), NotMigrated> {
    let step = "nesting each metric's fields under `metric` and `target`";
    migration.move_field(step, &source.get("metricName"), &source.at("metric.name"))?;
    for key in ["selector", "metricSelector"] {
        migration.move_field(step, &source.get(key), &source.at("metric.selector"))?;
    }
    let Some(first) = keys.iter().find(|key| !source.node.get(key).is_unset()) else {
        return Ok(());
    };
    // In v2beta1, an object metric's `target` is the measured object. That key is still taken, so
    // the new `target` is built under a temporary key and then renamed.
    let target = source.get("newTarget");
    migration.move_field(step, &source.get("target"), &source.get("describedObject"))?;
    for &key in keys {
        migration.move_field(step, &source.get(key), &target.get(v2_key_and_type(key).0))?;
    }
    migration.set(step, &target.get("type"), v2_key_and_type(first).1);
    migration.edit(step, Edit::rename(target.path, "target"));
    Ok(())
}

fn v2_key_and_type(v2beta1_key: &str) -> (&'static str, &'static str) {
    match v2beta1_key {
        UTILIZATION => ("averageUtilization", "Utilization"),
        VALUE => ("value", "Value"),
        _ => ("averageValue", "AverageValue"),
    }
}
