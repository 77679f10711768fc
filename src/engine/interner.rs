//! Keeps one copy of values that repeat.
//!
//! Objects of one kind mostly get the same edits and the same explanation. Both are kept until the
//! end of a run, and each takes several times the memory of a small object.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Interner<T>(HashSet<Arc<T>>);

impl<T: Eq + Hash> Interner<T> {
    /// The first value that was equal to this one.
    pub fn intern(&mut self, value: impl Into<Arc<T>>) -> Arc<T> {
        let value = value.into();
        if let Some(first) = self.0.get(&value) {
            return Arc::clone(first);
        }
        self.0.insert(Arc::clone(&value));
        value
    }
}
