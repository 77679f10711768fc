//! Helpers for writing messages.

use std::fmt::Display;

use itertools::Itertools;

/// `text` with control characters escaped, so that a name from the input can neither start a new
/// line nor drive a terminal.
pub fn printable(text: &str) -> String {
    if text.is_ascii()
        && !text
            .bytes()
            .fold(false, |any, it| any | it.is_ascii_control())
    {
        return text.to_owned();
    }
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                printable.extend(character.escape_unicode());
            }
            _ if character.is_control() => printable.extend(character.escape_default()),
            _ => printable.push(character),
        }
    }
    printable
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How many things of one kind a finding names before it counts the rest.
pub const MOST_LISTED: usize = 12;

/// `a, b, c`; or the first [`MOST_LISTED`] and `and 3 more`, so that a finding stays readable.
pub fn join_truncated(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(MOST_LISTED).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list(items: &[impl Display]) -> String {
    list(items, "and")
}

/// `a`, `a or b`, `a, b or c`.
pub fn or_list(items: &[impl Display]) -> String {
    list(items, "or")
}

fn list(items: &[impl Display], conjunction: &str) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => {
            format!("{} {conjunction} {last}", first.iter().join(", "))
        }
        _ => items.iter().join(""),
    }
}

/// Joins the parts that are there, and are not empty.
pub fn sentences<'a>(parts: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let parts = parts.into_iter().flatten().filter(|it| !it.is_empty());
    parts.collect_vec().join(" ")
}

/// A file or folder as one word of a command, which must not take it for a flag.
pub fn shell_path(path: &str) -> String {
    match path {
        "" => ".".to_owned(),
        _ if path.starts_with('-') => shell_word(&format!("./{path}")),
        _ => shell_word(path),
    }
}

/// `text` as one word of a command that the user may paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._-=,:".contains(it);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
