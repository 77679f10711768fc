//! Builds the [`NewValue`] that an edit writes, reusing the document's own text for a value that is
//! copied or moved.
//!
//! Serialising a moved value would lose its comments and turn `1.0` into `1`. So the source text is
//! copied, and a [`Pass`] of its own applies the edits inside it. A value is rebuilt child by child
//! only where its text cannot be reused, as when block style moves into JSON.

use std::mem;
use std::ops::Range;

use super::join;
use super::pass::{NewChild, Pass, Placement};
use crate::yaml::document::ScalarForm;
use crate::yaml::edited::{EditedValue, ValueSource};
use crate::yaml::new_value::{CopiedText, Ending, Layout, NewMember, NewValue};
use crate::yaml::node::Node;
use crate::yaml::style::Style;
use crate::yaml::{render, scan, trivia};

/// The style of the collection that a new value is written into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Block,
    Flow,
    Json,
}

impl Destination {
    pub fn flow(style: Style) -> Self {
        if style.json { Self::Json } else { Self::Flow }
    }

    /// Moves a member's end-of-line comment above the member where the line has no room for it: a
    /// comma may follow in flow style, and a block scalar would absorb the comment.
    fn place_comment(self, mut member: NewMember) -> NewMember {
        let is_block_scalar = matches!(&member.value, NewValue::Copied(it)
            if it.layout == Layout::Inline && it.ending != Ending::Closed);
        if self != Self::Block || is_block_scalar {
            member.above.extend(member.beside.take());
        }
        member
    }
}

impl<'a> Pass<'a> {
    pub fn new_members(&self, children: &[NewChild<'a>], to: Destination) -> Vec<NewMember<'a>> {
        let member = |(key, edited): &NewChild<'a>| NewMember {
            key: key.clone(),
            ..self.new_member(*edited, to)
        };
        children.iter().map(member).collect()
    }

    /// The value that replaces an existing one, and the old children that it writes again. The
    /// comments around the old value are not included, because they stay in the text.
    pub fn replacement(
        &self,
        edited: EditedValue<'a>,
        to: Destination,
    ) -> (NewMember<'a>, Vec<NewChild<'a>>) {
        if !edited.is_existing() {
            (self.new_member(edited, to), Vec::new())
        } else if edited.node.is_alias() {
            (to.place_comment(self.contents(edited, to)), Vec::new())
        } else {
            let children = edited.children();
            let value = self.collection(edited, &children, to);
            (NewMember::new(None, value), children)
        }
    }

    /// A value for a new entry or item. The comments around its source come along, unless the edit
    /// is a copy.
    fn new_member(&self, edited: EditedValue<'a>, to: Destination) -> NewMember<'a> {
        let mut member = self.contents(edited, to);
        let node = edited.node;
        if node.exists() {
            let extent = self.outline.extent(node);
            let comments = |range| self.outline.comments(range, node);
            let (mut above, mut after) = (Vec::new(), Vec::new());
            if !matches!(edited.source, ValueSource::Copied) {
                above = comments(extent.with_comments.start..extent.entry.start);
                after = comments(extent.entry.end..extent.with_comments.end);
            }
            if node.is_alias() {
                above.extend(comments(extent.entry));
            }
            let beside = after.pop().map(|comment| comment.text);
            let above = above.into_iter().chain(after).map(|comment| comment.text);
            member.above.splice(..0, above);
            if let Some(beside) = beside {
                member.above.extend(member.beside.replace(beside));
            }
        }
        to.place_comment(member)
    }

    /// A value with its inner comments: the source text if possible, or else rebuilt child by
    /// child.
    fn contents(&self, edited: EditedValue<'a>, to: Destination) -> NewMember<'a> {
        if let ValueSource::Literal(value) = edited.source {
            return NewMember::new(None, NewValue::of(value, to == Destination::Block));
        }
        let node = edited.node.resolved();
        if !node.exists() {
            return NewMember::new(None, self.collection(edited, &edited.children(), to));
        }
        let takes_anchors = matches!(edited.source, ValueSource::Moved)
            && !edited.node.is_alias()
            && self.outline.claim_anchors(node);
        let placement = if takes_anchors {
            Placement::Move
        } else {
            Placement::Copy
        };
        let mut pass = Pass::new(self.outline, node, placement);
        pass.copy_text(edited, to).unwrap_or_else(|| {
            let children = edited.children();
            NewMember {
                above: pass.lost_comments(self.outline.extent(node).entry, &children),
                ..NewMember::new(None, self.collection(edited, &children, to))
            }
        })
    }

    fn collection(
        &self,
        edited: EditedValue<'a>,
        children: &[NewChild<'a>],
        to: Destination,
    ) -> NewValue<'a> {
        // An empty `{}` or `[]` shows no preference for flow style: block style cannot write one.
        let node = edited.node.resolved();
        let is_flow = node.is_flow() && node.children().next().is_some();
        let to = match to {
            Destination::Block if is_flow => Destination::Flow,
            _ => to,
        };
        let mut members = self.new_members(children, to);
        if edited.is_list() {
            // A comment on an item's first key goes above the dash, not after it.
            for item in &mut members {
                if let NewValue::Collection { members, .. } = &mut item.value
                    && let Some(first) = members.first_mut()
                {
                    item.above.extend(mem::take(&mut first.above));
                }
            }
        }
        NewValue::Collection {
            members,
            is_list: edited.is_list(),
            is_flow,
        }
    }

    /// The edited text of `self.top`. `None` if no part of the text is kept, or if its style is not
    /// valid at the destination.
    fn copy_text(&mut self, edited: EditedValue<'a>, to: Destination) -> Option<NewMember<'a>> {
        let node = self.top;
        let fits = if node.is_block() {
            to == Destination::Block
        } else {
            node.is_bracketed() || !node.is_collection()
        };
        if !fits || !self.edit_inside(node, edited) {
            return None;
        }
        if self.placement == Placement::Copy {
            self.delete_anchors();
        }
        let extent = self.outline.extent(node).entry;
        Some(if node.is_block() {
            self.copy_block(extent)
        } else {
            self.copy_inline(extent, to)
        })
    }

    fn copy_block(&mut self, extent: Range<usize>) -> NewMember<'a> {
        let (node, source) = (self.top, self.text);
        let start = node.span().start;
        let column = scan::column(source, start);
        let mut heading = self.outline.comments(extent.start..start, node);
        let is_beside = |it: &trivia::Token| scan::indentation(source, it.start).is_none();
        let has_beside = heading.first().is_some_and(is_beside);
        let beside = has_beside.then(|| heading.remove(0).text);
        let heading: Vec<_> = heading.iter().map(|comment| comment.text).collect();

        // Splices in block style cover whole lines, so start at the indentation unless a dash
        // precedes.
        let margin = scan::indentation(source, start);
        let lines = start - margin.map_or(0, str::len)..scan::next_line(source, extent.end);
        // An empty splice at the end makes `join` check whether the text ends in a block scalar.
        self.replace_lines(lines.end..lines.end, String::new(), column);
        let (text, ending) = join::apply(node.document, mem::take(&mut self.raw_splices), lines);
        let text = match ending {
            Ending::KeepingBlockScalar => scan::chomp(&text),
            _ => text.trim_end_matches(['\n', '\r']),
        };
        // A removed first entry may have left blank lines at the top.
        let text = dedented(text.trim_start_matches([' ', '\t', '\n', '\r']), column);
        let layout = if node.is_list() {
            Layout::BlockList
        } else {
            Layout::BlockMapping
        };
        let text = render::comment_lines(&heading, "") + &text;
        NewMember {
            beside,
            ..self.copied_member(text, layout, ending)
        }
    }

    fn copy_inline(&mut self, extent: Range<usize>, to: Destination) -> NewMember<'a> {
        let (node, source) = (self.top, self.text);
        let parent = self.outline.parent(node);
        let range = node.span().start..extent.end;
        let (text, ending, left_behind) = if needs_requoting(node, parent, to) {
            let text = match node.as_str() {
                Some(string) => render::string(string, ScalarForm::DoubleQuoted),
                None => node.to_value().to_string(),
            };
            (text, Ending::Closed, extent)
        } else {
            let left_behind = extent.start..range.start;
            let (mut text, _) = join::apply(node.document, mem::take(&mut self.raw_splices), range);
            let mut ending = Ending::Closed;
            if text.contains(['\n', '\r']) {
                let line = scan::line_start(source, extent.start);
                text = if parent.is_block() {
                    dedented(&text, extent.start - line)
                } else {
                    indent_if_needed(dedented(&text, scan::skip_spaces(source, line) - line), to)
                };
            }
            if node.form() == Some(ScalarForm::Block) {
                ending = Ending::of_block_scalar(&text);
            }
            (text, ending, left_behind)
        };
        NewMember {
            above: self.lost_comments(left_behind, &[]),
            ..self.copied_member(text, Layout::Inline, ending)
        }
    }

    fn copied_member(&self, text: String, layout: Layout, ending: Ending) -> NewMember<'a> {
        let properties = trivia::properties(self.top)
            .filter(|it| self.placement == Placement::Move || !it.is_anchor())
            .flat_map(|it| [" ", it.text])
            .collect();
        let copied = CopiedText {
            properties,
            text,
            layout,
            ending,
        };
        NewMember::new(None, NewValue::Copied(copied))
    }

    /// Removes the anchors from a copy. A second anchor with the same name would capture later
    /// aliases.
    fn delete_anchors(&mut self) {
        let (top, text) = (self.top, self.text);
        if !text[top.span()].contains('&') {
            return;
        }
        for node in top.subtree().skip(1) {
            let is_erased = self.anchor_changes.erased.contains(&node.index);
            let Some(anchor) = trivia::properties(node).find(|it| it.is_anchor() && !is_erased)
            else {
                continue;
            };
            let is_only_anchor = node.span().is_empty() && trivia::properties(node).count() == 1;
            if is_only_anchor && self.outline.parent(node).is_flow() {
                self.replace(anchor.start..anchor.end(), "null".to_owned());
            } else if scan::ends_line(text, anchor.end()) {
                self.delete(scan::skip_spaces_back(text, anchor.start)..anchor.end());
            } else {
                self.delete(anchor.start..scan::skip_spaces(text, anchor.end()));
            }
        }
    }
}

/// Whether a scalar's text would be read differently, or not at all, at its destination.
fn needs_requoting(node: Node, parent: Node, to: Destination) -> bool {
    let text = &node.document.text[node.span()];
    match (node.form(), to) {
        (None, _) | (_, Destination::Block) => false,
        (Some(ScalarForm::Block | ScalarForm::Omitted), _) => true,
        _ if parent.is_flow() => false,
        (_, Destination::Json) => true,
        (Some(ScalarForm::Plain), _) => {
            text.contains([',', '[', ']', '{', '}', '?', ':']) || text.ends_with('-')
        }
        _ => false,
    }
}

/// `text` with `\n` for line breaks, and up to `width` less indentation after each.
fn dedented(text: &str, width: usize) -> String {
    let mut result = String::with_capacity(text.len());
    let mut start = 0;
    loop {
        let end = scan::line_end(text, start);
        result.push_str(&text[start..end]);
        if end == text.len() {
            return result;
        }
        result.push('\n');
        let next = scan::next_line(text, end);
        start = scan::skip_spaces(text, next).min(next + width);
    }
}

/// Indents copied flow text where needed. Its lines may start at column 0, which is invalid under a
/// block key, and could be read as a document marker or a directive.
fn indent_if_needed(text: String, to: Destination) -> String {
    let is_exposed = |line: &str| match to {
        Destination::Block => !line.is_empty() && !line.starts_with(' '),
        _ => line.starts_with(['-', '.', '%']),
    };
    if text.split('\n').skip(1).any(is_exposed) {
        render::indented(&text, "  ")
    } else {
        text
    }
}
