//! Tells real objects from YAML that only looks like one: kustomize patches, local configuration,
//! the files of a generator, and Helm values that mention a `kind`.

use std::collections::HashSet;

use typed_arena::Arena;

use crate::k8s::{Builtin, Kind, Object};
use crate::kustomize::Kustomizations;
use crate::source::{FileOrigin, Inventory, ManifestType, Tree, paths};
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

/// The manifests that have a built-in kind and a name, and no `apiVersion`. Each is read as an
/// object with an empty one.
pub fn untyped<'a>(inventory: &Inventory<'a>) -> Vec<Object<'a>> {
    let manifests = inventory.manifests.iter();
    // An item of a typed list gets its `apiVersion` from the list, and then has a `gvk`.
    let others =
        manifests.filter(|it| it.used_as == ManifestType::Other && it.object.gvk.kind.is_empty());
    let untyped = others.filter_map(|manifest| {
        let Object { node, name, .. } = manifest.object;
        let kind = Builtin::of_kind(node.get("kind").as_str()?).next()?.kind;
        let object = Object::new(manifest.object.manifest, node, "", kind);
        // Helm values may hold a part of an object.
        let is_values = paths::split(&inventory[manifest.file].path)
            .1
            .contains("values");
        let is_meant = !name.is_empty() && object.is_deployed() && !is_values;
        let has_version = node.get("apiVersion").as_str().is_some();
        (is_meant && !has_version && inventory.is_given(manifest)).then_some(object)
    });
    untyped.collect()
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
