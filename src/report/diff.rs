//! A unified diff that `git apply` and `patch` take.

use std::fmt::Write;

use similar::TextDiff;

/// The diff of one file, as bytes: it has the encoding and the line ends of the file.
pub fn render(path: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    // Three lines could reach past `---` into a Secret. One is the least that git takes.
    let context = if memchr::memmem::find(old, b"Secret").is_some() {
        1
    } else {
        3
    };
    // To git only `\n` ends a line, so the lines are cut here.
    let [old, new] = [old, new].map(|it| {
        it.split_inclusive(|byte| *byte == b'\n')
            .collect::<Vec<_>>()
    });
    let mut output = format!("--- {}\n+++ {}\n", header('a', path), header('b', path)).into_bytes();
    let diff = TextDiff::from_slices(&old, &new);
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        output.extend(format!("{}\n", hunk.header()).bytes());
        for change in hunk.iter_changes() {
            output.extend(change.tag().to_string().bytes());
            output.extend(change.value());
            if !change.value().ends_with(b"\n") {
                output.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    output
}

/// A path as git writes it: ended by a tab if it has a space, and in C quotes if it has worse.
fn header(side: char, path: &str) -> String {
    let is_special =
        |character: char| character.is_ascii_control() || matches!(character, '"' | '\\');
    let path = format!("{side}/{}", path.trim_start_matches('/'));
    if !path.contains(is_special) {
        return if path.contains(' ') {
            path + "\t"
        } else {
            path
        };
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
