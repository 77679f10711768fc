//! Findings for people: each with its place and a line of the source.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::printable;
use crate::{Finding, Severity};

/// Text with ANSI colours, for the caller to strip where they are not wanted.
pub fn render(findings: &[Finding]) -> String {
    findings
        .iter()
        .map(|finding| one(finding) + "\n\n")
        .collect()
}

fn one(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Info => Level::INFO,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let message = printable(&finding.message);
    let Some((subject, at)) = finding
        .subject
        .as_ref()
        .and_then(|it| Some((it, it.excerpt.as_ref()?)))
    else {
        let title = level.primary_title(message).id(finding.rule);
        return Renderer::styled().render(&[Group::with_title(title)]);
    };

    // Only the field's own text is shown. The rest of its line may belong to a Secret.
    let file = printable(subject.file.as_deref().unwrap_or("<stdin>"));
    let source = printable(&at.text);
    let snippet = Snippet::source(&source)
        .line_start(at.line)
        .annotation(AnnotationKind::Primary.span(0..source.len()));
    let group = (level
        .primary_title(printable(&subject.to_string()))
        .id(finding.rule))
    .element(Origin::path(file).line(at.line).char_column(at.column))
    .element(snippet)
    .element(Level::NOTE.message(message));
    Renderer::styled().render(&[group])
}
