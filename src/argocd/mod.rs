//! The Argo CD config management plugin, which `krm-mend argocd` runs.
//!
//! Argo CD has no hook after rendering: a plugin replaces its Helm, kustomize and directory
//! renderers. So this module first renders an Application exactly as Argo CD would, and then
//! repairs the result. Argo CD prunes every object that is missing from a plugin's output, so a
//! render that may be incomplete is an error.
//!
//! `application` reads the request, `renderer` chooses between `helm`, `kustomize` and `directory`,
//! and `manifests` repairs what they produce.

mod application;
mod block;
mod cluster;
mod dependencies;
mod directory;
mod helm;
mod kustomize;
mod manifest_file;
mod manifests;
mod renderer;
mod skipped_files;
mod value_files;

pub use application::{AdminFlags, Application, CONFIG_FILE, RenderRequest};
pub use renderer::render;
