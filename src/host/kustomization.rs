//! Which files kustomize uses as patches. A patch looks like an object but is a part of one:
//! "repairing" it would overwrite what the base says.

use crate::yaml::Node;

/// The names under which kustomize looks for a kustomization.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The patches that a document in `file` lists, as paths of the same form as `file`.
pub(super) fn patches(file: &str, root: Node) -> Vec<String> {
    let (folder, name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
    let listed: Vec<_> = if FILE_NAMES.contains(&name) {
        let keys = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        keys.into_iter()
            .flat_map(|key| root.get(key).items())
            .collect()
    } else if root.get("apiVersion").as_str() == Some("builtin") {
        // `PatchTransformer` and its relatives.
        root.get("paths").items().chain([root]).collect()
    } else {
        Vec::new()
    };
    (listed.into_iter())
        .filter_map(|entry| entry.as_str().or_else(|| entry.get("path").as_str()))
        .map(|path| normalize(&format!("{folder}{path}")))
        .collect()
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
