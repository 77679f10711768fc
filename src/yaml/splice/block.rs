//! Edits mappings and lists in YAML's block style, where each entry or item takes whole lines.

use std::mem;
use std::ops::Range;

use super::copy::Destination;
use super::join::RawSplice;
use super::outline::child_start;
use super::pass::{Child, ChildEdit, NewChild, Pass};
use crate::yaml::edited::EditedValue;
use crate::yaml::new_value::{Ending, NewMember, last_ending};
use crate::yaml::node::Node;
use crate::yaml::render::{Margin, comment_lines, spaces};
use crate::yaml::scan;

/// Where an entry or item of a block collection is in the text.
struct BlockItemSpan {
    /// The offset of the key or dash.
    start: usize,
    /// The end of the last line. After a nested collection, that line may be an indented comment.
    end: usize,
    column: usize,
}

impl BlockItemSpan {
    fn range(&self) -> Range<usize> {
        self.start..self.end
    }
}

impl<'a> Pass<'a> {
    pub fn block_collection(&mut self, node: Node<'a>, children: &[Child<'a>]) {
        let text = self.text;
        let column = scan::column(text, node.span().start);
        // In `- a: 1`, the first entry shares a line with the dash. If that entry is removed, the
        // next must move up to take its place.
        let mut shares_line = scan::indentation(text, node.span().start).is_none();

        let mut previous = None;
        for child in children {
            let previous = previous.replace(child.value);
            shares_line &= child.is_removed();
            if child.is_untouched() {
                continue;
            }
            let mut span = BlockItemSpan {
                start: child_start(node, previous),
                end: scan::line_end(text, child.value.span().end),
                column,
            };
            if child.value.is_block() {
                span.end = scan::after_inner_comments(text, span.end, column);
            }
            let comments = match &child.edit {
                ChildEdit::Keep => self.rename(child),
                ChildEdit::Remove if shares_line => {
                    let range = span.start..child_start(node, Some(child.value));
                    self.delete(range.clone());
                    self.lost_comments(range, &[])
                }
                ChildEdit::Remove => {
                    self.remove_block_item(child, &span);
                    continue;
                }
                ChildEdit::Replace(edited) => self.block_value(child, &span, *edited),
                ChildEdit::ExpandMerge(entries) => self.block_merge(&span, entries),
            };
            self.insert(span.start, comment_lines(&comments, &spaces(column)));
            if !child.added_after.is_empty() {
                self.add_block_items(child, &span);
            }
        }
    }

    /// Replaces the whole document, when none of the root's entries or items is kept.
    pub fn block_root(&mut self, edited: EditedValue<'a>) {
        let (span, style) = (self.top.span(), self.style);
        let range = span.start..scan::line_end(self.text, span.end);
        let column = scan::column(self.text, span.start);
        let (mut member, rewritten) = self.replacement(edited, Destination::Block);
        let lost = self.lost_comments(range.clone(), &rewritten);
        member.above.splice(..0, lost);
        let value = if style.needs_own_lines(&member.value) {
            style.block(&member.value, column)
        } else {
            style.flow(&member.value, Margin::compact(&spaces(column + 2)))
        };
        let text = comment_lines(&member.above, &spaces(column)) + &value;
        self.replace_to_line_end(range, text, member.value.ending(), column);
    }

    /// Replaces a child's value, and returns the comments to write above the child.
    fn block_value(
        &mut self,
        child: &Child<'a>,
        span: &BlockItemSpan,
        edited: EditedValue<'a>,
    ) -> Vec<&'a str> {
        let (text, column) = (self.text, span.column);
        let style = self.style.like_neighbour(child.value.resolved());
        let (mut member, rewritten) = self.replacement(edited, Destination::Block);
        let (mut above, ending) = (mem::take(&mut member.above), member.value.ending());
        let old = child.value.span();

        let (indicator, new) = match child.key.map(|key| scan::after(':', text, key.span().end)) {
            None => (span.start + 1, style.block_item(&member, column)),
            Some(Some(colon)) if colon <= old.end => (colon, style.block_value(&member, column)),
            // An explicit key, `? key`, may have no colon, so write the whole entry again.
            Some(_) => {
                member.key = child.name();
                self.mark_key_erased(child);
                let entry = style.block_members(&[member], column);
                self.replace_to_line_end(span.range(), entry, ending, column);
                return [self.lost_comments(span.range(), &rewritten), above].concat();
            }
        };

        // If the new value fits on the line or starts on the next, the comments before and after
        // the old value can stay where they are. The old anchor and tag are always removed.
        let is_word = !new.contains('\n') && member.beside.is_none() && ending == Ending::Closed;
        if is_word && !old.is_empty() && !child.value.is_block() {
            above.extend(self.take_comment_beside(child, old.end));
        }
        let is_bare = !old.is_empty() && scan::skip_trivia(text, indicator) == old.start;
        // The space before a nested dash or key is indentation, which may have no tab.
        let keeps_space = !style.needs_own_lines(&member.value)
            || !text[indicator..old.start.max(indicator)].contains('\t');
        let removed = match (is_word || new.starts_with('\n'), child.value.is_block()) {
            (true, true) if scan::ends_line(text, indicator) => {
                scan::line_end(text, indicator)..span.end
            }
            (true, false) if is_bare && is_word && keeps_space && !new.is_empty() => {
                self.replace(old.clone(), new.trim_start_matches(' ').to_owned());
                let lost = self.lost_comments(old, &rewritten);
                return [self.rename(child), lost, above].concat();
            }
            (true, false) if is_bare => match scan::skip_white_back(text, old.start) {
                end if end > indicator => scan::line_end(text, end)..old.end,
                _ => indicator..old.end,
            },
            (true, false) => indicator..old.end,
            _ => indicator..span.end,
        };
        if is_word {
            self.insert(indicator, new);
            self.delete(removed.clone());
        } else {
            self.delete(removed.clone());
            self.replace_to_line_end(span.end..span.end, new, ending, column);
        }
        let lost = self.lost_comments(removed, &rewritten);
        [self.rename(child), lost, above].concat()
    }

    /// Replaces a merge key with its `entries`, and returns the comments to write above them.
    fn block_merge(&mut self, span: &BlockItemSpan, entries: &[NewChild<'a>]) -> Vec<&'a str> {
        let members = self.new_members(entries, Destination::Block);
        let text = self.style.block_members(&members, span.column);
        self.replace_to_line_end(span.range(), text, last_ending(&members), span.column);
        self.lost_comments(span.range(), entries)
    }

    fn add_block_items(&mut self, child: &Child<'a>, span: &BlockItemSpan) {
        let (last, column, mut style) = (child.value, span.column, self.style);
        let margin = spaces(column);
        let (lines, ending) = if child.key.is_none() && last.is_flow() {
            style = style.inside(last, last).like_neighbour(last);
            let inner = spaces(column + 2);
            let item = |it: &NewMember| {
                let value = style.flow(&it.value, Margin::compact(&inner));
                format!("{margin}{}- {value}\n", comment_lines(&it.above, &margin))
            };
            let items = self.new_members(&child.added_after, Destination::flow(style));
            (items.iter().map(item).collect(), Ending::Closed)
        } else {
            if child.key.is_none() {
                style = style.like_neighbour(last);
            }
            let members = self.new_members(&child.added_after, Destination::Block);
            let lines = margin + &style.block_members(&members, column) + "\n";
            (lines, last_ending(&members))
        };
        let end = scan::after_inner_comments(self.text, span.end, column);
        let at = scan::next_line(self.text, end);
        self.raw_splices.push(RawSplice {
            range: at..at,
            text: lines,
            is_lines: true,
            ending,
            column,
        });
    }

    /// Removes a child, and leaves its comments on lines of their own.
    fn remove_block_item(&mut self, child: &Child<'a>, span: &BlockItemSpan) {
        self.take_comments_above(child);
        let margin = spaces(span.column);
        let comments = self.lost_comments(span.range(), &[]);
        let comments = comments.iter().flat_map(|it| [&margin, *it, "\n"]);
        let lines = scan::line_start(self.text, span.start)..scan::next_line(self.text, span.end);
        self.replace_lines(lines, comments.collect(), span.column);
    }

    /// Replaces a range that ends at the end of a line. If `text` ends in a block scalar, the line
    /// break is replaced too, because it is part of the scalar's value.
    fn replace_to_line_end(
        &mut self,
        range: Range<usize>,
        text: String,
        ending: Ending,
        column: usize,
    ) {
        if ending == Ending::Closed {
            return self.replace(range, text);
        }
        self.raw_splices.push(RawSplice {
            range: range.start..scan::next_line(self.text, range.end),
            text: text + "\n",
            is_lines: false,
            ending,
            column,
        });
    }
}
