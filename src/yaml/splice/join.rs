//! Combines the splices of one document into its new text.
//!
//! Each [`RawSplice`] is made with only its own collection in view. This file handles what they
//! cannot see: overlapping white space, CRLF line breaks, and block scalars. For example, removing
//! the entry after a `|+` scalar must not add the blank lines below that entry to the scalar's
//! value.

use std::ops::Range;

use crate::yaml::document::Document;
use crate::yaml::new_value::Ending;
use crate::yaml::scan;

/// Text to put in place of a range.
struct Splice {
    range: Range<usize>,
    text: String,
}

/// A splice whose lines still end in `\n`, and which may overlap another.
#[derive(Default)]
pub(super) struct RawSplice {
    pub range: Range<usize>,
    pub text: String,
    /// Whether both `range` and `text` are zero or more whole lines.
    pub is_lines: bool,
    /// How `text` ends. After a block scalar, `text` includes the final line break.
    pub ending: Ending,
    /// The column of the block collection. A comment at this column cannot join a block scalar
    /// above.
    pub column: usize,
}

/// The text of the whole document after the splices.
pub(super) fn apply_to_document(document: &Document, raws: Vec<RawSplice>) -> String {
    let text = &*document.text;
    let (mut splices, ending) = join(document, raws, 0..text.len());
    // Do not add a final line break that the input lacked, unless it is part of a block scalar.
    if scan::trailing_break(text).is_none()
        && ending == Ending::Closed
        && let Some(last) = splices.last_mut().filter(|it| it.range.end == text.len())
    {
        if last.text.is_empty() {
            last.range.start = scan::chomp(&text[..last.range.start]).len();
        }
        last.text.truncate(scan::chomp(&last.text).len());
    }
    spliced(text, 0..text.len(), &splices)
}

/// The text of `range` after the splices, and whether it ends in a block scalar.
pub(super) fn apply(
    document: &Document,
    raws: Vec<RawSplice>,
    range: Range<usize>,
) -> (String, Ending) {
    let (splices, ending) = join(document, raws, range.clone());
    (spliced(&document.text, range, &splices), ending)
}

fn spliced(text: &str, range: Range<usize>, splices: &[Splice]) -> String {
    let (mut pieces, mut done) = (Vec::new(), range.start);
    for splice in splices {
        pieces.extend([&text[done..splice.range.start], &splice.text]);
        done = splice.range.end;
    }
    pieces.push(&text[done..range.end]);
    pieces.concat()
}

fn join(
    document: &Document,
    mut raws: Vec<RawSplice>,
    range: Range<usize>,
) -> (Vec<Splice>, Ending) {
    // The sort is stable: of two insertions at one offset, the more deeply nested was made first.
    raws.sort_by_key(|raw| (raw.range.start, raw.range.end));
    let mut joiner = Joiner {
        document,
        splices: Vec::new(),
        done: range.start,
        pending: None,
    };
    for raw in raws {
        joiner.make(raw);
    }
    joiner.keep(range.end);
    let ending = joiner.pending.as_ref().map(|pending| pending.ending);
    joiner.flush("");
    (joiner.splices, ending.unwrap_or_default())
}

struct Joiner<'a> {
    document: &'a Document<'a>,
    splices: Vec<Splice>,
    /// The offset up to which the text has been kept or replaced.
    done: usize,
    pending: Option<PendingSpace>,
}

/// White space that follows a block scalar after an edit. It is held back until the next text is
/// known, because it could change the scalar's value.
struct PendingSpace {
    ending: Ending,
    column: usize,
    space: String,
}

impl Joiner<'_> {
    fn make(&mut self, raw: RawSplice) {
        let text = &*self.document.text;
        // Neighbouring removals may both claim the white space between them.
        let start = raw.range.start.max(self.done);
        let end = raw.range.end.max(start);
        let line_break = || {
            let above = scan::trailing_break(&text[..start]).filter(|_| raw.is_lines);
            above.unwrap_or_else(|| scan::line_break(text, start))
        };
        let pending = |ending| {
            (ending != Ending::Closed).then(|| PendingSpace {
                ending,
                column: raw.column,
                space: String::new(),
            })
        };

        self.keep(start);
        if raw.is_lines && self.pending.is_none() {
            let ending = self.old_ending();
            if start == text.len() && !self.is_at_line_start() {
                self.emit(start, line_break());
            }
            self.pending = pending(ending);
        }
        let new = if raw.text.contains('\n') {
            raw.text.replace('\n', line_break())
        } else {
            raw.text
        };
        let held = self.hold(&new);
        self.flush_before(&new[held..]);
        self.emit(end, &new[held..]);
        self.pending = pending(raw.ending).or(self.pending.take());
    }

    /// Keeps the text up to `end`.
    fn keep(&mut self, end: usize) {
        let kept = &self.document.text[self.done..end];
        let held = self.hold(kept);
        if held > 0 {
            self.emit(self.done + held, "");
        }
        self.flush_before(&kept[held..]);
        self.done = end;
    }

    /// Puts `text` in place of everything up to `end`.
    fn emit(&mut self, end: usize, text: &str) {
        match self.splices.last_mut() {
            Some(last) if last.range.end == self.done => {
                last.range.end = end;
                last.text.push_str(text);
            }
            _ => self.splices.push(Splice {
                range: self.done..end,
                text: text.to_owned(),
            }),
        }
        self.done = end;
    }

    /// If a block scalar precedes, holds back the white space at the start of `text`, and returns
    /// its length.
    fn hold(&mut self, text: &str) -> usize {
        self.pending.as_mut().map_or(0, |pending| {
            let length = text.len() - text.trim_start_matches(WHITE_SPACE).len();
            pending.space.push_str(&text[..length]);
            length
        })
    }

    fn flush_before(&mut self, next: &str) {
        if !next.is_empty() {
            self.flush(next);
        }
    }

    /// Writes the held white space, except what would become part of the block scalar.
    fn flush(&mut self, next: &str) {
        let Some(pending) = self.pending.take() else {
            return;
        };
        let last_line = scan::line_start(&pending.space, pending.space.len());
        let (blank_lines, margin) = pending.space.split_at(last_line);
        if pending.ending != Ending::KeepingBlockScalar {
            self.emit(self.done, &blank_lines.replace([' ', '\t'], ""));
        }
        if next.starts_with('#') {
            self.emit(self.done, &" ".repeat(margin.len().min(pending.column)));
        } else if !next.is_empty() {
            self.emit(self.done, margin);
        }
    }

    /// Whether the text kept so far ends in a block scalar.
    fn old_ending(&self) -> Ending {
        let text = &*self.document.text;
        let kept_from = self.splices.last().map_or(0, |last| last.range.end);
        let Some(scalar) = self.document.block_scalar_before(self.done) else {
            return Ending::Closed;
        };
        let span = scalar.span();
        let after = text.get(scan::line_end(text, span.end)..self.done);
        if span.start >= kept_from
            && after.is_some_and(|it| it.trim_matches(WHITE_SPACE).is_empty())
        {
            Ending::of_block_scalar(&text[span])
        } else {
            Ending::Closed
        }
    }

    fn is_at_line_start(&self) -> bool {
        let text = &*self.document.text;
        let written = match self.splices.last() {
            Some(last) if last.range.end < self.done => &text[..self.done],
            Some(last) if last.text.is_empty() => &text[..last.range.start],
            Some(last) => &last.text,
            None => &text[..self.done],
        };
        scan::trailing_break(written).is_some()
    }
}

const WHITE_SPACE: [char; 4] = [' ', '\t', '\n', '\r'];
