//! Turns a rule's edit of an object into an edit of the manifest in which that field is written.
//!
//! For most objects the two are the same. For an object that is merged with kustomize patches, the
//! field may be in any of the patches.

use std::collections::BTreeSet;

use kube_core::GroupVersionKind;

use super::objects::{Input, Patched};
use crate::blocker::Blocker;
use crate::k8s::{ManifestId, Object};
use crate::kustomize::{Conflict, FieldSource, MergedValue, Precondition};
use crate::source::paths;
use crate::yaml::{Edit, Path};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ManifestField {
    pub manifest: ManifestId,
    pub path: Path,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ManifestEdit {
    pub manifest: ManifestId,
    pub edit: Edit,
}

impl Input<'_> {
    /// The manifests that an object is merged from: its own, and those of its patches.
    pub fn manifests_of(&self, object: &Object) -> Vec<ManifestId> {
        match self.patched(object.id) {
            Some(patched) => patched.layers.iter().filter_map(|it| it.manifest).collect(),
            None => vec![object.manifest],
        }
    }

    /// Where a field is written, or would be. With `sibling`, that is no earlier than the patch
    /// which sets that other field.
    pub fn find_field(
        &self,
        object: &Object,
        path: &Path,
        sibling: Option<&Path>,
    ) -> ManifestField {
        let source = self
            .patched(object.id)
            .and_then(|it| it.field_source(path, sibling));
        let (manifest, path) = source.map_or_else(
            || (object.manifest, path.clone()),
            |it| (it.manifest, it.path),
        );
        ManifestField { manifest, path }
    }

    /// `sibling` is as for [`Self::find_field`]. `defect` is the field that the edit is to repair.
    pub fn edit_for_source_file(
        &self,
        object: &Object,
        edit: Edit,
        defect: &Path,
        sibling: Option<&Path>,
    ) -> Result<ManifestEdit, Blocker> {
        let Some(patched) = self.patched(object.id) else {
            let manifest = object.manifest;
            return Ok(ManifestEdit { manifest, edit });
        };
        let folder = || self.build_folder(object).unwrap_or_default();
        if let Some(change) = patched
            .unmerged_changes
            .iter()
            .find(|it| it.affects(&edit.path))
        {
            return Err(Blocker::UnmergedChange {
                file: self.inventory[change.file].name.clone(),
                field: edit.path,
                may_repair: change.affects(defect),
                folder: folder(),
            });
        }
        let source = patched.field_source(&edit.path, sibling.filter(|_| edit.path == *defect));
        let source = source.ok_or_else(|| Blocker::InlinePatch { folder: folder() })?;
        let edit = if edit.is_removal() && source.hides {
            // In a patch, null also deletes the value that the base or an earlier patch has.
            Edit::set(source.path, ())
        } else {
            edit.at(source.path)
        };
        let manifest = source.manifest;
        Ok(ManifestEdit { manifest, edit })
    }

    /// Fails if a kustomization conflicts with the repair. Otherwise there may be a caveat.
    pub fn check_preconditions(
        &self,
        object: &Object,
        api_version: Option<&GroupVersionKind>,
        preconditions: &[Precondition],
    ) -> Result<Option<String>, Blocker> {
        match self
            .transforms
            .conflict(&self.inventory, object, api_version, preconditions)
        {
            None => Ok(None),
            Some((Conflict::Warns(caveat), _)) => Ok(Some(caveat)),
            Some((Conflict::Blocks(reason), root)) => {
                let folder = self.folder_of(root);
                Err(Blocker::Kustomization { reason, folder })
            }
        }
    }

    /// The edits that set an object's `apiVersion`, in its patches and its typed list too.
    pub fn api_version_edits(&self, object: &Object, new: &GroupVersionKind) -> Vec<ManifestEdit> {
        let holders = self.transforms.api_version_holders(&self.inventory, object);
        let edits = holders.into_iter().map(|manifest| ManifestEdit {
            manifest,
            edit: Edit::set(Path::of("apiVersion"), new.api_version()),
        });
        edits.collect()
    }

    /// The objects whose `apiVersion` a patch or a typed list repeats, if there are several.
    pub fn objects_sharing_api_version(&self, holder: ManifestId) -> Option<&BTreeSet<ManifestId>> {
        self.transforms
            .objects_sharing(holder)
            .filter(|it| it.len() > 1)
    }

    /// The folder of a kustomization that builds the object, if any does.
    pub fn build_folder(&self, object: &Object) -> Option<String> {
        Some(self.folder_of(*self.builds.roots.get(&object.id)?))
    }

    /// The folder of a manifest's file, as messages name it.
    pub fn folder_of(&self, manifest: ManifestId) -> String {
        let file = self.inventory.file_name(manifest).unwrap_or_default();
        paths::split(file).0.to_owned()
    }
}

impl Patched<'_> {
    fn field_source(&self, path: &Path, sibling: Option<&Path>) -> Option<FieldSource> {
        // A patch has an `apiVersion` to find its object, not to change the object's.
        let is_api_version = *path == Path::of("apiVersion");
        let merged = MergedValue::new(if is_api_version {
            &self.layers[..1]
        } else {
            &self.layers
        });
        let own = merged.field_source(path)?;
        let sibling = sibling.and_then(|it| merged.field_source(it));
        let later = sibling.filter(|it| it.layer_index > own.layer_index);
        let path = path.clone();
        Some(later.map_or(own, |later| FieldSource { path, ..later }))
    }
}
