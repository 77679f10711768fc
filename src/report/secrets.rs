//! Finds the bytes of a file that hold Secret data, so that `fix --diff` never prints them.

use std::ops::Range;

use crate::yaml::{Node, Stream, Text};

/// Sorted ranges of bytes that do not overlap.
#[derive(Debug)]
pub struct SecretBytes(Vec<Range<usize>>);

impl SecretBytes {
    /// `None` if the file cannot be parsed.
    pub fn of(file: &[u8]) -> Option<Self> {
        let text = Text::decode(file).ok()?;
        let mut ranges = Vec::new();
        for root in Stream::parse(text.as_str()).ok()?.roots() {
            find_secrets(root, false, &mut ranges);
        }
        Some(Self(encoded(&text, &merged(ranges))))
    }

    pub fn overlaps(&self, bytes: &Range<usize>) -> bool {
        let next = self.0.partition_point(|it| it.end <= bytes.start);
        self.0.get(next).is_some_and(|it| it.start < bytes.end)
    }
}

/// Looks at every depth, as lists, OpenShift templates and custom resources embed whole objects.
fn find_secrets(node: Node, is_in_secret_list: bool, into: &mut Vec<Range<usize>>) {
    if node.as_str().is_some_and(embeds_secret) {
        into.push(node.extent());
    }
    for item in node.items() {
        find_secrets(item, is_in_secret_list, into);
    }
    let kind = node.get("kind").as_str();
    let is_secret = is_in_secret_list || kind == Some("Secret");
    node.each_pair(&mut |key, value| match &*key {
        "data" | "stringData" if is_secret => add_ranges(value, into),
        // `kubectl apply` keeps a copy of the data there.
        "metadata" if is_secret => add_ranges(value.get("annotations"), into),
        "secretGenerator" => add_ranges(value, into),
        _ => find_secrets(value, kind == Some("SecretList") && key == "items", into),
    });
}

fn embeds_secret(text: &str) -> bool {
    let is_punctuation = |it| matches!(it, ' ' | '"' | '\'' | ':');
    let before = |at| text[..at].trim_end_matches(is_punctuation);
    let mut mentions = text.match_indices("Secret");
    mentions.any(|(at, _)| before(at).ends_with("kind"))
        && (text.contains("data") || text.contains("stringData"))
}

/// Adds the range of `node` and of each value in it: an alias has its text at the anchor.
fn add_ranges(node: Node, into: &mut Vec<Range<usize>>) {
    if !node.is_unset() {
        into.push(node.extent());
    }
    node.items().for_each(|item| add_ranges(item, into));
    node.each_pair(&mut |_, value| add_ranges(value, into));
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// From offsets in the text to those in the file, which may have a byte order mark or be UTF-16.
fn encoded(text: &Text, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
    let cuts: Vec<_> = [0].into_iter().chain(bounds).collect();
    let pieces = cuts.windows(2).map(|it| &text.as_str()[it[0]..it[1]]);
    let encoded = text.encode(pieces);
    let ends = encoded.iter().scan(0, |offset, piece| {
        *offset += piece.len();
        Some(*offset)
    });
    // The first piece is the byte order mark.
    let bounds: Vec<_> = ends.skip(1).collect();
    bounds.chunks(2).map(|it| it[0]..it[1]).collect()
}
