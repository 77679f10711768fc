//! Lets tests and fuzz targets apply edits to a YAML text directly, without any rule.

use serde_json::Value;

use crate::error::Error;
pub use crate::yaml::{Edit, Overlap, Path, Step};
use crate::yaml::{EditTree, Node, Stream};

/// The result of [`splice`].
#[derive(Debug, PartialEq, Eq)]
pub enum Spliced {
    /// The new text.
    Text(String),
    /// The edits overlap.
    Overlap(Overlap),
    /// A path leads through a value of the wrong type, or two entries would have one key.
    DoesNotFit,
    /// The edits would also change the value of an alias.
    Shared,
}

/// The value of the first document, if there is one.
pub fn read(text: &str) -> Result<Option<Value>, Error> {
    let stream = Stream::parse(text).map_err(Error::in_input(None))?;
    Ok(stream.roots().next().map(Node::to_value))
}

/// Applies `edits` to the first document.
pub fn splice(text: &str, edits: &[Edit]) -> Result<Spliced, Error> {
    let mut stream = Stream::parse(text).map_err(Error::in_input(None))?;
    let mut tree = EditTree::default();
    if let Err(overlap) = tree.add(&Path::default(), edits) {
        return Ok(Spliced::Overlap(overlap));
    }
    if !stream.roots().next().is_some_and(|root| tree.fits(root)) {
        return Ok(Spliced::DoesNotFit);
    }
    if !stream.shared_anchors(0, &tree).is_empty() {
        return Ok(Spliced::Shared);
    }
    stream.revise(stream.edit(0, tree).map_err(Error::in_input(None))?);
    Ok(Spliced::Text(stream.pieces().collect()))
}

/// Where each of `paths` was in the first document before `edits`.
pub fn trace(text: &str, edits: &[Edit], paths: &[Path]) -> Option<Vec<Path>> {
    let stream = Stream::parse(text).ok()?;
    let root = stream.roots().next()?;
    let mut tree = EditTree::default();
    tree.add(&Path::default(), edits).ok()?;
    Some(paths.iter().map(|path| tree.trace(root, path)).collect())
}

/// Whether an edit at `path` in the first document would change a value that an alias refers to.
pub fn is_shared(text: &str, path: &Path) -> bool {
    let stream = Stream::parse(text);
    stream.is_ok_and(|it| it.roots().next().is_some_and(|root| root.is_shared(path)))
}
