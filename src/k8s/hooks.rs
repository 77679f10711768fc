//! Helm and Argo CD hooks: objects that are in the cluster only for a while, or never.
//!
//! A RoleBinding that is deleted after each sync gives the operator no permission, so the rules
//! must tell hooks from permanent objects.

use itertools::Itertools;

use crate::yaml::Node;

const HELM_HOOK: &str = "helm.sh/hook";
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";

/// The phases that an install or an upgrade does not go through.
const HELM_OTHER_PHASES: &[&str] = &[
    "test",
    "test-success",
    "test-failure",
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
];
const ARGO_OTHER_PHASES: &[&str] = &["Skip", "SyncFail", "PreDelete", "PostDelete"];

/// When an object is in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HookLifetime {
    /// For as long as the operator runs. Every object that is not a hook is permanent.
    Permanent,
    /// During each install or sync, after which the object is deleted.
    DeletedAfterSync,
    /// Only for a test, a rollback or an uninstall, or never.
    NotOnInstall,
}

impl HookLifetime {
    pub(super) fn of(annotations: Node) -> Self {
        let read = |hook: &str, other_phases: &[&str], on_success: &str| {
            let is_other =
                |phase: &str| other_phases.iter().any(|it| it.eq_ignore_ascii_case(phase));
            if has_only_phases(annotations, hook, is_other)? {
                return Some(Self::NotOnInstall);
            }
            let mut policies = comma_list(annotations, &format!("{hook}-delete-policy"));
            let is_deleted = policies.any(|it| it.eq_ignore_ascii_case(on_success));
            is_deleted.then_some(Self::DeletedAfterSync)
        };
        read(ARGO_HOOK, ARGO_OTHER_PHASES, "HookSucceeded")
            .or_else(|| read(HELM_HOOK, HELM_OTHER_PHASES, "hook-succeeded"))
            .unwrap_or(Self::Permanent)
    }
}

/// Whether the hook is marked `Skip`, or is for Helm phases that Argo CD does not have.
pub(super) fn is_ignored_by_argo_cd(annotations: Node) -> bool {
    let is_unsupported = |phase: &str| phase.starts_with("test") || phase.ends_with("-rollback");
    has_only_phases(annotations, ARGO_HOOK, |phase| phase == "Skip")
        .or_else(|| has_only_phases(annotations, HELM_HOOK, is_unsupported))
        .unwrap_or(false)
}

/// `None` if the annotation `hook` names no phase.
fn has_only_phases(annotations: Node, hook: &str, test: impl Fn(&str) -> bool) -> Option<bool> {
    let phases = comma_list(annotations, hook).collect_vec();
    (!phases.is_empty()).then(|| phases.into_iter().all(test))
}

/// The items of an annotation that holds a comma-separated list.
pub(super) fn comma_list<'a>(
    annotations: Node<'a>,
    key: &str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let items = annotations.get(key).as_str().unwrap_or_default().split(',');
    items.map(str::trim).filter(|item| !item.is_empty())
}
