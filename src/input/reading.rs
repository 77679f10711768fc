//! The input as one stage reads it.

use std::collections::{BTreeMap, HashMap, HashSet};

use kube_core::GroupVersionKind;
use typed_arena::Arena;

use super::environment::{EnvironmentMembers, environments};
use super::manifest_type;
use crate::k8s::{Environment, Object, ObjectId, Precondition};
use crate::kustomize::{
    BuiltResource, Conflict, FieldSource, Kustomizations, Kustomize, MergedValue, PatchLayer,
    TransformIndex, UnmergedChange, UnresolvedReason,
};
use crate::source::{Inventory, Manifest, ManifestType, Source, paths};
use crate::yaml::{Edit, OwnedDocument, Path};

pub struct Input<'a> {
    inventory: Inventory<'a>,
    types: Vec<ManifestType>,
    /// By id: one for each manifest, then each patched object as a build has it.
    objects: Vec<Object<'a>>,
    patched: HashMap<ObjectId, Patched<'a>>,
    /// The residents and the guests of each environment.
    environments: Vec<(Vec<ObjectId>, HashSet<ObjectId>)>,
    /// For an object that is built, the folder of the first build that has it.
    builds: HashMap<ObjectId, String>,
    transform_index: TransformIndex<'a>,
    /// The patches whose result cannot be known from the files.
    pub unresolved_patches: Vec<UnresolvedPatch>,
}

struct Patched<'a> {
    /// The object as written, then its patches.
    layers: Vec<PatchLayer<'a>>,
    base: usize,
    unmerged_changes: Vec<UnmergedChange>,
}

/// A field of a manifest, by the manifest's index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ManifestField {
    pub manifest: usize,
    pub path: Path,
}

/// Something that only `kustomize build` can settle.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnresolvedPatch {
    pub manifest: usize,
    pub reason: UnresolvedReason,
    /// The folder to build.
    pub folder: String,
}

/// How many files are of each use.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputCounts {
    /// Those with objects, or with patches that were read together with their objects.
    pub manifests: usize,
    /// Those with other patches.
    pub patches: usize,
    pub objects: usize,
    /// The objects among those that only configure kustomize or this program.
    pub configs: usize,
}

/// The paths that the sources list as kustomize patches.
pub fn patch_paths(sources: &[Source]) -> HashSet<String> {
    Kustomizations::new(&Inventory::new(sources)).patch_paths()
}

impl<'a> Input<'a> {
    /// Patched objects are in no source, and are kept in `arena`.
    pub fn read(sources: &'a [Source], arena: &'a Arena<OwnedDocument>) -> Self {
        let inventory = Inventory::new(sources);
        let objects = manifest_type::objects(&inventory.manifests);
        let tree = Kustomizations::new(&inventory);
        let types = manifest_type::types(&tree, &objects);
        let kustomize = Kustomize {
            tree: &tree,
            objects: &objects,
            types: &types,
            arena,
        };
        let mut transforms = Vec::new();
        let environments = environments(&kustomize, &mut transforms);
        let mut input = Self {
            transform_index: TransformIndex::new(transforms, &inventory, &objects),
            inventory,
            types,
            objects,
            patched: HashMap::new(),
            environments: Vec::new(),
            builds: HashMap::new(),
            unresolved_patches: Vec::new(),
        };
        let mut merged = HashMap::new();
        for environment in environments {
            input.settle(environment, &mut merged, arena);
        }
        // Of the builds that meet one doubt, any will do to settle it.
        input.unresolved_patches.sort();
        input
            .unresolved_patches
            .dedup_by(|a, b| (a.manifest, &a.reason) == (b.manifest, &b.reason));
        input
    }

    /// `merged` has the patched objects so far, as overlays often differ only in other objects.
    fn settle(
        &mut self,
        environment: EnvironmentMembers<'a>,
        merged: &mut HashMap<(usize, Vec<String>, Vec<UnmergedChange>), ObjectId>,
        arena: &'a Arena<OwnedDocument>,
    ) {
        let folder = environment.kustomization.and_then(|it| self.file_name(it));
        let folder = paths::split(folder.unwrap_or_default()).0.to_owned();
        let unresolved = |manifest, reason| UnresolvedPatch {
            manifest,
            reason,
            folder: folder.clone(),
        };
        for (manifest, reason) in environment.build.unresolved_patches {
            self.unresolved_patches.push(unresolved(manifest, reason));
        }

        let mut own_objects: Vec<_> = environment.own_objects.into_iter().map(ObjectId).collect();
        for resource in environment.build.parts {
            for change in resource
                .unmerged_changes
                .iter()
                .filter(|it| it.is_decisive())
            {
                let file = self.inventory.files[change.file].name.clone();
                self.unresolved_patches.push(unresolved(
                    resource.manifest,
                    UnresolvedReason::Change(file.unwrap_or_default()),
                ));
            }
            let id = if resource.is_patched() {
                let texts = resource.patches.iter().map(|it| match it.manifest {
                    Some(index) => index.to_string(),
                    None => it.node.to_value().to_string(),
                });
                let key = (
                    resource.manifest,
                    texts.collect(),
                    resource.unmerged_changes.clone(),
                );
                *merged
                    .entry(key)
                    .or_insert_with(|| self.merge(resource, arena))
            } else {
                ObjectId(resource.manifest)
            };
            self.builds.entry(id).or_insert_with(|| folder.clone());
            own_objects.push(id);
        }
        let context_objects = environment
            .context_objects
            .into_iter()
            .map(ObjectId)
            .collect();
        self.environments.push((own_objects, context_objects));
    }

    fn merge(&mut self, resource: BuiltResource<'a>, arena: &'a Arena<OwnedDocument>) -> ObjectId {
        let written = &self.objects[resource.manifest];
        let base = PatchLayer {
            node: written.node,
            manifest: Some(resource.manifest),
        };
        let layers: Vec<_> = [base].into_iter().chain(resource.patches).collect();
        let Some(merged) = OwnedDocument::new(&MergedValue::new(&layers)) else {
            return written.id;
        };
        let id = ObjectId(self.objects.len());
        // A patch with a `target` may give any name and kind, and changes neither.
        self.objects
            .push(written.with_node(id, arena.alloc(merged).root()));
        let patched = Patched {
            layers,
            base: resource.manifest,
            unmerged_changes: resource.unmerged_changes,
        };
        self.patched.insert(id, patched);
        id
    }

    pub fn environments(&'a self) -> Vec<Environment<'a>> {
        let environments = self
            .environments
            .iter()
            .map(|(own_objects, context_objects)| {
                let mut ids: Vec<_> = own_objects.iter().chain(context_objects).collect();
                ids.sort_unstable();
                ids.dedup();
                let objects = ids.into_iter().map(|id| &self.objects[id.0]);
                Environment::new(objects.collect(), context_objects.clone())
            });
        environments.collect()
    }

    /// Each object that some environment answers for, once.
    pub fn objects(&'a self) -> Vec<&'a Object<'a>> {
        let ids = self
            .environments
            .iter()
            .flat_map(|(own_objects, _)| own_objects);
        let objects: BTreeMap<_, _> = ids.map(|id| (id, &self.objects[id.0])).collect();
        objects.into_values().collect()
    }

    pub fn manifest(&self, index: usize) -> &Manifest<'a> {
        &self.inventory.manifests[index]
    }

    /// A manifest as an object, if it says what it is.
    pub fn written(&self, manifest: usize) -> Option<&Object<'a>> {
        self.manifest(manifest)
            .type_meta
            .map(|_| &self.objects[manifest])
    }

    pub fn file_name(&self, manifest: usize) -> Option<&str> {
        let Manifest { origin, file, .. } = self.manifest(manifest);
        self.inventory.names[origin.source].or(self.inventory.files[*file].name.as_deref())
    }

    /// The manifests that an object is made of.
    pub fn manifests_of(&self, object: &Object) -> Vec<usize> {
        match self.patched.get(&object.id) {
            Some(patched) => patched.layers.iter().filter_map(|it| it.manifest).collect(),
            None => vec![object.id.0],
        }
    }

    /// Where a field is written, or would be. With `beside`, that is no lower than the patch that
    /// has that other field.
    pub fn site(&self, object: &Object, path: &Path, beside: Option<&Path>) -> ManifestField {
        let Some(patched) = self.patched.get(&object.id) else {
            return ManifestField::new(object.id.0, path);
        };
        match patched.field_source(path, beside) {
            Some(field_source) => ManifestField::new(field_source.manifest, &field_source.path),
            None => ManifestField::new(patched.base, path),
        }
    }

    /// An edit of an object as an edit of the manifest that holds the field, or why there is none.
    pub fn route(
        &self,
        object: &Object,
        edit: &Edit,
        beside: Option<&Path>,
    ) -> Result<(usize, Edit), String> {
        let Some(patched) = self.patched.get(&object.id) else {
            return Ok((object.id.0, edit.clone()));
        };
        if let Some(change) = patched
            .unmerged_changes
            .iter()
            .find(|it| it.covers(&edit.path))
        {
            let file = self.inventory.files[change.file].name.as_deref();
            return Err(format!(
                "{} changes this field too",
                file.unwrap_or_default()
            ));
        }
        let field_source = patched.field_source(&edit.path, beside);
        let field_source = field_source.ok_or("a patch inside a kustomization holds this field")?;
        let edit = if edit.is_removal() && field_source.hides {
            // In a patch, null deletes what the object and the patches below say.
            Edit::set(field_source.path, ())
        } else {
            edit.at(field_source.path)
        };
        Ok((field_source.manifest, edit))
    }

    /// What the kustomizations mean for a repair that rests on `preconditions`, or changes the type:
    /// the reason against it as a clause, or perhaps a caveat.
    pub fn check_preconditions(
        &self,
        object: &Object,
        new_type: Option<&GroupVersionKind>,
        preconditions: &[Precondition],
    ) -> Result<Option<String>, String> {
        let Some((file, conflict)) = self
            .transform_index
            .conflict(object, new_type, preconditions)
        else {
            return Ok(None);
        };
        let file = self.inventory.files[file]
            .name
            .as_deref()
            .unwrap_or_default();
        match conflict {
            Conflict::Blocks(objection) => Err(format!("{file} {objection}")),
            Conflict::Warns(caveat) => Ok(Some(format!("{file} {caveat}."))),
        }
    }

    /// The edits that give an object a new version, wherever it is said.
    pub fn retype(&self, object: &Object, to: &GroupVersionKind) -> Vec<(usize, Edit)> {
        let edit = Edit::set(Path::of("apiVersion"), to.api_version());
        let manifests = self.transform_index.of(object, &self.inventory).into_iter();
        manifests.map(|it| (it, edit.clone())).collect()
    }

    /// How many objects must change their version for that of a patch or a list to change.
    pub fn dependants(&self, manifest: usize) -> usize {
        self.transform_index.count(manifest)
    }

    /// The folder of a build that has the object, if any does.
    pub fn build_of(&self, object: &Object) -> Option<&str> {
        self.builds.get(&object.id).map(String::as_str)
    }

    pub fn counts(&self) -> InputCounts {
        let layers = self.patched.values().flat_map(|it| &it.layers);
        let merged: HashSet<_> = layers.filter_map(|it| it.manifest).collect();
        let mut counts = InputCounts::default();
        for file in &self.inventory.files {
            let count = |purpose| {
                file.manifests
                    .iter()
                    .filter(|it| self.types[**it] == purpose)
                    .count()
            };
            counts.objects += count(ManifestType::Object);
            if count(ManifestType::Object) > 0
                || file.manifests.iter().any(|it| merged.contains(it))
            {
                counts.manifests += 1;
            } else if count(ManifestType::Patch) + count(ManifestType::UnlistedPatch) > 0 {
                counts.patches += 1;
            }
        }
        let manifests = self.inventory.manifests.iter().zip(&self.types);
        counts.configs = manifests
            .filter(|(manifest, it)| {
                **it == ManifestType::Object && manifest_type::is_config(manifest)
            })
            .count();
        counts
    }
}

impl Patched<'_> {
    fn field_source(&self, path: &Path, beside: Option<&Path>) -> Option<FieldSource> {
        // A patch says a version to find its object, not to change it.
        let layers = if *path == Path::of("apiVersion") {
            &self.layers[..1]
        } else {
            &self.layers
        };
        let merged = MergedValue::new(layers);
        let own = merged.field_source(path)?;
        let neighbour = beside.and_then(|it| merged.field_source(it));
        Some(
            match neighbour.filter(|it| it.layer_index > own.layer_index) {
                Some(neighbour) => FieldSource {
                    path: path.clone(),
                    ..neighbour
                },
                None => own,
            },
        )
    }
}

impl ManifestField {
    fn new(manifest: usize, path: &Path) -> Self {
        let path = path.clone();
        Self { manifest, path }
    }
}
