//! Turns sources into objects in environments, and an edit of an object back into an edit of a file.
//!
//! This is the last layer that knows of files, folders and kustomizations. The rules see only
//! objects and environments.

mod alternatives;
mod counts;
mod edits;
mod environment;
mod manifest_type;
mod objects;

pub use counts::InputCounts;
pub use edits::{ManifestEdit, ManifestField};
pub use objects::{Input, UnresolvedPatch, patch_paths};
