//! OpenShift's refusal of a pod, and the kubelet's where no ID was assigned.

use super::code;
use super::constraints::Privilege;
use super::refusal::ERROR;
use crate::finding::Code;
use crate::log::LogEntry;
use crate::rules::error_pattern::{ErrorPattern, KnownError, LogMatch, Remedy};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: ERROR,
        read: refused,
    },
    ErrorPattern {
        phrase: "has runAsNonRoot and image will run as root",
        read: unassigned,
    },
    ErrorPattern {
        phrase: "has runAsNonRoot and image has non-numeric user",
        read: unassigned,
    },
];

const CODES: &[Code] = &[
    code::FIXED_IDS,
    code::NEEDS_SCC,
    code::OTHER_SCC_REFUSES,
    code::DEFAULT_NAMESPACE,
];

/// What restricted-v2 refuses in words that it uses for nothing else.
const BEYOND_IDS: [(Privilege, &str); 9] = [
    (Privilege::Privileged, "a privileged container"),
    (Privilege::Escalation, "privilege escalation"),
    (Privilege::HostNetwork, "the host's network"),
    (Privilege::HostPort, "a host port"),
    (Privilege::HostPid, "the host's processes"),
    (Privilege::HostIpc, "the host's IPC"),
    (Privilege::HostPath, "a forbidden type of volume"),
    (Privilege::OtherSeccomp, "a seccomp profile of its own"),
    (Privilege::UnsafeSysctl, "an unsafe sysctl"),
];

fn refused(entry: &LogEntry) -> Option<LogMatch> {
    let reasons = squeezed(entry.after());
    let count = |words: &str| reasons.matches(&squeezed(words)).count();
    let empty_levels = count("seLinuxOptions.level: Invalid value: \"\": must be");
    let ids =
        count(Privilege::FixedUser.error()) + count(Privilege::FixedFsGroup.error()) + empty_levels;
    // The error joins those of every SCC that was tried, and only the older ones refuse this.
    let bind_service = count("\"NET_BIND_SERVICE\": capability may not be added");

    let asked = [
        (count("runAsUser: Invalid value: 0:") > 0, "user ID 0"),
        (count("seLinuxOptions.") > empty_levels, "SELinux options"),
        (
            count(Privilege::Capability.error()) > bind_service,
            "a capability",
        ),
    ];
    let asked = asked
        .into_iter()
        .chain(BEYOND_IDS.map(|(it, name)| (count(it.error()) > 0, name)));
    let asked: Vec<_> = asked
        .filter_map(|(is_asked, name)| is_asked.then_some(name))
        .collect();

    let removable = |cause| {
        KnownError::new(cause, CODES)
            .needs_setting("platform", "openshift")
            .needs_setting("fixedIds", "remove-stateless")
            .fallback_setting("fixedIds", "remove")
    };
    let mut error = if !asked.is_empty() {
        KnownError::new(
            format!(
                "OpenShift refuses a pod that asks for {}.",
                asked.join(", ")
            ),
            CODES,
        )
        .by_hand(
            "Take that out, or have an SCC granted to its account: `krm-mend check --platform \
                 openshift` names the narrowest.",
        )
        .fallback_setting("platform", "openshift")
    } else if ids > 0 {
        removable("OpenShift refuses a pod whose fixed IDs are not its namespace's.")
    } else {
        KnownError {
            remedy: Remedy::MaybeRepair,
            ..removable("OpenShift refuses a pod, and the log does not show for which fields.")
        }
    };
    error.pod = pod_name(entry).map(str::to_owned);
    error.into()
}

/// From `pods "NAME" is forbidden`, where a name that is yet to be generated ends in a dash.
fn pod_name<'p>(entry: &'p LogEntry) -> Option<&'p str> {
    let words: Vec<_> = LogEntry::words(entry.before()).rev().take(4).collect();
    match words[..] {
        ["forbidden", "is", name, "pods"] => Some(name),
        _ => None,
    }
}

/// Without what folding and quoting add.
fn squeezed(text: &str) -> String {
    text.replace(
        |it: char| it.is_whitespace() || matches!(it, '"' | '\'' | '\\'),
        "",
    )
}

fn unassigned(_: &LogEntry) -> Option<LogMatch> {
    KnownError::new(
        "A container has `runAsNonRoot` and no user ID, and its image does not name one above 0.",
        &[],
    )
    .by_hand(
        "Give it a `runAsUser`. If `fixedIds` removed that, stop removing it for this workload: \
         no ID is assigned off OpenShift, in a namespace such as `default`, or to an account that \
         may use `anyuid`.",
    )
    .into()
}
