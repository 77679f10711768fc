//! The in-memory form of one parsed YAML document: a flat array with one 12-byte [`Slot`] for each
//! node, in the order of the text.
//!
//! A CRD can have a megabyte of schema, which would be slow to build as a tree. Here `a: [1, 2]` is
//! five slots: the mapping, `a`, the list, `1` and `2`. Each collection records where its children
//! end, so a reader can skip them at once. [`Node`](super::Node) reads the slots.

use std::borrow::Cow;
use std::collections::TryReserveError;
use std::num::NonZeroU32;
use std::ops::Range;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Document<'a> {
    /// Borrowed from the input, or owned once the document has been edited.
    pub text: Cow<'a, str>,
    /// The byte offset of the document in the input.
    pub base: usize,
    pub slots: Vec<Slot>,
    /// `None` if there are none. Boxed, as an input may have a great many small documents.
    pub decoded: Option<Box<DecodedScalars>>,
    pub has_aliases: bool,
    /// The ranges of slots that aliases refer to, sorted and disjoint.
    pub aliased_slots: Box<[Span]>,
}

impl Document<'_> {
    /// Swaps the text for another copy of the same text, to change the lifetime.
    pub fn with_text(self, text: Cow<'_, str>) -> Document<'_> {
        Document { text, ..self }
    }
}

/// The values of the scalars that differ from their source text, because of escapes or line
/// folding, concatenated in one string.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct DecodedScalars {
    text: String,
    /// The end of each value in `text`.
    ends: Vec<u32>,
}

impl DecodedScalars {
    pub fn with_capacity(bytes: usize) -> Self {
        let (text, ends) = (String::with_capacity(bytes), Vec::new());
        Self { text, ends }
    }

    /// Stores a value, and returns the number to pass to [`Self::get`].
    pub fn push(&mut self, value: &str) -> Result<NonZeroU32, TryReserveError> {
        self.text.try_reserve(value.len())?;
        self.ends.try_reserve(1)?;
        let number = NonZeroU32::MIN.saturating_add(to_u32(self.ends.len()));
        self.text.push_str(value);
        self.ends.push(to_u32(self.text.len()));
        Ok(number)
    }

    pub fn get(&self, number: NonZeroU32) -> &str {
        let index = number.get() as usize - 1;
        let start = self.ends[..index].last().copied().unwrap_or(0);
        &self.text[start as usize..self.ends[index] as usize]
    }

    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
    }
}

/// Slots take most of the program's memory, so the [`SlotKind`] is packed into 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    /// From the node's first token to its last, without anchor, tag or trailing comments.
    pub span: Span,
    /// The kind's one number, and in the last four bits a tag for all the rest.
    kind: u32,
}

impl Slot {
    /// How many slots a document may have, as a slot's number has 28 bits.
    pub const MOST: usize = (1 << 28) - 1;

    pub fn new(span: Span, kind: SlotKind) -> Self {
        let (tag, number) = match kind {
            SlotKind::Scalar {
                decoded,
                form,
                typed,
            } => (
                2 * form as u32 + u32::from(typed),
                decoded.map_or(0, NonZeroU32::get),
            ),
            SlotKind::Collection { next, list, flow } => {
                (10 + 2 * u32::from(flow) + u32::from(list), next)
            }
            SlotKind::Alias { target } => (14, target),
        };
        Self {
            span,
            kind: number << 4 | tag,
        }
    }

    /// Whether this is a plain string whose value is its text, as most scalars are.
    pub fn is_plain_string(self) -> bool {
        self.kind == 0
    }

    pub fn kind(self) -> SlotKind {
        let (tag, number) = (self.kind & 15, self.kind >> 4);
        let is_odd = tag % 2 == 1;
        let scalar = |form| SlotKind::Scalar {
            decoded: NonZeroU32::new(number),
            form,
            typed: is_odd,
        };
        match tag / 2 {
            0 => scalar(ScalarForm::Plain),
            1 => scalar(ScalarForm::SingleQuoted),
            2 => scalar(ScalarForm::DoubleQuoted),
            3 => scalar(ScalarForm::Block),
            4 => scalar(ScalarForm::Omitted),
            5 | 6 => SlotKind::Collection {
                next: number,
                list: is_odd,
                flow: tag >= 12,
            },
            _ => SlotKind::Alias { target: number },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum SlotKind {
    Scalar {
        /// The value's number in [`DecodedScalars`], or `None` if the value is the source text
        /// without its quotes.
        decoded: Option<NonZeroU32>,
        form: ScalarForm,
        /// Whether the scalar is a null, bool, number or merge key, and not a string.
        typed: bool,
    },
    /// A mapping or a list. The children are in the slots that follow, up to but excluding `next`.
    /// In a mapping, keys and values alternate.
    Collection {
        next: u32,
        list: bool,
        flow: bool,
    },
    Alias {
        target: u32,
    },
}

/// How a scalar is written. [`Slot`] depends on the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ScalarForm {
    #[default]
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|` or `>`; the span starts at that header.
    Block,
    /// No text, as in `key:`, which means null. The span is empty and follows the `:` or `-`.
    Omitted,
}

impl ScalarForm {
    /// A scalar's span without its quotes.
    pub fn unquoted(self, span: Range<usize>) -> Range<usize> {
        match self {
            Self::SingleQuoted | Self::DoubleQuoted => span.start + 1..span.end - 1,
            _ => span,
        }
    }
}

/// A range of bytes or slots, in half the space of a `Range<usize>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        let (start, end) = (to_u32(range.start), to_u32(range.end));
        Self { start, end }
    }
}

pub(super) fn to_u32(index: usize) -> u32 {
    u32::try_from(index).expect("the size limit keeps every index within 32 bits")
}
