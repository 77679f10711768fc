//! Reads the files that configure kustomize, Helm and Argo CD.

use super::error::Error;
use crate::yaml::{Node, Stream, Text};

/// Visits each document of a file. `file` is what messages call it.
pub fn each_root(
    file: &str,
    bytes: &[u8],
    visit: impl FnMut(Node) -> Result<(), Error>,
) -> Result<(), Error> {
    let invalid = crate::error::Error::in_input(Some(file));
    let text = Text::decode(bytes).map_err(&invalid)?;
    let stream = Stream::parse(text.as_str()).map_err(&invalid)?;
    stream.roots().try_for_each(visit)
}
