//! The unified diff that `fix --diff` prints, in the form that `git apply` and `patch` take.

use std::fmt::Write;

use similar::{ChangeTag, TextDiff};

use super::secrets::SecretBytes;
use crate::yaml::Text;

/// The diff of one file, as bytes: it has the encoding and the line ends of the file. `None` if it
/// would show Secret data.
pub fn render(path: &str, old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    // A Secret may also be in a comment, where no parser finds it. So such a file gets one line
    // of context, which is the least that git takes.
    let mentions_secret = Text::lossy(old).as_str().contains("Secret");
    let context = if mentions_secret { 1 } else { 3 };
    let (old, new) = (DiffSide::of(old)?, DiffSide::of(new)?);
    let mut output = format!("--- {}\n+++ {}\n", header('a', path), header('b', path)).into_bytes();
    let diff = TextDiff::from_slices(&old.lines, &new.lines);
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        output.extend(format!("{}\n", hunk.header()).bytes());
        for change in hunk.iter_changes() {
            let is_secret = match change.tag() {
                ChangeTag::Insert => new.is_secret[change.new_index()?],
                ChangeTag::Equal | ChangeTag::Delete => old.is_secret[change.old_index()?],
            };
            if is_secret {
                return None;
            }
            output.extend(change.tag().to_string().bytes());
            output.extend(change.value());
            if !change.value().ends_with(b"\n") {
                output.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    Some(output)
}

/// A file's lines, and for each whether it has Secret data.
struct DiffSide<'a> {
    lines: Vec<&'a [u8]>,
    is_secret: Vec<bool>,
}

impl<'a> DiffSide<'a> {
    fn of(file: &'a [u8]) -> Option<Self> {
        let secrets = SecretBytes::of(file)?;
        // To git only `\n` ends a line, so the lines are cut here.
        let lines: Vec<_> = file.split_inclusive(|byte| *byte == b'\n').collect();
        let is_secret = lines.iter().scan(0, |end, line| {
            *end += line.len();
            Some(secrets.overlaps(&(*end - line.len()..*end)))
        });
        let is_secret = is_secret.collect();
        Some(Self { lines, is_secret })
    }
}

/// A path as git writes it: ended by a tab if it has a space, and quoted as in C if it has control
/// characters, quotes or backslashes.
fn header(side: char, path: &str) -> String {
    let is_special = |it: char| it.is_ascii_control() || matches!(it, '"' | '\\');
    let path = format!("{side}/{}", path.trim_start_matches('/'));
    if !path.contains(is_special) {
        let end = if path.contains(' ') { "\t" } else { "" };
        return path + end;
    }
    let mut quoted = String::from('"');
    for character in path.chars() {
        if is_special(character) {
            write!(quoted, "\\{:03o}", u32::from(character)).expect("a String takes any text");
        } else {
            quoted.push(character);
        }
    }
    quoted + "\""
}
