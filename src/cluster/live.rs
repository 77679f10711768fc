//! What a running cluster has said of itself, for `--context` and `--current-context`.
//!
//! This is only data. The command line fills it in through kubectl, and the rules read it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, LabelSelector};
use kube_core::GroupVersionKind;
use serde::Deserialize;

use crate::k8s::{Builtin, KubernetesVersion, Object};

#[derive(Clone, Debug, Default)]
pub struct LiveCluster {
    /// The name of kubectl's context.
    pub context: String,
    /// Whether the user asked for the current context, and did not name it.
    pub is_current: bool,
    /// Where kubectl puts an object that names no namespace.
    pub default_namespace: String,
    pub version: Option<KubernetesVersion>,
    /// `None` if the user may not read the list of APIs.
    pub apis: Option<ServedApis>,
    /// The objects that were looked up, with `None` for one that the cluster does not have.
    pub objects: HashMap<ObjectName, Option<StoredObject>>,
    pub refusals: BTreeSet<Refusal>,
}

/// Each served `apiVersion`, with its resources if those have been read.
#[derive(Clone, Debug, Default)]
pub struct ServedApis(pub BTreeMap<String, Option<Vec<APIResource>>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct ObjectName {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

/// The few fields that are read of a Namespace, a workload or a CRD.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StoredObject {
    pub labels: BTreeMap<String, String>,
    pub selector: Option<LabelSelector>,
    pub preserve_unknown_fields: bool,
}

/// Whether the cluster has something already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored<T> {
    /// No cluster was asked, or it would not say.
    Unknown,
    Absent,
    Present(T),
}

/// A read that the API server answered with an error, most often for lack of permission.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    /// For example "its Namespaces".
    pub what: &'static str,
    /// A sentence on what is not checked because of that.
    pub consequence: &'static str,
    /// The server's own words.
    pub reason: String,
}

impl LiveCluster {
    /// The name under which the cluster would hold an object of a built-in kind.
    pub fn name_of(&self, object: &Object) -> ObjectName {
        let is_cluster_scoped = Builtin::of(&object.gvk).is_some_and(|it| it.is_cluster_scoped);
        let namespace = object.namespace.unwrap_or(&self.default_namespace);
        ObjectName {
            kind: object.gvk.kind.clone(),
            namespace: (!is_cluster_scoped).then(|| namespace.to_owned()),
            name: object.name.to_owned(),
        }
    }

    /// The name of the Namespace that an object goes to.
    pub fn namespace_of(&self, object: &Object) -> ObjectName {
        ObjectName {
            kind: "Namespace".to_owned(),
            namespace: None,
            name: (object.namespace.unwrap_or(&self.default_namespace)).to_owned(),
        }
    }

    pub fn get(&self, name: &ObjectName) -> Stored<&StoredObject> {
        match self.objects.get(name) {
            None => Stored::Unknown,
            Some(None) => Stored::Absent,
            Some(Some(object)) => Stored::Present(object),
        }
    }
}

impl ServedApis {
    pub fn has_version(&self, api_version: &str) -> bool {
        self.0.contains_key(api_version)
    }

    /// `None` if the API version is served, and its kinds have not been read.
    pub fn serves(&self, gvk: &GroupVersionKind) -> Option<bool> {
        match self.0.get(&gvk.api_version()) {
            None => Some(false),
            Some(resources) => Some(resources.as_ref()?.iter().any(|it| it.kind == gvk.kind)),
        }
    }

    /// The resources that have been read, each with its `apiVersion`.
    pub fn resources(&self) -> impl Iterator<Item = (&str, &APIResource)> {
        self.0.iter().flat_map(|(api_version, resources)| {
            resources.iter().flatten().map(|it| (&**api_version, it))
        })
    }

    /// Each `apiVersion` that serves a kind, with the kind's resource.
    pub fn with_kind<'s>(
        &'s self,
        group: &str,
        kind: &str,
    ) -> impl Iterator<Item = (&'s str, &'s APIResource)> {
        let all = self.resources();
        all.filter(move |(api_version, it)| it.kind == kind && group_of(api_version) == group)
    }
}

/// `apps` for `apps/v1`, and the empty name of the core group for `v1`.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
