//! Recognises in a log that Pod Security Admission refused a pod, or the labels of a Namespace.
//!
//! `violates PodSecurity "restricted:latest"` is followed by the failed checks. If each only asks for
//! a field to be set, the setting `podSecurity` can add those fields.

use super::code;
use crate::finding::Code;
use crate::k8s::pod_security::Level;
use crate::log::LogEntry;
use crate::rules::error_pattern::{
    ErrorPattern, KnownError, LogMatch, Remedy, refused_pod_name, without_quotes_and_spaces,
};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "violates PodSecurity",
        read: |entry| refused_pod(entry, "refuses"),
    },
    // kubectl prints this warning when it applies the workload.
    ErrorPattern {
        phrase: "would violate PodSecurity",
        read: |entry| refused_pod(entry, "would refuse"),
    },
    ErrorPattern {
        phrase: "labels[pod-security.kubernetes.io/",
        read: invalid_label,
    },
];

const CODES: &[Code] = &[
    code::FIELDS_UNSET,
    code::USER_UNKNOWN,
    code::VALUE_FORBIDDEN,
];

/// Words that only a check of a value that is set has in its text.
const FORBIDDEN_VALUE: [&str; 8] = [
    "must not",
    "forbidden AppArmor",
    "forbidden sysctls",
    "host namespaces",
    "hostPort (",
    "probe or lifecycle host",
    "restricted volume type",
    "seLinuxOptions (",
];

const CHANGE_WORKLOAD: &str = "Change the workload, or use a namespace that enforces a laxer level. \
    `krm-mend check --pod-security LEVEL` names the strictest level that admits each pod.";
const MAY_BE_ROOT: &str = "A container with no `runAsUser` also needs `--assume-non-root`. Add that \
    only if each image's USER is a number above 0, or the container will not start.";

fn refused_pod(entry: &LogEntry, refuses: &str) -> Option<LogMatch> {
    let text = without_quotes_and_spaces(entry.after());
    let has = |words: &str| text.contains(&without_quotes_and_spaces(words));
    let (level, name) = [
        (Level::Restricted, "restricted"),
        (Level::Baseline, "baseline"),
    ]
    .into_iter()
    .find(|(_, name)| has(&format!("PodSecurity {name}:")))?;
    let cause =
        |why| format!("A namespace with the Pod Security level {level} {refuses} a pod {why}.");

    let mut error = KnownError::new("", CODES);
    error.pod = refused_pod_name(entry).map(str::to_owned);
    if level == Level::Baseline || FORBIDDEN_VALUE.into_iter().any(has) {
        error.cause = cause("that sets a forbidden value");
        let error = error.by_hand(CHANGE_WORKLOAD.replace("LEVEL", name));
        return error.fallback_setting("podSecurity", name).into();
    }
    if has("must set") {
        error.cause = cause("that leaves required fields of `securityContext` unset");
    } else {
        error.cause = cause("for reasons that the log does not show");
        (error.remedy, error.lacks_reason) = (Remedy::MaybeRepair, true);
    }
    if has("runAsNonRoot") {
        error = error
            .advice(MAY_BE_ROOT)
            .fallback_setting("assumeNonRoot", "true");
    }
    error.needs_setting("podSecurity", name).into()
}

fn invalid_label(entry: &LogEntry) -> Option<LogMatch> {
    if !without_quotes_and_spaces(entry.after()).contains("]:Invalidvalue") {
        return None;
    }
    let cause = "A Namespace has a Pod Security label whose value the server does not know.";
    let advice = "Write a level as privileged, baseline or restricted, and a version as latest or \
                  like v1.34.";
    KnownError::new(cause, &[code::LABEL_INVALID])
        .by_hand(advice)
        .into()
}
