//! From a folder's files, or a renderer's output, to the one repaired stream that Argo CD reads.

use super::error::Error;
use super::output;
use crate::api::Mended;
use crate::engine::{self, RunMode};
use crate::finding::Finding;
use crate::settings::{API_VERSION, Settings};
use crate::source::{InputFile, Source, SourceKind};
use crate::yaml::{Node, Stream, Text};

/// Repairs files that are applied together. They must hold at least one object.
pub fn mend(files: &[InputFile], settings: &Settings) -> Result<Mended, Error> {
    let invalid = |file: &InputFile, error| crate::error::Error::in_input(Some(&file.name))(error);
    let texts = files
        .iter()
        .map(|file| Text::decode(&file.bytes).map_err(|it| invalid(file, it)))
        .collect::<Result<Vec<_>, _>>()?;
    let mut sources = Vec::new();
    for (file, text) in files.iter().zip(&texts) {
        let stream = Stream::parse(text.as_str()).map_err(|it| invalid(file, it))?;
        let is_config = |root: Node| root.get("apiVersion").as_str() == Some(API_VERSION);
        if stream.roots().any(is_config) {
            return Err(Error::StrayConfig(file.name.clone()));
        }
        sources.push(Source {
            name: Some(&file.name),
            kind: SourceKind::Piped,
            stream,
        });
    }

    let settings = settings
        .outside_resource_list()
        .map_err(crate::error::Error::from)?;
    let outcome = engine::run(&mut sources, settings, RunMode::Filter)?;
    if outcome.counts.objects == 0 {
        return Err(Error::Empty);
    }
    let mut joined = String::new();
    for (file, Source { stream, .. }) in files.iter().zip(&sources) {
        if stream.is_revised() {
            let text: String = stream.pieces().collect();
            let revised = Stream::parse(&text).map_err(|it| invalid(file, it))?;
            output::append(&revised, &mut joined);
        } else {
            output::append(stream, &mut joined);
        }
    }
    Ok(Mended {
        output: (!outcome.fails).then(|| joined.into_bytes()),
        findings: outcome.findings,
    })
}

/// Repairs what a renderer printed. Its lines are those of no file, so no finding gives one.
pub fn mend_rendered(output: InputFile, settings: &Settings) -> Result<Mended, Error> {
    let templates = templates(&String::from_utf8_lossy(&output.bytes));
    let mut mended = mend(&[output], settings)?;
    for finding in &mut mended.findings {
        attribute(finding, &templates);
    }
    Ok(mended)
}

/// The line at which each document starts, and the file of the chart that Helm names for it.
fn templates(rendered: &str) -> Vec<(usize, String)> {
    let pairs = rendered.lines().zip(rendered.lines().skip(1));
    let named = pairs.enumerate().filter_map(|(index, (line, next))| {
        let (_chart, file) = next.strip_prefix("# Source: ")?.split_once('/')?;
        (line == "---").then(|| (index + 1, file.to_owned()))
    });
    named.collect()
}

fn attribute(finding: &mut Finding, templates: &[(usize, String)]) {
    let Some(location) = &mut finding.location else {
        return;
    };
    let line = location.excerpt.take().map_or(0, |it| it.line);
    let above = &templates[..templates.partition_point(|(start, _)| *start <= line)];
    location.file = above.last().map(|(_, file)| file.clone());
    if let Some(file) = &location.file {
        let detail = &mut finding.explanation.detail;
        let rest = detail.take().map(|it| format!(" {it}")).unwrap_or_default();
        *detail = Some(format!("From {file}.{rest}"));
    }
}
