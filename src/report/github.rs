//! GitHub Actions workflow commands, which become annotations on a pull request.

use crate::finding::{Finding, Location, Severity};
use crate::text::printable;

/// One `::warning file=...::message` line for each finding.
pub fn render<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    findings.map(command).collect()
}

fn command(finding: &Finding) -> String {
    let level = match finding.severity() {
        Severity::Info => "notice",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    let location = finding.location.as_ref();
    let place = location.and_then(place).unwrap_or_default();
    let message = escape_message(&finding.with_subject(finding.message()));
    format!("::{level} {place}title={}::{message}\n", finding.rule())
}

fn place(location: &Location) -> Option<String> {
    let file = escape_property(location.file.as_deref()?);
    Some(match &location.excerpt {
        Some(at) => format!("file={file},line={},col={},", at.line, at.column),
        None => format!("file={file},"),
    })
}

fn escape_message(text: &str) -> String {
    let text = text.replace('%', "%25");
    printable(&text.replace('\r', "%0D").replace('\n', "%0A"))
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
