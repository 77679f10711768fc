//! [`Crd`] reads a CustomResourceDefinition of either `apiextensions.k8s.io/v1beta1` or `v1`, so
//! that rules need not know where each version keeps its schemas and its conversion webhook.

use super::kinds::{GroupResource, Kind};
use super::object::Object;
use super::webhook::ClientConfig;
use crate::yaml::{Field, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrdVersion {
    V1beta1,
    V1,
}

#[derive(Clone, Copy, Debug)]
pub struct Crd<'a> {
    pub object: &'a Object<'a>,
    pub version: CrdVersion,
    pub spec: Node<'a>,
}

/// An `openAPIV3Schema`, of one version or of all versions.
#[derive(Debug)]
pub struct RootSchema<'a> {
    pub field: Field<'a>,
    /// Whether the schema applies to a version with the status subresource.
    pub has_status: bool,
}

impl<'a> Crd<'a> {
    pub fn new(object: &'a Object<'a>) -> Option<Self> {
        let version = match &*object.gvk.version {
            _ if !object.is(Kind::CustomResourceDefinition) => return None,
            "v1beta1" => CrdVersion::V1beta1,
            "v1" => CrdVersion::V1,
            _ => return None,
        };
        let spec = object.node.get("spec");
        spec.is_mapping().then_some(Self {
            object,
            version,
            spec,
        })
    }

    /// The resource that the CRD defines: from its `spec`, or else from its name.
    pub fn resource(&self) -> Option<GroupResource<'a>> {
        let plural = self.spec.get("names").get("plural").as_str();
        let resource = match self.spec.get("group").as_str().zip(plural) {
            Some((group, plural)) => GroupResource::new(group, plural),
            None => GroupResource::parse(self.object.name),
        };
        let is_valid = !resource.group.is_empty() && !resource.resource.is_empty();
        (is_valid && !resource.has_wildcard()).then_some(resource)
    }

    pub fn group_and_kind(&self) -> Option<(&'a str, &'a str)> {
        let kind = self.spec.get("names").get("kind");
        self.spec.get("group").as_str().zip(kind.as_str())
    }

    /// Whether the `status` says that a server serves the CRD.
    pub fn is_established(&self) -> bool {
        let mut conditions = self.object.node.get("status").get("conditions").items();
        conditions.any(|it| {
            let text = |key| it.get(key).as_str();
            text("type") == Some("Established") && text("status") == Some("True")
        })
    }

    /// The names that kubectl accepts for the CRD's resource, as in `kubectl get NAME`.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let names = self.spec.get("names");
        let own = ["plural", "singular", "kind"].map(|key| names.get(key));
        let all = own.into_iter().chain(names.get("shortNames").items());
        all.filter_map(Node::as_str)
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.names().any(|it| it.eq_ignore_ascii_case(name))
    }

    pub(super) fn is_cluster_scoped(&self) -> bool {
        self.spec.get("scope").as_str() == Some("Cluster")
    }

    pub fn preserve_unknown_fields(&self) -> Node<'a> {
        self.spec.get("preserveUnknownFields")
    }

    /// Whether the API server drops the fields of custom resources that the schema does not list.
    pub fn prunes(&self) -> bool {
        let preserves = self.preserve_unknown_fields().as_bool();
        !preserves.unwrap_or(self.version == CrdVersion::V1beta1)
    }

    /// Where conversion requests go, if the strategy is `Webhook`.
    pub fn conversion_webhook(&self) -> Option<ClientConfig<'a>> {
        let strategy = self.spec.get("conversion").get("strategy");
        (strategy.as_str() == Some("Webhook")).then(|| ClientConfig {
            object: self.object,
            field: self.object.root().at(match self.version {
                CrdVersion::V1beta1 => "spec.conversion.webhookClientConfig",
                CrdVersion::V1 => "spec.conversion.webhook.clientConfig",
            }),
        })
    }

    /// The root schemas. A version that lacks one is included, with a field that is not set.
    pub fn schemas(&self) -> Vec<RootSchema<'a>> {
        let spec = self.object.root().get("spec");
        let has_status = |node: Node| !node.get("subresources").get("status").is_unset();
        let all_have_status = has_status(self.spec);
        let per_version = spec.get("versions").items().map(|version| RootSchema {
            field: version.at("schema.openAPIV3Schema"),
            has_status: all_have_status || has_status(version.node),
        });
        let per_version: Vec<_> = per_version.collect();
        // v1beta1 has one schema for all versions or one for each, never both.
        if self.version == CrdVersion::V1 || per_version.iter().any(|it| !it.field.node.is_unset())
        {
            return per_version;
        }
        let field = spec.at("validation.openAPIV3Schema");
        let has_status = all_have_status || per_version.iter().any(|it| it.has_status);
        vec![RootSchema { field, has_status }]
    }
}

/// The CRDs to which OLM adds Webhook conversion when it installs a ClusterServiceVersion.
pub fn olm_conversions<'a>(csv: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let webhooks = csv.node.get("spec").get("webhookdefinitions").items();
    webhooks.flat_map(|it| it.get("conversionCRDs").as_strings().unwrap_or_default())
}
