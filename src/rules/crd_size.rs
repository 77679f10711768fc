//! Finds CRDs that are too large for client-side apply, which copies an object into an annotation.

use std::borrow::Cow;
use std::io;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::defect::{Defect, Repair};
use super::error_pattern::{ErrorPattern, KnownError};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Verb, codes};
use crate::k8s::{Crd, Object};
use crate::settings::Deployer;
use crate::yaml::{Edit, Node, Path};

pub const RULE: Rule = Rule {
    name: "crd-size",
    summary: "Warns of a CRD too large for client-side apply; has Argo CD apply it server-side",
    page: include_str!("../../docs/rules/crd-size.md"),
    codes: code::ALL,
    checks: &[(Stage::AfterRepair, Check::Object(check))],
    error_patterns: &[
        ErrorPattern {
            phrase: "must have at most 262144",
            read: |_| too_long().into(),
        },
        ErrorPattern {
            phrase: "may not be more than 262144",
            read: |_| too_long().into(),
        },
    ],
};

codes!("crd-size":
    TOO_LARGE_TO_APPLY = "too-large-to-apply",
);

/// What the keys and values of one object's annotations may add up to.
const LIMIT: usize = 262_144;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    Crd::new(object)
        .and_then(|_| check_crd(cx, object))
        .into_iter()
        .collect()
}

fn check_crd<'a>(cx: &Context, crd: &'a Object<'a>) -> Option<Defect<'a>> {
    if size_bound(crd).is_some_and(|it| it <= LIMIT) {
        return None;
    }
    let size = Some(applied_size(crd)).filter(|it| *it > LIMIT)?;
    let annotations = Path::of("metadata.annotations");
    let problem =
        format!("Client-side apply fails with \"Too long: must have at most {LIMIT} bytes\".");
    let defect = Defect::new(code::TOO_LARGE_TO_APPLY, problem)
        .at(crd, annotations.clone())
        .detail(format!("This CRD needs {size} bytes of annotations."));
    if cx.settings.deployer != Some(Deployer::ArgoCd) {
        return Some(defect.help("Use `kubectl apply --server-side`."));
    }

    let options: Vec<_> = crd.list(SYNC_OPTIONS).collect();
    let field = annotations.key(SYNC_OPTIONS);
    let is_text = crd.annotation(SYNC_OPTIONS).is_some() || crd.node.at(&field).is_unset();
    if options.contains(&"ServerSideApply=true") || options.contains(&"Replace=true") {
        None
    } else if options.contains(&"ServerSideApply=false") || !is_text {
        Some(defect.help("Make its sync options say `ServerSideApply=true`."))
    } else {
        let options = [&options[..], &["ServerSideApply=true"]].concat().join(",");
        let action = format!("`ServerSideApply=true` to {SYNC_OPTIONS}");
        Some(defect.repair(Repair::new(Verb::Add, action, [Edit::set(field, options)])))
    }
}

/// No less than [`applied_size`]. The annotations count twice: as themselves, and in the copy.
fn size_bound(crd: &Object) -> Option<usize> {
    let added = LAST_APPLIED.len() + r#""metadata":{"annotations":{}},"#.len() + "\n".len();
    Some(crd.node.json_bound()? + crd.node.get("metadata").json_bound()? + added)
}

/// The size of the annotations that `kubectl apply` would send.
fn applied_size(crd: &Object) -> usize {
    let mut metadata = crd.node.get("metadata").to_value();
    let mut annotations = metadata["annotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    annotations.retain(|key, _| key != LAST_APPLIED && !is_hosts(key));
    let existing: usize = annotations
        .iter()
        .map(|(key, value)| key.len() + value.as_str().map_or(0, str::len))
        .sum();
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

/// An object as kubectl copies it.
#[derive(Serialize)]
struct Applied<'a> {
    metadata: Value,
    #[serde(flatten)]
    fields: IndexMap<Cow<'a, str>, Node<'a>>,
}

/// Whether an annotation is one that kustomize or kpt removes again.
fn is_hosts(key: &str) -> bool {
    key.starts_with("internal.config.kubernetes.io/")
        || matches!(
            key,
            "config.k8s.io/id"
                | "config.kubernetes.io/index"
                | "config.kubernetes.io/path"
                | "kustomize.config.k8s.io/id"
        )
}

/// Counts JSON as Go writes it, with six-byte escapes for `<`, `>`, `&`, U+2028 and U+2029.
struct GoJsonLength(usize);

impl io::Write for GoJsonLength {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let markup = bytes
            .iter()
            .filter(|byte| matches!(byte, b'<' | b'>' | b'&'))
            .count();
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

fn too_long() -> KnownError {
    let cause = "An object is too large for client-side apply. With kubectl, use \
                 `kubectl apply --server-side`; what follows is for Argo CD.";
    KnownError::new(cause, &[code::TOO_LARGE_TO_APPLY]).needs_setting("deployer", "argocd")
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
            assert!(size_bound(&crd).unwrap() >= applied_size(&crd), "{field}");
        }
    }
}
