//! An object in the cluster that has an owner.

use std::fmt;

use serde::Deserialize;

use crate::k8s::Identity;

/// The programs that run Kubernetes' and OpenShift's own controllers.
const PLATFORM_MANAGERS: [&str; 8] = [
    "hyperkube",
    "k3s",
    "kube-apiserver",
    "kube-controller-manager",
    "kubelet",
    "kubelite",
    "openshift-controller-manager",
    "route-controller-manager",
];

/// The children that those controllers make for each kind of owner, under whichever name they run.
const PLATFORM_CHILDREN: [(&str, &str, &[&str]); 8] = [
    ("v1", "ReplicationController", &["Pod"]),
    ("apps/v1", "DaemonSet", &["ControllerRevision", "Pod"]),
    ("apps/v1", "Deployment", &["ReplicaSet"]),
    ("apps/v1", "ReplicaSet", &["Pod"]),
    ("apps/v1", "StatefulSet", &["ControllerRevision", "Pod"]),
    ("batch/v1", "CronJob", &["Job"]),
    ("batch/v1beta1", "CronJob", &["Job"]),
    ("batch/v1", "Job", &["Pod"]),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Child {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
    pub owner_references: Vec<OwnerReference>,
    /// Empty before Kubernetes 1.18, which has no `managedFields`.
    managers: Vec<Manager>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub block_owner_deletion: bool,
}

/// An entry of `managedFields`. The name is usually that of the program's binary.
#[derive(Debug, Deserialize)]
struct Manager {
    name: String,
    /// For each reference that the manager wrote, a key like `k:{"uid":"1234"}`.
    keys: Vec<String>,
}

impl Child {
    /// The field managers that wrote one of the child's references.
    pub(super) fn managers_of(&self, owner: &OwnerReference) -> Vec<&str> {
        let uid = format!("\"{}\"", owner.uid);
        let wrote = |manager: &&Manager| manager.keys.iter().any(|key| key.contains(&uid));
        let managers = self.managers.iter().filter(wrote);
        managers.map(|it| &*it.name).collect()
    }

    /// Whether one of Kubernetes' own controllers wrote the reference.
    pub(super) fn is_from_platform(&self, owner: &OwnerReference) -> bool {
        let is_usual = PLATFORM_CHILDREN.iter().any(|(api, kind, children)| {
            owner.api_version == *api && owner.kind == *kind && children.contains(&&*self.kind)
        });
        let managers = self.managers_of(owner);
        is_usual || managers.iter().any(|it| PLATFORM_MANAGERS.contains(it))
    }
}

impl fmt::Display for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, namespace, name) = (&*self.kind, self.namespace.as_deref(), &*self.name);
        Identity {
            kind,
            namespace,
            name,
        }
        .fmt(f)
    }
}
