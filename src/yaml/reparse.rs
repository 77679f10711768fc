//! Parses an edited document, without parsing a second time the bulk of it that did not change.
//!
//! A repair changes a few lines of a CRD, and leaves a megabyte of `versions` as it was. How such
//! a block parses depends only on its own lines, its key, and the line that ends it. So a one-line
//! placeholder stands in for the block, the rest is parsed, and the block's old slots take the
//! placeholder's place. At any doubt the whole text is parsed. A debug build does both, and so
//! every test of an edit checks that the two agree.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use super::document::{Document, ScalarForm, Slot, SlotKind, Span, to_u32};
use super::error::Problem;
use super::node::Node;
use super::{parse, scan};

/// Parses `text`, which is an edited version of `before`.
pub(super) fn document(before: &Document, mut text: String) -> Result<Document<'static>, Problem> {
    let Some(parsed) = with_unchanged_block(before, &text) else {
        return parse::owned(text, before.base);
    };
    text.shrink_to_fit();
    let parsed = parsed.with_text(Cow::Owned(text));
    debug_assert!(parse::document(&parsed.text, before.base).is_ok_and(|(it, _)| it == parsed));
    Ok(parsed)
}

/// The slots of `text`, in a document that has no text yet.
fn with_unchanged_block(before: &Document, text: &str) -> Option<Document<'static>> {
    if before.has_aliases {
        return None;
    }
    let is_bulk = |it: &Node| it.is_block() && it.size() > before.text.len() / 2;
    let parents = iter::successors(Some(before.root()), |it| it.children().find(is_bulk));
    let (block, start) = parents.enumerate().find_map(|(depth, parent)| {
        let (key, value) = parent.written_pairs().find(|(_, value)| is_bulk(value))?;
        let block = Block::new(key, value, depth + 1)?;
        let start = block.find_in(text)?;
        Some((block, start))
    })?;
    block.parse_around(text, start)
}

/// A mapping's entry whose value is a block collection on lines of its own.
struct Block<'a> {
    key: Node<'a>,
    value: Node<'a>,
    /// How many collections the value is in.
    depth: usize,
    /// The whole lines of the entry, in the old text.
    lines: Range<usize>,
    /// The start of the value's first line.
    body: usize,
}

impl<'a> Block<'a> {
    fn new(key: Node<'a>, value: Node<'a>, depth: usize) -> Option<Self> {
        let text = &*value.document.text;
        let last = value.subtree().next_back()?;
        let block = Self {
            key,
            value,
            depth,
            lines: scan::line_start(text, key.span().start)
                ..scan::next_line(text, value.span().end),
            body: value.span().start - scan::indentation(text, value.span().start)?.len(),
        };
        // The span of an omitted value may depend on the lines after it.
        let is_whole = last.form() != Some(ScalarForm::Omitted)
            && text[block.lines.clone()].ends_with('\n')
            && block.is_ended_by(&text[block.lines.end..]);
        is_whole.then_some(block)
    }

    fn column(&self) -> usize {
        self.key.span().start - self.lines.start
    }

    /// A blank line or a comment ends nothing for certain: a block scalar may take it as text.
    fn is_ended_by(&self, rest: &str) -> bool {
        let content = rest.trim_start_matches(' ');
        let is_token = content.starts_with(|it: char| !it.is_whitespace() && it != '#');
        rest.is_empty() || (is_token && rest.len() - content.len() <= self.column())
    }

    /// Where `text` has the same lines, ended in the same way.
    fn find_in(&self, text: &str) -> Option<usize> {
        /// Each try may compare nearly the whole block.
        const TRIES: usize = 8;
        let lines = &self.value.document.text[self.lines.clone()];
        // It is slow to prepare a search for a long text, so this one is for the key.
        let key = &lines[..self.body - self.lines.start];
        let found = memchr::memmem::find_iter(text.as_bytes(), key.as_bytes());
        let starts = found.filter(|it| *it == 0 || text[..*it].ends_with('\n'));
        starts.take(TRIES).find(|start| {
            let rest = text[*start..].strip_prefix(lines);
            rest.is_some_and(|it| self.is_ended_by(it))
        })
    }

    /// Parses `text`, which has the block's lines at `start`, with a placeholder for the value.
    fn parse_around(&self, text: &str, start: usize) -> Option<Document<'static>> {
        let moved = |offset: usize| offset - self.lines.start + start;
        let (head, tail) = (&text[..moved(self.body)], &text[moved(self.lines.end)..]);
        let outline = format!("{head}{} 0\n{tail}", " ".repeat(self.column()));
        let zero = head.len() + self.column() + 1;
        let (outline, _) = parse::document(&outline, self.value.document.base).ok()?;

        let placeholder = outline
            .root()
            .subtree()
            .find(|it| it.span() == (zero..zero + 1))?;
        let key = Node::new(&outline, placeholder.index.checked_sub(1)?);
        let is_parent = |it: &Node| it.index < placeholder.index && it.contains(placeholder);
        let parents: Vec<_> = outline.root().subtree().filter(is_parent).collect();
        let is_same_entry = key.span().start == moved(self.key.span().start)
            && parents.len() == self.depth
            && parents.iter().all(|it| it.is_block())
            && placeholder.form() == Some(ScalarForm::Plain);
        if !is_same_entry || outline.has_aliases {
            return None;
        }

        // Whatever follows the placeholder moves back, and what ends with it ends with the value.
        let added_slots = self.value.next() - self.value.index - 1;
        let slot_around = |slot: usize| {
            slot + if slot > placeholder.index {
                added_slots
            } else {
                0
            }
        };
        let offset_around = |offset: usize| match offset.checked_sub(zero + 1) {
            None => offset,
            Some(0) => moved(self.value.span().end),
            Some(past) => moved(self.lines.end) + past - 1,
        };
        let slot_inside = |slot: usize| slot - self.value.index + placeholder.index;

        let mut document = Document {
            base: outline.base,
            ..Document::default()
        };
        let count = Some(outline.slots.len() + added_slots).filter(|it| *it <= Slot::MOST)?;
        document.slots.try_reserve_exact(count).ok()?;
        for node in outline.root().subtree() {
            if node.index == placeholder.index {
                for node in self.value.subtree() {
                    push(&mut document, node, moved, slot_inside)?;
                }
            } else {
                push(&mut document, node, offset_around, slot_around)?;
            }
        }
        if let Some(decoded) = &mut document.decoded {
            decoded.shrink_to_fit();
        }
        Some(document)
    }
}

/// Adds another document's node, with its offsets and slot numbers translated.
fn push(
    document: &mut Document,
    node: Node,
    offset: impl Fn(usize) -> usize,
    slot: impl Fn(usize) -> usize,
) -> Option<()> {
    let mut kind = node.kind()?;
    match &mut kind {
        SlotKind::Collection { next, .. } => *next = to_u32(slot(*next as usize)),
        SlotKind::Scalar {
            decoded: Some(number),
            ..
        } => {
            let value = node.document.decoded.as_ref()?.get(*number);
            *number = document.decoded.get_or_insert_default().push(value).ok()?;
        }
        SlotKind::Scalar { .. } => {}
        SlotKind::Alias { .. } => return None,
    }
    let span = Span::from(offset(node.span().start)..offset(node.span().end));
    document.slots.push(Slot::new(span, kind));
    Some(())
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    const LONG: &str = "a description that is long enough to be most of the document";

    /// Whether the block was reused. If it was, the slots are those of a whole parse.
    fn is_reused(before: &str, after: &str) -> bool {
        let Ok((before, _)) = parse::document(before, 7) else {
            return false;
        };
        with_unchanged_block(&before, after).is_some_and(|parsed| {
            let (whole, _) = parse::document(after, 7).expect(after);
            assert_eq!(parsed, whole.with_text(Cow::Borrowed("")), "{after}");
            true
        })
    }

    #[test]
    fn edits_on_both_sides_leave_the_versions_unparsed() {
        let versions = format!("  versions:\n  - name: \"v\\x31\"\n    note: |\n      {LONG}\n");
        let before = format!("spec:\n  ca: Cg==\n{versions}");
        let after = format!("spec:\n  a: 'b''c'\n{versions}  preserve: \"\\t\"\n");
        assert!(is_reused(&before, &after));
        assert!(is_reused(
            &before.replace('\n', "\r\n"),
            &after.replace('\n', "\r\n")
        ));
    }

    #[test]
    fn no_surroundings_give_other_slots_than_a_whole_parse() {
        let bodies = [
            "  - TEXT\n",
            "    - TEXT # comment\n",
            "    a: |+\n      TEXT\n",
            "    a: >\n      TEXT\n\n",
            "    a: [TEXT,\n      b]\n",
            "    a: &x TEXT\n    b:\n",
            "    ? TEXT\n",
        ];
        let heads = [
            "spec:\n",
            "spec: |\n",
            "spec: {\n",
            "spec: \"\n",
            "spec:\n  x: &x y\n",
            "spec:\n  x: y\n ",
            "a:\n spec:\n",
            "spec:\n- \n",
            "spec:\n  #",
            "?\n",
        ];
        let tails = [
            "",
            "\n",
            "  z:\n",
            "z: *x\n",
            "z: |\n y",
            "  - z\n",
            "    - z\n",
            "      z\n",
            "       # z\n",
            "  : z\n",
            ": z\n",
            "  \tz: 1\n",
            "  }\n",
            "  \"\n",
        ];
        let mut reused = 0;
        for (body, old_tail, head, tail) in iproduct!(bodies, &tails[..6], heads, tails) {
            let entry = format!("  key:\n{}", body.replace("TEXT", LONG));
            let before = format!("spec:\n{entry}{old_tail}");
            reused += usize::from(is_reused(&before, &format!("{head}{entry}{tail}")));
        }
        assert!(reused > 50, "{reused}");
    }
}
