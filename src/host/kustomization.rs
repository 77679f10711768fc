//! What kustomize makes of files. A patch looks like an object but is a part of one, and to
//! "repair" it would overwrite what the base says. An overlay is one environment of several.

use crate::bundle::{Kind, Object};
use crate::yaml::Node;

/// The names under which kustomize looks for a kustomization.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The patches that a document in `file` lists, as paths of the same form as `file`.
pub(super) fn patches(file: &str, root: Node) -> Vec<String> {
    let (folder, name) = split(file);
    let (listed, bases): (Vec<_>, Vec<_>) = if FILE_NAMES.contains(&name) {
        let keys = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        (
            keys.iter().flat_map(|key| root.get(key).items()).collect(),
            vec![folder],
        )
    } else if root.get("apiVersion").as_str() == Some("builtin") {
        // A `PatchTransformer`'s paths start at the kustomization that uses it, in a folder above.
        let folders = folder
            .match_indices('/')
            .map(|(slash, _)| &folder[..=slash]);
        (
            root.get("paths").items().chain([root]).collect(),
            folders.chain([""]).collect(),
        )
    } else {
        return Vec::new();
    };
    (listed.into_iter())
        .filter_map(|entry| entry.as_str().or_else(|| entry.get("path").as_str()))
        .flat_map(|path| {
            bases
                .iter()
                .map(move |base| normalize(&format!("{base}{path}")))
        })
        .collect()
}

/// Whether an object is plainly a patch, though perhaps one that is commented out for now.
pub(super) fn is_fragment(object: &Object) -> bool {
    let spec = object.node.get("spec");
    object.is(Kind::CustomResourceDefinition)
        && !spec.get("group").exists()
        && !spec.get("names").exists()
}

/// The folder of `file`, if that is the kustomization of a component or of an overlay on a base
/// outside it.
pub(super) fn overlay<'a>(file: &'a str, root: Node) -> Option<&'a str> {
    let (folder, name) = split(file);
    let mut bases = ["resources", "bases"]
        .into_iter()
        .flat_map(|key| root.get(key).items());
    let is_overlay = FILE_NAMES.contains(&name)
        && (root.get("kind").as_str() == Some("Component")
            || bases.any(|base| {
                base.as_str()
                    .is_some_and(|it| normalize(it).starts_with(".."))
            }));
    is_overlay.then(|| folder.trim_end_matches('/'))
}

/// A file's folder with its last slash, and its name.
fn split(file: &str) -> (&str, &str) {
    file.split_at(file.rfind('/').map_or(0, |slash| slash + 1))
}

/// Removes `.` and `..` from a path without asking the file system.
fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for (index, part) in path.split('/').enumerate() {
        match part {
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            "." | "" if index > 0 || part == "." => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
