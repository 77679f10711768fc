//! Splicing in block style, where a child is a run of whole lines.

use std::ops::Range;

use serde_json::Value;

use super::{Child, Fate, New, Splicer};
use crate::yaml::node::Node;
use crate::yaml::render::{Style, newline};
use crate::yaml::scan;
use crate::yaml::tape::Form;

impl<'a> Splicer<'a> {
    pub(super) fn block_collection(
        &mut self,
        node: Node<'a>,
        children: &[Child<'a>],
        style: Style<'a>,
    ) {
        let text = self.text;
        let column = scan::column(text, node.span().start);
        // After `- `, the first child shares its line; if it goes, the next must take its place.
        let mut shared_line = scan::indentation(text, node.span().start).is_none();

        let mut next_start = node.span().start;
        // The last node that stays above the current child.
        let mut above = node;
        for child in children {
            let range = next_start..child.value.span().end;
            next_start = scan::skip_trivia(text, scan::line_end(text, range.end));
            shared_line &= child.is_removed();
            match &child.fate {
                Fate::Stays => {}
                Fate::Removed if shared_line => self.delete(range.start..next_start),
                Fate::Removed => self.remove_lines(range, above),
                Fate::Becomes(value) => self.block_value(child, range, value, column, style),
                Fate::Expands(entries) => {
                    let lines = lines(entries, column, style);
                    self.replace(range, lines.trim_start().to_owned());
                }
            }
            if !child.is_removed() {
                above = child.value.last_leaf();
            }
            if !child.followers.is_empty() {
                self.block_followers(child, column, style);
            }
        }
    }

    fn block_value(
        &mut self,
        child: &Child<'a>,
        range: Range<usize>,
        value: &Value,
        column: usize,
        style: Style<'a>,
    ) {
        let text = self.text;
        let style = style.like(child.value.resolved());
        let Some(key) = child.key else {
            return self.replace(range.start + 1..range.end, style.block_item(value, column));
        };
        let Some(colon) = scan::after(':', text, key.span().end).filter(|at| *at <= range.end)
        else {
            return self.replace(range, style.block_entry(&key.as_key(), value, column));
        };
        let old = child.value.span();
        // Comments before and after the old value stay; its anchor and tag go with it.
        let is_bare = !old.is_empty() && scan::skip_trivia(text, colon) == old.start;
        let start = if is_bare {
            text[..old.start].trim_ascii_end().len()
        } else {
            colon
        };
        if style.is_tall(value) {
            self.delete(start..old.end);
            let line_end = scan::line_end(text, old.end);
            self.insert(line_end, style.block_value(value, column));
        } else if is_bare && !child.value.is_block() {
            self.replace(old, style.flow(value, None));
        } else {
            self.insert(colon, style.block_value(value, column));
            self.delete(start..old.end);
        }
    }

    fn block_followers(&mut self, child: &Child<'a>, column: usize, style: Style<'a>) {
        let at = scan::line_end(self.text, child.value.span().end);
        if at == self.text.len() && matches!(child.fate, Fate::Stays) {
            self.close_block_scalar(child.value);
        }
        let lines = match child.key {
            Some(_) => lines(&child.followers, column, style),
            None if child.value.is_flow() => {
                let style = style.inside(child.value, child.value).like(child.value);
                let item = |new: &New| newline(column) + "- " + &style.flow(&new.value, None);
                child.followers.iter().map(item).collect()
            }
            None => lines(&child.followers, column, style.like(child.value)),
        };
        self.insert(after_inner_comments(self.text, at, column), lines);
    }

    /// A block scalar that ends the text without a line break would gain one from a line added
    /// after it, unless its header says to strip it.
    fn close_block_scalar(&mut self, last: Node<'a>) {
        let scalar = last.last_leaf();
        let header = scalar.span().start + 1;
        let is_touched = (self.splices.iter()).any(|splice| splice.range.end >= header);
        if scalar.form() == Some(Form::Block) && !is_touched {
            let rest = &self.text[header..];
            let indicators = rest.len() - rest.trim_start_matches(is_indicator).len();
            let indentation = rest[..indicators].trim_matches(['+', '-']);
            if !rest[..indicators].contains('-') {
                self.replace(header..header + indicators, format!("{indentation}-"));
            }
        }
    }

    fn remove_lines(&mut self, range: Range<usize>, above: Node) {
        let text = self.text;
        let mut start = scan::line_start(text, range.start);
        let mut end = scan::next_line(text, range.end);
        if above.form() == Some(Form::Block) {
            // The block scalar above would swallow the blank lines and deeper comments below.
            let column = range.start - start;
            while end < text.len() {
                let first = scan::skip_spaces(text, end);
                let is_blank = first == scan::line_end(text, first);
                let is_deeper_comment = scan::ends_line(text, first) && first - end > column;
                if !is_blank && !is_deeper_comment {
                    break;
                }
                end = scan::next_line(text, end);
            }
        } else if scan::trailing_break(&text[..end]).is_none() {
            // A text with no last line break stays so.
            start -= scan::trailing_break(&text[..start]).map_or(0, str::len);
        }
        self.delete(start..end);
    }
}

/// Steps from the end of a line over comments deeper than `column`. They belong to the child above:
/// a verb that is commented out must not end up under the new rule.
fn after_inner_comments(text: &str, mut line_end: usize, column: usize) -> usize {
    loop {
        let start = scan::next_line(text, line_end);
        let first = scan::skip_spaces(text, start);
        if !text[first..].starts_with('#') || first - start <= column {
            return line_end;
        }
        line_end = scan::line_end(text, first);
    }
}

fn is_indicator(character: char) -> bool {
    matches!(character, '+' | '-' | '1'..='9')
}

/// New entries or items, each after a line break.
fn lines(children: &[New], column: usize, style: Style) -> String {
    let line = |New { key, value }: &New| match key {
        Some(key) => newline(column) + &style.block_entry(key, value, column),
        None => newline(column) + "-" + &style.block_item(value, column),
    };
    children.iter().map(line).collect()
}
