//! Works out the objects of each root, and the files that each object is built from.
//!
//! If kustomize or Helm has built the root, its objects are the ones that were printed. Otherwise
//! they are the objects as written, with CRDs and webhook configurations merged with their patches.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use typed_arena::Arena;

use super::unresolved::UnresolvedPatch;
use crate::blocker::PatchCommand;
use crate::k8s::{ManifestId, Object, ObjectId, PodTemplate, UnbuiltChanges};
use crate::kustomize::{
    Build, BuiltResource, Kustomization, Kustomizations, MergedValue, PastLimit, PatchLayer,
    Transform,
};
use crate::source::{Inventory, Manifest, Origin, Root, SourceKind, Tree, paths};
use crate::text::shell_path;
use crate::yaml::OwnedDocument;

#[derive(Default)]
pub(super) struct Builds<'a> {
    pub all: Vec<BuildObjects<'a>>,
    /// Their ids follow those of the objects as written, of which each manifest is one.
    pub objects: Vec<BuiltObject<'a>>,
    /// By the manifest of the object that they may select.
    pub transforms: HashMap<ManifestId, Vec<Selection<'a>>>,
    /// For each object, the position of the first build that has it.
    pub first_build: HashMap<ObjectId, usize>,
    pub unresolved: Vec<UnresolvedPatch>,
    pub unbuilt: UnbuiltChanges,
    /// If this is set, the other fields are incomplete.
    pub past_limit: Option<PastLimit>,
    pub kustomization_folders: HashSet<String>,
    /// Overlays often patch an object alike, and then they share one merged object.
    merged: HashMap<Vec<String>, ObjectId>,
}

/// One root, or one overlay or component that a root lists.
#[derive(Default)]
pub(super) struct BuildObjects<'a> {
    /// Set if a real build gave the objects.
    pub root: Option<&'a Root>,
    pub folder: String,
    pub patch_command: Option<PatchCommand>,
    pub objects: Vec<ObjectId>,
    /// The manifests that it loads, including those of objects that a patch then deletes.
    pub loaded: HashSet<ManifestId>,
    /// Whether it is deployed apart from the files around its folder.
    pub is_separate: bool,
    /// Whether the folder is an overlay's or a component's, whose files are of no use to others.
    pub owns_folder: bool,
}

/// An object as a root builds it.
pub(super) struct BuiltObject<'a> {
    pub object: Object<'a>,
    /// The object as written, then its patches. Empty if it is not from a manifest on disk.
    pub layers: Vec<PatchLayer<'a>>,
    /// Its place in the output of kustomize or Helm. `None` if the model has merged it.
    pub printed: Option<ManifestId>,
}

/// A transform that may select an object in one build.
pub(super) struct Selection<'a> {
    pub transform: Arc<Transform<'a>>,
    pub build: usize,
    /// `None` if the build deletes the object.
    pub object: Option<ObjectId>,
}

impl<'a> Builds<'a> {
    pub fn new(
        kustomizations: &Kustomizations<'_, 'a>,
        tree: &'a Tree,
        arena: &'a Arena<OwnedDocument>,
    ) -> Self {
        Self::try_new(kustomizations, tree, arena).unwrap_or_else(|limit| Self {
            past_limit: Some(limit),
            ..Self::default()
        })
    }

    fn try_new(
        kustomizations: &Kustomizations<'_, 'a>,
        tree: &'a Tree,
        arena: &'a Arena<OwnedDocument>,
    ) -> Result<Self, PastLimit> {
        let inventory = kustomizations.inventory;
        let mut builds = Self {
            kustomization_folders: kustomizations.iter().map(|it| it.folder.into()).collect(),
            ..Self::default()
        };
        let mut printed = inventory
            .manifests
            .iter()
            .filter_map(|it| Some((origin(inventory, it)?.0, it)))
            .into_group_map();
        let mut unbuilt = Vec::new();
        for (index, root) in tree.roots.iter().enumerate() {
            let at = kustomizations.of_root(root);
            if root.is_built {
                let build = at.map(Build::with_every_patch).transpose()?;
                builds.add_real(
                    kustomizations,
                    root,
                    build.unwrap_or_default(),
                    &printed.remove(&index).unwrap_or_default(),
                );
            } else if root.deployed_by.is_some() {
                unbuilt.extend(at.map(|at| (at, root.patch_command.clone())));
            }
        }

        let deployers = tree.roots.iter().filter(|it| it.deployed_by.is_some());
        let listing = kustomizations
            .iter()
            .chain(deployers.filter_map(|it| kustomizations.of_root(it)));
        let listed: HashSet<_> = listing.flat_map(Kustomization::resources).collect();
        let real = || builds.all.iter();
        let covered: HashSet<_> = real().flat_map(|it| &it.loaded).copied().collect();
        let real_folders: HashSet<_> = real()
            .filter(|it| it.root.is_some_and(|it| it.deployed_by.is_none()))
            .map(|it| it.folder.clone())
            .collect();
        for (at, patch_command) in unbuilt {
            builds.add_modelled(
                inventory,
                at,
                Build::without_repeats(at)?,
                None,
                patch_command,
                arena,
            );
        }
        for at in kustomizations
            .iter()
            .filter(|it| !real_folders.contains(it.folder))
        {
            let is_listed = listed.contains(at.folder);
            if is_listed && !is_separate(at) {
                continue;
            }
            let mut build = Build::without_repeats(at)?;
            let is_covered = build
                .resources
                .iter()
                .all(|it| covered.contains(&it.object.manifest));
            // A component, or an overlay that a real build includes, is only a part of other builds.
            if is_listed && (at.is_component() || (is_covered && !covered.is_empty())) {
                build = Build::default();
            }
            let file = inventory
                .file_name(at.manifest.object.manifest)
                .unwrap_or_default();
            let folder = shell_path(paths::split(file).0);
            let command = format!("kustomize build {folder}");
            let patch_command = PatchCommand::with_arguments(folder);
            builds.add_modelled(
                inventory,
                at,
                build,
                Some(&command),
                Some(patch_command),
                arena,
            );
        }
        // If several builds have the same unresolved patch, any one of them will show its result.
        builds.unresolved.sort();
        builds
            .unresolved
            .dedup_by(|a, b| (a.manifest, &a.reason) == (b.manifest, &b.reason));
        Ok(builds)
    }

    /// `printed` are the manifests in the root's output.
    fn add_real(
        &mut self,
        kustomizations: &Kustomizations<'_, 'a>,
        root: &'a Root,
        build: Build<'_, 'a>,
        printed: &[&Manifest<'a>],
    ) {
        let inventory = kustomizations.inventory;
        let by_file = (0..build.resources.len()).into_group_map_by(|it| {
            let object = build.resources[*it].object;
            (inventory[object.manifest].file, &object.gvk.kind)
        });
        let mut ids = vec![None; build.resources.len()];
        let mut objects = Vec::new();
        for manifest in printed.iter().filter(|it| it.object.is_deployed()) {
            let (own, id) = (&manifest.object, self.next_id(inventory));
            let file = match origin(inventory, manifest) {
                Some((_, Origin::File(path))) => kustomizations.file(path),
                // A file in a chart's `crds/` folder is a plain manifest, and is checked as one.
                Some((_, Origin::Chart(path))) if kustomizations.file(path).is_some() => continue,
                _ => None,
            };
            let candidates = file.and_then(|it| by_file.get(&(it, &own.gvk.kind)));
            let candidates = candidates
                .into_iter()
                .flatten()
                .copied()
                .filter(|it| ids[*it].is_none());
            let source = candidates
                .rev()
                .max_by_key(|it| likeness(&build.resources[*it], own));
            let (mut base, mut layers) = (own, Vec::new());
            if let Some(index) = source {
                let resource = &build.resources[index];
                ids[index] = Some(id);
                base = resource.object;
                layers.push(PatchLayer::of(base));
                layers.extend(resource.selected_by().filter_map(|it| it.patch));
            }
            let (object, printed) = (base.built_as(id, own.node), Some(own.manifest));
            self.objects.push(BuiltObject {
                object,
                layers,
                printed,
            });
            objects.push(id);
        }
        let folder = root.folder.clone().unwrap_or_else(|| root.name.clone());
        let is_outside = |it: &BuiltResource| {
            !inventory[inventory[it.object.manifest].file]
                .path
                .starts_with(&paths::as_prefix(&folder))
        };
        let owns_folder = kustomizations.in_folder(&folder).is_some_and(is_separate);
        let summary = BuildObjects {
            root: Some(root),
            patch_command: root.patch_command.clone(),
            objects,
            loaded: build
                .resources
                .iter()
                .map(|it| it.object.manifest)
                .collect(),
            is_separate: !root.is_named || owns_folder || build.resources.iter().any(is_outside),
            owns_folder,
            folder,
        };
        self.add(summary, build, &ids);
    }

    fn add_modelled(
        &mut self,
        inventory: &Inventory<'a>,
        at: Kustomization<'_, 'a>,
        build: Build<'_, 'a>,
        command: Option<&str>,
        patch_command: Option<PatchCommand>,
        arena: &'a Arena<OwnedDocument>,
    ) {
        let ids = build
            .resources
            .iter()
            .map(|it| self.merge(inventory, it, arena))
            .collect_vec();
        let unresolved = UnresolvedPatch::all_in(&build, inventory, command);
        let is_merged = |id: &ObjectId| id.0 >= inventory.manifests.len();
        let owns_folder = is_separate(at);
        let is_separate =
            owns_folder || !unresolved.is_empty() || ids.iter().flatten().any(is_merged);
        let kept = build
            .resources
            .iter()
            .zip(&ids)
            .filter(|(_, id)| id.is_some() && is_separate);
        let summary = BuildObjects {
            root: None,
            folder: at.folder.to_owned(),
            patch_command,
            objects: ids.iter().flatten().copied().collect(),
            loaded: kept.map(|(it, _)| it.object.manifest).collect(),
            is_separate,
            owns_folder,
        };
        self.unresolved.extend(unresolved);
        for (resource, id) in build.resources.iter().zip(&ids) {
            self.add_unbuilt_changes(resource, id.unwrap_or(resource.object.id));
        }
        self.add(summary, build, &ids);
    }

    fn add_unbuilt_changes(&mut self, resource: &BuiltResource, id: ObjectId) {
        let (unbuilt, old_name) = (&mut self.unbuilt, resource.object.name);
        let new_name = resource.names.last().filter(|it| *it != old_name);
        unbuilt.final_names.extend(new_name.cloned());
        for transform in resource.selected_by() {
            if transform.images.is_empty() {
                unbuilt.changed_objects.insert(id);
            } else if !PodTemplate::all_in(resource.object).is_empty() {
                let renames = transform.images.iter().filter(|it| it.has_new_name);
                let names = renames.map(|it| (id, it.name.to_owned()));
                unbuilt.renamed_images.extend(names);
            }
        }
    }

    /// `ids` has the object that each of the build's resources became.
    fn add(&mut self, summary: BuildObjects<'a>, build: Build<'_, 'a>, ids: &[Option<ObjectId>]) {
        let index = self.all.len();
        for (resource, &object) in build.resources.into_iter().zip(ids) {
            let selections = resource.transforms.into_iter().map(|transform| Selection {
                transform,
                build: index,
                object,
            });
            self.transforms
                .entry(resource.object.manifest)
                .or_default()
                .extend(selections);
        }
        for id in &summary.objects {
            self.first_build.entry(*id).or_insert(index);
        }
        self.all.push(summary);
    }

    /// The object that the model makes of a resource. `None` if a patch deletes it.
    fn merge(
        &mut self,
        inventory: &Inventory,
        resource: &BuiltResource<'_, 'a>,
        arena: &'a Arena<OwnedDocument>,
    ) -> Option<ObjectId> {
        let layers = resource.merged_layers(arena)?;
        if layers.len() == 1 {
            return Some(resource.object.id);
        }
        let key = |it: &PatchLayer| match it.inline {
            Some(_) => it.node.to_value().to_string(),
            None => it.manifest.0.to_string(),
        };
        let key = layers.iter().map(key).collect_vec();
        if let Some(id) = self.merged.get(&key) {
            return Some(*id);
        }
        let Some(merged) = OwnedDocument::new(&MergedValue::new(layers.iter().map(|it| it.node)))
        else {
            return Some(resource.object.id);
        };
        let id = self.next_id(inventory);
        // A patch with a `target` may have any type and name, and changes neither in its object.
        let object = resource.object.with_node(id, arena.alloc(merged).root());
        self.objects.push(BuiltObject {
            object,
            layers,
            printed: None,
        });
        self.merged.insert(key, id);
        Some(id)
    }

    fn next_id(&self, inventory: &Inventory) -> ObjectId {
        ObjectId(inventory.manifests.len() + self.objects.len())
    }
}

/// For a manifest that kustomize or Helm printed, the position of its root and where it came from.
pub(super) fn origin<'a>(
    inventory: &Inventory<'a>,
    manifest: &Manifest,
) -> Option<(usize, &'a Origin)> {
    match inventory.sources[manifest.location.source].kind {
        SourceKind::Build { root, origins } => {
            Some((root, origins.get(manifest.location.document)?))
        }
        _ => None,
    }
}

fn is_separate(kustomization: Kustomization) -> bool {
    kustomization.is_overlay() || kustomization.is_component()
}

/// How likely it is that `printed` was built from a resource of the same file and kind.
fn likeness(resource: &BuiltResource, printed: &Object) -> (bool, bool, usize) {
    let written = resource.object.name;
    (
        resource.names.last().is_some_and(|it| it == printed.name),
        resource.namespace.as_deref() == printed.namespace,
        if printed.name.contains(written) {
            written.len()
        } else {
            0
        },
    )
}
