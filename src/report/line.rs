//! One line for each finding, for standard error.

use std::fmt;

use itertools::Itertools;

use super::wording::described;
use crate::finding::{Finding, Location, Severity};
use crate::text::printable;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&line(self, self.message()))
    }
}

/// Errors come first, led by those that have no repair, because a host may show only a few lines.
pub fn render<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let findings =
        findings.sorted_by_key(|it| (!it.is_blocking(), it.severity() != Severity::Error));
    findings.map(|it| line(it, &it.short_message())).collect()
}

fn line(finding: &Finding, message: &str) -> String {
    let place = finding.location.as_ref().and_then(Location::in_file);
    let place = place.map(|(file, at)| format!("{file}:{}:{}: ", at.line, at.column));
    let (severity, rule) = (finding.severity(), finding.rule());
    let message = described(finding, message);
    printable(&format!(
        "{}{severity}[{rule}] {message}",
        place.unwrap_or_default()
    ))
}
