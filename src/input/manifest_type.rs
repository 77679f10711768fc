//! Tells real objects from YAML that only looks like one: kustomize patches, local configuration,
//! the files of a generator, and Helm values that mention a `kind`.

use std::collections::HashSet;

use typed_arena::Arena;

use crate::k8s::{Builtin, Kind, Object};
use crate::kustomize::Kustomizations;
use crate::source::{FileOrigin, Inventory, ManifestType, Tree};
use crate::yaml::OwnedDocument;

/// Sets `used_as` on each manifest.
pub fn assign<'a>(inventory: &mut Inventory<'a>, tree: &'a Tree, arena: &'a Arena<OwnedDocument>) {
    let kustomizations = Kustomizations::new(inventory, tree, arena);
    let files = |paths: HashSet<String>| -> HashSet<_> {
        paths
            .iter()
            .filter_map(|it| kustomizations.file(it))
            .collect()
    };
    let patches = files(kustomizations.patch_paths());
    // A generated name has a hash of the content, so an edit to a generator's file restarts pods.
    let data = files(kustomizations.data_paths());
    let mut types = Vec::new();
    for (id, file) in inventory.files().filter(|(id, _)| !data.contains(id)) {
        let is_unnamed = file.origin == FileOrigin::InDirectory;
        let all = inventory.manifests_of(id).map(|it| &it.object);
        let deployed = all
            .clone()
            .filter(|it| it.is_deployed() && !(is_unnamed && is_helm_values(it)));
        if patches.contains(&id) {
            types.extend(all.map(|it| (it.manifest, ManifestType::Patch)));
        } else if is_unnamed && deployed.clone().all(is_crd_fragment) {
            types.extend(deployed.map(|it| (it.manifest, ManifestType::UnlistedPatch)));
        } else {
            types.extend(deployed.map(|it| (it.manifest, ManifestType::Object)));
        }
    }
    for (id, used_as) in types {
        inventory.manifests[id.0].used_as = used_as;
    }
}

/// A chart's values may hold the `apiVersion` and `kind` that its templates are to use.
fn is_helm_values(object: &Object) -> bool {
    let has = |key| object.node.get(key).exists();
    Builtin::of(&object.gvk).is_some() && !has("metadata") && !has("spec")
}

fn is_crd_fragment(object: &Object) -> bool {
    let spec = object.node.get("spec");
    object.is(Kind::CustomResourceDefinition)
        && !spec.get("group").exists()
        && !spec.get("names").exists()
}
