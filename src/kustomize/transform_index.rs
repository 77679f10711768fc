//! Finds the kustomize patches and typed lists that must change when an object is migrated, and
//! the transforms that stand in the way of its repairs.
//!
//! kustomize matches a patch to its object by `apiVersion`, kind and name. So when a Deployment moves
//! to `apps/v1`, a patch that has `extensions/v1beta1` must move too. So must a `DeploymentList`.

use std::collections::{BTreeSet, HashMap};

use kube_core::GroupVersionKind;

use super::transform::{Conflict, Precondition, Transform};
use crate::k8s::{ManifestId, Object};
use crate::source::Inventory;

#[derive(Default)]
pub struct TransformIndex<'a> {
    /// By the object's manifest. Each transform comes with the root kustomization of its build.
    transforms: HashMap<ManifestId, Vec<(Transform<'a>, ManifestId)>>,
    /// For each patch or typed list, the objects whose `apiVersion` it repeats.
    objects_by_shared_api_version: HashMap<ManifestId, BTreeSet<ManifestId>>,
}

impl<'a> TransformIndex<'a> {
    pub fn new(inventory: &Inventory) -> Self {
        let mut index = Self::default();
        for manifest in &inventory.manifests {
            index.share_api_version(manifest.list, manifest.object.manifest);
        }
        index
    }

    pub fn add(&mut self, object: &Object, transform: Transform<'a>, root: ManifestId) {
        self.share_api_version(
            transform.patch_with_same_api_version(object),
            object.manifest,
        );
        let transforms = self.transforms.entry(object.manifest).or_default();
        transforms.push((transform, root));
    }

    fn share_api_version(&mut self, holder: Option<ManifestId>, object: ManifestId) {
        if let Some(holder) = holder {
            let objects = self.objects_by_shared_api_version.entry(holder);
            objects.or_default().insert(object);
        }
    }

    /// The worst conflict with a repair, and the root kustomization whose build has that conflict.
    pub fn conflict(
        &self,
        inventory: &Inventory,
        object: &Object,
        api_version: Option<&GroupVersionKind>,
        preconditions: &[Precondition],
    ) -> Option<(Conflict, ManifestId)> {
        if api_version.is_none() && preconditions.is_empty() {
            return None;
        }
        let conflicts = self.transforms_of(object).flat_map(|(transform, root)| {
            let conflicts = transform.conflicts(inventory, object, api_version, preconditions);
            conflicts.into_iter().map(|conflict| (conflict, *root))
        });
        conflicts.min_by_key(|(conflict, _)| matches!(conflict, Conflict::Warns(_)))
    }

    /// The manifests in which the object's `apiVersion` is written.
    pub fn api_version_holders(
        &self,
        inventory: &Inventory,
        object: &Object,
    ) -> BTreeSet<ManifestId> {
        let manifest = &inventory[object.manifest];
        let has_own = manifest.object.node.get("apiVersion").exists();
        let transforms = self.transforms_of(object);
        let patches = transforms.filter_map(|(it, _)| it.patch_with_same_api_version(object));
        let own = has_own.then_some(object.manifest);
        patches.chain(own).chain(manifest.list).collect()
    }

    /// The objects whose `apiVersion` is repeated in a patch or a typed list.
    pub fn objects_sharing(&self, holder: ManifestId) -> Option<&BTreeSet<ManifestId>> {
        self.objects_by_shared_api_version.get(&holder)
    }

    fn transforms_of(&self, object: &Object) -> impl Iterator<Item = &(Transform<'a>, ManifestId)> {
        self.transforms.get(&object.manifest).into_iter().flatten()
    }
}
