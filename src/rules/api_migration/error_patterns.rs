//! Recognises in a log that a manifest, a Helm release or an operator uses a removed API version.
//!
//! All three get `no matches for kind "CronJob" in version "batch/v1beta1"`, but only a manifest can
//! be migrated. The rest of the log entry tells them apart.

use kube_core::GroupVersionKind;

use super::{cert_manager, code, covers};
use crate::k8s::{Builtin, Kind, KubernetesVersion};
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
    ErrorPattern {
        phrase: "field is immutable",
        read: selector_differs,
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
    if is_old_cert_manager(gvk) {
        return old_cert_manager(entry, gvk).into();
    }
    Builtin::of(gvk).filter(|it| covers(it.kind))?;
    let removed_in = Builtin::removal(gvk)?;
    let api = format!("{} {}", gvk.api_version(), gvk.kind);
    let cause = format!("{api} was removed in Kubernetes {removed_in}.");
    let mut error = KnownError::new(cause, &[]);
    error.removed_api = Some(gvk.clone());
    if let Some(advice) = outside_manifests(entry, &api) {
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

/// Whether this rule explains a "no matches for kind" for one of cert-manager's types.
pub fn is_old_cert_manager(gvk: &GroupVersionKind) -> bool {
    cert_manager::is_removed_version(gvk) || cert_manager::is_removed_group(gvk)
}

fn old_cert_manager(entry: &LogEntry, gvk: &GroupVersionKind) -> KnownError {
    let api = gvk.api_version();
    if cert_manager::is_removed_group(gvk) {
        let cause = format!("{api} was removed in cert-manager 0.11.");
        return KnownError::new(cause, &[code::CERT_MANAGER_GROUP_REMOVED])
            .by_hand("Rewrite the objects for cert-manager.io/v1.");
    }
    let cause = format!("{api} was removed in cert-manager 1.6, or cert-manager is not installed.");
    if let Some(advice) = outside_manifests(entry, &api) {
        return KnownError::new(cause, &[]).by_hand(advice);
    }
    let version = KubernetesVersion::v1(cert_manager::FIRST_MINOR);
    KnownError::new(cause, &[code::CERT_MANAGER_VERSION_REMOVED])
        .needs_setting("kubernetesVersion", version.to_string())
}

/// What to do, if it is not a manifest that asks for the removed `api`.
fn outside_manifests(entry: &LogEntry, api: &str) -> Option<String> {
    if is_in_stored_release(entry) {
        return Some(STORED_BY_HELM.to_owned());
    }
    let is_from_operator = CONTROLLER_START.iter().any(|it| entry.has(it));
    is_from_operator.then(|| format!("The operator asks for {api} {UPGRADE}"))
}

/// Reads `spec.selector: Invalid value: {...}: field is immutable`.
fn selector_differs(entry: &LogEntry) -> Option<LogMatch> {
    let (field, _value) = entry.before().rsplit_once(": Invalid value")?;
    if !field.ends_with("spec.selector") {
        return None;
    }
    let cause = "A workload's selector differs from the one in the cluster, which cannot change.";
    let advice = "Copy `spec.selector` from `kubectl get -o yaml` into the manifest, or delete the \
                  workload and apply it again.";
    let codes = &[code::SELECTOR_DERIVED, code::SELECTOR_HAS_VERSION];
    let mut error = KnownError::new(cause, codes).by_hand(advice);
    // Only a migration derives a selector, and from this version on every workload is migrated.
    error = error.fallback_setting("kubernetesVersion", "1.16");
    let workload = field.rsplit_once("is invalid").map(|(start, _)| start);
    error.pod = workload
        .and_then(|it| LogEntry::words(it).next_back())
        .map(str::to_owned);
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
