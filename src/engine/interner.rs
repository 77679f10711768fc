//! Keeps one copy of values that repeat.
//!
//! Objects of one kind mostly get the same edits and the same explanation. Both are kept until the
//! end of a run, and each takes several times the memory of a small object.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

pub(super) struct Interner<T> {
    all: HashSet<Arc<T>>,
    /// A repeat mostly follows its like, and then needs no hashing.
    last: Option<Arc<T>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self {
            all: HashSet::new(),
            last: None,
        }
    }
}

impl<T: Eq + Hash> Interner<T> {
    /// The first value that was equal to this one.
    pub fn intern(&mut self, value: impl Into<Arc<T>>) -> Arc<T> {
        let value = value.into();
        let last = self.last.take().filter(|it| *it == value);
        let first = last.or_else(|| self.all.get(&value).cloned());
        let first = first.unwrap_or_else(|| {
            self.all.insert(Arc::clone(&value));
            value
        });
        Arc::clone(self.last.insert(first))
    }
}
