//! Reads the sources into the objects and the environments that the rules see.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use typed_arena::Arena;

use super::builds::{self, Builds, BuiltObject};
use super::environment::{self, EnvironmentMembers};
use super::manifest_type;
use super::unresolved::UnresolvedPatch;
use crate::error::{Cause, Error};
use crate::k8s::{Environment, ManifestId, Object, ObjectId};
use crate::kustomize::Kustomizations;
use crate::source::{Inventory, Origin, Root, Source, Tree};
use crate::yaml::{Cursor, OwnedDocument, Path};

/// The input as it stands between two edits.
pub struct Input<'a> {
    pub inventory: Inventory<'a>,
    pub tree: &'a Tree,
    /// The manifests that would be built-in objects if they had an `apiVersion`.
    pub untyped: Vec<Object<'a>>,
    pub(super) builds: Builds<'a>,
    /// Whether every object has the fields that only a server sets.
    pub(super) is_all_exported: bool,
    environments: Vec<EnvironmentMembers>,
    /// For each patch or typed list, the objects whose `apiVersion` it repeats.
    pub(super) objects_by_shared_api_version: HashMap<ManifestId, BTreeSet<ManifestId>>,
}

/// The paths that the sources list as kustomize patches, or as the content of a generator.
pub fn paths_without_objects(sources: &[Source]) -> HashSet<String> {
    let (inventory, tree, arena) = (Inventory::new(sources), Tree::default(), Arena::new());
    let kustomizations = Kustomizations::new(&inventory, &tree, &arena);
    &kustomizations.patch_paths() | &kustomizations.data_paths()
}

fn is_all_exported(inventory: &Inventory) -> bool {
    let objects = inventory.manifests.iter().map(|it| &it.object);
    let mut objects = objects.filter(|it| it.is_deployed() && !it.name.is_empty());
    objects.all(Object::is_exported)
}

impl<'a> Input<'a> {
    /// `arena` holds the merged objects, which are in no source.
    pub fn read(sources: &'a [Source], tree: &'a Tree, arena: &'a Arena<OwnedDocument>) -> Self {
        let mut inventory = Inventory::new(sources);
        manifest_type::assign(&mut inventory, tree, arena);
        let builds = Builds::new(&Kustomizations::new(&inventory, tree, arena), tree, arena);
        let mut input = Self {
            untyped: manifest_type::untyped(&inventory),
            is_all_exported: is_all_exported(&inventory),
            inventory,
            tree,
            builds,
            environments: Vec::new(),
            objects_by_shared_api_version: HashMap::new(),
        };
        input.environments =
            environment::all(&input.inventory, &input.builds.all, |id| input.object(id));
        let mut shared = HashMap::<_, BTreeSet<_>>::new();
        for manifest in input
            .inventory
            .manifests
            .iter()
            .map(|it| it.object.manifest)
        {
            for holder in input.api_version_repeats(manifest) {
                shared.entry(holder).or_default().insert(manifest);
            }
        }
        input.objects_by_shared_api_version = shared;
        input
    }

    pub fn environments(&'a self) -> Vec<Environment<'a>> {
        let members = self.environments.iter().enumerate();
        let environments = members.map(|(index, EnvironmentMembers { own, context })| {
            let ids = own.iter().chain(context).sorted_unstable().dedup();
            let objects = ids.map(|id| self.object(*id)).collect();
            Environment::new(
                index,
                objects,
                context.iter().copied().collect(),
                &self.builds.unbuilt,
            )
        });
        environments.collect()
    }

    /// Each object that is checked in some environment, once.
    pub fn objects(&'a self) -> Vec<&'a Object<'a>> {
        let ids = self.environments.iter().flat_map(|it| &it.own);
        ids.sorted_unstable()
            .dedup()
            .map(|id| self.object(*id))
            .collect()
    }

    /// A manifest as an unpatched object, if it has an `apiVersion` and a `kind`.
    pub fn written_object(&self, manifest: ManifestId) -> Option<&Object<'a>> {
        Some(&self.inventory[manifest].object).filter(|it| !it.gvk.kind.is_empty())
    }

    /// Whether there is any kustomization, or any output of kustomize or Helm.
    pub fn has_builds(&self) -> bool {
        !self.builds.all.is_empty()
    }

    /// Fails if a kustomization was too much to follow.
    pub fn ensure_within_limits(&self) -> Result<(), Error> {
        let Some(limit) = self.builds.past_limit else {
            return Ok(());
        };
        let place = self.inventory.file_name(limit.root).unwrap_or("input");
        let (place, problem) = (place.to_owned(), limit.to_string());
        Err(Cause::PastLimit { place, problem }.into())
    }

    pub fn unresolved_patches(&self) -> &[UnresolvedPatch] {
        &self.builds.unresolved
    }

    /// The root for which kustomize or Helm printed the object.
    pub fn root_of(&self, object: &Object) -> Option<&'a Root> {
        self.builds.all[*self.builds.first_build.get(&object.id)?].root
    }

    /// For a manifest that is in the output of kustomize or Helm, the template, URL or kustomization
    /// that it came from.
    pub fn origin_of(&self, manifest: ManifestId) -> Option<&'a str> {
        let (_, origin) = builds::origin(&self.inventory, &self.inventory[manifest])?;
        let (Origin::File(path) | Origin::Chart(path) | Origin::Other(path)) = origin;
        Some(path.strip_prefix(&self.tree.current_folder).unwrap_or(path))
    }

    /// Where a field is written, as `file:line`. The input must have no edits.
    pub fn file_and_line(&self, object: &Object, path: &Path) -> Option<String> {
        let field = self.find_field(object, path, None);
        let manifest = &self.inventory[field.manifest];
        let offset = field
            .offset
            .unwrap_or_else(|| manifest.object.node.locate(&field.path).0);
        let text = self.inventory.sources[manifest.location.source]
            .stream
            .text();
        let line = Cursor::new(text)
            .position(text.floor_char_boundary(offset))
            .line;
        Some(format!(
            "{}:{line}",
            self.inventory.file_name(field.manifest)?
        ))
    }

    pub(super) fn built(&self, id: ObjectId) -> Option<&BuiltObject<'a>> {
        self.builds
            .objects
            .get(id.0.checked_sub(self.inventory.manifests.len())?)
    }

    fn object(&self, id: ObjectId) -> &Object<'a> {
        let built = self.built(id).map(|it| &it.object);
        built.unwrap_or_else(|| &self.inventory[ManifestId(id.0)].object)
    }
}
