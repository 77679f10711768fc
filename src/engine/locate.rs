//! Turns cases into findings that point at the input as it came, whatever stage they are from.

use std::collections::HashMap;
use std::sync::OnceLock;

use kube_core::GroupVersion;

use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::finding::{Excerpt, Finding, Location, ObjectRef, Status};
use crate::input::Input;
use crate::source::{DocumentPath, Source, SourceKind, annotation};
use crate::yaml::{Cursor, Index, Path, Position};

/// The most characters of the input that a finding carries.
const EXCERPT: usize = 80;

/// A finding that has outlived its stage, and waits for its line.
pub(super) struct UnlocatedFinding {
    finding: Finding,
    /// The manifest, and the field as it was before any edit.
    field: Option<(DocumentPath, Path)>,
}

impl UnlocatedFinding {
    pub fn new(finding: PlannedFinding, input: &Input, sources: &[Source]) -> Self {
        let status = if finding.repairs() {
            Status::Repaired
        } else {
            Status::Reported
        };
        let located = finding.site.map(|site| {
            let manifest = input.manifest(site.manifest);
            let origin = manifest.origin.clone();
            let whole = origin.path.join(site.path.steps());
            let traced = sources[origin.source].stream.trace(origin.document, whole);
            let field = traced.steps().strip_prefix(origin.path.steps());
            let field = field.map_or(site.path, |steps| Path::default().join(steps));

            let object = finding.defect.object.or(input.written(site.manifest));
            let index = [
                "internal.config.kubernetes.io/index",
                "config.kubernetes.io/index",
            ]
            .into_iter()
            .find_map(|key| annotation(manifest.node, key)?.parse().ok());
            let location = Location {
                object: object.map(|it| ObjectRef {
                    gvk: it.gvk.clone(),
                    namespace: it.namespace.map(str::to_owned),
                    name: it.name.to_owned(),
                }),
                field: field.to_string(),
                file: input.file_name(site.manifest).map(str::to_owned),
                index,
                excerpt: None,
            };
            (location, (origin, field))
        });
        let (location, field) = located.unzip();
        let finding = Finding {
            rule: finding.rule,
            unrepaired_severity: finding.defect.severity,
            status,
            explanation: finding.defect.explanation,
            blocked_by: finding.blocked_by,
            location,
            message: OnceLock::new(),
        };
        Self { finding, field }
    }
}

/// The findings in the order of the input.
pub(super) fn findings(pending: Vec<UnlocatedFinding>, sources: &[Source]) -> Vec<Finding> {
    let mut indices: HashMap<_, Index> = HashMap::new();
    let placed = pending
        .into_iter()
        .map(|UnlocatedFinding { mut finding, field }| {
            let place = field.map(|(origin, field)| {
                let index = indices.entry((origin.source, origin.document)).or_default();
                let root = sources[origin.source].stream.original(origin.document);
                let manifest = index.at(root, &origin.path);
                if let Some(object) = finding.location.as_mut().and_then(|it| it.object.as_mut())
                    && let Some(Ok(written)) = manifest
                        .get("apiVersion")
                        .as_str()
                        .map(str::parse::<GroupVersion>)
                {
                    object.gvk = written.with_kind(&object.gvk.kind);
                }
                let (offset, text) = index.locate(manifest, &field);
                (origin.source, offset, text)
            });
            (place, finding)
        });
    let mut placed: Vec<_> = placed.collect();
    placed.sort_by_key(|(place, _)| place.map(|(source, offset, _)| (source, offset)));

    let mut cursors: Vec<_> = sources
        .iter()
        .map(|it| Cursor::new(it.stream.text()))
        .collect();
    let findings = placed.into_iter().map(|(place, mut finding)| {
        if let Some(((source, offset, text), location)) = place.zip(finding.location.as_mut())
            && !matches!(sources[source].kind, SourceKind::ResourceList)
        {
            let Position { line, column } = cursors[source].position(offset);
            let text = text.chars().take_while(|it| !matches!(it, '\n' | '\r'));
            let text = text.take(EXCERPT).collect();
            location.excerpt = Some(Excerpt { line, column, text });
        }
        finding
    });
    findings.collect()
}

/// The error for a finding that ends the run.
pub(super) fn refusal(pending: UnlocatedFinding, sources: &[Source]) -> Error {
    let Finding {
        location,
        explanation,
        ..
    } = findings(vec![pending], sources).remove(0);
    let place = location.map(|it| {
        let line = it.excerpt.as_ref().map(|at| format!("line {}: ", at.line));
        format!(
            "{}: {}{it}",
            it.file.as_deref().unwrap_or("input"),
            line.unwrap_or_default()
        )
    });
    Cause::PastLimit {
        place: place.unwrap_or_default(),
        problem: explanation.problem,
    }
    .into()
}
