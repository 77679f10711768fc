//! A model of kustomize that finds where the fields of a built object are written.
//!
//! What a tree builds is for the real kustomize to say. But a repair must go into one file: the
//! base, or the patch that sets the field. [`build`] lists each object's patches, and
//! [`field_source`] finds the field among them.
//!
//! Where kustomize cannot be run, as under kpt, two small parts stand in for it. [`merge`] applies
//! the patches of CRDs and webhook configurations, and [`transform`] forbids any repair that a
//! kustomization might interfere with.

mod build;
pub mod config;
mod field_pattern;
mod field_source;
mod images;
mod kustomization;
mod limits;
mod merge;
mod patch_target;
mod transform;

pub use build::{Build, BuiltResource};
pub use field_pattern::FieldPattern;
pub use field_source::{FieldSource, FieldSources, PatchLayer};
pub use images::ImageEntry;
pub use kustomization::{
    KUSTOMIZATION_NAMES, Kustomization, Kustomizations, RESOURCE_KEYS, is_inline,
};
pub use limits::PastLimit;
pub use merge::MergedValue;
pub use transform::{Precondition, Transform};
