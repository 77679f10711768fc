//! The table of kinds, for comparing it with a server's discovery.

use crate::k8s::{Builtin, KubernetesVersion};

/// One version of one built-in kind.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ApiResource {
    /// With its group.
    pub api_version: String,
    /// As a manifest says it.
    pub kind: String,
    /// As a URL says it.
    pub resource: String,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
}

/// What the table says that Kubernetes 1.`minor` has, with every API turned on.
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
