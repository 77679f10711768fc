//! Finds the file that each object of a kustomize build came from.
//!
//! kustomize's origin annotation is the entries that led to a file, joined as text. That is not
//! always a path: if `link` is a symlink to a base that lists `../a.yaml`, the annotation says
//! `a.yaml`, though the file is beside the symlink's target. So the scan records each joined path
//! with the real file, and annotations are looked up in that record.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::failure::without_credentials;
use super::go_yaml::for_each_document;
use crate::source::Origin;
use crate::system::io;
use crate::yaml::{Node, Stream};

const ANNOTATION: &str = "config.kubernetes.io/origin";

/// The canonical files that each joined path stands for. There is almost always one.
#[derive(Debug, Default)]
pub struct OriginPaths(HashMap<PathBuf, BTreeSet<PathBuf>>);

impl OriginPaths {
    pub fn insert(&mut self, joined: PathBuf, file: PathBuf) {
        self.0.entry(joined).or_default().insert(file);
    }

    /// The origin of a built `object`. `absolute` turns a path in the annotation into a joined
    /// path, and `resources` are all the files that the build lists.
    pub fn origin_of(
        &self,
        object: Node,
        absolute: impl Fn(&str) -> PathBuf,
        resources: &BTreeSet<PathBuf>,
    ) -> Option<Origin> {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let annotations = object.get("metadata").get("annotations");
        let annotation = annotations.get(ANNOTATION).as_str().unwrap_or_default();
        let stream = Stream::parse(annotation).ok()?;
        // If a patch replaces all of `metadata.annotations`, kustomize loses the origin, and names
        // the patch's transformer instead.
        let is_kept = |origin: &Node| {
            let maker = origin.get("configuredBy").get("kind").as_str();
            !maker.is_some_and(|it| it.ends_with("Transformer"))
        };
        let Some(origin) = stream.roots().find(is_kept) else {
            return defining_file(object, resources).map(|it| Origin::File(text(it)));
        };
        let field = |name| origin.get(name).as_str();
        if let Some(repository) = field("repo") {
            let path = field("path").or(field("configuredIn")).unwrap_or_default();
            // kustomize puts this in front of a path from the top of the repository.
            let path = path.strip_prefix("notCloned/").unwrap_or(path);
            let revision = field("ref")
                .map(|it| format!("?ref={it}"))
                .unwrap_or_default();
            let url = format!("{}/{path}{revision}", without_credentials(repository));
            return Some(Origin::Other(url));
        }
        if let Some(config) = field("configuredIn") {
            let file = self.0.get(&absolute(config))?.first()?;
            return Some(Origin::Other(text(file)));
        }
        let files = self.0.get(&absolute(field("path")?))?;
        let file = files.iter().exactly_one().ok();
        let file = file.or_else(|| defining_file(object, files))?;
        Some(Origin::File(text(file)))
    }
}

/// The file with an object of the same kind whose name is the longest part of `object`'s name, which
/// may have gained a prefix and a suffix. `None` unless there is exactly one such file.
fn defining_file<'a>(object: Node, files: &'a BTreeSet<PathBuf>) -> Option<&'a PathBuf> {
    let name = object.get("metadata").get("name").as_str()?;
    let kind = object.get("kind").as_str()?;
    let mut candidates = Vec::new();
    for file in files {
        let bytes = io::read_file(file).ok()?;
        if memchr::memmem::find(&bytes, kind.as_bytes()).is_none() {
            continue;
        }
        let visited = for_each_document("", &bytes, |root| {
            for other in root.get("items").items().chain([root]) {
                let other_name = other.get("metadata").get("name").as_str();
                if other.get("kind").as_str() == Some(kind) {
                    let part = other_name.filter(|it| name.contains(it));
                    candidates.extend(part.map(|it| (it.len(), file)));
                }
            }
            Ok(())
        });
        visited.ok()?;
    }
    let best = candidates.into_iter().max_set_by_key(|(length, _)| *length);
    Some(best.into_iter().dedup().exactly_one().ok()?.1)
}

/// Joins as Go's `filepath.Join` does: `..` removes a step without looking at the disk, and an
/// absolute `entry` is appended like any other.
pub fn join(folder: &Path, entry: impl AsRef<Path>) -> PathBuf {
    let mut joined = folder.to_owned();
    for step in entry.as_ref().components() {
        match step {
            Component::Normal(name) => joined.push(name),
            Component::ParentDir => drop(joined.pop()),
            _ => {}
        }
    }
    joined
}
