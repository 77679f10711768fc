//! A value together with its path, for code that reads its way to the field that it edits.

use std::borrow::Cow;

use super::node::Node;
use super::path::{Path, Step};

/// `root.get("spec").get("replicas")` has the path `spec.replicas`, whether or not that field is set.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub path: Path,
    /// Absent if the field is not set.
    pub node: Node<'a>,
}

impl<'a> Field<'a> {
    pub fn root(node: Node<'a>) -> Self {
        let path = Path::default();
        Self { path, node }
    }

    pub fn get(&self, key: impl Into<Cow<'static, str>>) -> Self {
        self.join(&[Step::Key(key.into())])
    }

    /// The field below several keys that are separated by dots, such as `spec.template`.
    pub fn at(&self, keys: &'static str) -> Self {
        let mut steps = Vec::with_capacity(
            self.path.0.len() + 1 + keys.bytes().filter(|it| *it == b'.').count(),
        );
        steps.extend_from_slice(&self.path.0);
        let mut node = self.node;
        for key in keys.split('.') {
            steps.push(Step::Key(key.into()));
            node = node.get(key);
        }
        Self {
            path: Path(steps),
            node,
        }
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(&[Step::Index(index)])
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.path.clone();
        let items = self.node.items().enumerate();
        items.map(move |(index, node)| Self {
            path: list.index(index),
            node,
        })
    }

    fn join(&self, steps: &[Step]) -> Self {
        Self {
            path: self.path.join(steps),
            node: steps.iter().fold(self.node, Node::step),
        }
    }
}
