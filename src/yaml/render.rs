//! Writes a [`NewValue`] as YAML or JSON text, in the [`Style`] of the surrounding document.
//!
//! The text has `\n` line breaks, and its first line is not indented, because it continues a line
//! of the document.

use std::iter;

use itertools::Itertools;
use serde_json::Value;

use super::document::ScalarForm;
use super::new_value::{CopiedText, Layout, NewMember, NewValue};
use super::scalar::{escape_controls, is_safe_like, is_safe_plain};
use super::style::Style;

/// The indentation for the second and later lines of a value in flow style.
#[derive(Clone, Copy)]
pub(super) struct Margin<'a> {
    pub text: &'a str,
    /// Whether each child gets a line, as in pretty-printed JSON.
    pub one_per_line: bool,
}

impl<'a> Margin<'a> {
    /// Keeps a value on one line, unless comments or copied text need more.
    pub fn compact(text: &'a str) -> Self {
        let one_per_line = false;
        Self { text, one_per_line }
    }
}

impl Style<'_> {
    /// Whether a value is written in block style below its key, and not on the key's line.
    pub fn needs_own_lines(self, value: &NewValue) -> bool {
        match value {
            NewValue::Scalar(_) | NewValue::Collection { is_flow: true, .. } => false,
            NewValue::Collection { members, .. } => {
                !members.is_empty() && !self.is_inline_list(value)
            }
            NewValue::Copied(copied) => copied.layout != Layout::Inline,
        }
    }

    fn is_inline_list(self, value: &NewValue) -> bool {
        let is_scalar = |item: &NewMember| matches!(item.value, NewValue::Scalar(_));
        matches!(value, NewValue::Collection { members, is_list: true, .. }
            if self.inline_lists && members.iter().all(is_scalar))
    }

    /// The entries or items of a block collection at `column`.
    pub fn block_members(self, members: &[NewMember], column: usize) -> String {
        let member = |member: &NewMember| {
            let comments = comment_lines(&member.above, &spaces(column));
            match &member.key {
                Some(key) => comments + &self.key(key) + ":" + &self.block_value(member, column),
                None => comments + "-" + &self.block_item(member, column),
            }
        };
        members
            .iter()
            .map(member)
            .collect_vec()
            .join(&newline(column))
    }

    /// The text after the colon of a key that is at `column`.
    pub fn block_value(self, member: &NewMember, column: usize) -> String {
        let indent = match &member.value {
            value if !self.needs_own_lines(value) => return self.block_inline(member, column, " "),
            NewValue::Collection { is_list: true, .. } => self.list_indent,
            NewValue::Copied(copied) if copied.layout == Layout::BlockList => self.list_indent,
            _ => self.mapping_indent,
        };
        heading(member) + &newline(column + indent) + &self.block(&member.value, column + indent)
    }

    /// The text after a dash that is at `column`.
    pub fn block_item(self, member: &NewMember, column: usize) -> String {
        let (gap, inner) = (spaces(self.item_indent - 1), column + self.item_indent);
        if !self.needs_own_lines(&member.value) {
            return self.block_inline(member, column, &gap);
        }
        let start = match heading(member) {
            heading if heading.is_empty() => gap,
            heading => heading + &newline(inner),
        };
        start + &self.block(&member.value, inner)
    }

    /// A value that starts on the line of its key or dash, after `gap`.
    fn block_inline(self, member: &NewMember, column: usize, gap: &str) -> String {
        // The later lines of copied text are already indented under their key.
        let is_copied = matches!(member.value, NewValue::Copied(_));
        let margin = spaces(column + if is_copied { 0 } else { 2 });
        let value = self.flow(&member.value, Margin::compact(&margin));
        let gap = if value.is_empty() { "" } else { gap };
        [gap, &value, &beside(member)].concat()
    }

    /// A value that [needs its own lines](Self::needs_own_lines), at `column`.
    pub fn block(self, value: &NewValue, column: usize) -> String {
        match value {
            NewValue::Scalar(value) => self.scalar(value),
            NewValue::Collection { members, .. } => self.block_members(members, column),
            NewValue::Copied(copied) => indented(&copied.text, &spaces(column)),
        }
    }

    /// An entry or item of a flow collection. A member with comments must be placed at the start of
    /// a line.
    pub fn flow_member(self, member: &NewMember, margin: Margin) -> String {
        let mut text = comment_lines(&member.above, margin.text);
        if let Some(key) = &member.key {
            text = text + &self.key(key) + ":" + self.space;
        }
        text + &self.flow(&member.value, margin)
    }

    pub fn flow(self, value: &NewValue, margin: Margin) -> String {
        let (members, [open, close]) = match value {
            NewValue::Scalar(value) => return self.scalar(value),
            NewValue::Copied(copied) => return inline(copied, margin.text),
            NewValue::Collection {
                members, is_list, ..
            } => (members, if *is_list { ['[', ']'] } else { ['{', '}'] }),
        };
        let joined = |margin: Margin, separator: &str| {
            let mut members = members.iter().map(|it| self.flow_member(it, margin));
            members.join(separator)
        };
        let has_comments = members.iter().any(|it| !it.above.is_empty());
        let is_short = members.is_empty() || self.is_inline_list(value);
        if has_comments || (margin.one_per_line && !is_short) {
            let text = &[margin.text, self.flow_indent].concat();
            let members = joined(Margin { text, ..margin }, &format!(",\n{text}"));
            format!("{open}\n{text}{members}\n{}{close}", margin.text)
        } else {
            let members = joined(margin, &format!(",{}", self.space));
            format!("{open}{members}{close}")
        }
    }

    fn key(self, key: &str) -> String {
        self.in_quotes(key, ScalarForm::Plain)
    }

    fn scalar(self, value: &Value) -> String {
        match (value, self.neighbour.filter(|_| !self.json)) {
            (Value::String(text), Some((model, ScalarForm::Plain)))
                if is_safe_like(text, model) =>
            {
                text.clone()
            }
            (Value::String(text), Some((model, ScalarForm::SingleQuoted)))
                if is_safe_like(text, model) =>
            {
                format!("'{text}'")
            }
            (Value::String(text), _) => self.in_quotes(text, self.quotes),
            _ => value.to_string(),
        }
    }

    fn in_quotes(self, text: &str, quotes: ScalarForm) -> String {
        if self.json {
            double_quoted(text)
        } else {
            string(text, quotes)
        }
    }
}

/// Writes a string in `form`, or in double quotes if the string could be misread without them.
pub(super) fn string(text: &str, form: ScalarForm) -> String {
    match form {
        _ if !is_safe_plain(text) => double_quoted(text),
        ScalarForm::DoubleQuoted => double_quoted(text),
        ScalarForm::SingleQuoted => format!("'{text}'"),
        ScalarForm::Plain | ScalarForm::Block | ScalarForm::Omitted => text.to_owned(),
    }
}

/// Each comment on its own line, ending with `margin` so that the commented text can follow.
pub(super) fn comment_lines(comments: &[&str], margin: &str) -> String {
    comments.iter().flat_map(|it| [*it, "\n", margin]).collect()
}

pub(super) fn spaces(count: usize) -> String {
    " ".repeat(count)
}

fn newline(column: usize) -> String {
    let mut text = String::with_capacity(1 + column);
    text.push('\n');
    text.extend(iter::repeat_n(' ', column));
    text
}

/// `text` with `margin` before each line but the first. Empty lines stay empty.
pub(super) fn indented(text: &str, margin: &str) -> String {
    let mut lines = text.split('\n');
    let first = lines.next();
    let rest = lines.flat_map(|line| ["\n", if line.is_empty() { "" } else { margin }, line]);
    first.into_iter().chain(rest).collect()
}

fn inline(copied: &CopiedText, margin: &str) -> String {
    let properties = copied.properties.trim_start_matches(' ');
    let text = indented(&copied.text, margin);
    let parts = [properties, &text];
    parts.iter().filter(|it| !it.is_empty()).join(" ")
}

/// The anchor, tag and comment that stay on the line of the key or dash when the value starts
/// below.
fn heading(member: &NewMember) -> String {
    match &member.value {
        NewValue::Copied(copied) => copied.properties.clone() + &beside(member),
        _ => beside(member),
    }
}

fn beside(member: &NewMember) -> String {
    member.beside.iter().flat_map(|it| [" ", it]).collect()
}

fn double_quoted(text: &str) -> String {
    escape_controls(&Value::from(text).to_string())
}
