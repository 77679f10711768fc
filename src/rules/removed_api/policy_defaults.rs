//! The fields that a PodSecurityPolicy filled in for a pod that left them unset.
//!
//! A pod may depend on one without saying so. Without the policy's `fsGroup`, for example, its
//! volumes belong to root, and a container that is not root cannot write to them.

use itertools::Itertools;

use crate::k8s::{APP_ARMOR_ANNOTATION, Container, Object, PodTemplate};
use crate::yaml::Node;

/// The defaults that some of `pods` got, each like `` `fsGroup: 1` ``. With no pods, all of them.
pub(super) fn lost(policy: &Object, pods: &[&PodTemplate]) -> Vec<String> {
    let in_pod = |key| {
        let is_unset = |pod: &&PodTemplate| pod.security_context().node.get(key).is_unset();
        pods.is_empty() || pods.iter().any(is_unset)
    };
    let in_container = |lacks: &dyn Fn(&PodTemplate, &Container) -> bool| {
        let has_one = |pod: &&PodTemplate| pod.containers().any(|it| lacks(pod, &it));
        pods.is_empty() || pods.iter().any(has_one)
    };
    let is_unset = |key| in_container(&|pod, it| pod.in_effect(it, key).node.is_unset());

    let spec = policy.node.get("spec");
    let rule = |key| spec.get(key).get("rule").as_str();
    let first_id = |key| {
        let id = spec
            .get(key)
            .get("ranges")
            .items()
            .next()?
            .get("min")
            .as_u64();
        id.filter(|_| rule(key) == Some("MustRunAs"))
    };
    let mut lost = Vec::new();
    let mut add = |field: &str, value: Option<String>, is_lost: bool| {
        let value = value.filter(|_| is_lost);
        lost.extend(value.map(|value| format!("`{field}: {value}`")));
    };

    for key in ["runAsUser", "runAsGroup"] {
        add(key, first_id(key).map(|id| id.to_string()), is_unset(key));
    }
    let may_be_root = in_container(&|pod, container| {
        let keys = ["runAsUser", "runAsNonRoot"];
        keys.iter()
            .all(|key| pod.in_effect(container, key).node.is_unset())
    });
    let non_root = (rule("runAsUser") == Some("MustRunAsNonRoot")).then(|| true.to_string());
    add("runAsNonRoot", non_root, may_be_root);
    add(
        "fsGroup",
        first_id("fsGroup").map(|id| id.to_string()),
        in_pod("fsGroup"),
    );
    let groups = first_id("supplementalGroups").map(|id| format!("[{id}]"));
    add("supplementalGroups", groups, in_pod("supplementalGroups"));
    let options = (rule("seLinux") == Some("MustRunAs")).then(|| {
        spec.get("seLinux")
            .get("seLinuxOptions")
            .to_value()
            .to_string()
    });
    add("seLinuxOptions", options, is_unset("seLinuxOptions"));

    for (key, field) in [
        ("defaultAddCapabilities", "capabilities.add"),
        ("requiredDropCapabilities", "capabilities.drop"),
    ] {
        let names = spec.get(key).items().filter_map(Node::as_str);
        let names = names.filter(|name| in_container(&|_, it| !settles(it, field, name)));
        let names = names.collect_vec().join(", ");
        add(field, Some(format!("[{names}]")), !names.is_empty());
    }
    let forbidden = spec
        .get("allowPrivilegeEscalation")
        .as_bool()
        .filter(|allows| !allows);
    let escalation = spec
        .get("defaultAllowPrivilegeEscalation")
        .as_bool()
        .or(forbidden);
    let read_only = spec
        .get("readOnlyRootFilesystem")
        .as_bool()
        .filter(|it| *it);
    for (key, value) in [
        ("allowPrivilegeEscalation", escalation),
        ("readOnlyRootFilesystem", read_only),
    ] {
        add(key, value.map(|it| it.to_string()), is_unset(key));
    }

    let profile = |prefix| policy.annotation(&format!("{prefix}/defaultProfileName"));
    let seccomp = profile("seccomp.security.alpha.kubernetes.io").map(str::to_owned);
    add("seccompProfile", seccomp, is_unset("seccompProfile"));
    let lacks_app_armor = in_container(&|pod, container| {
        let key = [APP_ARMOR_ANNOTATION, container.name().unwrap_or_default()].concat();
        pod.annotations().node.get(&key).is_unset()
            && pod.in_effect(container, "appArmorProfile").node.is_unset()
    });
    let app_armor = profile("apparmor.security.beta.kubernetes.io").map(str::to_owned);
    add("appArmorProfile", app_armor, lacks_app_armor);
    let class = spec
        .get("runtimeClass")
        .get("defaultRuntimeClassName")
        .as_str();
    let lacks_class = in_container(&|pod, _| pod.spec().node.get("runtimeClassName").is_unset());
    add("runtimeClassName", class.map(str::to_owned), lacks_class);
    lost
}

/// Whether the container itself does what the policy did with a capability, or overrides that.
fn settles(container: &Container, field: &'static str, capability: &str) -> bool {
    let lists = |field, name| {
        let mut names = container.security_context().at(field).node.items();
        names.any(|it| it.as_str() == Some(name))
    };
    lists(field, capability)
        || lists("capabilities.drop", capability)
        || (field == "capabilities.drop" && lists(field, "ALL"))
}
