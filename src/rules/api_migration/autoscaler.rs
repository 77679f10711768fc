//! HorizontalPodAutoscalers.

use super::rewrite::{Progress, Rewrite, mappings};
use crate::rules::rule::Context;
use crate::yaml::{Edit, Field};

const ACTION: &str = "nest each metric's fields under `metric` and `target`";

/// An old key for a target, its new key, and the type of target that it makes.
type Goal = (&'static str, &'static str, &'static str);

const UTILIZATION: Goal = (
    "targetAverageUtilization",
    "averageUtilization",
    "Utilization",
);
const AVERAGE: Goal = ("targetAverageValue", "averageValue", "AverageValue");
const VALUE: Goal = ("targetValue", "value", "Value");

/// Each source of a metric, with its goals. Of those that are set, the first gives the type.
const SOURCES: [(&str, &[Goal]); 5] = [
    ("containerResource", &[UTILIZATION, AVERAGE]),
    ("external", &[VALUE, AVERAGE]),
    (
        "object",
        &[("averageValue", "averageValue", "AverageValue"), VALUE],
    ),
    ("pods", &[AVERAGE]),
    ("resource", &[UTILIZATION, AVERAGE]),
];

pub(super) fn migrate(_: &Context, rewrite: &mut Rewrite) -> Progress {
    let spec = rewrite.spec()?;
    match &*rewrite.object.gvk.version {
        "v2beta2" => return Ok(()),
        "v2beta1" => {}
        _ => return Err("this alpha differed from release to release; rewrite it".to_owned()),
    }
    let behavior = "autoscaling.alpha.kubernetes.io/behavior";
    if rewrite.object.annotation(behavior).is_some() {
        return Err(format!(
            "v2 ignores its annotation {behavior}; write that as `spec.behavior`"
        ));
    }
    rewrite.requires_unpatched(&["spec.metrics"]);
    for metric in mappings(&spec.get("metrics"))? {
        for (key, goals) in SOURCES {
            reshape(rewrite, &metric.get(key), goals)?;
        }
    }
    let readings = rewrite.object.root().get("status").get("currentMetrics");
    rewrite.remove("drop the old readings in `status`", &readings);
    Ok(())
}

fn reshape(rewrite: &mut Rewrite, source: &Field, goals: &[Goal]) -> Progress {
    let metric = source.get("metric");
    rewrite.move_field(ACTION, &source.get("metricName"), &metric.get("name"))?;
    for key in ["selector", "metricSelector"] {
        rewrite.move_field(ACTION, &source.get(key), &metric.get("selector"))?;
    }
    let Some((_, _, kind)) = goals.iter().find(|it| !source.node.get(it.0).is_unset()) else {
        return Ok(());
    };
    // An object metric's `target` is the object. The new one takes the name once that gives it up.
    let target = source.get("newTarget");
    rewrite.move_field(
        ACTION,
        &source.get("target"),
        &source.get("describedObject"),
    )?;
    for &(old, new, _) in goals {
        rewrite.move_field(ACTION, &source.get(old), &target.get(new))?;
    }
    let edits = [
        Edit::set(target.path.key("type"), *kind),
        Edit::rename(target.path, "target"),
    ];
    rewrite.edit(ACTION, edits);
    Ok(())
}
