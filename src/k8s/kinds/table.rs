//! The table of the kinds that are built into Kubernetes and OpenShift, with the Kubernetes
//! versions that serve each API version.
//!
//! The groups have to be listed, because a group's suffix does not show that it is built in:
//! `gateway.networking.k8s.io` and `hive.openshift.io` come from CRDs.

use super::version::KubernetesVersion;

/// Kinds of one group that have the same scope and the same API versions.
#[derive(Debug)]
pub(super) struct Row {
    pub group: &'static str,
    pub is_cluster_scoped: bool,
    /// Separated by spaces. `Kind=resource` where the resource is not the kind's plural.
    pub kinds: &'static str,
    /// Oldest first. Empty if the group's versions do not follow those of Kubernetes.
    pub versions: Versions,
}

type Versions = &'static [BuiltinVersion];

/// An API version such as `v1beta1`, and the Kubernetes versions that have it. A cluster serves an
/// alpha, or a beta that was added in 1.24 or later, only if its administrator has enabled that API.
#[derive(Clone, Copy, Debug)]
pub struct BuiltinVersion {
    pub version: &'static str,
    pub added_in: KubernetesVersion,
    /// The first Kubernetes version without this API version.
    pub removed_in: Option<KubernetesVersion>,
}

impl BuiltinVersion {
    pub fn exists_in(self, cluster: KubernetesVersion) -> bool {
        self.added_in <= cluster && self.removed_in.is_none_or(|it| cluster < it)
    }
}

/// `since("v1", 16)` was added in Kubernetes 1.16, and is still served.
const fn since(version: &'static str, minor: u16) -> BuiltinVersion {
    BuiltinVersion {
        version,
        added_in: KubernetesVersion::v1(minor),
        removed_in: None,
    }
}

/// `during("v1beta1", 7..22)` was added in Kubernetes 1.7, and removed in 1.22.
const fn during(version: &'static str, minors: std::ops::Range<u16>) -> BuiltinVersion {
    BuiltinVersion {
        removed_in: Some(KubernetesVersion::v1(minors.end)),
        ..since(version, minors.start)
    }
}

const fn namespaced(group: &'static str, kinds: &'static str, versions: Versions) -> Row {
    Row {
        group,
        is_cluster_scoped: false,
        kinds,
        versions,
    }
}

const fn cluster(group: &'static str, kinds: &'static str, versions: Versions) -> Row {
    Row {
        is_cluster_scoped: true,
        ..namespaced(group, kinds, versions)
    }
}

const RBAC: &[BuiltinVersion] = &[
    during("v1alpha1", 3..23),
    during("v1beta1", 6..22),
    since("v1", 8),
];
const AUTHORIZATION: &[BuiltinVersion] = &[during("v1beta1", 2..22), since("v1", 6)];
const CLAIMS: &[BuiltinVersion] = &[
    during("v1alpha1", 26..27),
    during("v1alpha2", 27..31),
    during("v1alpha3", 31..34),
    since("v1beta1", 32),
    since("v1beta2", 33),
    since("v1", 34),
];
const POD_GROUPS: &[BuiltinVersion] = &[
    during("v1alpha1", 35..36),
    during("v1alpha2", 36..37),
    since("v1alpha3", 37),
    since("v1beta1", 37),
];

/// The newest Kubernetes version that the table covers. Up to 1.34 the rows are compared with real
/// servers, and later ones were read from Kubernetes' source. Removals that are planned for a still
/// later version are left out, because such plans have moved before.
pub const NEWEST: KubernetesVersion = KubernetesVersion::v1(37);

/// Every kind of Kubernetes, and those of OpenShift that a role or the `owners` setting may name.
#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    namespaced("", "Binding ConfigMap Endpoints=endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate \
                    ReplicationController ResourceQuota Secret Service ServiceAccount", &[since("v1", 0)]),
    cluster("", "ComponentStatus Namespace Node PersistentVolume", &[since("v1", 0)]),
    cluster("admissionregistration.k8s.io", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", &[during("v1beta1", 9..22), since("v1", 16)]),
    cluster("admissionregistration.k8s.io", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", &[during("v1alpha1", 26..32), during("v1beta1", 28..34), since("v1", 30)]),
    cluster("admissionregistration.k8s.io", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding", &[since("v1alpha1", 32), since("v1beta1", 34), since("v1", 36)]),
    cluster("admissionregistration.k8s.io", "InitializerConfiguration", &[during("v1alpha1", 7..14)]),
    cluster("apiextensions.k8s.io", "CustomResourceDefinition", &[during("v1beta1", 7..22), since("v1", 16)]),
    cluster("apiregistration.k8s.io", "APIService", &[during("v1beta1", 7..22), since("v1", 10)]),
    namespaced("apps", "ControllerRevision", &[during("v1beta1", 7..16), during("v1beta2", 8..16), since("v1", 9)]),
    namespaced("apps", "DaemonSet ReplicaSet", &[during("v1beta2", 8..16), since("v1", 9)]),
    namespaced("apps", "Deployment", &[during("v1beta1", 6..16), during("v1beta2", 8..16), since("v1", 9)]),
    namespaced("apps", "StatefulSet", &[during("v1beta1", 5..16), during("v1beta2", 8..16), since("v1", 9)]),
    cluster("auditregistration.k8s.io", "AuditSink", &[during("v1alpha1", 13..19)]),
    cluster("authentication.k8s.io", "SelfSubjectReview", &[during("v1alpha1", 26..32), during("v1beta1", 27..33), since("v1", 28)]),
    cluster("authentication.k8s.io", "TokenReview", &[during("v1beta1", 4..22), since("v1", 6)]),
    namespaced("authorization.k8s.io", "LocalSubjectAccessReview", AUTHORIZATION),
    cluster("authorization.k8s.io", "SelfSubjectAccessReview SubjectAccessReview", AUTHORIZATION),
    cluster("authorization.k8s.io", "SelfSubjectRulesReview", &[during("v1beta1", 8..22), since("v1", 8)]),
    namespaced("autoscaling", "HorizontalPodAutoscaler", &[since("v1", 2), during("v2alpha1", 6..8), during("v2beta1", 8..25), during("v2beta2", 12..26), since("v2", 23)]),
    namespaced("batch", "CronJob", &[during("v2alpha1", 5..21), during("v1beta1", 8..25), since("v1", 21)]),
    namespaced("batch", "Job", &[since("v1", 2)]),
    cluster("certificates.k8s.io", "CertificateSigningRequest", &[during("v1beta1", 6..22), since("v1", 19)]),
    cluster("certificates.k8s.io", "ClusterTrustBundle", &[during("v1alpha1", 27..37), since("v1beta1", 33), since("v1", 37)]),
    namespaced("certificates.k8s.io", "PodCertificateRequest", &[during("v1alpha1", 34..35), since("v1beta1", 35), since("v1", 37)]),
    namespaced("coordination.k8s.io", "Lease", &[during("v1beta1", 12..22), since("v1", 14)]),
    namespaced("coordination.k8s.io", "LeaseCandidate", &[during("v1alpha1", 31..32), since("v1alpha2", 32), since("v1beta1", 33)]),
    namespaced("discovery.k8s.io", "EndpointSlice", &[during("v1alpha1", 16..17), during("v1beta1", 17..25), since("v1", 21)]),
    namespaced("events.k8s.io", "Event", &[during("v1beta1", 8..25), since("v1", 19)]),
    cluster("flowcontrol.apiserver.k8s.io", "FlowSchema PriorityLevelConfiguration", &[during("v1alpha1", 18..21), during("v1beta1", 20..26), during("v1beta2", 23..29), during("v1beta3", 26..32), since("v1", 29)]),
    cluster("internal.apiserver.k8s.io", "StorageVersion", &[since("v1alpha1", 20)]),
    namespaced("lifecycle.k8s.io", "Eviction EvictionRequest", &[since("v1alpha1", 37)]),
    namespaced("metrics.k8s.io", "PodMetrics=pods", &[]),
    cluster("metrics.k8s.io", "NodeMetrics=nodes", &[]),
    namespaced("networking.k8s.io", "Ingress", &[during("v1beta1", 14..22), since("v1", 19)]),
    cluster("networking.k8s.io", "IngressClass", &[during("v1beta1", 18..22), since("v1", 19)]),
    cluster("networking.k8s.io", "ClusterCIDR", &[during("v1alpha1", 25..29)]),
    cluster("networking.k8s.io", "IPAddress", &[during("v1alpha1", 27..31), during("v1beta1", 31..37), since("v1", 33)]),
    cluster("networking.k8s.io", "ServiceCIDR", &[during("v1alpha1", 29..31), during("v1beta1", 31..37), since("v1", 33)]),
    namespaced("networking.k8s.io", "NetworkPolicy", &[since("v1", 7)]),
    cluster("node.k8s.io", "RuntimeClass", &[during("v1alpha1", 14..24), during("v1beta1", 14..25), since("v1", 20)]),
    namespaced("policy", "PodDisruptionBudget", &[during("v1beta1", 5..25), since("v1", 21)]),
    cluster("policy", "PodSecurityPolicy", &[during("v1beta1", 10..25)]),
    namespaced("rbac.authorization.k8s.io", "Role RoleBinding", RBAC),
    cluster("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding", RBAC),
    namespaced("resource.k8s.io", "ResourceClaim ResourceClaimTemplate", CLAIMS),
    cluster("resource.k8s.io", "DeviceClass", CLAIMS.split_at(2).1),
    cluster("resource.k8s.io", "ResourceSlice", &[during("v1alpha2", 30..31), during("v1alpha3", 31..34), since("v1beta1", 32), since("v1beta2", 33), since("v1", 34)]),
    cluster("resource.k8s.io", "ResourceClass", CLAIMS.split_at(2).0),
    namespaced("resource.k8s.io", "ResourceClaimParameters=resourceclaimparameters ResourceClassParameters=resourceclassparameters", &[during("v1alpha2", 30..31)]),
    namespaced("resource.k8s.io", "PodSchedulingContext", &[during("v1alpha2", 27..31), during("v1alpha3", 31..32)]),
    cluster("resource.k8s.io", "DeviceTaintRule", &[since("v1alpha3", 33), since("v1beta2", 36), since("v1", 37)]),
    cluster("resource.k8s.io", "ResourcePoolStatusRequest", &[since("v1alpha3", 36)]),
    cluster("scheduling.k8s.io", "PriorityClass", &[during("v1alpha1", 8..23), during("v1beta1", 11..22), since("v1", 14)]),
    namespaced("scheduling.k8s.io", "Workload", POD_GROUPS),
    namespaced("scheduling.k8s.io", "PodGroup", POD_GROUPS.split_at(1).1),
    namespaced("settings.k8s.io", "PodPreset", &[during("v1alpha1", 6..20)]),
    cluster("storage.k8s.io", "CSIDriver", &[during("v1beta1", 14..22), since("v1", 18)]),
    cluster("storage.k8s.io", "CSINode", &[during("v1beta1", 14..22), since("v1", 17)]),
    namespaced("storage.k8s.io", "CSIStorageCapacity", &[during("v1alpha1", 19..24), during("v1beta1", 21..27), since("v1", 24)]),
    cluster("storage.k8s.io", "StorageClass", &[during("v1beta1", 4..22), since("v1", 6)]),
    cluster("storage.k8s.io", "VolumeAttachment", &[during("v1alpha1", 9..23), during("v1beta1", 10..22), since("v1", 13)]),
    cluster("storage.k8s.io", "VolumeAttributesClass", &[during("v1alpha1", 29..35), during("v1beta1", 31..37), since("v1", 34)]),
    cluster("storagemigration.k8s.io", "StorageVersionMigration", &[during("v1alpha1", 30..35), since("v1beta1", 35), since("v1", 37)]),

    // `extensions` comes after the groups that replaced it, so a search by kind finds those first.
    namespaced("extensions", "DaemonSet Deployment ReplicaSet", &[during("v1beta1", 2..16)]),
    namespaced("extensions", "HorizontalPodAutoscaler Job", &[during("v1beta1", 1..6)]),
    namespaced("extensions", "Ingress", &[during("v1beta1", 1..22)]),
    namespaced("extensions", "NetworkPolicy", &[during("v1beta1", 3..16)]),
    cluster("extensions", "PodSecurityPolicy", &[during("v1beta1", 3..16)]),
    cluster("extensions", "ThirdPartyResource", &[during("v1beta1", 2..8)]),
    // No server has a group `core`, but kubebuilder markers put that name in roles to mean "".
    namespaced("core", "", &[]),

    cluster("apiserver.openshift.io", "APIRequestCount", &[]),
    namespaced("apps.openshift.io", "DeploymentConfig", &[]),
    namespaced("authorization.openshift.io", "Role RoleBinding RoleBindingRestriction", &[]),
    cluster("authorization.openshift.io", "ClusterRole ClusterRoleBinding", &[]),
    namespaced("autoscaling.openshift.io", "MachineAutoscaler", &[]),
    cluster("autoscaling.openshift.io", "ClusterAutoscaler", &[]),
    namespaced("build.openshift.io", "Build BuildConfig", &[]),
    cluster("cloud.network.openshift.io", "CloudPrivateIPConfig", &[]),
    namespaced("cloudcredential.openshift.io", "CredentialsRequest", &[]),
    cluster("config.openshift.io", "ClusterOperator ClusterVersion Infrastructure Proxy", &[]),
    cluster("console.openshift.io", "ConsoleCLIDownload ConsoleLink ConsolePlugin ConsoleQuickStart", &[]),
    namespaced("helm.openshift.io", "ProjectHelmChartRepository", &[]),
    cluster("helm.openshift.io", "HelmChartRepository", &[]),
    namespaced("image.openshift.io", "ImageStream ImageStreamTag", &[]),
    cluster("image.openshift.io", "Image", &[]),
    cluster("imageregistry.operator.openshift.io", "ImagePruner", &[]),
    namespaced("ingress.operator.openshift.io", "DNSRecord", &[]),
    namespaced("machine.openshift.io", "Machine MachineHealthCheck MachineSet", &[]),
    cluster("machineconfiguration.openshift.io", "KubeletConfig MachineConfig MachineConfigPool", &[]),
    namespaced("monitoring.openshift.io", "AlertingRule AlertRelabelConfig", &[]),
    namespaced("network.openshift.io", "EgressNetworkPolicy", &[]),
    cluster("network.openshift.io", "ClusterNetwork HostSubnet NetNamespace", &[]),
    namespaced("network.operator.openshift.io", "EgressRouter OperatorPKI", &[]),
    cluster("oauth.openshift.io", "OAuthAccessToken OAuthClient", &[]),
    namespaced("operator.openshift.io", "IngressController", &[]),
    cluster("operator.openshift.io", "Console DNS", &[]),
    cluster("project.openshift.io", "Project ProjectRequest", &[]),
    cluster("quota.openshift.io", "ClusterResourceQuota", &[]),
    namespaced("route.openshift.io", "Route", &[]),
    cluster("samples.operator.openshift.io", "", &[]),
    cluster("security.internal.openshift.io", "RangeAllocation", &[]),
    cluster("security.openshift.io", "RangeAllocation SecurityContextConstraints=securitycontextconstraints", &[]),
    namespaced("template.openshift.io", "Template TemplateInstance", &[]),
    cluster("user.openshift.io", "Group Identity User", &[]),
];
