//! Turns a rule's edit of an object into edits of the manifests in which that field is written.
//!
//! For most objects the two are the same. For an object that a kustomization builds, the field may
//! be in the base or in any of the patches.

use itertools::Itertools;
use kube_core::GroupVersionKind;

use super::builds::BuiltObject;
use super::objects::Input;
use crate::blocker::Blocker;
use crate::k8s::{ManifestId, Object};
use crate::kustomize::{FieldSource, FieldSources};
use crate::yaml::{Edit, Path, Step};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ManifestField {
    pub manifest: ManifestId,
    pub path: Path,
    /// Set if the field is inside one of the manifest's strings: its offset in the file.
    pub offset: Option<usize>,
}

impl ManifestField {
    pub fn new(manifest: ManifestId, path: Path) -> Self {
        Self {
            manifest,
            path,
            offset: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ManifestEdit {
    pub manifest: ManifestId,
    pub edit: Edit,
}

impl<'a> Input<'a> {
    /// The manifests that an object is built from: its own, and those of its patches.
    pub fn manifests_of(&self, object: &Object) -> Vec<ManifestId> {
        let layers = self
            .layered(object)
            .into_iter()
            .flat_map(|it| &it.layers[1..]);
        let patches = layers.filter(|it| it.is_editable()).map(|it| it.manifest);
        [object.manifest].into_iter().chain(patches).collect()
    }

    /// The object's place in the output of kustomize, which gets the repairs too. It then shows what
    /// kustomize must print for the repaired files.
    pub fn printed_manifest(&self, object: &Object) -> Option<ManifestId> {
        self.built(object.id)?.printed
    }

    /// Where a field is written, or would be. With `sibling`, that is no earlier than the patch
    /// which sets that other field.
    pub fn find_field(
        &self,
        object: &Object,
        path: &Path,
        sibling: Option<&Path>,
    ) -> ManifestField {
        let Some(built) = self.layered(object) else {
            return ManifestField::new(object.manifest, path.clone());
        };
        let FieldSource { layer, path, .. } = built.sources(path, sibling).main;
        let text = self.inventory.sources[self.inventory[layer.manifest].location.source]
            .stream
            .text();
        ManifestField {
            manifest: layer.manifest,
            offset: layer.offset_of(&path, text),
            path,
        }
    }

    /// The string that the base or a patch has for a field, which a build may have changed.
    pub(super) fn written_text(&self, object: &Object, path: &Path) -> Option<&'a str> {
        self.layered(object)?.sources(path, None).main.node.as_str()
    }

    /// `others` are all the edits of the repair. `sibling` is as for [`Self::find_field`].
    pub fn edits_for_source_files(
        &self,
        object: &Object,
        edit: &Edit,
        others: &[Edit],
        sibling: Option<&Path>,
    ) -> Result<Vec<ManifestEdit>, Blocker> {
        let Some(built) = self.layered(object) else {
            let (manifest, edit) = (object.manifest, edit.clone());
            return Ok(vec![ManifestEdit { manifest, edit }]);
        };
        let blocked = |source: &FieldSource, reason: &str| {
            let file = self
                .inventory
                .file_name(source.layer.manifest)
                .unwrap_or_default();
            self.blocked_by_kustomization(object, format!("{file} {reason}"))
        };
        let field = edit.source().unwrap_or(&edit.path);
        let sources = built.sources(field, sibling);
        let (main, same_field) = (
            &sources.main,
            others.iter().filter(|it| it.path == edit.path),
        );
        let new_key = same_field.clone().find_map(Edit::new_key);
        let edits = if let Some(key) =
            new_key.filter(|_| same_field.count() > 1 && sources.written.len() > 1)
        {
            // One field takes the place of another. The layers below keep the old one, so null hides it.
            let parent = Path::default().join(&main.path.steps()[..main.path.steps().len() - 1]);
            match edit.new_key() {
                Some(_) => vec![(main, Edit::set(main.path.clone(), ()))],
                None => vec![(main, edit.at(parent.key(key.to_owned())))],
            }
        } else if edit.source().is_some() || edit.new_key().is_some() {
            // The place that a value moves to may depend on its type, as for a port's name or number.
            if !sources
                .written
                .iter()
                .map(|it| it.node.is_number())
                .all_equal()
            {
                return Err(blocked(
                    main,
                    &format!("gives `{field}` another type than its base does."),
                ));
            }
            // Each layer's share of the value moves within that layer.
            let is_new = sources.written.is_empty() && edit.new_key().is_some();
            let shares = sources
                .written
                .iter()
                .chain(is_new.then_some(&sources.main));
            let moved = shares.map(|share| match built.destination(share, field, &edit.path) {
                Some(to) => Ok((share, edit.between(share.path.clone(), to))),
                None => Err(blocked(
                    share,
                    &format!("has `{field}`, and another file has the place that it moves to."),
                )),
            });
            moved.collect::<Result<_, _>>()?
        } else if edit.is_removal() && sources.written.len() > 1 {
            // In a patch, null also deletes the value that the base or an earlier patch has.
            vec![(&sources.main, Edit::set(sources.main.path.clone(), ()))]
        } else {
            vec![(&sources.main, edit.at(sources.main.path.clone()))]
        };
        let edits = edits.into_iter().map(|(source, edit)| match source.layer.inline {
            Some(_) => Err(blocked(source, &format!("sets `{field}` in a patch that is written inside that file. Edit the patch by hand."))),
            None if !source.layer.is_editable() => Err(blocked(source, &format!("sets `{field}` in a JSON patch. Edit the patch by hand."))),
            None => Ok(ManifestEdit { manifest: source.layer.manifest, edit }),
        });
        edits.collect()
    }

    /// The first of the object's patches that replaces a list in which `edits` change something.
    pub(super) fn patch_that_replaces_list(
        &self,
        object: &Object,
        edits: &[Edit],
    ) -> Option<ManifestId> {
        let built = self.layered(object).filter(|it| it.layers.len() > 1)?;
        let mut sources = edits.iter().map(|it| built.sources(&it.path, None));
        Some(
            sources
                .find(|it| it.is_in_replaced_list)?
                .main
                .layer
                .manifest,
        )
    }

    /// The edits that set an object's `apiVersion`, in its patches and its typed list too.
    pub fn api_version_edits(&self, object: &Object, new: &GroupVersionKind) -> Vec<ManifestEdit> {
        let has_own = self.inventory[object.manifest]
            .object
            .node
            .get("apiVersion")
            .exists();
        let mut holders = self.api_version_repeats(object.manifest);
        holders.extend(has_own.then_some(object.manifest));
        let edit = Edit::set(Path::of("apiVersion"), new.api_version());
        holders
            .into_iter()
            .map(|manifest| ManifestEdit {
                manifest,
                edit: edit.clone(),
            })
            .collect()
    }

    fn layered(&self, object: &Object) -> Option<&BuiltObject<'a>> {
        self.built(object.id).filter(|it| !it.layers.is_empty())
    }
}

impl<'a> BuiltObject<'a> {
    fn sources(&self, path: &Path, sibling: Option<&Path>) -> FieldSources<'a> {
        // A strategic-merge patch has an `apiVersion` to find its object, not to change the object's.
        let is_api_version = *path == Path::of("apiVersion");
        let layers = if is_api_version {
            &self.layers[..1]
        } else {
            &self.layers
        };
        let mut sources = FieldSources::find(self.object.node, layers, path);
        let sibling = sibling.map(|it| FieldSources::find(self.object.node, layers, it).main);
        if let Some(mut later) =
            sibling.filter(|it| it.layer_index > sources.main.layer_index && it.layer.is_editable())
        {
            later.path = path.clone();
            sources.main = later;
        }
        sources
    }

    /// Where the built object's field `to` is in the layer that has the field `from` as `share`.
    fn destination(&self, share: &FieldSource, from: &Path, to: &Path) -> Option<Path> {
        let common = from
            .steps()
            .iter()
            .zip(to.steps())
            .take_while(|(a, b)| a == b)
            .count();
        let parent = &share.path.steps()[..share
            .path
            .steps()
            .len()
            .checked_sub(from.steps().len() - common)?];
        let rest = &to.steps()[common..];
        if rest.iter().all(|it| matches!(it, Step::Key(_))) {
            return Some(Path::default().join(parent).join(rest));
        }
        let place = self.sources(to, None).main;
        (place.layer_index == share.layer_index).then_some(place.path)
    }
}
