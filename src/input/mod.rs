//! Turns sources into objects in environments, and an edit of an object back into an edit of a file.
//!
//! This is the last layer that knows of files, folders and kustomizations. The rules see only
//! objects and environments.

mod alternatives;
mod builds;
mod conflicts;
mod counts;
mod dump;
mod edits;
mod environment;
mod manifest_type;
mod objects;
mod readiness;
mod unresolved;

pub use conflicts::ProposedRepair;
pub use counts::InputCounts;
pub use edits::{ManifestEdit, ManifestField};
pub use objects::{Input, paths_without_objects};
pub use readiness::Readiness;
pub use unresolved::{UnresolvedPatch, UnresolvedReason};
