//! The environments of an input: the sets of objects that reach one cluster together.
//!
//! A kustomize overlay is one, with all that it builds on. So is each way to deploy the files
//! outside overlays. Where an overlay builds on those, it answers for them, and they are only
//! guests in their own environment, which is there because a base may also be deployed alone.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::alternatives::{self, Leaf};
use crate::k8s::{Kind, Object};
use crate::kustomize::{Build, BuiltResource, Kustomization, Kustomize, Transform};
use crate::source::{ManifestType, paths};

/// Objects are given by the indices of their manifests.
#[derive(Default)]
pub struct EnvironmentMembers<'a> {
    /// The manifest of the kustomization that builds it.
    pub kustomization: Option<usize>,
    pub build: Build<'a>,
    /// The objects that it answers for beside those of its build.
    pub own_objects: Vec<usize>,
    /// The objects that it may refer to, and another environment answers for.
    pub context_objects: Vec<usize>,
}

impl EnvironmentMembers<'_> {
    fn members(&self) -> impl Iterator<Item = usize> {
        let built = self.build.parts.iter().map(|resource| resource.manifest);
        built.chain(
            self.own_objects
                .iter()
                .chain(&self.context_objects)
                .copied(),
        )
    }
}

/// `transforms` gains those of every build, also of one that is no environment of its own.
pub fn environments<'a>(
    kustomize: &Kustomize<'_, 'a>,
    transforms: &mut Vec<(usize, Transform<'a>)>,
) -> Vec<EnvironmentMembers<'a>> {
    let Kustomize { tree, objects, .. } = kustomize;
    let objects_in = |file: usize| {
        let manifests = tree.inventory.files[file].manifests.iter().copied();
        manifests.filter(|it| kustomize.types[*it] == ManifestType::Object)
    };
    let mut builds = builds(kustomize, transforms);
    let built: HashSet<_> = builds
        .values()
        .flat_map(EnvironmentMembers::members)
        .collect();

    // A file in an overlay's folder belongs to it even if it is not listed yet.
    let mut loose = Vec::new();
    for (index, file) in tree.inventory.files.iter().enumerate() {
        let is_apart = |folder: &&str| tree.kustomizations.get(folder).is_some_and(is_apart);
        let overlay = paths::folders(&file.path).find(is_apart);
        match overlay.and_then(|folder| builds.get_mut(folder)) {
            Some(overlay) => overlay
                .own_objects
                .extend(objects_in(index).filter(|it| !built.contains(it))),
            None => loose.push(Leaf {
                file: index,
                steps: file.path.split('/').collect(),
                identities: objects_in(index)
                    .map(|it| &objects[it])
                    .filter(|it| is_contested(it))
                    .map(Object::identity)
                    .collect(),
            }),
        }
    }
    loose.sort_by(|left, right| left.steps.cmp(&right.steps));
    let combinations = alternatives::combinations(&loose, 0);

    // What no overlay builds on and has no alternative is deployed beside every overlay.
    let mut chosen: BTreeMap<_, usize> = BTreeMap::new();
    for file in combinations.iter().flatten() {
        *chosen.entry(*file).or_default() += 1;
    }
    chosen.retain(|_, times| *times == combinations.len());
    let everywhere = chosen.into_keys().flat_map(objects_in);
    let everywhere: Vec<_> = everywhere
        .filter(|it| objects[*it].kind.is_some() && !built.contains(it))
        .collect();

    let plain = combinations.iter().map(|files| {
        let members = files.iter().copied().flat_map(objects_in);
        let (context_objects, own_objects) = members.partition(|it| built.contains(it));
        EnvironmentMembers {
            own_objects,
            context_objects,
            ..EnvironmentMembers::default()
        }
    });
    let builds = builds
        .into_values()
        .filter(|it| it.members().next().is_some() || !it.build.unresolved_patches.is_empty());
    let builds = builds.map(|environment| EnvironmentMembers {
        context_objects: everywhere.clone(),
        ..environment
    });
    let mut environments: Vec<_> = plain.chain(builds).collect();
    if environments.len() > 1 {
        lend_roles(&mut environments, kustomize);
    }
    environments
}

fn is_apart(kustomization: &Kustomization) -> bool {
    kustomization.is_overlay() || kustomization.is_component()
}

/// Whether two of its identity are a sign of two environments. A Namespace is often just repeated.
fn is_contested(object: &Object) -> bool {
    object.is_permanent() && object.kind.is_some_and(|kind| !kind.is_workload())
}

/// By folder: each overlay and component, and each outermost kustomization whose patches matter.
fn builds<'b, 'a>(
    kustomize: &Kustomize<'b, 'a>,
    transforms: &mut Vec<(usize, Transform<'a>)>,
) -> BTreeMap<&'b str, EnvironmentMembers<'a>> {
    let kustomizations = &kustomize.tree.kustomizations;
    let listed: HashSet<_> = kustomizations
        .values()
        .flat_map(Kustomization::parts)
        .collect();
    let builds = kustomizations.iter().filter_map(|(folder, kustomization)| {
        let mut build = match (listed.contains(*folder), is_apart(kustomization)) {
            (true, false) => return None,
            // It is a part of the builds that list it, and no build of its own.
            (true, true) if kustomization.is_component() => Build::default(),
            _ => kustomize.build(*kustomization),
        };
        let has_patches = build.parts.iter().any(BuiltResource::is_patched)
            || !build.unresolved_patches.is_empty();
        transforms.append(&mut build.transforms);
        let environment = EnvironmentMembers {
            kustomization: kustomize.tree.inventory.files[kustomization.manifest.file]
                .manifests
                .first()
                .copied(),
            build,
            ..EnvironmentMembers::default()
        };
        (has_patches || is_apart(kustomization)).then_some((*folder, environment))
    });
    builds.collect()
}

/// Where a binding's role is only in other environments, it becomes a guest: to lose the reference
/// would hide a missing grant.
fn lend_roles(environments: &mut [EnvironmentMembers], kustomize: &Kustomize) {
    let objects = kustomize.objects;
    let as_role = |index: usize| {
        let kind = objects[index].kind.filter(|kind| Kind::is_role(*kind))?;
        Some((kind, objects[index].name))
    };
    let mut roles: HashMap<_, Vec<_>> = HashMap::new();
    for index in (0..objects.len()).filter(|it| kustomize.types[*it] == ManifestType::Object) {
        if let Some(role) = as_role(index) {
            roles.entry(role).or_default().push(index);
        }
    }
    for environment in environments {
        let mut present: HashSet<_> = environment.members().filter_map(as_role).collect();
        let wanted = environment
            .members()
            .filter_map(|it| objects[it].role_ref());
        let lent = wanted
            .filter(|it| present.insert(*it))
            .filter_map(|it| roles.get(&it));
        let lent: Vec<_> = lent.flatten().copied().collect();
        environment.context_objects.extend(lent);
    }
}
