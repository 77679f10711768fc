//! Checks the content of one file in an Argo CD directory Application.
//!
//! Such a folder may hold YAML that is not a manifest. Argo CD skips a `values.yaml` with only
//! `replicas: 2`, but fails on a broken file that looks like a manifest. The plugin must draw the
//! same line: if it skipped a broken manifest, Argo CD would prune that file's objects.

use anyhow::Result;
use serde::de::IgnoredAny;

use crate::source::InputFile;
use crate::system::io::error_at;
use crate::yaml::{self, Cursor, Node, Path, Stream, Text};

pub fn is_json(path: &str) -> bool {
    path.rsplit('.').next() == Some("json")
}

/// Returns `None` if the file holds only Kubernetes objects. Otherwise returns what is wrong: as
/// `Some` if Argo CD would skip the file, and as an error if Argo CD would fail on it.
pub fn reason_to_skip(file: &InputFile) -> Result<Option<String>> {
    let lossy = Text::lossy(&file.bytes);
    let text = lossy.as_str();
    let is_json = is_json(&file.name);
    let not_json = is_json.then(|| serde_json::from_str::<IgnoredAny>(text).err());
    let problem = match (not_json.flatten(), Text::decode(&file.bytes)) {
        (_, Err(error)) => Some(cannot_parse(&error)),
        (Some(error), _) => Some(format!(
            "A .json file must hold exactly one JSON object: {error}."
        )),
        (None, Ok(_)) => first_problem(text),
    };
    let has_object_keys = ["apiVersion:", "kind:", "metadata:"].map(|it| text.contains(it));
    match problem {
        Some(problem) if is_json || has_object_keys == [true; 3] || starts_with_object(text) => {
            let problem = format!(
                "{problem} To skip the file instead, add its name to `exclude` in the parameter \
                 `directory`."
            );
            Err(error_at(&file.name, &problem))
        }
        problem => Ok(problem),
    }
}

/// Describes the syntax error in `text`, or its first document that is not a Kubernetes object.
fn first_problem(text: &str) -> Option<String> {
    let stream = match Stream::parse(text) {
        Ok(stream) => stream,
        Err(error) => return Some(cannot_parse(&error)),
    };
    let mut roots = stream.roots().filter(|it| !it.is_unset());
    roots.find_map(|root| {
        let problem = if root.is_list() {
            "is a list, not an object. Put the items in a `kind: List`."
        } else if !has_string(root, "kind") {
            "has no `kind`. Add `kind` if the document is a manifest."
        } else if !has_string(root, "apiVersion") {
            "has no `apiVersion`. Add `apiVersion` if the document is a manifest."
        } else {
            return None;
        };
        let position = Cursor::new(text).position(root.locate(&Path::default()).0);
        Some(format!("The document at {position} {problem}"))
    })
}

/// Whether the first document is a Kubernetes object. If so, Argo CD fails on a broken later
/// document instead of skipping the file.
///
/// `kind` alone is not enough: a Helm values file may have `kind: Deployment`.
fn starts_with_object(text: &str) -> bool {
    for document in text.split("\n---") {
        let Ok(stream) = Stream::parse(document) else {
            return false;
        };
        if let Some(root) = stream.roots().find(|it| !it.is_unset()) {
            return has_string(root, "kind")
                && (has_string(root, "apiVersion") || root.get("metadata").exists());
        }
    }
    false
}

fn cannot_parse(error: &yaml::Error) -> String {
    format!("The file cannot be parsed: {error}.")
}

fn has_string(root: Node, key: &str) -> bool {
    root.get(key).as_str().is_some_and(|it| !it.is_empty())
}
