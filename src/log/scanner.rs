//! Searches a log through a window of fixed size.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::entry::LogEntry;

/// How much is read at a time.
const CHUNK: usize = 1 << 20;

/// How far an entry may reach on either side of a phrase.
const REACH: usize = 8 << 10;

/// A longer line is no piece of a folded entry.
const WIDEST_FOLD: usize = 140;

/// What a fold or a colour may put between two letters.
const GAP: &str = r"(?-u:[\s\\'\x22]|\\[nrt]|(?:\x1b|\\u001b)\[[0-9;]*m)*";

/// How loggers and tables start an entry: a brace, a time, a level, or an event's type.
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
    each: Vec<Regex>,
}

impl Scanner {
    pub fn new<'p>(phrases: impl Iterator<Item = &'p str>) -> Self {
        let patterns = phrases.map(|phrase| {
            let letters = phrase.chars().filter(|it| !matches!(it, ' ' | '"'));
            let letters: Vec<_> = letters
                .map(|it| regex::escape(it.encode_utf8(&mut [0; 4])))
                .collect();
            letters.join(GAP)
        });
        let patterns: Vec<_> = patterns.collect();
        let compile = |it: &String| Regex::new(it).expect("the letters are escaped");
        Self {
            any: compile(&patterns.join("|")),
            each: patterns
                .iter()
                .map(|it| compile(&format!(r"\A{it}")))
                .collect(),
        }
    }

    /// Calls `visit` with the index of each phrase that is found, once for each entry that has it.
    pub fn scan(
        &self,
        mut log: impl Read,
        mut visit: impl FnMut(usize, &LogEntry),
    ) -> io::Result<()> {
        let mut window = Vec::with_capacity(CHUNK + 4 * REACH);
        // Where the search goes on, and for each phrase the end of the last entry that had it.
        let (mut from, mut done) = (0, vec![0; self.each.len()]);
        loop {
            // The last read may have ended inside a character.
            let fresh = window.len().saturating_sub(1);
            let is_last = log.by_ref().take(CHUNK as u64).read_to_end(&mut window)? < CHUNK;
            if let Cow::Owned(plain) = NO_BREAK_SPACE.replace_all(&window[fresh..], b" ") {
                window.splice(fresh.., plain);
            }
            // What starts past this waits until its entry can be seen whole.
            let limit = if is_last {
                window.len()
            } else {
                window.len() - 2 * REACH
            };
            let mut next = self.any.find_at(&window, from);
            while let Some(found) = next.filter(|it| it.start() < limit) {
                from = found.end();
                next = self.any.find_at(&window, from);
                let phrase = self
                    .each
                    .iter()
                    .position(|it| it.is_match(found.as_bytes()));
                if let Some(phrase) = phrase.filter(|it| done[*it] <= found.start()) {
                    let bounds = done[phrase]..next.map_or(window.len(), |it| it.start());
                    let entry = entry(&window, found.range(), &bounds);
                    let earlier = bounds.start.max(entry.start.saturating_sub(REACH))..entry.start;
                    let (head, tail) = (entry.start..found.start(), found.start()..entry.end);
                    visit(
                        phrase,
                        &LogEntry::new(&window[earlier], &window[head], &window[tail]),
                    );
                    done[phrase] = entry.end;
                }
            }
            if is_last {
                return Ok(());
            }
            let passed = limit - 2 * REACH;
            window.drain(..passed);
            from = from.max(limit) - passed;
            for end in &mut done {
                *end = end.saturating_sub(passed);
            }
        }
    }
}

/// The lines of the entry that has a phrase. They start within `bounds`, and leave the line of its
/// end, which has the next phrase, to that one's entry.
fn entry(log: &[u8], phrase: Range<usize>, bounds: &Range<usize>) -> Range<usize> {
    let first = bounds.start.max(phrase.start.saturating_sub(REACH));
    let last = log.len().min(phrase.end + REACH);
    let start_of =
        |at: usize| memchr::memrchr(b'\n', &log[first..at]).map_or(first, |it| first + it + 1);
    let end_of = |at: usize| memchr::memchr(b'\n', &log[at..last]).map_or(last, |it| at + it);
    let is_indented = |line: &[u8]| line.starts_with(b" ") || line.starts_with(b"\t");
    let may_be_piece = |line: &[u8]| line.len() <= WIDEST_FOLD || is_indented(line);

    let (mut start, mut end) = (start_of(phrase.start), end_of(phrase.end));
    if !may_be_piece(&log[start..end_of(phrase.start)]) {
        return start..end;
    }
    while start > first && !ENTRY_START.is_match(&log[start..end_of(start)]) {
        start = start_of(start - 1);
    }
    while end < last {
        let below = end + 1..end_of(end + 1);
        if below.end > bounds.end
            || !may_be_piece(&log[below.clone()])
            || ENTRY_START.is_match(&log[below.clone()])
        {
            break;
        }
        end = below.end;
    }
    start..end
}
