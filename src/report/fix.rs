//! The report of `krm-mend fix`: what was done in each file, then what is left for the user.
//!
//! ```text
//! fixed base/hpa.yaml:1:1    HorizontalPodAutoscaler/web: Migrated autoscaling/v2beta2 to v2 [api-migration]
//! fixed base/role.yaml:5:1   Role/manager: Added a finalizers rule for widgets in example.com [finalizers-rbac]
//! ```

use itertools::Itertools;

use super::line;
use crate::finding::{Action, Confidence, Explanation, Finding, Verb, Verbosity};
use crate::text::printable;

pub fn render(findings: &[Finding], verbosity: Verbosity) -> Vec<String> {
    let (repairs, left): (Vec<_>, Vec<_>) = findings.iter().partition(|it| it.has_repair());
    let mut lines = match verbosity {
        Verbosity::Quiet => Vec::new(),
        Verbosity::Normal => table(&repairs),
        Verbosity::Verbose => line::render(repairs, verbosity),
    };
    // On a terminal the last lines are the ones in view, so the errors go there.
    let left = left.into_iter().filter(|it| verbosity.shows(it));
    lines.extend(
        left.sorted_by_key(|it| it.severity())
            .map(|it| line::line(it, verbosity)),
    );
    lines
}

fn table(repairs: &[&Finding]) -> Vec<String> {
    let positions = repairs
        .iter()
        .map(|it| it.position().unwrap_or_default())
        .collect_vec();
    let width = positions.iter().map(String::len).max().unwrap_or_default();
    let mut lines = Vec::new();
    for (finding, position) in repairs.iter().zip(positions) {
        let label = if finding.is_repaired() {
            "fixed"
        } else {
            "would fix"
        };
        let summary = summary(finding).unwrap_or_default();
        lines.push(format!(
            "{label} {position:width$}  {summary} [{}]",
            finding.rule()
        ));
        let explanation = &finding.explanation;
        lines.extend(
            explanation
                .caveat
                .iter()
                .map(|it| format!("  warning: {it}")),
        );
        lines.extend(
            explanation
                .generator_advice()
                .map(|it| format!("  note: {it}")),
        );
    }
    if !repairs.is_empty() {
        let rules = repairs.iter().map(|it| it.rule()).unique().join(", ");
        lines.push(format!(
            "Why: add -v, or run `krm-mend explain RULE` for {rules}."
        ));
    }
    lines.iter().map(|it| printable(it)).collect()
}

/// The object, and what the repair does to it.
fn summary(finding: &Finding) -> Option<String> {
    let Explanation {
        action, confidence, ..
    } = &finding.explanation;
    let (mut action, object): (Action, _) =
        (action.clone()?, finding.location.as_ref()?.object.as_ref()?);
    if action.verb == Verb::Migrate {
        action.what = format!("{} {}", object.gvk.api_version(), action.what);
    }
    let action = if finding.is_repaired() {
        action.past()
    } else {
        action.imperative()
    };
    let is_guess = confidence.is_some_and(|it| it < Confidence::Strong);
    Some(format!(
        "{object}: {action}{}",
        if is_guess { " (a guess)" } else { "" }
    ))
}
