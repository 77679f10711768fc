//! Tells the objects from what only looks like one.

use std::collections::HashSet;

use super::hooks;
use crate::k8s::{Builtin, Kind, Object, ObjectId};
use crate::kustomize::Kustomizations;
use crate::source::{FileOrigin, Manifest, ManifestType};

/// Each manifest as an object, whether or not it is one. An object's id is its manifest's index.
pub fn objects<'a>(manifests: &[Manifest<'a>]) -> Vec<Object<'a>> {
    let objects = manifests.iter().enumerate().map(|(index, manifest)| {
        let (api_version, kind) = manifest.type_meta.unwrap_or_default();
        let mut object = Object::new(ObjectId(index), manifest.node, api_version, kind);
        object.lifetime = hooks::lifetime(&object);
        object
    });
    objects.collect()
}

/// The purpose of each manifest.
pub fn types(tree: &Kustomizations, objects: &[Object]) -> Vec<ManifestType> {
    let patch_paths = tree.patch_paths();
    let patches: HashSet<_> = patch_paths.iter().filter_map(|it| tree.file(it)).collect();
    let mut types = vec![ManifestType::Other; objects.len()];
    for (index, file) in tree.inventory.files.iter().enumerate() {
        let manifests = file.manifests.iter().copied();
        let deployed = manifests.clone().filter(|it| {
            let object = &objects[*it];
            is_deployed(object) && !(file.origin == FileOrigin::InDirectory && is_setting(object))
        });
        let (members, purpose): (Vec<_>, _) = match file.origin {
            _ if patches.contains(&index) => (manifests.collect(), ManifestType::Patch),
            FileOrigin::ParentKustomization => continue,
            FileOrigin::InDirectory if deployed.clone().all(|it| is_fragment(&objects[it])) => {
                (deployed.collect(), ManifestType::UnlistedPatch)
            }
            _ => (deployed.collect(), ManifestType::Object),
        };
        for member in members {
            types[member] = purpose;
        }
    }
    types
}

pub fn is_config(manifest: &Manifest) -> bool {
    let (api_version, _) = manifest.type_meta.unwrap_or_default();
    let group = api_version.split('/').next();
    matches!(
        group,
        Some("kustomize.config.k8s.io" | "builtin" | "krm-mend.dev")
    )
}

fn is_deployed(object: &Object) -> bool {
    let local = object.annotation("config.kubernetes.io/local-config");
    !object.gvk.kind.is_empty() && local.is_none_or(|value| value == "false")
}

/// A chart's values may say the `apiVersion` and `kind` that its templates are to use.
fn is_setting(object: &Object) -> bool {
    let has = |key| object.node.get(key).exists();
    Builtin::of(&object.gvk).is_some() && !has("metadata") && !has("spec")
}

fn is_fragment(object: &Object) -> bool {
    let spec = object.node.get("spec");
    object.is(Kind::CustomResourceDefinition)
        && !spec.get("group").exists()
        && !spec.get("names").exists()
}
