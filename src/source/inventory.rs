//! Lists every manifest in the sources, and groups the manifests by file.
//!
//! A source is not always a file: kpt sends a whole package as one ResourceList, and each item has
//! an annotation with its path. A document is not always a manifest: a `List` holds several.

use std::collections::BTreeMap;
use std::ops::Index;

use super::parsed::{FileOrigin, Source, SourceId, SourceKind};
use super::paths;
use crate::k8s::{ManifestId, Object};
use crate::yaml::{Node, Path};

const PACKAGE_PATH: &str = "internal.config.kubernetes.io/package-path";

/// Where a manifest is written. This holds until the last stage, the only one that removes objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentPath {
    pub source: SourceId,
    pub document: usize,
    /// Empty unless the manifest is an item of a list.
    pub path: Path,
}

/// A YAML document or a list item. It may be an object, a patch, a kustomization or anything else.
#[derive(Clone, Debug)]
pub struct Manifest<'a> {
    pub location: DocumentPath,
    /// The manifest read as an object. The kind is empty if `apiVersion` or `kind` is missing.
    pub object: Object<'a>,
    pub used_as: ManifestType,
    /// The typed list around the manifest, such as a `DeploymentList`, if that has the same `apiVersion`.
    pub list: Option<ManifestId>,
    pub file: FileId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManifestType {
    /// An object that is applied to a cluster.
    Object,
    /// A file that a kustomization lists as a patch. It is never repaired by itself.
    Patch,
    /// A fragment that can only be a patch, though no kustomization lists it at present.
    UnlistedPatch,
    /// Local configuration, the content of a generated ConfigMap, or YAML that has nothing to do with Kubernetes.
    Other,
}

/// The position of a file among the inventory's, which are sorted by path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(usize);

#[derive(Debug)]
pub struct File<'a> {
    /// Empty for the one `File` that gathers all piped input.
    pub path: String,
    pub links: &'a [String],
    /// The name that messages use, or empty.
    pub name: String,
    pub origin: FileOrigin,
    pub manifests: Vec<ManifestId>,
}

#[derive(Debug)]
pub struct Inventory<'a> {
    pub sources: &'a [Source<'a>],
    /// In the order of the sources.
    pub manifests: Vec<Manifest<'a>>,
    files: Vec<File<'a>>,
}

impl<'a> Inventory<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        let documents = sources.iter().map(|it| it.stream.roots().len());
        let mut manifests = Vec::with_capacity(documents.sum());
        let mut files = BTreeMap::new();
        for (index, source) in sources.iter().enumerate() {
            for (file, location, node) in roots(SourceId(index), source) {
                let first = manifests.len();
                add_manifests(location, node, None, &mut manifests);
                let file = files.entry(file.path.clone()).or_insert(file);
                file.manifests
                    .extend((first..manifests.len()).map(ManifestId));
            }
        }
        let files: Vec<_> = files.into_values().collect();
        for (index, file) in files.iter().enumerate() {
            for manifest in &file.manifests {
                manifests[manifest.0].file = FileId(index);
            }
        }
        Self {
            sources,
            manifests,
            files,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &File<'a>)> {
        (0..).map(FileId).zip(&self.files)
    }

    /// The files at any depth in a folder.
    pub fn files_in(&self, folder: &str) -> impl Iterator<Item = FileId> {
        let prefix = paths::as_prefix(folder);
        let first = self.files.partition_point(|file| file.path < prefix);
        let files = (first..self.files.len()).map(FileId);
        files.take_while(move |file| self[*file].path.starts_with(&prefix))
    }

    pub fn manifests_of(&self, file: FileId) -> impl Iterator<Item = &Manifest<'a>> + Clone {
        self[file].manifests.iter().map(|id| &self[*id])
    }

    /// The objects in a file that are applied to a cluster.
    pub fn objects_of(&self, file: FileId) -> impl Iterator<Item = &Object<'a>> {
        let manifests = self
            .manifests_of(file)
            .filter(|it| it.used_as == ManifestType::Object);
        manifests.map(|it| &it.object)
    }

    /// Whether the user gave the manifest to be checked, and not a build or a file around the named ones.
    pub fn is_given(&self, manifest: &Manifest) -> bool {
        let is_built = matches!(
            self.sources[manifest.location.source].kind,
            SourceKind::Build { .. }
        );
        !is_built && self[manifest.file].origin != FileOrigin::Context
    }

    /// Whether a manifest has ytt's `#@` comments.
    pub fn is_ytt_template(&self, id: ManifestId) -> bool {
        let at = &self[id].location;
        if at.path.steps().is_empty() {
            let stream = &self.sources[at.source].stream;
            stream.ytt_comment(at.document).is_some()
        } else {
            self[id].object.node.has_ytt_comment()
        }
    }

    /// The name of a manifest's file. Piped sources share one [`File`], yet each may have a name.
    pub fn file_name(&self, id: ManifestId) -> Option<&str> {
        let name = self.sources[self[id].location.source].name;
        name.or(Some(&self[self[id].file].name))
            .filter(|it| !it.is_empty())
    }
}

impl<'a> Index<ManifestId> for Inventory<'a> {
    type Output = Manifest<'a>;

    fn index(&self, id: ManifestId) -> &Manifest<'a> {
        &self.manifests[id.0]
    }
}

impl<'a> Index<FileId> for Inventory<'a> {
    type Output = File<'a>;

    fn index(&self, id: FileId) -> &File<'a> {
        &self.files[id.0]
    }
}

/// Each document, or each item of a ResourceList, with the file that it is from.
fn roots<'a>(id: SourceId, source: &'a Source) -> Vec<(File<'a>, DocumentPath, Node<'a>)> {
    let at = |document, path| DocumentPath {
        source: id,
        document,
        path,
    };
    let file = |path: &str, name: &str, links, origin| File {
        path: path.to_owned(),
        links,
        name: name.to_owned(),
        origin,
        manifests: Vec::new(),
    };
    let (path, links, origin) = match source.kind {
        SourceKind::Piped => ("", &[][..], FileOrigin::Argument),
        // No file has this path, and it sorts after those that are absolute.
        SourceKind::Build { root, .. } => (&*format!("build {root}"), &[][..], FileOrigin::Context),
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
                    Some(path) => file(&path, &path, &[], FileOrigin::InDirectory),
                    None => file("", "", &[], FileOrigin::Argument),
                };
                (file, at(0, Path::of("items").index(index)), item)
            });
            return items.collect();
        }
    };
    let documents = source.stream.roots().enumerate().map(|(document, root)| {
        let file = file(path, source.name.unwrap_or_default(), links, origin);
        (file, at(document, Path::default()), root)
    });
    documents.collect()
}

/// The path of an item's file from the `root` package. kpt gives it from the item's own subpackage.
fn path_of_item(item: Node, root: &str) -> Option<String> {
    let path = annotation(item, "internal.config.kubernetes.io/path")
        .or_else(|| annotation(item, "config.kubernetes.io/path"))?;
    let package = annotation(item, PACKAGE_PATH).unwrap_or_default();
    let package = package.strip_prefix(root).unwrap_or(package);
    Some(paths::join(
        package.replace('\\', "/").trim_start_matches('/'),
        path,
    ))
}

pub fn annotation<'a>(manifest: Node<'a>, key: &str) -> Option<&'a str> {
    let annotations = manifest.get("metadata").get("annotations");
    annotations.get(key).as_str()
}

/// A list such as `DeploymentList`, whose items may leave out their `apiVersion` and `kind`.
#[derive(Clone, Copy)]
struct TypedList<'a> {
    id: ManifestId,
    api_version: &'a str,
    kind: &'a str,
}

/// Adds the manifest at `node`, or its `items`: to kubectl, that field makes any kind a list.
fn add_manifests<'a>(
    location: DocumentPath,
    node: Node<'a>,
    list: Option<TypedList<'a>>,
    into: &mut Vec<Manifest<'a>>,
) {
    let id = ManifestId(into.len());
    let api_version = node.get("apiVersion").as_str();
    let api_version = api_version.or(list.map(|it| it.api_version));
    let kind = node.get("kind").as_str().or(list.map(|it| it.kind));
    let type_meta = api_version.zip(kind).filter(|_| node.is_mapping());
    let same_version = list.filter(|it| Some(it.api_version) == api_version);
    let manifest = |location, (api_version, kind)| Manifest {
        location,
        object: Object::new(id, node, api_version, kind),
        used_as: ManifestType::Other,
        list: same_version.map(|it| it.id),
        file: FileId(0),
    };
    let Some((api_version, kind)) = type_meta.filter(|_| node.get("items").is_list()) else {
        return into.push(manifest(location, type_meta.unwrap_or_default()));
    };
    let kind = kind.strip_suffix("List").filter(|it| !it.is_empty());
    let list = kind.map(|kind| TypedList {
        id,
        api_version,
        kind,
    });
    // A typed list is not an object, but a migration of its items must edit its `apiVersion`.
    into.extend(list.map(|_| manifest(location.clone(), ("", ""))));
    for (index, item) in node.get("items").items().enumerate() {
        let path = location.path.key("items").index(index);
        add_manifests(DocumentPath { path, ..location }, item, list, into);
    }
}
