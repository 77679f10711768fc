//! A model of kustomize, for finding the file in which a field of a built object is written.

mod build;
pub mod config;
mod kustomization;
mod merge;
mod patch_target;
mod transform;
mod transform_index;
mod tying;
mod unmerged_change;

pub use build::{Build, BuiltResource, Kustomize, UnresolvedReason};
pub use kustomization::{
    KUSTOMIZATION_NAMES, Kustomization, Kustomizations, RESOURCE_KEYS, is_inline,
};
pub use merge::{FieldSource, MergedValue, PatchLayer};
pub use transform::{Conflict, Transform};
pub use transform_index::TransformIndex;
pub use unmerged_change::UnmergedChange;
