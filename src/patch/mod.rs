//! Writes repairs as kustomize patches, for manifests that cannot be edited: a chart, a remote base,
//! or anything under Flux, which runs no functions.
//!
//! ```yaml
//! - target:
//!     group: rbac.authorization.k8s.io
//!     kind: ClusterRole
//!     name: manager
//!   patch: |
//!     # krm-mend: finalizers-rbac
//!     - {op: add, path: /rules/-, value: {"resources": ["widgets/finalizers"], ...}}
//! ```
//!
//! No rule knows of patches. [`diff`] turns the engine's edits into operations, [`guards`] adds the
//! `test`s that stop a patch which no longer fits, and [`target`] selects the object. A [`Draft`]
//! takes one object through those steps, and [`PatchFile`] puts the result in a host's YAML.

mod diff;
mod draft;
mod earlier;
mod entry;
mod file;
mod guards;
mod host;
mod operation;
mod problem;
mod simulate;
mod target;
mod unproved;

pub use diff::{Difference, differences};
pub use draft::Draft;
pub use earlier::{keep_earlier, names_when_patched};
pub use entry::Patch;
pub use file::PatchFile;
pub use host::Host;
pub use operation::with_annotations;
pub use problem::{PATCH_CODES, Problem, code};
pub use simulate::first_wrong_result;
pub use target::{Selectable, Selectables, Target};
pub use unproved::problems_in_render;
