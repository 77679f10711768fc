//! One entry of a log, as plain text on one line.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A colour code, raw or escaped; a fold before an indented line; any other line break.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\x1b|\\u001b)\[[0-9;]*[A-Za-z]|\r?\n[ \t]+|[\r\n]").expect("it is valid")
});

pub struct LogEntry<'l> {
    text: String,
    /// Where the phrase starts in `text`.
    at: usize,
    /// The end of what came before the entry.
    earlier: &'l [u8],
    fields: OnceCell<Vec<Pair>>,
}

/// `key=value` or `"key": "value"`, however it is quoted and escaped.
struct Pair {
    key: Range<usize>,
    value: Range<usize>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_' | b'/')
}

fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if memchr::memchr3(b'\n', b'\r', b'[', bytes).is_none() {
        return text.into_owned();
    }
    // A terminal wraps anywhere, even in a word. A program that folds at a space indents.
    let unfolded = NOISE.replace_all(&text, |it: &regex::Captures| {
        if it[0].ends_with([' ', '\t']) {
            " "
        } else {
            ""
        }
    });
    Cow::into_owned(unfolded)
}

fn pairs(text: &str) -> Vec<Pair> {
    let bytes = text.as_bytes();
    let back = |end: usize, skips: fn(u8) -> bool| {
        bytes[..end]
            .iter()
            .rposition(|it| !skips(*it))
            .map_or(0, |at| at + 1)
    };
    let on = |start: usize, skips: fn(u8) -> bool| {
        start + bytes[start..].iter().take_while(|it| skips(**it)).count()
    };
    let pairs = memchr::memchr2_iter(b':', b'=', bytes).map(|separator| {
        let end = back(separator, |it| matches!(it, b'"' | b'\\'));
        let mut start = back(end, is_word);
        // A key in quotes may have a space.
        if end < separator && bytes[..start].ends_with(b" ") {
            let wider = back(start - 1, is_word);
            start = if bytes[..wider].ends_with(b"\"") {
                wider
            } else {
                start
            };
        }
        let quote = on(separator + 1, |it| matches!(it, b' ' | b'\\'));
        let value = quote + usize::from(matches!(bytes.get(quote), Some(b'"' | b'\'')));
        Pair {
            key: start..end,
            value: value..on(value, is_word),
        }
    });
    // A value that runs to the end, and has no closing quote, was cut short.
    let is_cut =
        |it: &Pair| it.value.end == bytes.len() && bytes[..it.value.start].ends_with(b"\"");
    pairs.filter(|it| !is_cut(it)).collect()
}

impl<'l> LogEntry<'l> {
    /// The entry is `head` and then `tail`, which starts with the phrase.
    pub(super) fn new(earlier: &'l [u8], head: &[u8], tail: &[u8]) -> Self {
        let head = plain(head);
        Self {
            at: head.len(),
            text: head + &plain(tail),
            earlier,
            fields: OnceCell::new(),
        }
    }

    pub fn before(&self) -> &str {
        &self.text[..self.at]
    }

    /// From the phrase on.
    pub fn after(&self) -> &str {
        &self.text[self.at..]
    }

    pub fn has(&self, part: &str) -> bool {
        memchr::memmem::find(self.text.as_bytes(), part.as_bytes()).is_some()
    }

    /// The names and paths in a text, without its quotes and punctuation.
    pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
        let words = text.split(|it: char| !u8::try_from(it).is_ok_and(is_word));
        words.filter(|word| !word.is_empty())
    }

    /// The values of these keys, each with where it is, the nearest to the phrase first. A key
    /// matches in any case, with or without a space, and after any `prefix/`.
    pub fn pairs(&self, keys: &[&str]) -> impl Iterator<Item = (&str, usize)> + use<'_> {
        let is_wanted = |pair: &&Pair| {
            let key = &self.text.as_bytes()[pair.key.clone()];
            let key = key.rsplit(|it| *it == b'/').next().unwrap_or_default();
            let letters = key
                .iter()
                .filter(|it| **it != b' ')
                .map(u8::to_ascii_lowercase);
            let is = |it: &&str| {
                key.len() >= it.len()
                    && letters
                        .clone()
                        .eq(it.bytes().map(|it| it.to_ascii_lowercase()))
            };
            keys.iter().any(is)
        };
        let fields = self
            .fields
            .get_or_init(|| pairs(&self.text))
            .iter()
            .filter(is_wanted);
        let mut found: Vec<_> = fields
            .map(|it| (&self.text[it.value.clone()], it.value.start))
            .collect();
        found.sort_by_key(|(_, start)| start.abs_diff(self.at));
        found.into_iter()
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
