//! Edits mappings and lists in JSON and in YAML's flow style, such as `{a: 1, b: [2]}`, where
//! commas must be added and removed along with entries.

use std::mem;
use std::ops::Range;

use super::copy::Destination;
use super::outline::child_start;
use super::pass::{Child, ChildEdit, NewChild, Pass};
use crate::yaml::edited::EditedValue;
use crate::yaml::new_value::NewMember;
use crate::yaml::node::Node;
use crate::yaml::render::{Margin, comment_lines, spaces};
use crate::yaml::scan;
use crate::yaml::style::Style;

/// Where an entry or item of a flow collection is in the text.
struct FlowItemSpan<'a> {
    range: Range<usize>,
    /// The offset after the following comma, if there is one.
    comma: Option<usize>,
    starts_line: bool,
    /// The item's indentation if it starts a line, or else an indentation that is valid for a new
    /// line.
    margin: &'a str,
}

impl FlowItemSpan<'_> {
    /// In pretty-printed JSON, a new value gets one line for each child, like its neighbours.
    fn margin(&self, style: Style) -> Margin<'_> {
        Margin {
            text: self.margin,
            one_per_line: self.starts_line && style.json,
        }
    }

    /// Comments to go before the child, on lines of their own.
    fn comments(&self, comments: &[&str]) -> String {
        let lines = comment_lines(comments, self.margin);
        if self.starts_line || comments.is_empty() {
            lines
        } else {
            format!("\n{}{lines}", self.margin)
        }
    }
}

impl<'a> Pass<'a> {
    pub fn flow_collection(&mut self, node: Node<'a>, children: &[Child<'a>]) {
        let text = self.text;
        let last_end = children.last().map_or(0, |child| child.value.span().end);
        let has_trailing_comma = scan::after(',', text, last_end).is_some();
        let last_kept = children.iter().rposition(|child| !child.is_removed());
        let safe_margin = spaces(self.flow_column);

        let mut previous = None;
        for (index, child) in children.iter().enumerate() {
            let range = child_start(node, previous.replace(child.value))..child.value.span().end;
            let margin = scan::indentation(text, range.start);
            let mut span = FlowItemSpan {
                comma: scan::after(',', text, range.end),
                starts_line: margin.is_some(),
                margin: margin.unwrap_or(&safe_margin),
                range,
            };
            // Remove the comma after the child that becomes the last: JSON allows no trailing
            // comma.
            if Some(index) == last_kept
                && !has_trailing_comma
                && let Some(comma) = span.comma.take()
            {
                self.delete(comma - 1..comma);
            }
            let comments = match &child.edit {
                ChildEdit::Keep => self.rename(child),
                ChildEdit::Remove => {
                    self.remove_flow_item(child, &span);
                    continue;
                }
                ChildEdit::Replace(edited) => self.flow_value(child, &span, *edited),
                ChildEdit::ExpandMerge(entries) => {
                    self.replace(span.range.clone(), self.flow_members(entries, span.margin));
                    self.lost_comments(span.range.clone(), entries)
                }
            };
            self.insert(span.range.start, span.comments(&comments));
            if !child.added_after.is_empty() {
                self.add_flow_items(child, &span);
            }
        }
    }

    /// Replaces the whole document, when none of the root's entries or items is kept.
    pub fn flow_root(&mut self, edited: EditedValue<'a>) {
        let (range, style) = (self.top.span(), self.style);
        let (mut member, rewritten) = self.replacement(edited, Destination::flow(style));
        let lost = self.lost_comments(range.clone(), &rewritten);
        member.above.splice(..0, lost);
        self.replace(range, style.flow_member(&member, Margin::compact("")));
    }

    /// Adds children to an empty collection that has comments between its brackets.
    pub fn fill_brackets(&mut self, node: Node, edited: EditedValue<'a>) {
        let text = self.flow_members(&edited.children(), &spaces(self.flow_column));
        self.insert(node.span().start + 1, text);
    }

    /// Replaces a child's value, and returns the comments to write before the child.
    fn flow_value(
        &mut self,
        child: &Child<'a>,
        span: &FlowItemSpan,
        edited: EditedValue<'a>,
    ) -> Vec<&'a str> {
        let text = self.text;
        let style = self.style.like_neighbour(child.value.resolved());
        let (mut member, rewritten) = self.replacement(edited, Destination::flow(style));
        let mut above = mem::take(&mut member.above);
        let old = child.value.span();
        if !old.is_empty() {
            let comma = scan::after(',', text, old.end);
            let comma = comma.filter(|it| *it <= scan::line_end(text, old.end));
            above.extend(self.take_comment_beside(child, comma.unwrap_or(old.end)));
        }
        let colon_after = |key: Node| scan::after(':', text, key.span().end);
        let colon = child.key.and_then(colon_after);

        // A plain key needs a space after its colon, unless a bracket follows.
        let is_bare = |at: usize| {
            let is_apart = at < old.start || text[..at - 1].ends_with('"');
            is_apart && scan::skip_trivia(text, at) == old.start
        };
        if !old.is_empty() && colon.is_some_and(is_bare) {
            self.replace(old.clone(), style.flow(&member.value, span.margin(style)));
            let lost = self.lost_comments(old, &rewritten);
            [self.rename(child), lost, above].concat()
        } else {
            member.key = child.name();
            self.mark_key_erased(child);
            let entry = style.flow_member(&member, span.margin(style));
            self.replace(span.range.clone(), entry);
            [self.lost_comments(span.range.clone(), &rewritten), above].concat()
        }
    }

    /// New entries or items, with commas between them.
    fn flow_members(&self, children: &[NewChild<'a>], margin: &str) -> String {
        let members = self.new_members(children, Destination::flow(self.style));
        let text = separated(&members, Margin::compact(margin), false, self.style);
        text.trim_start_matches([',', ' ']).to_owned()
    }

    fn add_flow_items(&mut self, child: &Child<'a>, span: &FlowItemSpan) {
        let (text, mut style) = (self.text, self.style);
        let mut margin = span.margin(style);
        if child.key.is_none() {
            if child.value.is_flow() {
                style = style.inside(child.value, child.value);
            }
            style = style.like_neighbour(child.value);
            margin.one_per_line &= text[span.range.clone()].contains(['\n', '\r']);
        }
        let members = self.new_members(&child.added_after, Destination::flow(style));
        let added_after = separated(&members, margin, span.starts_line, style);
        let end = span.comma.unwrap_or(span.range.end);
        if !span.starts_line || !scan::ends_line(text, end) {
            return self.insert(span.range.end, added_after);
        }
        // Keep a comment at the end of the line beside the existing child.
        let (comma, lines) = added_after.split_at(1);
        if span.comma.is_some() {
            self.insert(scan::line_end(text, end), format!("{lines}{comma}"));
        } else {
            self.insert(end, comma.to_owned());
            self.insert(scan::line_end(text, end), lines.to_owned());
        }
    }

    /// Removes a child and its comma, and leaves its comments on lines of their own.
    fn remove_flow_item(&mut self, child: &Child<'a>, span: &FlowItemSpan) {
        let text = self.text;
        let (start, mut end) = (span.range.start, span.comma.unwrap_or(span.range.end));
        self.take_comments_above(child);
        if let Some(extent) = self.outline.moved_extent(child.value) {
            end = end.max(extent.with_comments.end);
        }
        let ends_line = scan::ends_line(text, end);
        if span.starts_line && ends_line {
            let lines = start - span.margin.len()..scan::next_line(text, end);
            let comments = self.lost_comments(lines.clone(), &[]);
            let comments = comments.iter().flat_map(|it| [span.margin, it, "\n"]);
            return self.replace(lines, comments.collect());
        }
        let range = if !span.starts_line && (span.comma.is_none() || ends_line) {
            scan::skip_spaces_back(text, start)..end
        } else {
            start..scan::skip_spaces(text, end)
        };
        let comments = self.lost_comments(range.clone(), &[]);
        self.replace(range, span.comments(&comments));
    }
}

/// New entries or items, each after a comma.
fn separated(members: &[NewMember], margin: Margin, start_lines: bool, style: Style) -> String {
    let member = |member: &NewMember| {
        let text = style.flow_member(member, margin);
        if start_lines || !member.above.is_empty() {
            format!(",\n{}{text}", margin.text)
        } else {
            format!(",{}{text}", style.space)
        }
    };
    members.iter().map(member).collect()
}
