//! Reports objects whose API version the declared target does not serve.

use kube_core::GroupVersionKind;

use super::api_migration;
use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError, LogMatch, unfound_kind, unmatched_kind};
use super::rule::{Check, Context, Rule, Stage};
use crate::cluster::Unserved;
use crate::finding::{Severity, codes};
use crate::k8s::{Builtin, Object};
use crate::yaml::Path;

pub const RULE: Rule = Rule {
    name: "removed-api",
    summary: "Fails on an API version that the declared target does not serve",
    page: include_str!("../../docs/rules/removed-api.md"),
    codes: code::ALL,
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

codes!("removed-api":
    API_NEVER_SERVED = "api-never-served",
    API_NOT_YET_SERVED = "api-not-yet-served",
    API_REMOVED = "api-removed",
);

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Option<Defect<'a>> {
    let (version, unserved) = cx.cluster.version.zip(cx.cluster.unserved(&object.gvk))?;
    let (api, kind) = (object.gvk.api_version(), &object.gvk.kind);
    let defect = match unserved {
        // If `api-migration` tried and could not migrate the object, it has reported that.
        Unserved::Removed(_) if api_migration::is_attempted(cx, object) => return None,
        Unserved::Removed(until) => {
            let problem = format!("{api} was removed in Kubernetes {until}.");
            Defect::new(code::API_REMOVED, problem).help(not_migrated(cx, object))
        }
        Unserved::NotYet(since) => {
            let problem = format!(
                "{api} {kind} needs Kubernetes {since} or later, and the cluster is {version}."
            );
            Defect::new(code::API_NOT_YET_SERVED, problem)
                .help("Use a release of the operator for older clusters.")
        }
        Unserved::Never(served) => {
            let problem = format!("No version of Kubernetes has {kind} in {api}.");
            Defect::new(code::API_NEVER_SERVED, problem).help(format!(
                "Kubernetes {version} has it in {}.",
                served.api_version()
            ))
        }
    };
    let defect = defect
        .consequence(api_migration::REFUSAL)
        .severity(Severity::Error);
    Some(defect.at(object, Path::of("apiVersion")))
}

fn not_migrated(cx: &Context, object: &Object) -> String {
    let kind = &*object.gvk.kind;
    match cx.cluster.newest(&object.gvk) {
        None if kind == "PodSecurityPolicy" => {
            "Nothing replaces this kind. Leave the object out, and label the namespace for Pod Security Admission.".to_owned()
        }
        None => "Nothing replaces this kind. Use a newer release of the operator.".to_owned(),
        Some(_) if api_migration::covers(kind) => {
            "Not migrated: `api-migration` is turned off for this object.".to_owned()
        }
        Some(current) => format!("krm-mend cannot migrate a {kind}. Rewrite it for {}.", current.api_version()),
    }
}

/// The same words come for a custom resource whose CRD is not there yet.
fn unserved(gvk: &GroupVersionKind) -> Option<LogMatch> {
    Builtin::of(gvk)?;
    if api_migration::covers(&gvk.kind) && Builtin::removal(gvk).is_some() {
        return None;
    }
    KnownError::new(
        format!("The cluster does not serve this version of {}.", gvk.kind),
        &[
            code::API_REMOVED,
            code::API_NOT_YET_SERVED,
            code::API_NEVER_SERVED,
        ],
    )
    .by_hand("Use a release of the operator for its version of Kubernetes.")
    .into()
}
