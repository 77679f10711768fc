//! The bytes of one file or pipe, before they are parsed.

use super::parsed::FileOrigin;
use super::paths::{KUSTOMIZATION_NAMES, split};
use crate::yaml::Text;

#[derive(Clone, Debug)]
pub struct InputFile {
    /// The name that messages use.
    pub name: String,
    /// The absolute path, with `/` between folders. Empty for a pipe.
    pub path: String,
    /// The symlinks through which the file was found.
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

    pub fn is_kustomization(&self) -> bool {
        let mut names = self.links.iter().chain([&self.path]);
        names.any(|path| KUSTOMIZATION_NAMES.contains(&split(path).1))
    }

    /// Whether a parse error in the file matters. A folder may hold other things with the same
    /// extensions, such as JSON with comments.
    pub fn is_meant_as_manifest(&self) -> bool {
        match self.origin {
            FileOrigin::Argument => true,
            FileOrigin::InDirectory => self.is_kustomization() || looks_like_manifest(&self.bytes),
            FileOrigin::Dependency | FileOrigin::Context => false,
        }
    }
}

pub fn looks_like_manifest(bytes: &[u8]) -> bool {
    // UTF-16 without a byte order mark has a NUL after each letter, and is a manifest all the same.
    let text = Text::lossy(bytes).as_str().replace('\0', "");
    text.contains("apiVersion") || text.lines().any(|it| it.starts_with("kind:"))
}
