//! Gives each object that the repairs changed, as it was before and as it is after.

use std::collections::BTreeSet;

use crate::source::{DocumentPath, Source};
use crate::yaml::Node;

/// The places of the manifests that were edited. The values stay in the sources until asked for.
#[derive(Debug, Default)]
pub struct Changes(pub(super) BTreeSet<DocumentPath>);

pub struct ChangedObject<'s> {
    pub before: Node<'s>,
    /// With the edits of every stage.
    pub after: Node<'s>,
}

impl Changes {
    /// In the order of the input. `sources` are those that the engine ran on.
    pub fn objects<'s>(&self, sources: &'s [Source]) -> impl Iterator<Item = ChangedObject<'s>> {
        let objects = self.0.iter().map(
            |DocumentPath {
                 source,
                 document,
                 path,
             }| {
                let stream = &sources[*source].stream;
                ChangedObject {
                    before: stream.original(*document).at(path),
                    after: stream.root(*document).at(path),
                }
            },
        );
        // A typed list is edited along with its items, and is not an object.
        objects.filter(|it| !it.before.get("items").is_list())
    }
}
