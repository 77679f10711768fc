//! Lists the privileges that a pod template asks for, such as `hostNetwork: true` or a fixed
//! `runAsUser`, each with the field that asks. These are the fields that one of OpenShift's security
//! context constraints (SCCs) may refuse. Of unset fields, only `hostUsers` is ever refused.

use serde_json::Value;

use super::constraints::{Privilege, Scc};
use super::project::Project;
use crate::k8s::{Container, DRIVER_VOLUMES, PodTemplate};
use crate::yaml::Field;

/// The sysctls that every SCC allows. The last three need a recent kernel on every node.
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

/// One field of a pod template, and the privilege that the field asks for.
#[derive(Debug)]
pub(super) struct RequestedPrivilege<'a> {
    pub privilege: Privilege,
    pub field: Field<'a>,
}

impl RequestedPrivilege<'_> {
    pub fn is_allowed_by(&self, scc: Scc) -> bool {
        let is_port = self.privilege == Privilege::HostPort;
        let id = self.field.node.as_u64().filter(|_| !is_port);
        match scc.user_namespace_ids().zip(id) {
            Some((range, id)) => range.contains(&id),
            None => scc.allows(self.privilege),
        }
    }

    /// The value to show in a message. `None` for a mapping whose name is enough, like `hostPath`.
    pub fn value(&self) -> Option<String> {
        let node = self.field.node;
        let shown = match self.privilege {
            Privilege::EmptySeLinux => return Some("{}".to_owned()),
            Privilege::UnsafeSysctl => node.get("name"),
            _ if !node.is_mapping() => node,
            Privilege::DefaultSeccomp | Privilege::OtherSeccomp => node.get("type"),
            _ => return None,
        };
        Some(match shown.to_value() {
            Value::String(text) => text,
            other => other.to_string(),
        })
    }
}

pub(super) fn of<'a>(template: &PodTemplate<'a>, project: &Project) -> Vec<RequestedPrivilege<'a>> {
    let pod = template.security_context();
    let containers: Vec<_> = template.containers().collect();
    let contexts: Vec<_> = containers.iter().map(Container::security_context).collect();
    let requests = Vec::new();
    let mut reader = PrivilegeReader { project, requests };
    reader.users(&pod, &contexts);
    reader.groups_and_sysctls(&pod);
    reader.selinux_and_seccomp(&pod);
    for container in &containers {
        reader.selinux_and_seccomp(&container.security_context());
        reader.container_privileges(container);
    }
    reader.seccomp_annotations(template);
    reader.host_access(template);
    reader.volumes(template);
    reader.requests
}

/// In the methods, `pod` and `context` are `securityContext` fields.
struct PrivilegeReader<'p, 'a> {
    project: &'p Project<'p>,
    requests: Vec<RequestedPrivilege<'a>>,
}

impl<'a> PrivilegeReader<'_, 'a> {
    fn users(&mut self, pod: &Field<'a>, containers: &[Field<'a>]) {
        // The pod's value counts only if some container inherits that value.
        let in_effect = |key: &'static str| {
            let is_inherited = containers.iter().any(|it| it.node.get(key).is_unset());
            let contexts = is_inherited.then_some(pod).into_iter().chain(containers);
            contexts.map(move |context| context.get(key))
        };
        for user in in_effect("runAsUser") {
            match user.node.as_u64() {
                Some(id) if self.project.may_own_user(id) => {
                    self.add(Privilege::AssignedUser, user);
                }
                Some(0) => self.add(Privilege::Root, user),
                Some(_) => self.add(Privilege::FixedUser, user),
                None => {}
            }
        }
        for field in in_effect("runAsNonRoot").filter(|it| it.node.as_bool() == Some(false)) {
            self.add(Privilege::PossibleRoot, field);
        }
    }

    fn groups_and_sysctls(&mut self, pod: &Field<'a>) {
        let fs_group = pod.get("fsGroup");
        match fs_group.node.as_u64() {
            Some(id) if self.project.may_own_fs_group(id) => {
                self.add(Privilege::AssignedGroup, fs_group);
            }
            Some(_) => self.add(Privilege::FixedFsGroup, fs_group),
            None => {}
        }
        for group in pod.get("supplementalGroups").items() {
            match group.node.as_u64() {
                Some(id) if self.project.may_own_group(id) => {
                    self.add(Privilege::AssignedGroup, group);
                }
                Some(_) => self.add(Privilege::SupplementalGroup, group),
                None => {}
            }
        }
        for sysctl in pod.get("sysctls").items() {
            let name = sysctl.node.get("name").as_str();
            if name.is_some_and(|it| !SAFE_SYSCTLS.contains(&it)) {
                self.add(Privilege::UnsafeSysctl, sysctl);
            }
        }
    }

    /// OpenShift checks these on the pod as well as on each container, whatever is inherited.
    fn selinux_and_seccomp(&mut self, context: &Field<'a>) {
        let field = context.get("seLinuxOptions");
        let options = field.node;
        let is_blank = |key| options.get(key).is_unset() || options.get(key).as_str() == Some("");
        let has_only_level = ["user", "role", "type"].into_iter().all(is_blank);
        let level = options.get("level").as_str();
        let is_for_engine = options.get("type").as_str() == Some("container_engine_t")
            && ["user", "role"].into_iter().all(is_blank);
        if options.is_mapping() && has_only_level && is_blank("level") {
            self.add(Privilege::EmptySeLinux, field);
        } else if is_for_engine && level.is_some_and(|it| self.project.has_level(it)) {
            self.add(Privilege::EngineSeLinux, field);
        } else if !has_only_level || level.is_some_and(|it| !self.project.has_level(it)) {
            self.add(Privilege::SeLinux, field);
        }

        let profile = context.get("seccompProfile");
        match profile.node.get("type").as_str() {
            Some("RuntimeDefault") => self.add(Privilege::DefaultSeccomp, profile),
            Some("Unconfined" | "Localhost") => self.add(Privilege::OtherSeccomp, profile),
            _ => {}
        }
    }

    fn container_privileges(&mut self, container: &Container<'a>) {
        let context = container.security_context();
        self.add_if_true(Privilege::Privileged, context.get("privileged"));
        let escalation = context.get("allowPrivilegeEscalation");
        self.add_if_true(Privilege::Escalation, escalation);
        for capability in container.added_capabilities() {
            match capability.node.as_str() {
                Some("NET_BIND_SERVICE") => self.add(Privilege::BindService, capability),
                Some("SETUID" | "SETGID") => self.add(Privilege::SetId, capability),
                Some(_) => self.add(Privilege::Capability, capability),
                None => {}
            }
        }
    }

    /// The annotations that set a profile before Kubernetes had the field `seccompProfile`.
    fn seccomp_annotations(&mut self, template: &PodTemplate<'a>) {
        let annotations = template.annotations();
        let written = annotations.node.entries();
        let names = template.containers().filter_map(|it| it.name());
        for key in names
            .map(Some)
            .chain([None])
            .map(PodTemplate::seccomp_annotation)
        {
            let privilege = match written.get(&*key).and_then(|it| it.as_str()) {
                None | Some("") => continue,
                Some("runtime/default" | "docker/default") => Privilege::DefaultSeccomp,
                Some(_) => Privilege::OtherSeccomp,
            };
            self.add(privilege, annotations.get(key));
        }
    }

    fn host_access(&mut self, template: &PodTemplate<'a>) {
        let spec = template.spec();
        self.add_if_true(Privilege::HostNetwork, spec.get("hostNetwork"));
        self.add_if_true(Privilege::HostPid, spec.get("hostPID"));
        self.add_if_true(Privilege::HostIpc, spec.get("hostIPC"));
        if !template.has_user_namespace() {
            self.add(Privilege::HostUsers, spec.get("hostUsers"));
        }
        for port in template.containers().flat_map(|it| it.ports()) {
            if let Some(1..) = port.node.get("hostPort").as_u64() {
                self.add(Privilege::HostPort, port.get("hostPort"));
            }
        }
    }

    fn volumes(&mut self, template: &PodTemplate<'a>) {
        for volume in template.volumes() {
            for (kind, source) in volume.sources() {
                let privilege = match &*kind {
                    "hostPath" => Privilege::HostPath,
                    "nfs" => Privilege::Nfs,
                    kind if DRIVER_VOLUMES.contains(&kind) => Privilege::OtherVolume,
                    _ => continue,
                };
                self.add(privilege, source);
            }
        }
    }

    fn add_if_true(&mut self, privilege: Privilege, field: Field<'a>) {
        if field.node.as_bool() == Some(true) {
            self.add(privilege, field);
        }
    }

    fn add(&mut self, privilege: Privilege, field: Field<'a>) {
        self.requests.push(RequestedPrivilege { privilege, field });
    }
}
