//! Finds the comments, anchors (`&name`) and tags (`!!str`) in the text between YAML nodes.
//!
//! A parsed [`Document`] does not record them, because only edits need them.

use std::iter;
use std::ops::Range;

use super::document::{Document, ScalarForm};
use super::node::Node;
use super::scan;

/// A comment, an anchor or a tag, including its leading `#`, `&` or `!`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_comment(self) -> bool {
        self.text.starts_with('#')
    }

    pub fn is_anchor(self) -> bool {
        self.text.starts_with('&')
    }
}

/// The comments in `range`, which must not start or end inside a scalar.
pub(super) fn comments<'a>(document: &'a Document, range: Range<usize>) -> Vec<Token<'a>> {
    let text = &*document.text;
    if range.is_empty() || !text[range.clone()].contains('#') {
        return Vec::new();
    }
    let slots = &document.slots;
    let first = slots.partition_point(|slot| slot.span.range().start < range.start);
    let nodes = (first..slots.len()).map(|index| Node::new(document, index));

    let mut found = Vec::new();
    let mut gap_start = range.start;
    for node in nodes.take_while(|node| node.span().start < range.end) {
        let span = node.span();
        if node.is_collection() {
            continue;
        }
        let gap_end = match node.form() {
            Some(ScalarForm::Block) => scan::line_end(text, span.start).min(span.end),
            _ => span.start,
        };
        found.extend(tokens(text, gap_start..gap_end));
        gap_start = span.end;
    }
    found.extend(tokens(text, gap_start..range.end));
    found.retain(|token| token.is_comment());
    found
}

/// The anchor and the tag of a node.
pub(super) fn properties(node: Node<'_>) -> impl Iterator<Item = Token<'_>> {
    let gap = gap_before(node)..node.span().start;
    tokens(&node.document.text, gap).filter(|token| !token.is_comment())
}

/// The end of the scalar before `node`, or the start of the collection that precedes it.
fn gap_before(node: Node) -> usize {
    let before = Node::new(node.document, node.index.wrapping_sub(1));
    if before.is_collection() {
        before.span().start
    } else {
        before.span().end
    }
}

/// The tokens in `gap`, which must contain no scalar.
pub(super) fn tokens(text: &str, mut gap: Range<usize>) -> impl Iterator<Item = Token<'_>> {
    iter::from_fn(move || {
        let start = gap.start + text.get(gap.clone())?.find(['#', '&', '!'])?;
        let rest = &text[start..gap.end];
        let length = if rest.starts_with('#') {
            rest.find(['\n', '\r'])
        } else if rest.starts_with("!<") {
            rest.find('>').map(|at| at + 1)
        } else {
            rest.find([' ', '\t', '\n', '\r', ',', '[', ']', '{', '}'])
        };
        let text = &rest[..length.unwrap_or(rest.len())];
        gap.start = start + text.len();
        Some(Token { start, text })
    })
}
