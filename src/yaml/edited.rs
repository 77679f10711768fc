//! Computes the value that a document should have after its edits, without touching any text.
//!
//! Splicing text can go wrong, so the intended result is worked out separately. For `{a: 1}` and
//! the edit "rename `a` to `b`", [`EditedValue`] is a lazy view of `{b: 1}`. The splicer reads the
//! view to know what to write, and the spliced text is then parsed and compared with it.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;

use super::edit_tree::{Branch, EditTree, Overwrite};
use super::index::Index;
use super::node::Node;

/// A document together with the edits to apply to it.
pub struct EditedDocument<'a> {
    root: Node<'a>,
    tree: &'a EditTree,
    /// In the order of [`EditTree::sources`].
    pub(super) sources: Vec<CopySource<'a>>,
}

/// A value that an edit copies or moves.
#[derive(Clone, Copy)]
pub(super) struct CopySource<'a> {
    pub node: Node<'a>,
    edits: Option<&'a Branch>,
    pub moves: bool,
    /// Whether the value is written at its path, and not supplied by an alias or a merge key.
    pub is_in_place: bool,
}

/// The value that one field or list item has after the edits.
#[derive(Clone, Copy)]
pub(super) struct EditedValue<'a> {
    /// The value to start from: the existing one, or the source of a copy.
    pub node: Node<'a>,
    /// The edits inside `node`.
    pub edits: Option<&'a Branch>,
    pub source: ValueSource<'a>,
    sources: &'a [CopySource<'a>],
}

#[derive(Clone, Copy)]
pub(super) enum ValueSource<'a> {
    Existing,
    Copied,
    Moved,
    /// Moved from behind an alias or a merge key. The anchored text stays, and keeps its anchors.
    MovedFromAlias,
    Literal(&'a Value),
    Removed,
}

impl EditTree {
    /// Whether the edits can be applied to `node`: each path leads through mappings and lists of
    /// the right kind or through unset values, and no two entries end up with one key.
    pub fn fits(&self, node: Node) -> bool {
        EditedDocument::new(node, self).root_value().fits()
    }
}

impl<'a> EditedDocument<'a> {
    pub fn new(root: Node<'a>, tree: &'a EditTree) -> Self {
        let mut index = Index::default();
        let sources = tree.sources.iter().map(|(steps, &moves)| {
            let (mut node, mut is_in_place) = (root, true);
            for step in steps {
                let child = index.child(node, step);
                (node, is_in_place) = (child.node, is_in_place && child.start.is_some());
            }
            CopySource {
                node,
                edits: tree.branch(steps),
                moves,
                is_in_place,
            }
        });
        Self {
            root,
            tree,
            sources: sources.collect(),
        }
    }

    pub(super) fn root_value(&self) -> EditedValue<'_> {
        let blank = EditedValue {
            node: self.root,
            edits: None,
            source: ValueSource::Existing,
            sources: &self.sources,
        };
        blank.of(self.root, Some(&self.tree.root))
    }
}

impl<'a> EditedValue<'a> {
    /// The result of applying `branch` to another `node` of the same document.
    pub fn of(self, node: Node<'a>, branch: Option<&'a Branch>) -> Self {
        let edited = |node, edits: Option<&'a Branch>, source| Self {
            node,
            edits: edits.filter(|edits| edits.has_inner_edits()),
            source,
            ..self
        };
        match branch.and_then(|it| it.overwrite.as_ref()) {
            None => edited(node, branch, ValueSource::Existing),
            Some(Overwrite::Set(value)) => self.literal(value),
            Some(Overwrite::Remove) => edited(node.absent(), None, ValueSource::Removed),
            Some(&Overwrite::Copy {
                source,
                moves,
                ref new_value,
            }) => {
                let copied = self.sources[source];
                let source = match (moves, copied.is_in_place) {
                    (false, _) => ValueSource::Copied,
                    (true, true) => ValueSource::Moved,
                    (true, false) => ValueSource::MovedFromAlias,
                };
                let source = new_value.as_ref().map_or(source, ValueSource::Literal);
                let copy = edited(copied.node, copied.edits, source);
                let unchanged = edited(node, None, ValueSource::Existing);
                if copy.exists() { copy } else { unchanged }
            }
        }
    }

    fn literal(self, value: &'a Value) -> Self {
        Self {
            node: self.node.absent(),
            edits: None,
            source: ValueSource::Literal(value),
            ..self
        }
    }

    /// Whether this is the value that was already at its path, perhaps with inner edits.
    pub fn is_existing(self) -> bool {
        matches!(self.source, ValueSource::Existing)
    }

    pub fn exists(self) -> bool {
        matches!(self.source, ValueSource::Literal(_)) || self.node.exists() || self.creates()
    }

    /// Whether the edits would put anything into an empty collection.
    fn creates(self) -> bool {
        self.edits.is_some_and(|edits| {
            let creates = |branch| self.of(self.node.absent(), Some(branch)).exists();
            !edits.appended.is_empty() || edits.children().any(creates)
        })
    }

    /// The inner edits, or `None` if the value is unset and the edits would not create it.
    pub fn effective_edits(self) -> Option<&'a Branch> {
        self.edits
            .filter(|_| !self.node.is_unset() || self.creates())
    }

    pub fn key_edits(self, key: &str) -> Option<&'a Branch> {
        self.edits?.keys.get(key).map(Box::as_ref)
    }

    pub fn item_edits(self, index: usize) -> Option<&'a Branch> {
        self.edits?.items.get(&index).map(Box::as_ref)
    }

    /// An entry of this mapping after the edits, or `None` if the entry is removed.
    pub fn entry(self, key: Cow<'a, str>, value: Node<'a>) -> Option<(Cow<'a, str>, Self)> {
        let edits = self.key_edits(&key);
        let new_name = edits.and_then(|it| it.new_name.as_deref());
        let edited = self.of(value, edits);
        edited
            .exists()
            .then(|| (new_name.map_or(key, Cow::from), edited))
    }

    /// The entries that the edits add, sorted by key. `had` tells which keys the mapping already
    /// has.
    pub fn new_entries(self, had: impl Fn(&str) -> bool) -> Vec<(Cow<'a, str>, Self)> {
        let keys = self.edits.into_iter().flat_map(|it| it.keys.keys());
        keys.filter(|key| !had(key))
            .filter_map(|key| self.entry(Cow::Borrowed(key), self.node.absent()))
            .sorted_by(|(left, _), (right, _)| left.cmp(right))
            .collect()
    }

    /// The items that the edits add to a list that had `length` items.
    pub fn new_items(self, length: usize) -> impl Iterator<Item = Self> {
        let appended = self.edits.into_iter().flat_map(|it| &it.appended);
        let created = self.created_items(length).map(|(_, item)| item);
        created.chain(appended.map(move |value| self.literal(value)))
    }

    fn created_items(self, length: usize) -> impl Iterator<Item = (usize, Self)> {
        self.edits
            .into_iter()
            .flat_map(move |edits| edits.items.range(length..))
            .map(move |(index, edits)| (*index, self.of(self.node.absent(), Some(edits))))
            .filter(|(_, item)| item.exists())
    }

    /// Whether this value, which must be a collection, is a list.
    pub fn is_list(self) -> bool {
        self.edits
            .map_or(self.node.is_list(), |it| it.keys.is_empty())
    }

    /// The entries of a mapping, or the items of a list with no keys.
    pub fn children(self) -> Vec<(Option<Cow<'a, str>>, Self)> {
        if self.is_list() {
            self.items().map(|it| (None, it)).collect()
        } else {
            self.entries().map(|(key, it)| (Some(key), it)).collect()
        }
    }

    fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let old = self.node.entries();
        let new = self.new_entries(|key| old.contains_key(key));
        let kept = move |(key, value)| self.entry(key, value);
        old.into_iter().filter_map(kept).chain(new)
    }

    fn items(self) -> impl Iterator<Item = Self> {
        let old = self.node.items().enumerate();
        old.map(move |(index, item)| self.of(item, self.item_edits(index)))
            .filter(|item| item.exists())
            .chain(self.new_items(self.node.items().count()))
    }

    fn fits(self) -> bool {
        if self.effective_edits().is_none() {
            true
        } else if self.is_list() {
            let length = self.node.items().count();
            let mut created = self.created_items(length).zip(length..);
            (self.node.is_list() || self.node.is_unset())
                && created.all(|((index, _), next)| index == next)
                && self.items().all(Self::fits)
        } else {
            let entries = self.entries().collect_vec();
            (self.node.is_mapping() || self.node.is_unset())
                && entries.iter().map(|(name, _)| name).all_unique()
                && entries.iter().all(|(_, entry)| entry.fits())
        }
    }

    /// Whether `actual` is exactly this value.
    pub fn equals(self, actual: Node) -> bool {
        let (old, is_untouched) = (self.node.resolved(), self.effective_edits().is_none());
        if let ValueSource::Literal(value) = self.source {
            actual.exists() && actual.to_value() == *value
        } else if is_untouched && same_slots(old, actual.resolved()) {
            true
        } else if is_untouched && !old.is_collection() {
            old.scalar().is_some() && old.scalar() == actual.scalar()
        } else if self.is_list() {
            let mut found = actual.items();
            let is_next = |item: Self| found.next().is_some_and(|it| item.equals(it));
            actual.is_list() && self.items().all(is_next) && found.next().is_none()
        } else {
            let mut unmatched = actual.entries();
            let is_found = |(key, entry): (Cow<str>, Self)| {
                let found = unmatched.swap_remove(&*key);
                found.is_some_and(|it| entry.equals(it))
            };
            actual.is_mapping() && self.entries().all(is_found) && unmatched.is_empty()
        }
    }
}

/// Whether the nodes match slot for slot and have no aliases. This is a fast way to compare values
/// that no edit touches, and nearly always applies.
fn same_slots(left: Node, right: Node) -> bool {
    left.subtree().zip(right.subtree()).all(|(left, right)| {
        !left.is_alias()
            && !right.is_alias()
            && left.next() - left.index == right.next() - right.index
            && left.characters() == right.characters()
            && left.is_mapping() == right.is_mapping()
    })
}
