//! The report of `krm-mend fix`: what was done in each file, then what is left for the user.
//!
//! ```text
//! fixed base/hpa.yaml:1:1    HorizontalPodAutoscaler/web: Migrated autoscaling/v2beta2 to v2 [api-migration]
//! fixed base/role.yaml:5:1   Role/manager rules: Added a finalizers rule for widgets in example.com [finalizers-rbac]
//! ```

use itertools::Itertools;

use super::line;
use crate::finding::{Confidence, Finding, Verb, Verbosity};
use crate::text::printable;

pub fn render(findings: &[Finding], verbosity: Verbosity) -> Vec<String> {
    let (repairs, left): (Vec<_>, Vec<_>) = findings.iter().partition(|it| it.has_repair());
    let mut lines = match verbosity {
        Verbosity::Quiet => Vec::new(),
        Verbosity::Normal => table(&repairs),
        Verbosity::Verbose => line::render(repairs, verbosity).collect(),
    };
    // On a terminal the last lines are the ones in view, so the errors go there.
    let left = left.into_iter().filter(|it| verbosity.shows(it));
    let left = left.sorted_by_key(|it| it.severity());
    lines.extend(left.map(|it| line::line(it, verbosity)));
    lines
}

fn table(repairs: &[&Finding]) -> Vec<String> {
    let position = |finding: &&Finding| finding.position().unwrap_or_default();
    let widths = repairs.iter().map(|it| position(it).len());
    let width = widths.max().unwrap_or_default();
    let mut lines = Vec::new();
    for finding in repairs {
        let is_done = finding.is_repaired();
        let label = if is_done { "fixed" } else { "would fix" };
        let (position, rule) = (position(finding), finding.rule());
        let summary = summary(finding).unwrap_or_default();
        lines.push(format!("{label} {position:width$}  {summary} [{rule}]"));
        if let Some(caveat) = &finding.explanation.caveat {
            lines.push(format!("  warning: {caveat}"));
        }
        if let Some(advice) = finding.explanation.generator_advice() {
            lines.push(format!("  note: {advice}"));
        }
    }
    if !repairs.is_empty() {
        let rules = repairs.iter().map(|it| it.rule()).unique().join(", ");
        lines.push(format!(
            "Why: add -v, or run `krm-mend explain RULE` for {rules}."
        ));
    }
    lines.iter().map(|it| printable(it)).collect()
}

/// The object, the last key of the field, and what the repair does to it.
fn summary(finding: &Finding) -> Option<String> {
    let mut action = finding.explanation.action.clone()?;
    let location = finding.location.as_ref()?;
    let object = location.object.as_ref()?;
    let mut subject = object.to_string();
    if action.verb == Verb::Migrate {
        action.what = format!("{} {}", object.gvk.api_version(), action.what);
    } else if let Some(key) = location
        .field
        .rsplit('.')
        .next()
        .filter(|it| it.chars().all(char::is_alphanumeric))
    {
        subject = format!("{subject} {key}");
    }
    let action = if finding.is_repaired() {
        action.past()
    } else {
        action.imperative()
    };
    let confidence = finding.explanation.confidence;
    let is_guess = confidence.is_some_and(|it| it < Confidence::Strong);
    let guess = if is_guess { " (a guess)" } else { "" };
    Some(format!("{subject}: {action}{guess}"))
}
