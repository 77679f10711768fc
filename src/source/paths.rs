//! File paths as text, with `/` between folders.
//!
//! The library does no I/O, and under kpt a path is only an annotation. So these functions never
//! look at the file system.

use std::path::Path;

/// The file names under which kustomize looks for a kustomization.
pub const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Whether a file with this name is read when it is found in a folder.
pub fn has_manifest_extension(path: impl AsRef<Path>) -> bool {
    let extension = path.as_ref().extension().unwrap_or_default();
    ["yaml", "yml", "json"]
        .iter()
        .any(|it| extension.eq_ignore_ascii_case(it))
}

/// A file's folder and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folders above a path, the innermost first, down to the empty one.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    let folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
    folders.chain([""])
}

/// What every path in `folder` starts with.
pub fn as_prefix(folder: &str) -> String {
    match folder {
        "" => String::new(),
        _ => format!("{folder}/"),
    }
}

/// `path` from `folder`, without `.` and `..`.
pub fn join(folder: &str, path: &str) -> String {
    let joined = as_prefix(folder) + path;
    let mut parts = Vec::new();
    for (index, part) in joined.split('/').enumerate() {
        match part {
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            "." => {}
            "" if index > 0 => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
