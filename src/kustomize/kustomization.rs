//! Finds the kustomizations among the input's files, and reads what they list.

use std::collections::{BTreeMap, HashMap, HashSet};

use typed_arena::Arena;

use super::config;
use super::field_source::PatchLayer;
use crate::k8s::ManifestId;
use crate::source::{FileId, Inventory, Manifest, Root, Tree, paths};
use crate::yaml::{Node, OwnedDocument, Stream};

pub use paths::KUSTOMIZATION_NAMES;

/// The lists of what a kustomization builds on, in the order in which kustomize loads them.
pub const RESOURCE_KEYS: [&str; 3] = ["resources", "bases", "components"];

const PATCH_KEYS: [&str; 4] = [
    "patchesStrategicMerge",
    "patches",
    "patchesJson6902",
    "paths",
];

/// Whether an entry that could be a path is YAML written inside the kustomization.
pub fn is_inline(entry: &str) -> bool {
    entry.contains(['\n', '{'])
}

/// The input's kustomizations by folder, and its files by path.
pub struct Kustomizations<'i, 'a> {
    pub inventory: &'i Inventory<'a>,
    tree: &'a Tree,
    /// Holds documents that are in no file, such as parsed inline patches.
    arena: &'a Arena<OwnedDocument>,
    by_folder: BTreeMap<&'i str, &'i Manifest<'a>>,
    files: HashMap<&'i str, FileId>,
}

impl<'i, 'a> Kustomizations<'i, 'a> {
    pub fn new(
        inventory: &'i Inventory<'a>,
        tree: &'a Tree,
        arena: &'a Arena<OwnedDocument>,
    ) -> Self {
        let (mut by_folder, mut files) = (BTreeMap::new(), HashMap::new());
        for (id, file) in inventory.files() {
            for path in file.links.iter().chain([&file.path]) {
                files.insert(path.as_str(), id);
                let (folder, name) = paths::split(path);
                if KUSTOMIZATION_NAMES.contains(&name) {
                    by_folder.extend(inventory.manifests_of(id).next().map(|it| (folder, it)));
                }
            }
        }
        Self {
            inventory,
            tree,
            arena,
            by_folder,
            files,
        }
    }

    pub fn in_folder(&'i self, folder: &str) -> Option<Kustomization<'i, 'a>> {
        let (folder, manifest) = self.by_folder.get_key_value(folder)?;
        Some(Kustomization {
            all: self,
            folder,
            manifest,
            node: manifest.object.node,
        })
    }

    /// The root's kustomization. A Flux or Argo CD object is one too, with its folder as the base.
    pub fn of_root(&'i self, root: &'i Root) -> Option<Kustomization<'i, 'a>> {
        let folder = root.folder.as_deref()?;
        let Some(file) = &root.deployed_by else {
            return self.in_folder(folder);
        };
        let mut manifests = self.inventory.manifests_of(self.file(&file.path)?);
        let manifest = manifests.nth(file.index)?;
        let node = manifest.object.node.at(&file.options);
        Some(Kustomization {
            all: self,
            folder,
            manifest,
            node,
        })
    }

    pub fn iter(&'i self) -> impl Iterator<Item = Kustomization<'i, 'a>> {
        self.by_folder.keys().filter_map(|it| self.in_folder(it))
    }

    pub fn file(&self, path: &str) -> Option<FileId> {
        self.files.get(path).copied()
    }

    /// The paths that a kustomization or a transformer lists as patches.
    pub fn patch_paths(&self) -> HashSet<String> {
        self.listed_paths(|node| PatchEntry::all_in(node).filter_map(|it| it.path).collect())
    }

    /// The paths that are the content of a generated ConfigMap or Secret.
    pub fn data_paths(&self) -> HashSet<String> {
        self.listed_paths(|node| {
            let lists =
                ["configMapGenerator", "secretGenerator"].map(|key| config::items(node, key));
            let generators = lists.into_iter().flatten().chain([node]);
            let entries = generators.flat_map(|it| config::strings(it, &["files", "envs"]));
            entries.filter_map(|it| it.splitn(2, '=').last()).collect()
        })
    }

    fn listed_paths(&self, entries: impl Fn(Node<'a>) -> Vec<&'a str>) -> HashSet<String> {
        let mut holders = Vec::new();
        for (&folder, manifest) in &self.by_folder {
            let node = manifest.object.node;
            let plugins = config::strings(node, &["generators", "transformers"]);
            let inline = plugins.flat_map(|it| self.parse(it));
            holders.extend(inline.chain([node]).map(|it| (folder, it)));
        }
        // A transformer's paths start at the kustomization that uses it, in some folder above.
        let manifests = self.inventory.manifests.iter();
        for builtin in manifests.filter(|it| is_builtin(it.object.node)) {
            let folders = paths::folders(&self.inventory[builtin.file].path);
            holders.extend(folders.map(|it| (it, builtin.object.node)));
        }
        let listed = holders
            .into_iter()
            .flat_map(|(folder, node)| entries(node).into_iter().map(|it| paths::join(folder, it)));
        listed.map(|it| self.tree.real_path(it)).collect()
    }

    /// The documents of a patch or a plugin that is written inside a string.
    fn parse(&self, text: &str) -> Vec<Node<'a>> {
        let stream = Stream::parse(text).ok();
        let roots = stream.iter().flat_map(Stream::roots);
        let documents = roots.filter_map(|it| OwnedDocument::new(&it));
        documents.map(|it| self.arena.alloc(it).root()).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Kustomization<'i, 'a> {
    pub(super) all: &'i Kustomizations<'i, 'a>,
    pub folder: &'i str,
    pub manifest: &'i Manifest<'a>,
    /// The mapping that has `patches` and the like.
    pub(super) node: Node<'a>,
}

impl<'i, 'a> Kustomization<'i, 'a> {
    pub fn get(self, key: &str) -> Node<'a> {
        config::get(self.node, key)
    }

    /// The paths of the resources, bases and components.
    pub fn resources(self) -> impl Iterator<Item = String> {
        let is_deployer = self
            .all
            .in_folder(self.folder)
            .is_none_or(|it| !std::ptr::eq(it.manifest, self.manifest));
        let base = is_deployer.then(|| self.folder.to_owned());
        base.into_iter().chain(self.paths(&RESOURCE_KEYS))
    }

    pub fn is_component(self) -> bool {
        self.get("kind").as_str() == Some("Component")
    }

    /// Whether a resource or a base is outside the kustomization's own folder.
    pub fn is_overlay(self) -> bool {
        let inside = paths::as_prefix(self.folder);
        let mut bases = self.paths(&["resources", "bases"]);
        bases.any(|base| !base.starts_with(&inside) || base.starts_with(".."))
    }

    /// The file at a path from the kustomization's folder, if that file is among the input's.
    pub(super) fn file(self, path: &str) -> Option<FileId> {
        self.all.file(&self.join(path))
    }

    /// The documents in the files that are listed under `key`.
    pub(super) fn listed_documents(
        self,
        key: &'static str,
    ) -> impl Iterator<Item = &'i Manifest<'a>> {
        let paths = self.get(key).items().filter_map(Node::as_str);
        paths.flat_map(move |path| self.documents(path))
    }

    /// The kustomization's own patch entries, and those of its transformers, each with its manifest.
    pub(super) fn patch_entries(self) -> impl Iterator<Item = (ManifestId, PatchEntry<'a>)> {
        let transformers = self.listed_documents("transformers");
        let transformers = transformers.filter(|it| is_builtin(it.object.node));
        let holders = transformers.map(|it| (it.object.manifest, it.object.node));
        let holders = [(self.manifest.object.manifest, self.node)]
            .into_iter()
            .chain(holders);
        holders.flat_map(|(holder, node)| PatchEntry::all_in(node).map(move |it| (holder, it)))
    }

    pub(super) fn patches(self, holder: ManifestId, entry: PatchEntry<'a>) -> Vec<PatchLayer<'a>> {
        let inline = |node| PatchLayer {
            node,
            manifest: holder,
            inline: Some(entry.inline),
        };
        if let Some(path) = entry.path {
            return self
                .documents(path)
                .map(|it| PatchLayer::of(&it.object))
                .collect();
        }
        // Flux once took a patch as YAML, and not as a string.
        let Some(text) = entry.inline.as_str() else {
            return vec![inline(entry.inline)];
        };
        self.all.parse(text).into_iter().map(inline).collect()
    }

    /// The replacements of the kustomization and of its transformers, each with its manifest.
    pub(super) fn replacements(self) -> impl Iterator<Item = (ManifestId, Node<'a>)> {
        let holders = [self.manifest]
            .into_iter()
            .chain(self.listed_documents("transformers"));
        let entries = holders.flat_map(|it| {
            config::items(it.object.node, "replacements").map(|entry| (it.object.manifest, entry))
        });
        let lists =
            entries.flat_map(
                move |(holder, entry)| match config::get(entry, "path").as_str() {
                    Some(path) => self
                        .documents(path)
                        .map(|it| (it.object.manifest, it.object.node))
                        .collect(),
                    None => vec![(holder, entry)],
                },
            );
        lists.flat_map(|(holder, list)| list.items().chain([list]).map(move |it| (holder, it)))
    }

    fn paths(self, keys: &'static [&str]) -> impl Iterator<Item = String> {
        config::strings(self.node, keys).map(move |entry| self.join(entry))
    }

    fn join(self, path: &str) -> String {
        self.all.tree.real_path(paths::join(self.folder, path))
    }

    pub(super) fn documents(
        self,
        path: &str,
    ) -> impl Iterator<Item = &'i Manifest<'a>> + use<'i, 'a> {
        let files = self.file(path).into_iter();
        files.flat_map(|file| self.all.inventory.manifests_of(file))
    }
}

/// One entry of `patches`, of its older spellings, or of a built-in patch transformer.
#[derive(Clone, Copy)]
pub struct PatchEntry<'a> {
    pub path: Option<&'a str>,
    pub inline: Node<'a>,
    /// Unset if the patch selects its object by its own kind and name.
    pub target: Node<'a>,
}

impl<'a> PatchEntry<'a> {
    fn all_in(node: Node<'a>) -> impl Iterator<Item = Self> + use<'a> {
        let entries = PATCH_KEYS
            .into_iter()
            .flat_map(move |key| config::items(node, key));
        entries
            .chain(is_builtin(node).then_some(node))
            .filter_map(move |entry| {
                let is_patch = entry.as_str().is_some_and(is_inline)
                    || (entry.get("metadata").exists() && !is_builtin(entry));
                let inline = ["patch", "jsonOp"]
                    .into_iter()
                    .map(|key| config::get(entry, key))
                    .find(|it| !it.is_unset());
                let inline = inline.or(is_patch.then_some(entry));
                let path = config::get(entry, "path")
                    .as_str()
                    .or(entry.as_str().filter(|_| !is_patch));
                let target = config::get(entry, "target");
                (path.is_some() || inline.is_some()).then_some(Self {
                    path,
                    inline: inline.unwrap_or(entry),
                    target,
                })
            })
    }
}

/// Whether the document configures one of kustomize's own transformers or generators.
pub(super) fn is_builtin(node: Node) -> bool {
    node.get("apiVersion").as_str() == Some("builtin")
}
