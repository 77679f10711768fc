//! Searches a log for phrases, and holds only about a mebibyte of the log in memory at a time.
//!
//! A terminal or a logger may break a phrase anywhere, with a line break, a colour code or an
//! escape. So `cannot set` becomes a regex that allows those between any two letters.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::entry::LogEntry;

/// How many bytes are read at a time.
const CHUNK: usize = 1 << 20;

/// How many bytes of an entry are kept on either side of a phrase.
const MAX_CONTEXT: usize = 8 << 10;

/// A longer line is taken as a whole entry, and not as a part of a wrapped one.
const MAX_WRAP_WIDTH: usize = 140;

/// Matches what wrapping, quoting or colour may put between two letters of a phrase.
const GAP: &str = r"(?-u:[\s\\'\x22]|\\[nrt]|(?:\x1b|\\u001b)\[[0-9;]*m)*";

/// Matches the start of an entry: a brace, a time, a level, or an event's type.
static ENTRY_START: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r#"\{"|\{\s*$|\[|- |[IWEF]\d{4} |\d{4}[-/]\d\d|\d\d:\d\d:|(?:time|ts|level)=|\S*\s+(?:Warning|Normal)\s"#;
    Regex::new(&format!(r"(?-u)\A(?:\x1b\[[0-9;]*m)*(?:{starts})")).expect("it is valid")
});

/// A log that was copied from a web page has these for spaces.
static NO_BREAK_SPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("\u{a0}").expect("it is valid"));

pub struct Scanner {
    /// Matches any of the phrases.
    any: Regex,
    /// One regex for each phrase, to tell which one `any` matched.
    each: Vec<Regex>,
}

impl Scanner {
    pub fn new<'p>(phrases: impl Iterator<Item = &'p str>) -> Self {
        let pattern = |phrase: &str| {
            let letters = phrase.matches(|it| !matches!(it, ' ' | '"'));
            letters.map(regex::escape).join(GAP)
        };
        let patterns = phrases.map(pattern).collect_vec();
        let compile = |it: String| Regex::new(&it).expect("the letters are escaped");
        let any = compile(patterns.join("|"));
        let anchored = patterns.iter().map(|it| format!(r"\A{it}"));
        let each = anchored.map(compile).collect();
        Self { any, each }
    }

    /// Calls `visit` with a phrase's index, once for each entry that contains the phrase.
    pub fn scan(
        &self,
        mut log: impl Read,
        mut visit: impl FnMut(usize, &LogEntry),
    ) -> io::Result<()> {
        let mut window = Vec::with_capacity(CHUNK + 4 * MAX_CONTEXT);
        // `from` is where the search resumes. `entry_ends` has, for each phrase, the end of the last
        // entry in which the phrase was found.
        let (mut from, mut entry_ends) = (0, vec![0; self.each.len()]);
        loop {
            // The last read may have ended inside a character.
            let fresh = window.len().saturating_sub(1);
            let is_last = log.by_ref().take(CHUNK as u64).read_to_end(&mut window)? < CHUNK;
            if let Cow::Owned(plain) = NO_BREAK_SPACE.replace_all(&window[fresh..], b" ") {
                window.splice(fresh.., plain);
            }
            // A match that starts past `limit` waits for the next read, as its entry may be cut off.
            let limit = window.len() - if is_last { 0 } else { 2 * MAX_CONTEXT };
            let mut next = self.any.find_at(&window, from);
            while let Some(found) = next.filter(|it| it.start() < limit) {
                from = found.end();
                next = self.any.find_at(&window, from);
                let is_found = |phrase: &Regex| phrase.is_match(found.as_bytes());
                let phrase = self.each.iter().position(is_found);
                if let Some(phrase) = phrase.filter(|it| entry_ends[*it] <= found.start()) {
                    let bounds = entry_ends[phrase]..next.map_or(window.len(), |it| it.start());
                    let Range { start, end } = entry_range(&window, found.range(), &bounds);
                    let first = start.saturating_sub(MAX_CONTEXT);
                    let earlier = &window[first.max(bounds.start)..start];
                    let (head, tail) = window[start..end].split_at(found.start() - start);
                    let entry = LogEntry::new(&window[first..start], earlier, head, tail);
                    visit(phrase, &entry);
                    entry_ends[phrase] = end;
                }
            }
            if is_last {
                return Ok(());
            }
            let consumed = limit - 2 * MAX_CONTEXT;
            window.drain(..consumed);
            from = from.max(limit) - consumed;
            for end in &mut entry_ends {
                *end = end.saturating_sub(consumed);
            }
        }
    }
}

/// Finds the lines of the entry around a phrase. `bounds` runs from the end of the previous entry to
/// the start of the next phrase. The line of the next phrase is left to that phrase's entry.
fn entry_range(log: &[u8], phrase: Range<usize>, bounds: &Range<usize>) -> Range<usize> {
    let first = bounds.start.max(phrase.start.saturating_sub(MAX_CONTEXT));
    let last = log.len().min(phrase.end + MAX_CONTEXT);
    let start_of =
        |at: usize| memchr::memrchr(b'\n', &log[first..at]).map_or(first, |it| first + it + 1);
    let end_of = |at: usize| memchr::memchr(b'\n', &log[at..last]).map_or(last, |it| at + it);
    let is_indented = |line: &[u8]| line.starts_with(b" ") || line.starts_with(b"\t");
    let may_be_wrapped = |line: &[u8]| line.len() <= MAX_WRAP_WIDTH || is_indented(line);

    let (mut start, mut end) = (start_of(phrase.start), end_of(phrase.end));
    if !may_be_wrapped(&log[start..end_of(phrase.start)]) {
        return start..end;
    }
    while start > first && !ENTRY_START.is_match(&log[start..end_of(start)]) {
        start = start_of(start - 1);
    }
    while end < last {
        let next_end = end_of(end + 1);
        let line = &log[end + 1..next_end];
        if next_end > bounds.end || !may_be_wrapped(line) || ENTRY_START.is_match(line) {
            break;
        }
        end = next_end;
    }
    start..end
}
