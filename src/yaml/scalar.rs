//! Resolves the type of an unquoted scalar as kubectl does. kubectl's parser follows YAML 1.1, so
//! `no` is false and `0644` is 420.

use std::fmt::Write;

use serde_json::Number;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
}

pub(super) fn resolve(text: &str) -> Scalar<'_> {
    match text {
        _ if is_null(text) => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Scalar::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Scalar::Bool(false)
        }
        _ => number(text).map_or(Scalar::String(text), Scalar::Number),
    }
}

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|first| matches!(first, '0'..='9' | '+' | '-' | '.')) {
        return None;
    }
    if text.contains('_') {
        return number(&text.replace('_', ""));
    }
    integer(text).or_else(|| {
        let float: f64 = text.parse().ok()?;
        // Go writes a whole float as an integer: `1e3` becomes `1000`, not `1000.0`.
        let reparsed = float.to_string().parse().ok();
        reparsed.or_else(|| Number::from_f64(float))
    })
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Number::from_i128(sign * magnitude)
}

/// Whether `text` needs no quotes: every YAML parser reads it as the same string, in any context.
pub(super) fn is_safe_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./+=".contains(&byte))
        && matches!(resolve(text), Scalar::String(_))
}

/// Whether `text` needs no other quotes than `model`, which stands in the same place. Some parsers
/// refuse the `:` of an unquoted `--image=app:1` in flow style, but not one that has read `model`.
pub(super) fn is_safe_like(text: &str, model: &str) -> bool {
    let name = text.strip_prefix("--").filter(|_| model.starts_with("--"));
    let marks = [':', '@'].into_iter().filter(|it| model.contains(*it));
    let without_marks = name
        .unwrap_or(text)
        .replace(&*marks.collect::<Vec<_>>(), "/");
    without_marks != text && !text.ends_with(':') && is_safe_plain(&without_marks)
}

/// Makes JSON text valid as YAML too, by escaping the characters that YAML forbids or reads as line
/// breaks.
pub fn escape_controls(json: &str) -> String {
    const MISREAD: [char; 5] = ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'];
    let mut quoted = String::new();
    for character in json.chars() {
        if matches!(character, '\u{7f}'..='\u{9f}') || MISREAD.contains(&character) {
            write!(quoted, "\\u{:04x}", u32::from(character)).expect("a String takes any text");
        } else {
            quoted.push(character);
        }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_kubectl_reads() {
        let integer = |value: i64| Scalar::Number(value.into());
        for (text, value) in [
            ("on", Scalar::Bool(true)),
            ("N", Scalar::Bool(false)),
            ("oN", Scalar::String("oN")),
            ("~", Scalar::Null),
            ("0644", integer(420)),
            ("089", integer(89)),
            ("-0x1f", integer(-31)),
            ("1_000", integer(1000)),
            ("1e3", integer(1000)),
            ("1.30", Scalar::Number(Number::from_f64(1.3).unwrap())),
            ("1.30.4", Scalar::String("1.30.4")),
            ("+inf", Scalar::String("+inf")),
            ("-", Scalar::String("-")),
        ] {
            assert_eq!(resolve(text), value, "{text}");
        }
    }

    #[test]
    fn a_mark_is_safe_where_the_old_value_had_it() {
        assert!(is_safe_like(
            "--image=b.io/app:1@sha256:0",
            "--image=app:1@sha256:0"
        ));
        for text in ["app:", "app: 1", ":app", "app@1", "--app:1", "1:30"] {
            assert!(!is_safe_like(text, "old:1"), "{text}");
        }
    }

    #[test]
    fn anything_doubtful_needs_quotes() {
        for text in [
            "",
            "on",
            "Null",
            "1e3",
            "1:30",
            "2001-01-01",
            "a: b",
            "a,b",
            "*",
            "<<",
        ] {
            assert!(!is_safe_plain(text), "{text}");
        }
        assert!(is_safe_plain("widgets/finalizers") && is_safe_plain("Cg=="));
    }
}
