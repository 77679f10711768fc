//! The pod templates of every kind of workload, and those in a ClusterServiceVersion.

use super::kinds::Kind;
use super::object::Object;
use crate::yaml::{Node, Path};

#[derive(Clone, Debug)]
pub struct PodTemplate<'a> {
    pub object: &'a Object<'a>,
    /// The kind and name of the workload. A ClusterServiceVersion stands for several Deployments.
    pub kind: Kind,
    pub name: &'a str,
    /// Where the mapping with the pod's `metadata` and `spec` is in the object.
    pub path: Path,
    pub node: Node<'a>,
}

impl<'a> PodTemplate<'a> {
    pub const REQUIRED_SCC: &'static str = "openshift.io/required-scc";

    pub fn all_in(object: &'a Object<'a>) -> Vec<Self> {
        let own = |kind, path: Path| Self {
            object,
            kind,
            name: object.name,
            node: object.node.at(&path),
            path,
        };
        let mut templates = match object.kind {
            Some(kind @ Kind::Pod) => vec![own(kind, Path::default())],
            Some(kind @ Kind::CronJob) => {
                vec![own(kind, Path::of("spec.jobTemplate.spec.template"))]
            }
            Some(kind) if kind.is_workload() => vec![own(kind, Path::of("spec.template"))],
            Some(Kind::ClusterServiceVersion) => {
                let list = Path::of("spec.install.spec.deployments");
                let deployments = object.node.at(&list).items().enumerate();
                let templates = deployments.map(|(index, deployment)| Self {
                    object,
                    kind: Kind::Deployment,
                    name: deployment.get("name").as_str().unwrap_or_default(),
                    path: list.index(index).key("spec").key("template"),
                    node: deployment.get("spec").get("template"),
                });
                templates.collect()
            }
            _ => Vec::new(),
        };
        templates.retain(|template| template.spec().is_mapping());
        templates
    }

    pub fn spec(&self) -> Node<'a> {
        self.node.get("spec")
    }

    /// The name of the ServiceAccount that its pods run as.
    pub fn account(&self) -> &'a str {
        let names = ["serviceAccountName", "serviceAccount"].map(|it| self.spec().get(it).as_str());
        let name = names.into_iter().flatten().find(|it| !it.is_empty());
        name.unwrap_or("default")
    }

    /// Its init containers and its containers, each with its path in the object.
    pub fn containers(&self) -> impl Iterator<Item = (Path, Node<'a>)> {
        ["initContainers", "containers"]
            .into_iter()
            .flat_map(|key| {
                let list = self.path.key("spec").key(key);
                let containers = self.spec().get(key).items().enumerate();
                containers.map(move |(index, container)| (list.index(index), container))
            })
    }

    /// The pod's own, and that of each of [`Self::containers`].
    pub fn security_contexts(&self) -> (SecurityContext<'a>, Vec<SecurityContext<'a>>) {
        let within = |(path, node): (Path, Node<'a>)| SecurityContext {
            path: path.key("securityContext"),
            node: node.get("securityContext"),
        };
        let pod = within((self.path.key("spec"), self.spec()));
        (pod, self.containers().map(within).collect())
    }

    /// The pod's, which are not the workload's.
    pub fn annotations(&self) -> Node<'a> {
        self.node.get("metadata").get("annotations")
    }

    /// The one SCC that OpenShift is to try, if the pod names one.
    pub fn required_scc(&self) -> Option<&'a str> {
        let name = self.annotations().get(Self::REQUIRED_SCC).as_str();
        name.filter(|it| !it.is_empty())
    }

    pub fn is_for_windows(&self) -> bool {
        self.spec().get("os").get("name").as_str() == Some("windows")
    }

    pub fn has_user_namespace(&self) -> bool {
        self.spec().get("hostUsers").as_bool() == Some(false)
    }

    /// Whether it has a volume from a claim that outlives the pod.
    pub fn has_claim(&self) -> bool {
        let claims = self.object.node.get("spec").get("volumeClaimTemplates");
        let mut volumes = self.spec().get("volumes").items();
        claims.items().next().is_some()
            || volumes.any(|it| !it.get("persistentVolumeClaim").is_unset())
    }
}

/// The `securityContext` of a pod or of a container, which may be absent.
#[derive(Clone, Debug)]
pub struct SecurityContext<'a> {
    pub path: Path,
    pub node: Node<'a>,
}

impl SecurityContext<'_> {
    /// The user or group ID under `key`.
    pub fn id(&self, key: &str) -> Option<u64> {
        self.node.get(key).to_value().as_u64()
    }
}
