//! Works out from the manifests of one environment what each ServiceAccount may do, and where.
//!
//! - [`RbacGraph`] follows each binding to its subjects and roles. Rules share one graph.
//! - [`EffectiveRbac`] expands the graph into one entry for each subject, role and scope.
//! - [`Permissions`] indexes those entries, to answer questions like `kubectl auth can-i`.

mod aggregation;
mod condense;
mod duplicates;
mod effective;
mod graph;
mod permissions;
mod role;
mod scc;
mod subject;

pub use condense::{CollapsedAccounts, KeepAccounts};
pub use effective::{EffectiveBinding, EffectiveRbac, MAX_COMBINATIONS};
pub use graph::{BoundSubject, RbacGraph};
pub use permissions::Permissions;
pub use role::{PolicyRule, Role, name_keys};
pub use subject::{Account, Scope, Subject};
