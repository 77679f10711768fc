//! The checks that the API server makes in code, after it has decoded a built-in object.
//!
//! OpenAPI says which fields exist and what type each has. It does not say that a port is at most
//! 65535, that a mount needs a volume, or that `Recreate` excludes `rollingUpdate`. [`validate`]
//! does, with a file for each subject. That includes every enum, because the server enforces only
//! some of those that its OpenAPI lists. Unknown fields, types, and the syntax of quantities and
//! base64 are not judged here.
//!
//! The server fills in defaults first, so a field that has a default is never required here.

// Until the rule `invalid-object` calls `validate`.
#![allow(dead_code, unused_imports)]

mod error;
mod field;

pub use error::{ErrorType, FieldError, Refusal};

use crate::k8s::{KubernetesVersion, Object};
use field::Validation;

/// What a server of this version has against creating `object`.
///
/// Only the API versions that Kubernetes serves today are judged, and the Deployments and
/// permissions in a ClusterServiceVersion, as OLM would create them. Like the server, this says
/// nothing about an object that cannot be decoded, such as one with a string for a list. A scalar
/// that only lacks quotes, or has too many, is read as it was meant.
pub fn validate(object: &Object, version: KubernetesVersion) -> Vec<FieldError> {
    let validation = Validation::new(version);
    let root = validation.root(object.node);
    if object.gvk.api_version() == "apps/v1" && object.gvk.kind == "Deployment" {
        root.at("spec.selector").require();
        root.at("spec.strategy.type")
            .one_of(&["Recreate", "RollingUpdate"]);
    }
    validation.into_errors()
}
