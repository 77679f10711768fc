//! Argo CD's `generate` step. A plugin replaces Argo CD's renderer, so it has to render as Argo CD
//! would, and Argo CD prunes whatever a successful run leaves out.

mod application;
mod block;
mod cluster;
pub mod dependencies;
pub mod directory;
mod error;
pub mod helm;
mod invocation;
pub mod kustomize;
pub mod manifests;
mod output;
mod reading;
pub mod references;
mod renderer;
mod variables;

pub use application::Application;
pub use error::CONFIG_FILE;
pub use invocation::{AdminFlags, Invocation, Tool};
pub use renderer::{Renderer, refuse_native_overrides};
