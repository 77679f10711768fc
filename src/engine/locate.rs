//! Gives each finding its line in the input as the user wrote it.
//!
//! A rule may see an object that an earlier stage has edited. After a migration, for example, it
//! finds `webhook.clientConfig.caBundle`, where the user's file has `webhookClientConfig.caBundle`.
//! So each field is traced back through the edits.

use std::collections::HashMap;

use kube_core::{GroupVersion, GroupVersionKind};

use super::interner::Interner;
use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::finding::{Excerpt, Explanation, Finding, Location, ObjectRef};
use crate::input::{Input, ManifestField};
use crate::rules::PAST_LIMIT;
use crate::settings::Settings;
use crate::source::{FileOrigin, Source, SourceId, SourceKind};
use crate::yaml::{Cursor, Index, Node, Path, Position, Step};

/// The most characters of the input that a finding carries.
const EXCERPT_LENGTH: usize = 80;

const INDEX_ANNOTATIONS: [&str; 2] = [
    "internal.config.kubernetes.io/index",
    "config.kubernetes.io/index",
];

/// The findings of the rounds so far. They no longer borrow from their rounds' objects, and their
/// lines are not counted yet.
#[derive(Default)]
pub(super) struct UnlocatedFindings {
    /// Each with the place of its field.
    findings: Vec<(Option<Place>, Finding)>,
    /// The position of each finding that has evidence, and where that is.
    evidence: Vec<(usize, Place)>,
    explanations: Interner<Explanation>,
    types: Interner<GroupVersionKind>,
}

/// A source, and an offset in its original text.
type Place = (SourceId, usize);

/// An index of each original document that has been looked at.
type Indices<'a> = HashMap<(SourceId, usize), Index<'a>>;

impl UnlocatedFindings {
    /// Makes room at the start, since a list that grows leaves gaps in the heap.
    pub fn reserve(&mut self, manifests: usize) {
        // Room that is not used costs no memory, and without it the list just grows.
        self.findings.try_reserve(4 * manifests).ok();
    }

    /// Leaves out the findings that turn out to be skipped, or to be about a file that was not named.
    pub fn add(&mut self, findings: Vec<PlannedFinding>, input: &Input, settings: &Settings) {
        let mut indices = Indices::new();
        for mut planned in findings {
            let (mut location, mut place, mut evidence) = (None, None, None);
            if let Some(field) = planned.field.take() {
                if !is_reported(&planned, &field, input) {
                    continue;
                }
                let found = self.find(&planned, field, input, &mut indices);
                (location, place, evidence) = (Some(found.0), Some(found.1), found.2);
            }
            if let Some(mut finding) = planned.into_finding(location, settings) {
                finding.explanation = self.explanations.intern(finding.explanation);
                self.evidence
                    .extend(evidence.map(|it| (self.findings.len(), it)));
                self.findings.push((place, finding));
            }
        }
    }

    /// The findings with their lines, in the order of the input.
    pub fn locate(mut self, sources: &[Source]) -> Vec<Finding> {
        let fields = self.findings.iter().map(|(place, _)| *place).enumerate();
        let fields = fields.filter_map(|(position, place)| Some((place?, position, false)));
        let evidence = self
            .evidence
            .iter()
            .map(|&(position, place)| (place, position, true));
        // A cursor counts lines as it moves forwards, so the places are visited in order.
        let mut marks: Vec<_> = fields.chain(evidence).collect();
        marks.sort_unstable();
        let mut cursors = HashMap::new();
        for ((source, offset), position, is_evidence) in marks {
            let excerpt = match &mut self.findings[position].1.location {
                Some(location) if is_evidence => location.evidence.as_mut().map(|it| &mut it.0),
                location => location.as_mut().and_then(|it| it.excerpt.as_mut()),
            };
            if let Some(excerpt) = excerpt {
                let start = || Cursor::new(sources[source].stream.text());
                let Position { line, column } =
                    cursors.entry(source).or_insert_with(start).position(offset);
                (excerpt.line, excerpt.column) = (line, column);
            }
        }
        self.findings.sort_by_cached_key(|(place, _)| *place);
        self.findings
            .into_iter()
            .map(|(_, finding)| finding)
            .collect()
    }

    /// A finding's location without its lines, and the places of its field and of its evidence.
    fn find<'a>(
        &mut self,
        planned: &PlannedFinding,
        field: ManifestField,
        input: &Input<'a>,
        indices: &mut Indices<'a>,
    ) -> (Location, Place, Option<Place>) {
        let (object, inline_offset) = (planned.defect.object, field.offset);
        let written = &input.inventory[field.manifest];
        let at = &written.location;
        let Source { stream, kind, .. } = &input.inventory.sources[at.source];
        let index = indices.entry((at.source, at.document)).or_default();
        let original = index.at(stream.original(at.document), &at.path);
        let traced = stream.trace(at.document, at.path.join(field.path.steps()));
        let steps = traced.steps().strip_prefix(at.path.steps());
        let path = steps.map_or(field.path, |steps| Path::default().join(steps));

        let has_lines = matches!(kind, SourceKind::Piped | SourceKind::Disk { .. });
        let mut quote = |path: &Path| {
            let (offset, text) = index.locate(original, path);
            let is_secret = may_show_secret(index, original, path, text);
            (offset, excerpt(if is_secret { "" } else { text }))
        };
        let (offset, own) = match inline_offset {
            // The rest of the line may be another patch, even a Secret's.
            Some(offset) => (stream.text().floor_char_boundary(offset), excerpt("")),
            None => quote(&path),
        };
        let evidence =
            object
                .zip(planned.defect.evidence.as_ref())
                .and_then(|(object, (path, label))| {
                    let found = input.find_field(object, path, None);
                    let is_here =
                        has_lines && found.manifest == field.manifest && found.offset.is_none();
                    is_here.then(|| (quote(&found.path), label.clone()))
                });
        let evidence_place = evidence
            .as_ref()
            .map(|((offset, _), _)| (at.source, *offset));

        let api_version = original
            .get("apiVersion")
            .as_str()
            .filter(|_| inline_offset.is_none());
        let api_version = api_version.and_then(|it| it.parse::<GroupVersion>().ok());
        let object = object
            .or(input.written_object(field.manifest))
            .map(|it| ObjectRef {
                gvk: self.types.intern(
                    api_version.map_or_else(|| it.gvk.clone(), |old| old.with_kind(&it.gvk.kind)),
                ),
                namespace: it.written_as.0.map(str::to_owned),
                name: it.written_as.1.to_owned(),
            });
        // In a JSON patch or an inline patch, the path is not that of the object's field.
        let is_patch = inline_offset.is_some() || written.object.node.is_list();
        let file = input
            .origin_of(field.manifest)
            .or(input.inventory.file_name(field.manifest));
        let position = |key| written.object.annotation(key)?.parse().ok();
        let location = Location {
            object,
            field: if is_patch {
                &planned.defect.field
            } else {
                &path
            }
            .to_string(),
            file: file.map(str::to_owned),
            index: INDEX_ANNOTATIONS.into_iter().find_map(position),
            excerpt: has_lines.then_some(own),
            evidence: evidence.map(|((_, excerpt), label)| Box::new((excerpt, label))),
        };
        (location, (at.source, offset), evidence_place)
    }
}

fn is_reported(planned: &PlannedFinding, field: &ManifestField, input: &Input) -> bool {
    let root = planned.defect.object.and_then(|it| input.root_of(it));
    let is_named = match input.origin_of(field.manifest) {
        Some(_) => root.is_some_and(|it| it.is_named),
        None => input.inventory[input.inventory[field.manifest].file].origin != FileOrigin::Context,
    };
    is_named || planned.code() == PAST_LIMIT
}

/// The start of the first line of `text`. The line and the column are filled in later.
fn excerpt(text: &str) -> Excerpt {
    let ends = text.char_indices().enumerate();
    let mut ends =
        ends.filter(|(count, (_, it))| *count == EXCERPT_LENGTH || matches!(it, '\n' | '\r'));
    let end = ends.next().map_or(text.len(), |(_, (offset, _))| offset);
    Excerpt {
        line: 0,
        column: 0,
        text: text[..end].to_owned(),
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
