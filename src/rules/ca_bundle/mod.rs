//! Gives each webhook the `caBundle` default that its cluster accepts.

mod injector;

use super::{Context, Defect, Rule};
use crate::bundle::{ClientConfig, Crd, CrdVersion, Kind};
use crate::certificate::{self, CaBundle};
use crate::finding::Severity::{self, Info, Warning};
use crate::settings::{CaBundlePolicy as Policy, Platform};
use crate::yaml::{Edit, Node, Path};
use injector::{Injector, Injectors};

pub const RULE: Rule = Rule {
    name: "ca-bundle",
    summary: "Gives each webhook the `caBundle` default that its cluster accepts",
    page: include_str!("../../../docs/rules/ca-bundle.md"),
    check,
};

const NO_REAL_CA: &str = "Nothing here supplies a real CA, so conversion fails until one is set; \
                          one set from outside needs `caBundlePolicy: omit` to survive a sync.";

fn check<'a>(cx: &Context<'_, 'a>) -> Vec<Defect<'a>> {
    let injectors = Injectors::new(cx.bundle);
    let mut defects = Vec::new();
    for crd in &cx.bundle.crds {
        if let Some(field) = crd.conversion_webhook().and_then(Field::new) {
            let injector = injectors.of(crd.object);
            defects.extend(conversion(cx, crd, &field, injector));
            if let Some(injector) = injector.filter(|_| cx.settings.ca_certificate.is_some()) {
                // That a controller may write the CRD is no proof that it does.
                let is_guess = matches!(injector, Injector::Controller(_));
                let problem = format!(
                    "`caCertificate` is not written here, as {injector} is taken to inject a CA."
                );
                defects.push(field.defect(if is_guess { Warning } else { Info }, &problem));
            }
        }
    }
    for webhook in cx.bundle.webhooks() {
        defects.extend(Field::new(webhook.client_config()).and_then(|it| admission(cx, &it)));
    }
    if cx.settings.platform == Some(Platform::Kubernetes) {
        let converting = cx
            .bundle
            .crds
            .iter()
            .filter(|it| it.conversion_webhook().is_some());
        let admitting =
            (cx.bundle.objects()).filter(|it| it.kind.is_some_and(Kind::is_webhook_configuration));
        for object in converting.map(|crd| crd.object).chain(admitting) {
            if injectors.of(object) == Some(Injector::ServiceCa) {
                let problem = "Only OpenShift's service-ca would inject the CA, and the platform is \
                               `kubernetes`, so calls to the webhook fail. Use cert-manager instead.";
                defects.push(Defect::new(
                    Warning,
                    object,
                    Path::of("metadata.annotations"),
                    problem,
                ));
            }
        }
    }
    defects
}

fn conversion<'a>(
    cx: &Context<'_, 'a>,
    crd: &Crd,
    field: &Field<'a>,
    injector: Option<Injector>,
) -> Option<Defect<'a>> {
    let is_url = field.config.url().is_some();
    if let Some(authority) = &cx.settings.ca_certificate
        && !is_url
        && injector.is_none()
    {
        let problem = "Nothing injects a CA here, and conversion fails without the right one.";
        return (field.node.as_str() != Some(authority))
            .then(|| field.set(Warning, problem, "write `caCertificate`", authority));
    }
    if field.is_meaningful() {
        return field.keep();
    }

    // From 1.31 the server parses a conversion CA. Only v1 CRDs get that far.
    let is_unparsable = crd.version == CrdVersion::V1
        && (field.node.as_str())
            .is_some_and(|it| !it.is_empty() && it != certificate::expired_placeholder());
    let severity = Severity::error_if(is_unparsable && cx.targets_since(31));
    let unserved = "From Kubernetes 1.31 a CRD with this placeholder is never Established.";
    let explain = |reason: &str| match is_unparsable.then_some(unserved) {
        Some(unserved) => format!("{unserved} {reason}"),
        None => reason.to_owned(),
    };
    let remove = |reason: &str| field.remove(severity, &explain(reason));
    let default = |reason: &str| {
        let (placeholder, action) = match crd.version {
            CrdVersion::V1beta1 => ("Cg==".to_owned(), "write the placeholder `Cg==`"),
            CrdVersion::V1 => (
                certificate::expired_placeholder(),
                "write an expired certificate, which every version accepts",
            ),
        };
        (field.node.as_str() != Some(&placeholder))
            .then(|| field.set(severity, &explain(reason), action, &placeholder))
    };

    match (cx.settings.ca_bundle_policy, injector) {
        (Policy::Omit, _) => remove("`caBundlePolicy: omit` asks for no placeholder."),
        _ if is_url => {
            remove("A placeholder stops a `url` from being verified by the system's roots.")
        }
        (Policy::Placeholder, _) => {
            default("`caBundlePolicy: placeholder` asks for a placeholder.")
        }
        (Policy::Auto, Some(injector)) => remove(&format!(
            "A placeholder overwrites, at every sync, the CA that {injector} injects."
        )),
        _ if crd.version == CrdVersion::V1beta1 || field.config.has_service_in(cx.bundle) => {
            let defaulted = default("The conversion webhook has no usable default `caBundle`.");
            Some(defaulted.map_or_else(
                || field.defect(Warning, NO_REAL_CA),
                |it| it.caveat(Some(NO_REAL_CA)),
            ))
        }
        _ => {
            let note = "Neither the Service nor an injector is here, so the CA is left to another \
                        bundle; `caBundlePolicy: placeholder` writes a placeholder instead.";
            remove(note).or_else(|| Some(field.defect(Info, note)))
        }
    }
}

fn admission<'a>(cx: &Context, field: &Field<'a>) -> Option<Defect<'a>> {
    if field.is_meaningful() {
        return field.keep();
    }
    let problem = "A placeholder fails every call to the webhook, and overwrites an injected CA \
                   at every sync.";
    (field.remove(Warning, problem)).filter(|_| cx.settings.ca_bundle_policy != Policy::Placeholder)
}

/// The `caBundle` of one endpoint, written or not.
struct Field<'a> {
    config: ClientConfig<'a>,
    node: Node<'a>,
    value: CaBundle,
}

impl<'a> Field<'a> {
    /// `None` if the endpoint or the value is of a type that no server reads.
    fn new(config: ClientConfig<'a>) -> Option<Self> {
        let node = config.node.get("caBundle");
        let text = if node.is_unset() { "" } else { node.as_str()? };
        (config.node.is_mapping() || config.node.is_unset()).then(|| Self {
            value: CaBundle::of(text),
            config,
            node,
        })
    }

    fn is_meaningful(&self) -> bool {
        self.value != CaBundle::Placeholder
    }

    /// What there is to say of a value that is its author's choice.
    fn keep(&self) -> Option<Defect<'a>> {
        let conflict = Injector::annotated(self.config.object)
            .next()
            .map(|injector| {
                format!(
                    "This certificate and the one that {injector} injects overwrite each other at \
                 every sync. Remove the certificate or the annotation."
                )
            });
        match &self.value {
            CaBundle::Real => conflict.map(|problem| self.defect(Warning, &problem)),
            CaBundle::Unencoded(encoded) => {
                let problem = "The server refuses a certificate that is not base64.";
                Some(
                    self.set(Severity::Error, problem, "encode it", encoded)
                        .caveat(conflict),
                )
            }
            CaBundle::Variable => Some(self.defect(
                Info,
                "This looks like a variable, and is kept. The server refuses it unless a later \
                 step substitutes a base64 certificate.",
            )),
            CaBundle::Invalid => Some(self.defect(
                Warning,
                "This is not base64, so the server refuses it. Remove it, or have a later step \
                 substitute a base64 certificate.",
            )),
            CaBundle::Placeholder => None,
        }
    }

    fn path(&self) -> Path {
        self.config.path.key("caBundle")
    }

    fn defect(&self, severity: Severity, problem: &str) -> Defect<'a> {
        Defect::new(severity, self.config.object, self.path(), problem)
    }

    fn set(&self, severity: Severity, problem: &str, action: &str, value: &str) -> Defect<'a> {
        (self.defect(severity, problem)).repair(action, [Edit::set(self.path(), value)])
    }

    fn remove(&self, severity: Severity, problem: &str) -> Option<Defect<'a>> {
        let edits = [Edit::remove(self.path())];
        (self.node.exists()).then(|| self.defect(severity, problem).repair("remove it", edits))
    }
}
