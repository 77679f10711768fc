//! The rule `ca-bundle`: removes or replaces placeholders in a webhook's `caBundle`.
//!
//! Many operators ship `caBundle: Cg==`, a base64 line break, for a CA injector such as
//! cert-manager to overwrite. From Kubernetes 1.31 a CRD with that placeholder is never
//! Established, and on any version each sync puts the placeholder back over the injected CA.
//!
//! An admission webhook only ever loses its placeholder. A CRD's conversion webhook loses it if
//! something else will supply the CA, and otherwise gets a placeholder that the server accepts.

mod field;
mod injector;

use std::cell::LazyCell;

use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError, LogMatch};
use super::rule::{Check, Context, Rule, Stage};
use crate::cluster::Platform;
use crate::finding::{Severity, codes};
use crate::k8s::certificate::{CaBundle, expired_placeholder};
use crate::k8s::{Crd, CrdVersion, Environment, Kind, Object, Webhook};
use crate::log::LogEntry;
use crate::settings::CaBundlePolicy as Policy;
use crate::yaml::Path;
use field::CaBundleField;
use injector::{CrdInjectors, Injector};

pub const RULE: Rule = Rule {
    name: "ca-bundle",
    summary: "Gives each webhook the `caBundle` default that its cluster accepts",
    page: include_str!("../../../docs/rules/ca-bundle.md"),
    codes: code::ALL,
    checks: &[(Stage::Repair, Check::Environment(check))],
    error_patterns: &[
        ErrorPattern {
            phrase: "unable to parse bytes as PEM block",
            read: unparsable_ca,
        },
        ErrorPattern {
            phrase: "InvalidCABundle",
            read: unparsable_ca,
        },
        ErrorPattern {
            phrase: "certificate signed by unknown authority",
            read: untrusted_ca,
        },
    ],
};

codes!("ca-bundle":
    CA_LEFT_TO_OTHERS = "ca-left-to-others",
    CA_MAY_BE_OVERWRITTEN = "ca-may-be-overwritten",
    CERTIFICATE_NOT_ENCODED = "certificate-not-encoded",
    CERTIFICATE_UNUSED = "certificate-unused",
    CERTIFICATE_WANTED = "certificate-wanted",
    NO_REAL_CA = "no-real-ca",
    NO_SERVICE_CA = "no-service-ca",
    NOT_BASE64 = "not-base64",
    PLACEHOLDER_FAILS_CALLS = "placeholder-fails-calls",
    PLACEHOLDER_HIDES_ROOTS = "placeholder-hides-roots",
    PLACEHOLDER_OVERWRITES_CA = "placeholder-overwrites-ca",
    PLACEHOLDER_UNWANTED = "placeholder-unwanted",
    PLACEHOLDER_WANTED = "placeholder-wanted",
    TWO_CAS = "two-cas",
    VARIABLE_KEPT = "variable-kept",
);

const NO_CA: &str = "The conversion webhook has no real CA, and these files show no CA injector.";

fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    // Most inputs have no conversion webhook, and then the RBAC graph is not needed.
    let injectors = LazyCell::new(|| CrdInjectors::new(environment, cx.rbac(environment)));
    let mut defects = Vec::new();
    for crd in environment.own_objects().filter_map(Crd::new) {
        let Some(config) = crd.conversion_webhook() else {
            continue;
        };
        let injector = injectors.of(crd.object);
        if let Some(field) = CaBundleField::new(config) {
            defects.extend(check_conversion(cx, environment, &crd, &field, injector));
            defects.extend(injector.and_then(|it| certificate_unused(cx, &field, it)));
        }
        defects.extend(no_service_ca(cx, crd.object, injector));
    }
    for object in environment.own_objects() {
        if object.kind.is_some_and(Kind::is_webhook_configuration) {
            defects.extend(Webhook::all_in(object).filter_map(|it| check_admission(cx, &it)));
            let injector = Injector::from_annotations(object);
            defects.extend(no_service_ca(cx, object, injector));
        }
    }
    defects
}

fn check_conversion<'a>(
    cx: &Context,
    environment: &Environment<'a>,
    crd: &Crd,
    field: &CaBundleField<'a>,
    injector: Option<Injector>,
) -> Option<Defect<'a>> {
    let has_url = field.config.url().is_some();
    if let (Some(ca), false, None) = (&cx.settings.ca_certificate, has_url, injector) {
        let problem = "The conversion webhook needs a CA, and these files show no CA injector.";
        let label = format!("the CA from {}", cx.settings.name("caCertificate"));
        return field.set(code::CERTIFICATE_WANTED, problem, &label, ca);
    }
    if field.value != CaBundle::Placeholder {
        return field.check_chosen_value(cx, injector);
    }

    // A CRD whose migration is blocked still reaches this cluster only as v1.
    let is_v1 = crd.version == CrdVersion::V1 || cx.cluster.unserved(&crd.object.gvk).is_some();
    let (label, placeholder) = if is_v1 {
        (
            "a placeholder that Kubernetes accepts",
            expired_placeholder(),
        )
    } else {
        ("the placeholder `Cg==`", "Cg==".to_owned())
    };
    let set = |problem: &str| field.set(code::PLACEHOLDER_WANTED, problem, label, &placeholder);
    let policy = |value| cx.settings.with_value("caBundlePolicy", value);
    let is_in_input = |name| environment.names.has(crd.object, Kind::Service, name);
    let defect = match (cx.settings.ca_bundle_policy, injector) {
        (Policy::Omit, _) => {
            let problem = format!("{} allows no placeholder.", policy("omit"));
            field.remove(code::PLACEHOLDER_UNWANTED, &problem)?
        }
        _ if has_url => {
            let problem = "A placeholder keeps the server from verifying the webhook's `url` with \
                           the system's root CAs.";
            field.remove(code::PLACEHOLDER_HIDES_ROOTS, problem)?
        }
        (Policy::Placeholder, _) => set(&(policy("placeholder") + " asks for a placeholder."))?,
        (Policy::Auto, Some(injector)) => {
            let problem =
                format!("Each apply overwrites the CA that {injector} injects with a placeholder.");
            field.remove(code::PLACEHOLDER_OVERWRITES_CA, &problem)?
        }
        _ if !is_v1 || field.config.service().is_some_and(is_in_input) => {
            let omit = policy("omit");
            let advice = format!(
                "Conversion fails until a real CA is set. If you set the CA in the cluster, use \
                 {omit} so that a sync keeps that CA."
            );
            match set(NO_CA) {
                Some(defect) => defect.caveat(Some(advice)),
                None => field.defect(code::NO_REAL_CA, NO_CA).help(advice),
            }
        }
        _ => {
            let code = code::CA_LEFT_TO_OTHERS;
            let note = field.defect(code, NO_CA).severity(Severity::Info);
            let defect = field.remove(code, NO_CA).unwrap_or(note);
            defect.help("Make sure that cert-manager or the operator sets the CA.")
        }
    };

    // From 1.31 the server parses a conversion webhook's CA. Such a server has only v1 CRDs.
    let written = field.node.as_str().unwrap_or_default();
    if is_v1 && !written.is_empty() && written != placeholder {
        if cx.is_live(crd.object) && crd.is_established() {
            let consequence =
                "The CRD is Established, but each conversion fails on the placeholder.";
            return Some(defect.consequence(consequence));
        }
        let consequence = "From Kubernetes 1.31 a CRD with this placeholder is never Established.";
        let severity = Severity::error_if(cx.cluster.is_at_least(31));
        return Some(defect.consequence(consequence).severity(severity));
    }
    Some(defect)
}

fn check_admission<'a>(cx: &Context, webhook: &Webhook<'a>) -> Option<Defect<'a>> {
    let field = CaBundleField::new(webhook.client_config())?;
    if field.value != CaBundle::Placeholder {
        return field.check_chosen_value(cx, None);
    }
    let problem = "A placeholder CA fails every call to the webhook.";
    let defect = field.remove(code::PLACEHOLDER_FAILS_CALLS, problem)?;
    let defect = defect.consequence("Each sync also writes the placeholder over any injected CA.");
    (cx.settings.ca_bundle_policy != Policy::Placeholder).then_some(defect)
}

/// Tells the user that `caCertificate` was not written, because the webhook has an injector.
fn certificate_unused<'a>(
    cx: &Context,
    field: &CaBundleField<'a>,
    injector: Injector,
) -> Option<Defect<'a>> {
    cx.settings.ca_certificate.as_ref()?;
    let setting = cx.settings.name("caCertificate");
    let problem = format!("{setting} is not used here, because {injector} seems to inject a CA.");
    let defect = field.defect(code::CERTIFICATE_UNUSED, &problem);
    Some(match injector {
        // A controller that may write the CRD may still never inject a CA, so this stays a warning.
        Injector::Controller(_) => defect,
        _ => defect.severity(Severity::Info),
    })
}

fn no_service_ca<'a>(
    cx: &Context,
    object: &'a Object<'a>,
    injector: Option<Injector>,
) -> Option<Defect<'a>> {
    if cx.cluster.platform != Some(Platform::Kubernetes) || injector != Some(Injector::ServiceCa) {
        return None;
    }
    let problem = "The webhook's CA comes from OpenShift's service-ca, which Kubernetes lacks.";
    let defect = Defect::new(code::NO_SERVICE_CA, problem)
        .at(object, Path::of("metadata.annotations"))
        .consequence("Every call to the webhook will fail.");
    Some(defect.help("Have cert-manager inject the CA instead."))
}

fn unparsable_ca(_: &LogEntry) -> Option<LogMatch> {
    let cause = "A webhook's `caBundle` is a placeholder that the server cannot parse.";
    let codes = &[
        code::PLACEHOLDER_OVERWRITES_CA,
        code::PLACEHOLDER_HIDES_ROOTS,
        code::PLACEHOLDER_FAILS_CALLS,
        code::PLACEHOLDER_UNWANTED,
        code::PLACEHOLDER_WANTED,
        code::CA_LEFT_TO_OTHERS,
        code::CERTIFICATE_WANTED,
    ];
    KnownError::new(cause, codes).into()
}

/// Only a real CA helps against this error, so `placeholder-wanted` is not among the codes.
fn untrusted_ca(entry: &LogEntry) -> Option<LogMatch> {
    let cause = "A webhook's `caBundle` does not hold the CA that signed the webhook's \
                 certificate. Most often the value is a placeholder.";
    let codes = &[
        code::PLACEHOLDER_OVERWRITES_CA,
        code::PLACEHOLDER_HIDES_ROOTS,
        code::PLACEHOLDER_FAILS_CALLS,
        code::CERTIFICATE_WANTED,
        code::NO_REAL_CA,
        code::TWO_CAS,
        code::NO_SERVICE_CA,
    ];
    let is_about_webhook = entry.has("webhook");
    is_about_webhook.then(|| LogMatch::Known(KnownError::new(cause, codes)))
}
