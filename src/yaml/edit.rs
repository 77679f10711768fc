//! [`Edit`] describes one change to a YAML document by path, such as "set `spec.replicas` to 2".
//! Rules return edits and never touch text.

use std::borrow::Cow;

use serde_json::Value;

use super::path::Path;

/// One change to one field or list item.
///
/// All paths refer to the document as it was before any edit. Parents of a new value are created if
/// they are absent or null, and so is the item just past the end of a list. Removing, renaming or
/// copying an absent value does nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// The field or item that changes. For a copy, the destination.
    pub path: Path,
    pub(super) operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Set(Value),
    Append(Value),
    Remove,
    Discard,
    Rename(Cow<'static, str>),
    Copy {
        from: Path,
        moves: bool,
        /// What to write in place of the value at `from`.
        new_value: Option<Value>,
    },
}

impl Edit {
    fn new(path: Path, operation: Operation) -> Self {
        Self { path, operation }
    }

    /// Sets the value at `path`, replacing any that is there.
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

    /// Removes a value together with the comments inside it. The empty path removes the document.
    pub fn discard(path: Path) -> Self {
        Self::new(path, Operation::Discard)
    }

    /// Renames the last key of `path`. This also works on an entry that other edits create.
    ///
    /// An entry that is also given a new value is another field, and loses the comment beside it:
    /// that comment goes on a line of its own.
    pub fn rename(path: Path, key: impl Into<Cow<'static, str>>) -> Self {
        Self::new(path, Operation::Rename(key.into()))
    }

    /// Copies the text of the value at `from` to `to`. Edits under `from` apply to the copy too.
    pub fn copy(from: Path, to: Path) -> Self {
        Self::copy_or_move(from, to, false, None)
    }

    /// Moves a value, with the comments above and beside its entry.
    pub fn relocate(from: Path, to: Path) -> Self {
        Self::copy_or_move(from, to, true, None)
    }

    /// Moves a scalar's entry with its comments, and gives the entry a new value.
    pub fn relocate_as(from: Path, to: Path, value: impl Into<Value>) -> Self {
        Self::copy_or_move(from, to, true, Some(value.into()))
    }

    fn copy_or_move(from: Path, to: Path, moves: bool, new_value: Option<Value>) -> Self {
        Self::new(
            to,
            Operation::Copy {
                from,
                moves,
                new_value,
            },
        )
    }

    /// The `from` path of a copy or a move.
    pub fn source(&self) -> Option<&Path> {
        match &self.operation {
            Operation::Copy { from, .. } => Some(from),
            _ => None,
        }
    }

    /// Whether this is an [`Edit::relocate`].
    pub fn is_move(&self) -> bool {
        matches!(self.operation, Operation::Copy { moves: true, .. })
    }

    /// Whether this is an [`Edit::remove`].
    pub fn is_removal(&self) -> bool {
        self.operation == Operation::Remove
    }

    /// Whether this is an [`Edit::append`].
    pub fn is_append(&self) -> bool {
        matches!(self.operation, Operation::Append(_))
    }

    /// The key that an [`Edit::rename`] gives.
    pub fn new_key(&self) -> Option<&str> {
        match &self.operation {
            Operation::Rename(key) => Some(key),
            _ => None,
        }
    }

    /// The same operation on the path `to`. A copy or a move starts at `from`.
    pub fn between(&self, from: Path, to: Path) -> Self {
        let mut edit = self.at(to);
        if let Operation::Copy { from: source, .. } = &mut edit.operation {
            *source = from;
        }
        edit
    }

    /// The same operation on another path. A copy keeps its `from` path.
    pub fn at(&self, path: Path) -> Self {
        Self::new(path, self.operation.clone())
    }
}
