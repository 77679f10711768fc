//! Whether Argo CD renders, refuses or passes over a file of a plain folder, by its content.

use anyhow::Result;
use serde::de::IgnoredAny;

use crate::source::InputFile;
use crate::system::io::error_at;
use crate::yaml::{Cursor, Node, Path, Stream, Text};

pub fn is_json(path: &str) -> bool {
    path.rsplit('.').next() == Some("json")
}

/// `Ok(None)` for a file of objects, and otherwise why it is passed over or refused.
pub fn reason_to_skip(file: &InputFile) -> Result<Option<String>> {
    let lossy = Text::lossy(&file.bytes);
    let text = lossy.as_str();
    let is_json = is_json(&file.name);
    let not_json = is_json.then(|| serde_json::from_str::<IgnoredAny>(text).err());
    let problem = match (not_json.flatten(), Text::decode(&file.bytes)) {
        (_, Err(error)) => Some(error.to_string()),
        (Some(error), _) => Some(format!("a .json file must hold one JSON object: {error}")),
        (None, Ok(_)) => first_problem(text),
    };
    let has_object_keys = ["apiVersion:", "kind:", "metadata:"].map(|it| text.contains(it));
    match problem {
        Some(problem) if is_json || has_object_keys == [true; 3] || starts_with_object(text) => {
            let problem = format!("{problem}; or leave the file out with `directory.exclude`");
            Err(error_at(&file.name, &problem))
        }
        problem => Ok(problem),
    }
}

fn first_problem(text: &str) -> Option<String> {
    let stream = match Stream::parse(text) {
        Ok(stream) => stream,
        Err(error) => return Some(error.to_string()),
    };
    let mut roots = stream.roots().filter(|it| !it.is_unset());
    roots.find_map(|root| {
        let problem = if root.is_list() {
            "this is a list, not an object; put its items in a `kind: List`"
        } else if !has_string(root, "kind") {
            "this document has no `kind`; add one if it is a manifest"
        } else if !has_string(root, "apiVersion") {
            "this document has no `apiVersion`; add one if it is a manifest"
        } else {
            return None;
        };
        let position = Cursor::new(text).position(root.locate(&Path::default()).0);
        Some(format!("{position}: {problem}"))
    })
}

/// Argo CD takes a first document with a `kind` for an object, and then gives up on no other.
/// Alone and without `metadata` it is no manifest, but a values file that chooses a kind.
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

fn has_string(root: Node, key: &str) -> bool {
    root.get(key).as_str().is_some_and(|it| !it.is_empty())
}
