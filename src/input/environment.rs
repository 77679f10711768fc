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
    let (separate, joined): (Vec<_>, Vec<_>) = builds.iter().partition(|it| it.is_separate);
    let mut overlays = separate.iter().map(|it| objects_of(it)).collect_vec();
    let by_folder = separate
        .iter()
        .enumerate()
        .filter(|(_, it)| it.owns_folder && it.root.is_none_or(|it| it.is_named));
    let by_folder: HashMap<_, _> = by_folder.map(|(index, it)| (&*it.folder, index)).collect();

    // An overlay comes first, as a part with no objects, to learn which alternatives it goes with.
    let mut parts = separate
        .iter()
        .map(|it| (paths::join(&it.folder, "*"), Objects::default()))
        .collect_vec();
    let uses = Uses::of(builds);
    for (id, file) in inventory.files().filter(|(_, it)| it.origin.is_named()) {
        let objects = uses.sort(inventory.objects_of(id));
        // A file in an overlay's folder belongs to that overlay, even if it is not listed yet.
        match paths::folders(&file.path).find_map(|it| by_folder.get(it)) {
            Some(&overlay) => overlays[overlay].own.extend(objects.own),
            None => parts.push((file.path.clone(), objects)),
        }
    }
    for (index, build) in joined
        .iter()
        .enumerate()
        .filter(|(_, it)| it.root.is_some())
    {
        parts.push((
            paths::join(&build.folder, &format!("*{index}")),
            objects_of(build),
        ));
    }
    let files = parts
        .iter()
        .enumerate()
        .map(|(index, (path, it))| FileObjects::new(index, path, it.all()));
    let combinations = alternatives::combinations(files.collect());

    let mut environments = Vec::new();
    for combination in &combinations {
        let parts = || combination.iter().map(|it| &parts[*it].1);
        let mut environment = Objects {
            own: parts().flat_map(|it| &it.own).copied().collect(),
            context: parts().flat_map(|it| &it.context).copied().collect(),
            loaded: None,
        };
        environment
            .context
            .retain(|it| !uses.is_replaced_by_build(it));
        environments.push(environment);
    }
    if combinations.len() > 1 {
        add_crds_of_same_group(&mut environments);
    }

    let mut shared = HashMap::new();
    for (index, (mut overlay, build)) in overlays.into_iter().zip(&separate).enumerate() {
        if overlay.own.is_empty() {
            continue;
        }
        let with_overlay = combinations
            .iter()
            .positions(|it| it.contains(&index))
            .collect_vec();
        let around: &Vec<_> = shared.entry(with_overlay).or_insert_with_key(|all| {
            // What has no alternative is deployed with the overlay. So is one copy of each CRD.
            let counts = all.iter().flat_map(|it| &combinations[*it]).counts();
            let parts = combinations[all[0]].iter().flat_map(|part| {
                let is_common = counts[part] == all.len();
                parts[*part].1.own.iter().filter(move |it| {
                    (it.kind.is_some() || it.gvk.kind == "Namespace")
                        && (is_common || it.is(Kind::CustomResourceDefinition))
                })
            });
            parts.copied().collect()
        });
        let built: HashSet<_> = overlay
            .own
            .iter()
            .filter(|_| build.root.is_some())
            .map(|it| it.identity())
            .collect();
        let is_copy = |it: &Object| {
            built.contains(&it.identity())
                || (build.root.is_some() && build.loaded.contains(&it.manifest))
        };
        overlay.context = around.iter().copied().filter(|it| !is_copy(it)).collect();
        environments.push(overlay);
    }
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
