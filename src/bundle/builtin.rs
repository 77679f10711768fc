//! The API groups of Kubernetes and OpenShift themselves.
//!
//! A list, because no suffix tells: `gateway.networking.k8s.io` and `hive.openshift.io` are
//! installed by operators.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::GroupResource;

/// A group, its namespaced resources, and its cluster-scoped ones. The resources are complete for
/// the core group; elsewhere they cover what a role or an `owners` entry is likely to name.
#[rustfmt::skip]
const GROUPS: &[(&str, &str, &str)] = &[
    ("",
     "bindings configmaps endpoints events limitranges persistentvolumeclaims pods podtemplates \
      replicationcontrollers resourcequotas secrets serviceaccounts services",
     "componentstatuses namespaces nodes persistentvolumes"),
    ("admissionregistration.k8s.io", "",
     "mutatingadmissionpolicies mutatingadmissionpolicybindings mutatingwebhookconfigurations \
      validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations"),
    ("apiextensions.k8s.io", "", "customresourcedefinitions"),
    ("apiregistration.k8s.io", "", "apiservices"),
    ("apps", "controllerrevisions daemonsets deployments replicasets statefulsets", ""),
    ("auditregistration.k8s.io", "", "auditsinks"),
    ("authentication.k8s.io", "", "selfsubjectreviews tokenreviews"),
    ("authorization.k8s.io", "localsubjectaccessreviews",
     "selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews"),
    ("autoscaling", "horizontalpodautoscalers", ""),
    ("batch", "cronjobs jobs", ""),
    ("certificates.k8s.io", "podcertificaterequests", "certificatesigningrequests clustertrustbundles"),
    ("coordination.k8s.io", "leasecandidates leases", ""),
    ("discovery.k8s.io", "endpointslices", ""),
    ("events.k8s.io", "events", ""),
    ("flowcontrol.apiserver.k8s.io", "", "flowschemas prioritylevelconfigurations"),
    ("internal.apiserver.k8s.io", "", "storageversions"),
    ("metrics.k8s.io", "pods", "nodes"),
    ("networking.k8s.io", "ingresses networkpolicies", "ingressclasses ipaddresses servicecidrs"),
    ("node.k8s.io", "", "runtimeclasses"),
    ("policy", "poddisruptionbudgets", "podsecuritypolicies"),
    ("rbac.authorization.k8s.io", "rolebindings roles", "clusterrolebindings clusterroles"),
    ("resource.k8s.io", "resourceclaims resourceclaimtemplates", "deviceclasses resourceslices"),
    ("scheduling.k8s.io", "", "priorityclasses"),
    ("settings.k8s.io", "podpresets", ""),
    ("storage.k8s.io", "csistoragecapacities",
     "csidrivers csinodes storageclasses volumeattachments volumeattributesclasses"),
    ("storagemigration.k8s.io", "", "storageversionmigrations"),
    ("extensions", "daemonsets deployments ingresses networkpolicies replicasets", "podsecuritypolicies"),
    // Served by nobody, but kubebuilder markers leave it in roles where "" was meant.
    ("core", "", ""),
    ("apiserver.openshift.io", "", "apirequestcounts"),
    ("apps.openshift.io", "deploymentconfigs", ""),
    ("authorization.openshift.io", "rolebindingrestrictions rolebindings roles", "clusterrolebindings clusterroles"),
    ("autoscaling.openshift.io", "machineautoscalers", "clusterautoscalers"),
    ("build.openshift.io", "buildconfigs builds", ""),
    ("cloud.network.openshift.io", "", "cloudprivateipconfigs"),
    ("cloudcredential.openshift.io", "credentialsrequests", ""),
    ("config.openshift.io", "", "clusteroperators clusterversions infrastructures proxies"),
    ("console.openshift.io", "", "consoleclidownloads consolelinks consoleplugins consolequickstarts"),
    ("helm.openshift.io", "projecthelmchartrepositories", "helmchartrepositories"),
    ("image.openshift.io", "imagestreams imagestreamtags", "images"),
    ("imageregistry.operator.openshift.io", "", "imagepruners"),
    ("ingress.operator.openshift.io", "dnsrecords", ""),
    ("machine.openshift.io", "machinehealthchecks machines machinesets", ""),
    ("machineconfiguration.openshift.io", "", "kubeletconfigs machineconfigpools machineconfigs"),
    ("monitoring.openshift.io", "alertingrules alertrelabelconfigs", ""),
    ("network.openshift.io", "egressnetworkpolicies", "clusternetworks hostsubnets netnamespaces"),
    ("network.operator.openshift.io", "egressrouters operatorpkis", ""),
    ("oauth.openshift.io", "", "oauthaccesstokens oauthclients"),
    ("operator.openshift.io", "ingresscontrollers", "consoles dnses"),
    ("project.openshift.io", "", "projectrequests projects"),
    ("quota.openshift.io", "", "clusterresourcequotas"),
    ("route.openshift.io", "routes", ""),
    ("samples.operator.openshift.io", "", ""),
    ("security.internal.openshift.io", "", "rangeallocations"),
    ("security.openshift.io", "", "rangeallocations securitycontextconstraints"),
    ("template.openshift.io", "templateinstances templates", ""),
    ("user.openshift.io", "", "groups identities users"),
];

/// For each resource, the groups that serve it and whether it is cluster-scoped there.
static RESOURCES: LazyLock<HashMap<&str, Vec<(&str, bool)>>> = LazyLock::new(|| {
    let mut resources: HashMap<_, Vec<_>> = HashMap::new();
    for &(group, namespaced, cluster_scoped) in GROUPS {
        for (names, is_cluster_scoped) in [(namespaced, false), (cluster_scoped, true)] {
            for name in names.split_whitespace() {
                (resources.entry(name).or_default()).push((group, is_cluster_scoped));
            }
        }
    }
    resources
});

pub(super) fn is_group(name: &str) -> bool {
    GROUPS.iter().any(|(group, ..)| *group == name)
}

pub(super) fn groups_serving(resource: &str) -> impl Iterator<Item = &'static str> {
    let groups = RESOURCES.get(resource).into_iter().flatten();
    groups.map(|(group, _)| *group)
}

pub(super) fn is_cluster_scoped(resource: GroupResource) -> bool {
    (RESOURCES.get(resource.resource)).is_some_and(|it| it.contains(&(resource.group, true)))
}
