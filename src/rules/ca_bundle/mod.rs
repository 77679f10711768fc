//! Gives each webhook the `caBundle` default that its cluster accepts.

mod field;
mod injector;

use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError};
use super::rule::{Check, Context, Rule, Stage};
use crate::cluster::Platform;
use crate::finding::{Severity, Verb, codes};
use crate::k8s::{Crd, CrdVersion, Environment, Kind, Object, Webhook, certificate};
use crate::settings::CaBundlePolicy as Policy;
use crate::yaml::Path;
use field::CaBundleField;
use injector::{Injector, Injectors};

pub const RULE: Rule = Rule {
    name: "ca-bundle",
    summary: "Gives each webhook the `caBundle` default that its cluster accepts",
    page: include_str!("../../../docs/rules/ca-bundle.md"),
    codes: code::ALL,
    checks: &[(Stage::Repair, Check::Environment(check))],
    error_patterns: &[
        ErrorPattern {
            phrase: "unable to parse bytes as PEM block",
            read: |_| placeholder().into(),
        },
        ErrorPattern {
            phrase: "InvalidCABundle",
            read: |_| placeholder().into(),
        },
        ErrorPattern {
            phrase: "certificate signed by unknown authority",
            read: |entry| entry.has("webhook").then(untrusted)?.into(),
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

const NO_REAL_CA: &str = "Nothing here supplies a real CA, so conversion fails until one is set; \
                          one set from outside needs `caBundlePolicy: omit` to survive a sync.";

fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let crds = environment.own_objects().filter_map(Crd::new);
    let converting: Vec<_> = crds
        .filter_map(|crd| Some((crd, crd.conversion_webhook()?)))
        .collect();
    let injectors = if converting.is_empty() {
        Injectors::default()
    } else {
        Injectors::new(environment, cx.rbac(environment))
    };

    let mut defects = Vec::new();
    for (crd, config) in converting {
        let injector = injectors.of(crd.object);
        if let Some(field) = CaBundleField::new(config) {
            defects.extend(conversion(cx, environment, &crd, &field, injector));
            defects.extend(injector.and_then(|it| certificate_unused(cx, &field, it)));
        }
        defects.extend(no_service_ca(cx, crd.object, injector));
    }
    for object in environment
        .own_objects()
        .filter(|it| it.kind.is_some_and(Kind::is_webhook_configuration))
    {
        let fields =
            Webhook::all_in(object).filter_map(|it| CaBundleField::new(it.client_config()));
        defects.extend(fields.filter_map(|field| admission(cx, &field)));
        defects.extend(no_service_ca(cx, object, injectors.of(object)));
    }
    defects
}

fn conversion<'a>(
    cx: &Context,
    environment: &Environment<'a>,
    crd: &Crd,
    field: &CaBundleField<'a>,
    injector: Option<Injector>,
) -> Option<Defect<'a>> {
    let is_url = field.config.url().is_some();
    if let Some(authority) = &cx.settings.ca_certificate
        && !is_url
        && injector.is_none()
    {
        let problem = "Nothing injects a CA here, and conversion fails without the right one.";
        return field.set(
            code::CERTIFICATE_WANTED,
            problem,
            (Verb::Set, "the given certificate"),
            authority,
        );
    }
    if field.is_meaningful() {
        return field.keep().or_else(|| field.contested(injector?));
    }

    // From 1.31 the server parses a conversion CA. Only v1 CRDs get that far.
    let written = field.node.as_str().unwrap_or_default();
    let is_unparsable = crd.version == CrdVersion::V1
        && !written.is_empty()
        && written != certificate::expired_placeholder();
    let severity = Severity::error_if(is_unparsable && cx.cluster.is_at_least(31));
    let unserved = "From Kubernetes 1.31 a CRD with this placeholder is never Established.";
    let explain = |reason: &str| match is_unparsable.then_some(unserved) {
        Some(unserved) => format!("{unserved} {reason}"),
        None => reason.to_owned(),
    };
    let remove =
        |code, reason: &str| Some(field.remove(code, &explain(reason))?.severity(severity));
    let default = |reason: &str| {
        let (placeholder, action) = match crd.version {
            CrdVersion::V1beta1 => ("Cg==".to_owned(), (Verb::Set, "the placeholder `Cg==`")),
            CrdVersion::V1 => (
                certificate::expired_placeholder(),
                (
                    Verb::Set,
                    "an expired certificate, which every version accepts",
                ),
            ),
        };
        Some(
            field
                .set(
                    code::PLACEHOLDER_WANTED,
                    &explain(reason),
                    action,
                    &placeholder,
                )?
                .severity(severity),
        )
    };
    let has_service = field.config.service().is_some_and(|(namespace, name)| {
        environment
            .names
            .has(crd.object, Kind::Service, namespace, name)
    });

    match (cx.settings.ca_bundle_policy, injector) {
        (Policy::Omit, _) => remove(
            code::PLACEHOLDER_UNWANTED,
            "`caBundlePolicy: omit` asks for no placeholder.",
        ),
        _ if is_url => remove(
            code::PLACEHOLDER_HIDES_ROOTS,
            "A placeholder stops a `url` from being verified by the system's roots.",
        ),
        (Policy::Placeholder, _) => {
            default("`caBundlePolicy: placeholder` asks for a placeholder.")
        }
        (Policy::Auto, Some(injector)) => remove(
            code::PLACEHOLDER_OVERWRITES_CA,
            &format!("A placeholder overwrites, at every sync, the CA that {injector} injects."),
        ),
        _ if crd.version == CrdVersion::V1beta1 || has_service => {
            let defaulted = default("The conversion webhook has no usable default `caBundle`.");
            Some(defaulted.map_or_else(
                || field.defect(code::NO_REAL_CA, NO_REAL_CA),
                |it| it.caveat(Some(NO_REAL_CA)),
            ))
        }
        _ => {
            let code = code::CA_LEFT_TO_OTHERS;
            let note = "Neither the Service nor an injector is here, so the CA is left to another \
                        bundle; `caBundlePolicy: placeholder` writes a placeholder instead.";
            remove(code, note).or_else(|| Some(field.defect(code, note).severity(Severity::Info)))
        }
    }
}

fn admission<'a>(cx: &Context, field: &CaBundleField<'a>) -> Option<Defect<'a>> {
    if field.is_meaningful() {
        return field.keep();
    }
    let problem = "A placeholder fails every call to the webhook, and overwrites an injected CA \
                   at every sync.";
    let removal = field.remove(code::PLACEHOLDER_FAILS_CALLS, problem);
    removal.filter(|_| cx.settings.ca_bundle_policy != Policy::Placeholder)
}

fn certificate_unused<'a>(
    cx: &Context,
    field: &CaBundleField<'a>,
    injector: Injector,
) -> Option<Defect<'a>> {
    cx.settings.ca_certificate.as_ref()?;
    let problem =
        format!("`caCertificate` is not written here, as {injector} is taken to inject a CA.");
    // That a controller may write the CRD is no proof that it does.
    let severity = match injector {
        Injector::Controller(_) => Severity::Warning,
        _ => Severity::Info,
    };
    Some(
        field
            .defect(code::CERTIFICATE_UNUSED, &problem)
            .severity(severity),
    )
}

fn no_service_ca<'a>(
    cx: &Context,
    object: &'a Object<'a>,
    injector: Option<Injector>,
) -> Option<Defect<'a>> {
    let problem = "Only OpenShift's service-ca would inject the CA, and the platform is \
                   `kubernetes`, so calls to the webhook fail.";
    let is_missing =
        cx.cluster.platform == Some(Platform::Kubernetes) && injector == Some(Injector::ServiceCa);
    is_missing.then(|| {
        Defect::new(code::NO_SERVICE_CA, problem)
            .at(object, Path::of("metadata.annotations"))
            .help("Use cert-manager instead.")
    })
}

fn placeholder() -> KnownError {
    let codes = &[
        code::PLACEHOLDER_OVERWRITES_CA,
        code::PLACEHOLDER_HIDES_ROOTS,
        code::PLACEHOLDER_FAILS_CALLS,
        code::PLACEHOLDER_UNWANTED,
        code::PLACEHOLDER_WANTED,
        code::CA_LEFT_TO_OTHERS,
        code::CERTIFICATE_WANTED,
    ];
    KnownError::new(
        "A webhook's `caBundle` is a placeholder that the server cannot parse.",
        codes,
    )
}

/// To write another placeholder does not help here.
fn untrusted() -> KnownError {
    let codes = &[
        code::PLACEHOLDER_OVERWRITES_CA,
        code::PLACEHOLDER_HIDES_ROOTS,
        code::PLACEHOLDER_FAILS_CALLS,
        code::CERTIFICATE_WANTED,
        code::NO_REAL_CA,
        code::TWO_CAS,
        code::NO_SERVICE_CA,
    ];
    KnownError::new(
        "A webhook's `caBundle` is not its CA, most often because it is a placeholder.",
        codes,
    )
}
