//! Splits a YAML or JSON stream into documents, so that they can be parsed in parallel.
//!
//! YAML forbids `---` and `...` at the start of a line inside a document, so splitting there is
//! always right, and kubectl does the same. Only markers, comments and byte order marks between
//! documents are left out: every other byte goes to the parser.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::scan::{self, BOM};

/// The ranges of the documents that have content.
pub(super) fn documents(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    // Adds the open document, if there is one.
    let mut close = |open: Option<usize>, end| push(text, open.unwrap_or(end)..end, &mut ranges);
    // Where the open document starts, once it has a line that is more than a comment.
    let mut open = None;
    // The start of the `%` directives, while only comments have followed them.
    let mut directives = None;
    // The start of a concatenated file that has a byte order mark and only comments so far.
    let mut joined = None;

    let mut next = 0;
    while next < text.len() {
        let start = next;
        next = scan::next_line(text, start);
        // Nearly every line is indented, and so is no marker and no directive.
        if open.is_some() && directives.or(joined).is_none() && text.as_bytes()[start] == b' ' {
            next = scan::next_unindented_line(text, start);
            continue;
        }
        let line = text[start..next].trim_start_matches(BOM);
        let content = next - line.len();

        let marker = marker(line);
        let is_bare = marker.is_some_and(|(_, rest)| scan::ends_line(rest, 0));
        let is_comment = scan::ends_line(line, 0);
        match marker {
            Some(("---", _)) => {
                let cut = directives.take();
                close(open, joined.or(cut).unwrap_or(start));
                open = cut.or((!is_bare).then_some(content));
            }
            Some(_) if is_bare => {
                close(open.take(), start);
                directives = None;
            }
            _ if (open.is_none() || directives.is_some()) && is_comment => {}
            _ if is_comment && content > start => joined = joined.or(Some(start)),
            _ => {
                open.get_or_insert(content);
                directives = line.starts_with('%').then(|| directives.unwrap_or(content));
            }
        }
        joined = joined.filter(|_| is_comment);
    }
    close(open, text.len());
    ranges
}

/// The document marker that starts a line, and the rest of that line.
fn marker(line: &str) -> Option<(&str, &str)> {
    let (marker, rest) = line.split_at_checked(3)?;
    let stands_alone = rest.is_empty() || rest.starts_with([' ', '\t', '\n', '\r']);
    (matches!(marker, "---" | "...") && stands_alone).then_some((marker, rest))
}

/// Adds a document, or each object of a JSON stream, which has no markers between them.
fn push(text: &str, mut range: Range<usize>, ranges: &mut Vec<Range<usize>>) {
    while let Some((first, second)) = two_json_objects(&text[range.clone()]) {
        ranges.push(range.start..range.start + first);
        range.start += second;
    }
    if !range.is_empty() {
        ranges.push(range);
    }
}

/// If a JSON object is followed by another: where the first ends and the second starts.
fn two_json_objects(text: &str) -> Option<(usize, usize)> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let end = values.byte_offset();
    let rest = text[end..].trim_start_matches([' ', '\t', '\n', '\r', BOM]);
    rest.starts_with('{')
        .then_some((end, text.len() - rest.len()))
}

#[cfg(test)]
mod tests {
    fn split(text: &str) -> Vec<&str> {
        let ranges = super::documents(text);
        ranges.into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn cuts_at_markers_and_drops_empty_documents() {
        assert_eq!(
            split("# a\n---\n---\na: |\n  ---\n...\n# b\n--- # c\nb: 1\n--- [c]\n----: d"),
            ["a: |\n  ---\n", "b: 1\n", "--- [c]\n----: d"]
        );
    }

    #[test]
    fn directives_go_with_the_document_that_follows() {
        assert_eq!(
            split("%YAML 1.1\n---\na: 1\n%YAML 1.2\n# c\n---\nb: 1\n"),
            ["%YAML 1.1\n---\na: 1\n", "%YAML 1.2\n# c\n---\nb: 1\n"]
        );
    }

    #[test]
    fn byte_order_marks_between_documents_are_left_out() {
        assert_eq!(
            split("\u{feff}a: 1\n\u{feff}---\n# c\n\u{feff}b: 1\n"),
            ["a: 1\n", "b: 1\n"]
        );
    }

    #[test]
    fn json_objects_need_no_markers() {
        assert_eq!(split("{\"a\":1}\n{}{}\n"), ["{\"a\":1}", "{}", "{}\n"]);
    }
}
