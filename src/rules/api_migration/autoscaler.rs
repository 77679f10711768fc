//! HorizontalPodAutoscalers.

use super::migration::{Migration, Progress, mappings};
use crate::rules::rule::Context;
use crate::yaml::{Edit, Field};

const ACTION: &str = "nest each metric's fields under `metric` and `target`";

/// An old key for a target, its new key, and the type of target that it makes.
type TargetKey = (&'static str, &'static str, &'static str);

const UTILIZATION: TargetKey = (
    "targetAverageUtilization",
    "averageUtilization",
    "Utilization",
);
const AVERAGE: TargetKey = ("targetAverageValue", "averageValue", "AverageValue");
const VALUE: TargetKey = ("targetValue", "value", "Value");

/// Each source of a metric, with its goals. Of those that are set, the first gives the type.
const SOURCES: [(&str, &[TargetKey]); 5] = [
    ("containerResource", &[UTILIZATION, AVERAGE]),
    ("external", &[VALUE, AVERAGE]),
    (
        "object",
        &[("averageValue", "averageValue", "AverageValue"), VALUE],
    ),
    ("pods", &[AVERAGE]),
    ("resource", &[UTILIZATION, AVERAGE]),
];

pub(super) fn migrate(_: &Context, migration: &mut Migration) -> Progress {
    let spec = migration.spec()?;
    match &*migration.object.gvk.version {
        "v2beta2" => return Ok(()),
        "v2beta1" => {}
        _ => return Err("this alpha differed from release to release; rewrite it".to_owned()),
    }
    let behavior = "autoscaling.alpha.kubernetes.io/behavior";
    if migration.object.annotation(behavior).is_some() {
        return Err(format!(
            "v2 ignores its annotation {behavior}; write that as `spec.behavior`"
        ));
    }
    migration.requires_unpatched(&["spec.metrics"]);
    for metric in mappings(&spec.get("metrics"))? {
        for (key, target_keys) in SOURCES {
            reshape(migration, &metric.get(key), target_keys)?;
        }
    }
    let readings = migration.object.root().get("status").get("currentMetrics");
    migration.remove("drop the old readings in `status`", &readings);
    Ok(())
}

fn reshape(migration: &mut Migration, source: &Field, target_keys: &[TargetKey]) -> Progress {
    let metric = source.get("metric");
    migration.move_field(ACTION, &source.get("metricName"), &metric.get("name"))?;
    for key in ["selector", "metricSelector"] {
        migration.move_field(ACTION, &source.get(key), &metric.get("selector"))?;
    }
    let Some((_, _, kind)) = target_keys
        .iter()
        .find(|it| !source.node.get(it.0).is_unset())
    else {
        return Ok(());
    };
    // An object metric's `target` is the object. The new one takes the name once that gives it up.
    let target = source.get("newTarget");
    migration.move_field(
        ACTION,
        &source.get("target"),
        &source.get("describedObject"),
    )?;
    for &(old, new, _) in target_keys {
        migration.move_field(ACTION, &source.get(old), &target.get(new))?;
    }
    let edits = [
        Edit::set(target.path.key("type"), *kind),
        Edit::rename(target.path, "target"),
    ];
    migration.edit(ACTION, edits);
    Ok(())
}
