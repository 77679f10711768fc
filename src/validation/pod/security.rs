//! Security contexts, the host's namespaces, and what a pod's `os` rules out.

use std::iter;

use super::containers;
use crate::validation::constraint::unique;
use crate::validation::field::Field;
use crate::validation::format;

const PROFILE_TYPES: &[&str] = &["RuntimeDefault", "Localhost", "Unconfined"];

/// The fields of a `securityContext` that mean nothing on Windows.
const LINUX_ONLY_IN_POD: &str = "seLinuxOptions seccompProfile runAsUser runAsGroup fsGroup \
                                 fsGroupChangePolicy supplementalGroups";
const LINUX_ONLY_IN_CONTAINER: &str = "seLinuxOptions seccompProfile runAsUser runAsGroup \
                                       capabilities readOnlyRootFilesystem privileged \
                                       allowPrivilegeEscalation";

pub fn of_pod(spec: Field) {
    if let Some(context) = spec.get("securityContext").if_set() {
        common(context);
        id(context.get("fsGroup"));
        context.get("supplementalGroups").items().for_each(id);
        for (key, since, values) in [
            ("fsGroupChangePolicy", 20, ["Always", "OnRootMismatch"]),
            ("supplementalGroupsPolicy", 33, ["Merge", "Strict"]),
            ("seLinuxChangePolicy", 33, ["Recursive", "MountOption"]),
        ] {
            context.get(key).since(since).not_blank().one_of(&values);
        }
        sysctls(context.get("sysctls"), spec);
    }

    let shared = spec.get("shareProcessNamespace");
    if shared.is_true() && spec.get("hostPID").is_true() {
        shared.invalid("shareProcessNamespace and hostPID cannot both be enabled");
    }
    if spec.get("hostUsers").bool() == Some(false) {
        for host in ["hostNetwork", "hostPID", "hostIPC"].map(|it| spec.get(it).since(33)) {
            host.extensible()
                .when(host.is_true())
                .forbid("may not be true when `hostUsers` is false");
        }
    }
    if let Some(os) = spec.get("os").since(24).if_set() {
        operating_system(os, spec.since(24));
    }
}

pub fn of_container(container: Field, spec: Field) {
    let Some(context) = container.get("securityContext").if_set() else {
        return;
    };
    common(context);

    let mount = context.get("procMount").since(33).not_blank();
    if mount.one_of(&["Default", "Unmasked"]) == Some("Unmasked")
        && spec.get("hostUsers").bool() != Some(false)
    {
        mount
            .invalid("`hostUsers` must be false to use Unmasked")
            .incomplete();
    }
    if context.get("allowPrivilegeEscalation").bool() == Some(false) {
        if context.get("privileged").is_true() {
            context
                .invalid("cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
        }
        // The server knows only this spelling, and not `SYS_ADMIN`.
        if context
            .get("capabilities.add")
            .texts()
            .any(|it| it == "CAP_SYS_ADMIN")
        {
            context.invalid("cannot set `allowPrivilegeEscalation` to false and add CAP_SYS_ADMIN");
        }
    }
}

/// The fields that a pod's `securityContext` and a container's both have.
fn common(context: Field) {
    id(context.get("runAsUser"));
    id(context.get("runAsGroup"));
    if let Some(seccomp) = context.get("seccompProfile").since(19).if_set() {
        profile(seccomp).format(format::relative_path);
    }
    if let Some(apparmor) = context.get("appArmorProfile").since(30).if_set() {
        profile(apparmor).not_blank().format(format::trimmed);
    }
    if let Some(windows) = context.get("windowsOptions").since(18).if_set() {
        windows
            .get("gmsaCredentialSpecName")
            .not_blank()
            .format(format::dns_subdomain);
        windows.get("gmsaCredentialSpec").not_blank();
        windows.get("runAsUserName").not_blank();
    }
}

fn id(id: Field) {
    id.in_range(0..=i32::MAX.into());
}

/// Checks a seccomp or AppArmor profile, and returns its `localhostProfile`.
fn profile(profile: Field<'_>) -> Field<'_> {
    let file = profile.get("localhostProfile");
    match profile.get("type").require().one_of(PROFILE_TYPES) {
        Some("Localhost") => return file.require_set(),
        Some("") | None => {}
        Some(_) => file.forbid("can only be set when `type` is Localhost"),
    }
    file.when(false)
}

fn sysctls(sysctls: Field, spec: Field) {
    let names = || sysctls.items().map(|sysctl| sysctl.get("name"));
    unique(names());
    for name in names() {
        let dotted = name
            .require()
            .format(format::sysctl_name)
            .text()
            .replace('/', ".");
        let is_in = |prefixes: &[&str]| prefixes.iter().any(|it| dotted.starts_with(it));
        let host = if is_in(&["net."]) {
            "hostNetwork"
        } else if is_in(&["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."]) {
            "hostIPC"
        } else {
            continue;
        };
        if spec.get(host).is_true() {
            name.since(29)
                .on_create()
                .invalid(format!("may not be specified when `{host}` is true"));
        }
    }
}

fn operating_system(os: Field, spec: Field) {
    let own = containers(spec).map(|it| (it, LINUX_ONLY_IN_CONTAINER));
    let owners = iter::once((spec, LINUX_ONLY_IN_POD)).chain(own);
    let contexts = owners.map(|(owner, keys)| (owner.get("securityContext"), keys));
    match os.get("name").require().one_of(&["linux", "windows"]) {
        Some("linux") => {
            for (context, _) in contexts {
                context
                    .get("windowsOptions")
                    .forbid("cannot be set for a linux pod");
            }
        }
        Some("windows") => {
            let detail = "cannot be set for a windows pod";
            for (context, keys) in contexts {
                keys.split(' ')
                    .for_each(|key| context.get(key).forbid(detail));
                context.get("appArmorProfile").since(30).forbid(detail);
            }
            spec.get("shareProcessNamespace").forbid(detail);
            for key in [
                "hostUsers",
                "securityContext.supplementalGroupsPolicy",
                "securityContext.seLinuxChangePolicy",
            ] {
                spec.get(key).since(33).forbid(detail);
            }
            spec.get("securityContext.sysctls").forbid_content(detail);
            for host in ["hostPID", "hostIPC"].map(|it| spec.get(it)) {
                host.when(host.is_true()).forbid(detail);
            }
        }
        _ => {}
    }
}
