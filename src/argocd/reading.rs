//! Reads the files that configure kustomize and Helm as those programs do.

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

/// The values under `key` in any case of letters, as Go's decoder takes `Resources` for `resources`.
pub fn fields<'a>(mapping: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> {
    let fold = |text: &str| text.to_uppercase().to_lowercase();
    let key = fold(key);
    let entries = mapping.entries().into_iter();
    entries.filter_map(move |(name, value)| (fold(&name) == key).then_some(value))
}

/// The items of the list under `key`.
pub fn items<'a>(mapping: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> {
    fields(mapping, key).flat_map(Node::items)
}

/// The strings that are set under any of `keys`.
pub fn texts<'a>(mappings: &[Node<'a>], keys: &[&str]) -> Vec<&'a str> {
    let values = mappings
        .iter()
        .flat_map(|mapping| keys.iter().flat_map(|key| fields(*mapping, key)));
    let texts = values.filter_map(Node::as_str);
    texts.filter(|it| !it.is_empty()).collect()
}
