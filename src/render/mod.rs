//! Runs kustomize and Helm, for `check`, `fix` and the Argo CD plugin.

pub mod glob;
pub mod go_yaml;
pub mod kustomize_inputs;
pub mod render_inputs;
pub mod repository;
pub mod workspace;
