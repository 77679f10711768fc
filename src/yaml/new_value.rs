//! What is to be written, before it has a place and a style.

use std::borrow::Cow;

use serde_json::Value;

pub(super) enum NewValue<'a> {
    /// Neither a list nor a mapping.
    Scalar(&'a Value),
    Collection {
        members: Vec<NewMember<'a>>,
        is_list: bool,
        /// Whether it is in flow style even where block style could be.
        is_flow: bool,
    },
    Copied(CopiedText),
}

/// An entry, or without a key, an item.
pub(super) struct NewMember<'a> {
    pub key: Option<Cow<'a, str>>,
    pub value: NewValue<'a>,
    /// Comments, each for a line of its own.
    pub above: Vec<&'a str>,
    /// A comment for the end of its line, which only block style has room for.
    pub beside: Option<&'a str>,
}

/// Text from the document. Its lines end in `\n`, and are indented as if it stood at column 0.
pub(super) struct CopiedText {
    /// The anchor and the tag, each after a space.
    pub properties: String,
    pub text: String,
    pub layout: Layout,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// It starts on the line of its key: a scalar, or flow style.
    Inline,
    BlockMapping,
    BlockList,
}

/// How some text ends. A block scalar has no closing mark, so what follows could run into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    #[default]
    Closed,
    BlockScalar,
    /// `|+`, to which even empty lines belong.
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
    pub fn of(value: &'a Value) -> Self {
        let member = |key, value| NewMember::new(key, Self::of(value));
        let members = match value {
            Value::Object(entries) => {
                let entries = entries.iter();
                entries.map(|(k, v)| member(Some(k.into()), v)).collect()
            }
            Value::Array(items) => items.iter().map(|item| member(None, item)).collect(),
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
