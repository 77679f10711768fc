//! A cache for looking up many paths in one YAML document.
//!
//! [`Node::get`] scans a mapping from its start, so thousands of lookups in one large collection
//! would take quadratic time. An [`Index`] scans each collection once.

use std::collections::HashMap;

use super::node::Node;
use super::path::{Path, Step};

/// The children of each collection visited so far, by the collection's position among the document's
/// nodes. Use one index for one document only.
#[derive(Default)]
pub struct Index<'a>(HashMap<usize, HashMap<Step, IndexedChild<'a>>>);

#[derive(Clone, Copy)]
pub(super) struct IndexedChild<'a> {
    pub node: Node<'a>,
    /// The offset of the entry or item, or `None` if it comes from an alias or a merge key.
    pub start: Option<usize>,
}

impl<'a> Index<'a> {
    pub(super) fn child(&mut self, parent: Node<'a>, step: &Step) -> IndexedChild<'a> {
        if let Step::Key(name) = step
            && parent.has_few_distinct_keys()
        {
            let pair = parent
                .written_pairs()
                .find(|(key, _)| key.as_written() == Some(name));
            let node = pair.map_or(parent.absent(), |(_, value)| value);
            return IndexedChild {
                node,
                start: pair.map(|(key, _)| key.span().start),
            };
        }
        let children = self.0.entry(parent.index).or_insert_with(|| {
            let key_start = |(key, value): (Node, Node)| (value.index, key.span().start);
            let starts: HashMap<_, _> = parent.written_pairs().map(key_start).collect();
            let entries = parent.entries().into_iter().map(|(key, node)| {
                let start = starts.get(&node.index).copied();
                let step = Step::Key(key.into_owned().into());
                (step, IndexedChild { node, start })
            });
            let items = parent.items().enumerate().map(|(index, node)| {
                let start = parent.contains(node).then(|| node.span().start);
                (Step::Index(index), IndexedChild { node, start })
            });
            entries.chain(items).collect()
        });
        let (node, start) = (parent.absent(), None);
        *children.get(step).unwrap_or(&IndexedChild { node, start })
    }

    pub fn step(&mut self, parent: Node<'a>, step: &Step) -> Node<'a> {
        self.child(parent, step).node
    }

    pub fn at(&mut self, node: Node<'a>, path: &Path) -> Node<'a> {
        let steps = path.steps().iter();
        steps.fold(node, |node, step| self.step(node, step))
    }

    /// The offset in the input of the entry at `path`, and the entry's text. If the path is absent
    /// or leads through an alias, the deepest entry that is written in `node` is used.
    pub fn locate(&mut self, mut node: Node<'a>, path: &Path) -> (usize, &'a str) {
        let mut start = node.span().start;
        for step in path.steps() {
            let child = self.child(node, step);
            if !node.contains(child.node) {
                break;
            }
            (start, node) = (child.start.unwrap_or(child.node.span().start), child.node);
        }
        let text = &node.document.text[start..node.span().end];
        (node.document.base + start, text)
    }
}

impl<'a> Node<'a> {
    /// [`Index::locate`] for a single path.
    pub fn locate(self, path: &Path) -> (usize, &'a str) {
        Index::default().locate(self, path)
    }
}
