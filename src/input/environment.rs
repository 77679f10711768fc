//! Sorts the input's objects into environments: the sets that are applied to one cluster together.
//!
//! Each kustomize overlay is an environment, with all that it builds on. The files outside overlays
//! form one more, or several if some are [alternatives]. A base is checked as part of its overlays.
//! It is also among those other files, as context, because a base may be deployed alone.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::alternatives::{self, FileObjects};
use crate::k8s::{ManifestId, Object};
use crate::kustomize::{Build, BuiltResource, Kustomization, Kustomizations, TransformIndex};
use crate::source::{Inventory, paths};

#[derive(Default)]
pub struct EnvironmentMembers<'i, 'a> {
    /// The root kustomization and its build, if the environment is one.
    pub build: Option<(ManifestId, Build<'i, 'a>)>,
    /// The objects to check here, besides those of the build.
    pub own_objects: Vec<&'i Object<'a>>,
    /// The objects that references may find here, and that are checked in another environment.
    pub context_objects: Vec<&'i Object<'a>>,
}

impl<'i, 'a> EnvironmentMembers<'i, 'a> {
    fn objects(&self) -> impl Iterator<Item = &'i Object<'a>> {
        let built = self.build.iter().flat_map(|(_, build)| &build.resources);
        let others = self.own_objects.iter().chain(&self.context_objects);
        built.map(|it| it.object).chain(others.copied())
    }

    fn is_empty(&self) -> bool {
        self.objects().next().is_none() && self.build.iter().all(|(_, it)| it.unresolved.is_empty())
    }
}

/// `transforms` gains those of every build, also of one that is not an environment of its own.
pub fn all<'i, 'a>(
    kustomizations: &'i Kustomizations<'i, 'a>,
    transforms: &mut TransformIndex<'a>,
) -> Vec<EnvironmentMembers<'i, 'a>> {
    let inventory = kustomizations.inventory;
    let mut builds = builds(kustomizations, transforms);
    let built = builds.values().flat_map(EnvironmentMembers::objects);
    let built: HashSet<_> = built.map(|it| it.id).collect();
    let is_built = |object: &&Object| built.contains(&object.id);

    // A file in an overlay's folder belongs to that overlay, even if it is not listed yet.
    let mut other_files = Vec::new();
    for (id, file) in inventory.files() {
        let is_separate = |folder: &&str| kustomizations.in_folder(folder).is_some_and(is_separate);
        let overlay = paths::folders(&file.path).find(is_separate);
        let objects = inventory.objects_of(id);
        match overlay.and_then(|folder| builds.get_mut(folder)) {
            Some(overlay) => overlay
                .own_objects
                .extend(objects.filter(|it| !is_built(it))),
            None => other_files.push(FileObjects::new(id, &file.path, objects)),
        }
    }
    let combinations = alternatives::combinations(other_files);

    // A file that no overlay builds on, and that has no alternative, is deployed with every overlay.
    let uses = combinations.iter().flatten().copied().counts();
    let everywhere = uses
        .into_iter()
        .filter(|(_, uses)| *uses == combinations.len());
    let everywhere = everywhere.flat_map(|(file, _)| inventory.objects_of(file));
    let everywhere = everywhere
        .filter(|it| it.kind.is_some() && !is_built(it))
        .collect_vec();

    let mut environments = Vec::new();
    for files in &combinations {
        let objects = files.iter().flat_map(|file| inventory.objects_of(*file));
        let (context_objects, own_objects) = objects.partition(is_built);
        environments.push(EnvironmentMembers {
            build: None,
            own_objects,
            context_objects,
        });
    }
    for mut build in builds.into_values().filter(|it| !it.is_empty()) {
        build.context_objects.clone_from(&everywhere);
        environments.push(build);
    }
    if environments.len() > 1 {
        add_missing_roles(&mut environments, inventory);
    }
    environments
}

/// Whether the files in the kustomization's folder are deployed apart from those around the folder.
fn is_separate(kustomization: Kustomization) -> bool {
    kustomization.is_overlay() || kustomization.is_component()
}

/// By folder: each overlay and component, and each outermost kustomization whose patches matter.
fn builds<'i, 'a>(
    kustomizations: &'i Kustomizations<'i, 'a>,
    transforms: &mut TransformIndex<'a>,
) -> BTreeMap<&'i str, EnvironmentMembers<'i, 'a>> {
    let listed: HashSet<_> = kustomizations
        .iter()
        .flat_map(Kustomization::resources)
        .collect();
    let mut builds = BTreeMap::new();
    for at in kustomizations.iter() {
        let mut build = match (listed.contains(at.folder), is_separate(at)) {
            (true, false) => continue,
            // A listed component is a part of the builds that list it, and not a build of its own.
            (true, true) if at.is_component() => Build::default(),
            _ => Build::of(at),
        };
        let root = at.manifest.object.manifest;
        for (object, transform) in build.transforms.drain(..) {
            transforms.add(&kustomizations.inventory[object].object, transform, root);
        }
        let has_patches = build.resources.iter().any(BuiltResource::is_patched);
        if has_patches || !build.unresolved.is_empty() || is_separate(at) {
            let members: &mut EnvironmentMembers = builds.entry(at.folder).or_default();
            members.build = Some((root, build));
        }
    }
    builds
}

/// If a binding's role is only in other environments, adds that role as context. To lose the
/// reference would hide a missing grant.
fn add_missing_roles<'i, 'a>(
    environments: &mut [EnvironmentMembers<'i, 'a>],
    inventory: &'i Inventory<'a>,
) {
    let as_role = |object: &Object<'a>| Some((object.kind.filter(|it| it.is_role())?, object.name));
    let objects = inventory
        .files()
        .flat_map(|(id, _)| inventory.objects_of(id));
    let roles = objects
        .filter_map(|it| Some((as_role(it)?, it)))
        .into_group_map();
    for environment in environments {
        let mut present: HashSet<_> = environment.objects().filter_map(as_role).collect();
        let wanted = environment.objects().filter_map(Object::role_ref);
        let missing = wanted.filter(|role| present.insert(*role));
        let found = missing
            .filter_map(|role| roles.get(&role))
            .flatten()
            .collect_vec();
        environment.context_objects.extend(found);
    }
}
