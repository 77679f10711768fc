//! Finds syntax in a schema's `pattern` that Go's `regexp` cannot compile, such as the lookahead
//! `(?=a)`. The API server refuses a CRD with such a pattern.
//!
//! Rust's `regex` parser cannot be used for this: unlike Go, it refuses `{` and `[[]`, and accepts
//! `\u0041`.

const LOOKAROUND: [&str; 4] = ["?=", "?!", "?<=", "?<!"];

/// Atomic, comment, conditional and branch reset groups.
const PERL_GROUPS: [&str; 4] = ["?>", "?#", "?(", "?|"];

/// Describes the first construct in `pattern` that Go is certain to refuse.
pub fn unsupported_construct(pattern: &str) -> Option<&'static str> {
    let (mut rest, mut depth, mut in_class) = (pattern, 0_usize, false);
    let (mut has_operand, mut is_repeated) = (false, false);
    while let Some(first) = rest.chars().next() {
        let mut after = &rest[first.len_utf8()..];
        let repetition = repetition(rest).filter(|_| !in_class);
        let opens = |groups: [&str; 4]| groups.iter().any(|it| after.starts_with(it));
        match (first, repetition) {
            ('\\', _) => match escape(after, in_class) {
                Ok(next) => after = next,
                Err(construct) => return Some(construct),
            },
            ('[', _) if in_class => {
                let named = after.strip_prefix(':').and_then(|it| it.split_once(":]"));
                after = named.map_or(after, |(_, next)| next);
            }
            _ if in_class => in_class = first != ']',
            ('[', _) => {
                in_class = true;
                after = after.strip_prefix('^').unwrap_or(after);
                after = after.strip_prefix(']').unwrap_or(after);
            }
            (_, Some((most, _))) if most > 1000 => return Some("more than 1000 repeats"),
            (_, Some(_)) if is_repeated => return Some("a possessive or doubled repeat"),
            (_, Some(_)) if !has_operand => return Some("a repeat without an operand"),
            (_, Some((_, next))) => after = next.strip_prefix('?').unwrap_or(next),
            ('(', _) if opens(LOOKAROUND) => return Some("lookahead or lookbehind"),
            ('(', _) if opens(PERL_GROUPS) => return Some("a Perl-style group"),
            ('(', _) => {
                depth += 1;
                after = after.strip_prefix('?').unwrap_or(after);
            }
            (')', _) if depth == 0 => return Some("an unmatched bracket"),
            (')', _) => depth -= 1,
            _ => {}
        }
        has_operand = in_class || !matches!(first, '(' | '|');
        is_repeated = repetition.is_some();
        rest = after;
    }
    (depth > 0 || in_class).then_some("an unmatched bracket")
}

/// Skips one escape, given the `text` after its backslash. `Err` describes an unsupported escape.
fn escape(text: &str, in_class: bool) -> Result<&str, &'static str> {
    let mut characters = text.chars();
    let first = characters.next().ok_or("a backslash at the end")?;
    let rest = characters.as_str();
    match first {
        'Q' if !in_class => Ok(rest.split_once(r"\E").map_or("", |(_, next)| next)),
        'p' | 'P' | 'x' if rest.starts_with('{') => Ok(rest.split_once('}').map_or("", |it| it.1)),
        '1'..='7' if rest.starts_with(|it| matches!(it, '0'..='7')) => Ok(rest),
        '1'..='9' => Err("a back reference"),
        'A' | 'b' | 'B' | 'z' if !in_class => Ok(rest),
        _ if "0adDfnpPrsStvwWx".contains(first) => Ok(rest),
        _ if first.is_ascii() && !first.is_ascii_alphanumeric() => Ok(rest),
        _ => Err("an unknown escape"),
    }
}

/// If `text` starts with a repeat such as `*` or `{2,5}`: the largest count, and the text after.
fn repetition(text: &str) -> Option<(u32, &str)> {
    if let Some(rest) = text.strip_prefix(['*', '+', '?']) {
        return Some((0, rest));
    }
    let inside = text.strip_prefix('{')?;
    let (counts, rest) = inside.split_at(inside.find(|it| !matches!(it, '0'..='9' | ','))?);
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let most = if most.is_empty() { least } else { most };
    let count = u32::max(least.parse().ok()?, most.parse().ok()?);
    Some((count, rest.strip_prefix('}')?))
}
