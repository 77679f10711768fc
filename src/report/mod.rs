//! Findings as text, one file a format. Names and messages hold users' text, and each format
//! makes sure that it stays text.

pub mod diff;
pub mod github;
pub mod json;
mod line;
pub(crate) mod results;
pub mod sarif;
mod summary;
pub mod text;

pub use summary::{Summary, count};

use crate::Finding;

/// `text` with control characters escaped, so that it can neither start a line nor drive a terminal.
pub fn printable(text: &str) -> String {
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

/// The message, after the object and field that it is about.
fn described(finding: &Finding) -> String {
    match &finding.subject {
        Some(subject) => format!("{subject}: {}", finding.message),
        None => finding.message.clone(),
    }
}
