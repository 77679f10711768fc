//! Migrates a `HorizontalPodAutoscaler` to autoscaling/v2.
//!
//! v2beta2 has the same fields as v2. A v2beta1 metric is flat, and v2 nests it: for example,
//! `targetAverageUtilization: 80` becomes `target: {averageUtilization: 80, type: Utilization}`.

use super::migration::{Migration, NotMigrated, mappings};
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
    match &*migration.object.gvk.version {
        "v2beta2" => return Ok(()),
        "v2beta1" => {}
        // The alpha's fields changed between Kubernetes versions.
        _ => return Err(NotMigrated::unknown_version()),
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
