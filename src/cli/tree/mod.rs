//! Has the real kustomize and Helm build what the named paths deploy, for `check` and `fix`.
//!
//! 1. [`roots`] finds the kustomizations that nothing lists, and [`deployers`] the Flux and Argo CD
//!    objects. Each is built once, and the engine checks the builds.
//! 2. [`outside`] adds the overlays elsewhere in the repository that use the named files.
//! 3. For `fix`, [`proof`] builds again with the edits, and withdraws those that come out wrong.
//! 4. [`unchecked`] reports whatever is deployed and was neither built nor read.

mod builds;
mod charts;
mod comparison;
mod deployers;
mod outside;
mod proof;
mod repository;
mod roots;
mod unchecked;

pub use builds::Builds;
