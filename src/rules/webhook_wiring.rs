//! Warns of webhooks that point at nothing.

use std::collections::{BTreeSet, HashMap};

use super::defect::Defect;
use super::error_pattern::{ErrorPattern, KnownError, LogMatch};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::codes;
use crate::k8s::names::{CERT_MANAGER_GROUPS, is_variable};
use crate::k8s::{ClientConfig, Crd, CrdVersion, Environment, Kind, Object, Webhook};
use crate::log::LogEntry;
use crate::suggest;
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
            read: no_service,
        },
        ErrorPattern {
            phrase: "conversion webhook for",
            read: no_service,
        },
        ErrorPattern {
            phrase: "conversionReviewVersions: Required value",
            read: |_| {
                KnownError::new(
                    "A CRD has Webhook conversion without `conversionReviewVersions`.",
                    &[code::NO_REVIEW_VERSIONS],
                )
                .by_hand("List those that the webhook speaks.")
                .into()
            },
        },
    ],
};

codes!("webhook-wiring":
    CERTIFICATE_NOT_FOUND = "certificate-not-found",
    NO_REVIEW_VERSIONS = "no-review-versions",
    SERVICE_NOT_FOUND = "service-not-found",
);

fn check<'a>(_: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let mut defects = Vec::new();
    let mut services = Referents::new(environment, Kind::Service);
    let mut certificates = Referents::new(environment, Kind::Certificate);
    for object in environment
        .own_objects()
        .filter(|it| it.kind.is_some_and(Kind::has_webhooks))
    {
        let crd = Crd::new(object);
        defects.extend(crd.as_ref().and_then(review_versions));

        let conversion = crd.as_ref().and_then(Crd::conversion_webhook);
        for config in conversion
            .into_iter()
            .chain(Webhook::all_in(object).map(|it| it.client_config()))
        {
            defects.extend(missing_service(&config, &mut services));
        }
        for key in CERT_MANAGER_GROUPS.map(|group| format!("{group}/inject-ca-from")) {
            // cert-manager takes nothing but `namespace/name`.
            if let Some(value) = object.annotation(&key)
                && let (namespace, name) = value.split_once('/').unwrap_or(("", value))
                && let Some(miss) = certificates.miss(object, Some(namespace), name)
            {
                let problem = format!("cert-manager would inject no CA: {miss}.");
                let field = Path::of("metadata.annotations").key(key);
                defects.push(Defect::new(code::CERTIFICATE_NOT_FOUND, problem).at(object, field));
            }
        }
    }
    defects
}

fn missing_service<'a>(
    config: &ClientConfig<'a>,
    services: &mut Referents<'_, 'a>,
) -> Option<Defect<'a>> {
    // Every cluster has the API server's own Service.
    let is_built_in = |it: &_| *it == (Some("default"), "kubernetes");
    let (namespace, name) = config.service().filter(|it| !is_built_in(it))?;
    let miss = services.miss(config.object, namespace, name)?;
    let problem = format!("Every call to the webhook would fail: {miss}.");
    Some(
        Defect::new(code::SERVICE_NOT_FOUND, problem)
            .at(config.object, config.field.path.key("service")),
    )
}

fn review_versions<'a>(crd: &Crd<'a>) -> Option<Defect<'a>> {
    crd.conversion_webhook()
        .filter(|_| crd.version == CrdVersion::V1)?;
    let field = Path::of("spec.conversion.webhook.conversionReviewVersions");
    let problem = "The server refuses v1 Webhook conversion without `conversionReviewVersions`.";
    let help = "List those that the webhook speaks; for controller-runtime, usually `[v1]`.";
    let is_missing = crd.object.node.at(&field).items().next().is_none();
    is_missing.then(|| {
        Defect::new(code::NO_REVIEW_VERSIONS, problem)
            .at(crd.object, field)
            .help(help)
    })
}

const NEIGHBOURS: usize = 24;

/// The objects of one kind that references may mean.
struct Referents<'b, 'a> {
    environment: &'b Environment<'a>,
    kind: Kind,
    names: BTreeSet<String>,
    /// Many webhooks make the same mistake, and the search for the nearest name is not cheap.
    nearest: HashMap<String, String>,
}

impl<'b, 'a> Referents<'b, 'a> {
    fn new(environment: &'b Environment<'a>, kind: Kind) -> Self {
        Self {
            environment,
            kind,
            names: environment
                .all(kind)
                .filter(|it| it.is_permanent())
                .map(|it| qualified(it.namespace, it.name))
                .collect(),
            nearest: HashMap::new(),
        }
    }

    /// Says what is wrong if the reference matches none of them, and there are some to match.
    fn miss(
        &mut self,
        from: &Object<'a>,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> Option<String> {
        let written = qualified(namespace.filter(|it| !it.is_empty()), name);
        if self.names.is_empty()
            || is_variable(&written)
            || self.environment.names.has(from, self.kind, namespace, name)
        {
            return None;
        }
        let nearest = self.nearest.entry(written.clone()).or_insert_with(|| {
            // Among very many, only those that sort near it are tried.
            let before = self.names.range(..written.clone()).rev().take(NEIGHBOURS);
            let after = self.names.range(written.clone()..).take(NEIGHBOURS);
            let near: BTreeSet<_> = before.chain(after).collect();
            suggest::nearest(&written, near)
                .cloned()
                .unwrap_or_default()
        });
        Some(format!(
            "no {:?} here is {written}, and the nearest is {nearest}",
            self.kind
        ))
    }
}

fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(
        || name.to_owned(),
        |namespace| format!("{namespace}/{name}"),
    )
}

fn no_service(entry: &LogEntry) -> Option<LogMatch> {
    // A line may be folded anywhere, and its quotes escaped.
    let text = entry
        .after()
        .replace(|it: char| it.is_whitespace() || it == '\\', "");
    let (_, name) = text.split_once("service\"")?;
    name.split_once('"')
        .filter(|(_, rest)| rest.starts_with("notfound"))?;
    KnownError::new(
        "A webhook names a Service that is not in the cluster.",
        &[code::SERVICE_NOT_FOUND],
    )
    .by_hand("Correct its name or namespace, or install the Service.")
    .into()
}
