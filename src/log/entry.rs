//! The log entry in which a phrase was found, with colours and line breaks removed.
//!
//! Loggers write fields in many ways. [`LogEntry::values`] reads `kind=Widget`, `"kind": "Widget"`
//! and JSON that is escaped inside other JSON alike.

use std::cell::OnceCell;
use std::ops::Range;

use itertools::Itertools;

use super::plain_text::plain_text;

pub struct LogEntry<'l> {
    text: String,
    phrase_start: usize,
    /// The few kilobytes of the log before this entry.
    preceding: &'l [u8],
    /// The end of `preceding`, after any other entry with the same phrase.
    earlier: &'l [u8],
    /// The few kilobytes of the log after this entry.
    following: &'l [u8],
    fields: OnceCell<Vec<Pair>>,
    without_spaces: OnceCell<String>,
}

/// The position of a `key=value` or `"key": "value"`, without any quotes and escapes.
struct Pair {
    key: Range<usize>,
    value: Range<usize>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_' | b'/')
}

fn pairs(text: &str) -> Vec<Pair> {
    let bytes = text.as_bytes();
    let skip_back = |end: usize, skips: fn(u8) -> bool| {
        end - bytes[..end]
            .iter()
            .rev()
            .take_while(|it| skips(**it))
            .count()
    };
    let skip_forward = |start: usize, skips: fn(u8) -> bool| {
        start + bytes[start..].iter().take_while(|it| skips(**it)).count()
    };
    let pairs = memchr::memchr2_iter(b':', b'=', bytes).filter_map(|separator| {
        let end = skip_back(separator, |it| matches!(it, b'"' | b'\'' | b'\\'));
        let mut key = skip_back(end, is_word)..end;
        // A key in quotes may have two words, as `"reconciler kind"` has.
        if end < separator && bytes[..key.start].ends_with(b" ") {
            let first_word = skip_back(key.start - 1, is_word);
            if bytes[..first_word].ends_with(b"\"") {
                key.start = first_word;
            }
        }
        let quote = skip_forward(separator + 1, |it| matches!(it, b' ' | b'\\'));
        let start = quote + usize::from(matches!(bytes.get(quote), Some(b'"' | b'\'')));
        let value = start..skip_forward(start, is_word);
        // A value that has no closing quote before the end of the text was cut short.
        let is_cut = value.end == bytes.len() && bytes[..start].ends_with(b"\"");
        (!is_cut).then_some(Pair { key, value })
    });
    pairs.collect()
}

impl<'l> LogEntry<'l> {
    /// The entry is `head` and then `tail`, which starts with the phrase.
    pub(super) fn new(
        [preceding, head, tail, following]: [&'l [u8]; 4],
        earlier: &'l [u8],
    ) -> Self {
        let [head, tail] = plain_text([head, tail]);
        Self {
            phrase_start: head.len(),
            text: head + &tail,
            preceding,
            earlier,
            following,
            fields: OnceCell::new(),
            without_spaces: OnceCell::new(),
        }
    }

    /// The text before the phrase.
    pub fn before(&self) -> &str {
        &self.text[..self.phrase_start]
    }

    /// The phrase and the text after it.
    pub fn after(&self) -> &str {
        &self.text[self.phrase_start..]
    }

    /// The few kilobytes of the log before this entry, for an error that spans several entries.
    pub fn preceding_text(&self) -> String {
        plain_text([self.preceding]).concat()
    }

    /// The few kilobytes of the log after this entry, likewise.
    pub fn following_text(&self) -> String {
        plain_text([self.following]).concat()
    }

    /// Spaces are ignored, as one may have been lost where a line was wrapped.
    pub fn has(&self, part: &str) -> bool {
        let text = (self.without_spaces).get_or_init(|| self.text.replace(' ', ""));
        text.contains(&part.replace(' ', ""))
    }

    /// Splits a text into names and paths, and drops quotes and other punctuation.
    pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
        let words = text.split(|it: char| !u8::try_from(it).is_ok_and(is_word));
        words.filter(|word| !word.is_empty())
    }

    /// The values of these keys, each with its offset, the nearest to the phrase first. Case, spaces
    /// and a prefix are ignored: `reconcilerKind` also matches `"reconciler kind"`, and `kind` also
    /// matches `object/Kind`.
    pub fn pairs(&self, keys: &[&str]) -> impl Iterator<Item = (&str, usize)> + use<'_> {
        let is_wanted = |pair: &&Pair| {
            let key = self.text[pair.key.clone()].rsplit('/').next().unwrap_or("");
            let (first, second) = key.split_once(' ').unwrap_or((key, ""));
            let mut halves = keys
                .iter()
                .filter_map(|it| it.split_at_checked(first.len()));
            halves.any(|(a, b)| a.eq_ignore_ascii_case(first) && b.eq_ignore_ascii_case(second))
        };
        let fields = self.fields.get_or_init(|| pairs(&self.text));
        let wanted = fields.iter().filter(is_wanted);
        let found = wanted.map(|it| (&self.text[it.value.clone()], it.value.start));
        found.sorted_by_key(|(_, start)| start.abs_diff(self.phrase_start))
    }

    pub fn values(&self, keys: &[&str]) -> impl Iterator<Item = &str> + use<'_> {
        self.pairs(keys).map(|(value, _)| value)
    }

    /// The keys that have this value, in the entry or shortly before it.
    pub fn keys_of(&self, value: &str) -> Vec<String> {
        let earlier = memchr::memmem::find(self.earlier, value.as_bytes())
            .map(|_| String::from_utf8_lossy(self.earlier));
        let texts = earlier.as_deref().into_iter().chain([&*self.text]);
        let keys = texts.flat_map(|text| {
            let pairs = pairs(text)
                .into_iter()
                .filter(|it| text[it.value.clone()] == *value);
            pairs.map(|it| text[it.key].to_owned())
        });
        keys.collect()
    }
}
