//! What Operator Lifecycle Manager creates from a ClusterServiceVersion. The server stores the
//! ClusterServiceVersion, and then refuses those objects.

use super::field::Field;
use super::pod::Volume;
use super::{apps, format, rbac};

/// OLM adds these to a Deployment that serves a webhook or an API.
const CERTIFICATE_VOLUMES: [&str; 2] = ["apiservice-cert", "webhook-cert"];

pub fn cluster_service_version(csv: Field) {
    let install = csv.get("spec.install.spec");
    let volumes = CERTIFICATE_VOLUMES.map(|name| Volume {
        name,
        is_claim: false,
    });
    for deployment in install.get("deployments").items() {
        deployment
            .get("name")
            .require()
            .format(format::dns_subdomain);
        apps::deployment_spec(deployment.get("spec"), &volumes);
    }
    for (key, is_namespaced) in [("permissions", true), ("clusterPermissions", false)] {
        for permission in install.get(key).by_default().items() {
            rbac::rules(permission.get("rules"), is_namespaced);
        }
    }
}
