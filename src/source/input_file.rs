//! The bytes of one file or pipe, before they are parsed.

use super::parsed::FileOrigin;
use crate::yaml::Text;

/// What was read from one file or pipe.
#[derive(Debug)]
pub struct InputFile {
    /// What messages call it.
    pub name: String,
    /// Where it is, from the same root as every other, with `/` between folders.
    pub path: String,
    /// The paths of the links through which it was found.
    pub links: Vec<String>,
    pub origin: FileOrigin,
    pub bytes: Vec<u8>,
}

impl InputFile {
    /// An input that is in no folder, such as a pipe.
    pub fn piped(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            path: String::new(),
            links: Vec::new(),
            origin: FileOrigin::Argument,
            bytes,
        }
    }

    /// Whether it matters that it cannot be parsed. A folder may hold other things with the same
    /// extensions, such as JSON with comments.
    pub fn is_meant_as_manifest(&self) -> bool {
        match self.origin {
            FileOrigin::Argument => true,
            FileOrigin::InDirectory => looks_like_manifest(&self.bytes),
            FileOrigin::ParentKustomization => false,
        }
    }
}

pub fn looks_like_manifest(bytes: &[u8]) -> bool {
    // UTF-16 without its mark is refused, and must not pass for something else.
    let text = Text::lossy(bytes).as_str().replace('\0', "");
    text.contains("apiVersion") || text.lines().any(|it| it.starts_with("kind:"))
}
