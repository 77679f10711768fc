//! Recognises in a log that OpenShift's security context constraints (SCCs) refused a pod.
//!
//! `unable to validate against any security context constraint` is followed by the refused fields.
//! If those are only fixed IDs, such as `runAsUser: 1001`, the `fixedIds` setting can remove them.
//! Anything else, such as `hostPID`, must be fixed by hand. The kubelet's errors about
//! `runAsNonRoot` are here too, because removing a user ID can cause them.

use itertools::Itertools;

use super::code;
use super::constraints::Privilege;
use super::refusal::ERROR;
use crate::finding::Code;
use crate::log::LogEntry;
use crate::rules::error_pattern::{
    ErrorPattern, KnownError, LogMatch, Remedy, refused_pod_name, without_quotes_and_spaces,
};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: ERROR,
        read: refused_pod,
    },
    ErrorPattern {
        phrase: "has runAsNonRoot and image will run as root",
        read: no_user_id,
    },
    ErrorPattern {
        phrase: "has runAsNonRoot and image has non-numeric user",
        read: no_user_id,
    },
];

const CODES: &[Code] = &[
    code::FIXED_IDS,
    code::NEEDS_SCC,
    code::OTHER_SCC_REFUSES,
    code::DEFAULT_NAMESPACE,
];

/// The privileges whose error text identifies them alone, and what our message calls each.
const PRIVILEGES: [(Privilege, &str); 9] = [
    (Privilege::Privileged, "a privileged container"),
    (Privilege::Escalation, "privilege escalation"),
    (Privilege::HostNetwork, "the host's network"),
    (Privilege::HostPort, "a host port"),
    (Privilege::HostPid, "the host's processes"),
    (Privilege::HostIpc, "the host's IPC"),
    (Privilege::HostPath, "a forbidden type of volume"),
    (Privilege::OtherSeccomp, "a custom seccomp profile"),
    (Privilege::UnsafeSysctl, "an unsafe sysctl"),
];

const GRANT_SCC: &str = "Remove those fields from the pod, or grant an SCC to the pod's \
    ServiceAccount. `krm-mend check --platform openshift` names the narrowest SCC that fits.";
const ALLOW_SECCOMP: &str = "Before OpenShift 4.11, remove `seccompProfile` and the seccomp \
    annotations from the pod. From 4.11, the SCCs restricted-v2 and nonroot-v2 allow `RuntimeDefault`.";

fn refused_pod(entry: &LogEntry) -> Option<LogMatch> {
    let reasons = without_quotes_and_spaces(entry.after());
    let count = |text: &str| reasons.matches(&without_quotes_and_spaces(text)).count();
    let has = |privilege: Privilege| count(privilege.error()) > 0;
    let empty_levels = count("seLinuxOptions.level: Invalid value: \"\": must be");
    // The error has the reasons of every SCC that was tried, and only older SCCs refuse this one.
    let bind_service = count("\"NET_BIND_SERVICE\": capability may not be added");
    let adds_capability = count(Privilege::Capability.error()) > bind_service;

    let mut requests = vec![
        (count("runAsUser: Invalid value: 0:") > 0, "user ID 0"),
        (count("seLinuxOptions.") > empty_levels, "SELinux options"),
        (adds_capability, "a capability"),
    ];
    requests.extend(PRIVILEGES.map(|(privilege, name)| (has(privilege), name)));
    let requested = requests.iter().filter(|it| it.0).map(|it| it.1).join(", ");

    let mut error = KnownError::new("", CODES);
    error.pod = refused_pod_name(entry).map(str::to_owned);
    if !requested.is_empty() {
        error.cause = format!("OpenShift refuses a pod that asks for {requested}.");
        let error = error.by_hand(GRANT_SCC);
        return error.fallback_setting("platform", "openshift").into();
    }
    if has(Privilege::FixedUser) || has(Privilege::FixedFsGroup) || empty_levels > 0 {
        error.cause =
            "OpenShift refuses a pod with fixed IDs outside its namespace's range.".into();
    } else if has(Privilege::DefaultSeccomp) {
        error.cause = "OpenShift refuses a pod that sets a seccomp profile, as no SCC that the pod may use allows one.".into();
        let error = error.by_hand(ALLOW_SECCOMP);
        return error.fallback_setting("platform", "openshift").into();
    } else {
        error.cause = "OpenShift refuses a pod, and the log does not show for which fields.".into();
        (error.remedy, error.lacks_reason) = (Remedy::MaybeRepair, true);
    }
    error
        .needs_setting("platform", "openshift")
        .needs_setting("fixedIds", "remove-stateless")
        .fallback_setting("fixedIds", "remove")
        .into()
}

fn no_user_id(_: &LogEntry) -> Option<LogMatch> {
    let cause = "A container has `runAsNonRoot` but no user ID, and its image sets no ID above 0.";
    let advice = "Set `runAsUser` on the container. If `--fixed-ids` removed that field, or \
        `--assume-non-root` added `runAsNonRoot`, skip that rule for this workload. No ID is assigned outside OpenShift, in a namespace such as \
        `default`, or to a ServiceAccount that may use `anyuid`.";
    KnownError::new(cause, &[]).by_hand(advice).into()
}
