//! Containers, their ports and their mounts.

use std::collections::HashSet;

use super::volumes::Volumes;
use super::{PULL_POLICIES, containers, env, probe, resources, security};
use crate::validation::constraint::{PROTOCOLS, protocol_of, unique, unique_by};
use crate::validation::field::Field;
use crate::validation::format;

pub fn check_all(spec: Field, volumes: &Volumes) {
    unique(containers(spec).map(|container| container.get("name")));
    for container in spec.get("containers").require().items() {
        check(container, spec, volumes);
        probe::check_all(container, spec);
        let policy = container.get("restartPolicy").since(29).before(34);
        policy.forbid("may not be set for non-init containers");
    }
    for container in spec.get("initContainers").items() {
        check(container, spec, volumes);
        match init_restart_policy(container.get("restartPolicy").alpha_in(28..29)) {
            Some("Always") => probe::check_all(container.since(29), spec),
            Some(_) => probe::forbid_all(container),
            None => {}
        }
    }
}

/// `Always` makes an init container a sidecar.
fn init_restart_policy(policy: Field) -> Option<&'static str> {
    let is_newer = matches!(policy.text(), "Never" | "OnFailure");
    let policy = if is_newer {
        policy.relaxed_in(34..35)
    } else {
        policy
    };
    policy.not_blank().one_of(&["Always"])
}

fn check(container: Field, spec: Field, volumes: &Volumes) {
    container.get("name").require().format(format::dns_label);
    container.get("image").require();
    container.get("imagePullPolicy").one_of(PULL_POLICIES);
    container
        .get("terminationMessagePolicy")
        .one_of(&["File", "FallbackToLogsOnError"]);

    let ports = container.get("ports");
    unique(ports.items().map(|port| port.get("name")));
    for port in ports.items() {
        port.get("name").format(format::port_name);
        port.get("containerPort").require_nonzero().port_number();
        port.get("hostPort").unless_zero().port_number();
        port.get("protocol").one_of(PROTOCOLS);
    }

    env::check(container);
    resources::of_container(container, spec);
    security::of_container(container, spec);
    mounts(container, volumes);
    devices(container, volumes);
}

/// With `hostNetwork`, `hostPort` can only be the `containerPort`, and may default to it.
pub fn host_ports<'a>(spec: Field<'a>, is_defaulted: bool) {
    let is_on_host = spec.get("hostNetwork").is_true();
    let taken = |port: Field<'a>| {
        let is_implied = is_on_host && is_defaulted && port.get("hostPort").is_zero();
        let number = port.get(if is_implied {
            "containerPort"
        } else {
            "hostPort"
        });
        let key = (
            number.int().filter(|it| *it != 0)?,
            protocol_of(port),
            port.get("hostIP").text(),
        );
        Some((port.get("hostPort"), key))
    };
    let ports = || {
        spec.get("containers")
            .items()
            .flat_map(|it| it.get("ports").items())
    };
    let detail = "another port of the pod already takes this port of the host";
    unique_by(ports().filter_map(taken), detail);
    // Init containers run one at a time.
    for container in spec.get("initContainers").items() {
        unique_by(container.get("ports").items().filter_map(taken), detail);
    }

    for port in ports().filter(|_| is_on_host) {
        let host_port = port.get("hostPort").unless_zero();
        let numbers = host_port.int().zip(port.get("containerPort").int());
        if numbers.is_some_and(|(host, own)| host != own) {
            host_port.invalid("must match `containerPort` when `hostNetwork` is true");
        }
    }
}

fn mounts(container: Field, volumes: &Volumes) {
    let mounts = container.get("volumeMounts");
    unique(mounts.items().map(|mount| mount.get("mountPath")));
    for mount in mounts.items() {
        volumes.find(mount.get("name").require());
        mount.get("mountPath").require();
        let expression = mount.get("subPathExpr").format(format::relative_path);
        if !mount
            .get("subPath")
            .format(format::relative_path)
            .is_empty()
        {
            expression.forbid_content("subPathExpr and subPath are mutually exclusive");
        }

        let propagation = mount.get("mountPropagation").not_blank();
        let mode = propagation.one_of(&["None", "HostToContainer", "Bidirectional"]);
        if mode == Some("Bidirectional") && !container.get("securityContext.privileged").is_true() {
            let detail =
                "Bidirectional mount propagation is available only to privileged containers";
            propagation.forbidden(detail).incomplete();
        }

        let recursive = mount.get("recursiveReadOnly").since(31).not_blank();
        if let Some("Enabled" | "IfPossible") =
            recursive.one_of(&["Disabled", "Enabled", "IfPossible"])
        {
            if !mount.get("readOnly").is_true() {
                recursive
                    .forbidden("may only be specified when `readOnly` is true")
                    .incomplete();
            } else if matches!(mode, Some("HostToContainer" | "Bidirectional")) {
                recursive.forbidden("may only be specified when `mountPropagation` is None");
            }
        }
    }
}

fn devices(container: Field, volumes: &Volumes) {
    let devices = container.get("volumeDevices");
    if devices.is_empty() {
        return;
    }
    for (key, mount_key) in [("name", "name"), ("devicePath", "mountPath")] {
        let mounts = container.get("volumeMounts").items();
        let mounted: HashSet<_> = mounts.map(|it| it.get(mount_key).text()).collect();
        let fields = || devices.items().map(|device| device.get(key));
        unique(fields().map(Field::require));
        for field in fields().filter(|it| mounted.contains(it.text())) {
            field.invalid("must not already exist in `volumeMounts`");
        }
    }
    for device in devices.items() {
        device.get("devicePath").format(format::no_backsteps);
        let name = device.get("name");
        if volumes.find(name).is_some_and(|volume| !volume.is_claim) {
            name.invalid("must name a persistentVolumeClaim or an ephemeral volume")
                .incomplete();
        }
    }
}
