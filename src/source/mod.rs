//! Parsed input, and the manifests and files that are in it.
//!
//! A pipe, a ResourceList, a folder and an Argo CD render all become [`Source`]s, so that nothing
//! later depends on how the manifests arrived.

mod build;
#[cfg(feature = "cli")]
mod input_file;
mod inventory;
mod parsed;
pub mod paths;
mod tree;

pub use build::{Origin, Rendered};
#[cfg(feature = "cli")]
pub use input_file::{InputFile, looks_like_manifest};
pub use inventory::{DocumentPath, FileId, Inventory, Manifest, ManifestType, annotation};
pub use parsed::{FileOrigin, Source, SourceId, SourceKind};
pub use paths::has_manifest_extension;
pub use tree::{DeployingObject, RepairId, Root, Tree, Withdrawal};
