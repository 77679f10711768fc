//! The kinds that are built into Kubernetes and OpenShift: their resource names and scopes, and
//! which Kubernetes versions serve each of their API versions.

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
