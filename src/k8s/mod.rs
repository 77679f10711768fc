//! Read-only views of Kubernetes objects, and what is true of every cluster.
//!
//! A view is lenient: a field of the wrong type reads as absent. So an object that we do not
//! understand gives the rules nothing to act on, and passes through unchanged.

pub mod certificate;
mod crd;
mod environment;
mod hooks;
mod image;
mod kinds;
pub mod names;
mod object;
mod pod;
pub mod pod_security;
pub mod rbac;
mod reference;
mod webhook;

pub use crd::{Crd, CrdVersion, RootSchema, olm_conversions};
pub use environment::{Environment, UnbuiltChanges};
pub use hooks::HookLifetime;
pub use image::ImageReference;
pub use kinds::{Builtin, BuiltinVersion, GroupResource, Kind, KubernetesVersion, NEWEST, plural};
pub use object::{Identity, ManifestId, Object, ObjectId};
pub use pod::{APP_ARMOR_ANNOTATION, Container, DRIVER_VOLUMES, PodTemplate};
pub use reference::{FullName, Names, Resolver};
pub use webhook::{ClientConfig, Webhook};
