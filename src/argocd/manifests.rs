//! Repairs an Argo CD Application's rendered manifests, and joins them into the one YAML stream
//! that the plugin prints.

use std::slice;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::application::CONFIG_FILE;
use super::directory::Directory;
use crate::api::Mended;
use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::finding::Finding;
use crate::render::go_yaml;
use crate::render::helm::{template_at, template_starts};
use crate::settings::{API_VERSION, Settings};
use crate::source::{InputFile, Source, SourceKind};
use crate::text::printable;
use crate::yaml::{Node, Stream, Text};

/// An Application's manifests before they are repaired.
#[derive(Debug)]
pub enum Manifests {
    /// The files of a folder that has neither a chart nor a kustomization.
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
            Self::Rendered(output) => mend_rendered(&output, settings),
        }
    }
}

/// Repairs `files` as one install. Having no objects is an error, as Argo CD would prune
/// everything.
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
                "{}: a Mend config is among the manifests, and the cluster would refuse that \
                 kind. Keep the config in {CONFIG_FILE} in the Application's folder, and do not \
                 list that file as a resource.",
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
        "the Application's folder renders to no objects, so Argo CD would prune the whole \
         Application. Check `spec.source.path`, and for a chart the values."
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
        output: (!outcome.fails()).then(|| joined.into_bytes()),
        findings: outcome.findings,
    })
}

/// Repairs the output of kustomize or Helm. Line numbers in that output match no file that the user
/// has, so a finding gets no line, and for a chart names the template instead.
fn mend_rendered(output: &InputFile, settings: &Settings) -> Result<Mended> {
    let mut mended = mend_files(slice::from_ref(output), settings)?;
    let text = String::from_utf8_lossy(&output.bytes);
    let templates = template_starts(&text);
    for finding in &mut mended.findings {
        point_at_template(finding, &templates);
    }
    Ok(mended)
}

/// Replaces the finding's position in the rendered output with the name of its template, if any.
fn point_at_template(finding: &mut Finding, templates: &[(usize, &str)]) {
    let Some(location) = &mut finding.location else {
        return;
    };
    let line = location.excerpt.take().map_or(0, |it| it.line);
    let template = template_at(templates, line).and_then(|it| it.split_once('/'));
    location.file = template.map(|(_chart, file)| file.to_owned());
    if let Some(file) = &location.file {
        let detail = &mut Arc::make_mut(&mut finding.explanation).detail;
        let rest = detail.take().map(|it| format!(" {it}")).unwrap_or_default();
        *detail = Some(format!("Rendered from {file}.{rest}"));
    }
}
