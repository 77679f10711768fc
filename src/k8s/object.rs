//! One Kubernetes object: its type, name and annotations.

use std::{fmt, iter};

use kube_core::{GroupVersion, GroupVersionKind};

use super::hooks::{self, HookLifetime};
use super::kinds::{Builtin, Kind};
use crate::yaml::{Field, Node};

/// Tells an object from every other, even from an identical copy. A base that two overlays patch
/// differently gives two objects. Ids are assigned anew whenever the input is edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub usize);

/// The position of a YAML document or list item in the input. Edits never change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ManifestId(pub usize);

/// A cluster holds at most one object of each identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity<'a> {
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

#[derive(Clone, Debug)]
pub struct Object<'a> {
    pub id: ObjectId,
    /// Where the object is written, before any kustomize patch.
    pub manifest: ManifestId,
    pub node: Node<'a>,
    pub gvk: GroupVersionKind,
    pub kind: Option<Kind>,
    /// `None` if the manifest leaves the namespace to the deployer, or the kind is cluster-scoped.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    /// The namespace and name in the object's manifest, which a kustomization may have changed.
    pub written_as: (Option<&'a str>, &'a str),
    pub lifetime: HookLifetime,
    annotations: Node<'a>,
}

impl<'a> Object<'a> {
    pub fn new(manifest: ManifestId, node: Node<'a>, api_version: &str, kind: &str) -> Self {
        let version = api_version.parse::<GroupVersion>();
        let version = version.unwrap_or_else(|_| GroupVersion::gv("", api_version));
        let gvk = version.with_kind(kind);
        let metadata = node.get("metadata");
        let has_namespace = Builtin::of(&gvk).is_none_or(|it| !it.is_cluster_scoped);
        let namespace = metadata.get("namespace").as_str();
        let namespace = namespace.filter(|name| has_namespace && !name.is_empty());
        let name = metadata.get("name").as_str().unwrap_or_default();
        Self {
            id: ObjectId(manifest.0),
            manifest,
            node,
            kind: Kind::of(&gvk),
            gvk,
            namespace,
            name,
            written_as: (namespace, name),
            lifetime: HookLifetime::of(metadata.get("annotations")),
            annotations: metadata.get("annotations"),
        }
    }

    /// The object with patched fields, and with the same type and name.
    pub fn with_node(&self, id: ObjectId, node: Node<'a>) -> Self {
        let annotations = node.get("metadata").get("annotations");
        Self {
            id,
            node,
            annotations,
            ..self.clone()
        }
    }

    /// What a kustomization makes of this object. `node` has the result.
    pub fn built_as(&self, id: ObjectId, node: Node<'a>) -> Self {
        let text = |key| node.get(key).as_str();
        let api_version = text("apiVersion").map_or_else(|| self.gvk.api_version(), str::to_owned);
        Self {
            id,
            written_as: self.written_as,
            ..Self::new(
                self.manifest,
                node,
                &api_version,
                text("kind").unwrap_or(&self.gvk.kind),
            )
        }
    }

    pub fn root(&self) -> Field<'a> {
        Field::root(self.node)
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    /// False for local configuration, and for YAML that has no `apiVersion` and `kind`.
    pub fn is_deployed(&self) -> bool {
        let local = self.annotation("config.kubernetes.io/local-config");
        !self.gvk.kind.is_empty() && local.is_none_or(|value| value == "false")
    }

    /// Whether the object has the fields of `metadata` that a server gives every object.
    pub fn is_exported(&self) -> bool {
        let metadata = self.node.get("metadata");
        let is_set = |key| metadata.get(key).as_str().is_some_and(|it| !it.is_empty());
        ["uid", "resourceVersion", "creationTimestamp"]
            .into_iter()
            .all(is_set)
    }

    pub fn is_permanent(&self) -> bool {
        self.lifetime == HookLifetime::Permanent
    }

    pub fn is_ignored_by_argo_cd(&self) -> bool {
        hooks::is_ignored_by_argo_cd(self.annotations)
    }

    /// Whether SOPS has encrypted the object with a checksum that also covers the plain values.
    pub fn has_sops_checksum(&self) -> bool {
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

    /// The current name, then each name from before kustomize renamed the object.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        iter::once(self.name).chain(self.list("internal.config.kubernetes.io/previousNames"))
    }

    /// The current namespace, then each one from before kustomize moved the object.
    pub fn namespaces(&self) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
        let previous = self.list("internal.config.kubernetes.io/previousNamespaces");
        let previous = previous.filter(|namespace| *namespace != "_non_namespaceable_");
        iter::once(self.namespace).chain(previous.map(Some))
    }

    /// The names by which a user may know the object: [`Self::names`], and the one in its manifest.
    pub fn known_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.names().chain([self.written_as.1])
    }

    pub fn known_namespaces(&self) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
        self.namespaces().chain([self.written_as.0])
    }

    /// The `namePrefix`es and `nameSuffix`es of the kustomizations that built the object.
    pub(super) fn affixes(&self) -> [Vec<&'a str>; 2] {
        let prefixes = self.list("internal.config.kubernetes.io/prefixes");
        let suffixes = self.list("internal.config.kubernetes.io/suffixes");
        [prefixes.collect(), suffixes.collect()]
    }

    /// The items of an annotation that is a comma-separated list.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        hooks::comma_list(self.annotations, key)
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

/// `Kind/namespace/name`, as messages name an object.
impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity().fmt(f)
    }
}

impl fmt::Display for Identity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.namespace) {
            ("CustomResourceDefinition", _) => write!(f, "CRD {}", self.name),
            (kind, Some(namespace)) => write!(f, "{kind}/{namespace}/{}", self.name),
            (kind, None) => write!(f, "{kind}/{}", self.name),
        }
    }
}
