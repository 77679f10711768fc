//! Effective RBAC in one environment: which roles reach which controllers, and where.

mod aggregation;
mod condense;
mod duplicates;
mod effective;
mod graph;
mod limit;
mod permissions;
mod references;
mod role;
mod scc;
mod subject;

pub use condense::{CollapsedAccounts, KeepAccounts};
pub use effective::{EffectiveBinding, EffectiveRbac};
pub use graph::RbacGraph;
pub use limit::MAX_COMBINATIONS;
pub use permissions::Permissions;
pub use role::{PolicyRule, Role, name_keys};
pub use subject::{Account, Scope, Subject};
