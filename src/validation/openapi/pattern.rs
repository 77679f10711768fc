//! Compiles a schema's `pattern`, which is in Go's syntax, with Rust's `regex`.
//!
//! The two agree on nearly everything. But in Go `\w`, `\d`, `\s` and `\b` know only ASCII, and `[`,
//! `&&` and `~~` are plain characters inside a class.

use regex::Regex;

/// `None` if Rust has no sure equivalent. Such a pattern is not checked.
pub(super) fn compile(pattern: &str) -> Option<Regex> {
    let (mut translated, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(first) = rest.chars().next() {
        let (mut length, mut replacement) = (first.len_utf8(), None);
        match first {
            '\\' => {
                let escaped = rest[1..].chars().next()?;
                length += escaped.len_utf8();
                replacement = escape(escaped, in_class);
            }
            '[' if !in_class => {
                in_class = true;
                // A bracket is a plain character at the start of a class.
                let starts = ["[^]", "[]", "["];
                length = starts.iter().find(|it| rest.starts_with(**it))?.len();
            }
            '[' if rest.starts_with("[:") => length = rest.find(":]")? + 2,
            '[' | '&' | '~' if in_class => replacement = Some(format!("\\{first}")),
            '-' if in_class && rest.starts_with("--") => return None,
            ']' => in_class = false,
            _ => {}
        }
        translated += replacement.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    Regex::new(&translated).ok()
}

/// The replacement for a backslash and `letter`, if Rust would read those differently.
fn escape(letter: char, in_class: bool) -> Option<String> {
    let name = match letter {
        'd' | 'D' => "digit",
        's' | 'S' => "space",
        'w' | 'W' => "word",
        'b' | 'B' => return Some(format!("(?-u:\\{letter})")),
        '<' | '>' => return Some(letter.to_string()),
        _ => return None,
    };
    let not = if letter.is_ascii_uppercase() { "^" } else { "" };
    let class = format!("[:{not}{name}:]");
    Some(if in_class {
        class
    } else {
        format!("[{class}]")
    })
}
