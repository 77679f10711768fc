//! Which checks each kind gets.

use kube_core::GroupVersionKind;

use super::field::Field;
use super::format::{self, Format};
use super::{
    admission_policy, apps, autoscaler, batch, budget, claim, cluster, config, crd, flow_control,
    ingress, metadata, network_policy, pod, quota, rbac, service, storage, webhook,
};

pub struct KindChecks {
    group: &'static str,
    kind: &'static str,
    /// The API versions whose fields `body` knows. Any other gets only its metadata checked.
    versions: &'static [&'static str],
    pub name: Format,
    pub finalizer: Format,
    body: fn(Field),
}

impl KindChecks {
    /// The row for the API version, or else any for the kind.
    pub fn of(gvk: &GroupVersionKind) -> Option<&'static Self> {
        let rows = KINDS
            .iter()
            .filter(|it| it.kind == gvk.kind && it.group == gvk.group);
        rows.max_by_key(|it| it.body_in(&gvk.version).is_some())
    }

    pub fn body_in(&self, version: &str) -> Option<fn(Field)> {
        self.versions.contains(&version).then_some(self.body)
    }

    const fn named(self, name: Format) -> Self {
        Self { name, ..self }
    }

    const fn with_any_finalizer(self) -> Self {
        let finalizer = format::qualified_name;
        Self { finalizer, ..self }
    }
}

const fn row(
    group: &'static str,
    kind: &'static str,
    versions: &'static [&str],
    body: fn(Field),
) -> KindChecks {
    KindChecks {
        group,
        kind,
        versions,
        name: format::dns_subdomain,
        finalizer: metadata::finalizer_with_domain,
        body,
    }
}

const V1: &[&str] = &["v1"];
const V1_AND_BETA: &[&str] = &["v1", "v1beta1"];

const ADMISSION: &str = "admissionregistration.k8s.io";
const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io";
const NETWORKING: &str = "networking.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";

#[rustfmt::skip]
const KINDS: &[KindChecks] = &[
    row("", "ConfigMap", V1, config::config_map),
    row("", "Endpoints", V1, service::endpoints),
    row("", "LimitRange", V1, quota::limit_range),
    row("", "Namespace", V1, cluster::namespace).named(format::dns_label),
    row("", "PersistentVolume", V1, storage::persistent_volume),
    row("", "PersistentVolumeClaim", V1, claim::persistent_volume_claim),
    row("", "Pod", V1, pod::pod),
    row("", "PodTemplate", V1, pod::pod_template),
    row("", "ReplicationController", V1, apps::replication_controller),
    row("", "ResourceQuota", V1, quota::resource_quota),
    row("", "Secret", V1, config::secret),
    row("", "Service", V1, service::service).named(format::dns_label),
    row("", "ServiceAccount", V1, |_| {}),
    row(ADMISSION, "MutatingWebhookConfiguration", V1_AND_BETA, webhook::configuration).with_any_finalizer(),
    row(ADMISSION, "ValidatingWebhookConfiguration", V1_AND_BETA, webhook::configuration).with_any_finalizer(),
    row(ADMISSION, "ValidatingAdmissionPolicy", V1, admission_policy::policy).with_any_finalizer(),
    row(ADMISSION, "ValidatingAdmissionPolicyBinding", V1, admission_policy::binding).with_any_finalizer(),
    row("apiextensions.k8s.io", "CustomResourceDefinition", V1, crd::v1).with_any_finalizer(),
    row("apiextensions.k8s.io", "CustomResourceDefinition", &["v1beta1"], crd::v1beta1).with_any_finalizer(),
    row("apiregistration.k8s.io", "APIService", V1_AND_BETA, cluster::api_service).named(format::path_segment).with_any_finalizer(),
    row("apps", "DaemonSet", &["v1", "v1beta2"], apps::daemon_set),
    row("apps", "Deployment", &["v1", "v1beta2"], apps::deployment),
    row("apps", "ReplicaSet", &["v1", "v1beta2"], apps::replica_set),
    row("apps", "StatefulSet", &["v1", "v1beta2"], apps::stateful_set),
    row("autoscaling", "HorizontalPodAutoscaler", &["v1", "v2beta1"], autoscaler::v1),
    row("autoscaling", "HorizontalPodAutoscaler", &["v2", "v2beta2"], autoscaler::v2),
    row("batch", "CronJob", V1_AND_BETA, batch::cron_job),
    row("batch", "Job", V1, batch::job),
    row("coordination.k8s.io", "Lease", V1_AND_BETA, cluster::lease).with_any_finalizer(),
    row("discovery.k8s.io", "EndpointSlice", V1, service::endpoint_slice),
    row(FLOW_CONTROL, "FlowSchema", &["v1", "v1beta3"], flow_control::flow_schema),
    row(FLOW_CONTROL, "PriorityLevelConfiguration", &["v1", "v1beta3"], flow_control::priority_level),
    row(NETWORKING, "Ingress", V1, ingress::ingress),
    row(NETWORKING, "IngressClass", V1_AND_BETA, ingress::ingress_class),
    row(NETWORKING, "NetworkPolicy", V1, network_policy::network_policy),
    row("node.k8s.io", "RuntimeClass", V1, cluster::runtime_class).with_any_finalizer(),
    row("policy", "PodDisruptionBudget", V1_AND_BETA, budget::pod_disruption_budget).named(format::path_segment).with_any_finalizer(),
    row(RBAC, "ClusterRole", V1_AND_BETA, rbac::cluster_role).named(format::path_segment),
    row(RBAC, "ClusterRoleBinding", V1_AND_BETA, rbac::cluster_role_binding).named(format::path_segment),
    row(RBAC, "Role", V1_AND_BETA, rbac::role).named(format::path_segment),
    row(RBAC, "RoleBinding", V1_AND_BETA, rbac::role_binding).named(format::path_segment),
    row("scheduling.k8s.io", "PriorityClass", V1_AND_BETA, cluster::priority_class),
    row("storage.k8s.io", "CSIDriver", V1_AND_BETA, storage::csi_driver).named(format::mixed_case_subdomain).with_any_finalizer(),
    row("storage.k8s.io", "StorageClass", V1_AND_BETA, storage::storage_class),
];
