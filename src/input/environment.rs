//! Sorts the input's objects into environments: the sets that are applied to one cluster together.
//!
//! Each kustomize overlay is an environment, with all that it builds on. The files and the builds
//! outside overlays form one more, or several if some are [alternatives]. A base is checked as part
//! of its overlays, and references from those other files may still find its objects.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::alternatives::{self, FileObjects};
use super::builds::BuildObjects;
use crate::k8s::{Crd, Kind, ManifestId, Object, ObjectId};
use crate::source::{Inventory, paths};

pub(super) struct EnvironmentMembers {
    /// The objects to check here.
    pub own: Vec<ObjectId>,
    /// The objects that references may find here, and that are checked in another environment.
    pub context: Vec<ObjectId>,
}

/// The objects of an environment, or of a file or a build that is part of one.
#[derive(Default)]
struct Objects<'i, 'a> {
    own: Vec<&'i Object<'a>>,
    context: Vec<&'i Object<'a>>,
    /// The manifests that a real build loads. Only the build can say what becomes of their objects.
    loaded: Option<&'i HashSet<ManifestId>>,
}

impl<'i, 'a> Objects<'i, 'a> {
    fn all(&self) -> impl Iterator<Item = &'i Object<'a>> {
        self.own.iter().chain(&self.context).copied()
    }
}

/// A file or a build outside the overlays, with the path that places it among the others.
type Part<'i, 'a> = (String, Objects<'i, 'a>);

pub(super) fn all<'i, 'a: 'i>(
    inventory: &'i Inventory<'a>,
    builds: &'i [BuildObjects],
    object: impl Fn(ObjectId) -> &'i Object<'a>,
) -> Vec<EnvironmentMembers> {
    let objects_of = |build: &'i BuildObjects| Objects {
        own: build.objects.iter().map(|id| object(*id)).collect(),
        context: Vec::new(),
        loaded: build.root.map(|_| &build.loaded),
    };
    let (mut overlays, mut parts, mut by_folder) = (Vec::new(), Vec::new(), HashMap::new());
    for build in builds.iter().filter(|it| it.is_separate) {
        if build.owns_folder && build.root.is_none_or(|it| it.is_named) {
            by_folder.insert(&*build.folder, overlays.len());
        }
        overlays.push(objects_of(build));
        // An empty part at the same index shows which alternatives the overlay goes with.
        parts.push((paths::join(&build.folder, "*"), Objects::default()));
    }
    let uses = Uses::of(builds);
    for (id, file) in inventory.files().filter(|(_, it)| it.origin.is_named()) {
        let objects = uses.sort(inventory.objects_of(id));
        // A file in an overlay's folder belongs to that overlay, even if it is not listed yet.
        match paths::folders(&file.path).find_map(|it| by_folder.get(it)) {
            Some(&overlay) => overlays[overlay].own.extend(objects.own),
            None => parts.push((file.path.clone(), objects)),
        }
    }
    for build in builds
        .iter()
        .filter(|it| !it.is_separate && it.root.is_some())
    {
        let path = paths::join(&build.folder, &format!("*{}", parts.len()));
        parts.push((path, objects_of(build)));
    }
    let files = (0..)
        .zip(&parts)
        .map(|(index, (path, it))| FileObjects::new(index, path, it.all()));
    let combinations = alternatives::combinations(files.collect());

    let mut environments = combinations
        .iter()
        .map(|it| combine(it, &parts, &uses))
        .collect_vec();
    if combinations.len() > 1 {
        add_crds_of_same_group(&mut environments);
    }
    add_surroundings(&mut overlays, &combinations, &parts);
    environments.extend(overlays.into_iter().filter(|it| !it.own.is_empty()));
    if environments.len() > 1 {
        add_missing_roles(&mut environments, inventory);
    }
    let ids = |objects: Vec<&Object>| objects.into_iter().map(|it| it.id).collect();
    let members = environments.into_iter().map(|it| EnvironmentMembers {
        own: ids(it.own),
        context: ids(it.context),
    });
    members.collect()
}

fn combine<'i, 'a>(combination: &[usize], parts: &[Part<'i, 'a>], uses: &Uses) -> Objects<'i, 'a> {
    let mut environment = Objects::default();
    for (_, part) in combination.iter().map(|it| &parts[*it]) {
        let context = part
            .context
            .iter()
            .filter(|it| !uses.is_replaced_by_build(it));
        environment.context.extend(context);
        environment.own.extend(&part.own);
    }
    environment
}

/// Gives each overlay, as context, the objects that are deployed beside it.
fn add_surroundings<'i, 'a>(
    overlays: &mut [Objects<'i, 'a>],
    combinations: &[Vec<usize>],
    parts: &[Part<'i, 'a>],
) {
    let pairs = combinations
        .iter()
        .enumerate()
        .flat_map(|(index, all)| all.iter().map(move |part| (*part, index)));
    let by_part = pairs.into_group_map();
    let mut cache = HashMap::new();
    for (index, overlay) in overlays.iter_mut().enumerate() {
        let own = &by_part[&index];
        let around = cache.entry(own).or_insert_with(|| {
            common_objects(
                &own.iter().map(|it| &combinations[*it]).collect_vec(),
                parts,
            )
        });
        overlay.context.clone_from(around);
        // A real build has its own version of an object, and a copy must not stand beside that.
        if let Some(loaded) = overlay.loaded {
            let built: HashSet<_> = overlay.own.iter().map(|it| it.identity()).collect();
            overlay
                .context
                .retain(|it| !built.contains(&it.identity()) && !loaded.contains(&it.manifest));
        }
    }
}

/// The objects that references may find and that are in all of `combinations`, and one copy of each CRD.
fn common_objects<'i, 'a>(
    combinations: &[&Vec<usize>],
    parts: &[Part<'i, 'a>],
) -> Vec<&'i Object<'a>> {
    let counts = combinations.iter().copied().flatten().counts();
    let mut found = Vec::new();
    for part in combinations[0] {
        let is_common = counts[part] == combinations.len();
        let objects = parts[*part]
            .1
            .own
            .iter()
            .filter(|it| it.kind.is_some() || it.gvk.kind == "Namespace");
        found.extend(objects.filter(|it| is_common || it.is(Kind::CustomResourceDefinition)));
    }
    found
}

/// The manifests that builds load.
#[derive(Default)]
struct Uses {
    /// Those whose built objects stand in for them among the files outside overlays.
    joined_builds: HashSet<ManifestId>,
    real_overlays: HashSet<ManifestId>,
    modelled_overlays: HashSet<ManifestId>,
}

impl Uses {
    fn of(builds: &[BuildObjects]) -> Self {
        let mut uses = Self::default();
        for build in builds {
            match build.root {
                None => uses.modelled_overlays.extend(&build.loaded),
                // The user has not asked about this root, so the named files are also checked alone.
                Some(root) if !root.is_named => {}
                Some(_) if build.is_separate => uses.real_overlays.extend(&build.loaded),
                Some(_) => uses.joined_builds.extend(&build.loaded),
            }
        }
        uses
    }

    /// A file's objects are its own unless an overlay loads them.
    fn sort<'i, 'a: 'i>(&self, objects: impl Iterator<Item = &'i Object<'a>>) -> Objects<'i, 'a> {
        let objects = objects.filter(|it| !self.joined_builds.contains(&it.manifest));
        let (context, own) = objects.partition(|it| {
            self.real_overlays.contains(&it.manifest)
                || self.modelled_overlays.contains(&it.manifest)
        });
        Objects {
            own,
            context,
            loaded: None,
        }
    }

    /// Even as context, a role gets the grants that its bindings call for. Only its build may say which.
    fn is_replaced_by_build(&self, object: &Object) -> bool {
        let is_rbac = object.gvk.group == "rbac.authorization.k8s.io"
            || object.is(Kind::ClusterServiceVersion);
        is_rbac && self.real_overlays.contains(&object.manifest)
    }
}

/// A folder with a copy of some of an operator's CRDs is an alternative to the folder with all of
/// them. The missing ones still exist, and to forget them would make other resources look like owners.
fn add_crds_of_same_group(environments: &mut [Objects]) {
    let group = |object| Some(Crd::new(object)?.resource()?.group);
    let all = environments
        .iter()
        .flat_map(Objects::all)
        .filter_map(|it| Some((group(it)?, it)));
    let by_group = all.unique_by(|(_, it)| it.name).into_group_map();
    for environment in environments {
        let crds = environment
            .all()
            .filter(|it| it.is(Kind::CustomResourceDefinition))
            .collect_vec();
        let present: HashSet<_> = crds.iter().map(|it| it.name).collect();
        let related = crds
            .into_iter()
            .filter_map(group)
            .unique()
            .filter_map(|it| by_group.get(it))
            .flatten();
        environment
            .context
            .extend(related.filter(|it| !present.contains(it.name)));
    }
}

/// If a binding's role is only in other environments, adds that role as context. To lose the
/// reference would hide a missing grant. A role that the environment's build deletes stays out.
fn add_missing_roles<'i, 'a>(environments: &mut [Objects<'i, 'a>], inventory: &'i Inventory<'a>) {
    let as_role = |object: &Object<'a>| Some((object.kind.filter(|it| it.is_role())?, object.name));
    let files = inventory.files().filter(|(_, it)| it.origin.is_named());
    let objects = files.flat_map(|(id, _)| inventory.objects_of(id));
    let roles = objects
        .filter_map(|it| Some((as_role(it)?, it)))
        .into_group_map();
    for environment in environments {
        let mut present: HashSet<_> = environment.all().filter_map(as_role).collect();
        let wanted = environment.all().filter_map(Object::role_ref);
        let missing = wanted.filter(|role| present.insert(*role));
        let found = missing
            .filter_map(|role| roles.get(&role))
            .flatten()
            .filter(|role| {
                environment
                    .loaded
                    .is_none_or(|it| !it.contains(&role.manifest))
            })
            .collect_vec();
        environment.context.extend(found);
    }
}
