//! Finds the text to cut from a stream when a whole document is removed.
//!
//! The document goes with the comments inside it. A comment above or below it may be a file's
//! licence, or about another document, and so stays. One `---` goes too, unless such a comment
//! still needs it.

use std::ops::Range;

use super::document::Document;
use super::scan::{self, BOM};

/// The range of `text` to remove, and what to write in its place.
///
/// `done` is the end of the previous cut or edit. `is_first` says that nothing before `done` is kept.
pub(super) fn cut(
    text: &str,
    document: &Document,
    done: usize,
    is_first: bool,
) -> (Range<usize>, &'static str) {
    let (start, end) = (document.base, end_of(text, document));
    let ends_alone = end == text.len() || is_marker(&text[end..]);
    let above = text[done..start].trim_end();
    let has_own_marker = is_marker(&document.text) || document.text.starts_with('%');
    // Go's YAML parser refuses a `...` that ends no document.
    let is_closed = text[start + document.text.len()..].starts_with("...");
    if (has_own_marker && !ends_alone) || (is_closed && !above.lines().any(is_marker)) {
        let is_crlf = scan::line_break(text, start) == "\r\n";
        return (start..end, if is_crlf { "---\r\n" } else { "---\n" });
    }

    let is_bare = |line: usize| text[line..scan::line_end(text, line)].trim_end() == "---";
    let line_above = done + scan::line_start(above, above.len());
    let next = scan::next_line(text, end);
    // kubectl and Argo CD read a stream that starts with `{` as JSON.
    let can_start = !text[next..].trim_start().starts_with('{');
    let range = if has_own_marker {
        start..end
    } else if ends_alone && !above.is_empty() && is_bare(line_above) {
        line_above..end
    } else if is_first && above.trim_start_matches(BOM).is_empty() && is_bare(end) && can_start {
        start..next
    } else {
        start..end
    };
    (range, "")
}

/// The end of the document, or else the first unindented comment after its last value.
fn end_of(text: &str, document: &Document) -> usize {
    let own = &*document.text;
    let mut line = document.root().span().end;
    // In a JSON stream, an object may share its line with the one before.
    let before = text[..document.base].trim_end_matches(BOM);
    if scan::indentation(before, before.len()).is_none() {
        return document.base + line;
    }
    if scan::line_start(own, line) != line {
        line = scan::next_line(own, line);
    }
    while line < own.len() && !own[line..].starts_with(['#', BOM]) {
        line = scan::next_line(own, line);
    }
    // An object of a JSON stream ends at its brace, and the line break after it is no document's.
    let end = document.base + line;
    if line == own.len() && scan::trailing_break(own).is_none() && scan::ends_line(text, end) {
        return scan::next_line(text, end);
    }
    end
}

fn is_marker(text: &str) -> bool {
    let rest = text.strip_prefix("---");
    rest.is_some_and(|it| it.is_empty() || it.starts_with(char::is_whitespace))
}

#[cfg(test)]
mod tests {
    use crate::yaml::{Edit, EditTree, Path, Stream};

    /// The text without the documents that have the key `x`.
    fn without_x(text: &str) -> String {
        let mut stream = Stream::parse(text).unwrap();
        let mut edits = EditTree::default();
        let root = Path::default();
        edits.add(&root, &[Edit::discard(root.clone())]).unwrap();
        let count = stream.roots().len();
        for index in 0..count {
            if stream.root(index).get("x").exists() {
                stream.revise(stream.edit(index, edits.clone()).unwrap());
            }
        }
        stream.verify_removals().unwrap();
        stream.pieces().collect()
    }

    #[test]
    fn one_marker_goes_with_a_document() {
        for (before, after) in [
            ("x: 1\n", ""),
            ("---\nx: 1", ""),
            ("x: 1\n---\na: 1\n", "a: 1\n"),
            ("x: 1\n---\nx: 2\n---\na: 1\n", "a: 1\n"),
            ("---\nx: 1\n---\na: 1\n", "---\na: 1\n"),
            ("a: 1\n---\nx: 1\n", "a: 1\n"),
            ("x: 1\n---\n{a: 1}\n", "---\n{a: 1}\n"),
            ("x: 1\n...\n---\na: 1\n", "---\n...\n---\na: 1\n"),
            ("---\nx: 1\n...\n", "---\n...\n"),
            (
                "a: 1\n---\nx: 1\n---\nx: 2\n\n---\nb: 1\n",
                "a: 1\n---\nb: 1\n",
            ),
            ("a: |+\n  a\n---\n\nx: |\n  x\n\n", "a: |+\n  a\n"),
            (
                "a: 1\r\n---\r\nx: 1\r\n---\r\nb: 1\r\n",
                "a: 1\r\n---\r\nb: 1\r\n",
            ),
            ("a: 1\n--- {x: 1}\n--- {b: 1}\n", "a: 1\n--- {b: 1}\n"),
            ("a: 1\n...\n%YAML 1.1\n---\nx: 1\n", "a: 1\n...\n"),
        ] {
            assert_eq!(without_x(before), after, "{before:?}");
        }
    }

    #[test]
    fn only_the_comments_inside_go() {
        for (before, after) in [
            (
                "# licence\nx: 1 # a\n  # b\n---\na: 1\n",
                "# licence\n---\na: 1\n",
            ),
            ("a: 1\n---\n# above\nx: 1\n", "a: 1\n---\n# above\n"),
            ("a: 1\n---\nx: |\n  x\n# below\n", "a: 1\n---\n# below\n"),
            ("a: 1\n--- {x: 1}\n# below\n", "a: 1\n---\n# below\n"),
            ("a: 1\n--- # beside\nx: 1\n", "a: 1\n--- # beside\n"),
        ] {
            assert_eq!(without_x(before), after, "{before:?}");
        }
    }

    #[test]
    fn a_json_stream_keeps_its_lines() {
        for (before, after) in [
            (
                "{\"a\":1}\n{\"x\":1}\n{\"b\":1}\n",
                "{\"a\":1}\n{\"b\":1}\n",
            ),
            ("{\"x\":1}\n{\"a\":1}\n{\"x\":1}\n", "{\"a\":1}\n"),
            ("a: 1\n---\n{\"x\":1}\n{\"b\":1}", "a: 1\n---\n{\"b\":1}"),
            ("{\"a\":1}{\"x\":1}\n---\nb: 1\n", "{\"a\":1}\n---\nb: 1\n"),
        ] {
            assert_eq!(without_x(before), after, "{before:?}");
        }
    }
}
