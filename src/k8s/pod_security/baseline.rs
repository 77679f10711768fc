//! The checks of the level `baseline`. Each refuses a value that the pod sets, so no addition can
//! make a pod pass.

use itertools::Itertools;

use super::pod::{Pod, is_true};
use super::violation::{Offenders, Violation, named, plural, quoted, users};
use crate::k8s::pod::{APP_ARMOR_ANNOTATION, PodTemplate};
use crate::yaml::{Field, Node};

pub(super) type Check = for<'a> fn(&Pod<'_, 'a>) -> Option<Violation<'a>>;

/// The capabilities that a container may add.
const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each safe sysctl, with the first minor version of the policy that allows it.
const SAFE_SYSCTLS: [(&str, u16); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

/// The allowed SELinux types, likewise.
const SELINUX_TYPES: [(&str, u16); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

const HANDLERS: [&str; 5] = [
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "lifecycle.postStart",
    "lifecycle.preStop",
];

pub(super) fn violations<'a>(pod: &Pod<'_, 'a>) -> Vec<Violation<'a>> {
    let checks: [Check; 12] = [
        app_armor,
        capabilities,
        host_namespaces,
        host_path_volumes,
        host_ports,
        probe_hosts,
        privileged,
        |pod| proc_mount(pod).filter(|_| !pod.may_be_root()),
        selinux,
        seccomp,
        sysctls,
        host_process,
    ];
    checks.iter().filter_map(|check| check(pod)).collect()
}

/// From 1.30 a profile is a field, and the server copies a container's annotation into that field.
pub(super) fn app_armor<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let annotations = pod.template.annotations();
    let keys = annotations.node.entries().into_keys();
    let keys = keys.filter(|key| key.starts_with(APP_ARMOR_ANNOTATION));
    let refused = keys.sorted().filter_map(|key| {
        let field = annotations.get(key.to_string());
        let value = field.node.as_str()?;
        let is_allowed = matches!(value, "" | "runtime/default") || value.starts_with("localhost/");
        (!is_allowed).then(|| (format!("{key}={value:?}"), field))
    });
    let (mut values, annotated): (Vec<_>, Vec<_>) = refused.unzip();
    let reason = |count| match count {
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    if !pod.server_is_since(30) {
        let field = annotated.first()?;
        return Some(Violation::new(
            reason(values.len()),
            field,
            values.join(", "),
        ));
    }

    let is_unconfined = |it: &Field| it.node.as_str() == Some("Unconfined");
    let own = pod.template.security_context().at("appArmorProfile.type");
    let in_containers = pod.containers.iter().filter_map(|container| {
        let name = container.name().unwrap_or_default();
        let field = container.security_context().at("appArmorProfile.type");
        let annotation = annotations.get(format!("{APP_ARMOR_ANNOTATION}{name}"));
        let is_copied = field.node.is_unset()
            && annotation.node.as_str() == Some("unconfined")
            && !is_unconfined(&own)
            && !pod.template.is_for_windows();
        (is_unconfined(&field) || is_copied).then_some((Some(name), field))
    });
    let in_pod = is_unconfined(&own).then(|| (None, own.clone()));
    let fields = Offenders::new(in_pod.into_iter().chain(in_containers));
    let first = annotated.first().or(fields.first())?;
    let mut setters = Vec::new();
    if fields.first().is_some() {
        setters.push(fields.setters());
        values.insert(0, "Unconfined".to_owned());
    }
    if !annotated.is_empty() {
        setters.push(plural("annotation", annotated.len()));
    }
    let (setters, types) = (setters.join(" and "), quoted(&values));
    let detail = format!("{setters} must not set AppArmor profile type to {types}");
    Some(Violation::new(reason(values.len()), first, detail))
}

pub(super) fn capabilities<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let added = pod.added_capabilities(&DEFAULT_CAPABILITIES);
    added.must_not("non-default capabilities", &include(&added))
}

pub(super) fn include(added: &Offenders) -> String {
    let names = quoted(&added.values());
    format!("include {names} in securityContext.capabilities.add")
}

pub(super) fn host_namespaces<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let spec = pod.template.spec();
    let mut keys = vec!["hostNetwork", "hostPID", "hostIPC"];
    keys.retain(|key| is_true(spec.node.get(key)));
    let field = spec.get(*keys.first()?);
    let detail = keys.iter().map(|key| format!("{key}=true")).join(", ");
    Some(Violation::new("host namespaces", &field, detail))
}

fn host_path_volumes<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let volumes = pod.volume_sources(|kind| kind == "hostPath");
    let detail = named("volume", &volumes.names());
    Some(Violation::new("hostPath volumes", volumes.first()?, detail))
}

/// Under `hostNetwork`, the server makes each container port a host port.
pub(super) fn host_ports<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let has_host_network = is_true(pod.template.spec().node.get("hostNetwork"));
    let ports = pod.per_container(|container| {
        container.ports().filter_map(move |port| {
            let implied = has_host_network.then(|| port.get("containerPort"));
            let mut numbers = [port.get("hostPort")].into_iter().chain(implied);
            numbers.find(|it| it.node.as_u64().is_some_and(|number| number > 0))
        })
    });
    // The server sorts the numbers as text.
    let numbers = ports.fields().filter_map(|it| it.node.as_u64());
    let numbers = numbers.map(|it| it.to_string()).sorted().dedup();
    let numbers = numbers.collect_vec();
    let (users, noun) = (
        users("container", &ports.names()),
        plural("hostPort", numbers.len()),
    );
    let detail = format!("{users} {noun} {}", numbers.join(", "));
    Some(Violation::new("hostPort", ports.first()?, detail))
}

pub(super) fn probe_hosts<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    const REASON: &str = "probe or lifecycle host";
    if !pod.policy_is_since(34) {
        return None;
    }
    let hosts = pod.per_container(|container| {
        let handlers = HANDLERS.map(|keys| container.field().at(keys)).into_iter();
        let hosts = handlers.flat_map(|it| [it.at("httpGet.host"), it.at("tcpSocket.host")]);
        hosts.filter(|host| is_filled(host.node))
    });
    let users = users(
        "container",
        &hosts.names().into_iter().sorted().collect_vec(),
    );
    let detail = format!("{users} {}", named(REASON, &hosts.values()));
    Some(Violation::new(REASON, hosts.first()?, detail))
}

pub(super) fn privileged<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let containers = pod.in_containers("privileged", is_true);
    containers.must_not("privileged", "set securityContext.privileged=true")
}

/// Until 1.33 the field is behind a feature gate that is off, and the server drops it.
pub(super) fn proc_mount<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let is_refused = |it: Node| it.as_str().is_some_and(|it| it != "Default");
    let mounts = pod.in_containers("procMount", is_refused);
    let what = format!(
        "set securityContext.procMount to {}",
        quoted(&mounts.values())
    );
    let violation = mounts.must_not("procMount", &what);
    violation.filter(|_| pod.server_is_since(33))
}

pub(super) fn selinux<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let is_refused_type = |name: &&str| !is_allowed(pod, &SELINUX_TYPES, name);
    let options = pod.in_pod_or_containers("seLinuxOptions", |options| {
        let kind = options.get("type").as_str().filter(is_refused_type);
        kind.is_some() || is_filled(options.get("user")) || is_filled(options.get("role"))
    });
    let first = options.first()?;
    let values = |key| options.fields().map(move |it| it.node.get(key));
    let types = values("type")
        .filter_map(Node::as_str)
        .filter(is_refused_type);
    let types = types.sorted().dedup().collect_vec();
    let mut refused = Vec::from_iter((!types.is_empty()).then(|| named("type", &types)));
    for key in ["user", "role"] {
        if values(key).any(is_filled) {
            refused.push(format!("{key} may not be set"));
        }
    }
    let (setters, refused) = (options.setters(), refused.join("; "));
    let detail = format!("{setters} set forbidden securityContext.seLinuxOptions: {refused}");
    Some(Violation::new("seLinuxOptions", first, detail))
}

/// Before 1.19 the policy reads the annotations, and from then on the field. A server before 1.27
/// copies each of the two into the other.
pub(super) fn seccomp<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    if !pod.policy_is_since(19) {
        return seccomp_annotations(pod);
    }
    let profiles = pod.seccomp_profiles().filter(|it| !it.is_confined);
    let profiles = Offenders::new(profiles.map(|it| (it.container, it.field)));
    let what = "set securityContext.seccompProfile.type to \"Unconfined\"";
    profiles.must_not("seccompProfile", what)
}

fn seccomp_annotations<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let mut refused = Vec::new();
    for (container, context) in pod.security_contexts() {
        let key = PodTemplate::seccomp_annotation(container);
        let field = pod.template.annotations().get(key.clone());
        let copied = context.at("seccompProfile.type");
        if field.node.as_str() == Some("unconfined") {
            refused.push((key, field));
        } else if copied.node.as_str() == Some("Unconfined") && !pod.server_is_since(25) {
            refused.push((key, copied));
        }
    }
    let annotations = refused
        .iter()
        .map(|(key, _)| format!("{key}=\"unconfined\""));
    let (noun, annotations) = (
        plural("annotation", refused.len()),
        annotations.sorted().join(", "),
    );
    let detail = format!("forbidden {noun} {annotations}");
    Some(Violation::new(
        "seccompProfile",
        &refused.first()?.1,
        detail,
    ))
}

pub(super) fn sysctls<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let all = pod.template.security_context().get("sysctls").items();
    let refused = all.filter_map(|sysctl| Some((sysctl.node.get("name").as_str()?, sysctl)));
    let refused = refused.filter(|(name, _)| !is_allowed(pod, &SAFE_SYSCTLS, name));
    let (names, fields): (Vec<_>, Vec<_>) = refused.unzip();
    Some(Violation::new(
        "forbidden sysctls",
        fields.first()?,
        names.join(", "),
    ))
}

pub(super) fn host_process<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let setters = pod.in_pod_or_containers("windowsOptions.hostProcess", is_true);
    let what = "set securityContext.windowsOptions.hostProcess=true";
    setters.must_not("hostProcess", what)
}

fn is_allowed(pod: &Pod, table: &[(&str, u16)], name: &str) -> bool {
    let mut rows = table.iter();
    rows.any(|&(allowed, since)| allowed == name && pod.policy_is_since(since))
}

fn is_filled(node: Node) -> bool {
    node.as_str().is_some_and(|it| !it.is_empty())
}
