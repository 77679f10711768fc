//! A CustomResourceDefinition's names, versions and conversion. `crate::schema` has its schemas.

use super::constraint::unique;
use super::field::{Field, quoted};
use super::format::{self, Verdict, ensure};
use super::webhook;

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMN_TYPES: &[&str] = &["string", "integer", "number", "boolean", "date"];
const COLUMN_FORMATS: &[&str] = &[
    "int32",
    "int64",
    "float",
    "double",
    "byte",
    "date",
    "date-time",
    "password",
];

pub fn v1(crd: Field) {
    let spec = crd.get("spec");
    names(crd);
    approval(crd);
    spec.get("scope").require();
    versions(spec.get("versions").require());
    for version in spec.get("versions").items() {
        // A CRD that was stored through v1beta1 may stay without a schema.
        version
            .get("schema.openAPIV3Schema")
            .on_create()
            .require_set();
        served_version(version, "jsonPath");
    }

    let hook = spec.get("conversion.webhook");
    if spec.get("conversion").is_set() {
        conversion(
            spec,
            hook.get("clientConfig"),
            hook.get("conversionReviewVersions"),
        );
    }
}

pub fn v1beta1(crd: Field) {
    let spec = crd.get("spec");
    names(crd);
    let (single, list) = (spec.get("version"), spec.get("versions"));
    single.format(format::dns_1035_label);
    match list.items().next().map(|it| it.get("name").text()) {
        None => {
            single.require();
        }
        Some(first) if !single.is_empty() && single.text() != first => {
            single
                .invalid("must match the first version in `spec.versions`")
                .resting_on([first]);
        }
        Some(_) => {}
    }
    versions(list);
    for version in list.items().chain([spec]) {
        served_version(version, "JSONPath");
    }
    if let Some(it) = spec.get("conversion").if_set() {
        conversion(
            spec,
            it.get("webhookClientConfig"),
            it.get("conversionReviewVersions"),
        );
    }
}

fn names(crd: Field) {
    let (spec, names) = (crd.get("spec"), crd.get("spec.names"));
    spec.get("scope").one_of(&["Namespaced", "Cluster"]);
    let group = spec.get("group").require().format(group).text();
    let plural = names
        .get("plural")
        .require()
        .format(format::dns_1035_label)
        .text();
    let (name, expected) = (crd.get("metadata.name"), format!("{plural}.{group}"));
    if !name.is_empty() && !plural.is_empty() && !group.is_empty() && name.text() != expected {
        let detail = format!(
            "must be spec.names.plural+\".\"+spec.group, which is {}",
            quoted(&expected)
        );
        name.invalid(detail).resting_on([plural, group]);
    }

    names.get("singular").format(format::dns_1035_label);
    let kind = names.get("kind").require().format(kind_name);
    let list_kind = names.get("listKind").format(kind_name);
    if !kind.is_empty() && kind.text() == list_kind.text() {
        list_kind.invalid("kind and listKind may not be the same");
    }
    for name in ["shortNames", "categories"]
        .into_iter()
        .flat_map(|it| names.get(it).items())
    {
        name.require().format(format::dns_1035_label);
    }
}

fn group(text: &str) -> Verdict {
    format::dns_subdomain(text)?;
    ensure(
        text.contains('.'),
        "should be a domain with at least one dot",
    )
}

fn kind_name(text: &str) -> Verdict {
    ensure(
        format::dns_1035_label(&text.to_lowercase()).is_ok(),
        "must be at most 63 letters, digits and '-', with a letter first and no '-' last",
    )
}

/// A group of the Kubernetes project needs its consent, unless it was stored through v1beta1.
fn approval(crd: Field) {
    let group = format!(".{}", crd.get("spec.group").text());
    if !group.ends_with(".k8s.io") && !group.ends_with(".kubernetes.io") {
        return;
    }
    let annotation = crd.get("metadata.annotations").key(APPROVAL).on_create();
    let text = annotation.text();
    if text.is_empty() {
        annotation.required("protected groups must have an approval annotation");
    } else if !text.starts_with("unapproved") && !text.contains("://") {
        annotation.invalid("must be a URL, or a reason that starts with \"unapproved\"");
    }
}

fn versions(versions: Field) {
    unique(
        versions
            .items()
            .map(|it| it.get("name").require().format(format::dns_1035_label)),
    );
    let stored = versions
        .items()
        .filter(|it| it.get("storage").is_true())
        .count();
    if !versions.is_empty() && stored != 1 {
        let error = versions.invalid("must have exactly one version marked as storage version");
        error.incomplete_if(stored == 0);
    }
    for version in versions.items() {
        let warning = version
            .get("deprecationWarning")
            .since(19)
            .not_blank()
            .max_length(256);
        if warning.is_set() && !version.get("deprecated").is_true() {
            warning
                .invalid("can only be set for deprecated versions")
                .incomplete();
        }
    }
}

/// The columns and subresources of one version, or in v1beta1 of all.
fn served_version(version: Field, json_path: &'static str) {
    for column in version.get("additionalPrinterColumns").items() {
        column.get("name").require();
        column.get("type").require().one_of(COLUMN_TYPES);
        column.get("format").one_of(COLUMN_FORMATS);
        column.get(json_path).require().format(|it| {
            ensure(
                it.starts_with('.'),
                "must be a JSON path that starts with '.'",
            )
        });
    }
    if let Some(scale) = version.get("subresources.scale").if_set() {
        for (key, parents) in [
            ("specReplicasPath", &[".spec."][..]),
            ("statusReplicasPath", &[".status."]),
            ("labelSelectorPath", &[".spec.", ".status."]),
        ] {
            let path = scale.get(key);
            path.when(key != "labelSelectorPath").require();
            if !path.is_empty() && !parents.iter().any(|it| path.text().starts_with(it)) {
                path.invalid(format!(
                    "must be a JSON path that starts with {}",
                    parents.join(" or ")
                ));
            }
        }
    }
}

/// The rule `webhook-wiring` reports a webhook with no `review_versions`.
fn conversion(spec: Field, client: Field, review_versions: Field) {
    match spec
        .get("conversion.strategy")
        .require()
        .one_of(&["None", "Webhook"])
    {
        Some("Webhook") => {
            webhook::client_config(client);
            webhook::review_versions(review_versions);
        }
        Some("None") => {
            let detail = "should not be set when `strategy` is not Webhook";
            client.forbid(detail);
            review_versions.forbid_content(detail);
        }
        _ => {}
    }
}
