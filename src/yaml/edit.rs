//! Edits as data.

use std::borrow::Cow;

use serde_json::Value;

use super::path::Path;

/// One change to one place.
///
/// Its paths address the document as it was before any edit. Mappings and lists on the way to a
/// new value are created if they are absent or null, and so is the item just past a list's end.
/// To remove, rename or copy what is absent does nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// The place that is written.
    pub path: Path,
    pub(super) operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Set(Value),
    Append(Value),
    Remove,
    Rename(Cow<'static, str>),
    Copy { from: Path, moves: bool },
}

impl Edit {
    fn new(path: Path, operation: Operation) -> Self {
        Self { path, operation }
    }

    /// Puts a value in place of the one at `path`.
    pub fn set(path: Path, value: impl Into<Value>) -> Self {
        Self::new(path, Operation::Set(value.into()))
    }

    /// Adds an item at the end of the list at `path`.
    pub fn append(path: Path, value: impl Into<Value>) -> Self {
        Self::new(path, Operation::Append(value.into()))
    }

    /// Removes a key or an item. Its comments stay behind.
    pub fn remove(path: Path) -> Self {
        Self::new(path, Operation::Remove)
    }

    /// Changes the last key of `path`, also of an entry that other edits create.
    pub fn rename(path: Path, key: impl Into<Cow<'static, str>>) -> Self {
        Self::new(path, Operation::Rename(key.into()))
    }

    /// Writes the text of the value at `from` at `to`, with the edits beneath `from` made to it.
    pub fn copy(from: Path, to: Path) -> Self {
        Self::new(to, Operation::Copy { from, moves: false })
    }

    /// Copies and removes, and takes the comments above and beside the entry along.
    pub fn relocate(from: Path, to: Path) -> Self {
        Self::new(to, Operation::Copy { from, moves: true })
    }

    /// What it copies or relocates.
    pub fn source(&self) -> Option<&Path> {
        match &self.operation {
            Operation::Copy { from, .. } => Some(from),
            _ => None,
        }
    }

    /// Whether it only removes.
    pub fn is_removal(&self) -> bool {
        self.operation == Operation::Remove
    }

    /// Whether it adds to the list at its path.
    pub fn is_append(&self) -> bool {
        matches!(self.operation, Operation::Append(_))
    }

    /// The same operation at another place. A copy keeps its source.
    pub fn at(&self, path: Path) -> Self {
        Self::new(path, self.operation.clone())
    }
}
