//! The errors of an install, or of an operator, that is older than its cluster.

use kube_core::GroupVersionKind;

use super::{code, covers};
use crate::k8s::{Builtin, Kind};
use crate::log::LogEntry;
use crate::rules::error_pattern::{
    ErrorPattern, KnownError, LogMatch, unfound_kind, unmatched_kind,
};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "no matches for kind",
        read: |entry| removed_version(entry, &unmatched_kind(entry)?),
    },
    ErrorPattern {
        phrase: "The Kubernetes API could not find",
        read: |entry| removed_version(entry, &unfound_kind(entry)?),
    },
    ErrorPattern {
        phrase: "the server could not find the requested resource",
        read: removed_call,
    },
];

const IN_ITS_CODE: &str =
    "That is in its code, which no migration changes. Use a newer release of it.";

/// What controller-runtime says when a controller cannot start for want of a kind.
const AT_START: [&str; 4] = [
    "before calling Start",
    "controller-runtime.source",
    "problem running manager",
    "unable to create controller",
];

fn removed_version(entry: &LogEntry, gvk: &GroupVersionKind) -> Option<LogMatch> {
    Builtin::of(gvk).filter(|it| covers(it.kind))?;
    let removed = Builtin::removal(gvk)?;
    let cause = format!(
        "{} {} was removed in Kubernetes {removed}.",
        gvk.api_version(),
        gvk.kind
    );
    if entry.has("current release manifest") {
        let advice = "Helm has stored that version with the installed release, where no change to \
                      the chart reaches it. Run the `helm mapkubeapis` plugin, then upgrade.";
        return KnownError::new(cause, &[]).by_hand(advice).into();
    }
    if AT_START.iter().any(|it| entry.has(it)) {
        let cause = format!("{cause} The operator asks for it.");
        return KnownError::new(cause, &[]).by_hand(IN_ITS_CODE).into();
    }
    let cause = format!(
        "{cause} Give the cluster's own version as the target; {removed} is the oldest that fits."
    );
    let error = |cause| KnownError {
        removed_api: Some(gvk.clone()),
        ..KnownError::new(cause, &[code::VERSION_REMOVED, super::API_REMOVED])
            .needs_setting("kubernetesVersion", removed.to_string())
    };
    if Kind::of(gvk).is_some_and(Kind::is_webhook_configuration) {
        let claim = "A webhook that does not declare `sideEffects` also needs \
                     `webhookSideEffects`; `None` claims that a call changes nothing else.";
        return error(format!("{cause} {claim}"))
            .fallback_setting("webhookSideEffects", "None")
            .into();
    }
    error(cause).into()
}

/// client-go names the type that it failed to list, as in `*v1beta1.Ingress`.
fn removed_call(entry: &LogEntry) -> Option<LogMatch> {
    let is_removed = |word: &&str| {
        word.split_once('.').is_some_and(|(version, kind)| {
            let mut versions = Builtin::of_kind(kind).filter_map(|it| it.version(version));
            versions.any(|it| it.removed_in.is_some())
        })
    };
    let name = LogEntry::words(entry.before())
        .rev()
        .take(8)
        .find(is_removed)?;
    KnownError::new(
        format!("A program asks for {name}, which this cluster no longer serves."),
        &[],
    )
    .by_hand(IN_ITS_CODE)
    .into()
}
