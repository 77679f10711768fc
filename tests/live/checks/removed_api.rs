//! Our table of API versions against what each release serves.

use super::{Check, Needs};
use crate::harness::api;
use crate::harness::mend::{Mended, yaml};
use crate::harness::objects::object;
use crate::harness::outcome::refused;
use crate::harness::server::Server;

pub const CHECKS: &[Check] = &[Check {
    name: "served",
    claim: "A v1beta1 or v1 CRD, webhook configuration or RBAC object is an error exactly when \
            the server does not serve it",
    minors: &[9, 15, 16, 21, 22, 30, 31, 34],
    needs: Needs::AnyServer,
    run: served,
}];

const KINDS: [(&str, &str); 7] = [
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    (
        "admissionregistration.k8s.io",
        "MutatingWebhookConfiguration",
    ),
    (
        "admissionregistration.k8s.io",
        "ValidatingWebhookConfiguration",
    ),
    ("rbac.authorization.k8s.io", "ClusterRole"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io", "Role"),
    ("rbac.authorization.k8s.io", "RoleBinding"),
];

fn served(server: &Server) {
    for (group, kind) in KINDS {
        for version in ["v1beta1", "v1"] {
            let api_version = format!("{group}/{version}");
            let object = object(&api_version, kind, None, "sample");
            let mended = Mended::targeting(server.version, &[], &yaml([&object]));
            let verdict = (mended.reports("removed-api", "error"), mended.code);

            let listing = server
                .api
                .get(&format!("{}?limit=1", api::collection(&object)));
            if listing.is_ok() {
                assert_eq!(verdict, (false, Some(0)), "{api_version} {kind} is served");
            } else {
                refused(listing, "404 Not Found").unwrap();
                assert_eq!(
                    verdict,
                    (true, Some(1)),
                    "{api_version} {kind} is not served"
                );
            }
        }
    }
}
