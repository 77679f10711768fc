//! Walks a YAML document along its edits, and decides for each entry and item whether it is kept,
//! removed or replaced.
//!
//! A collection is edited in place while at least one child stays. Otherwise its parent replaces it
//! whole: removing `b` from `a: {b: 1}` writes a new `{}`. Aliases and merge keys (`<<`) that an
//! edit reaches into are written out, so that the anchored value does not change.

use std::borrow::Cow;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;

use super::pass::{Child, ChildEdit, NewChild, Pass};
use crate::yaml::edit_tree::Branch;
use crate::yaml::edited::EditedValue;
use crate::yaml::node::Node;
use crate::yaml::path::Step;
use crate::yaml::scan;

/// For each key of a mapping, the slot of the value that defines the key: the entry's own value, or
/// that of a merge key. Of duplicates, the last wins.
type Winners<'a> = HashMap<Cow<'a, str>, usize, RandomState>;

impl<'a> Pass<'a> {
    pub fn edit_root(&mut self, edited: EditedValue<'a>) {
        match self.plan_value(self.top, edited) {
            ChildEdit::Replace(edited) if self.top.is_block() => self.block_root(edited),
            ChildEdit::Replace(edited) => self.flow_root(edited),
            _ => {}
        }
    }

    /// Edits inside `node` if possible. Otherwise tells the parent to replace or remove `node`.
    fn plan_value(&mut self, node: Node<'a>, edited: EditedValue<'a>) -> ChildEdit<'a> {
        if edited.is_existing() && self.edit_inside(node, edited) {
            return ChildEdit::Keep;
        }
        self.mark_erased(node);
        if edited.exists() {
            ChildEdit::Replace(edited)
        } else {
            ChildEdit::Remove
        }
    }

    /// Applies the inner edits to the children of `node`. Returns false if `node` must be replaced
    /// whole.
    pub fn edit_inside(&mut self, node: Node<'a>, edited: EditedValue<'a>) -> bool {
        let is_edited = edited.effective_edits().is_some();
        if !is_edited && !self.has_alias_to_expand(node) {
            return true;
        }
        if !node.is_block() && !node.is_bracketed() {
            return false;
        }
        let outer_column = self.flow_column;
        if node.is_block() {
            self.flow_column = scan::column(self.text, node.span().start) + 2;
        }
        let children = if node.is_mapping() {
            self.plan_entries(edited)
        } else {
            self.plan_items(edited)
        };
        self.flow_column = outer_column;

        if children.is_empty() && self.text[node.span()].contains('#') {
            self.fill_brackets(node, edited);
        } else if children.iter().all(Child::is_removed) {
            return false;
        } else if node.is_flow() {
            self.flow_collection(node, &children);
        } else {
            self.block_collection(node, &children);
        }
        if is_edited {
            self.mark_changed(node);
        }
        true
    }

    /// Plans the edits of `node`, which is the child of `parent` at `step`.
    fn descend(
        &mut self,
        step: Step,
        [parent, node]: [Node<'a>; 2],
        edited: EditedValue<'a>,
    ) -> ChildEdit<'a> {
        let outer_style = self.style;
        self.style = outer_style.inside(parent, node);
        self.path.0.push(step);
        let edit = self.plan_value(node, edited);
        self.path.0.pop();
        self.style = outer_style;
        edit
    }

    fn plan_items(&mut self, edited: EditedValue<'a>) -> Vec<Child<'a>> {
        let list = edited.node.resolved();
        let mut children = Vec::new();
        for (index, value) in list.children().enumerate() {
            let edits = edited.item_edits(index);
            let mut child = Child::kept(None, value);
            if edits.is_some() || self.has_alias_to_expand(value) {
                let item = edited.of(value, edits);
                child.edit = self.descend(Step::Index(index), [list, value], item);
            }
            children.push(child);
        }
        let added = edited.new_items(children.len()).map(|item| (None, item));
        if let Some(last) = children.iter_mut().rfind(|child| !child.is_removed()) {
            last.added_after = added.collect();
        }
        children
    }

    fn plan_entries(&mut self, edited: EditedValue<'a>) -> Vec<Child<'a>> {
        let mapping = edited.node.resolved();
        let mut winners = Winners::default();
        for (key, value) in mapping.written_pairs() {
            if key.is_merge_key() {
                winners.extend(merged(value).into_keys().map(|name| (name, value.index)));
            } else {
                winners.insert(key.as_key(), value.index);
            }
        }

        let mut children = Vec::new();
        for (key, value) in mapping.written_pairs() {
            let mut child = Child::kept(Some(key), value);
            if key.is_merge_key() {
                self.plan_merge(&mut child, edited, &winners);
            } else {
                self.plan_entry(&mut child, edited, &winners);
            }
            let loses_key = matches!(child.edit, ChildEdit::Remove | ChildEdit::ExpandMerge(_));
            if loses_key || child.new_key.is_some() {
                self.mark_key_erased(&child);
            }
            children.push(child);
        }
        let added = edited.new_entries(|name| winners.contains_key(name));
        insert_sorted(added, &mut children);
        children
    }

    fn plan_entry(&mut self, child: &mut Child<'a>, edited: EditedValue<'a>, winners: &Winners) {
        let (name, value) = (child.name().unwrap_or_default(), child.value);
        let wins = winners[&*name] == value.index;
        let edits = edited.key_edits(&name);
        // Remove an overridden duplicate too, or it would take effect once the later entry is gone.
        if !wins && edits.is_some_and(Branch::gives_up_name) {
            self.mark_erased(value);
            child.edit = ChildEdit::Remove;
            return;
        }
        let edits = edits.filter(|_| wins);
        let new_name = edits.and_then(|it| it.new_name.as_deref()).map(Cow::from);
        let expands_key = child.key.is_some_and(|key| self.has_alias_to_expand(key));
        child.new_key = new_name.or_else(|| expands_key.then(|| name.clone()));
        if edits.is_some() || self.has_alias_to_expand(value) {
            let step = Step::Key(name.into_owned().into());
            let mapping = edited.node.resolved();
            child.edit = self.descend(step, [mapping, value], edited.of(value, edits));
        }
    }

    /// A merge key is written out if an edit reaches one of the entries that it supplies.
    fn plan_merge(&mut self, child: &mut Child<'a>, edited: EditedValue<'a>, winners: &Winners) {
        let (value, entries) = (child.value, merged(child.value));
        let wins = |name: &str| winners[name] == value.index;
        let is_edited = |name: &Cow<str>| {
            let edits = edited.key_edits(name);
            edits.is_some_and(|it| wins(name) || it.gives_up_name())
        };
        if !entries.keys().any(is_edited) && !self.has_alias_to_expand(value) {
            return;
        }
        self.mark_erased(value);
        let entries: Vec<NewChild> = entries
            .into_iter()
            .filter(|(name, _)| wins(name))
            .filter_map(|(name, value)| edited.entry(name, value))
            .map(|(name, entry)| (Some(name), entry))
            .collect();
        child.edit = if entries.is_empty() {
            ChildEdit::Remove
        } else {
            ChildEdit::ExpandMerge(entries)
        };
    }
}

/// The entries that the value of a merge key gives its mapping.
fn merged(value: Node<'_>) -> IndexMap<Cow<'_, str>, Node<'_>> {
    let mut entries = IndexMap::new();
    value.each_merged(&mut |name, value| {
        entries.insert(name, value);
    });
    entries
}

/// Puts each of the sorted `entries` after the last key that sorts before it, or else at the end.
/// This keeps the keys of generated manifests sorted.
fn insert_sorted<'a>(entries: Vec<(Cow<'a, str>, EditedValue<'a>)>, children: &mut [Child<'a>]) {
    let Some(last) = children.iter().rposition(|child| !child.is_removed()) else {
        return;
    };
    // A greater key never goes above a smaller one, so one backward walk places them all.
    let kept = children.iter().positions(|child| !child.is_removed());
    let mut kept = kept.rev().peekable();
    let mut places = Vec::new();
    for (name, _) in entries.iter().rev() {
        let sorts_after = |at: &usize| children[*at].name().is_some_and(|key| key >= *name);
        while kept.next_if(sorts_after).is_some() {}
        places.push(kept.peek().copied().unwrap_or(last));
    }
    for ((name, entry), at) in entries.into_iter().zip(places.into_iter().rev()) {
        children[at].added_after.push((Some(name), entry));
    }
}
