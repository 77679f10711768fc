//! The pod templates of every kind of workload, and their containers.

use std::borrow::Cow;

use super::kinds::Kind;
use super::object::Object;
use crate::yaml::{Field, Node};

/// With a container's name, the annotation that set its AppArmor profile before there was a field.
pub const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// The volume types that mount storage through a driver which the pod itself configures.
pub const DRIVER_VOLUMES: [&str; 19] = [
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "gitRepo",
    "glusterfs",
    "iscsi",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];

/// A Pod, a workload's `template`, or that of one Deployment in a ClusterServiceVersion.
#[derive(Clone, Debug)]
pub struct PodTemplate<'a> {
    pub object: &'a Object<'a>,
    /// The kind and name of the workload. In a ClusterServiceVersion, those of the Deployment.
    pub kind: Kind,
    pub name: &'a str,
    /// The mapping that holds the pod's `metadata` and `spec`.
    pub field: Field<'a>,
}

impl<'a> PodTemplate<'a> {
    pub const REQUIRED_SCC: &'static str = "openshift.io/required-scc";

    pub fn all_in(object: &'a Object<'a>) -> Vec<Self> {
        let root = object.root();
        let template = |kind, name, field| Self {
            object,
            kind,
            name,
            field,
        };
        let own = |kind, keys| vec![template(kind, object.name, root.at(keys))];
        let mut templates = match object.kind {
            Some(Kind::Pod) => vec![template(Kind::Pod, object.name, object.root())],
            Some(Kind::CronJob) => own(Kind::CronJob, "spec.jobTemplate.spec.template"),
            Some(kind) if kind.is_workload() => own(kind, "spec.template"),
            Some(Kind::ClusterServiceVersion) => {
                let deployments = root.at("spec.install.spec.deployments").items();
                let templates = deployments.map(|deployment| {
                    let name = deployment.node.get("name").as_str().unwrap_or_default();
                    template(Kind::Deployment, name, deployment.at("spec.template"))
                });
                templates.collect()
            }
            _ => Vec::new(),
        };
        templates.retain(|template| template.spec().node.is_mapping());
        templates
    }

    pub fn spec(&self) -> Field<'a> {
        self.field.get("spec")
    }

    /// The name of the ServiceAccount that the pods run as.
    pub fn account(&self) -> &'a str {
        let spec = self.field.node.get("spec");
        let names = ["serviceAccountName", "serviceAccount"].map(|key| spec.get(key).as_str());
        let name = names.into_iter().flatten().find(|it| !it.is_empty());
        name.unwrap_or("default")
    }

    /// The init containers, then the others.
    pub fn containers(&self) -> impl Iterator<Item = Container<'a>> + use<'a> {
        let lists = ["initContainers", "containers"].map(|key| self.spec().get(key));
        let items = lists.into_iter().flat_map(|list| list.items());
        items.map(Container)
    }

    /// The pod's own `securityContext`, whose fields are the defaults for its containers.
    pub fn security_context(&self) -> Field<'a> {
        self.spec().get("securityContext")
    }

    /// A field of a container's `securityContext`, or else the pod's field that the container inherits.
    pub fn in_effect(&self, container: &Container<'a>, key: &'static str) -> Field<'a> {
        let own = container.security_context().get(key);
        if own.node.is_unset() {
            return self.security_context().get(key);
        }
        own
    }

    pub fn volumes(&self) -> impl Iterator<Item = Volume<'a>> + use<'a> {
        self.spec().get("volumes").items().map(Volume)
    }

    /// The annotation that set a container's seccomp profile, or the pod's, before there was a field.
    pub fn seccomp_annotation(container: Option<&str>) -> String {
        match container {
            Some(name) => format!("container.seccomp.security.alpha.kubernetes.io/{name}"),
            None => "seccomp.security.alpha.kubernetes.io/pod".to_owned(),
        }
    }

    /// The pod's annotations, which are not the workload's.
    pub fn annotations(&self) -> Field<'a> {
        self.field.at("metadata.annotations")
    }

    /// The only SCC that OpenShift is to try, if the pod names one.
    pub fn required_scc(&self) -> Option<&'a str> {
        let name = self.annotations().node.get(Self::REQUIRED_SCC).as_str();
        name.filter(|it| !it.is_empty())
    }

    pub fn is_for_windows(&self) -> bool {
        self.spec().at("os.name").node.as_str() == Some("windows")
    }

    pub fn has_user_namespace(&self) -> bool {
        self.spec().node.get("hostUsers").as_bool() == Some(false)
    }

    /// Whether the pod mounts a PersistentVolumeClaim, whose data outlives it.
    pub fn has_claim(&self) -> bool {
        let claims = self.object.node.get("spec").get("volumeClaimTemplates");
        let mut volumes = self.spec().node.get("volumes").items();
        claims.items().next().is_some()
            || volumes.any(|it| !it.get("persistentVolumeClaim").is_unset())
    }
}

/// One entry of a pod's `volumes`.
#[derive(Clone, Debug)]
pub struct Volume<'a>(Field<'a>);

impl<'a> Volume<'a> {
    pub fn name(&self) -> &'a str {
        self.0.node.get("name").as_str().unwrap_or_default()
    }

    /// The volume's type, such as `hostPath`, with that field. A valid volume has at most one.
    pub fn sources(&self) -> impl Iterator<Item = (Cow<'a, str>, Field<'a>)> {
        let entries = self.0.node.entries().into_iter();
        let kinds = entries.filter(|(_, source)| source.is_mapping());
        kinds.map(|(kind, _)| (kind.clone(), self.0.get(kind.into_owned())))
    }
}

/// One entry of a pod's `containers` or `initContainers`.
#[derive(Clone, Debug)]
pub struct Container<'a>(pub Field<'a>);

impl<'a> Container<'a> {
    pub fn name(&self) -> Option<&'a str> {
        self.0.node.get("name").as_str()
    }

    pub fn security_context(&self) -> Field<'a> {
        self.0.get("securityContext")
    }

    pub fn field(&self) -> &Field<'a> {
        &self.0
    }

    pub fn added_capabilities(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.0.at("securityContext.capabilities.add").items()
    }

    pub fn ports(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.0.get("ports").items()
    }

    pub fn has_env_variable(&self, name: &str) -> bool {
        let is_named = |variable: Node| variable.get("name").as_str() == Some(name);
        self.0.node.get("env").items().any(is_named)
    }
}
