//! The checks of the level `restricted`. Four of them also refuse a field that is left unset, and so
//! most pods fail them.

use itertools::Itertools;

use super::baseline::{self, Check};
use super::pod::{Pod, is_true};
use super::requirement::Requirement;
use super::violation::{Offenders, Violation, named, users};
use crate::k8s::pod::DRIVER_VOLUMES;

/// The checks of `baseline` come first, but for those that a stricter one here replaces.
pub(super) fn violations<'a>(pod: &Pod<'_, 'a>) -> Vec<Violation<'a>> {
    let checks: [Check; 18] = [
        baseline::app_armor,
        |pod| baseline::capabilities(pod).filter(|_| !pod.policy_is_since(22)),
        baseline::host_namespaces,
        baseline::host_ports,
        baseline::probe_hosts,
        baseline::privileged,
        |pod| baseline::proc_mount(pod).filter(|_| !pod.policy_is_since(35)),
        baseline::selinux,
        |pod| baseline::seccomp(pod).filter(|_| !pod.policy_is_since(19)),
        baseline::sysctls,
        baseline::host_process,
        |pod| escalation(pod).filter(|_| applies_to_linux(pod, 8)),
        |pod| capabilities(pod).filter(|_| applies_to_linux(pod, 22)),
        |pod| baseline::proc_mount(pod).filter(|_| pod.policy_is_since(35)),
        volume_types,
        |pod| non_root(pod).filter(|_| !pod.may_be_root()),
        |pod| user(pod).filter(|_| pod.policy_is_since(23) && !pod.may_be_root()),
        |pod| seccomp(pod).filter(|_| applies_to_linux(pod, 19)),
    ];
    checks.iter().filter_map(|check| check(pod)).collect()
}

/// Whether a check that came with the policy of 1.`since` runs. From 1.25 it spares Windows pods.
fn applies_to_linux(pod: &Pod, since: u16) -> bool {
    pod.policy_is_since(since) && !(pod.policy_is_since(25) && pod.template.is_for_windows())
}

fn escalation<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let allowed = pod.lacking(Requirement::NoEscalation);
    let setters = allowed.setters();
    let detail = format!("{setters} must set securityContext.allowPrivilegeEscalation=false");
    Some(Violation {
        unmet: if_unset(Requirement::NoEscalation, &allowed),
        ..Violation::new(
            "allowPrivilegeEscalation != false",
            allowed.first()?,
            detail,
        )
    })
}

fn capabilities<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let kept = pod.lacking(Requirement::NoCapabilities);
    let added = pod.added_capabilities(&["NET_BIND_SERVICE"]);
    let first = added.first().or(kept.first())?;
    let mut details = Vec::new();
    if kept.first().is_some() {
        let setters = kept.setters();
        details.push(format!(
            "{setters} must set securityContext.capabilities.drop=[\"ALL\"]"
        ));
    }
    if added.first().is_some() {
        details.push(format!(
            "{} must not {}",
            added.setters(),
            baseline::include(&added)
        ));
    }
    Some(Violation {
        unmet: added
            .first()
            .is_none()
            .then_some(Requirement::NoCapabilities),
        ..Violation::new("unrestricted capabilities", first, details.join("; "))
    })
}

fn volume_types<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let is_refused =
        |kind: &str| matches!(kind, "hostPath" | "nfs") || DRIVER_VOLUMES.contains(&kind);
    let volumes = pod.volume_sources(is_refused);
    let types = volumes.fields().filter_map(|source| source.path.last_key());
    let types = named(
        "restricted volume type",
        &types.sorted().dedup().collect_vec(),
    );
    let detail = format!("{} {types}", users("volume", &volumes.names()));
    Some(Violation::new(
        "restricted volume types",
        volumes.first()?,
        detail,
    ))
}

/// A `runAsUser` above 0 does not stand in for this field.
fn non_root<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    const REASON: &str = "runAsNonRoot != true";
    let explicit = pod.in_pod_or_containers("runAsNonRoot", |it| it.as_bool() == Some(false));
    if explicit.first().is_some() {
        return explicit.must_not(REASON, "set securityContext.runAsNonRoot=false");
    }
    if is_true(pod.template.security_context().node.get("runAsNonRoot")) {
        return None;
    }
    let unset = pod.lacking(Requirement::NonRoot);
    pod_or_containers_must(
        REASON,
        Requirement::NonRoot,
        &unset,
        "set securityContext.runAsNonRoot=true",
    )
}

fn user<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    let root = pod.in_pod_or_containers("runAsUser", |it| it.as_u64() == Some(0));
    root.must_not("runAsUser=0", "set runAsUser=0")
}

fn seccomp<'a>(pod: &Pod<'_, 'a>) -> Option<Violation<'a>> {
    if let Some(unconfined) = baseline::seccomp(pod) {
        return Some(unconfined);
    }
    let confined = pod.seccomp_profiles().map(|it| it.container).collect_vec();
    if confined.contains(&None) {
        return None;
    }
    let unset = pod.per_container(|container| {
        let is_unset = !confined.contains(&Some(container.name().unwrap_or_default()));
        is_unset.then(|| container.security_context().get("seccompProfile"))
    });
    let what = "set securityContext.seccompProfile.type to \"RuntimeDefault\" or \"Localhost\"";
    pod_or_containers_must("seccompProfile", Requirement::SeccompProfile, &unset, what)
}

fn pod_or_containers_must<'a>(
    reason: &'static str,
    requirement: Requirement,
    unset: &Offenders<'a>,
    what: &str,
) -> Option<Violation<'a>> {
    let detail = format!("pod or {} must {what}", unset.setters());
    Some(Violation {
        unmet: if_unset(requirement, unset),
        ..Violation::new(reason, unset.first()?, detail)
    })
}

/// The requirement, unless one of the offenders sets the field to something else.
fn if_unset(requirement: Requirement, offenders: &Offenders) -> Option<Requirement> {
    let mut fields = offenders.fields();
    fields.all(|it| it.node.is_unset()).then_some(requirement)
}
