//! What every host turns its input into, and the files that are in it.

use std::collections::BTreeMap;

use super::paths;
use crate::yaml::{self, Node, Path, Stream, Text};

const PACKAGE_PATH: &str = "internal.config.kubernetes.io/package-path";

/// One parsed text.
#[derive(Debug)]
pub struct Source<'t> {
    /// What messages call it, unless it is the only input there is.
    pub name: Option<&'t str>,
    pub kind: SourceKind<'t>,
    pub stream: Stream<'t>,
}

impl<'t> Source<'t> {
    pub fn piped(text: &'t Text) -> Result<Self, yaml::Error> {
        Stream::parse(text.as_str()).map(Self::of_pipe)
    }

    pub fn of_pipe(stream: Stream<'t>) -> Self {
        Self {
            name: None,
            kind: SourceKind::Piped,
            stream,
        }
    }
}

/// Where the documents of a source come from.
#[derive(Clone, Copy, Debug)]
pub enum SourceKind<'t> {
    /// A pipe or a render, which is in no folder.
    Piped,
    /// It is one ResourceList, whose items may each name a file.
    ResourceList,
    Disk {
        /// From the same root as every other, with `/` between folders.
        path: &'t str,
        /// The paths of links to it.
        links: &'t [String],
        origin: FileOrigin,
    },
}

/// Why a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileOrigin {
    /// The user asked for this very file.
    Argument,
    /// It is in a folder or a package that the user asked for.
    InDirectory,
    /// It is a kustomization above those, read only for what it says of them.
    ParentKustomization,
}

/// Where a manifest is written. Edits never change it, as none adds or removes an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentPath {
    pub source: usize,
    pub document: usize,
    /// Empty unless it is an item of a list.
    pub path: Path,
}

/// A document or an item that may be an object, a patch or a kustomization.
#[derive(Clone, Debug)]
pub struct Manifest<'a> {
    pub origin: DocumentPath,
    pub node: Node<'a>,
    /// Its `apiVersion` and `kind`, which a typed list gives its items.
    pub type_meta: Option<(&'a str, &'a str)>,
    /// The manifest of the typed list that it is in, if that has its `apiVersion` too.
    pub list: Option<usize>,
    /// Its index among the files.
    pub file: usize,
}

/// What a manifest is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManifestType {
    /// It is sent to a cluster.
    Object,
    /// A kustomization lists it as a patch. It is a part of an object, never repaired by itself.
    Patch,
    /// It can only be a patch, though none that is listed: perhaps it is commented out for now.
    UnlistedPatch,
    /// It configures a host, or has nothing to do with Kubernetes.
    Other,
}

/// The manifests that their author keeps together.
#[derive(Debug)]
pub struct File<'a> {
    /// Empty for all that is in no file.
    pub path: String,
    pub links: &'a [String],
    /// What messages call it.
    pub name: Option<String>,
    pub origin: FileOrigin,
    /// Its indices among the manifests.
    pub manifests: Vec<usize>,
}

/// Every manifest in the order of the sources, and their files in the order of their paths.
#[derive(Debug, Default)]
pub struct Inventory<'a> {
    pub manifests: Vec<Manifest<'a>>,
    pub files: Vec<File<'a>>,
    /// By source. All that are piped are one file, as they are applied together, yet each has a name.
    pub names: Vec<Option<&'a str>>,
}

impl<'a> Inventory<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        let mut manifests = Vec::new();
        let mut files = BTreeMap::new();
        for (index, source) in sources.iter().enumerate() {
            for (file, origin, node) in roots(index, source) {
                let first = manifests.len();
                unlist(&origin, node, None, &mut manifests);
                let file = files.entry(file.path.clone()).or_insert(file);
                file.manifests.extend(first..manifests.len());
            }
        }
        for (index, file) in files.values().enumerate() {
            for manifest in &file.manifests {
                manifests[*manifest].file = index;
            }
        }
        let files = files.into_values().collect();
        Self {
            manifests,
            files,
            names: sources.iter().map(|it| it.name).collect(),
        }
    }

    pub fn manifests_of(&self, file: usize) -> impl Iterator<Item = (usize, &Manifest<'a>)> {
        let indices = self.files[file].manifests.iter();
        indices.map(|index| (*index, &self.manifests[*index]))
    }

    /// The indices of the files at any depth in a folder.
    pub fn files_in(&self, folder: &str) -> impl Iterator<Item = usize> {
        let prefix = paths::as_prefix(folder);
        let first = self.files.partition_point(|file| file.path < prefix);
        (first..self.files.len()).take_while(move |it| self.files[*it].path.starts_with(&prefix))
    }
}

/// Each document, or each item of a ResourceList, with the file that it is from.
fn roots<'a>(index: usize, source: &'a Source) -> Vec<(File<'a>, DocumentPath, Node<'a>)> {
    let at = |document, path| DocumentPath {
        source: index,
        document,
        path,
    };
    let file = |path: &str, name: Option<&str>, links, origin| File {
        path: path.to_owned(),
        links,
        name: name.map(str::to_owned),
        origin,
        manifests: Vec::new(),
    };
    let (path, links, origin) = match source.kind {
        SourceKind::Piped => ("", &[][..], FileOrigin::Argument),
        SourceKind::Disk {
            path,
            links,
            origin,
        } => (path, links, origin),
        SourceKind::ResourceList => {
            let items = || source.stream.root(0).get("items").items();
            let packages = items().filter_map(|item| annotation(item, PACKAGE_PATH));
            let root = packages.min_by_key(|it| it.len()).unwrap_or_default();
            let items = items().enumerate().map(|(index, item)| {
                let file = match path_of_item(item, root) {
                    Some(path) => file(&path, Some(&path), &[], FileOrigin::InDirectory),
                    None => file("", None, &[], FileOrigin::Argument),
                };
                (file, at(0, Path::of("items").index(index)), item)
            });
            return items.collect();
        }
    };
    let documents = source.stream.roots().enumerate().map(|(document, root)| {
        let file = file(path, source.name, links, origin);
        (file, at(document, Path::default()), root)
    });
    documents.collect()
}

/// In a render, kpt gives an item's path from its own subpackage. This is from the `root` package.
fn path_of_item(item: Node, root: &str) -> Option<String> {
    let path = annotation(item, "internal.config.kubernetes.io/path")
        .or_else(|| annotation(item, "config.kubernetes.io/path"))?;
    let package = annotation(item, PACKAGE_PATH).unwrap_or_default();
    let package = package
        .strip_prefix(root)
        .unwrap_or(package)
        .replace('\\', "/");
    Some(paths::join(package.trim_start_matches('/'), path))
}

pub fn annotation<'a>(manifest: Node<'a>, key: &str) -> Option<&'a str> {
    let annotations = manifest.get("metadata").get("annotations");
    annotations.get(key).as_str()
}

/// Adds the manifest at `node`, or those in it if it has `items`: to kubectl that makes any kind a list.
fn unlist<'a>(
    origin: &DocumentPath,
    node: Node<'a>,
    typed_list: Option<(usize, &'a str, &'a str)>,
    into: &mut Vec<Manifest<'a>>,
) {
    let api_version = node
        .get("apiVersion")
        .as_str()
        .or(typed_list.map(|it| it.1));
    let kind = node.get("kind").as_str().or(typed_list.map(|it| it.2));
    let type_meta = api_version.zip(kind).filter(|_| node.is_mapping());
    let manifest = Manifest {
        origin: origin.clone(),
        node,
        type_meta,
        list: typed_list
            .filter(|it| Some(it.1) == api_version)
            .map(|it| it.0),
        file: 0,
    };
    if let Some((api_version, kind)) = type_meta
        && node.get("items").is_list()
    {
        let kind = kind.strip_suffix("List").unwrap_or_default();
        let typed_list = (!kind.is_empty()).then_some((into.len(), api_version, kind));
        // It is no object, but a migration of its items has to edit it.
        into.extend(typed_list.map(|_| Manifest {
            type_meta: None,
            ..manifest
        }));
        for (index, item) in node.get("items").items().enumerate() {
            let path = origin.path.key("items").index(index);
            unlist(&DocumentPath { path, ..*origin }, item, typed_list, into);
        }
    } else {
        into.push(manifest);
    }
}
