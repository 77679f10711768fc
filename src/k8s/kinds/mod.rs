//! What is true of every cluster: its kinds, their resources and scopes, and which releases serve
//! which of their versions.

mod builtin;
mod kind;
mod resource;
mod table;
mod version;

pub use builtin::{Builtin, plural};
pub use kind::Kind;
pub use resource::GroupResource;
pub use table::{BuiltinVersion, NEWEST};
pub use version::KubernetesVersion;
