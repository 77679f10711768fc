//! Recognises in a log that a manifest, a Helm release or an operator uses a removed API version.
//!
//! All three get `no matches for kind "CronJob" in version "batch/v1beta1"`, but only a manifest can
//! be migrated. The rest of the log entry tells them apart.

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

/// Phrases that controller-runtime logs when a controller cannot start because a kind is not served.
const CONTROLLER_START: [&str; 4] = [
    "before calling Start",
    "controller-runtime.source",
    "problem running manager",
    "unable to create controller",
];

const STORED_BY_HELM: &str = "Helm stored the removed version with the installed release, so \
    changing the chart does not help. Run the `helm mapkubeapis` plugin, then upgrade.";
const NEEDS_SIDE_EFFECTS: &str = "A webhook without `sideEffects` also needs \
    `--webhook-side-effects`. Use `None` if the webhook only checks or edits the object.";
const UPGRADE: &str =
    "in its code, which no change to the manifests reaches. Upgrade the operator.";

fn removed_version(entry: &LogEntry, gvk: &GroupVersionKind) -> Option<LogMatch> {
    Builtin::of(gvk).filter(|it| covers(it.kind))?;
    let removed_in = Builtin::removal(gvk)?;
    let api = format!("{} {}", gvk.api_version(), gvk.kind);
    let cause = format!("{api} was removed in Kubernetes {removed_in}.");
    let mut error = KnownError::new(cause, &[]);
    error.removed_api = Some(gvk.clone());
    if is_in_stored_release(entry) {
        return error.by_hand(STORED_BY_HELM).into();
    }
    if CONTROLLER_START.iter().any(|it| entry.has(it)) {
        let advice = format!("The operator asks for {api} {UPGRADE}");
        return error.by_hand(advice).into();
    }
    error.codes = &[code::VERSION_REMOVED, super::API_REMOVED];
    error = error.needs_setting("kubernetesVersion", removed_in.to_string());
    if Kind::of(gvk).is_some_and(Kind::is_webhook_configuration) {
        error = error.fallback_setting("webhookSideEffects", "None");
        error = error.advice(NEEDS_SIDE_EFFECTS);
    }
    error.into()
}

/// Helm prints one line for each object, and names the `current release manifest` only in the first.
fn is_in_stored_release(entry: &LogEntry) -> bool {
    if !entry.before().contains("installed first, ") {
        return entry.has("current release manifest");
    }
    let text = entry.preceding_text() + entry.before();
    let source = text.rsplit_once("unable to build kubernetes objects from ");
    source.is_some_and(|(_, rest)| rest.starts_with("current release manifest"))
}

/// Reads client-go's `Failed to list *v1beta1.Ingress: the server could not find ...`.
fn removed_call(entry: &LogEntry) -> Option<LogMatch> {
    let is_removed = |word: &&str| {
        let (version, kind) = word.split_once('.').unwrap_or_default();
        let mut versions = Builtin::of_kind(kind).filter_map(|it| it.version(version));
        versions.any(|it| it.removed_in.is_some())
    };
    let nearest_first = LogEntry::words(entry.before()).rev();
    let name = nearest_first.take(8).find(is_removed)?;
    let error = KnownError::new(format!("The cluster no longer serves {name}."), &[]);
    let advice = format!("The operator asks for {name} {UPGRADE}");
    error.by_hand(advice).into()
}
