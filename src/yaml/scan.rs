//! Finds line boundaries, indentation and punctuation around a byte offset in YAML text, and
//! converts offsets to lines and columns.
//!
//! These functions do not parse. Those that look for punctuation or comments must be given an
//! offset outside any scalar, such as the end of a node.

use std::fmt;

pub(super) const BOM: char = '\u{feff}';

pub(super) fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

/// The end of the line that holds `offset`, before its line break.
pub(super) fn line_end(text: &str, offset: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text.as_bytes()[offset..]).map_or(text.len(), |at| offset + at)
}

/// The start of the line after the one that holds `offset`, or the end of the text.
pub(super) fn next_line(text: &str, offset: usize) -> usize {
    let end = line_end(text, offset);
    end + leading_break(&text[end..]).map_or(0, str::len)
}

/// The start of the first line after `offset` that is not indented, or the end of the text.
pub(super) fn next_unindented_line(text: &str, mut offset: usize) -> usize {
    const BLOCK: usize = 64;
    let bytes = text.as_bytes();
    let starts_line = |(&end, &first): (&u8, &u8)| {
        u8::from(first != b' ') & (u8::from(end == b'\n') | u8::from(end == b'\r'))
    };
    // Without branches or an early exit, the compiler vectorises the test of a whole block.
    let starts_none = |block: &[u8; BLOCK + 1]| {
        let pairs = block.iter().zip(&block[1..]);
        pairs.fold(0, |any, pair| any | starts_line(pair)) == 0
    };
    while bytes[offset..].first_chunk().is_some_and(starts_none) {
        offset += BLOCK;
    }
    let mut pairs = bytes[offset..].iter().zip(bytes[offset..].iter().skip(1));
    let found = pairs.position(|pair| starts_line(pair) != 0);
    found.map_or(text.len(), |at| next_line(text, offset + at))
}

const BREAKS: [&str; 3] = ["\r\n", "\n", "\r"];

fn leading_break(text: &str) -> Option<&'static str> {
    BREAKS.into_iter().find(|eol| text.starts_with(eol))
}

pub(super) fn trailing_break(text: &str) -> Option<&'static str> {
    BREAKS.into_iter().find(|eol| text.ends_with(eol))
}

/// `text` without the line break that it ends in, if any.
pub(super) fn chomp(text: &str) -> &str {
    &text[..text.len() - trailing_break(text).map_or(0, str::len)]
}

/// The kind of line break used at `offset`: that of its line, or else of the line before.
pub(super) fn line_break(text: &str, offset: usize) -> &'static str {
    leading_break(&text[line_end(text, offset)..])
        .or_else(|| trailing_break(&text[..line_start(text, offset)]))
        .unwrap_or("\n")
}

/// The column of `offset`, in bytes from 0. Only indentation and indicators may precede it.
pub(super) fn column(text: &str, offset: usize) -> usize {
    offset - line_start(text, offset)
}

pub(super) fn skip_spaces(text: &str, offset: usize) -> usize {
    text.len() - text[offset..].trim_start_matches([' ', '\t']).len()
}

pub(super) fn skip_spaces_back(text: &str, offset: usize) -> usize {
    text[..offset].trim_end_matches([' ', '\t']).len()
}

/// Steps back over spaces and line breaks.
pub(super) fn skip_white_back(text: &str, offset: usize) -> usize {
    text[..offset].trim_ascii_end().len()
}

/// The white space before `offset`, if nothing else is before it on its line.
pub(super) fn indentation(text: &str, offset: usize) -> Option<&str> {
    let start = skip_spaces_back(text, offset);
    (start == 0 || trailing_break(&text[..start]).is_some()).then(|| &text[start..offset])
}

/// Whether nothing but a comment follows `offset` on its line.
pub(super) fn ends_line(text: &str, offset: usize) -> bool {
    let next = text.as_bytes().get(skip_spaces(text, offset));
    matches!(next, None | Some(b'\n' | b'\r' | b'#'))
}

/// The offset of the next token, after white space and comments.
pub(super) fn skip_trivia(text: &str, mut offset: usize) -> usize {
    while offset < text.len() && ends_line(text, offset) {
        offset = next_line(text, offset);
    }
    skip_spaces(text, offset)
}

/// From the line end `end`, skips the comment lines that are indented past `column`. Such comments
/// belong to the entry above: a commented-out verb must not end up under a newly added RBAC rule.
pub(super) fn after_inner_comments(text: &str, mut end: usize, column: usize) -> usize {
    loop {
        let start = next_line(text, end);
        let first = skip_spaces(text, start);
        if !text[first..].starts_with('#') || first - start <= column {
            return end;
        }
        end = line_end(text, first);
    }
}

/// The offset after `indicator`, if that is the next token.
pub(super) fn after(indicator: char, text: &str, offset: usize) -> Option<usize> {
    let at = skip_trivia(text, offset);
    text[at..].starts_with(indicator).then_some(at + 1)
}

/// The offset of the next token that is neither an anchor nor a tag.
pub(super) fn skip_properties(text: &str, offset: usize) -> usize {
    let mut at = skip_trivia(text, offset);
    while text[at..].starts_with(['&', '!']) {
        let property = text[at..].find([' ', '\t', '\n', '\r']);
        at = skip_trivia(text, property.map_or(text.len(), |length| at + length));
    }
    at
}

/// A line and column, both counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// Converts byte offsets to positions. Offsets in ascending order take one pass over the text in
/// total.
#[derive(Debug)]
pub struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    position: Position,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            offset: 0,
            position: Position { line: 1, column: 1 },
        }
    }

    pub fn position(&mut self, offset: usize) -> Position {
        if offset < self.offset {
            *self = Self::new(self.text);
        }
        let mut passed = &self.text[self.offset..offset];
        if let Some(last_break) = passed.rfind(['\n', '\r']) {
            let rest = &self.text.as_bytes()[self.offset..];
            let all = |byte| memchr::memchr_iter(byte, passed.as_bytes());
            let lone_returns = all(b'\r').filter(|at| !rest[*at..].starts_with(b"\r\n"));
            self.position.line += all(b'\n').count() + lone_returns.count();
            self.position.column = 1;
            passed = &passed[last_break + 1..];
        }
        self.position.column += passed.trim_start_matches(BOM).chars().count();
        self.offset = offset;
        self.position
    }
}
