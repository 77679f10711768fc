//! Compares what kustomize builds from the edited files with what it should build.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use crate::k8s::{ManifestId, Object};
use crate::source::{Origin, Rendered, Source, SourceKind};
use crate::yaml::{Path, Stream};

#[derive(Clone, Debug)]
pub(super) struct Difference {
    /// The document of the expected build, if the difference is in one.
    pub document: Option<usize>,
    /// In words that follow "the build of ROOT". They name fields, and never a value.
    pub effect: String,
}

/// `expected` is the first build with the repairs made in it.
pub(super) fn differences(expected: &Source, actual: Result<Rendered>) -> Vec<Difference> {
    let SourceKind::Build { origins, .. } = expected.kind else {
        return Vec::new();
    };
    let compared = actual.and_then(|actual| {
        let stream = Stream::parse(&actual.text)?;
        Ok(compare(
            objects(&expected.stream, origins),
            objects(&stream, &actual.origins),
        ))
    });
    compared.unwrap_or_else(|error| {
        let effect = format!("would fail: {}", format!("{error:#}").trim_end_matches('.'));
        vec![Difference {
            document: None,
            effect,
        }]
    })
}

/// A document's position, its object's name, and its content.
type BuiltObject = (usize, String, Value);

/// Leaves out removed objects, and a chart's, which may have random values and are never edited.
fn objects(stream: &Stream, origins: &[Origin]) -> Vec<BuiltObject> {
    let documents = stream
        .roots()
        .enumerate()
        .zip(origins)
        .filter(|((_, node), origin)| node.exists() && !matches!(origin, Origin::Chart(_)));
    let objects = documents.map(|((index, node), _)| {
        let kind = node.get("kind").as_str().unwrap_or_default();
        let mut value = node.to_value();
        if let Some(Value::Object(annotations)) = value.pointer_mut("/metadata/annotations") {
            annotations.remove("config.kubernetes.io/origin");
            if annotations.is_empty() {
                value["metadata"]["annotations"] = Value::Null;
            }
        }
        (
            index,
            Object::new(ManifestId(index), node, "", kind).to_string(),
            value,
        )
    });
    objects.collect()
}

/// kustomize sorts by API version, so a migration may change the order of the objects.
fn compare(expected: Vec<BuiltObject>, actual: Vec<BuiltObject>) -> Vec<Difference> {
    let mut actual = actual
        .into_iter()
        .map(|(_, name, value)| (name, value))
        .into_group_map();
    let mut found = Vec::new();
    for (document, name, value) in expected {
        let namesakes = actual.entry(name.clone()).or_default();
        let fields = namesakes
            .iter()
            .map(|it| first_difference(&value, it, Path::default()));
        let effect = match fields.enumerate().min_by_key(|(_, field)| field.is_some()) {
            Some((index, field)) => {
                namesakes.remove(index);
                field.map(|it| format!("would have the wrong `{it}` in {name}"))
            }
            None => Some(format!("would lose {name}")),
        };
        found.extend(effect.map(|effect| Difference {
            document: Some(document),
            effect,
        }));
    }
    let gained = actual
        .into_iter()
        .filter(|(_, left)| !left.is_empty())
        .map(|(name, _)| name)
        .sorted();
    found.extend(gained.map(|name| Difference {
        document: None,
        effect: format!("would gain {name}"),
    }));
    found
}

fn first_difference(expected: &Value, actual: &Value, path: Path) -> Option<Path> {
    match (expected, actual) {
        _ if expected == actual => None,
        (Value::Object(left), Value::Object(right)) => left
            .keys()
            .chain(right.keys())
            .find_map(|key| first_difference(&expected[key], &actual[key], path.key(key.clone()))),
        (Value::Array(expected), Value::Array(actual)) => {
            // A role that overlays share gains the grants of them all, in any order.
            let [(wanted, expected), (granted, actual)] = [expected, actual].map(|it| {
                it.iter()
                    .partition::<Vec<_>, _>(|it| is_finalizers_rule(it))
            });
            if expected.len() != actual.len() || wanted.iter().any(|it| !granted.contains(it)) {
                return Some(path);
            }
            let mut pairs = expected.into_iter().zip(actual).enumerate();
            pairs.find_map(|(index, (expected, actual))| {
                first_difference(expected, actual, path.index(index))
            })
        }
        _ => Some(path),
    }
}

fn is_finalizers_rule(item: &Value) -> bool {
    let is_finalizers = |it: &Value| it.as_str().is_some_and(|it| it.ends_with("/finalizers"));
    item["verbs"].as_array().is_some_and(|it| it == &["update"])
        && item["resources"]
            .as_array()
            .is_some_and(|it| it.iter().all(is_finalizers))
}
