//! Reads the sources into objects, and merges each CRD or webhook configuration with its patches.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use typed_arena::Arena;

use super::environment::{self, EnvironmentMembers};
use super::manifest_type;
use crate::k8s::{Environment, ManifestId, Object, ObjectId};
use crate::kustomize::{
    BuiltResource, Kustomizations, MergedValue, PatchLayer, TransformIndex, UnmergedChange,
    UnresolvedReason,
};
use crate::source::{Inventory, Source};
use crate::yaml::OwnedDocument;

/// The input as it stands between two edits.
pub struct Input<'a> {
    pub inventory: Inventory<'a>,
    pub(super) builds: Builds<'a>,
    pub(super) transforms: TransformIndex<'a>,
}

/// What the kustomizations and folders make of the manifests.
#[derive(Default)]
pub(super) struct Builds<'a> {
    /// Their ids follow those of the unpatched objects, of which each manifest is one.
    pub patched: Vec<Patched<'a>>,
    /// The own objects and the context objects of each environment.
    environments: Vec<(Vec<ObjectId>, HashSet<ObjectId>)>,
    /// For each object that is built, the root kustomization of the first build that has it.
    pub roots: HashMap<ObjectId, ManifestId>,
    unresolved: Vec<UnresolvedPatch>,
    /// Overlays often patch an object alike, and then they share one merged object.
    by_patches: HashMap<(ManifestId, Vec<String>, Vec<UnmergedChange>), ObjectId>,
}

/// An object merged with its kustomize patches.
pub(super) struct Patched<'a> {
    object: Object<'a>,
    /// The object as written, then its patches.
    pub layers: Vec<PatchLayer<'a>>,
    pub unmerged_changes: Vec<UnmergedChange>,
}

/// A patch whose result only `kustomize build` can show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnresolvedPatch {
    /// The manifest at which to report it.
    pub manifest: ManifestId,
    pub reason: UnresolvedReason,
    /// The kustomization to build.
    pub root: ManifestId,
}

/// The paths that the sources list as kustomize patches.
pub fn patch_paths(sources: &[Source]) -> HashSet<String> {
    Kustomizations::new(&Inventory::new(sources), &Arena::new()).patch_paths()
}

impl<'a> Input<'a> {
    /// `arena` holds the merged objects, which are in no source.
    pub fn read(sources: &'a [Source], arena: &'a Arena<OwnedDocument>) -> Self {
        let mut inventory = Inventory::new(sources);
        manifest_type::assign(&mut inventory, arena);
        let kustomizations = Kustomizations::new(&inventory, arena);
        let mut transforms = TransformIndex::new(&inventory);
        let mut builds = Builds::default();
        for members in environment::all(&kustomizations, &mut transforms) {
            builds.add_environment(members, inventory.manifests.len(), arena);
        }
        // If several builds have the same unresolved patch, any one of them will show its result.
        builds.unresolved.sort();
        builds
            .unresolved
            .dedup_by(|a, b| (a.manifest, &a.reason) == (b.manifest, &b.reason));
        Self {
            inventory,
            builds,
            transforms,
        }
    }

    pub fn environments(&'a self) -> Vec<Environment<'a>> {
        let members = self.builds.environments.iter().enumerate();
        let environments = members.map(|(index, (own, context))| {
            let ids = own.iter().chain(context).sorted_unstable().dedup();
            let objects = ids.map(|id| self.object(*id)).collect();
            Environment::new(index, objects, context.clone())
        });
        environments.collect()
    }

    /// Each object that is checked in some environment, once.
    pub fn objects(&'a self) -> Vec<&'a Object<'a>> {
        let ids = self.builds.environments.iter().flat_map(|(own, _)| own);
        ids.sorted_unstable()
            .dedup()
            .map(|id| self.object(*id))
            .collect()
    }

    /// A manifest as an unpatched object, if it has an `apiVersion` and a `kind`.
    pub fn written_object(&self, manifest: ManifestId) -> Option<&Object<'a>> {
        Some(&self.inventory[manifest].object).filter(|it| !it.gvk.kind.is_empty())
    }

    pub fn unresolved_patches(&self) -> &[UnresolvedPatch] {
        &self.builds.unresolved
    }

    pub(super) fn patched(&self, id: ObjectId) -> Option<&Patched<'a>> {
        self.builds
            .patched
            .get(id.0.checked_sub(self.inventory.manifests.len())?)
    }

    fn object(&self, id: ObjectId) -> &Object<'a> {
        let patched = self.patched(id).map(|it| &it.object);
        patched.unwrap_or_else(|| &self.inventory[ManifestId(id.0)].object)
    }
}

impl<'a> Builds<'a> {
    fn add_environment(
        &mut self,
        members: EnvironmentMembers<'_, 'a>,
        manifests: usize,
        arena: &'a Arena<OwnedDocument>,
    ) {
        let mut own = members.own_objects.iter().map(|it| it.id).collect_vec();
        if let Some((root, build)) = members.build {
            let unresolved = |(manifest, reason)| UnresolvedPatch {
                manifest,
                reason,
                root,
            };
            self.unresolved
                .extend(build.unresolved.into_iter().map(unresolved));
            for resource in build.resources {
                for change in resource
                    .unmerged_changes
                    .iter()
                    .filter(|it| it.writes_webhook_field())
                {
                    let reason = UnresolvedReason::UnmergedChange(change.file);
                    self.unresolved
                        .push(unresolved((resource.object.manifest, reason)));
                }
                let unpatched = resource.object.id;
                let id = self.merge(resource, manifests, arena).unwrap_or(unpatched);
                self.roots.entry(id).or_insert(root);
                own.push(id);
            }
        }
        let context = members.context_objects.iter().map(|it| it.id).collect();
        self.environments.push((own, context));
    }

    /// The id of the merged object, or `None` if the resource has no patches.
    fn merge(
        &mut self,
        resource: BuiltResource<'_, 'a>,
        manifests: usize,
        arena: &'a Arena<OwnedDocument>,
    ) -> Option<ObjectId> {
        if !resource.is_patched() {
            return None;
        }
        let patches = resource.patches.iter().map(|patch| match patch.manifest {
            Some(id) => id.0.to_string(),
            None => patch.node.to_value().to_string(),
        });
        let (base, unmerged_changes) = (resource.object, resource.unmerged_changes);
        let key = (base.manifest, patches.collect(), unmerged_changes.clone());
        if let Some(id) = self.by_patches.get(&key) {
            return Some(*id);
        }
        let layers = [vec![PatchLayer::of(base)], resource.patches].concat();
        let merged = arena.alloc(OwnedDocument::new(&MergedValue::new(&layers))?);
        let id = ObjectId(manifests + self.patched.len());
        let object = base.with_node(id, merged.root());
        self.patched.push(Patched {
            object,
            layers,
            unmerged_changes,
        });
        self.by_patches.insert(key, id);
        Some(id)
    }
}
