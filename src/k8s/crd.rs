//! A CustomResourceDefinition, in either API version.

use super::kinds::{GroupResource, Kind};
use super::object::Object;
use super::webhook::ClientConfig;
use crate::yaml::{Node, Path};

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

/// The schema of one version, or of all.
#[derive(Debug)]
pub struct RootSchema<'a> {
    pub path: Path,
    pub node: Node<'a>,
    /// Whether it is for a version with the status subresource.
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

    pub fn resource(&self) -> Option<GroupResource<'a>> {
        let plural = self.spec.get("names").get("plural").as_str();
        let declared = self.spec.get("group").as_str().zip(plural);
        let resource = declared
            .map_or(GroupResource::parse(self.object.name), |(group, plural)| {
                GroupResource::new(group, plural)
            });
        let is_valid = !resource.group.is_empty() && !resource.resource.is_empty();
        (is_valid && !resource.has_wildcard()).then_some(resource)
    }

    /// Whether kubectl would take `name` for its resource.
    pub fn is_called(&self, name: &str) -> bool {
        let names = self.spec.get("names");
        let own = ["plural", "singular", "kind"].map(|key| names.get(key));
        let mut all = own
            .into_iter()
            .chain(names.get("shortNames").items())
            .filter_map(Node::as_str);
        all.any(|it| it.eq_ignore_ascii_case(name))
    }

    pub(super) fn is_cluster_scoped(&self) -> bool {
        self.spec.get("scope").as_str() == Some("Cluster")
    }

    /// Whether the server drops the fields of its objects that its schema does not allow for.
    pub fn prunes(&self) -> bool {
        let preserves = self.spec.get("preserveUnknownFields").as_bool();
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

    /// Each place that holds a root schema, or must hold one for every version to have its own.
    pub fn schemas(&self) -> Vec<RootSchema<'a>> {
        let has_status = |node: Node| !node.get("subresources").get("status").is_unset();
        let all_have_status = has_status(self.spec);
        let versions = self.spec.get("versions").items().enumerate();
        let per_version = versions.map(|(index, version)| {
            let path = Path::of("spec.versions").index(index).key("schema");
            RootSchema {
                path: path.key("openAPIV3Schema"),
                node: version.get("schema").get("openAPIV3Schema"),
                has_status: all_have_status || has_status(version),
            }
        });
        let per_version: Vec<_> = per_version.collect();
        // v1beta1 has one schema for all versions or one for each, never both.
        if self.version == CrdVersion::V1 || per_version.iter().any(|it| !it.node.is_unset()) {
            return per_version;
        }
        let path = Path::of("spec.validation.openAPIV3Schema");
        vec![RootSchema {
            node: self.object.node.at(&path),
            path,
            has_status: all_have_status || per_version.iter().any(|it| it.has_status),
        }]
    }
}

/// The CRDs to which OLM adds Webhook conversion when it installs a ClusterServiceVersion.
pub fn olm_conversions<'a>(csv: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let webhooks = csv.node.get("spec").get("webhookdefinitions").items();
    webhooks.flat_map(|it| it.get("conversionCRDs").as_strings().unwrap_or_default())
}
