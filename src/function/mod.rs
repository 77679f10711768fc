//! The default command: a filter for streams, and a KRM function for kustomize and kpt.

pub mod filter;
pub mod resource_list;
