//! Finds many places in one document. A lookup in a [`Node`] walks a collection from its start, so
//! here each is walked once.

use std::collections::HashMap;

use super::node::Node;
use super::path::{Path, Step};

/// For the nodes of one document.
#[derive(Default)]
pub struct Index<'a>(HashMap<usize, HashMap<Step, IndexedChild<'a>>>);

#[derive(Clone, Copy)]
pub(super) struct IndexedChild<'a> {
    pub node: Node<'a>,
    /// Where its entry or item starts, if it is written right there in its parent.
    pub start: Option<usize>,
}

impl<'a> Index<'a> {
    pub(super) fn child(&mut self, parent: Node<'a>, step: &Step) -> IndexedChild<'a> {
        let children = self.0.entry(parent.index).or_insert_with(|| {
            let keys = parent
                .written_pairs()
                .map(|(key, it)| (it.index, key.span().start));
            let keys: HashMap<_, _> = keys.collect();
            let entries = parent.entries().into_iter().map(|(key, node)| {
                let start = keys.get(&node.index).copied();
                (
                    Step::Key(key.into_owned().into()),
                    IndexedChild { node, start },
                )
            });
            let items = parent.items().enumerate().map(|(index, node)| {
                let start = parent.contains(node).then(|| node.span().start);
                (Step::Index(index), IndexedChild { node, start })
            });
            entries.chain(items).collect()
        });
        let absent = IndexedChild {
            node: parent.absent(),
            start: None,
        };
        children.get(step).copied().unwrap_or(absent)
    }

    pub fn step(&mut self, parent: Node<'a>, step: &Step) -> Node<'a> {
        self.child(parent, step).node
    }

    pub fn at(&mut self, node: Node<'a>, path: &Path) -> Node<'a> {
        path.steps()
            .iter()
            .fold(node, |node, step| self.step(node, step))
    }

    /// Where `path`, or as much of it as is written in `node`, starts in the stream; and the text
    /// from there to the end of that value.
    pub fn locate(&mut self, mut node: Node<'a>, path: &Path) -> (usize, &'a str) {
        let mut start = node.span().start;
        for step in path.steps() {
            let child = self.child(node, step);
            if !node.contains(child.node) {
                break;
            }
            (start, node) = (child.start.unwrap_or(child.node.span().start), child.node);
        }
        let document = node.document;
        (
            document.base + start,
            &document.text[start..node.span().end],
        )
    }
}

impl<'a> Node<'a> {
    /// [`Index::locate`], for one place.
    pub fn locate(self, path: &Path) -> (usize, &'a str) {
        Index::default().locate(self, path)
    }
}
