//! Makes a round's edits. The edited documents wait here while the rules still read the old ones.

use std::sync::Arc;

use itertools::Itertools;

use super::interner::Interner;
use super::plan::Plan;
use crate::error::Error;
use crate::parallel;
use crate::source::{Source, SourceId};
use crate::yaml::{EditTree, Revision};

#[derive(Default)]
pub(super) struct Revisions {
    /// In the order of the input.
    documents: Vec<(SourceId, Revision)>,
    edit_trees: Interner<EditTree>,
}

impl Revisions {
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// Edits each document of the plan, and verifies the result by parsing it again.
    pub fn add(&mut self, plan: Plan, sources: &[Source]) -> Result<(), Error> {
        let edits = plan.edits.into_iter();
        let edits = edits.map(|(place, edits)| (place, self.edit_trees.intern(edits)));
        let edits = edits.collect_vec();
        let revisions = parallel::map(
            &edits,
            |&((source, document), _)| sources[source].stream.size(document),
            |&((source, document), ref edits)| {
                let Source { name, stream, .. } = &sources[source];
                let revision = stream.edit(document, Arc::clone(edits));
                revision
                    .map(|it| (source, it))
                    .map_err(Error::in_input(*name))
            },
        );
        for revision in revisions {
            self.documents.push(revision?);
        }
        Ok(())
    }

    /// Makes the edited documents the current ones.
    pub fn apply(self, sources: &mut [Source]) -> Result<(), Error> {
        let revised = self.documents.iter().map(|(source, _)| *source);
        let revised = revised.dedup().collect_vec();
        for (source, revision) in self.documents {
            sources[source].stream.revise(revision);
        }
        for source in revised {
            let Source { name, stream, .. } = &sources[source];
            stream.verify_removals().map_err(Error::in_input(*name))?;
        }
        Ok(())
    }
}
