//! Reads a pod template for the fields that an SCC may refuse. One that is unset never is.

use std::ops::RangeInclusive;

use super::constraints::{Privilege, Scc};
use super::project::Project;
use crate::k8s::{PodTemplate, SecurityContext};
use crate::yaml::{Node, Path};

/// The last three need a recent kernel on every node.
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_wmem",
];

/// The IDs that restricted-v3 allows in a user namespace.
const USER_NAMESPACE_IDS: RangeInclusive<u64> = 1000..=65534;

/// One field of a pod template, and what it asks for.
#[derive(Debug)]
pub(super) struct RequestedPrivilege {
    pub privilege: Privilege,
    pub path: Path,
    /// What the field says, unless its name says enough.
    pub value: Option<String>,
    id: Option<u64>,
}

impl RequestedPrivilege {
    /// Whether restricted-v3 allows it to a pod with `hostUsers: false`.
    pub fn fits_a_user_namespace(&self) -> bool {
        match self.id {
            Some(id) => USER_NAMESPACE_IDS.contains(&id),
            None => Scc::RestrictedV2.allows(self.privilege),
        }
    }
}

pub(super) fn of(template: &PodTemplate, project: &Project) -> Vec<RequestedPrivilege> {
    let (pod, containers) = template.security_contexts();
    let mut reader = PrivilegeReader {
        project,
        requests: Vec::new(),
    };
    reader.users(&pod, &containers);
    reader.groups(&pod);
    reader.sysctls(&pod);
    reader.confinement(&pod);
    for container in &containers {
        reader.confinement(container);
        reader.privileges(container);
    }
    reader.seccomp_annotations(template);
    reader.host(template);
    reader.volumes(template);
    reader.requests
}

struct PrivilegeReader<'p> {
    project: &'p Project<'p>,
    requests: Vec<RequestedPrivilege>,
}

impl PrivilegeReader<'_> {
    fn users(&mut self, pod: &SecurityContext, containers: &[SecurityContext]) {
        // A pod's value is judged only through the containers that inherit it.
        let in_effect = |key: &'static str| {
            let is_inherited = containers.iter().any(|it| it.node.get(key).is_unset());
            is_inherited.then_some(pod).into_iter().chain(containers)
        };
        for context in in_effect("runAsUser") {
            let path = context.path.key("runAsUser");
            match context.id("runAsUser") {
                Some(id) if self.project.may_own_user(id) => {}
                Some(0) => self.id(Privilege::Root, path, 0),
                Some(id) => self.id(Privilege::FixedUser, path, id),
                None => {}
            }
        }
        for context in in_effect("runAsNonRoot") {
            if context.node.get("runAsNonRoot").as_bool() == Some(false) {
                self.value(
                    Privilege::PossibleRoot,
                    context.path.key("runAsNonRoot"),
                    "false",
                );
            }
        }
    }

    fn groups(&mut self, pod: &SecurityContext) {
        if let Some(id) = pod
            .id("fsGroup")
            .filter(|id| !self.project.may_own_fs_group(*id))
        {
            self.id(Privilege::FixedFsGroup, pod.path.key("fsGroup"), id);
        }
        for (path, group) in items(&pod.path, pod.node, "supplementalGroups") {
            if let Some(id) = group
                .to_value()
                .as_u64()
                .filter(|id| !self.project.may_own_group(*id))
            {
                self.id(Privilege::SupplementalGroup, path, id);
            }
        }
    }

    fn sysctls(&mut self, pod: &SecurityContext) {
        for (path, sysctl) in items(&pod.path, pod.node, "sysctls") {
            if let Some(name) = sysctl
                .get("name")
                .as_str()
                .filter(|it| !SAFE_SYSCTLS.contains(it))
            {
                self.value(Privilege::UnsafeSysctl, path, name);
            }
        }
    }

    /// What is judged both on the pod and on each container.
    fn confinement(&mut self, context: &SecurityContext) {
        let options = context.node.get("seLinuxOptions");
        if options.is_mapping() {
            let path = context.path.key("seLinuxOptions");
            let is_blank =
                |key: &str| options.get(key).is_unset() || options.get(key).as_str() == Some("");
            let has_only_level = ["user", "role", "type"].into_iter().all(is_blank);
            let level = options.get("level").as_str();
            if has_only_level && is_blank("level") {
                self.value(Privilege::EmptySeLinux, path, "{}");
            } else if !has_only_level || level.is_some_and(|it| !self.project.has_level(it)) {
                self.field(Privilege::SeLinux, path);
            }
        }

        let path = context.path.key("seccompProfile");
        match context.node.get("seccompProfile").get("type").as_str() {
            Some(kind @ "RuntimeDefault") => self.value(Privilege::DefaultSeccomp, path, kind),
            Some(kind @ ("Unconfined" | "Localhost")) => {
                self.value(Privilege::OtherSeccomp, path, kind);
            }
            _ => {}
        }
    }

    fn privileges(&mut self, container: &SecurityContext) {
        let SecurityContext { path, node } = container;
        self.flag(Privilege::Privileged, path, *node, "privileged");
        self.flag(
            Privilege::Escalation,
            path,
            *node,
            "allowPrivilegeEscalation",
        );
        for (path, capability) in items(&path.key("capabilities"), node.get("capabilities"), "add")
        {
            match capability.as_str() {
                Some(name @ "NET_BIND_SERVICE") => self.value(Privilege::BindService, path, name),
                Some(name) => self.value(Privilege::Capability, path, name),
                None => {}
            }
        }
    }

    fn seccomp_annotations(&mut self, template: &PodTemplate) {
        let annotations = template.annotations().entries();
        let names = template
            .containers()
            .filter_map(|(_, it)| it.get("name").as_str());
        let keys =
            names.map(|name| format!("container.seccomp.security.alpha.kubernetes.io/{name}"));
        for key in keys.chain(["seccomp.security.alpha.kubernetes.io/pod".to_owned()]) {
            let (privilege, profile) = match annotations.get(&*key).and_then(|it| it.as_str()) {
                None | Some("") => continue,
                Some(profile @ ("runtime/default" | "docker/default")) => {
                    (Privilege::DefaultSeccomp, profile)
                }
                Some(profile) => (Privilege::OtherSeccomp, profile),
            };
            let path = template.path.key("metadata").key("annotations").key(key);
            self.value(privilege, path, profile);
        }
    }

    fn host(&mut self, template: &PodTemplate) {
        let (path, spec) = (template.path.key("spec"), template.spec());
        self.flag(Privilege::HostNetwork, &path, spec, "hostNetwork");
        self.flag(Privilege::HostPid, &path, spec, "hostPID");
        self.flag(Privilege::HostIpc, &path, spec, "hostIPC");
        for (path, container) in template.containers() {
            for (path, port) in items(&path, container, "ports") {
                if let Some(number @ 1..) = port.get("hostPort").to_value().as_u64() {
                    self.value(
                        Privilege::HostPort,
                        path.key("hostPort"),
                        &number.to_string(),
                    );
                }
            }
        }
    }

    fn volumes(&mut self, template: &PodTemplate) {
        for (path, volume) in items(&template.path.key("spec"), template.spec(), "volumes") {
            for (kind, source) in volume.entries() {
                let privilege = match &*kind {
                    _ if !source.is_mapping() => continue,
                    "hostPath" => Privilege::HostPath,
                    "nfs" => Privilege::Nfs,
                    "awsElasticBlockStore"
                    | "azureDisk"
                    | "azureFile"
                    | "cephfs"
                    | "cinder"
                    | "fc"
                    | "flexVolume"
                    | "flocker"
                    | "gcePersistentDisk"
                    | "gitRepo"
                    | "glusterfs"
                    | "iscsi"
                    | "photonPersistentDisk"
                    | "portworxVolume"
                    | "quobyte"
                    | "rbd"
                    | "scaleIO"
                    | "storageos"
                    | "vsphereVolume" => Privilege::OtherVolume,
                    _ => continue,
                };
                self.field(privilege, path.key(kind.into_owned()));
            }
        }
    }

    fn flag(&mut self, privilege: Privilege, path: &Path, parent: Node, key: &'static str) {
        if parent.get(key).as_bool() == Some(true) {
            self.value(privilege, path.key(key), "true");
        }
    }

    fn field(&mut self, privilege: Privilege, path: Path) {
        self.requests.push(RequestedPrivilege {
            privilege,
            path,
            value: None,
            id: None,
        });
    }

    fn value(&mut self, privilege: Privilege, path: Path, value: &str) {
        let value = Some(value.to_owned());
        self.requests.push(RequestedPrivilege {
            privilege,
            path,
            value,
            id: None,
        });
    }

    fn id(&mut self, privilege: Privilege, path: Path, id: u64) {
        let (value, id) = (Some(id.to_string()), Some(id));
        self.requests.push(RequestedPrivilege {
            privilege,
            path,
            value,
            id,
        });
    }
}

/// The items of the list under `key` in the mapping at `path`, each with its own path.
fn items<'a>(
    path: &Path,
    parent: Node<'a>,
    key: &'static str,
) -> impl Iterator<Item = (Path, Node<'a>)> + use<'a> {
    let list = path.key(key);
    let items = parent.get(key).items().enumerate();
    items.map(move |(index, item)| (list.index(index), item))
}
