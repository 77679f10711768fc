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
use outline::Outline;
use pass::{AnchorChanges, Pass, Placement};

/// A place that cannot be edited, because an alias elsewhere would change with it.
#[derive(Debug, PartialEq, Eq)]
pub struct SharedAnchor {
    pub path: Path,
    pub name: String,
}

/// The document's text with the edits made.
pub(super) fn apply(document: &Document, edits: &EditTree) -> String {
    let (raw_splices, _) = run(document, edits);
    join::apply_to_document(document, raw_splices)
}

/// The anchors that the edits would change or remove while an alias to them stays.
pub(super) fn shared_anchors(document: &Document, edits: &EditTree) -> Vec<SharedAnchor> {
    let (_, AnchorChanges { changed, erased }) = run(document, edits);
    let nodes = document.root().subtree();
    let aliases = nodes.filter(|it| it.is_alias() && !erased.contains(&it.index));
    let anchors = aliases.filter_map(|alias| {
        let path = changed.get(&alias.resolved().index)?.clone();
        let name = document.text[alias.span()].replacen('*', "", 1);
        Some(SharedAnchor { path, name })
    });
    anchors.collect()
}

fn run(document: &Document, edits: &EditTree) -> (Vec<RawSplice>, AnchorChanges) {
    let root = document.root();
    let edited = EditedDocument::new(root, edits);
    let outline = Outline::new(root, &edited.sources);
    let mut pass = Pass::new(&outline, root, Placement::InPlace);
    pass.edit_root(edited.root_value());
    (pass.raw_splices, pass.anchor_changes)
}

#[cfg(test)]
mod tests;
