//! A value that an edit is about to write into a document, before it is given indentation and
//! quotes.
//!
//! A [`NewValue`] may mix JSON values from a rule with text copied from the document, and carries
//! the comments that move with that text. [`render`](super::render) turns it into YAML or JSON.

use std::borrow::Cow;

use serde_json::Value;

use super::scalar::escape_controls;

pub(super) enum NewValue<'a> {
    Scalar(&'a Value),
    Collection {
        members: Vec<NewMember<'a>>,
        is_list: bool,
        /// Whether to use flow style even inside a block collection.
        is_flow: bool,
    },
    Copied(CopiedText),
}

/// An entry of a new mapping, or an item of a new list if `key` is `None`.
pub(super) struct NewMember<'a> {
    pub key: Option<Cow<'a, str>>,
    pub value: NewValue<'a>,
    /// Comments to write above the member, one on each line.
    pub above: Vec<&'a str>,
    /// A comment for the end of the member's line. Only block style has room for one.
    pub beside: Option<&'a str>,
}

/// A value's text, copied from the document. Line breaks are `\n`, and the indentation is as if the
/// value started at column 0.
pub(super) struct CopiedText {
    /// The anchor and the tag, each after a space.
    pub properties: String,
    pub text: String,
    pub layout: Layout,
    pub ending: Ending,
}

impl CopiedText {
    /// `text` after a `|`. `None` unless it is whole lines that need no further indicator or escape.
    fn literal_block(text: &str) -> Option<Self> {
        let lines: Vec<_> = text.strip_suffix('\n')?.split('\n').collect();
        let is_plain = |line: &&str| {
            !line.is_empty()
                && line.trim() == *line
                && !line.contains(char::is_control)
                && escape_controls(line) == *line
        };
        (lines.len() > 1 && lines.iter().all(is_plain)).then(|| Self {
            properties: String::new(),
            text: format!("|\n  {}", lines.join("\n  ")),
            layout: Layout::Inline,
            ending: Ending::BlockScalar,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// A scalar or a flow collection, which starts on the line of its key.
    Inline,
    BlockMapping,
    BlockList,
}

/// Whether a value's text ends in a block scalar. A block scalar has no closing mark, so blank
/// lines and comments that follow could become part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    /// Anything but a block scalar.
    #[default]
    Closed,
    BlockScalar,
    /// A block scalar with `|+` or `>+`, which also keeps trailing empty lines.
    KeepingBlockScalar,
}

impl Ending {
    /// The ending of the block scalar that `text` starts with.
    pub fn of_block_scalar(text: &str) -> Self {
        let header = text.trim_start_matches(['|', '>']);
        let chomping = header.trim_start_matches(|it: char| it.is_ascii_digit());
        if chomping.starts_with('+') {
            Self::KeepingBlockScalar
        } else {
            Self::BlockScalar
        }
    }
}

impl<'a> NewValue<'a> {
    /// `in_block` says that the value goes into a block collection, where text of several lines can
    /// be a literal block scalar.
    pub fn of(value: &'a Value, in_block: bool) -> Self {
        let item = |value| NewMember::new(None, Self::of(value, in_block));
        let entry = |(key, value): (&'a String, &'a Value)| {
            let literal = value
                .as_str()
                .filter(|_| in_block)
                .and_then(CopiedText::literal_block);
            let value = literal.map_or_else(|| Self::of(value, in_block), Self::Copied);
            NewMember::new(Some(key.into()), value)
        };
        let members = match value {
            Value::Object(entries) => entries.iter().map(entry).collect(),
            Value::Array(items) => items.iter().map(item).collect(),
            _ => return Self::Scalar(value),
        };
        Self::Collection {
            members,
            is_list: value.is_array(),
            is_flow: false,
        }
    }

    pub fn ending(&self) -> Ending {
        match self {
            Self::Scalar(_) => Ending::Closed,
            Self::Collection { members, .. } => last_ending(members),
            Self::Copied(copied) => copied.ending,
        }
    }
}

impl<'a> NewMember<'a> {
    pub fn new(key: Option<Cow<'a, str>>, value: NewValue<'a>) -> Self {
        Self {
            key,
            value,
            above: Vec::new(),
            beside: None,
        }
    }
}

pub(super) fn last_ending(members: &[NewMember]) -> Ending {
    let last = members.last();
    last.map_or(Ending::Closed, |member| member.value.ending())
}
