//! The kustomizations among the files, and what they list.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::config;
use crate::source::{Inventory, Manifest, paths};
use crate::yaml::Node;

/// The names under which kustomize looks for a kustomization.
pub const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The lists of what a kustomization builds on, in the order in which kustomize loads them.
pub const RESOURCE_KEYS: [&str; 3] = ["resources", "bases", "components"];

/// Whether an entry that could be a path is YAML written inside the kustomization.
pub fn is_inline(entry: &str) -> bool {
    entry.contains(['\n', '{'])
}

#[derive(Clone, Copy)]
pub struct Kustomization<'i, 'a> {
    pub folder: &'i str,
    pub manifest: &'i Manifest<'a>,
}

/// One entry of `patches` or of its older spellings.
#[derive(Clone, Copy)]
pub struct PatchEntry<'a> {
    pub path: Option<&'a str>,
    pub inline: Option<&'a str>,
    /// Unset if the patch names its own target.
    pub target: Node<'a>,
}

impl<'a> PatchEntry<'a> {
    /// Those of a kustomization or of a built-in transformer.
    pub fn all_in(node: Node<'a>) -> Vec<Self> {
        let keys = [
            "patchesStrategicMerge",
            "patches",
            "patchesJson6902",
            "paths",
        ];
        let entries = keys.into_iter().flat_map(|key| config::items(node, key));
        let own = is_transformer(node).then_some(node);
        entries.chain(own).filter_map(Self::new).collect()
    }

    fn new(entry: Node<'a>) -> Option<Self> {
        let inline = ["patch", "jsonOp"]
            .into_iter()
            .find_map(|key| config::get(entry, key).as_str());
        let (path, inline) = match entry.as_str() {
            Some(text) if is_inline(text) => (None, Some(text)),
            Some(text) => (Some(text), None),
            None => (config::get(entry, "path").as_str(), inline),
        };
        path.or(inline).map(|_| Self {
            path,
            inline,
            target: config::get(entry, "target"),
        })
    }
}

pub fn is_transformer(node: Node) -> bool {
    node.get("apiVersion").as_str() == Some("builtin")
}

impl<'a> Kustomization<'_, 'a> {
    pub fn get(&self, key: &str) -> Node<'a> {
        config::get(self.manifest.node, key)
    }

    /// The entries of a list of paths, as paths of files.
    pub fn paths(&self, key: &str) -> impl Iterator<Item = String> {
        let entries = self.get(key).items().filter_map(Node::as_str);
        entries.map(|entry| paths::join(self.folder, entry))
    }

    /// Its resources, then its components.
    pub fn parts(&self) -> impl Iterator<Item = String> {
        RESOURCE_KEYS.into_iter().flat_map(|key| self.paths(key))
    }

    pub fn is_component(&self) -> bool {
        self.get("kind").as_str() == Some("Component")
    }

    /// Whether it builds on something outside its own folder.
    pub fn is_overlay(&self) -> bool {
        let inside = paths::as_prefix(self.folder);
        let mut bases = self.paths("resources").chain(self.paths("bases"));
        bases.any(|base| !base.starts_with(&inside) || base.starts_with(".."))
    }
}

/// The files as kustomize finds its way through them.
pub struct Kustomizations<'i, 'a> {
    pub inventory: &'i Inventory<'a>,
    /// By folder.
    pub kustomizations: BTreeMap<&'i str, Kustomization<'i, 'a>>,
    by_path: HashMap<&'i str, usize>,
}

impl<'i, 'a> Kustomizations<'i, 'a> {
    pub fn new(inventory: &'i Inventory<'a>) -> Self {
        let (mut kustomizations, mut by_path) = (BTreeMap::new(), HashMap::new());
        for (index, file) in inventory.files.iter().enumerate() {
            for path in file.links.iter().chain([&file.path]) {
                by_path.insert(path.as_str(), index);
                let (folder, name) = paths::split(path);
                if KUSTOMIZATION_NAMES.contains(&name)
                    && let Some((_, manifest)) = inventory.manifests_of(index).next()
                {
                    kustomizations.insert(folder, Kustomization { folder, manifest });
                }
            }
        }
        Self {
            inventory,
            kustomizations,
            by_path,
        }
    }

    pub fn file(&self, path: &str) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// The paths that something lists as a patch.
    pub fn patch_paths(&self) -> HashSet<String> {
        let listed = |node| {
            PatchEntry::all_in(node)
                .into_iter()
                .filter_map(|it| it.path)
        };
        let mut found = HashSet::new();
        for Kustomization { folder, manifest } in self.kustomizations.values() {
            found.extend(listed(manifest.node).map(|path| paths::join(folder, path)));
        }
        // A transformer's paths start at the kustomization that uses it, in some folder above.
        for manifest in self
            .inventory
            .manifests
            .iter()
            .filter(|it| is_transformer(it.node))
        {
            for folder in paths::folders(&self.inventory.files[manifest.file].path) {
                found.extend(listed(manifest.node).map(|path| paths::join(folder, path)));
            }
        }
        found
    }
}
