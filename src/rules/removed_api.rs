//! Reports objects whose API version the declared target does not serve.

use super::{Context, Defect, Rule};
use crate::bundle::{Kind, Object};
use crate::finding::Severity;
use crate::yaml::Path;

pub const RULE: Rule = Rule {
    name: "removed-api",
    summary: "Fails on a CRD, webhook or RBAC API version that the declared target does not serve",
    page: include_str!("../../docs/rules/removed-api.md"),
    check,
};

/// An API version, the minor release that first serves it, and the one that no longer does.
const LIFETIMES: [(&str, u16, Option<u16>); 7] = [
    ("admissionregistration.k8s.io/v1", 16, None),
    ("admissionregistration.k8s.io/v1beta1", 9, Some(22)),
    ("apiextensions.k8s.io/v1", 16, None),
    ("apiextensions.k8s.io/v1beta1", 7, Some(22)),
    ("rbac.authorization.k8s.io/v1", 8, None),
    ("rbac.authorization.k8s.io/v1alpha1", 3, Some(23)),
    ("rbac.authorization.k8s.io/v1beta1", 6, Some(22)),
];

fn check<'a>(cx: &Context<'_, 'a>) -> Vec<Defect<'a>> {
    // These groups have other kinds too, whose versions have lifetimes of their own.
    let is_covered = |kind: Kind| {
        kind.is_rbac() || kind.is_webhook_configuration() || kind == Kind::CustomResourceDefinition
    };
    (cx.bundle.objects())
        .filter(|object| object.kind.is_some_and(is_covered))
        .filter_map(|object| check_object(cx, object))
        .collect()
}

fn check_object<'a>(cx: &Context, object: &'a Object<'a>) -> Option<Defect<'a>> {
    let target = cx.settings.kubernetes_version?;
    let (api, since, until) = LIFETIMES
        .into_iter()
        .find(|it| it.0 == object.api_version)?;
    let cause = match until {
        Some(until) if cx.targets_since(until) => {
            format!("it was removed in 1.{until}. Use a release of the operator that has v1")
        }
        _ if cx.targets_before(since) => {
            format!("it came with 1.{since}. Use a release of the operator for older clusters")
        }
        _ => return None,
    };
    let problem = format!("Kubernetes {target} answers \"no matches for kind\" to {api}: {cause}.");
    Some(Defect::new(
        Severity::Error,
        object,
        Path::of("apiVersion"),
        problem,
    ))
}
