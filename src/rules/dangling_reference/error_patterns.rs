//! Recognises in a log the failures that a dangling reference causes. None has a repair, but with
//! the manifests, `diagnose` names the near miss.

use kube_core::GroupVersionKind;

use super::code;
use crate::finding::Code;
use crate::k8s::Builtin;
use crate::k8s::names::is_dns_name;
use crate::log::LogEntry;
use crate::rules::api_migration::is_old_cert_manager;
use crate::rules::error_pattern::{
    ErrorPattern, KnownError, LogMatch, unmatched_kind, without_spaces,
};
use crate::rules::missing_permission::has_refusal;
use crate::rules::removed_api;

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "error looking up service account",
        read: account_not_found,
    },
    ErrorPattern {
        phrase: "namespaces \"*\" not found",
        read: namespace_not_found,
    },
    ErrorPattern {
        phrase: "no endpoints available for service",
        read: |_| {
            let cause = "A Service has no ready pod on the port that was called.";
            let advice = "Check that the pods are ready, that the Service's selector and \
                          `targetPort` match them, and that no webhook blocks its own pods.";
            let codes = &[
                code::PODS_NOT_FOUND,
                code::PORT_NOT_FOUND,
                code::WEBHOOK_BLOCKS_ITSELF,
            ];
            by_hand(cause, advice, codes)
        },
    },
    ErrorPattern {
        phrase: "role.rbac.authorization.k8s.io",
        read: role_not_found,
    },
    ErrorPattern {
        phrase: "match Pod's node affinity",
        read: |_| {
            let cause = "Some nodes lack the labels that a pod requires.";
            let advice = "Compare the pod's `nodeSelector` and node affinity with `kubectl get \
                          nodes --show-labels`. kubeadm dropped the `master` label in 1.24.";
            let error = KnownError::new(cause, &[code::MASTER_LABEL]).by_hand(advice);
            error.fallback_setting("kubernetesVersion", "1.24").into()
        },
    },
    ErrorPattern {
        phrase: "no matches for kind",
        read: |entry| crd_not_installed(&unmatched_kind(entry)?),
    },
];

fn by_hand(cause: &str, advice: &str, codes: &'static [Code]) -> Option<LogMatch> {
    KnownError::new(cause, codes).by_hand(advice).into()
}

/// Reads `error looking up service account ops/manager: serviceaccount "manager" not found`.
fn account_not_found(entry: &LogEntry) -> Option<LogMatch> {
    let text = without_spaces(entry.after());
    let name = text
        .split_once("account")
        .and_then(|(_, rest)| rest.split_once(':'));
    let name = name
        .map(|(it, _)| it)
        .filter(|it| it.split('/').all(is_dns_name));
    let account = name.map_or("a ServiceAccount".to_owned(), |it| {
        format!("ServiceAccount {it}")
    });
    let cause =
        format!("A pod names {account}, which is not in the cluster, so the pod is not created.");
    let advice = "Correct `serviceAccountName`, or create the ServiceAccount.";
    by_hand(&cause, advice, &[code::ACCOUNT_NOT_FOUND])
}

fn namespace_not_found(entry: &LogEntry) -> Option<LogMatch> {
    let text = without_spaces(entry.after());
    let name = text.split('"').nth(1).filter(|it| is_dns_name(it))?;
    let cause = format!("The namespace {name} is not in the cluster.");
    let advice = format!(
        "Create it first, with `kubectl create namespace {name}`, Helm's `--create-namespace` or \
         Argo CD's sync option `CreateNamespace=true`. If the name is wrong, correct `metadata.namespace`."
    );
    by_hand(&cause, &advice, &[])
}

/// Reads `RBAC: clusterrole.rbac.authorization.k8s.io "reader" not found`. kubectl also prints the
/// phrase for each role that it has applied. After a whole refusal, `missing-permission` reads it.
fn role_not_found(entry: &LogEntry) -> Option<LogMatch> {
    let words: Vec<_> = LogEntry::words(entry.after()).take(8).collect();
    if !entry.before().contains("RBAC:")
        || has_refusal(entry)
        || !words
            .windows(2)
            .any(|it| it[0] == "not" && it[1].starts_with("found"))
    {
        return None;
    }
    let cause = "A binding refers to a role that is not in the cluster, and so grants nothing.";
    let advice = "Install the role, or correct `roleRef` and create the binding again.";
    by_hand(cause, advice, &[code::ROLE_NOT_FOUND])
}

fn crd_not_installed(gvk: &GroupVersionKind) -> Option<LogMatch> {
    if !gvk.group.contains('.') || Builtin::is_group(&gvk.group) || is_old_cert_manager(gvk) {
        return None;
    }
    let (kind, api) = (&gvk.kind, gvk.api_version());
    let cause = format!("The cluster has no CRD that serves {kind} in {api}.");
    let advice = "Install that CRD first, and wait until it is Established. If it is installed, \
                  use a version that it serves.";
    by_hand(
        &cause,
        advice,
        &[code::CRDS_NEEDED, removed_api::code::CRD_NOT_FOUND],
    )
}
