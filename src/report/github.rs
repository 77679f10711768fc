//! GitHub Actions workflow commands, which become annotations on a pull request.

use super::{described, printable};
use crate::{Finding, Severity};

/// One command a finding.
pub fn render(findings: &[Finding]) -> String {
    findings.iter().map(command).collect()
}

fn command(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Info => "notice",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    let place = finding.subject.as_ref().and_then(|subject| {
        let (file, at) = subject.file.as_ref().zip(subject.excerpt.as_ref())?;
        Some(format!(
            "file={},line={},col={},",
            property(file),
            at.line,
            at.column
        ))
    });
    let (place, message) = (place.unwrap_or_default(), data(&described(finding)));
    format!("::{level} {place}title={}::{message}\n", finding.rule)
}

fn data(text: &str) -> String {
    printable(
        &text
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A"),
    )
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
