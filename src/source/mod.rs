//! Parsed input, and the manifests and files that are in it.

#[cfg(feature = "cli")]
mod input_file;
mod inventory;
pub mod paths;

#[cfg(feature = "cli")]
pub use input_file::{InputFile, looks_like_manifest};
pub use inventory::{
    DocumentPath, FileOrigin, Inventory, Manifest, ManifestType, Source, SourceKind, annotation,
};
pub use paths::has_manifest_extension;
