//! One Kubernetes object: what it is, what it is called, and where it is written.

use std::iter;

use kube_core::GroupVersion;

use crate::yaml::{Node, Path};

/// The kinds that some rule reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Certificate,
    ClusterRole,
    ClusterRoleBinding,
    ClusterServiceVersion,
    CustomResourceDefinition,
    MutatingWebhookConfiguration,
    Role,
    RoleBinding,
    Service,
    ServiceAccount,
    ValidatingWebhookConfiguration,
}

impl Kind {
    fn of(group: &str, kind: &str) -> Option<Self> {
        const ADMISSION: &str = "admissionregistration.k8s.io";
        const RBAC: &str = "rbac.authorization.k8s.io";
        Some(match (group, kind) {
            ("", "Service") => Self::Service,
            ("", "ServiceAccount") => Self::ServiceAccount,
            (ADMISSION, "MutatingWebhookConfiguration") => Self::MutatingWebhookConfiguration,
            (ADMISSION, "ValidatingWebhookConfiguration") => Self::ValidatingWebhookConfiguration,
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Self::CustomResourceDefinition,
            ("cert-manager.io" | "certmanager.k8s.io", "Certificate") => Self::Certificate,
            ("operators.coreos.com", "ClusterServiceVersion") => Self::ClusterServiceVersion,
            (RBAC, "ClusterRole") => Self::ClusterRole,
            (RBAC, "ClusterRoleBinding") => Self::ClusterRoleBinding,
            (RBAC, "Role") => Self::Role,
            (RBAC, "RoleBinding") => Self::RoleBinding,
            _ => return None,
        })
    }

    pub fn is_rbac(self) -> bool {
        matches!(
            self,
            Self::ClusterRole | Self::ClusterRoleBinding | Self::Role | Self::RoleBinding
        )
    }

    pub fn is_webhook_configuration(self) -> bool {
        matches!(
            self,
            Self::MutatingWebhookConfiguration | Self::ValidatingWebhookConfiguration
        )
    }

    fn is_cluster_scoped(self) -> bool {
        self.is_webhook_configuration()
            || matches!(
                self,
                Self::ClusterRole | Self::ClusterRoleBinding | Self::CustomResourceDefinition
            )
    }
}

/// Where an object is written. No two objects of a run have the same origin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub source: usize,
    pub document: usize,
    /// Empty unless the object is an item of a list.
    pub path: Path,
}

#[derive(Debug)]
pub struct Object<'a> {
    pub node: Node<'a>,
    pub origin: Origin,
    /// The file that its author keeps it in, if the host says.
    pub file: Option<&'a str>,
    /// The innermost folder above that file which is a kustomize overlay.
    pub(super) overlay: Option<&'a str>,
    pub api_version: &'a str,
    pub kind_name: &'a str,
    pub kind: Option<Kind>,
    /// `None` if it is left to the deployer, or if the kind has none.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    annotations: Node<'a>,
}

impl<'a> Object<'a> {
    /// Adds the object at `node`, or the objects in it if it is a `List`. Objects that only
    /// configure a host are left out, as they never reach a cluster.
    pub fn collect(node: Node<'a>, origin: Origin, file: Option<&'a str>, into: &mut Vec<Self>) {
        let (Some(api_version), Some(kind_name)) =
            (node.get("apiVersion").as_str(), node.get("kind").as_str())
        else {
            return;
        };
        if kind_name.ends_with("List") && node.get("items").is_list() {
            for (index, item) in node.get("items").items().enumerate() {
                let path = origin.path.key("items").index(index);
                Self::collect(item, Origin { path, ..origin }, file, into);
            }
            return;
        }
        let kind = (api_version.parse::<GroupVersion>().ok())
            .and_then(|version| Kind::of(&version.group, kind_name));
        let metadata = node.get("metadata");
        let object = Self {
            node,
            origin,
            file,
            overlay: None,
            api_version,
            kind_name,
            kind,
            namespace: (metadata.get("namespace").as_str())
                .filter(|name| !name.is_empty() && !kind.is_some_and(Kind::is_cluster_scoped)),
            name: metadata.get("name").as_str().unwrap_or_default(),
            annotations: metadata.get("annotations"),
        };
        let local = object.annotation("config.kubernetes.io/local-config");
        if local.is_none_or(|value| value == "false") {
            into.push(object);
        }
    }

    pub fn in_overlay(self, overlay: Option<&'a str>) -> Self {
        Self { overlay, ..self }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    pub fn version(&self) -> &'a str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.annotations.get(key).as_str()
    }

    /// Its place among the objects of its file, as kpt numbers them.
    pub fn index_in_file(&self) -> Option<usize> {
        let index = (self.annotation("internal.config.kubernetes.io/index"))
            .or_else(|| self.annotation("config.kubernetes.io/index"));
        index?.parse().ok()
    }

    /// What makes it one object to a cluster.
    pub fn identity(&self) -> (&'a str, Option<&'a str>, &'a str) {
        (self.kind_name, self.namespace, self.name)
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
            self.list("internal.config.kubernetes.io/prefixes")
                .collect(),
            self.list("internal.config.kubernetes.io/suffixes")
                .collect(),
        ]
    }

    /// The items of an annotation that is a comma-separated list.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let items = self.annotation(key).unwrap_or_default().split(',');
        items.map(str::trim).filter(|item| !item.is_empty())
    }
}
