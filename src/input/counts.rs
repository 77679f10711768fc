//! Counts what was read, for the line that closes a report.

use std::collections::HashSet;

use super::objects::Input;
use crate::k8s::Object;
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::source::ManifestType::{Patch, UnlistedPatch};
use crate::source::{FileOrigin, paths};

#[derive(Clone, Copy, Debug, Default)]
pub struct InputCounts {
    /// Kustomizations, and files with objects or with patches that were merged into their objects.
    pub manifest_files: usize,
    /// Files with other kustomize patches.
    pub patch_files: usize,
    pub objects: usize,
    /// How many of the objects only configure kustomize or krm-mend.
    pub configs: usize,
}

impl InputCounts {
    pub fn of(input: &Input) -> Self {
        let layers = input.builds.objects.iter().flat_map(|it| &it.layers);
        let merged: HashSet<_> = layers
            .filter(|it| it.inline.is_none())
            .map(|it| it.manifest)
            .collect();
        let mut counts = Self::default();
        let unwritten = input
            .builds
            .objects
            .iter()
            .filter(|it| it.layers.is_empty());
        counts.objects += unwritten.count();
        for (id, file) in input
            .inventory
            .files()
            .filter(|(_, it)| it.origin != FileOrigin::Context)
        {
            let objects = input.inventory.objects_of(id).count();
            counts.objects += objects;
            counts.configs += input
                .inventory
                .objects_of(id)
                .filter(|it| is_config(it))
                .count();
            let mut types = input.inventory.manifests_of(id).map(|it| it.used_as);
            let is_kustomization = KUSTOMIZATION_NAMES.contains(&paths::split(&file.path).1);
            if objects > 0
                || is_kustomization
                || file.manifests.iter().any(|it| merged.contains(it))
            {
                counts.manifest_files += 1;
            } else if types.any(|it| matches!(it, Patch | UnlistedPatch)) {
                counts.patch_files += 1;
            }
        }
        counts
    }
}

fn is_config(object: &Object) -> bool {
    matches!(
        &*object.gvk.group,
        "kustomize.config.k8s.io" | "krm-mend.dev"
    ) || object.gvk.version == "builtin"
}
