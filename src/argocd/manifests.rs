//! From a folder's files, or a renderer's output, to the one repaired stream that Argo CD reads.

use anyhow::{Result, bail, ensure};

use super::application::CONFIG_FILE;
use super::directory::Directory;
use super::go_yaml;
use crate::api::Mended;
use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::finding::Finding;
use crate::settings::{API_VERSION, Settings};
use crate::source::{InputFile, Source, SourceKind};
use crate::text::printable;
use crate::yaml::{Node, Stream, Text};

/// An Application's manifests before they are repaired.
#[derive(Debug)]
pub enum Manifests {
    Directory(Directory),
    /// The output of kustomize or Helm.
    Rendered(InputFile),
}

impl Manifests {
    pub fn skipped_files(&self, settings: &Settings) -> Vec<Finding> {
        match self {
            Self::Directory(directory) => directory.skipped.findings(settings),
            Self::Rendered(_) => Vec::new(),
        }
    }

    pub fn mend(self, settings: &Settings) -> Result<Mended> {
        match self {
            Self::Directory(directory) => mend_files(&directory.files, settings),
            Self::Rendered(output) => mend_rendered(output, settings),
        }
    }
}

/// Repairs files that are applied together. They must hold at least one object.
fn mend_files(files: &[InputFile], settings: &Settings) -> Result<Mended> {
    let invalid = |file: &InputFile, error| Error::in_input(Some(&file.name))(error);
    let texts = files
        .iter()
        .map(|file| Text::decode(&file.bytes).map_err(|it| invalid(file, it)))
        .collect::<Result<Vec<_>, _>>()?;
    let mut sources = Vec::new();
    for (file, text) in files.iter().zip(&texts) {
        let stream = Stream::parse(text.as_str()).map_err(|it| invalid(file, it))?;
        let is_config = |root: Node| root.get("apiVersion").as_str() == Some(API_VERSION);
        if stream.roots().any(is_config) {
            bail!(
                "{}: a Mend config is among the manifests, and no cluster takes one; keep it in \
                 {CONFIG_FILE} in the Application's folder, and do not list it as a resource",
                printable(&file.name)
            );
        }
        sources.push(Source {
            name: Some(&file.name),
            kind: SourceKind::Piped,
            stream,
        });
    }

    let settings = settings.outside_resource_list().map_err(Error::from)?;
    let outcome = engine::run(&mut sources, settings, RunMode::Filter)?;
    ensure!(
        outcome.counts.objects > 0,
        "the folder renders to no objects, so Argo CD would prune the whole application; \
         check the Application's path and values"
    );
    let mut joined = String::new();
    for (file, Source { stream, .. }) in files.iter().zip(&sources) {
        if stream.is_revised() {
            let text: String = stream.pieces().collect();
            let revised = Stream::parse(&text).map_err(|it| invalid(file, it))?;
            go_yaml::append(&revised, &mut joined);
        } else {
            go_yaml::append(stream, &mut joined);
        }
    }
    Ok(Mended {
        output: (!outcome.fails).then(|| joined.into_bytes()),
        findings: outcome.findings,
    })
}

/// Repairs what a renderer printed. Its lines are those of no file, so no finding gives one.
fn mend_rendered(output: InputFile, settings: &Settings) -> Result<Mended> {
    let templates = template_starts(&String::from_utf8_lossy(&output.bytes));
    let mut mended = mend_files(&[output], settings)?;
    for finding in &mut mended.findings {
        point_at_template(finding, &templates);
    }
    Ok(mended)
}

/// The line at which each document starts, and the file of the chart that Helm names for it.
fn template_starts(rendered: &str) -> Vec<(usize, String)> {
    let pairs = rendered.lines().zip(rendered.lines().skip(1));
    let named = pairs.enumerate().filter_map(|(index, (line, next))| {
        let (_chart, file) = next.strip_prefix("# Source: ")?.split_once('/')?;
        (line == "---").then(|| (index + 1, file.to_owned()))
    });
    named.collect()
}

fn point_at_template(finding: &mut Finding, templates: &[(usize, String)]) {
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
