//! [`Stream`] holds the YAML documents of one file or pipe, and their edited versions.
//!
//! An edited document is parsed again and compared with the value that the edits describe. So a bug
//! in splicing gives an error, never a corrupted manifest.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::document::Document;
use super::edit_tree::EditTree;
use super::edited::EditedDocument;
use super::error::{Error, Problem};
use super::node::Node;
use super::path::Path;
use super::splice::{self, SharedAnchor};
use super::{parse, removal, reparse, split};
use crate::parallel;

/// Expanding aliases may add this many bytes, plus four times the size of the input.
const ALIAS_ALLOWANCE: usize = 4 << 20;

/// Documents are parsed in batches of this size, so that an error stops the work early.
const BATCH: usize = 4096;

/// The documents of one input, both as they were read and as edited.
#[derive(Debug)]
pub struct Stream<'a> {
    text: &'a str,
    originals: Vec<Document<'a>>,
    /// The revisions of each edited document, oldest first.
    revisions: BTreeMap<usize, Vec<Revision>>,
}

/// An edited document that has been parsed again and verified.
#[derive(Debug)]
pub struct Revision {
    index: usize,
    edits: Arc<EditTree>,
    document: Document<'static>,
}

impl<'a> Stream<'a> {
    /// Parses all of `text`. Of several errors, the first is reported.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let ranges = split::documents(text);
        let mut originals = Vec::new();
        let reserved = originals.try_reserve_exact(ranges.len());
        reserved.map_err(|_| Error::new(Problem::OutOfMemory))?;
        let parsed = ranges.chunks(BATCH).flat_map(|batch| {
            parallel::map(batch, Range::len, |range| {
                parse::document(&text[range.clone()], range.start)
            })
        });

        let mut budget = ALIAS_ALLOWANCE + text.len().saturating_mul(4);
        for (range, result) in ranges.iter().zip(parsed) {
            let error_at = |problem, offset| Error::at(problem, text, range.start + offset);
            let (document, expansion) = result.map_err(|it| error_at(it.problem, it.offset))?;
            let exceeded = || error_at(Problem::AliasBudget, expansion.offset);
            budget = budget.checked_sub(expansion.bytes).ok_or_else(exceeded)?;
            originals.push(document);
        }
        Ok(Self {
            text,
            originals,
            revisions: BTreeMap::new(),
        })
    }

    /// Whether `text` has anything but comments and markers. Nothing is parsed.
    pub fn has_documents(text: &str) -> bool {
        !split::documents(text).is_empty()
    }

    /// The text before any edits.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The root of each non-empty document, with the edits made so far. The `document` argument of
    /// other methods is an index into this sequence.
    pub fn roots(&self) -> impl ExactSizeIterator<Item = Node<'_>> {
        (0..self.originals.len()).map(|index| self.root(index))
    }

    /// The root of a document, with the edits made so far. Absent once the document is removed.
    pub fn root(&self, document: usize) -> Node<'_> {
        self.current(document).root()
    }

    /// The root of a document before any edits.
    pub fn original(&self, document: usize) -> Node<'_> {
        self.originals[document].root()
    }

    /// The text of a document, with the edits made so far.
    pub fn document_text(&self, document: usize) -> &str {
        &self.current(document).text
    }

    fn current(&self, document: usize) -> &Document<'_> {
        let latest = self.revisions.get(&document).and_then(|it| it.last());
        latest.map_or(&self.originals[document], |it| &it.document)
    }

    /// Where the value that is now at `path` was before any edit.
    pub fn trace(&self, document: usize, path: Path) -> Path {
        let history = self.revisions.get(&document).map_or(&[][..], Vec::as_slice);
        history.iter().enumerate().rfold(path, |path, (n, it)| {
            let before = n.checked_sub(1).map(|n| history[n].document.root());
            it.edits
                .trace(before.unwrap_or(self.original(document)), &path)
        })
    }

    /// What has become of the document or the list item that was at `path` before any edit. `None`
    /// if it was removed.
    pub fn follow(&self, document: usize, path: &Path) -> Option<Node<'_>> {
        let mut history = self.revisions.get(&document).into_iter().flatten();
        let path = history.try_fold(path.clone(), |path, it| it.edits.shift(&path))?;
        Some(self.root(document).at(&path))
    }

    /// The anchored values that `edits` cannot change without also changing an alias.
    pub fn shared_anchors(&self, document: usize, edits: &EditTree) -> Vec<SharedAnchor> {
        let document = self.current(document);
        if !document.has_aliases || edits.removes_root() {
            return Vec::new();
        }
        splice::shared_anchors(document, edits)
    }

    /// A document's length in bytes, as an estimate of the work to edit it.
    pub fn size(&self, document: usize) -> usize {
        self.current(document).text.len()
    }

    /// Splices the edits into a document, parses the result, and compares it with the value that
    /// was intended.
    pub fn edit(&self, index: usize, edits: impl Into<Arc<EditTree>>) -> Result<Revision, Error> {
        let (before, edits) = (self.current(index), edits.into());
        let mut document = Document::default();
        if !edits.removes_root() {
            let error = |problem| Error::at(problem, self.text, before.base);
            document = match reparse::document(before, splice::apply(before, &edits)) {
                Ok(document) => document,
                Err(Problem::TooDeep) => return Err(error(Problem::TooDeepOnceRepaired)),
                Err(Problem::OutOfMemory) => return Err(error(Problem::OutOfMemory)),
                Err(_) => return Err(error(Problem::Unverified)),
            };
            let intended = EditedDocument::new(before.root(), &edits);
            if !intended.root_value().equals(document.root()) {
                return Err(error(Problem::Unverified));
            }
        }
        Ok(Revision {
            index,
            edits,
            document,
        })
    }

    /// Makes `revision` the current version of its document.
    pub fn revise(&mut self, revision: Revision) {
        let history = self.revisions.entry(revision.index).or_default();
        // Most documents have one revision, and `push` would make room for four.
        history.reserve_exact(1);
        history.push(revision);
    }

    /// Checks that the text without its removed documents still splits into all the others.
    pub fn verify_removals(&self) -> Result<(), Error> {
        let (kept, removed): (Vec<_>, Vec<_>) =
            (0..self.originals.len()).partition(|it| self.root(*it).exists());
        let Some(&first) = removed.first() else {
            return Ok(());
        };
        let text: String = self.pieces().collect();
        let found = split::documents(&text);
        let is_intact = |(range, index): (&Range<usize>, &usize)| {
            text[range.clone()].starts_with(self.document_text(*index).trim_end())
        };
        if found.len() == kept.len() && found.iter().zip(&kept).all(is_intact) {
            return Ok(());
        }
        Err(Error::at(
            Problem::Unverified,
            self.text,
            self.originals[first].base,
        ))
    }

    pub fn revert(&mut self) {
        self.revisions.clear();
    }

    pub fn is_revised(&self) -> bool {
        !self.revisions.is_empty()
    }

    /// The text with all edits made, in pieces that borrow from the input so that it is not copied.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        let mut is_empty = true;
        for &index in self.revisions.keys() {
            let (original, current) = (&self.originals[index], self.current(index));
            let (range, new) = if current.root().exists() {
                (
                    original.base..original.base + original.text.len(),
                    &*current.text,
                )
            } else {
                removal::cut(self.text, original, done, is_empty)
            };
            is_empty &= done == range.start && new.is_empty();
            pieces.extend([&self.text[done..range.start], new]);
            done = range.end;
        }
        pieces.into_iter().chain([&self.text[done..]])
    }
}

/// A document built from a value and not read from an input, such as the result of merging a patch.
#[derive(Debug)]
pub struct OwnedDocument(Document<'static>);

impl OwnedDocument {
    /// `None` if the value is past a limit of the parser.
    pub fn new(value: &impl serde::Serialize) -> Option<Self> {
        parse::owned(serde_json::to_string(value).ok()?, 0)
            .ok()
            .map(Self)
    }

    pub fn root(&self) -> Node<'_> {
        self.0.root()
    }
}
