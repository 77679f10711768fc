//! Searches a log for phrases, and holds only about a mebibyte of the log in memory at a time.
//!
//! A terminal or a logger may break a phrase anywhere, with a line break, a colour code or an
//! escape. So `cannot set` becomes a regex that allows those between any two letters. In a
//! phrase, `"*"` stands for any name in quotes.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::entry::LogEntry;
use super::plain_text::{LONGEST_ESCAPE, with_plain_quotes};

/// How many bytes are read at a time.
const CHUNK: usize = 1 << 20;

/// How many bytes of an entry are kept on either side of a phrase.
const MAX_CONTEXT: usize = 8 << 10;

/// A longer line is taken as a whole entry, and not as a part of a wrapped one.
const MAX_WRAP_WIDTH: usize = 140;

/// How often a phrase is read in one entry. Helm, for one, lists an error for each object there.
const MAX_REPEATS: usize = 32;

/// The first bytes of each format in which logs are archived, and the program that unpacks it.
const COMPRESSED: [(&[u8], &str); 5] = [
    (b"\x1f\x8b\x08", "gzip -dc"),
    (b"\x28\xb5\x2f\xfd", "zstd -dc"),
    (b"\xfd7zXZ\0", "xz -dc"),
    (b"BZh91AY&SY", "bzip2 -dc"),
    (b"PK\x03\x04", "unzip -p"),
];

/// Matches what wrapping, quoting or colour may put between two letters of a phrase.
const GAP: &str = r"(?-u:[\s\\'\x22]|\\[nrt]|(?:\x1b|\\u001b)\[[0-9;]*m)*";

/// Matches the start of an entry: a brace, a time, a level, an event's type, or the first
/// words of an error from kubectl or Helm.
static ENTRY_START: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r#"\{"|\{\s*$|\[|- |[IWEF]\d{4} |\d{4}[-/]\d\d|\d\d:\d\d:|(?:time|ts|level)=|\S*\s+(?:Warning|Normal)\s"#;
    let errors = r#"Error from server|Error: [A-Z]|Warning: |The [A-Z]\w+ ""#;
    Regex::new(&format!(r"(?-u)\A(?:\x1b\[[0-9;]*m)*(?:{starts}|{errors})")).expect("it is valid")
});

pub struct Scanner {
    /// Matches any of the phrases.
    any: Regex,
    phrases: Vec<Phrase>,
}

struct Phrase {
    text: &'static str,
    /// Most phrases are not in a log, and their regexes are never compiled.
    regex: OnceCell<Regex>,
}

/// The last entry in which a phrase was found.
#[derive(Clone, Default)]
struct LastEntry {
    /// From the end of the entry before it to its own end.
    extent: Range<usize>,
    repeats: usize,
}

impl Phrase {
    fn pattern(&self) -> String {
        let spelled = |words: &str| {
            let letters = words.matches(|it| !matches!(it, ' ' | '"'));
            letters.map(regex::escape).join(GAP)
        };
        let any_name = format!(r#"{GAP}"(?-u:[^"]+)"{GAP}"#);
        self.text.split("\"*\"").map(spelled).join(&any_name)
    }

    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| compile(&self.pattern()))
    }

    fn is(&self, found: &[u8]) -> bool {
        let is_whole = |it: regex::bytes::Match| it.len() == found.len();
        found.first() == self.text.as_bytes().first()
            && self.regex().find(found).is_some_and(is_whole)
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the letters are escaped")
}

impl Scanner {
    pub fn new(phrases: impl Iterator<Item = &'static str>) -> Self {
        let phrases = phrases.unique().map(|text| Phrase {
            text,
            regex: OnceCell::new(),
        });
        let phrases = phrases.collect_vec();
        let any = compile(&phrases.iter().map(Phrase::pattern).join("|"));
        Self { any, phrases }
    }

    /// Calls `visit` with each phrase that is found, and the entry around it.
    pub fn scan(
        &self,
        mut log: impl Read,
        mut visit: impl FnMut(&str, &LogEntry),
    ) -> io::Result<()> {
        let mut window = Vec::with_capacity(CHUNK + 4 * MAX_CONTEXT);
        // `from` is where the search resumes.
        let (mut from, mut last_entries) = (0, vec![LastEntry::default(); self.phrases.len()]);
        loop {
            // The last read may have ended inside an escape.
            let fresh = window.len().saturating_sub(LONGEST_ESCAPE);
            let is_last = log.by_ref().take(CHUNK as u64).read_to_end(&mut window)? < CHUNK;
            if fresh == 0 {
                refuse_compressed(&window)?;
            }
            if let Cow::Owned(plain) = with_plain_quotes(&window[fresh..]) {
                window.splice(fresh.., plain);
            }
            // A match that starts past `limit` waits for the next read, as its entry may be cut off.
            let limit = window.len() - if is_last { 0 } else { 2 * MAX_CONTEXT };
            while let Some(found) = self.any.find_at(&window, from)
                && found.start() < limit
            {
                from = found.end();
                let mut phrases = self.phrases.iter().zip(&mut last_entries);
                if let Some((phrase, last)) = phrases.find(|(it, _)| it.is(found.as_bytes()))
                    && let Some(entry) = last.advance(&window, phrase, found.range())
                {
                    visit(phrase.text, &entry);
                }
            }
            if is_last {
                return Ok(());
            }
            let consumed = limit - 2 * MAX_CONTEXT;
            window.drain(..consumed);
            from = from.max(limit) - consumed;
            for LastEntry { extent, .. } in &mut last_entries {
                *extent =
                    extent.start.saturating_sub(consumed)..extent.end.saturating_sub(consumed);
            }
        }
    }
}

fn refuse_compressed(log: &[u8]) -> io::Result<()> {
    match COMPRESSED.iter().find(|(start, _)| log.starts_with(start)) {
        Some((_, program)) => Err(io::Error::other(format!(
            "the log is compressed; unpack it with `{program} FILE | krm-mend diagnose`"
        ))),
        None => Ok(()),
    }
}

impl LastEntry {
    /// Moves on to the entry in which `phrase` was `found`. `None` if that was read too often.
    fn advance<'l>(
        &mut self,
        log: &'l [u8],
        phrase: &Phrase,
        found: Range<usize>,
    ) -> Option<LogEntry<'l>> {
        if found.start >= self.extent.end {
            (self.extent.start, self.repeats) = (self.extent.end, 0);
        }
        self.repeats += 1;
        if self.repeats > MAX_REPEATS {
            return None;
        }
        let near = &log[..log.len().min(found.end + MAX_CONTEXT)];
        let next = phrase.regex().find_at(near, found.end);
        let bounds = self.extent.start..next.map_or(log.len(), |it| it.start());
        let Range { start, end } = entry_range(log, &found, &bounds);
        self.extent.end = end;
        let (first, last) = (
            start.saturating_sub(MAX_CONTEXT),
            log.len().min(end + MAX_CONTEXT),
        );
        let parts = [
            first..start,
            start..found.start,
            found.start..end,
            end..last,
        ];
        let earlier = &log[first.max(bounds.start)..start];
        Some(LogEntry::new(parts.map(|it| &log[it]), earlier))
    }
}

/// Finds the lines of the entry around a phrase. `bounds` runs from the end of the phrase's previous
/// entry to the phrase's next place, whose line is left to that entry.
fn entry_range(log: &[u8], phrase: &Range<usize>, bounds: &Range<usize>) -> Range<usize> {
    let first = bounds.start.max(phrase.start.saturating_sub(MAX_CONTEXT));
    let last = log.len().min(phrase.end + MAX_CONTEXT);
    let start_of =
        |at: usize| memchr::memrchr(b'\n', &log[first..at]).map_or(first, |it| first + it + 1);
    let end_of = |at: usize| memchr::memchr(b'\n', &log[at..last]).map_or(last, |it| at + it);
    let is_value =
        |at: usize| log[at..].starts_with(b"{") && log[first..at].trim_ascii_end().ends_with(b":");
    let starts_entry = |at: usize| ENTRY_START.is_match(&log[at..end_of(at)]) && !is_value(at);
    let is_indented = |line: &[u8]| line.starts_with(b" ") || line.starts_with(b"\t");
    let may_be_wrapped = |line: &[u8]| line.len() <= MAX_WRAP_WIDTH || is_indented(line);

    let (mut start, mut end) = (start_of(phrase.start), end_of(phrase.end));
    let is_wrapped = may_be_wrapped(&log[start..end_of(phrase.start)]);
    let mut entry_start = start;
    while entry_start > first && !starts_entry(entry_start) {
        entry_start = start_of(entry_start - 1);
    }
    // A JSON record goes on until its braces close, however long its lines are.
    if is_wrapped || (starts_entry(entry_start) && open_braces(&log[entry_start..start]) > 0) {
        start = entry_start;
    }
    let mut open = open_braces(&log[start..end]);
    while end < last {
        let next_end = end_of(end + 1);
        let line = &log[end + 1..next_end];
        let goes_on = open > 0 || (is_wrapped && may_be_wrapped(line));
        if next_end > bounds.end || !goes_on || starts_entry(end + 1) {
            break;
        }
        (end, open) = (next_end, open + open_braces(line));
    }
    start..end
}

fn open_braces(text: &[u8]) -> isize {
    let braces = memchr::memchr2_iter(b'{', b'}', text);
    braces.map(|at| if text[at] == b'{' { 1 } else { -1 }).sum()
}
