//! A parsed document: one small slot a node, in the order of the text.
//!
//! A collection is followed by its children and records where they end, so a reader can step over
//! a megabyte of schema at once, and a document costs four allocations however large it is.

use std::borrow::Cow;
use std::collections::TryReserveError;
use std::num::NonZeroU32;
use std::ops::Range;

#[derive(Debug)]
pub(super) struct Document<'a> {
    /// A part of the stream, or once it is edited, a text of its own.
    pub text: Cow<'a, str>,
    /// Where it starts in the stream.
    pub base: usize,
    pub slots: Vec<Slot>,
    pub decoded: DecodedScalars,
    pub has_aliases: bool,
    /// The runs of slots that aliases refer to, apart and in order.
    pub aliased_slots: Vec<Span>,
}

impl Document<'_> {
    /// The same nodes over another copy of the text.
    pub fn with_text(self, text: Cow<'_, str>) -> Document<'_> {
        Document {
            text,
            base: self.base,
            slots: self.slots,
            decoded: self.decoded,
            has_aliases: self.has_aliases,
            aliased_slots: self.aliased_slots,
        }
    }
}

/// The values of scalars that differ from their text, end to end.
#[derive(Debug)]
pub(super) struct DecodedScalars {
    text: String,
    /// Where each starts, and where the last ends.
    bounds: Vec<u32>,
}

impl DecodedScalars {
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            text: String::with_capacity(bytes),
            bounds: vec![0],
        }
    }

    /// Gives the number under which [`Self::get`] has it.
    pub fn push(&mut self, value: &str) -> Result<NonZeroU32, TryReserveError> {
        self.text.try_reserve(value.len())?;
        self.bounds.try_reserve(1)?;
        let number = NonZeroU32::MIN.saturating_add(to_u32(self.bounds.len() - 1));
        self.text.push_str(value);
        self.bounds.push(to_u32(self.text.len()));
        Ok(number)
    }

    pub fn get(&self, number: NonZeroU32) -> &str {
        let index = number.get() as usize;
        &self.text[self.bounds[index - 1] as usize..self.bounds[index] as usize]
    }

    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.bounds.shrink_to_fit();
    }
}

// Slots are most of the memory that a run takes.
const _: () = assert!(size_of::<Slot>() == 16);

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    /// From the node's first token to its last, without anchor, tag or trailing comments.
    pub span: Span,
    pub kind: SlotKind,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum SlotKind {
    Scalar {
        /// `None` if the value is just what is written, but for quotes.
        decoded: Option<NonZeroU32>,
        form: ScalarForm,
        /// Whether the value is something other than a string, or a merge key.
        typed: bool,
    },
    /// Children alternate between key and value, up to the slot `next`.
    Mapping {
        next: u32,
        flow: bool,
    },
    Sequence {
        next: u32,
        flow: bool,
    },
    Alias {
        target: u32,
    },
}

/// How a scalar is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ScalarForm {
    #[default]
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|` or `>`; the span starts at that header.
    Block,
    /// Nothing at all, which is null; the span is empty and follows the `:` or `-`.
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

/// A range of bytes.
#[derive(Clone, Copy, Debug)]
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
        Self {
            start: to_u32(range.start),
            end: to_u32(range.end),
        }
    }
}

pub(super) fn to_u32(index: usize) -> u32 {
    u32::try_from(index).expect("the size limit keeps every index within 32 bits")
}
