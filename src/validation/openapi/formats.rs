//! The syntax of strings that the API server parses: quantities, base64, and the formats that a
//! CRD's schema may name.
//!
//! Go's parsers have quirks, and differ between versions. Each function here accepts all that any
//! of them accepts, and perhaps a little more, so that a refusal is certain.

use crate::validation::format::{parse_cidr, parse_ip};
use crate::validation::quantity;

/// Whether `text` may be of a schema's `format`. The server ignores a format that it does not know.
pub(super) fn matches(format: &str, text: &str) -> bool {
    match &*format.replace('-', "") {
        "byte" => is_base64(text),
        "cidr" => parse_cidr(text).is_some(),
        "date" => is_date(text),
        "datetime" => is_date_time(text),
        "duration" => text == "0" || has_number_and_unit(text),
        "email" => text.contains('@'),
        "hostname" => !text.is_empty() && !text.contains([' ', '/', ':', '_', '*', '@']),
        "ipv4" => parse_ip(text).is_some() && text.contains('.'),
        "ipv6" => parse_ip(text).is_some() && text.contains(':'),
        "mac" => hex_digits(text, &[':', '-', '.']).is_some_and(|it| matches!(it, 12 | 16 | 40)),
        "uri" => text == "*" || text.starts_with('/') || text.contains(':'),
        "uuid" | "uuid3" | "uuid4" | "uuid5" => hex_digits(text, &['-']) == Some(32),
        _ => true,
    }
}

/// Go requires the padding, and skips line breaks.
pub(super) fn is_base64(text: &str) -> bool {
    let (mut digits, mut padding) = (0_usize, 0);
    for byte in text.bytes() {
        match byte {
            b'\r' | b'\n' => {}
            b'=' => padding += 1,
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | b'/' if padding == 0 => digits += 1,
            _ => return false,
        }
    }
    padding <= 2 && (digits + padding).is_multiple_of(4)
}

/// The server takes a suffix without a number, such as `Mi`, for zero.
pub(super) fn is_quantity(text: &str) -> bool {
    let text = text.trim();
    let is_digit = |it: char| it.is_ascii_digit();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let fraction = unsigned.trim_start_matches(is_digit);
    let suffix = fraction.strip_prefix('.').unwrap_or(fraction);
    let suffix = suffix.trim_start_matches(is_digit);
    !text.is_empty() && quantity::scale(suffix).is_some()
}

/// RFC 3339, as in `2006-01-02T15:04:05.999+01:00`.
pub(super) fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, rest)| {
        let time = rest.split(['.', ',', '+', '-', 'Z', 'z']).next();
        let has_zone = rest.contains(['+', '-', 'Z', 'z']);
        is_date(date) && has_zone && time.is_some_and(|it| has_numbers(it, ':', &[23, 59, 60]))
    })
}

fn is_date(text: &str) -> bool {
    text.len() == 10 && has_numbers(text, '-', &[9999, 12, 31])
}

/// Whether `text` is one number for each of `maxima`, with `separator` between them.
fn has_numbers(text: &str, separator: char, maxima: &[u32]) -> bool {
    let mut pairs = text.split(separator).zip(maxima);
    text.split(separator).count() == maxima.len()
        && pairs.all(|(number, most)| number.parse::<u32>().is_ok_and(|it| it <= *most))
}

/// Besides Go's `1h30m`, a CRD's `duration` may be like `3 days`.
fn has_number_and_unit(text: &str) -> bool {
    let units = text.split(|it: char| it.is_ascii_digit()).skip(1);
    let mut units = units.map(|it| it.trim_start_matches([' ', '\t', '.']).to_lowercase());
    units.any(|it| it.starts_with(['n', 'u', 'µ', 'μ', 'm', 's', 'h', 'd', 'w']))
}

/// How many hexadecimal digits `text` has. `None` if it has anything but those and `separators`.
fn hex_digits(text: &str, separators: &[char]) -> Option<usize> {
    let digits = text.replace(separators, "");
    let is_hex = digits.bytes().all(|it| it.is_ascii_hexdigit());
    is_hex.then_some(digits.len())
}
