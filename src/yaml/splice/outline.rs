//! Finds the full text of a mapping entry or list item, and the comments that belong to it.
//!
//! A node's span covers only its value. Moving `b` below must also move its key and both comments:
//!
//! ```yaml
//! # above
//! b: 1 # beside
//! ```

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::iter;
use std::ops::Range;

use itertools::Itertools;

use crate::yaml::document::{ScalarForm, to_u32};
use crate::yaml::edited::CopySource;
use crate::yaml::node::Node;
use crate::yaml::scan;
use crate::yaml::style::Style;
use crate::yaml::trivia::{self, Token};

/// Facts about a document's layout and its copied values, shared by every pass over the document.
pub(super) struct Outline<'a> {
    root: Node<'a>,
    style: Style<'a>,
    /// One for each slot. Built on first use, since only copies and moves need to find parents.
    parent_links: OnceCell<Vec<ParentLink>>,
    /// For the offset of each comment that is copied, moved or discarded, the slot of the innermost
    /// value that takes it along.
    copied_comments: HashMap<usize, usize>,
    /// The slots of the values that are moved.
    moved: HashSet<usize>,
    has_distinct_anchors: OnceCell<bool>,
    /// The moved slots whose anchors have already been written at a destination.
    anchors_written: RefCell<HashSet<usize>>,
}

#[derive(Clone, Copy, Default)]
struct ParentLink {
    parent: u32,
    /// The slot of the previous sibling, or 0 for a first child.
    previous: u32,
}

/// The byte range of an entry or item.
pub(super) struct EntryExtent {
    /// From the key or dash to the end of the value, including comments indented under the value.
    pub entry: Range<usize>,
    /// `entry` plus the comments directly above and beside it.
    pub with_comments: Range<usize>,
}

impl<'a> Outline<'a> {
    pub fn new(root: Node<'a>, sources: &[CopySource<'a>]) -> Self {
        let mut outline = Self {
            root,
            style: Style::of_document(root).inside(root, root),
            parent_links: OnceCell::new(),
            copied_comments: HashMap::new(),
            moved: HashSet::new(),
            has_distinct_anchors: OnceCell::new(),
            anchors_written: RefCell::default(),
        };
        for &CopySource { node, moves, .. } in sources.iter().filter(|it| it.node.exists()) {
            let extent = outline.extent(node);
            let mut taken = extent.entry;
            if moves {
                taken = extent.with_comments;
                outline.moved.insert(node.index);
            }
            for comment in trivia::comments(root.document, taken) {
                let copy = outline.copied_comments.entry(comment.start).or_default();
                *copy = node.index.max(*copy);
            }
        }
        outline
    }

    /// Lets the comments inside and beside a removed value go with the value.
    pub fn discard(&mut self, value: Node<'a>) {
        if !value.exists() {
            return;
        }
        let extent = self.extent(value);
        let range = extent.entry.start..extent.with_comments.end;
        for comment in trivia::comments(self.root.document, range) {
            self.copied_comments.insert(comment.start, value.index);
        }
    }

    /// The comments in `range`, except those that go with a copied or moved descendant of `top`.
    pub fn comments(&self, range: Range<usize>, top: Node) -> Vec<Token<'a>> {
        let mut comments = trivia::comments(self.root.document, range);
        let copy_of = |comment: &Token| self.copied_comments.get(&comment.start);
        comments.retain(|it| copy_of(it).is_none_or(|slot| *slot <= top.index));
        comments
    }

    /// The extent of `value`'s entry, if the value is moved.
    pub fn moved_extent(&self, value: Node<'a>) -> Option<EntryExtent> {
        let is_moved = self.moved.contains(&value.index);
        is_moved.then(|| self.extent(value))
    }

    /// Whether a moved value may take its anchors along. Only its first destination may, and none
    /// if the document defines an anchor name twice: a moved anchor could capture the other's
    /// aliases.
    pub fn claim_anchors(&self, value: Node) -> bool {
        let are_distinct = || {
            let properties = self.root.subtree().flat_map(trivia::properties);
            let anchors = properties.filter(|it| it.is_anchor());
            anchors.map(|anchor| anchor.text).all_unique()
        };
        (!self.root.document.has_aliases || *self.has_distinct_anchors.get_or_init(are_distinct))
            && self.anchors_written.borrow_mut().insert(value.index)
    }

    pub fn parent(&self, node: Node) -> Node<'a> {
        self.node(self.parent_link(node).parent)
    }

    /// `node` and the collections around it, from the inside out.
    pub fn ancestors(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        iter::successors(Some(node), |it| (it.index > 0).then(|| self.parent(*it)))
    }

    /// The style inside `node`, as a walk from the root would find it.
    pub fn style(&self, node: Node<'a>) -> Style<'a> {
        if node.index == 0 {
            return self.style;
        }
        let parent = self.parent(node);
        self.style(parent).inside(parent, node)
    }

    pub fn extent(&self, value: Node<'a>) -> EntryExtent {
        let text = &*self.root.document.text;
        let parent = self.parent(value);
        let first = if parent.is_mapping() {
            self.node(self.parent_link(value).previous)
        } else {
            value
        };
        let previous = Some(self.parent_link(first).previous).filter(|slot| *slot > 0);
        let start = child_start(parent, previous.map(|slot| self.node(slot)));

        let mut end = value.span().end;
        let mut comments_end = scan::after(',', text, end)
            .filter(|_| parent.is_flow())
            .unwrap_or(end);
        if value.is_block() {
            let column = scan::column(text, parent.span().start);
            end = scan::after_inner_comments(text, scan::line_end(text, end), column);
            comments_end = end;
        } else if value.form() == Some(ScalarForm::Block) {
            end = scan::line_end(text, end);
            comments_end = end;
        } else if scan::ends_line(text, comments_end) {
            comments_end = scan::line_end(text, comments_end);
        }
        EntryExtent {
            entry: start..end,
            with_comments: comments_above(first, start)..comments_end,
        }
    }

    fn parent_link(&self, node: Node) -> ParentLink {
        let all = self.parent_links.get_or_init(|| {
            let mut all = vec![ParentLink::default(); self.root.next()];
            for collection in self.root.subtree() {
                let (parent, mut previous) = (to_u32(collection.index), 0);
                for child in collection.children() {
                    all[child.index] = ParentLink { parent, previous };
                    previous = to_u32(child.index);
                }
            }
            all
        });
        all[node.index]
    }

    fn node(&self, slot: u32) -> Node<'a> {
        Node::new(self.root.document, slot as usize)
    }
}

/// The start of the entry or item of `parent` that follows the value `previous`, or of the first.
pub(super) fn child_start(parent: Node, previous: Option<Node>) -> usize {
    let text = &*parent.document.text;
    match previous.map(|it| it.span().end) {
        None if parent.is_bracketed() => scan::skip_trivia(text, parent.span().start + 1),
        None => parent.span().start,
        Some(end) if parent.is_flow() => {
            scan::skip_trivia(text, scan::after(',', text, end).unwrap_or(end))
        }
        Some(end) => scan::skip_trivia(text, scan::line_end(text, end)),
    }
}

/// The start of the comment lines directly above the entry at `start` that are not indented past
/// it. `first` is the entry's key, or the item itself.
fn comments_above(first: Node, start: usize) -> usize {
    let text = &*first.document.text;
    let Some(margin) = scan::indentation(text, start) else {
        return start;
    };
    // A line of a scalar may look like a comment.
    let mut before = (0..first.index).map(|index| Node::new(first.document, index));
    let scalar = before.rfind(|it| !it.is_collection() || it.children().next().is_none());
    let floor = scalar.map_or(0, |it| it.span().end);

    let mut top = start;
    loop {
        let line = scan::line_start(text, top);
        let above = scan::line_start(text, scan::chomp(&text[..line]).len());
        let content = scan::skip_spaces(text, above);
        let is_comment = above < line && content >= floor && text[content..].starts_with('#');
        if !is_comment || content - above > margin.len() {
            return top;
        }
        top = content;
    }
}
