//! Read-only views of Kubernetes objects, and what is true of every cluster.
//!
//! A view is lenient: a field of the wrong type reads as absent. So an object that we do not
//! understand gives the rules nothing to act on, and passes through unchanged.

pub mod certificate;
mod crd;
mod environment;
mod kinds;
mod object;
mod pod;
mod precondition;
pub mod rbac;
mod reference;
mod webhook;

pub use crd::{Crd, CrdVersion, RootSchema, olm_conversions};
pub use environment::Environment;
pub use kinds::{Builtin, GroupResource, Kind, KubernetesVersion, NEWEST, Replacement, plural};
pub use object::{HookLifetime, Identity, Object, ObjectId};
pub use pod::{PodTemplate, SecurityContext};
pub use precondition::Precondition;
pub use reference::{Names, Resolver};
pub use webhook::{ClientConfig, Webhook};
