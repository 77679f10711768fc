//! One Kubernetes object: what it is, and what it is called.

use std::iter;

use kube_core::{GroupVersion, GroupVersionKind};

use super::kinds::{Builtin, Kind};
use crate::yaml::Node;

/// Tells an object from every other of a stage, also from one that says the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub usize);

/// What makes it one object to a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity<'a> {
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

/// When an object is in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HookLifetime {
    /// For as long as the operator runs.
    Permanent,
    /// During each install or sync, and then it is deleted.
    DeletedAfterSync,
    /// For a test, a rollback or an uninstall, or never.
    NotOnInstall,
}

#[derive(Clone, Debug)]
pub struct Object<'a> {
    pub id: ObjectId,
    /// The id that it has without its patches, which is the same in every stage.
    pub written: ObjectId,
    pub node: Node<'a>,
    pub gvk: GroupVersionKind,
    pub kind: Option<Kind>,
    /// `None` if it is left to the deployer, or if the kind has none.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub lifetime: HookLifetime,
    annotations: Node<'a>,
}

impl<'a> Object<'a> {
    pub fn new(id: ObjectId, node: Node<'a>, api_version: &str, kind: &str) -> Self {
        let version = api_version.parse::<GroupVersion>();
        let gvk = version
            .unwrap_or_else(|_| GroupVersion::gv("", api_version))
            .with_kind(kind);
        let metadata = node.get("metadata");
        let has_namespace = Builtin::of(&gvk).is_none_or(|it| !it.is_cluster_scoped);
        let namespace = metadata.get("namespace").as_str();
        Self {
            id,
            written: id,
            node,
            kind: Kind::of(&gvk),
            gvk,
            namespace: namespace.filter(|name| has_namespace && !name.is_empty()),
            name: metadata.get("name").as_str().unwrap_or_default(),
            lifetime: HookLifetime::Permanent,
            annotations: metadata.get("annotations"),
        }
    }

    /// The same object to a cluster, with other fields.
    pub fn with_node(&self, id: ObjectId, node: Node<'a>) -> Self {
        Self {
            id,
            node,
            annotations: node.get("metadata").get("annotations"),
            ..self.clone()
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    pub fn is_permanent(&self) -> bool {
        self.lifetime == HookLifetime::Permanent
    }

    /// Whether SOPS has encrypted it, with a checksum over the plain values too.
    pub fn is_sealed(&self) -> bool {
        let sops = self.node.get("sops");
        sops.get("mac").exists() && sops.get("mac_only_encrypted").as_bool() != Some(true)
    }

    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.annotations.get(key).as_str()
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity {
            kind: &self.gvk.kind,
            namespace: self.namespace,
            name: self.name,
        }
    }

    /// Its name, then each name that it had before kustomize renamed it.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        iter::once(self.name).chain(self.list("internal.config.kubernetes.io/previousNames"))
    }

    /// Its namespace, then each that it had before kustomize moved it.
    pub fn namespaces(&self) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
        let previous = self.list("internal.config.kubernetes.io/previousNamespaces");
        let previous = previous.filter(|namespace| *namespace != "_non_namespaceable_");
        iter::once(self.namespace).chain(previous.map(Some))
    }

    /// The `namePrefix`es and `nameSuffix`es of the kustomizations that it has passed through.
    pub(super) fn affixes(&self) -> [Vec<&'a str>; 2] {
        [
            "internal.config.kubernetes.io/prefixes",
            "internal.config.kubernetes.io/suffixes",
        ]
        .map(|key| self.list(key).collect())
    }

    /// The items of an annotation that is a comma-separated list.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let items = self.annotation(key).unwrap_or_default().split(',');
        items.map(str::trim).filter(|item| !item.is_empty())
    }

    /// The kind and name of the role that a binding refers to.
    pub fn role_ref(&self) -> Option<(Kind, &'a str)> {
        let reference = self.node.get("roleRef");
        let kind = match (self.kind?, reference.get("kind").as_str()?) {
            (Kind::RoleBinding | Kind::ClusterRoleBinding, "ClusterRole") => Kind::ClusterRole,
            (Kind::RoleBinding, "Role") => Kind::Role,
            _ => return None,
        };
        Some((kind, reference.get("name").as_str()?))
    }
}
