//! Applies edits to a YAML document by replacing as few bytes as possible, so that comments and
//! formatting survive. One such replacement is a splice: setting `a` to 2 in `a: 1 # why` replaces
//! only the `1`.
//!
//! A [`Pass`] walks the document along the [`EditTree`]:
//!
//! - [`plan`] decides whether each entry or item is kept, removed or replaced;
//! - [`outline`] finds the whole text of each, with its comments;
//! - [`block`] and [`flow`] choose the bytes to replace in each style;
//! - [`copy`] builds the new values, from literals and from the document's own text;
//! - [`join`] combines the splices into the new text.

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
use super::index::Index;
use super::path::Path;
use join::RawSplice;
use outline::Outline;
use pass::{AnchorChanges, Pass, Placement};

/// An edit at `path` that would also change an alias to the anchor `name`.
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
    let mut outline = Outline::new(root, &edited.sources);
    let mut index = Index::default();
    for path in &edits.discarded {
        outline.discard(index.at(root, path));
    }
    let mut pass = Pass::new(&outline, root, Placement::InPlace);
    pass.edit_root(edited.root_value());
    (pass.raw_splices, pass.anchor_changes)
}

#[cfg(test)]
mod tests;
