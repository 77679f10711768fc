//! Gives each object that the repairs changed, as it was before and as it is after.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::planned_finding::PlannedFinding;
use crate::input::Input;
use crate::k8s::ManifestId;
use crate::source::{DocumentPath, RepairId, Source};
use crate::yaml::Node;

/// For each repair, the places of the manifests that it edited, in files and in builds. The values
/// stay in the sources until asked for.
#[derive(Debug, Default)]
pub struct Changes(pub BTreeMap<RepairId, Vec<DocumentPath>>);

pub struct ChangedObject<'s> {
    pub before: Node<'s>,
    /// With the edits of every stage. `None` if a repair removed the object.
    pub after: Option<Node<'s>>,
}

impl Changes {
    pub(super) fn add(&mut self, finding: &PlannedFinding, input: &Input) {
        let place = |manifest: ManifestId| input.inventory[manifest].location.clone();
        if let Some(object) = finding.defect.object {
            let id = RepairId {
                object: place(object.manifest),
                rule: finding.code().rule,
            };
            let edits = finding.edits.iter().chain(&finding.build_edits);
            let places = self.0.entry(id).or_default();
            for edited in edits.map(|it| it.manifest).dedup().map(place) {
                if !places.contains(&edited) {
                    places.reserve_exact(1);
                    places.push(edited);
                }
            }
        }
    }

    /// In the order of the input. `sources` are those that the engine ran on.
    pub fn objects<'s>(&self, sources: &'s [Source]) -> impl Iterator<Item = ChangedObject<'s>> {
        let places: BTreeSet<_> = self.0.values().flatten().collect();
        let objects = places.into_iter().map(
            |DocumentPath {
                 source,
                 document,
                 path,
             }| {
                let stream = &sources[*source].stream;
                ChangedObject {
                    before: stream.original(*document).at(path),
                    after: stream.follow(*document, path),
                }
            },
        );
        // A typed list is edited along with its items, and is not an object.
        objects.filter(|it| !it.before.get("items").is_list())
    }
}
