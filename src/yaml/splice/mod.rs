//! Turns an [`EditTree`] into the smallest replacements of text that carry it out.
//!
//! A [`Pass`] walks the edits. [`edit`] decides what changes in each collection, [`block`] and
//! [`flow`] decide which bytes, and [`join`] makes splices of their cuts. Text that is copied gets a
//! pass of its own, from [`quote`], so it is edited just as text that stays.

mod block;
mod copy;
mod flow;
mod join;
mod outline;
mod pass;
mod plan;

use super::document::Document;
use super::edit_tree::EditTree;
use super::edited::EditedDocument;
use super::path::Path;
use join::RawSplice;
pub(super) use join::Splice;
use outline::Outline;
use pass::{AnchorChanges, Pass};

/// A place that cannot be edited, because an alias elsewhere would change with it.
#[derive(Debug, PartialEq, Eq)]
pub struct SharedAnchor {
    pub path: Path,
    pub name: String,
}

pub(super) struct Splicer<'a> {
    document: &'a Document<'a>,
    raw_splices: Vec<RawSplice>,
    anchor_changes: AnchorChanges,
}

impl<'a> Splicer<'a> {
    pub fn run(document: &'a Document<'a>, edits: &EditTree) -> Self {
        let root = document.root();
        let edited = EditedDocument::new(root, edits);
        let outline = Outline::new(root, &edited.sources);
        let mut pass = Pass::in_place(&outline);
        pass.edit_root(edited.root_value());
        Self {
            document,
            raw_splices: pass.raw_splices,
            anchor_changes: pass.anchor_changes,
        }
    }

    /// The aliases that stay in the text but would no longer mean what they meant.
    pub fn shared_anchors(&self) -> impl Iterator<Item = SharedAnchor> {
        let nodes = self.document.root().subtree();
        let aliases =
            nodes.filter(|it| it.is_alias() && !self.anchor_changes.erased.contains(&it.index));
        aliases.filter_map(|alias| {
            Some(SharedAnchor {
                path: self
                    .anchor_changes
                    .changed
                    .get(&alias.resolved().index)?
                    .clone(),
                name: self.document.text[alias.span()].replacen('*', "", 1),
            })
        })
    }

    /// The splices in the order of the text, with the line breaks of their surroundings.
    pub fn finish(self) -> Vec<Splice> {
        join::splices(self.document, self.raw_splices)
    }
}

#[cfg(test)]
mod tests;
