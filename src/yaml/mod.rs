//! Reads YAML and JSON as kubectl does, and edits the text in place.
//!
//! Loading a manifest and serialising it again would lose comments and change its formatting. So a
//! parsed node is a byte range of the input, and an edit replaces only the bytes that it must. This
//! module knows nothing about Kubernetes objects.
//!
//! 1. [`Text`] decodes the bytes, and [`Stream`] parses the documents.
//! 2. [`Node`] reads values: `root.get("spec").get("replicas")`.
//! 3. [`Edit`]s are collected in an [`EditTree`].
//! 4. [`Stream::edit`] applies them, parses the result to verify it, and returns a [`Revision`].

mod document;
mod edit;
mod edit_tree;
mod edited;
mod error;
mod field;
mod index;
mod new_value;
mod node;
mod parse;
mod path;
mod removal;
mod render;
mod reparse;
mod scalar;
mod scan;
mod splice;
mod split;
mod stream;
mod style;
mod text;
mod trivia;
mod ytt;

pub use edit::Edit;
pub use edit_tree::{EditTree, Overlap};
pub use error::Error;
pub use field::Field;
pub use index::Index;
pub use node::{Entries, Node};
pub use path::{Path, Step};
pub use scalar::escape_controls;
pub use scan::{Cursor, Position};
pub use stream::{OwnedDocument, Revision, Stream};
pub use text::{MAX_BYTES, Text};
