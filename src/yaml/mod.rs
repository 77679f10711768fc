//! YAML and JSON as spans over the original text: read as kubectl reads it, and edited in place.
//!
//! Nothing here knows of Kubernetes. [`Text`] decodes bytes, [`Stream`] parses them, [`Node`]
//! reads them, and [`Stream::edit`] turns [`Edit`]s into a [`Revision`] that has been read back and
//! checked.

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
mod render;
mod scalar;
mod scan;
mod splice;
mod split;
mod stream;
mod style;
mod text;
mod trivia;

pub use edit::Edit;
pub use edit_tree::{EditTree, Overlap};
pub use error::Error;
pub use field::Field;
pub use index::Index;
pub use node::Node;
pub use path::{Path, Step};
pub use render::escape_controls;
pub use scan::{Cursor, Position};
pub use stream::{OwnedDocument, Revision, Stream};
pub use text::{MAX_BYTES, Text};
