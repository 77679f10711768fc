//! Findings for people: each with its place and a line of the source.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::printable;
use crate::{Finding, Severity};

/// The last column for which a snippet is shown. Beyond it lies minified JSON.
const WIDEST: usize = 120;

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

    let file = printable(subject.file.as_deref().unwrap_or_default());
    let title = level.primary_title(printable(&subject.to_string()));
    let group = Group::with_title(title.id(finding.rule));
    let group = if at.column <= WIDEST {
        // Only the field's own text is shown. What is before it on the line may be a Secret's.
        let start = at.column - 1;
        let source = " ".repeat(start) + &printable(&at.text);
        let mark = AnnotationKind::Primary.span(start..source.len());
        group.element(
            Snippet::source(source)
                .path(file)
                .line_start(at.line)
                .annotation(mark),
        )
    } else {
        group.element(Origin::path(file).line(at.line).char_column(at.column))
    };
    Renderer::styled().render(&[group.element(Level::NOTE.message(message))])
}
