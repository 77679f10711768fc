//! [`Node`] reads the values of a parsed YAML document as kubectl does: aliases are followed, merge
//! keys (`<<`) are applied, and the last of duplicate keys wins.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::{fmt, iter};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::document::SlotKind::Collection;
use super::document::{Document, ScalarForm, Slot, SlotKind, Span};
use super::path::{Path, Step};
use super::scalar::{self, Scalar};

/// A mapping's entries in their order. Rules read millions of small mappings, so the hash is a quick one.
pub type Entries<'a> = IndexMap<Cow<'a, str>, Node<'a>, RandomState>;

/// A mapping with no more entries than this is quicker to scan than to hash.
pub(super) const FEW_ENTRIES: usize = 12;

/// A value in a document, or an absent value.
///
/// A missing key or a wrong type gives an absent node, `None` or an empty iterator. So
/// `root.get("spec").get("group").as_str()` never fails, whatever the manifest looks like.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) document: &'a Document<'a>,
    /// Past the last slot if the node is absent.
    pub(super) index: usize,
}

impl Document<'_> {
    pub fn root(&self) -> Node<'_> {
        Node::new(self, 0)
    }

    /// The ranges of slots that aliases refer to, sorted and disjoint.
    pub(super) fn find_aliased_slots(&self) -> Vec<Span> {
        let aliases = self.root().subtree().filter(|node| node.is_alias());
        let targets: BTreeSet<_> = aliases.map(|alias| alias.resolved().index).collect();
        let mut ranges: Vec<Span> = Vec::new();
        for index in targets {
            if ranges.last().is_none_or(|it| it.range().end <= index) {
                ranges.push((index..Node::new(self, index).next()).into());
            }
        }
        ranges
    }

    /// The last node written before `offset`, if that node is a block scalar.
    pub(super) fn block_scalar_before(&self, offset: usize) -> Option<Node<'_>> {
        let is_before = |slot: &Slot| slot.span.range().start < offset;
        let count = self.slots.partition_point(is_before);
        // A block scalar may be a key, whose value is omitted.
        let mut before = (0..count).rev().take(2).map(|index| Node::new(self, index));
        let last = before.find(|node| node.form() != Some(ScalarForm::Omitted))?;
        (last.form() == Some(ScalarForm::Block)).then_some(last)
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Document<'a>, index: usize) -> Self {
        Self { document, index }
    }

    /// A node that does not exist.
    pub fn absent(self) -> Self {
        Self::new(self.document, usize::MAX)
    }

    /// Whether the node is written at all, even as null.
    pub fn exists(self) -> bool {
        self.kind().is_some()
    }

    /// Whether the node is absent or null, which Kubernetes treats alike.
    pub fn is_unset(self) -> bool {
        !self.exists()
            || (self.resolved().is_typed() && self.as_written().is_some_and(scalar::is_null))
    }

    pub fn is_mapping(self) -> bool {
        matches!(self.resolved().kind(), Some(Collection { list: false, .. }))
    }

    pub fn is_list(self) -> bool {
        matches!(self.resolved().kind(), Some(Collection { list: true, .. }))
    }

    pub fn is_list_of(self, accepts: impl FnMut(Self) -> bool) -> bool {
        self.is_list() && self.items().all(accepts)
    }

    pub fn as_str(self) -> Option<&'a str> {
        match self.scalar()? {
            Scalar::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(self) -> Option<bool> {
        match self.scalar()? {
            Scalar::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_u64(self) -> Option<u64> {
        match self.scalar()? {
            Scalar::Number(number) => number.as_u64(),
            _ => None,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self.scalar(), Some(Scalar::Number(_)))
    }

    /// A scalar's own text, without quotes. The number 1.1 may be written as `1.10`, and true as `yes`.
    pub fn as_written(self) -> Option<&'a str> {
        Some(self.characters()?.0)
    }

    /// The strings of a list. Empty if the node is unset, and `None` if it is not a list of
    /// strings.
    pub fn as_strings(self) -> Option<Vec<&'a str>> {
        (self.is_unset() || self.is_list()).then(|| self.items().map(Self::as_str).collect())?
    }

    /// The length of the node's text in bytes.
    pub fn size(self) -> usize {
        self.span().len()
    }

    /// An upper bound on the node's length as compact JSON, whichever characters are escaped. Far
    /// cheaper than serialising. `None` if the node contains an alias.
    pub fn json_bound(self) -> Option<usize> {
        /// The longest that a number gets, with room to spare.
        const NUMBER: usize = 32;
        let may_be_escaped =
            |it: &u8| u8::from(matches!(it, ..b' ' | b'"' | b'&' | b'<' | b'>' | b'\\' | 0x80..));
        // The compiler vectorises a sum in a `u8`, so the text comes in chunks that cannot overflow it.
        let count = |chunk: &[u8]| usize::from(chunk.iter().map(may_be_escaped).sum::<u8>());
        let lengths = self.subtree().map(|node| {
            let (text, typed) = node.characters().unwrap_or_default();
            let escapes: usize = text.as_bytes().chunks(224).map(count).sum();
            // Two quotes or brackets, and a comma or a colon.
            (!node.is_alias()).then_some(text.len() + 5 * escapes + NUMBER * usize::from(typed) + 3)
        });
        lengths.sum()
    }

    /// The byte range of the value in the input. For an alias, the range of the anchored value.
    pub fn extent(self) -> Range<usize> {
        let (start, text) = self.resolved().locate(&Path::default());
        start..start + text.trim_end().len()
    }

    pub fn to_value(self) -> Value {
        serde_json::to_value(self).expect("keys are strings, so JSON can hold any node")
    }

    pub fn get(self, key: &str) -> Self {
        let mut found = self.absent();
        for (name, value) in self.resolved().written_pairs() {
            // Nearly every key is a plain string, and most differ from `key` in their length.
            if self.document.slots[name.index].is_plain_string() {
                if self.document.text.as_bytes()[name.span()] == *key.as_bytes() {
                    found = value;
                }
            } else if name.is_merge_key() {
                value.each_merged(&mut |name, value| {
                    if name == key {
                        found = value;
                    }
                });
            } else if name.as_key() == key {
                found = value;
            }
        }
        found
    }

    pub fn at(self, path: &Path) -> Self {
        path.steps().iter().fold(self, Self::step)
    }

    pub(super) fn step(self, step: &Step) -> Self {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.items().nth(*index).unwrap_or(self.absent()),
        }
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let list = if self.is_list() { self } else { self.absent() };
        list.resolved().children()
    }

    pub fn entries(self) -> Entries<'a> {
        let count = self.resolved().written_pairs().count();
        let mut entries = Entries::with_capacity_and_hasher(count, RandomState::default());
        self.each_pair(&mut |key, value| {
            entries.insert(key, value);
        });
        entries
    }

    /// Visits the [`Self::entries`], and returns the keys that are also written with another value.
    /// An entry that overrides a merged one is not among those.
    pub fn each_entry(self, mut visit: impl FnMut(Cow<'a, str>, Self)) -> Vec<Cow<'a, str>> {
        let mapping = self.resolved();
        if mapping.has_few_distinct_keys() || mapping.has_sorted_keys() {
            self.each_pair(&mut visit);
            return Vec::new();
        }
        let (entries, mut repeated) = (self.entries(), BTreeSet::new());
        for (key, value) in mapping.written_pairs() {
            let key = key.as_key();
            let last = entries.get(&key).filter(|it| it.index != value.index);
            if last.is_some_and(|it| mapping.contains(*it) && it.to_value() != value.to_value()) {
                repeated.insert(key);
            }
        }
        for (key, value) in entries {
            visit(key, value);
        }
        Vec::from_iter(repeated)
    }

    /// Visits a mapping's entries, including merged and duplicate ones. Of the entries with one
    /// key, the one that counts comes last.
    pub fn each_pair(self, visit: &mut impl FnMut(Cow<'a, str>, Self)) {
        for (key, value) in self.resolved().written_pairs() {
            if key.is_merge_key() {
                value.each_merged(visit);
            } else {
                visit(key.as_key(), value);
            }
        }
    }

    /// Like [`Self::each_pair`], for the value of a `<<`. In a list the first mapping wins.
    pub(super) fn each_merged(self, visit: &mut impl FnMut(Cow<'a, str>, Self)) {
        self.each_pair(visit);
        let mappings: Vec<_> = self.items().collect();
        for mapping in mappings.into_iter().rev() {
            mapping.each_pair(visit);
        }
    }

    /// Whether an edit at `path` would change a value that an alias refers to. A path that leads
    /// through an alias is not shared, because editing there replaces the alias with a copy.
    pub fn is_shared(self, path: &Path) -> bool {
        let aliased_slots = &self.document.aliased_slots;
        if aliased_slots.is_empty() {
            return false;
        }
        let mut node = self;
        for step in path.steps() {
            let child = node.step(step);
            if !node.contains(child) {
                break;
            }
            node = child;
        }
        let next = aliased_slots.partition_point(|it| it.range().end <= node.index);
        let slots = aliased_slots.get(next);
        slots.is_some_and(|it| it.range().contains(&node.index))
    }
}

/// The node's syntax, for the parser and the splicer.
impl<'a> Node<'a> {
    pub(super) fn kind(self) -> Option<SlotKind> {
        Some(self.document.slots.get(self.index)?.kind())
    }

    /// The node's bytes in its document's text.
    pub(super) fn span(self) -> Range<usize> {
        let slot = self.document.slots.get(self.index);
        slot.map_or(0..0, |slot| slot.span.range())
    }

    pub(super) fn resolved(self) -> Self {
        match self.kind() {
            Some(SlotKind::Alias { target }) => Self::new(self.document, target as usize),
            _ => self,
        }
    }

    pub(super) fn is_alias(self) -> bool {
        matches!(self.kind(), Some(SlotKind::Alias { .. }))
    }

    /// Whether `other` is this node, or is written inside it.
    pub(super) fn contains(self, other: Self) -> bool {
        (self.index..self.next()).contains(&other.index)
    }

    /// The index of the first slot after this node and its descendants.
    pub(super) fn next(self) -> usize {
        match self.kind() {
            Some(Collection { next, .. }) => next as usize,
            _ => self.index.saturating_add(1),
        }
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let end = self.next();
        let at = move |index| (index < end).then(|| Self::new(self.document, index));
        let first = at(self.index.saturating_add(1));
        iter::successors(first, move |child| at(child.next()))
    }

    /// This node and its descendants, in the order of the text.
    pub(super) fn subtree(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.index..self.next()).map(move |index| Self::new(self.document, index))
    }

    pub(super) fn written_pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let is_mapping = matches!(self.kind(), Some(Collection { list: false, .. }));
        let mut children = if is_mapping { self } else { self.absent() }.children();
        iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// Whether this is a mapping with strictly ascending keys and no merge key, as generators write
    /// it. Such a mapping has no duplicates to resolve.
    fn has_sorted_keys(self) -> bool {
        let mut last = None;
        matches!(self.kind(), Some(Collection { list: false, .. }))
            && self.written_pairs().all(|(key, _)| {
                let name = key.as_str().filter(|name| *name != "<<");
                std::mem::replace(&mut last, name) < name
            })
    }

    /// Whether this is a small mapping with no duplicate key and no merge key.
    pub(super) fn has_few_distinct_keys(self) -> bool {
        let mut names = [""; FEW_ENTRIES];
        let mut keys = self
            .written_pairs()
            .map(|(key, _)| key.characters())
            .enumerate();
        matches!(self.kind(), Some(Collection { list: false, .. }))
            && keys.all(|(count, key)| match key {
                Some((name, false)) if count < FEW_ENTRIES && !names[..count].contains(&name) => {
                    names[count] = name;
                    true
                }
                _ => false,
            })
    }

    pub(super) fn is_collection(self) -> bool {
        matches!(self.kind(), Some(Collection { .. }))
    }

    pub(super) fn is_flow(self) -> bool {
        matches!(self.kind(), Some(Collection { flow: true, .. }))
    }

    /// A lone pair in a flow list, `[key: value]`, is in flow style without brackets of its own.
    pub(super) fn is_bracketed(self) -> bool {
        self.is_flow() && self.document.text[self.span()].starts_with(['{', '['])
    }

    pub(super) fn is_block(self) -> bool {
        matches!(self.kind(), Some(Collection { flow: false, .. }))
    }

    pub(super) fn form(self) -> Option<ScalarForm> {
        match self.kind()? {
            SlotKind::Scalar { form, .. } => Some(form),
            _ => None,
        }
    }

    /// A scalar's decoded text, and whether the scalar is anything but a string.
    #[inline]
    pub(super) fn characters(self) -> Option<(&'a str, bool)> {
        match self.document.slots.get(self.index)? {
            slot if slot.is_plain_string() => Some((&self.document.text[slot.span.range()], false)),
            _ => self.characters_of_any_form(),
        }
    }

    #[inline(never)]
    fn characters_of_any_form(self) -> Option<(&'a str, bool)> {
        let node = self.resolved();
        let SlotKind::Scalar {
            decoded,
            form,
            typed,
        } = node.kind()?
        else {
            return None;
        };
        let characters = match decoded {
            Some(number) => self.document.decoded.as_ref()?.get(number),
            None => &self.document.text[form.unquoted(node.span())],
        };
        Some((characters, typed))
    }

    pub(super) fn scalar(self) -> Option<Scalar<'a>> {
        match self.characters()? {
            (text, true) => Some(scalar::resolve(text)),
            (text, false) => Some(Scalar::String(text)),
        }
    }

    fn is_typed(self) -> bool {
        matches!(self.kind(), Some(SlotKind::Scalar { typed: true, .. }))
    }

    pub(super) fn is_merge_key(self) -> bool {
        self.is_typed() && self.characters() == Some(("<<", true))
    }

    /// The key that this scalar becomes in JSON: a plain `on` is `"true"`.
    #[inline]
    pub(super) fn as_key(self) -> Cow<'a, str> {
        match self.scalar() {
            Some(Scalar::String(text)) => text.into(),
            _ => self.to_value().to_string().into(),
        }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.scalar() {
            Some(Scalar::String(text)) => serializer.serialize_str(text),
            Some(Scalar::Bool(value)) => serializer.serialize_bool(value),
            Some(Scalar::Number(number)) => number.serialize(serializer),
            None if self.has_sorted_keys() => serializer.collect_map(
                self.written_pairs()
                    .map(|(key, value)| (key.as_key(), value)),
            ),
            None if self.is_mapping() => serializer.collect_map(self.entries()),
            None if self.is_list() => serializer.collect_seq(self.items()),
            Some(Scalar::Null) | None => serializer.serialize_unit(),
        }
    }
}

/// Shows only the byte range, because the value may belong to a Secret.
impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({:?})", self.span())
    }
}
