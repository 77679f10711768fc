//! One line a finding, for standard error.

use std::fmt;

use super::wording::{by_reason, described, remedy, sentences};
use crate::finding::{Finding, Location, Severity};
use crate::text::printable;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&line(self, self.message()))
    }
}

/// Errors come first, led by those that have no repair, as a host may show only a few lines. The
/// findings that share a reason follow each other, and only the first gives it.
pub fn render<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let mut groups = by_reason(findings);
    groups.sort_by_key(|group| {
        (
            !group[0].is_blocking(),
            group[0].severity() != Severity::Error,
        )
    });
    let lines = groups.iter().flat_map(|group| {
        let repeats = group
            .windows(2)
            .map(|pair| line(pair[1], &repeat(pair[1], pair[0])));
        [group[0].to_string()].into_iter().chain(repeats)
    });
    lines.collect()
}

fn repeat(finding: &Finding, above: &Finding) -> String {
    let remedy = remedy(finding).filter(|own| Some(own) != remedy(above).as_ref());
    let reference = match remedy {
        Some(_) => "Same reason as above.",
        None if finding.is_repaired() => "Repaired as above.",
        None => "As above.",
    };
    sentences([
        finding.explanation.detail.clone(),
        Some(reference.to_owned()),
        remedy,
    ])
}

fn line(finding: &Finding, message: &str) -> String {
    let place = finding.location.as_ref().and_then(Location::in_file);
    let place = place.map(|(file, at)| format!("{file}:{}:{}: ", at.line, at.column));
    let (severity, rule) = (finding.severity(), finding.rule);
    printable(&format!(
        "{}{severity}[{rule}] {}",
        place.unwrap_or_default(),
        described(finding, message)
    ))
}
