//! An enum of the Kubernetes kinds that the rules read, so that a rule can match on an object's
//! kind without comparing strings. Objects of any other kind have no [`Kind`].

use kube_core::GroupVersionKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Certificate,
    ClusterRole,
    ClusterRoleBinding,
    ClusterServiceVersion,
    CronJob,
    CustomResourceDefinition,
    DaemonSet,
    Deployment,
    DeploymentConfig,
    Job,
    MutatingWebhookConfiguration,
    Pod,
    ReplicaSet,
    ReplicationController,
    Role,
    RoleBinding,
    SecurityContextConstraints,
    Service,
    ServiceAccount,
    StatefulSet,
    ValidatingWebhookConfiguration,
}

impl Kind {
    pub fn of(gvk: &GroupVersionKind) -> Option<Self> {
        const ADMISSION: &str = "admissionregistration.k8s.io";
        const RBAC: &str = "rbac.authorization.k8s.io";
        Some(match (&*gvk.group, &*gvk.kind) {
            ("", "Pod") => Self::Pod,
            ("", "ReplicationController") => Self::ReplicationController,
            ("", "Service") => Self::Service,
            ("", "ServiceAccount") => Self::ServiceAccount,
            (ADMISSION, "MutatingWebhookConfiguration") => Self::MutatingWebhookConfiguration,
            (ADMISSION, "ValidatingWebhookConfiguration") => Self::ValidatingWebhookConfiguration,
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Self::CustomResourceDefinition,
            ("apps" | "extensions", "DaemonSet") => Self::DaemonSet,
            ("apps" | "extensions", "Deployment") => Self::Deployment,
            ("apps" | "extensions", "ReplicaSet") => Self::ReplicaSet,
            ("apps", "StatefulSet") => Self::StatefulSet,
            ("apps.openshift.io" | "", "DeploymentConfig") => Self::DeploymentConfig,
            ("batch", "CronJob") => Self::CronJob,
            ("batch", "Job") => Self::Job,
            ("cert-manager.io" | "certmanager.k8s.io", "Certificate") => Self::Certificate,
            ("operators.coreos.com", "ClusterServiceVersion") => Self::ClusterServiceVersion,
            (RBAC, "ClusterRole") => Self::ClusterRole,
            (RBAC, "ClusterRoleBinding") => Self::ClusterRoleBinding,
            (RBAC, "Role") => Self::Role,
            (RBAC, "RoleBinding") => Self::RoleBinding,
            ("security.openshift.io" | "", "SecurityContextConstraints") => {
                Self::SecurityContextConstraints
            }
            _ => return None,
        })
    }

    pub fn is_role(self) -> bool {
        matches!(self, Self::ClusterRole | Self::Role)
    }

    pub fn is_binding(self) -> bool {
        matches!(self, Self::ClusterRoleBinding | Self::RoleBinding)
    }

    pub fn is_webhook_configuration(self) -> bool {
        matches!(
            self,
            Self::MutatingWebhookConfiguration | Self::ValidatingWebhookConfiguration
        )
    }

    /// Whether objects of this kind can define an admission or conversion webhook.
    pub fn has_webhooks(self) -> bool {
        self.is_webhook_configuration() || self == Self::CustomResourceDefinition
    }

    /// Whether this is a workload whose `spec.selector` is required, and can never change.
    pub fn has_fixed_selector(self) -> bool {
        matches!(
            self,
            Self::DaemonSet | Self::Deployment | Self::ReplicaSet | Self::StatefulSet
        )
    }

    /// Whether objects of this kind are Pods or have a pod template.
    pub fn is_workload(self) -> bool {
        matches!(
            self,
            Self::CronJob
                | Self::DaemonSet
                | Self::Deployment
                | Self::DeploymentConfig
                | Self::Job
                | Self::Pod
                | Self::ReplicaSet
                | Self::ReplicationController
                | Self::StatefulSet
        )
    }
}
