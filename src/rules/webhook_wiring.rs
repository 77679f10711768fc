//! The rule `webhook-wiring`: warns of a webhook whose Service or cert-manager Certificate is not
//! in the input, and of a conversion webhook without `conversionReviewVersions`. It edits nothing.
//!
//! The usual cause is a rename that missed a reference: the Service moves to the namespace
//! `widgets`, and `clientConfig.service` still has `namespace: system`.

use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError, LogMatch, without_spaces};
use super::missing_object::{NearestName, is_missing, joined};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::codes;
use crate::k8s::names::CERT_MANAGER_GROUPS;
use crate::k8s::{Crd, CrdVersion, Environment, FullName, Kind, Object, Webhook};
use crate::log::LogEntry;
use crate::yaml::Path;

pub const RULE: Rule = Rule {
    name: "webhook-wiring",
    summary: "Warns of a webhook whose Service or Certificate is not among those in the input",
    page: include_str!("../../docs/rules/webhook-wiring.md"),
    codes: code::ALL,
    checks: &[(Stage::Validate, Check::Environment(check))],
    error_patterns: &[
        ErrorPattern {
            phrase: "failed calling webhook",
            read: service_not_found,
        },
        ErrorPattern {
            phrase: "conversion webhook for",
            read: service_not_found,
        },
        ErrorPattern {
            phrase: "conversionReviewVersions: Required value",
            read: |_| {
                let error = KnownError::new(NO_VERSIONS, &[code::NO_REVIEW_VERSIONS]);
                error.by_hand(LIST_VERSIONS).into()
            },
        },
    ],
};

codes!("webhook-wiring":
    CERTIFICATE_NOT_FOUND = "certificate-not-found",
    NO_REVIEW_VERSIONS = "no-review-versions",
    SERVICE_NOT_FOUND = "service-not-found",
);

const NO_VERSIONS: &str = "A v1 CRD with Webhook conversion must have `conversionReviewVersions`.";
const LIST_VERSIONS: &str =
    "List the ConversionReview versions that the webhook accepts, which is usually `[v1]`.";

fn check<'a>(_: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let mut defects = Vec::new();
    let mut services = ReferenceChecker::new(environment, Kind::Service);
    let mut certificates = ReferenceChecker::new(environment, Kind::Certificate);
    let has_webhooks = |object: &&Object| object.kind.is_some_and(Kind::has_webhooks);
    for object in environment.own_objects().filter(has_webhooks) {
        let crd = Crd::new(object);
        defects.extend(crd.as_ref().and_then(check_review_versions));

        let conversion = crd.as_ref().and_then(Crd::conversion_webhook);
        let admission = Webhook::all_in(object).map(|it| it.client_config());
        for config in conversion.into_iter().chain(admission) {
            // Every cluster has `default/kubernetes`, the API server's own Service.
            if let Some(service) = config.service()
                && service != (Some("default"), "kubernetes")
                && let Some(problem) = services.check(object, service)
            {
                let defect = Defect::new(code::SERVICE_NOT_FOUND, problem)
                    .at(object, config.field.path.key("service"))
                    .consequence("Without that Service, every call to the webhook fails.");
                defects.push(defect.help("Correct the name or the namespace."));
            }
        }
        for key in CERT_MANAGER_GROUPS.map(|group| format!("{group}/inject-ca-from")) {
            // cert-manager accepts only `namespace/name`, so a bare name is in no namespace.
            if let Some(value) = object.annotation(&key)
                && let (namespace, name) = value.split_once('/').unwrap_or(("", value))
                && let Some(problem) = certificates.check(object, (Some(namespace), name))
            {
                let defect = Defect::new(code::CERTIFICATE_NOT_FOUND, problem)
                    .at(object, Path::of("metadata.annotations").key(key))
                    .consequence("Without that Certificate, cert-manager injects no CA.");
                defects.push(defect.help("Correct the annotation."));
            }
        }
    }
    defects
}

fn check_review_versions<'a>(crd: &Crd<'a>) -> Option<Defect<'a>> {
    let field = Path::of("spec.conversion.webhook.conversionReviewVersions");
    let is_required = crd.version == CrdVersion::V1 && crd.conversion_webhook().is_some();
    if !is_required || crd.object.node.at(&field).items().next().is_some() {
        return None;
    }
    let defect = Defect::new(code::NO_REVIEW_VERSIONS, NO_VERSIONS)
        .at(crd.object, field)
        .consequence("The server will refuse the CRD with \"Required value\".");
    Some(defect.help(LIST_VERSIONS))
}

/// Checks references to one kind, Service or Certificate, against the objects in an environment.
struct ReferenceChecker<'e, 'a> {
    environment: &'e Environment<'a>,
    kind: Kind,
    nearest: NearestName,
}

impl<'e, 'a> ReferenceChecker<'e, 'a> {
    fn new(environment: &'e Environment<'a>, kind: Kind) -> Self {
        Self {
            environment,
            kind,
            nearest: NearestName::among(environment, kind),
        }
    }

    /// The problem, if `referrer` names an object that is not in the input. An input with no object
    /// of the kind gives `None`, as those objects are then probably installed separately.
    fn check(&mut self, referrer: &Object<'a>, name: FullName<'a>) -> Option<String> {
        let (kind, written) = (self.kind, joined(name));
        if !is_missing(self.environment, referrer, kind, name) {
            return None;
        }
        let nearest = self.nearest.to(&written)?;
        Some(format!(
            "{kind:?} {written} is not in these files, and the nearest name is {nearest}."
        ))
    }
}

/// Recognises `service "NAME" not found` in an error about a webhook.
fn service_not_found(entry: &LogEntry) -> Option<LogMatch> {
    let text = without_spaces(entry.after());
    let (_name, rest) = text.split_once("service\"")?.1.split_once('"')?;
    let cause = "A webhook refers to a Service that is not in the cluster.";
    let error = KnownError::new(cause, &[code::SERVICE_NOT_FOUND])
        .by_hand("Correct the webhook's `clientConfig.service`, or install the Service.");
    rest.starts_with("notfound")
        .then_some(LogMatch::Known(error))
}
