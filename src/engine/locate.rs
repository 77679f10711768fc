//! Gives each finding its line in the input as the user wrote it.
//!
//! A rule may see an object that an earlier stage has edited. After a migration, for example, it
//! finds `webhook.clientConfig.caBundle`, where the user's file has `webhookClientConfig.caBundle`.
//! So each field is traced back through the edits.

use std::collections::HashMap;

use kube_core::GroupVersion;

use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::finding::{Excerpt, Finding, Location, ObjectRef};
use crate::input::{Input, ManifestField};
use crate::rules::PAST_LIMIT;
use crate::settings::Settings;
use crate::source::{DocumentPath, FileOrigin, Source, SourceKind};
use crate::yaml::{Cursor, Index, Node, Path, Position, Step};

/// The most characters of the input that a finding carries.
const EXCERPT_LENGTH: usize = 80;

const INDEX_ANNOTATIONS: [&str; 2] = [
    "internal.config.kubernetes.io/index",
    "config.kubernetes.io/index",
];

/// A finding that no longer borrows from its round's objects, and does not have its line yet.
pub(super) struct UnlocatedFinding {
    finding: Finding,
    /// The manifest, and the field's path before any edit.
    field: Option<(DocumentPath, Path)>,
    /// Where the field is in the file, if it is inside an inline patch.
    offset: Option<usize>,
    evidence: Option<(Path, String)>,
}

impl UnlocatedFinding {
    /// `None` if the finding turns out to be one that the user skips.
    pub fn new(mut planned: PlannedFinding, input: &Input, settings: &Settings) -> Option<Self> {
        let (object, mut evidence) = (planned.defect.object, planned.defect.evidence.take());
        let Some(ManifestField {
            manifest,
            path,
            offset,
        }) = planned.field.take()
        else {
            let finding = planned.into_finding(None, settings)?;
            return Some(Self {
                finding,
                field: None,
                offset: None,
                evidence: None,
            });
        };
        let written = &input.inventory[manifest];
        let origin = input.origin_of(manifest);
        let is_reported = match origin {
            Some(_) => object
                .and_then(|it| input.root_of(it))
                .is_some_and(|it| it.is_named),
            None => input.inventory[written.file].origin != FileOrigin::Context,
        };
        if !is_reported && planned.code() != PAST_LIMIT {
            return None;
        }
        if let Some((object, (path, label))) = object.zip(evidence.take()) {
            let found = input.find_field(object, &path, None);
            evidence = (found.manifest == manifest && found.offset.is_none())
                .then_some((found.path, label));
        }

        let at = written.location.clone();
        let stream = &input.inventory.sources[at.source].stream;
        let traced = stream.trace(at.document, at.path.join(path.steps()));
        let steps = traced.steps().strip_prefix(at.path.steps());
        let path = steps.map_or(path, |steps| Path::default().join(steps));
        let index = |key| written.object.annotation(key)?.parse().ok();
        // In a JSON patch or an inline patch, the path is not that of the object's field.
        let is_patch = offset.is_some() || written.object.node.is_list();
        let location = Location {
            object: object
                .or(input.written_object(manifest))
                .map(|it| ObjectRef {
                    gvk: it.gvk.clone(),
                    namespace: it.written_as.0.map(str::to_owned),
                    name: it.written_as.1.to_owned(),
                }),
            field: if is_patch {
                &planned.defect.field
            } else {
                &path
            }
            .to_string(),
            file: origin
                .or(input.inventory.file_name(manifest))
                .map(str::to_owned),
            index: INDEX_ANNOTATIONS.into_iter().find_map(index),
            ..Location::default()
        };
        let finding = planned.into_finding(Some(location), settings)?;
        Some(Self {
            finding,
            field: Some((at, path)),
            offset,
            evidence,
        })
    }
}

/// The findings with their lines, in the order of the input.
pub(super) fn findings(unlocated: Vec<UnlocatedFinding>, sources: &[Source]) -> Vec<Finding> {
    let mut indices: HashMap<_, Index> = HashMap::new();
    let mut findings = Vec::new();
    // Each is a source, an offset, the text there, a finding's position, and the evidence's label.
    let mut marks = Vec::new();
    for UnlocatedFinding {
        mut finding,
        field,
        offset: inline,
        evidence,
    } in unlocated
    {
        let mut order = None;
        if let Some((at, field)) = field {
            let index = indices.entry((at.source, at.document)).or_default();
            let manifest = index.at(sources[at.source].stream.original(at.document), &at.path);
            let api_version = manifest
                .get("apiVersion")
                .as_str()
                .map(str::parse::<GroupVersion>);
            if let Some(object) = finding.location.as_mut().and_then(|it| it.object.as_mut())
                && let Some(Ok(written)) = api_version
                && inline.is_none()
            {
                object.gvk = written.with_kind(&object.gvk.kind);
            }
            let evidence = evidence.map(|(path, label)| (path, Some(label)));
            for (path, label) in [(field, None)].into_iter().chain(evidence) {
                let (offset, text) = if let Some(offset) = inline.filter(|_| label.is_none()) {
                    // The rest of the line may be another patch, even a Secret's.
                    let text = sources[at.source].stream.text();
                    (text.floor_char_boundary(offset), "")
                } else {
                    let (offset, text) = index.locate(manifest, &path);
                    let is_secret = may_show_secret(index, manifest, &path, text);
                    (offset, if is_secret { "" } else { text })
                };
                order.get_or_insert((at.source, offset));
                marks.push((at.source, offset, text, findings.len(), label));
            }
        }
        findings.push((order, finding));
    }

    // A cursor counts lines as it moves forwards, so the marks are visited in order.
    marks.sort_by_key(|&(source, offset, ..)| (source, offset));
    marks.retain(|(source, ..)| {
        matches!(
            sources[*source].kind,
            SourceKind::Piped | SourceKind::Disk { .. }
        )
    });
    let mut cursors = HashMap::new();
    for (source, offset, text, finding, label) in marks {
        let cursor = cursors
            .entry(source)
            .or_insert_with(|| Cursor::new(sources[source].stream.text()));
        let Position { line, column } = cursor.position(offset);
        let text = text.chars().take_while(|it| !matches!(it, '\n' | '\r'));
        let excerpt = Excerpt {
            line,
            column,
            text: text.take(EXCERPT_LENGTH).collect(),
        };
        let location = findings[finding].1.location.get_or_insert_default();
        match label {
            Some(label) => location.evidence = Some((excerpt, label)),
            None => location.excerpt = Some(excerpt),
        }
    }
    findings.sort_by_key(|(order, _)| *order);
    findings.into_iter().map(|(_, finding)| finding).collect()
}

/// Whether the first line of `text`, which starts at `path`, is inside a Secret or may have one in it.
fn may_show_secret<'a>(index: &mut Index<'a>, mut node: Node<'a>, path: &Path, text: &str) -> bool {
    /// Only flow style has a whole object on one line, and the Secret's `kind` may follow its data.
    const SEARCHED: usize = 4096;
    let kind = Step::Key("kind".into());
    let is_type_meta =
        matches!(path.steps(), [Step::Key(key)] if key == "apiVersion" || key == "kind");
    for step in path.steps() {
        if index.step(node, &kind).as_str() == Some("Secret") && !is_type_meta {
            return true;
        }
        node = index.step(node, step);
    }
    let start = &text[..text.floor_char_boundary(SEARCHED)];
    let line = start.lines().next().unwrap_or_default();
    let has_data = line.contains("data") || line.contains("stringData");
    has_data && line.contains('{') && start.contains("Secret")
}

/// The error for input that is too much for a rule to check.
pub(super) fn limit_error(found: Option<UnlocatedFinding>, sources: &[Source]) -> Error {
    let Finding {
        location,
        explanation,
        ..
    } = findings(Vec::from_iter(found), sources).remove(0);
    let location = location.unwrap_or_default();
    let file = location.file.as_deref().unwrap_or("input");
    let line = location
        .excerpt
        .as_ref()
        .map_or(String::new(), |at| format!("line {}: ", at.line));
    let (place, problem) = (format!("{file}: {line}{location}"), explanation.problem);
    Cause::PastLimit { place, problem }.into()
}
