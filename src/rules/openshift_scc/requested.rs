//! Reads a pod template for the fields that an SCC may refuse. One that is unset never is.

use std::ops::RangeInclusive;

use super::constraints::{Privilege, Scc};
use super::project::Project;
use crate::k8s::PodTemplate;
use crate::yaml::{Field, Path};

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

/// The volume types that only the `privileged` SCC allows.
const DRIVER_VOLUMES: &str = "awsElasticBlockStore azureDisk azureFile cephfs cinder fc flexVolume \
    flocker gcePersistentDisk gitRepo glusterfs iscsi photonPersistentDisk portworxVolume quobyte rbd \
    scaleIO storageos vsphereVolume";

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
    let pod = template.security_context();
    let containers: Vec<_> = template
        .containers()
        .map(|it| it.security_context())
        .collect();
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

/// Each method reads a pod's or a container's `securityContext`, unless it takes the template.
struct PrivilegeReader<'p> {
    project: &'p Project<'p>,
    requests: Vec<RequestedPrivilege>,
}

impl PrivilegeReader<'_> {
    fn users(&mut self, pod: &Field, containers: &[Field]) {
        // A pod's value counts only if some container inherits it.
        let in_effect = |key: &'static str| {
            let is_inherited = containers.iter().any(|it| it.node.get(key).is_unset());
            let contexts = is_inherited.then_some(pod).into_iter().chain(containers);
            contexts.map(move |context| context.get(key))
        };
        for user in in_effect("runAsUser") {
            match user.node.as_u64() {
                Some(id) if self.project.may_own_user(id) => {}
                Some(0) => self.add_id(Privilege::Root, user),
                Some(_) => self.add_id(Privilege::FixedUser, user),
                None => {}
            }
        }
        for field in in_effect("runAsNonRoot").filter(|it| it.node.as_bool() == Some(false)) {
            self.add(Privilege::PossibleRoot, field, Some("false"));
        }
    }

    fn groups(&mut self, pod: &Field) {
        let fs_group = pod.get("fsGroup");
        if fs_group
            .node
            .as_u64()
            .is_some_and(|id| !self.project.may_own_fs_group(id))
        {
            self.add_id(Privilege::FixedFsGroup, fs_group);
        }
        for group in pod.get("supplementalGroups").items() {
            if group
                .node
                .as_u64()
                .is_some_and(|id| !self.project.may_own_group(id))
            {
                self.add_id(Privilege::SupplementalGroup, group);
            }
        }
    }

    fn sysctls(&mut self, pod: &Field) {
        for sysctl in pod.get("sysctls").items() {
            let name = sysctl.node.get("name").as_str();
            if name.is_some_and(|it| !SAFE_SYSCTLS.contains(&it)) {
                self.add(Privilege::UnsafeSysctl, sysctl, name);
            }
        }
    }

    /// SELinux and seccomp, which OpenShift checks both on the pod and on each container.
    fn confinement(&mut self, context: &Field) {
        let field = context.get("seLinuxOptions");
        let options = field.node;
        if options.is_mapping() {
            let is_blank =
                |key| options.get(key).is_unset() || options.get(key).as_str() == Some("");
            let has_only_level = ["user", "role", "type"].into_iter().all(is_blank);
            let level = options.get("level").as_str();
            if has_only_level && is_blank("level") {
                self.add(Privilege::EmptySeLinux, field, Some("{}"));
            } else if !has_only_level || level.is_some_and(|it| !self.project.has_level(it)) {
                self.add(Privilege::SeLinux, field, None);
            }
        }

        let profile = context.get("seccompProfile");
        let kind = profile.node.get("type").as_str();
        match kind {
            Some("RuntimeDefault") => self.add(Privilege::DefaultSeccomp, profile, kind),
            Some("Unconfined" | "Localhost") => self.add(Privilege::OtherSeccomp, profile, kind),
            _ => {}
        }
    }

    fn privileges(&mut self, container: &Field) {
        self.add_if_true(Privilege::Privileged, container.get("privileged"));
        self.add_if_true(
            Privilege::Escalation,
            container.get("allowPrivilegeEscalation"),
        );
        for capability in container.at("capabilities.add").items() {
            match capability.node.as_str() {
                name @ Some("NET_BIND_SERVICE") => {
                    self.add(Privilege::BindService, capability, name);
                }
                name @ Some(_) => self.add(Privilege::Capability, capability, name),
                None => {}
            }
        }
    }

    fn seccomp_annotations(&mut self, template: &PodTemplate) {
        let annotations = template.annotations();
        let written = annotations.node.entries();
        let names = template.containers().filter_map(|it| it.name());
        let keys =
            names.map(|name| format!("container.seccomp.security.alpha.kubernetes.io/{name}"));
        for key in keys.chain(["seccomp.security.alpha.kubernetes.io/pod".to_owned()]) {
            let profile = written.get(&*key).and_then(|it| it.as_str());
            let privilege = match profile {
                None | Some("") => continue,
                Some("runtime/default" | "docker/default") => Privilege::DefaultSeccomp,
                Some(_) => Privilege::OtherSeccomp,
            };
            self.add(privilege, annotations.get(key), profile);
        }
    }

    fn host(&mut self, template: &PodTemplate) {
        let spec = template.spec();
        self.add_if_true(Privilege::HostNetwork, spec.get("hostNetwork"));
        self.add_if_true(Privilege::HostPid, spec.get("hostPID"));
        self.add_if_true(Privilege::HostIpc, spec.get("hostIPC"));
        let ports = template.containers().flat_map(|it| it.ports());
        for port in ports.map(|it| it.get("hostPort")) {
            if let Some(number @ 1..) = port.node.as_u64() {
                self.add(Privilege::HostPort, port, Some(&number.to_string()));
            }
        }
    }

    fn volumes(&mut self, template: &PodTemplate) {
        for volume in template.spec().get("volumes").items() {
            for (kind, source) in volume.node.entries() {
                let privilege = match &*kind {
                    _ if !source.is_mapping() => continue,
                    "hostPath" => Privilege::HostPath,
                    "nfs" => Privilege::Nfs,
                    kind if DRIVER_VOLUMES.split(' ').any(|it| it == kind) => {
                        Privilege::OtherVolume
                    }
                    _ => continue,
                };
                self.add(privilege, volume.get(kind.into_owned()), None);
            }
        }
    }

    fn add_if_true(&mut self, privilege: Privilege, field: Field) {
        if field.node.as_bool() == Some(true) {
            self.add(privilege, field, Some("true"));
        }
    }

    fn add(&mut self, privilege: Privilege, Field { path, .. }: Field, value: Option<&str>) {
        let (value, id) = (value.map(str::to_owned), None);
        self.requests.push(RequestedPrivilege {
            privilege,
            path,
            value,
            id,
        });
    }

    fn add_id(&mut self, privilege: Privilege, Field { path, node }: Field) {
        let (value, id) = (node.as_u64().map(|it| it.to_string()), node.as_u64());
        self.requests.push(RequestedPrivilege {
            privilege,
            path,
            value,
            id,
        });
    }
}
