//! When Helm and Argo CD have an object in the cluster.

use crate::k8s::{HookLifetime, Object};

/// The phases that an install or an upgrade does not go through.
const HELM_ASIDE: [&str; 7] = [
    "test",
    "test-success",
    "test-failure",
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
];
const ARGO_ASIDE: [&str; 4] = ["Skip", "SyncFail", "PreDelete", "PostDelete"];

/// Whether Argo CD never applies the object: it is marked `Skip`, or Argo CD has no phase for it.
pub fn is_ignored_by_argo_cd(object: &Object) -> bool {
    let has_only = |hook, ignored: fn(&str) -> bool| {
        object.list(hook).next()?;
        Some(object.list(hook).all(ignored))
    };
    let has_no_phase = |it: &str| it.starts_with("test") || it.ends_with("-rollback");
    has_only("argocd.argoproj.io/hook", |it| it == "Skip")
        .or_else(|| has_only("helm.sh/hook", has_no_phase))
        .unwrap_or(false)
}

pub fn lifetime(object: &Object) -> HookLifetime {
    let under = |hook, policy, aside: &[&str], on_success| {
        object.list(hook).next()?;
        let is_aside = |phase: &str| aside.iter().any(|it| it.eq_ignore_ascii_case(phase));
        let is_on_success = |it: &str| it.eq_ignore_ascii_case(on_success);
        if object.list(hook).all(is_aside) {
            Some(HookLifetime::NotOnInstall)
        } else {
            object
                .list(policy)
                .any(is_on_success)
                .then_some(HookLifetime::DeletedAfterSync)
        }
    };
    let argo = under(
        "argocd.argoproj.io/hook",
        "argocd.argoproj.io/hook-delete-policy",
        &ARGO_ASIDE,
        "HookSucceeded",
    );
    let helm = || {
        under(
            "helm.sh/hook",
            "helm.sh/hook-delete-policy",
            &HELM_ASIDE,
            "hook-succeeded",
        )
    };
    argo.or_else(helm).unwrap_or(HookLifetime::Permanent)
}
