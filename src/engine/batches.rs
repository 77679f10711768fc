//! Cuts the input into batches of documents that can be repaired apart from each other.
//!
//! While a repair is planned, it takes some fifty times the memory of a small object. So the engine
//! plans and makes the repairs of one batch before it looks at the next.

use crate::input::Input;
use crate::k8s::{ManifestId, Object};
use crate::source::Manifest;

/// The fewest manifests in a batch.
const SMALLEST: usize = 128;

/// About the bytes that the plan for one manifest takes. Threads wait for each other at the end of
/// a batch, so a batch grows until its plans take as much memory as the input.
const PLAN_BYTES: usize = 16 << 10;

/// The first manifest of each batch but the first.
pub(super) struct Batches(Vec<ManifestId>);

impl Batches {
    pub fn of(input: &Input) -> Self {
        let mut starts = Vec::new();
        // With a kustomization, one repair may edit several documents.
        if !input.has_builds() {
            let place = |it: &Manifest| (it.location.source, it.location.document);
            let manifests = &input.inventory.manifests;
            let bytes: usize = manifests.iter().map(|it| it.object.node.size()).sum();
            let (mut size, full) = (0, SMALLEST.max(bytes / PLAN_BYTES));
            for document in manifests.chunk_by(|a, b| place(a) == place(b)) {
                if size >= full {
                    starts.push(document[0].object.manifest);
                    size = 0;
                }
                size += document.len();
            }
        }
        Self(starts)
    }

    pub fn count(&self) -> usize {
        self.0.len() + 1
    }

    /// The number of an object's batch. What is about no object goes with the first.
    pub fn number_of(&self, object: Option<&Object>) -> usize {
        object.map_or(0, |object| {
            self.0.partition_point(|start| *start <= object.manifest)
        })
    }
}
