//! Recognises a ytt template by its `#@` comments.
//!
//! A ytt template is valid YAML, but the values are not the deployed ones: `serviceName: #@ name`
//! reads as null. A `#@` inside a string, as in a ConfigMap that holds a template, is no comment.

use std::ops::Range;

use super::node::Node;
use super::scan::{self, Cursor, Position};
use super::stream::Stream;
use super::trivia;

const MARK: &str = "#@";

impl Stream<'_> {
    /// The position of the first ytt comment in any document, or between two.
    pub fn first_ytt_comment(&self) -> Option<Position> {
        let text = self.text();
        if !text.contains(MARK) {
            return None;
        }
        let offset = (0..=self.roots().len()).find_map(|it| self.ytt_comment(it))?;
        Some(Cursor::new(text).position(offset))
    }

    /// The offset of the first ytt comment in or above a document. ytt writes a document's
    /// annotations above its `---`. The index after the last document gives the end of the text.
    pub fn ytt_comment(&self, document: usize) -> Option<usize> {
        let text = self.text();
        let end_of = |root: Node| root.document.base + root.span().end;
        let start = document.checked_sub(1).map_or(0, |it| {
            let end = end_of(self.original(it));
            // A comment on the last line of the previous document belongs to that document.
            let is_line_start = scan::line_start(text, end) == end;
            if is_line_start {
                end
            } else {
                scan::line_end(text, end)
            }
        });
        let root = (document < self.roots().len()).then(|| self.original(document));
        let end = root.map_or(text.len(), |it| it.document.base);
        let above = trivia::tokens(text, start..end).find(|it| it.text.starts_with(MARK));
        above
            .map(|it| it.start)
            .or_else(|| root.and_then(|it| it.ytt_comment_in(0..it.span().end)))
    }
}

impl Node<'_> {
    /// Whether a ytt comment is inside this value, or beside its last line.
    pub fn has_ytt_comment(self) -> bool {
        self.exists() && self.ytt_comment_in(self.span()).is_some()
    }

    /// The offset in the input of the first ytt comment in `range`, or on the line where it ends.
    fn ytt_comment_in(self, range: Range<usize>) -> Option<usize> {
        let text = &*self.document.text;
        let range = range.start..scan::line_end(text, range.end);
        if !text[range.clone()].contains(MARK) {
            return None;
        }
        let comments = trivia::comments(self.document, range);
        let first = comments.iter().find(|it| it.text.starts_with(MARK))?;
        Some(self.document.base + first.start)
    }
}
