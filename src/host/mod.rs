//! The shapes in which manifests arrive and leave. Bytes in, bytes out: the binary does the I/O.

pub mod argocd;
pub mod files;
pub mod filter;
mod kustomization;
mod resource_list;
pub mod stream;

use crate::bundle::{Object, Origin};
use crate::yaml::{Path, Stream};

/// Adds the objects of every document of the source with this index.
pub(crate) fn collect<'a>(
    stream: &'a Stream,
    source: usize,
    file: Option<&'a str>,
    into: &mut Vec<Object<'a>>,
) {
    for (document, root) in stream.roots().enumerate() {
        let origin = Origin {
            source,
            document,
            path: Path::default(),
        };
        Object::collect(root, origin, file, into);
    }
}
