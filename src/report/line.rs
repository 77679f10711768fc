//! One line for each finding. The pipe and the Argo CD plugin print these on standard error.
//!
//! ```text
//! info[api-migration] CronJob/report: batch/v1beta1 was removed in Kubernetes 1.25. Migrated to v1.
//! ```

use std::fmt;

use itertools::Itertools;

use crate::finding::{Finding, Severity, Verbosity};
use crate::text::{count, printable};

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&line(self, Verbosity::Verbose))
    }
}

/// Errors come first, led by those that have no repair, because a host may show only a few lines.
pub fn render<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    verbosity: Verbosity,
) -> impl Iterator<Item = String> {
    let shown = findings.into_iter().filter(|it| verbosity.shows(it));
    let sorted = shown.sorted_by_key(|it| (!it.is_blocking(), it.severity() != Severity::Error));
    sorted.map(move |it| line(it, verbosity))
}

/// The report of a pipe that failed. `result` says what became of the output.
///
/// Without `-v`, only the blocking errors are listed: a repair that was not made needs no attention.
pub fn render_failure(findings: &[Finding], result: &str, verbosity: Verbosity) -> Vec<String> {
    let (errors, others): (Vec<_>, Vec<_>) = findings.iter().partition(|it| it.is_blocking());
    let reason = [failure_reason(findings, result)];
    if errors.is_empty() {
        return render(others, verbosity).chain(reason).collect();
    }
    let mut lines = render(errors, verbosity).chain(reason).collect_vec();
    if verbosity == Verbosity::Verbose {
        lines.extend(render(others, verbosity));
    }
    lines
}

/// The line that says why a pipe failed. `result` says what became of the output.
pub fn failure_reason(findings: &[Finding], result: &str) -> String {
    let errors = findings.iter().filter(|it| it.is_blocking()).count();
    let repairs = findings.iter().filter(|it| it.has_repair()).count();
    let stopped = format!("{result}, because of {}.", count(errors, "error"));
    let pending = count(repairs, "repair");
    match (errors, repairs) {
        (0, _) => format!("The check fails because of {pending} still to be made."),
        (_, 0) => stopped,
        _ => format!("{stopped} Once that is settled, krm-mend will make {pending}."),
    }
}

pub(super) fn line(finding: &Finding, verbosity: Verbosity) -> String {
    let position = finding.position().map(|it| it + ": ").unwrap_or_default();
    let message = finding.with_subject(&finding.message_at(verbosity));
    let (severity, rule) = (finding.severity(), finding.rule());
    printable(&format!("{position}{severity}[{rule}] {message}"))
}
