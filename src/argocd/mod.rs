//! Argo CD's `generate` step. A plugin replaces Argo CD's renderer, so it has to render as Argo CD
//! would, and Argo CD prunes whatever a successful run leaves out.

mod application;
mod block;
mod cluster;
mod dependencies;
mod directory;
mod glob;
mod go_yaml;
mod helm;
mod kustomize;
mod kustomize_inputs;
mod manifest_file;
mod manifests;
mod render_inputs;
mod renderer;
mod repository;
mod skipped_files;
mod value_files;
mod variables;
mod workspace;

pub use application::{AdminFlags, Application, CONFIG_FILE, RenderRequest};
pub use renderer::render;
