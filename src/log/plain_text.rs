//! Undoes what terminals, editors and log viewers do to the text of a log.
//!
//! The hard part is a line break. A terminal puts one anywhere, even inside a word, while a mail
//! program or `fmt` puts one in place of a space. The lengths of the lines tell the two apart.

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex, bytes};

/// The length of the longest text that [`with_plain_quotes`] replaces.
pub(super) const LONGEST_ESCAPE: usize = "&amp;quot;".len();

/// Matches a double quote, a single quote or a space, as HTML, a word processor or JSON may write it.
static ESCAPE: LazyLock<bytes::Regex> = LazyLock::new(|| {
    let double = r"&(?:amp;)?(?:quot|#0?34|#x22);|\\u0022|\\x22|[“”„]|\\u201[cd]";
    let single = r"&(?:amp;)?(?:apos|#0?39|#x27);|\\u0027|\\x27|[‘’]|\\u201[89]";
    let space = r"&(?:amp;)?nbsp;|\\u00a0|\u{a0}";
    bytes::Regex::new(&format!("({double})|({single})|{space}")).expect("it is valid")
});

/// Matches a colour code, raw or escaped.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\x1b|\\u001b)\[[0-9;]*[A-Za-z]").expect("it is valid"));

/// Matches a line break with any indentation after it, and an escaped line break or tab.
static BREAK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\r?\n[ \t]*|\r|\\+[nrt]").expect("it is valid"));

/// CSV doubles each quote in a cell. Nothing else puts two quotes before a letter.
static DOUBLED_QUOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"""[A-Za-z]"#).expect("it is valid"));

pub(super) fn with_plain_quotes(text: &[u8]) -> Cow<'_, [u8]> {
    ESCAPE.replace_all(text, |escape: &bytes::Captures| {
        match (escape.get(1), escape.get(2)) {
            (Some(_), _) => "\"",
            (_, Some(_)) => "'",
            _ => " ",
        }
    })
}

/// The consecutive parts of one entry, each as one line without colours.
pub(super) fn plain_text<const N: usize>(parts: [&[u8]; N]) -> [String; N] {
    let parts = parts.map(|it| {
        COLOUR
            .replace_all(&String::from_utf8_lossy(it), "")
            .into_owned()
    });
    let whole = parts.concat();
    let is_csv = DOUBLED_QUOTE.is_match(&whole);
    let mut line_ends = are_line_ends_spaces(&whole).into_iter();
    parts.map(|part| {
        let line = BREAK.replace_all(&part, |found: &Captures| {
            let replaced_a_space = found[0].contains('\n') && line_ends.next() == Some(true);
            let is_space = replaced_a_space || !found[0].ends_with(['\r', '\n']);
            if is_space { " " } else { "" }
        });
        if is_csv {
            line.replace("\"\"", "\"")
        } else {
            line.into_owned()
        }
    })
}

/// For each line break, whether the break took the place of a space.
fn are_line_ends_spaces(text: &str) -> Vec<bool> {
    let length = |text: &str| text.chars().count();
    let first_word = |line: &str| length(line.split(' ').next().unwrap_or_default());
    let last_word = |line: &str| length(line.rsplit(' ').next().unwrap_or_default());
    let width = text.lines().map(length).max().unwrap_or_default();
    let breaks = text.lines().tuple_windows().collect_vec();
    // A line that had room for the next word was not wrapped at all.
    let wrapped = breaks
        .iter()
        .filter(|(line, next)| length(line) + first_word(next) >= width);
    let (full, short): (Vec<_>, Vec<&(&str, &str)>) = wrapped.partition(|it| length(it.0) == width);
    let wraps_at_words = short.len() > full.len();
    let is_space = |&(line, next): &(&str, &str)| {
        let is_inside_long_word =
            length(line) == width && last_word(line) + first_word(next) > width;
        wraps_at_words && !line.ends_with([' ', '-']) && !is_inside_long_word
    };
    breaks.iter().map(is_space).collect()
}
