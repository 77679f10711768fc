//! Repairs Kubernetes operator manifests on their way to a cluster, and changes no other byte.
//!
//! The library does no I/O. [`mend`] takes a YAML or JSON stream and gives it back repaired, with
//! a [`Finding`] for every change:
//!
//! ```
//! use krm_mend::{Settings, mend};
//!
//! let role = "\
//! apiVersion: rbac.authorization.k8s.io/v1
//! kind: ClusterRole
//! metadata: {name: manager}
//! rules:
//! - {apiGroups: [example.com], resources: [widgets], verbs: [get, update]}
//! ";
//! let settings = Settings::from_pairs([("platform", "openshift")])?;
//! let mended = mend(role.as_bytes(), &settings)?;
//!
//! let grant = "- {apiGroups: [example.com], resources: [widgets/finalizers], verbs: [update]}\n";
//! assert_eq!(mended.output, Some([role, grant].concat().into_bytes()));
//! assert_eq!(mended.findings[0].rule(), "finalizers-rbac");
//! # Ok::<(), krm_mend::Error>(())
//! ```
//!
//! With `default-features = false` the command line's dependencies are left out, and the
//! application picks the Kubernetes version feature of `k8s-openapi` itself.

// Without the command line, the formats that only it prints are left unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "cli")]
mod argocd;
mod blocker;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cluster;
mod diagnose;
mod engine;
mod error;
mod finding;
mod function;
mod input;
#[doc(hidden)]
pub mod internal;
mod k8s;
#[cfg(feature = "cli")]
mod kubectl;
mod kustomize;
mod log;
#[cfg(feature = "cli")]
mod owners;
mod parallel;
#[cfg(feature = "cli")]
mod patch;
#[cfg(feature = "cli")]
mod render;
mod report;
mod rules;
mod schema;
mod settings;
mod source;
mod suggest;
#[cfg(feature = "cli")]
mod system;
mod text;
mod validation;
mod yaml;

pub use api::{Mended, mend};
pub use error::Error;
pub use finding::{Finding, Severity};
pub use settings::Settings;
