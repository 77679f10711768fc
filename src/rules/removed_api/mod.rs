//! The `removed-api` rule: reports a built-in object whose API version the cluster does not serve.
//!
//! The version may be removed, too new for the cluster, or one that never existed. This rule runs
//! after `api-migration`, so it sees only what was not migrated, such as a PodSecurityPolicy on
//! Kubernetes 1.25. Its only repair is to drop such a policy, on request.

mod not_served;
mod pod_security_policy;
mod policy_defaults;

use kube_core::GroupVersionKind;

use super::api_migration::{self, turned_off_by, unserved_error};
use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError, LogMatch, unfound_kind, unmatched_kind};
use super::rule::{Check, Context, Rule, Stage};
use crate::cluster::Unserved;
use crate::finding::codes;
use crate::k8s::{Builtin, Object};

pub const RULE: Rule = Rule {
    name: "removed-api",
    summary: "Fails on an API version that the cluster does not serve, and drops a PodSecurityPolicy on request",
    page: include_str!("../../../docs/rules/removed-api.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Validate, Check::Object(check)),
        (Stage::Validate, Check::Input(not_served::check)),
        (
            Stage::Remove,
            Check::Environment(pod_security_policy::check),
        ),
    ],
    error_patterns: &[
        ErrorPattern {
            phrase: "no matches for kind",
            read: |entry| unserved(&unmatched_kind(entry)?),
        },
        ErrorPattern {
            phrase: "The Kubernetes API could not find",
            read: |entry| unserved(&unfound_kind(entry)?),
        },
    ],
};

codes!("removed-api":
    API_NEVER_SERVED = "api-never-served",
    API_NOT_ENABLED = "api-not-enabled",
    API_NOT_YET_SERVED = "api-not-yet-served",
    API_REMOVED = "api-removed",
    CRD_NOT_FOUND = "crd-not-found",
);

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    if pod_security_policy::is_gone(cx, object) {
        return Vec::new();
    }
    let Some((version, unserved)) = cx.cluster.version.zip(cx.cluster.unserved(&object.gvk)) else {
        return Vec::new();
    };
    let (api, kind) = (object.gvk.api_version(), &object.gvk.kind);
    vec![match unserved {
        // If `api-migration` tried and could not migrate the object, that rule has reported it.
        Unserved::Removed(_) if api_migration::is_attempted(cx, object) => return Vec::new(),
        Unserved::Removed(removed_in) => {
            let problem = format!("{api} was removed in Kubernetes {removed_in}.");
            unserved_error(code::API_REMOVED, object, problem).help(why_not_migrated(cx, object))
        }
        Unserved::NotYet(since) => {
            let problem = format!("{api} {kind} needs Kubernetes {since} or later.");
            let help = format!("Use manifests that were written for Kubernetes {version}.");
            unserved_error(code::API_NOT_YET_SERVED, object, problem).help(help)
        }
        Unserved::Never(served) => {
            let problem = format!("No version of Kubernetes has {kind} in {api}.");
            let help = format!("On Kubernetes {version}, use {}.", served.api_version());
            unserved_error(code::API_NEVER_SERVED, object, problem).help(help)
        }
    }]
}

fn why_not_migrated(cx: &Context, object: &Object) -> String {
    let kind = &*object.gvk.kind;
    let Some(new) = cx.cluster.newest(&object.gvk).map(|it| it.api_version()) else {
        return format!("{kind} has no replacement. Use a newer version of the operator.");
    };
    match turned_off_by(cx, api_migration::NAME, object) {
        Some(setting) if api_migration::covers(kind) => format!(
            "Not migrated: {setting} turns off `api-migration` for this object. Turn that rule on, \
             or rewrite the object for {new}."
        ),
        _ => format!("krm-mend cannot migrate the kind {kind}. Rewrite the object for {new}."),
    }
}

/// Explains a log's "no matches for kind", unless the error is for `api-migration` to explain, or
/// is about a custom resource whose CRD is not installed yet.
fn unserved(gvk: &GroupVersionKind) -> Option<LogMatch> {
    Builtin::of(gvk)?;
    if api_migration::covers(&gvk.kind) && Builtin::removal(gvk).is_some() {
        return None;
    }
    let (api, kind) = (gvk.api_version(), &gvk.kind);
    let cause = format!("The cluster does not serve {kind} in {api}.");
    if kind == pod_security_policy::KIND && Builtin::removal(gvk).is_some() {
        return pod_security_policy::unserved(gvk, cause).into();
    }
    let advice = "Use manifests that were written for the cluster's version of Kubernetes.";
    KnownError::new(cause, code::ALL).by_hand(advice).into()
}
