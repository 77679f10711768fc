//! Lists the objects that one root loads, each with the transforms that may select it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::kustomization::Kustomization;
use super::limits::{Cost, PastLimit};
use super::patch_target::PatchTarget;
use super::transform::{Precondition, Transform};
use crate::k8s::{Kind, ManifestId, Object};
use crate::source::{FileId, paths};
use crate::yaml::Node;

#[derive(Default)]
pub struct Build<'i, 'a> {
    pub resources: Vec<BuiltResource<'i, 'a>>,
    /// The patches that select no object among the files.
    pub unmatched: Vec<Arc<Transform<'a>>>,
    keeps_repeats: bool,
}

/// One object of a build. A base that is reached twice gives two.
pub struct BuiltResource<'i, 'a> {
    pub object: &'i Object<'a>,
    /// From the innermost kustomization outwards. Some may be for another API version.
    pub transforms: Vec<Arc<Transform<'a>>>,
    /// The `commonAnnotations` that it gets, each with its kustomization.
    pub annotations: Vec<(ManifestId, Node<'a>)>,
    /// Each name that the object has had, with the last prefix and suffix last.
    pub names: Vec<String>,
    pub namespace: Option<String>,
}

impl<'i, 'a> Build<'i, 'a> {
    /// For a root that kustomize has built, whose fields must be traced to every patch.
    pub fn with_every_patch(root: Kustomization<'i, 'a>) -> Result<Self, PastLimit> {
        Self::of(root, true)
    }

    /// For a root that is not built. A patch that selects by label then only stands in the way of
    /// repairs, so it is left out where an earlier one does the same.
    pub fn without_repeats(root: Kustomization<'i, 'a>) -> Result<Self, PastLimit> {
        Self::of(root, false)
    }

    fn of(root: Kustomization<'i, 'a>, keeps_repeats: bool) -> Result<Self, PastLimit> {
        let (mut build, mut cost) = (
            Self {
                keeps_repeats,
                ..Self::default()
            },
            Cost::default(),
        );
        build.add(root, &mut cost);
        let root = root.manifest.object.manifest;
        cost.exceeded
            .map_or(Ok(build), |limit| Err(PastLimit { root, limit }))
    }

    /// Adds a kustomization's resources, and then transforms every resource so far. A base starts
    /// from an empty build, and a component from that of the kustomization which lists it.
    fn add(&mut self, at: Kustomization<'i, 'a>, cost: &mut Cost) {
        let id = at.manifest.object.manifest;
        if cost.above.contains(&id) {
            return;
        }
        cost.visits += 1;
        cost.above.push(id);
        for path in at.resources() {
            match at.all.file(&path) {
                _ if !cost.is_within_limits() => break,
                Some(file) => self.add_file(at, file),
                None => self.add_folder(at, &path, cost),
            }
        }
        cost.above.pop();
        if cost.is_within_limits() {
            self.transform(at, cost);
        }
    }

    /// Flux takes a folder that has no kustomization for a list of all its files and subfolders.
    fn add_folder(&mut self, at: Kustomization<'i, 'a>, folder: &str, cost: &mut Cost) {
        match at.all.in_folder(folder) {
            Some(component) if component.is_component() => self.add(component, cost),
            Some(base) => {
                let mut inner = Self {
                    keeps_repeats: self.keeps_repeats,
                    ..Self::default()
                };
                inner.add(base, cost);
                self.resources.extend(inner.resources);
                self.unmatched.extend(inner.unmatched);
            }
            None => {
                let mut bases = HashSet::new();
                for file in at.all.inventory.files_in(folder) {
                    let inside = paths::folders(&at.all.inventory[file].path);
                    let inside = inside.take_while(|it| it.len() > folder.len());
                    match inside.filter(|it| at.all.in_folder(it).is_some()).last() {
                        Some(base) if bases.insert(base) => self.add_folder(at, base, cost),
                        Some(_) => {}
                        None => self.add_file(at, file),
                    }
                }
            }
        }
    }

    fn add_file(&mut self, at: Kustomization<'i, 'a>, file: FileId) {
        let objects = at.all.inventory.objects_of(file);
        self.resources.extend(objects.map(|object| BuiltResource {
            object,
            transforms: Vec::new(),
            annotations: Vec::new(),
            names: vec![object.name.to_owned()],
            namespace: object.namespace.map(str::to_owned),
        }));
    }

    fn transform(&mut self, at: Kustomization<'i, 'a>, cost: &mut Cost) {
        let resources = self.resources.iter().enumerate();
        let names = resources
            .flat_map(|(index, it)| it.names.iter().map(move |name| (name.clone(), index)));
        let by_name = names.dedup().into_group_map();
        let all = (0..self.resources.len()).collect_vec();
        // These are merged with their patches, or get a warning for each.
        let has_webhooks = |it: &&usize| {
            self.resources[**it]
                .object
                .kind
                .is_some_and(Kind::has_webhooks)
        };
        let with_webhooks = all.iter().filter(has_webhooks).copied().collect_vec();
        // For each effect of a patch that selects by label, whether it matched any object.
        let mut effects = HashMap::new();
        for transform in Transform::all_in(at).into_iter().map(Arc::new) {
            let effect = transform.effect_by_label().filter(|_| !self.keeps_repeats);
            let earlier = effect.as_ref().and_then(|it| effects.get(it)).copied();
            let (target, mut is_matched) = (&transform.target, earlier == Some(true));
            let candidates = match target.plain_name() {
                Some(name) => by_name.get(name).map_or(&[][..], Vec::as_slice),
                None if earlier.is_some() => &with_webhooks,
                None => &all,
            };
            for &index in candidates {
                let BuiltResource {
                    object,
                    names,
                    transforms,
                    namespace,
                    ..
                } = &mut self.resources[index];
                let selects = |it: &PatchTarget| it.matches_kind_and_name(names, object);
                let rejects = |it: &PatchTarget| {
                    it.is_certain && selects(it) && it.matches_api_version(&object.gvk)
                };
                if selects(target) && !transform.rejects.iter().any(rejects) {
                    is_matched |= target.matches_api_version(&object.gvk);
                    if let Some(Precondition::NotInNamespace(new)) = &transform.violates {
                        *namespace = Some(new.clone());
                    }
                    transforms.push(Arc::clone(&transform));
                    cost.selections += 1;
                }
            }
            if !cost.is_within_limits() {
                return;
            }
            effects.extend(effect.map(|it| (it, is_matched)));
            if !is_matched && transform.patch.is_some() {
                self.unmatched.push(transform);
            }
        }

        let text = |key| at.get(key).as_str().unwrap_or_default();
        let (prefix, suffix) = (text("namePrefix"), text("nameSuffix"));
        let annotations = Some(at.get("commonAnnotations")).filter(|it| it.is_mapping());
        for resource in &mut self.resources {
            let name = resource
                .names
                .last()
                .filter(|_| !resource.object.is(Kind::CustomResourceDefinition));
            resource
                .names
                .extend(name.map(|name| format!("{prefix}{name}{suffix}")));
            resource
                .annotations
                .extend(annotations.map(|it| (at.manifest.object.manifest, it)));
        }
    }
}

impl<'a> BuiltResource<'_, 'a> {
    /// The transforms that select the object under its present API version.
    pub fn selected_by(&self) -> impl Iterator<Item = &Transform<'a>> {
        let transforms = self.transforms.iter().map(|it| &**it);
        transforms.filter(|it| it.target.matches_api_version(&self.object.gvk))
    }
}
