//! A node that knows its path, for code that reads its way to the place that it edits.

use super::node::Node;
use super::path::{Path, Step};

#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub path: Path,
    /// Absent if nothing is there yet.
    pub node: Node<'a>,
}

impl<'a> Field<'a> {
    pub fn root(node: Node<'a>) -> Self {
        let path = Path::default();
        Self { path, node }
    }

    pub fn get(&self, key: &'static str) -> Self {
        Self {
            path: self.path.key(key),
            node: self.node.get(key),
        }
    }

    pub fn index(&self, index: usize) -> Self {
        Self {
            path: self.path.index(index),
            node: self.node.step(&Step::Index(index)),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Self> {
        self.node.items().enumerate().map(|(index, node)| Self {
            path: self.path.index(index),
            node,
        })
    }
}
