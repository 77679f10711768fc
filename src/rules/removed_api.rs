//! Reports objects whose API version the declared target does not serve.

use kube_core::GroupVersionKind;

use super::api_migration;
use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError, LogMatch, unfound_kind, unmatched_kind};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::Severity;
use crate::k8s::{Builtin, KubernetesVersion, NEWEST, Object};
use crate::settings::Platform;
use crate::yaml::Path;

pub const RULE: Rule = Rule {
    name: "removed-api",
    summary: "Fails on an API version that the declared target does not serve",
    page: include_str!("../../docs/rules/removed-api.md"),
    checks: &[(
        Stage::Validate,
        Check::Object(|cx, it| check(cx, it).into_iter().collect()),
    )],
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

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Option<Defect<'a>> {
    let target = cx.settings.kubernetes_version?;
    let lifetime = Builtin::of(&object.gvk).and_then(|it| it.lifetime(&object.gvk.version));
    let (code, cause, help) = match lifetime.map(|it| (it, it.until)) {
        Some((lifetime, _)) if lifetime.includes(target) => return None,
        Some((_, Some(until))) if target >= until => (
            "api-removed",
            format!("it was removed in {until}"),
            not_migrated(cx, object, target),
        ),
        Some((lifetime, _)) => (
            "api-not-yet-served",
            format!("it came with {}", lifetime.since),
            "Use a release of the operator for older clusters.".to_owned(),
        ),
        None => (
            "api-never-served",
            format!("no release has {} there", object.gvk.kind),
            format!(
                "It has {}.",
                misplaced(cx, &object.gvk, target)?.api_version()
            ),
        ),
    };
    let api = object.gvk.api_version();
    let problem = format!("Kubernetes {target} answers \"no matches for kind\" to {api}: {cause}.");
    let defect = Defect::new(code, problem).at(object, Path::of("apiVersion"));
    Some(defect.severity(Severity::Error).help(help))
}

fn not_migrated(cx: &Context, object: &Object, target: KubernetesVersion) -> String {
    let kind = &*object.gvk.kind;
    let reason = match (Builtin::current(&object.gvk, target), cx.why_left(object)) {
        (_, Some(reason)) => reason.to_owned(),
        (None, _) if kind == "PodSecurityPolicy" => {
            "nothing replaces this kind; leave it out, and \
             label the namespace for Pod Security Admission"
                .to_owned()
        }
        (None, _) => "nothing replaces this kind; use a newer release of the operator".to_owned(),
        (Some(_), _) if api_migration::covers(kind) => {
            format!("`{}` is skipped for it", api_migration::NAME)
        }
        (Some(current), _) => format!(
            "`{}` does not cover this kind; rewrite it for {}",
            api_migration::NAME,
            current.api_version()
        ),
    };
    format!("It is not migrated, because {reason}.")
}

/// Where the target has a kind that is written under a version or a group that never had it.
fn misplaced(
    cx: &Context,
    gvk: &GroupVersionKind,
    target: KubernetesVersion,
) -> Option<GroupVersionKind> {
    // The table does not have every alpha, nor releases to come, nor OpenShift's old core kinds.
    let may_exist = gvk.version.contains("alpha")
        || target > NEWEST
        || (gvk.group.is_empty() && cx.settings.platform == Some(Platform::OpenShift));
    let is_own_group = |it: &Builtin| it.group == gvk.group && !it.versions.is_empty();
    let current = Builtin::current(gvk, target).filter(|_| !may_exist)?;
    Builtin::all().iter().any(is_own_group).then_some(current)
}

/// The same words come for a custom resource whose CRD is not there yet.
fn unserved(gvk: &GroupVersionKind) -> Option<LogMatch> {
    Builtin::of(gvk)?;
    if api_migration::covers(&gvk.kind) && Builtin::removal(gvk).is_some() {
        return None;
    }
    KnownError::new(
        format!("The cluster does not serve this version of {}.", gvk.kind),
        &["api-removed", "api-not-yet-served", "api-never-served"],
    )
    .by_hand("Use a release of the operator for its version of Kubernetes.")
    .into()
}
