//! Changes to a text, and the text that they give.

use std::borrow::Cow;
use std::ops::Range;

use super::splice::Splice;

/// Splices in the order of the text.
#[derive(Debug)]
pub struct Rewrite(pub(super) Vec<Splice>);

impl Rewrite {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, text: &str) -> String {
        let pieces = self.pieces(text).flat_map(|(kept, new)| [&text[kept], new]);
        pieces.collect::<Vec<_>>().concat()
    }

    /// The new text in pieces, without a copy of what stays.
    pub(super) fn weave<'a>(&self, text: &'a str) -> Vec<Cow<'a, [u8]>> {
        let pieces = self.pieces(text);
        (pieces.flat_map(|(kept, new)| [text[kept].as_bytes().into(), Vec::from(new).into()]))
            .collect()
    }

    /// Each stretch of `text` that stays, with what is written after it.
    fn pieces(&self, text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
        let splices = self.0.iter().map(|it| (it.range.clone(), it.text.as_str()));
        let mut done = 0;
        splices
            .chain([(text.len()..text.len(), "")])
            .map(move |(range, new)| {
                let kept = done..range.start;
                done = range.end;
                (kept, new)
            })
    }
}
