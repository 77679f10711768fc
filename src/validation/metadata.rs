//! Names, labels, annotations, finalizers and owners.

use itertools::Itertools;

use super::error::ErrorType;
use super::field::Field;
use super::format::{self, Format, Verdict, ensure};

const MOST_ANNOTATION_BYTES: usize = 256 << 10;

/// What every kind has. A kind may ask more of its name, and [`finalizers`] more of those.
pub fn object(metadata: Field, name_format: Format, is_namespaced: bool) {
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    name.format(name_format);
    // The server appends five characters, so a prefix may end in a dash.
    let stem = prefix.text().strip_suffix('-').map(|it| format!("{it}a"));
    if !prefix.is_empty()
        && let Err(detail) = name_format(stem.as_deref().unwrap_or(prefix.text()))
    {
        prefix.invalid(detail);
    }
    metadata
        .get("namespace")
        .when(is_namespaced)
        .format(format::dns_label);
    labels_and_annotations(metadata);
    owners(metadata.get("ownerReferences"));
}

pub fn require_name(metadata: Field) {
    let name = metadata.get("name");
    if name.is_empty() && metadata.get("generateName").is_empty() {
        name.required("name or generateName is required");
    }
}

pub fn labels_and_annotations(metadata: Field) {
    labels(metadata.get("labels"));

    let annotations = metadata.get("annotations");
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        value.key_format(&key, format::annotation_key);
        bytes += key.len() + value.text().len();
    }
    if bytes > MOST_ANNOTATION_BYTES {
        let detail = format!("may not be more than {MOST_ANNOTATION_BYTES} bytes");
        annotations.report(ErrorType::TooLong, detail);
    }
}

/// Labels, or a map that selects by them.
pub fn labels(labels: Field) {
    for (key, value) in labels.entries() {
        value.key_format(&key, format::qualified_name);
        value.format(format::label_value);
    }
}

pub fn finalizers(finalizers: Field, name_format: Format) {
    for finalizer in finalizers.items() {
        finalizer.require().format(name_format);
    }
    let has = |name| finalizers.texts().any(|it| it == name);
    if has("orphan") && has("foregroundDeletion") {
        finalizers.invalid("finalizers orphan and foregroundDeletion cannot both be set");
    }
}

/// Most built-in kinds take a finalizer with no domain only if it is Kubernetes' own.
pub fn finalizer_with_domain(name: &str) -> Verdict {
    format::qualified_name(name)?;
    ensure(
        name.contains('/') || matches!(name, "kubernetes" | "orphan" | "foregroundDeletion"),
        "name is neither a standard finalizer name nor is it fully qualified, as example.com/name is",
    )
}

fn owners(owners: Field) {
    for owner in owners.items() {
        owner.get("apiVersion").require().format(api_version);
        for key in ["kind", "name", "uid"] {
            owner.get(key).require();
        }
    }
    // The server drops an owner that is listed twice.
    let distinct = owners.items().unique_by(|owner| owner.get("uid").text());
    let flags = distinct.map(|owner| owner.get("controller"));
    for second in flags.filter(|it| it.is_true()).skip(1) {
        second.invalid("only one owner can be the controller");
    }
}

fn api_version(text: &str) -> Verdict {
    ensure(
        text.matches('/').count() <= 1 && !text.ends_with('/'),
        "must be a version, or a group and a version such as apps/v1",
    )
}
