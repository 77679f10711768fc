//! From what any host has to objects in environments, and from a field of an object back to the
//! text that holds it.
//!
//! Only this layer knows of files, folders, kustomizations, packages and hooks.

mod alternatives;
mod environment;
mod hooks;
mod manifest_type;
mod reading;

pub use hooks::is_ignored_by_argo_cd;
pub use reading::{Input, InputCounts, ManifestField, UnresolvedPatch, patch_paths};
