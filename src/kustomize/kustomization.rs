//! Finds the kustomizations among the input's files, and reads what they list.

use std::collections::{BTreeMap, HashMap, HashSet};

use typed_arena::Arena;

use super::config;
use super::merge::PatchLayer;
use crate::k8s::ManifestId;
use crate::source::{FileId, Inventory, Manifest, paths};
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
    /// Holds documents that are in no file, such as parsed inline patches.
    arena: &'a Arena<OwnedDocument>,
    by_folder: BTreeMap<&'i str, &'i Manifest<'a>>,
    files: HashMap<&'i str, FileId>,
}

impl<'i, 'a> Kustomizations<'i, 'a> {
    pub fn new(inventory: &'i Inventory<'a>, arena: &'a Arena<OwnedDocument>) -> Self {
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
        let kustomizations = self.by_folder.iter().map(|(folder, it)| (*folder, *it));
        // A transformer's paths start at the kustomization that uses it, in some folder above.
        let manifests = self.inventory.manifests.iter();
        let transformers = manifests.filter(|it| is_transformer(it.object.node));
        let transformers = transformers.flat_map(|transformer| {
            let folders = paths::folders(&self.inventory[transformer.file].path);
            folders.map(move |folder| (folder, transformer))
        });
        let listed = kustomizations
            .chain(transformers)
            .flat_map(|(folder, manifest)| {
                PatchEntry::all_in(manifest)
                    .filter_map(|entry| Some(paths::join(folder, entry.path?)))
            });
        listed.collect()
    }

    /// A patch that is in no file of its own, and so cannot be edited.
    pub(super) fn inline_patch(&self, value: &impl serde::Serialize) -> Option<PatchLayer<'a>> {
        Some(PatchLayer {
            node: self.arena.alloc(OwnedDocument::new(value)?).root(),
            manifest: None,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Kustomization<'i, 'a> {
    pub(super) all: &'i Kustomizations<'i, 'a>,
    pub folder: &'i str,
    pub manifest: &'i Manifest<'a>,
}

impl<'i, 'a> Kustomization<'i, 'a> {
    pub fn get(self, key: &str) -> Node<'a> {
        config::get(self.manifest.object.node, key)
    }

    /// The paths of the resources, bases and components.
    pub fn resources(self) -> impl Iterator<Item = String> {
        self.paths(&RESOURCE_KEYS)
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
        self.all.file(&paths::join(self.folder, path))
    }

    /// The documents in the files that are listed under `key`.
    pub(super) fn listed_documents(
        self,
        key: &'static str,
    ) -> impl Iterator<Item = &'i Manifest<'a>> {
        let paths = self.get(key).items().filter_map(Node::as_str);
        paths.flat_map(move |path| self.documents(path))
    }

    /// The kustomization's own patch entries, and those of its transformers.
    pub(super) fn patch_entries(self) -> impl Iterator<Item = PatchEntry<'a>> {
        let transformers = self.listed_documents("transformers");
        let transformers = transformers.filter(|it| is_transformer(it.object.node));
        let holders = [self.manifest].into_iter().chain(transformers);
        holders.flat_map(PatchEntry::all_in)
    }

    /// The patches of an entry, each with its own manifest or, if inline, the kustomization's.
    pub(super) fn patches(self, entry: PatchEntry<'a>) -> Vec<(PatchLayer<'a>, ManifestId)> {
        if let Some(text) = entry.inline {
            let stream = Stream::parse(text).ok();
            let roots = stream.iter().flat_map(Stream::roots);
            let patches = roots.filter_map(|root| self.all.inline_patch(&root));
            return patches
                .map(|it| (it, self.manifest.object.manifest))
                .collect();
        }
        let documents = entry.path.into_iter().flat_map(|path| self.documents(path));
        let patches = documents.map(|it| (PatchLayer::of(&it.object), it.object.manifest));
        patches.collect()
    }

    /// The replacements, whether written in the kustomization or in a file that it lists.
    pub(super) fn replacements(self) -> impl Iterator<Item = Node<'a>> {
        let lists = self.get("replacements").items().flat_map(move |entry| {
            match config::get(entry, "path").as_str() {
                Some(path) => self.documents(path).map(|it| it.object.node).collect(),
                None => vec![entry],
            }
        });
        lists.flat_map(|it| it.items().chain([it]))
    }

    fn paths(self, keys: &'static [&str]) -> impl Iterator<Item = String> {
        let entries = config::strings(self.manifest.object.node, keys);
        entries.map(move |entry| paths::join(self.folder, entry))
    }

    fn documents(self, path: &str) -> impl Iterator<Item = &'i Manifest<'a>> + use<'i, 'a> {
        let files = self.file(path).into_iter();
        files.flat_map(|file| self.all.inventory.manifests_of(file))
    }
}

/// One entry of `patches`, of its older spellings, or of a built-in patch transformer.
#[derive(Clone, Copy)]
pub struct PatchEntry<'a> {
    pub path: Option<&'a str>,
    pub inline: Option<&'a str>,
    /// Unset if the patch selects its object by its own kind and name.
    pub target: Node<'a>,
    /// The kustomization or transformer in which the entry is written.
    pub holder: ManifestId,
}

impl<'a> PatchEntry<'a> {
    fn all_in(holder: &Manifest<'a>) -> impl Iterator<Item = Self> + use<'a> {
        let (node, holder) = (holder.object.node, holder.object.manifest);
        let entries = PATCH_KEYS
            .into_iter()
            .flat_map(move |key| config::items(node, key));
        let entries = entries.chain(is_transformer(node).then_some(node));
        entries.filter_map(move |entry| {
            let text = |key| config::get(entry, key).as_str();
            let (path, inline) = match entry.as_str() {
                Some(text) if is_inline(text) => (None, Some(text)),
                Some(text) => (Some(text), None),
                None => (text("path"), text("patch").or_else(|| text("jsonOp"))),
            };
            let target = config::get(entry, "target");
            path.or(inline).map(|_| Self {
                path,
                inline,
                target,
                holder,
            })
        })
    }
}

fn is_transformer(node: Node) -> bool {
    node.get("apiVersion").as_str() == Some("builtin")
}
