//! [`Pass`] is the state of one walk that turns edits into splices (replacements of text). This
//! file has the state and the basic operations: insert, delete, replace and rename a key.
//!
//! One pass edits the document itself. Each value that is copied or moved gets another pass, so its
//! text is edited in the same way as text that stays.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::join::RawSplice;
use super::outline::Outline;
use crate::yaml::edited::EditedValue;
use crate::yaml::node::Node;
use crate::yaml::path::Path;
use crate::yaml::style::Style;
use crate::yaml::{render, scan, trivia};

pub(super) struct Pass<'a> {
    pub outline: &'a Outline<'a>,
    pub text: &'a str,
    /// The value whose text is edited: the root, or a value that is copied.
    pub top: Node<'a>,
    pub placement: Placement,
    /// The path from `top` to the current node.
    pub path: Path,
    /// The style inside the current node.
    pub style: Style<'a>,
    /// A valid indentation for a new line of flow style at the current node.
    pub flow_column: usize,
    pub raw_splices: Vec<RawSplice>,
    pub anchor_changes: AnchorChanges,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    InPlace,
    /// The text is written elsewhere, without its anchors.
    Copy,
    /// The text is written elsewhere, with its anchors.
    Move,
}

/// The nodes that the splices change or delete, recorded to find aliases that would break.
#[derive(Default)]
pub(super) struct AnchorChanges {
    /// The slots that are changed or deleted, each with the path of the edit.
    pub changed: HashMap<usize, Path>,
    /// The slots that are deleted.
    pub erased: HashSet<usize>,
}

/// One existing entry or item of a collection, and what the edits do to it.
pub(super) struct Child<'a> {
    pub key: Option<Node<'a>>,
    pub value: Node<'a>,
    pub new_key: Option<Cow<'a, str>>,
    pub edit: ChildEdit<'a>,
    /// New entries or items to write after this one.
    pub added_after: Vec<NewChild<'a>>,
}

pub(super) enum ChildEdit<'a> {
    Keep,
    Remove,
    /// Replace the value and keep the key.
    Replace(EditedValue<'a>),
    /// Replace a merge key (`<<`) with the entries that it supplies.
    ExpandMerge(Vec<NewChild<'a>>),
}

/// A new entry of a mapping, or a new list item if the key is `None`.
pub(super) type NewChild<'a> = (Option<Cow<'a, str>>, EditedValue<'a>);

impl<'a> Child<'a> {
    pub fn kept(key: Option<Node<'a>>, value: Node<'a>) -> Self {
        Self {
            key,
            value,
            new_key: None,
            edit: ChildEdit::Keep,
            added_after: Vec::new(),
        }
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.edit, ChildEdit::Remove)
    }

    pub fn is_untouched(&self) -> bool {
        matches!(self.edit, ChildEdit::Keep)
            && self.new_key.is_none()
            && self.added_after.is_empty()
    }

    /// The child's key after the edits.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        self.new_key.clone().or_else(|| self.key.map(Node::as_key))
    }
}

impl<'a> Pass<'a> {
    pub fn new(outline: &'a Outline<'a>, top: Node<'a>, placement: Placement) -> Self {
        let text = &*top.document.text;
        let block = outline.ancestors(top).find(|it| it.is_block());
        Self {
            outline,
            text,
            top,
            placement,
            path: Path::default(),
            style: outline.style(top),
            flow_column: block.map_or(0, |it| scan::column(text, it.span().start)) + 2,
            raw_splices: Vec::new(),
            anchor_changes: AnchorChanges::default(),
        }
    }

    pub fn mark_changed(&mut self, node: Node) {
        if node.document.has_aliases {
            let changed = self.anchor_changes.changed.entry(node.index);
            changed.or_insert_with(|| self.path.clone());
        }
    }

    /// Records that the text of `node` is deleted, with any anchors and aliases in it.
    pub fn mark_erased(&mut self, node: Node) {
        if node.document.has_aliases || self.placement == Placement::Copy {
            for node in node.subtree() {
                self.anchor_changes.erased.insert(node.index);
                self.mark_changed(node);
            }
        }
    }

    pub fn mark_key_erased(&mut self, child: &Child) {
        if let Some(key) = child.key {
            self.mark_erased(key);
        }
    }

    /// Whether `node` contains an alias that must be written out, because its anchor may be missing
    /// or different at the destination of a copy or move.
    pub fn has_alias_to_expand(&self, node: Node) -> bool {
        let must_expand = |alias: Node| {
            let target = alias.resolved();
            self.placement == Placement::Copy
                || !self.top.contains(target)
                || self.anchor_changes.changed.contains_key(&target.index)
        };
        self.placement != Placement::InPlace
            && node.document.has_aliases
            && node.subtree().any(|it| it.is_alias() && must_expand(it))
    }

    /// The comments that deleting `range` would lose, and that the caller must write again.
    /// Comments of the `rewritten` children are left out, since they are written with those
    /// children.
    pub fn lost_comments(&self, range: Range<usize>, rewritten: &[NewChild<'a>]) -> Vec<&'a str> {
        let mut comments = self.outline.comments(range, self.top);
        if !comments.is_empty() {
            let inherited: HashSet<_> = rewritten
                .iter()
                .filter(|(_, child)| child.is_existing() && child.node.exists())
                .map(|(_, child)| self.outline.extent(child.node).with_comments)
                .flat_map(|extent| trivia::comments(self.top.document, extent))
                .map(|comment| comment.start)
                .collect();
            comments.retain(|comment| !inherited.contains(&comment.start));
        }
        comments.into_iter().map(|comment| comment.text).collect()
    }

    /// Deletes the comment lines above a child that is moved, since they move with it.
    pub fn take_comments_above(&mut self, child: &Child<'a>) {
        if let Some(extent) = self.outline.moved_extent(child.value)
            && extent.with_comments.start < extent.entry.start
        {
            let [start, end] = [extent.with_comments, extent.entry]
                .map(|it| scan::line_start(self.text, it.start));
            let column = scan::skip_spaces(self.text, end) - end;
            self.replace_lines(start..end, String::new(), column);
        }
    }

    /// If `child` gets both a new key and a new value, deletes and returns the comment that ends the
    /// line at `end`. Beside the new field, `# kpt-set: ${uid}` would make kpt overwrite it.
    pub fn take_comment_beside(&mut self, child: &Child, end: usize) -> Vec<&'a str> {
        let range = end..scan::line_end(self.text, end);
        let comment = self.text[range.clone()].trim_start_matches([' ', '\t']);
        let is_set = matches!(&child.edit, ChildEdit::Replace(it) if !it.node.exists());
        if !is_set || child.new_key.is_none() || !comment.starts_with('#') {
            return Vec::new();
        }
        self.delete(range.clone());
        self.lost_comments(range, &[])
    }

    /// Writes a child's new key, if any, and returns the comments that were inside the old key.
    pub fn rename(&mut self, child: &Child<'a>) -> Vec<&'a str> {
        let Some((key, name)) = child.key.zip(child.new_key.as_ref()) else {
            return Vec::new();
        };
        // Remove the old key's tag too, which would set the new key's type.
        let property = trivia::properties(key).next();
        let range = property.map_or(key.span().start, |it| it.start)..key.span().end;
        let form = key.resolved().form().unwrap_or_default();
        self.replace(range.clone(), render::string(name, form));
        self.lost_comments(range, &[])
    }

    pub fn replace(&mut self, range: Range<usize>, mut text: String) {
        // A `#` may directly follow an indicator, as in `"key":#`, but needs a space after a value.
        let ends_in_value = !text.is_empty() && !text.ends_with([' ', '\n']);
        if ends_in_value && self.text[range.end..].starts_with('#') {
            text.push(' ');
        }
        self.raw_splices.push(RawSplice {
            range,
            text,
            ..RawSplice::default()
        });
    }

    pub fn insert(&mut self, at: usize, text: String) {
        if !text.is_empty() {
            self.replace(at..at, text);
        }
    }

    pub fn delete(&mut self, range: Range<usize>) {
        self.replace(range, String::new());
    }

    /// Replaces whole lines of a collection at `column`.
    pub fn replace_lines(&mut self, range: Range<usize>, text: String, column: usize) {
        self.raw_splices.push(RawSplice {
            range,
            text,
            is_lines: true,
            column,
            ..RawSplice::default()
        });
    }
}
