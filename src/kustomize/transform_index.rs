//! What other manifests say of an object: its ties, and its `apiVersion` once more.

use std::collections::{BTreeSet, HashMap, HashSet};

use kube_core::GroupVersionKind;

use super::transform::{Conflict, Transform};
use crate::k8s::{Object, Precondition};
use crate::source::Inventory;

#[derive(Default)]
pub struct TransformIndex<'a> {
    /// By the manifest of the object.
    transforms: HashMap<usize, Vec<Transform<'a>>>,
    /// For each patch or typed list, the manifests of the objects whose version it says.
    objects_by_shared_api_version: HashMap<usize, HashSet<usize>>,
}

impl<'a> TransformIndex<'a> {
    pub fn new(
        transforms: Vec<(usize, Transform<'a>)>,
        inventory: &Inventory,
        objects: &[Object],
    ) -> Self {
        let mut transform_index = Self::default();
        let mut add = |echo: Option<usize>, manifest| {
            if let Some(echo) = echo {
                transform_index
                    .objects_by_shared_api_version
                    .entry(echo)
                    .or_default()
                    .insert(manifest);
            }
        };
        for (index, manifest) in inventory.manifests.iter().enumerate() {
            add(manifest.list, index);
        }
        for (manifest, transform) in transforms {
            add(
                transform.patch_with_same_api_version(&objects[manifest]),
                manifest,
            );
            transform_index
                .transforms
                .entry(manifest)
                .or_default()
                .push(transform);
        }
        transform_index
    }

    /// The file that bears most on a repair, and how.
    pub fn conflict(
        &self,
        object: &Object,
        new_type: Option<&GroupVersionKind>,
        preconditions: &[Precondition],
    ) -> Option<(usize, Conflict)> {
        if new_type.is_none() && preconditions.is_empty() {
            return None;
        }
        let conflicts = self.transforms_of(object).flat_map(|transform| {
            let conflicts = transform.conflicts(object, new_type, preconditions);
            conflicts.into_iter().map(|it| (transform.file, it))
        });
        conflicts.min_by_key(|(_, it)| matches!(it, Conflict::Warns(_)))
    }

    /// The manifests that say the object's version.
    pub fn of(&self, object: &Object, inventory: &Inventory) -> BTreeSet<usize> {
        let manifest = &inventory.manifests[object.written.0];
        let own = manifest
            .node
            .get("apiVersion")
            .exists()
            .then_some(object.written.0);
        let patches = self
            .transforms_of(object)
            .filter_map(|it| it.patch_with_same_api_version(object));
        patches.chain(own).chain(manifest.list).collect()
    }

    fn transforms_of(&self, object: &Object) -> impl Iterator<Item = &Transform<'a>> {
        self.transforms.get(&object.written.0).into_iter().flatten()
    }

    /// How many objects have their version said by a manifest that is not their own.
    pub fn count(&self, manifest: usize) -> usize {
        self.objects_by_shared_api_version
            .get(&manifest)
            .map_or(0, HashSet::len)
    }
}
