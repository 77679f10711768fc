//! Runs kustomize and Helm, for `check`, `fix` and the Argo CD plugin.
//!
//! For `check` and `fix`, [`Root::scan`] finds what a build will read without running anything, and
//! [`Kustomize::build`] then builds it. The plugin serves other people's repositories, so it has a
//! stricter scan, `kustomize_inputs`, which lets no path leave the repository.

pub mod argocd_options;
mod chart;
pub mod dependencies;
mod failure;
mod flux_options;
pub mod glob;
pub mod go_yaml;
pub mod helm;
pub mod helm_block;
mod jobs;
pub mod kustomization_file;
mod kustomize;
pub mod kustomize_inputs;
mod origins;
pub mod render_inputs;
pub mod repository;
mod root;
#[cfg(all(test, unix))]
mod tests;
pub mod value_files;
pub mod variables;
pub mod workspace;

pub use chart::{Chart, Lookup};
pub use failure::with_relative_paths;
pub use jobs::in_parallel;
pub use kustomize::Kustomize;
pub use kustomize_inputs::is_kustomization;
pub use root::{Options, Root, RootInputs, Unavailable};
