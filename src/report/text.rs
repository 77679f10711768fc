//! Findings for people: each reason once, and under it the places with a line of their source.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::wording::by_reason;
use crate::finding::{Explanation, Finding, Severity};
use crate::text::{printable, sentences};

/// The last column for which a snippet is shown. Beyond it lies minified JSON.
const WIDEST: usize = 120;

/// Text with ANSI colours, for the caller to strip where they are not wanted.
pub fn render<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    by_reason(findings)
        .iter()
        .map(|it| group(it) + "\n\n")
        .collect()
}

fn group(findings: &[&Finding]) -> String {
    let first = findings[0];
    let level = match first.severity() {
        Severity::Info => Level::INFO,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let title = level.primary_title(printable(&first.explanation.problem));
    let mut group = Group::with_title(title.id(first.rule()));
    for finding in findings {
        let Explanation { detail, help, .. } = &finding.explanation;
        let remedy = finding.remedy(true);
        let note = sentences([
            detail.as_deref(),
            finding.consequence(),
            Some(&remedy),
            help.as_deref(),
        ]);
        group = group.elements(place(finding));
        group = group.elements((!note.is_empty()).then(|| Level::NOTE.message(printable(&note))));
    }
    Renderer::styled().render(&[group])
}

fn place(finding: &Finding) -> Vec<Element<'static>> {
    let Some(location) = &finding.location else {
        return Vec::new();
    };
    let file = printable(location.file.as_deref().unwrap_or_default());
    let Some(at) = &location.excerpt else {
        return vec![Origin::path(file).into()];
    };
    let label = printable(&location.to_string());
    if at.text.is_empty() || at.column > WIDEST {
        let origin = Origin::path(file).line(at.line).char_column(at.column);
        let note = location
            .object
            .as_ref()
            .map(|_| Level::NOTE.message(label).into());
        return [origin.into()].into_iter().chain(note).collect();
    }
    // Only the field's own text is shown. What is before it on the line may be a Secret's.
    let start = at.column - 1;
    let source = " ".repeat(start) + &printable(&at.text);
    let mark = AnnotationKind::Primary
        .span(start..source.len())
        .label(label);
    vec![
        Snippet::source(source)
            .path(file)
            .line_start(at.line)
            .annotation(mark)
            .into(),
    ]
}
