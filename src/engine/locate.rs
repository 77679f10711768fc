//! Gives each finding its line in the input as the user wrote it.
//!
//! A rule may see an object that an earlier stage has edited. After a migration, for example, it
//! finds `webhook.clientConfig.caBundle`, where the user's file has `webhookClientConfig.caBundle`.
//! So each field is traced back through the edits.

use std::sync::Arc;

use itertools::Itertools;
use kube_core::{GroupVersion, GroupVersionKind};

use super::interner::Interner;
use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::finding::{Excerpt, Explanation, Finding, Location, ObjectRef};
use crate::input::{Input, ManifestField};
use crate::rules::PAST_LIMIT;
use crate::settings::Settings;
use crate::source::{DocumentPath, FileOrigin, Source, SourceId, SourceKind};
use crate::yaml::{Cursor, Index, Node, Path, Position, Step, Stream};

/// The most characters of the input that a finding carries.
const EXCERPT_LENGTH: usize = 80;

const INDEX_ANNOTATIONS: [&str; 2] = [
    "internal.config.kubernetes.io/index",
    "config.kubernetes.io/index",
];

/// The findings of the rounds so far.
#[derive(Default)]
pub(super) struct UnlocatedFindings {
    all: Vec<UnlocatedFinding>,
    explanations: Interner<Explanation>,
    types: Interner<GroupVersionKind>,
}

impl UnlocatedFindings {
    pub fn add(&mut self, findings: Vec<PlannedFinding>, input: &Input, settings: &Settings) {
        for planned in findings {
            if let Some(mut unlocated) = UnlocatedFinding::new(planned, input, settings) {
                let explanation = &mut unlocated.finding.explanation;
                *explanation = self.explanations.intern(Arc::clone(explanation));
                if let Some(object) = unlocated
                    .finding
                    .location
                    .as_mut()
                    .and_then(|it| it.object.as_mut())
                {
                    object.gvk = self.types.intern(Arc::clone(&object.gvk));
                }
                self.all.push(unlocated);
            }
        }
    }

    /// The findings with their lines, in the order of the input.
    pub fn locate(mut self, sources: &[Source]) -> Vec<Finding> {
        let mut marks = Vec::new();
        let places = self.all.iter().enumerate();
        let places = places.filter_map(|(position, it)| Some((it.document()?, position)));
        for places in places
            .sorted_unstable()
            .as_slice()
            .chunk_by(|a, b| a.0 == b.0)
        {
            let ((source, _), _) = places[0];
            let (stream, mut index) = (&sources[source].stream, Index::default());
            for &(_, position) in places {
                marks.extend(self.all[position].marks(
                    position,
                    stream,
                    &mut index,
                    &mut self.types,
                ));
            }
        }

        // A cursor counts lines as it moves forwards, so the marks are visited in order.
        marks.sort_unstable_by_key(|it| (it.source, it.offset, it.finding));
        for marks in marks.chunk_by(|a, b| a.source == b.source) {
            let source = &sources[marks[0].source];
            if !matches!(source.kind, SourceKind::Piped | SourceKind::Disk { .. }) {
                continue;
            }
            let mut cursor = Cursor::new(source.stream.text());
            for mark in marks {
                self.all[mark.finding].quote(mark, cursor.position(mark.offset));
            }
        }
        drop(marks);
        self.all
            .sort_by_cached_key(|it| it.document().map(|(source, _)| (source, it.offset)));
        self.all.into_iter().map(|it| it.finding).collect()
    }
}

/// A place in the input that a finding points at.
struct Mark<'s> {
    source: SourceId,
    offset: usize,
    /// What may be shown of the input from there on.
    text: &'s str,
    /// The finding's position among all.
    finding: usize,
    is_evidence: bool,
}

/// A finding that no longer borrows from its round's objects, and does not have its line yet.
struct UnlocatedFinding {
    finding: Finding,
    /// The manifest, and the field's path before any edit.
    field: Option<(DocumentPath, Path)>,
    /// Where the field is in its source. Only inside an inline patch is that known from the start.
    offset: Option<usize>,
    evidence: Option<Box<(Path, String)>>,
}

impl UnlocatedFinding {
    /// `None` if the finding turns out to be one that the user skips.
    fn new(mut planned: PlannedFinding, input: &Input, settings: &Settings) -> Option<Self> {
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
                    gvk: it.gvk.clone().into(),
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
            evidence: evidence.map(Box::new),
        })
    }

    fn document(&self) -> Option<(SourceId, usize)> {
        self.field.as_ref().map(|(at, _)| (at.source, at.document))
    }

    /// Finds the field and the evidence in the original document, which `index` is for.
    fn marks<'s>(
        &mut self,
        position: usize,
        stream: &'s Stream,
        index: &mut Index<'s>,
        types: &mut Interner<GroupVersionKind>,
    ) -> Vec<Mark<'s>> {
        let Some((at, field)) = &self.field else {
            return Vec::new();
        };
        let manifest = index.at(stream.original(at.document), &at.path);
        let api_version = manifest.get("apiVersion").as_str();
        if let Some(object) = self
            .finding
            .location
            .as_mut()
            .and_then(|it| it.object.as_mut())
            && let Some(Ok(written)) = api_version.map(str::parse::<GroupVersion>)
            && self.offset.is_none()
        {
            object.gvk = types.intern(written.with_kind(&object.gvk.kind));
        }
        let mut locate = |path| {
            let (offset, text) = index.locate(manifest, path);
            let is_secret = may_show_secret(index, manifest, path, text);
            (offset, if is_secret { "" } else { text })
        };
        let own = match self.offset {
            // The rest of the line may be another patch, even a Secret's.
            Some(offset) => (stream.text().floor_char_boundary(offset), ""),
            None => locate(field),
        };
        self.offset = Some(own.0);
        let evidence = self.evidence.as_ref().map(|it| (locate(&it.0), true));
        let marks = [(own, false)].into_iter().chain(evidence);
        let marks = marks.map(|((offset, text), is_evidence)| Mark {
            source: at.source,
            offset,
            text,
            finding: position,
            is_evidence,
        });
        marks.collect()
    }

    fn quote(&mut self, mark: &Mark, Position { line, column }: Position) {
        let text = mark
            .text
            .chars()
            .take_while(|it| !matches!(it, '\n' | '\r'));
        let text = text.take(EXCERPT_LENGTH).collect();
        let (excerpt, location) = (
            Excerpt { line, column, text },
            self.finding.location.get_or_insert_default(),
        );
        match self.evidence.take_if(|_| mark.is_evidence) {
            Some(evidence) => location.evidence = Some(Box::new((excerpt, evidence.1))),
            None => location.excerpt = Some(excerpt),
        }
    }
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
pub(super) fn limit_error(finding: PlannedFinding, input: &Input, settings: &Settings) -> Error {
    let mut found = UnlocatedFindings::default();
    found.add(vec![finding], input, settings);
    let Finding {
        location,
        explanation,
        ..
    } = found.locate(input.inventory.sources).remove(0);
    let location = location.unwrap_or_default();
    let file = location.file.as_deref().unwrap_or("input");
    let line = location
        .excerpt
        .as_ref()
        .map_or(String::new(), |at| format!("line {}: ", at.line));
    let (place, problem) = (
        format!("{file}: {line}{location}"),
        explanation.problem.clone(),
    );
    Cause::PastLimit { place, problem }.into()
}
