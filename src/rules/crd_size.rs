//! The rule `crd-size`: finds CRDs that are too large for client-side apply.
//!
//! `kubectl apply` stores a JSON copy of each object in the annotation
//! `kubectl.kubernetes.io/last-applied-configuration`, and the server allows 262,144 bytes of
//! annotations. A CRD with a large schema is therefore refused. Server-side apply stores no copy,
//! so for Argo CD the repair adds the sync option `ServerSideApply=true`.

use std::io;

use serde::Serialize;
use serde_json::{Value, json};

use super::defect::{Defect, Repair};
use super::error_pattern::{ErrorPattern, KnownError, LogMatch};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Verb, codes};
use crate::k8s::names::LAST_APPLIED;
use crate::k8s::{Crd, Object};
use crate::log::LogEntry;
use crate::settings::Deployer;
use crate::yaml::{Edit, Entries, Path};

pub const RULE: Rule = Rule {
    name: "crd-size",
    summary: "Warns of a CRD too large for client-side apply; has Argo CD apply it server-side",
    page: include_str!("../../docs/rules/crd-size.md"),
    codes: code::ALL,
    checks: &[(Stage::AfterRepair, Check::Object(check))],
    error_patterns: &[
        ErrorPattern {
            phrase: "must have at most 262144",
            read: annotations_too_long,
        },
        ErrorPattern {
            phrase: "may not be more than 262144",
            read: annotations_too_long,
        },
    ],
};

codes!("crd-size":
    TOO_LARGE_TO_APPLY = "too-large-to-apply",
);

/// The most bytes that the keys and values of one object's annotations may total.
const LIMIT: usize = 262_144;
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const SERVER_SIDE: &str = "ServerSideApply=true";

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    // A CRD that a cluster has printed got there, whatever its size.
    let crd = Crd::new(object).filter(|_| !cx.is_live(object));
    Vec::from_iter(crd.and_then(|_| check_crd(cx, object)))
}

fn check_crd<'a>(cx: &Context, crd: &'a Object<'a>) -> Option<Defect<'a>> {
    if size_upper_bound(crd).is_some_and(|it| it <= LIMIT) {
        return None;
    }
    let size = Some(annotations_size(crd)).filter(|it| *it > LIMIT)?;
    let problem = "The CRD is too large for client-side apply.";
    let defect = Defect::new(code::TOO_LARGE_TO_APPLY, problem)
        .at(crd, Path::of("metadata.annotations"))
        .detail(format!("The annotations would total {size} bytes."))
        .consequence("The server answers \"Too long: must have at most 262144 bytes\".");
    if cx.settings.deployer != Some(Deployer::ArgoCd) {
        return Some(defect.help("Use `kubectl apply --server-side`."));
    }

    let options: Vec<_> = crd.list(SYNC_OPTIONS).collect();
    let field = defect.field.key(SYNC_OPTIONS);
    let is_text = crd.annotation(SYNC_OPTIONS).is_some() || crd.node.at(&field).is_unset();
    if options.contains(&SERVER_SIDE) || options.contains(&"Replace=true") {
        None
    } else if options.contains(&"ServerSideApply=false") || !is_text {
        Some(defect.help(format!("Set `{SERVER_SIDE}` in {SYNC_OPTIONS}.")))
    } else {
        let options = [&options[..], &[SERVER_SIDE]].concat().join(",");
        let what = format!("`{SERVER_SIDE}` to {SYNC_OPTIONS}");
        Some(defect.repair(Repair::new(Verb::Add, what, [Edit::set(field, options)])))
    }
}

/// A quick estimate that is never below [`annotations_size`]. `metadata` is added once more,
/// because the existing annotations count both as themselves and in kubectl's copy.
fn size_upper_bound(crd: &Object) -> Option<usize> {
    let added = LAST_APPLIED.len() + r#""metadata":{"annotations":{}},"#.len() + "\n".len();
    Some(crd.node.json_bound()? + crd.node.get("metadata").json_bound()? + added)
}

/// The bytes of annotations that `kubectl apply` would send, with its own copy of the object.
fn annotations_size(crd: &Object) -> usize {
    let mut metadata = crd.node.get("metadata").to_value();
    let annotations = metadata["annotations"].as_object();
    let mut annotations = annotations.cloned().unwrap_or_default();
    annotations.retain(|key, _| key != LAST_APPLIED && !is_temporary(key));
    let length = |(key, value): (&String, &Value)| key.len() + value.as_str().map_or(0, str::len);
    let existing: usize = annotations.iter().map(length).sum();
    if let Value::Object(metadata) = &mut metadata {
        metadata.remove("namespace");
        metadata.insert("annotations".into(), json!(annotations));
    }

    let mut fields = crd.node.entries();
    fields.swap_remove("metadata");
    let mut copy = GoJsonLength(0);
    serde_json::to_writer(&mut copy, &Applied { metadata, fields }).expect("counting cannot fail");
    existing + LAST_APPLIED.len() + copy.0 + "\n".len()
}

/// The copy that kubectl stores in `last-applied-configuration`.
#[derive(Serialize)]
struct Applied<'a> {
    metadata: Value,
    #[serde(flatten)]
    fields: Entries<'a>,
}

/// Whether kustomize or kpt adds the annotation for krm-mend, and does not deploy it.
fn is_temporary(key: &str) -> bool {
    key.starts_with("internal.config.kubernetes.io/")
        || matches!(key, "config.k8s.io/id" | "kustomize.config.k8s.io/id")
        || matches!(
            key.strip_prefix("config.kubernetes.io/"),
            Some("index" | "origin" | "path")
        )
}

/// Counts the bytes of JSON as Go would write it: `<`, `>`, `&`, U+2028 and U+2029 take six each.
struct GoJsonLength(usize);

impl io::Write for GoJsonLength {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let markup = memchr::memchr3_iter(b'<', b'>', b'&', bytes).count();
        let separators = memchr::memchr_iter(0xe2, bytes)
            .filter(|at| matches!(bytes[*at..], [_, 0x80, 0xa8 | 0xa9, ..]))
            .count();
        self.0 += bytes.len() + 5 * markup + 3 * separators;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn annotations_too_long(_: &LogEntry) -> Option<LogMatch> {
    let cause = "An object is too large for client-side apply, which copies it into an annotation.";
    let error = KnownError::new(cause, &[code::TOO_LARGE_TO_APPLY]).advice(
        "With kubectl, use `kubectl apply --server-side`. With Argo CD, let krm-mend add the sync \
         option `ServerSideApply=true`.",
    );
    error.needs_setting("deployer", "argocd").into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::ManifestId;
    use crate::yaml::Stream;

    #[test]
    fn the_bound_is_never_below_the_size() {
        for field in [
            "spec: [<<<, '&&&', \"\\0\\0\\0\", \"\\L\\P\", '\"\\\"']",
            "spec: [1e15, 0xFFFFFFFFFFFFFFF, n, ~, {a, b}, [[], []]]",
            "spec: {y: , 1e15: , <<: {a: }}",
            "spec: |+\n a\n\n\n",
            "metadata: {annotations: {a-long-key-that-counts-twice: and a value that does}}",
        ] {
            let text = format!("kind: CustomResourceDefinition\n{field}");
            let stream = Stream::parse(&text).unwrap();
            let crd = Object::new(ManifestId(0), stream.original(0), "", "");
            assert!(
                size_upper_bound(&crd).unwrap() >= annotations_size(&crd),
                "{field}"
            );
        }
    }
}
