//! The checks that the API server makes in code, after it has decoded a built-in object.
//!
//! OpenAPI says which fields exist and what type each has. It does not say that a port is at most
//! 65535, that a mount needs a volume, or that `Recreate` excludes `rollingUpdate`. [`validate`]
//! does. That includes every enum, because the server enforces only some of those that its OpenAPI
//! lists. Unknown fields, types, and the syntax of quantities and base64 are for [`openapi`].
//!
//! `kinds` says which checks a kind gets, and each subject has a file. A check is one line:
//!
//! ```text
//! spec.get("serviceName").since(33).on_create().format(format::dns_label);
//! ```
//!
//! This one came with Kubernetes 1.33, and an update of a stored object skips it. The server fills
//! in defaults first, so a field that has a default is never required. Where no server of a version
//! could be tried, a check starts with the first version that is known to make it.

mod admission_policy;
mod apps;
mod autoscaler;
mod batch;
mod budget;
mod claim;
mod cluster;
mod config;
mod constraint;
mod crd;
mod cron;
mod error;
mod field;
mod flow_control;
mod format;
mod ingress;
mod kinds;
mod metadata;
mod network_policy;
mod olm;
pub mod openapi;
mod pod;
mod quantity;
mod quota;
mod rbac;
mod selector;
mod service;
mod storage;
mod volume_source;
mod webhook;

pub use error::{ErrorType, FieldError, Refusal};

use crate::k8s::{Builtin, Kind, KubernetesVersion, Object};
use field::Validation;
use kinds::KindChecks;

/// The oldest Kubernetes version whose server these checks were compared with.
const OLDEST_COMPARED: KubernetesVersion = KubernetesVersion::v1(15);

/// What a server of this version has against creating a built-in `object`, or the Deployments and
/// roles that OLM makes of a ClusterServiceVersion.
///
/// Like the server, this says nothing about an object that cannot be decoded, such as one with a
/// string for a list. A scalar that only lacks quotes, or has too many, is read as it was meant.
pub fn validate(object: &Object, version: KubernetesVersion) -> Vec<FieldError> {
    if version < OLDEST_COMPARED {
        return Vec::new();
    }
    if object.is(Kind::ClusterServiceVersion) {
        return Validation::run(object.node, version, olm::cluster_service_version);
    }
    let Some((builtin, checks)) = Builtin::of(&object.gvk).zip(KindChecks::of(&object.gvk)) else {
        return Vec::new();
    };
    Validation::run(object.node, version, |root| {
        // The server makes up a name for a LimitRange.
        metadata::require_name(root.get("metadata").when(builtin.kind != "LimitRange"));
        metadata::object(
            root.get("metadata"),
            checks.name,
            !builtin.is_cluster_scoped,
        );
        metadata::finalizers(root.get("metadata.finalizers"), checks.finalizer);
        if let Some(body) = checks.body_in(&object.gvk.version) {
            body(root);
        }
    })
}

/// What the server has against the `metadata` of a custom resource. Its namespace is not judged,
/// as the server ignores that if the CRD's scope is `Cluster`.
pub fn validate_metadata(object: &Object, version: KubernetesVersion) -> Vec<FieldError> {
    Validation::run(object.node, version, |root| {
        metadata::require_name(root.get("metadata"));
        metadata::object(root.get("metadata"), format::dns_subdomain, false);
        metadata::finalizers(root.get("metadata.finalizers"), format::qualified_name);
    })
}
