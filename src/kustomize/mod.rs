//! A model of kustomize, for repairing the files of a tree in place.
//!
//! A rule sees an object as kustomize would build it, but its repair must go into one file: the
//! base, or the patch that sets the field. For CRDs and webhook configurations this model merges the
//! patches, and finds that file. For other kinds it only finds the patches and transformers that a
//! repair would break, so that the repair is not made.

mod build;
pub mod config;
mod field_pattern;
mod kustomization;
mod merge;
mod patch_target;
mod transform;
mod transform_index;
mod unmerged_change;

pub use build::{Build, BuiltResource, UnresolvedReason};
pub use field_pattern::FieldPattern;
pub use kustomization::{
    KUSTOMIZATION_NAMES, Kustomization, Kustomizations, RESOURCE_KEYS, is_inline,
};
pub use merge::{FieldSource, MergedValue, PatchLayer};
pub use transform::{Conflict, Precondition};
pub use transform_index::TransformIndex;
pub use unmerged_change::UnmergedChange;
