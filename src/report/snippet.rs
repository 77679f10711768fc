//! Prints findings as a compiler does: the problem once, then each place with a line of its source.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use itertools::Itertools;

use crate::finding::{Finding, Location, Severity, Verbosity};
use crate::text::{printable, sentences};

/// The last column for which the source is shown. Beyond it lies minified JSON.
const WIDEST: usize = 120;

/// `findings` share one severity and one problem.
pub(super) fn render(findings: &[&Finding], verbosity: Verbosity) -> String {
    let first = findings[0];
    let level = match first.severity() {
        Severity::Info => Level::INFO,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let note =
        |text: &str| (!text.is_empty()).then(|| Level::NOTE.no_name().message(printable(text)));
    let title = level.primary_title(printable(&first.explanation.problem));
    let mut group = Group::with_title(title.id(first.rule()));
    let mut consequence = first.consequence();
    // Neighbours with the same detail and advice get both once, after the last of them.
    let neighbours = findings
        .iter()
        .chunk_by(|it| (it.explanation.detail.as_deref(), advice(it, verbosity)));
    for ((detail, advice), findings) in &neighbours {
        let mut markers = Vec::new();
        for finding in findings {
            group = group.elements(finding.location.iter().flat_map(source));
            markers.extend(&finding.explanation.generator_markers);
        }
        group = group.elements(note(&sentences([detail, consequence.take()])));
        if !markers.is_empty() {
            let markers = markers.iter().map(|it| printable(it));
            let markers = markers.unique().join("\n  ");
            group = group.element(Level::NOTE.no_name().message(format!(
                "This file looks generated. Add this to the controller, and run `make manifests`:\n  {markers}"
            )));
        }
        group = group.elements(note(&advice));
    }
    Renderer::styled().render(&[group])
}

/// The end of a message, which tells what to do.
pub(super) fn advice(finding: &Finding, verbosity: Verbosity) -> String {
    let remedy = finding.remedy(verbosity);
    sentences(
        [
            &remedy,
            &finding.explanation.help,
            &finding.explanation.opt_out,
            &finding.affected_builds(),
        ]
        .map(Option::as_deref),
    )
}

fn source<'a>(location: &Location) -> Vec<Element<'a>> {
    let file = printable(location.file.as_deref().unwrap_or_default());
    let evidence = location.evidence.as_deref().zip(location.object.as_ref());
    let (at, label) = match (evidence, &location.excerpt) {
        (Some(((at, label), object)), _) => (at, printable(&format!("{object}: {label}"))),
        (None, Some(at)) => (at, printable(&location.to_string())),
        (None, None) => return vec![Origin::path(file).into()],
    };
    if at.text.is_empty() || at.column > WIDEST {
        let origin = Origin::path(file).line(at.line).char_column(at.column);
        let mut elements = vec![origin.into()];
        if location.object.is_some() {
            let object = printable(&location.to_string());
            elements.push(Level::NOTE.no_name().message(object).into());
        }
        return elements;
    }
    // Only the field's own text is shown. What is before it on the line may be a Secret's.
    let start = at.column - 1;
    let text = " ".repeat(start) + &printable(&at.text);
    let mark = AnnotationKind::Primary.span(start..text.len()).label(label);
    let snippet = Snippet::source(text).path(file).line_start(at.line);
    vec![snippet.annotation(mark).into()]
}
