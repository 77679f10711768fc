//! Effective RBAC in one environment: which roles reach which controllers, and where.

mod aggregation;
mod condense;
mod duplicates;
mod limit;
mod linker;
mod links;
mod model;
mod permissions;
mod role;
mod scc;
mod subject;

pub use condense::{CollapsedAccounts, KeepAccounts};
pub use limit::MAX_COMBINATIONS;
pub use links::Links;
pub use model::{Access, Rbac};
pub use permissions::Permissions;
pub use role::{PolicyRule, Role, name_keys};
pub use subject::{Account, Scope, Subject};
