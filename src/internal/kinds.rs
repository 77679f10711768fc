//! Exposes the table of built-in kinds to tests, for comparing it with a server's discovery.

use crate::k8s::{Builtin, KubernetesVersion};

/// One version of one built-in kind.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ApiResource {
    /// With the group, such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// The plural that URLs and RBAC rules use, such as `deployments`.
    pub resource: String,
    /// Whether objects of the kind are in namespaces.
    pub is_namespaced: bool,
}

/// The resources of Kubernetes 1.`minor` according to the table, with every API turned on.
pub fn api_resources(minor: u16) -> Vec<ApiResource> {
    let cluster = KubernetesVersion::v1(minor);
    let resources = Builtin::all().iter().flat_map(|builtin| {
        let versions = builtin.versions.iter().filter(|it| it.exists_in(cluster));
        versions.map(|it| ApiResource {
            api_version: kube_core::GroupVersion::gv(builtin.group, it.version).api_version(),
            kind: builtin.kind.to_owned(),
            resource: builtin.resource.clone(),
            is_namespaced: !builtin.is_cluster_scoped,
        })
    });
    resources.collect()
}
