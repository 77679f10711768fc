//! Parses one YAML document into a [`Document`], from the events of granit-parser. No other module
//! uses that crate.
//!
//! Edits need the exact byte range of every node, so this file corrects the parser's spans where
//! they are loose. It also enforces the limits on nesting, and refuses what kubectl cannot convert
//! to JSON, such as a list as a key.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::ptr;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use super::document::{DecodedScalars, Document, ScalarForm, Slot, SlotKind, Span, to_u32};
use super::error::{DocumentError, Problem};
use super::node::Node;
use super::scalar::{self, Scalar};
use super::scan;

const MAX_DEPTH: usize = 255;

/// A longer document starts with the room that one of this many bytes needs.
const MOST_RESERVED: usize = 2 << 20;

/// How much a document would grow if its aliases were written out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Expansion {
    pub bytes: usize,
    /// The offset of the last alias.
    pub offset: usize,
}

/// Parses a document that starts at offset `base` of the input. Aliases are measured but never
/// expanded, so an alias bomb costs nothing.
pub(super) fn document(
    text: &str,
    base: usize,
) -> Result<(Document<'_>, Expansion), DocumentError> {
    let (mut document, expansion) = parse_exact(text, base)?;
    // kubectl adds a missing final line break before parsing, which changes the value of a block
    // scalar at the very end.
    if scan::trailing_break(text).is_none() && document.block_scalar_before(text.len()).is_some() {
        let ended = format!("{text}\n");
        let (ended, _) = parse_exact(&ended, base)?;
        (document.slots, document.decoded) = (ended.slots, ended.decoded);
    }
    Ok((document, expansion))
}

/// As [`document`], for a text that the document keeps.
pub(super) fn owned(mut text: String, base: usize) -> Result<Document<'static>, Problem> {
    text.shrink_to_fit();
    let (parsed, _) = document(&text, base).map_err(|it| it.problem)?;
    // End the borrow of `text`, so that the document can own it.
    let detached = parsed.with_text(Cow::Borrowed(""));
    Ok(detached.with_text(Cow::Owned(text)))
}

fn parse_exact(text: &str, base: usize) -> Result<(Document<'_>, Expansion), DocumentError> {
    // These options make block scalars read as they do in Go's YAML parser.
    let options = granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    // Enough for a typical CRD without reallocating. The excess is released below.
    let room = text.len().min(MOST_RESERVED);
    let mut builder = Builder {
        document: Document {
            text: text.into(),
            base,
            slots: Vec::with_capacity(room / 24),
            ..Document::default()
        },
        ..Builder::default()
    };
    let mut parser = Parser::new_from_str_with_options(text, options);
    // An event is over 200 bytes, so it is read where it is returned, and not moved.
    while let Some(event) = &parser.next() {
        let accepted = match event {
            Ok((event, span)) => builder.accept(event, span).map_err(|problem| {
                let offset = builder.error_offset.or(span.start.byte_offset());
                let offset = offset.unwrap_or_default();
                DocumentError { offset, problem }
            }),
            Err(error) => Err(syntax_error(error)),
        };
        accepted.map_err(|error| error.blame_foreign_text(text, builder.suspect_start()))?;
    }
    builder.document.slots.shrink_to_fit();
    if let Some(decoded) = &mut builder.document.decoded {
        decoded.shrink_to_fit();
    }
    if builder.document.has_aliases {
        builder.document.aliased_slots = builder.document.find_aliased_slots().into();
    }
    Ok((builder.document, builder.expansion))
}

fn syntax_error(error: &ScanError) -> DocumentError {
    let offset = error.marker().byte_offset().unwrap_or_default();
    let remedy = match error.kind() {
        ErrorKind::RecursionLimitExceeded => {
            let problem = Problem::TooDeep;
            return DocumentError { offset, problem };
        }
        ErrorKind::BomInsideDocument => "put a `---` line between files that were joined",
        ErrorKind::CommentNotSeparated => "put a space before the `#`",
        ErrorKind::PlainScalarStartsWithDashFlowIndicator
        | ErrorKind::BlockEntryInFlowCollection => "quote the `-`",
        ErrorKind::UnexpectedCharacter { character } if character.is_control() => {
            "remove the control character, or write it as a `\\u` escape in double quotes"
        }
        ErrorKind::UnexpectedCharacter { .. } => "put the value in double quotes",
        ErrorKind::MissingAnchorOrAliasName => "quote the `*` or `&`",
        ErrorKind::UnknownQuotedScalarEscape => "double the backslash, or remove it",
        ErrorKind::UnknownAnchor => "define the anchor earlier in this document, or quote the `*`",
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabAtBlockScalarStart
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "indent with spaces",
        ErrorKind::UnclosedQuotedScalar
        | ErrorKind::UnclosedFlowCollection { .. }
        | ErrorKind::UnexpectedEof
        | ErrorKind::UnexpectedEofFlowMapping
        | ErrorKind::UnexpectedEofFlowSequence => {
            "close the quote or bracket, or check that the input is complete"
        }
        _ => "check the indentation and quoting of this line and the lines just above",
    };
    let cause = match error.kind() {
        // The parser's message shows the character, which may be part of a password.
        ErrorKind::UnexpectedCharacter { .. } => "unexpected character".to_owned(),
        kind => kind.to_string(),
    };
    let problem = Problem::Syntax { cause, remedy };
    DocumentError { offset, problem }
}

#[derive(Default)]
struct Builder<'a> {
    document: Document<'a>,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, AnchoredNode>,
    expansion: Expansion,
    /// The end of the last token that belongs to a node.
    last_end: usize,
    /// The offset to report for an error that is found only at the end of the offending node.
    error_offset: Option<usize>,
}

/// A collection whose end has not come yet.
struct OpenCollection {
    slot: usize,
    anchor: usize,
    is_mapping: bool,
    /// In a mapping, the slot of the key whose value comes next.
    key: Option<usize>,
    /// How many levels are nested below the collection, with aliases expanded.
    height: usize,
    expansion_before: usize,
}

#[derive(Clone, Copy)]
struct AnchoredNode {
    slot: usize,
    height: usize,
    /// The node's length, with aliases expanded.
    bytes: usize,
}

impl Builder<'_> {
    fn accept(&mut self, event: &Event, span: &granit_parser::Span) -> Result<(), Problem> {
        let range = span.byte_range().unwrap_or_default();
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let has_properties = *anchor_id != 0 || tag.is_some();
                let (form, range) = self.extent(value, *style, span, has_properties);
                let slot = self.scalar(value, form, tag.as_deref(), range)?;
                self.complete(slot, *anchor_id, 0, 0)
            }
            Event::MappingStart {
                style, anchor_id, ..
            } => self.begin(false, *style, *anchor_id, range),
            Event::SequenceStart {
                style, anchor_id, ..
            } => self.begin(true, *style, *anchor_id, range),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.end(range),
            Event::Alias { anchor_id, .. } => self.alias(*anchor_id, range),
            _ => Ok(()),
        }
    }

    /// Where to start looking for a template mark after a syntax error. A plain scalar continues
    /// over the lines that follow, so the last one may have swallowed the mark.
    fn suspect_start(&self) -> usize {
        let last = Node::new(&self.document, self.document.slots.len().wrapping_sub(1));
        match last.form() {
            Some(ScalarForm::Plain) => last.span().start,
            _ => self.last_end,
        }
    }

    fn open_node(&self) -> Option<Node<'_>> {
        Some(Node::new(&self.document, self.open.last()?.slot))
    }

    fn expects_value(&self) -> bool {
        self.open.last().is_some_and(|open| open.key.is_some())
    }

    /// The offset after the `:` that follows the last key, or after a `? key` that has none.
    fn after_colon(&self) -> usize {
        let text = &*self.document.text;

        let is_this_keys_colon = |after: &usize| {
            let Some(mapping) = self.open_node().filter(|it| !it.is_flow()) else {
                return true;
            };
            let starts_key = text[*after..].starts_with(|next: char| !next.is_ascii_whitespace());
            let is_outside = scan::indentation(text, after - 1)
                .is_some_and(|margin| margin.len() < scan::column(text, mapping.span().start));
            !starts_key && !is_outside
        };
        scan::after(':', text, self.last_end)
            .filter(is_this_keys_colon)
            .unwrap_or(self.last_end)
    }

    /// The dash of the item that comes next, if the open collection is a block list.
    fn next_dash(&self) -> Option<usize> {
        let list = self.open_node()?;
        let is_first = self.document.slots.len() == list.index + 1;
        let start = list.span().start;
        let from = if is_first { start } else { self.last_end };
        (list.is_block() && list.is_list()).then(|| scan::skip_trivia(&self.document.text, from))
    }

    /// A scalar's form and exact range. The parser places an omitted scalar at a neighbouring
    /// token. Its span of a block scalar lacks the header, and includes the blank lines and
    /// indentation after.
    fn extent(
        &self,
        value: &str,
        style: ScalarStyle,
        span: &granit_parser::Span,
        has_properties: bool,
    ) -> (ScalarForm, Range<usize>) {
        let text = &*self.document.text;
        let range = span.byte_range().unwrap_or_default();
        let trimmed = |end: usize| scan::skip_white_back(text, end);
        if let Some(syntax) = style.block_syntax() {
            let header = syntax.header_byte_range(span).unwrap_or(range.clone());
            let ends_blank = value.strip_suffix('\n').unwrap_or(value);
            let end = if value == "\n" || ends_blank.ends_with(['\n', ' ', '\t']) {
                let lines = &text[..scan::skip_spaces_back(text, range.end)];
                scan::trailing_break(lines).map_or(range.end, |eol| lines.len() - eol.len())
            } else {
                trimmed(range.end)
            };
            let header_end = scan::line_end(text, header.start);
            (ScalarForm::Block, header.start..end.max(header_end))
        } else if style.is_omitted() {
            let at = if self.expects_value() && !has_properties {
                self.after_colon()
            } else if let Some(dash) = self.next_dash().filter(|_| !has_properties) {
                dash + 1
            } else {
                trimmed(range.end).max(self.last_end)
            };
            (ScalarForm::Omitted, at..at)
        } else if style.is_single_quoted() {
            (ScalarForm::SingleQuoted, range)
        } else if style.is_double_quoted() {
            (ScalarForm::DoubleQuoted, range)
        } else {
            (ScalarForm::Plain, range)
        }
    }

    fn scalar(
        &mut self,
        value: &str,
        form: ScalarForm,
        tag: Option<&Tag>,
        range: Range<usize>,
    ) -> Result<usize, Problem> {
        let is_omitted = form == ScalarForm::Omitted;
        let value = if is_omitted { "" } else { value };
        let may_be_typed = match tag {
            None => is_omitted || form == ScalarForm::Plain,
            Some(tag) => matches!(tag.suffix(), "null" | "bool" | "int" | "float" | "merge"),
        };
        // Resolve the type once, here: nearly all scalars are strings, and are read many times.
        let typed =
            may_be_typed && (value == "<<" || !matches!(scalar::resolve(value), Scalar::String(_)));
        let Document { text, decoded, .. } = &mut self.document;
        // The parser lends most values from the text, and those need no comparing.
        let written = text.get(form.unquoted(range.clone()));
        let differs = written.is_none_or(|it| !ptr::eq(it, value) && it != value);
        let start = || Box::new(DecodedScalars::with_capacity(text.len().min(MOST_RESERVED)));
        let decoded = differs
            .then(|| decoded.get_or_insert_with(start).push(value))
            .transpose();
        let kind = SlotKind::Scalar {
            decoded: decoded.map_err(|_| Problem::OutOfMemory)?,
            form,
            typed,
        };
        self.push(range, kind)
    }

    fn begin(
        &mut self,
        list: bool,
        style: StructureStyle,
        anchor: usize,
        mut range: Range<usize>,
    ) -> Result<(), Problem> {
        if self.open.len() == MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        let flow = style == StructureStyle::Flow;
        if list && !flow && self.expects_value() {
            // For a list that is not indented under its key, the parser's span starts after the
            // dash.
            let dash = scan::skip_properties(&self.document.text, self.after_colon());
            range = dash..dash;
        }
        // `Self::end` fills in `next`.
        let next = 0;
        let slot = self.push(range, SlotKind::Collection { next, list, flow })?;
        self.open.push(OpenCollection {
            slot,
            anchor,
            is_mapping: !list,
            key: None,
            height: 0,
            expansion_before: self.expansion.bytes,
        });
        Ok(())
    }

    fn end(&mut self, bracket: Range<usize>) -> Result<(), Problem> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let next = to_u32(self.document.slots.len());
        let slot = &mut self.document.slots[open.slot];
        if let SlotKind::Collection { list, flow, .. } = slot.kind() {
            *slot = Slot::new(slot.span, SlotKind::Collection { next, list, flow });
            // A block collection ends with its last leaf; the parser's end is past any comments.
            if flow && !bracket.is_empty() {
                self.last_end = bracket.end;
            }
        }
        slot.span.end = to_u32(self.last_end);
        let expansion = self.expansion.bytes - open.expansion_before;
        self.complete(open.slot, open.anchor, open.height + 1, expansion)
    }

    fn alias(&mut self, anchor: usize, range: Range<usize>) -> Result<(), Problem> {
        let anchored = *self.anchors.get(&anchor).ok_or(Problem::AliasCycle)?;
        if self.open.len() + anchored.height > MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        self.document.has_aliases = true;
        let bytes = self.expansion.bytes.checked_add(anchored.bytes);
        self.expansion.bytes = bytes.ok_or(Problem::AliasBudget)?;
        self.expansion.offset = range.start;
        let target = to_u32(anchored.slot);
        let slot = self.push(range, SlotKind::Alias { target })?;
        self.complete(slot, 0, anchored.height, 0)
    }

    fn push(&mut self, range: Range<usize>, kind: SlotKind) -> Result<usize, Problem> {
        let slots = &mut self.document.slots;
        if slots.len() == Slot::MOST || slots.try_reserve(1).is_err() {
            return Err(Problem::OutOfMemory);
        }
        self.last_end = range.end;
        slots.push(Slot::new(Span::from(range), kind));
        Ok(slots.len() - 1)
    }

    /// Adds a finished node to its parent, and refuses keys that kubectl cannot convert to JSON.
    fn complete(
        &mut self,
        slot: usize,
        anchor: usize,
        height: usize,
        expansion: usize,
    ) -> Result<(), Problem> {
        let node = Node::new(&self.document, slot);
        if anchor != 0 {
            let bytes = expansion.saturating_add(node.span().len() + 1);
            let anchored = AnchoredNode {
                slot,
                height,
                bytes,
            };
            self.anchors.insert(anchor, anchored);
        }
        let Some(parent) = self.open.last_mut() else {
            return Ok(());
        };
        parent.height = parent.height.max(height);
        if !parent.is_mapping {
            return Ok(());
        }
        let can_be_merged = |it: Node| it.is_mapping() || it.is_list_of(Node::is_mapping);
        match parent.key.take().map(|key| Node::new(&self.document, key)) {
            None if height > 0 => {
                self.error_offset = Some(node.span().start);
                return Err(Problem::CollectionKey);
            }
            None if node.form() == Some(ScalarForm::Omitted) => return Err(Problem::MissingKey),
            None => parent.key = Some(slot),
            Some(key) if key.is_merge_key() && !can_be_merged(node) => {
                self.error_offset = Some(key.span().start);
                return Err(Problem::BadMerge);
            }
            Some(_) => {}
        }
        Ok(())
    }
}
