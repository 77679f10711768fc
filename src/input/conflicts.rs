//! Finds the reasons, in the kustomizations around an object, for which a repair must not be made.

use std::collections::BTreeSet;

use kube_core::GroupVersionKind;

use super::builds::Selection;
use super::objects::Input;
use super::unresolved::is_webhook_field;
use crate::blocker::{Blocker, PatchCommand};
use crate::k8s::{ImageReference, ManifestId, Object};
use crate::kustomize::{FieldPattern, ImageEntry, Precondition, Transform};
use crate::source::{RepairId, SourceKind};
use crate::yaml::{Cursor, Edit, Path};

/// What the checks here need to know of a repair.
pub struct ProposedRepair<'r> {
    pub rule: &'static str,
    pub object: &'r Object<'r>,
    /// The field that is wrong.
    pub field: &'r Path,
    pub edits: &'r [Edit],
    pub api_version: Option<&'r GroupVersionKind>,
    pub preconditions: &'r [Precondition],
    pub removes_object: bool,
}

impl Input<'_> {
    pub fn check_kustomizations(&self, repair: &ProposedRepair) -> Result<(), Blocker> {
        let ProposedRepair { object, edits, .. } = *repair;
        if let Some(origin) = self.origin_of(object.manifest) {
            let reason = format!("the object comes from {origin}, which krm-mend does not edit.");
            return Err(self.blocked_by_kustomization(object, reason));
        }
        let written = &self.inventory[object.manifest].object;
        let selections = || {
            self.builds
                .transforms
                .get(&object.manifest)
                .into_iter()
                .flatten()
        };
        if let Some(new) = repair.api_version {
            for Selection {
                transform, build, ..
            } in selections()
            {
                let [before, after] =
                    [&written.gvk, new].map(|it| transform.target.matches_api_version(it));
                // A real build shows whether a variable, a replacement or a field spec matters.
                let matters = transform.patch.is_some() || self.builds.all[*build].root.is_none();
                if before != after && matters && !transform.repeats_api_version(written) {
                    let reason =
                        self.selects_by_version(transform, if before { "stop" } else { "start" });
                    return Err(self.blocked_by(*build, reason, false));
                }
            }
            // The base would keep its own list, in the old version's layout.
            if let Some(patch) = self.patch_that_replaces_list(object, edits) {
                let file = self.inventory.file_name(patch).unwrap_or_default();
                return Err(self.blocked_by_kustomization(
                    object,
                    format!("{file} replaces a list that the migration changes."),
                ));
            }
        }

        let selections =
            || selections().filter(|it| it.transform.target.matches_api_version(&written.gvk));
        if repair.removes_object
            && let Some(selection) = selections().find(|it| self.needs_its_object(it))
        {
            let file = self.inventory.file_name(selection.transform.manifest());
            let reason = format!(
                "{} has a patch, variable or replacement that needs the object, so the build would \
                 fail. Remove that from the kustomization, and run again.",
                file.unwrap_or_default()
            );
            return Err(self.blocked_by(selection.build, reason, false));
        }
        if let Some(blocker) = self.images_entry(selections(), repair) {
            return Err(blocker);
        }
        let id = RepairId {
            object: self.inventory[object.manifest].location.clone(),
            rule: repair.rule,
        };
        if let Some(withdrawal) = self.tree.withdrawn.get(&id) {
            let root = &self.tree.roots[withdrawal.root];
            let in_root = selections().filter(|it| self.builds.all[it.build].root == Some(root));
            // A patch that selects by label may be for quite another object.
            let cause = in_root
                .filter(|it| it.transform.target.is_certain)
                .filter_map(|it| self.conflict(it, repair))
                .map(|it| format!(" Note that {}", it.0))
                .next();
            let reason = format!(
                "with the edit, the build of {} {}.{}",
                root.name,
                withdrawal.effect,
                cause.unwrap_or_default()
            );
            return Err(Blocker::Kustomization {
                reason,
                may_repair: false,
                command: root.patch_command.clone(),
            });
        }
        let is_whole = repair.preconditions.contains(&Precondition::Unpatched);
        for selection in selections().filter(|it| self.builds.all[it.build].root.is_none()) {
            if (is_whole || selection.object == Some(object.id))
                && let Some((reason, may_repair)) = self.conflict(selection, repair)
            {
                return Err(self.blocked_by(selection.build, reason, may_repair && !is_whole));
            }
        }
        Ok(())
    }

    /// A patch that was not read may be for any object. If there is a real build, the proof finds out.
    fn needs_its_object(&self, selection: &Selection) -> bool {
        let is_proved = self.builds.all[selection.build].root.is_some();
        selection.transform.needs_match
            && !(is_proved && selection.transform.unread_patch.is_some())
    }

    /// Blocks a new name for an image that `images` match, by its built or its written name.
    fn images_entry<'s>(
        &self,
        mut selections: impl Iterator<Item = &'s Selection<'s>>,
        repair: &ProposedRepair,
    ) -> Option<Blocker> {
        let built = repair.preconditions.iter().find_map(|it| match it {
            Precondition::NotInImages(name) => Some(name.as_str()),
            _ => None,
        })?;
        let written = self.written_text(repair.object, repair.field);
        let written = written.and_then(ImageReference::parse).map(|it| it.name);
        let matches =
            |it: &&ImageEntry| it.matches(built) || written.is_some_and(|name| it.matches(name));
        selections.find_map(|Selection { transform, build, .. }| {
            let name = transform.images.iter().find(matches)?.name;
            let file = self.inventory.file_name(transform.holder).unwrap_or_default();
            let reason = format!(
                "{file} has {name} under `images`, which would stop matching. Set `newName` there."
            );
            Some(self.blocked_by(*build, reason, false))
        })
    }

    /// The reason in whole sentences, and whether the transform may itself put the problem right.
    fn conflict(&self, selection: &Selection, repair: &ProposedRepair) -> Option<(String, bool)> {
        let (transform, object) = (&selection.transform, repair.object);
        if transform.is_merged_into(object)
            && !repair.preconditions.contains(&Precondition::Unpatched)
        {
            return None;
        }
        // A webhook field also decides on its siblings: a `url` does on the `caBundle` beside it.
        let written = transform.writes.iter().filter(|it| is_webhook_field(it));
        let parents = written.filter_map(|it| Some(FieldPattern(it.0.split_last()?.1.to_vec())));
        let mut parents =
            parents.filter(|it| repair.edits.iter().any(|edit| it.affects(&edit.path)));
        let decisive = parents.next();
        let reason = transform.conflict(object, repair.edits, repair.preconditions);
        let reason = reason.or_else(|| Some(format!("also changes `{}`.", decisive.as_ref()?)))?;
        let mut fields = transform
            .writes
            .iter()
            .chain(&transform.uses)
            .chain(&decisive);
        let file = self
            .inventory
            .file_name(transform.manifest())
            .unwrap_or_default();
        Some((
            format!("{file} {reason}"),
            fields.any(|it| it.affects(repair.field)),
        ))
    }

    fn selects_by_version(&self, transform: &Transform, change: &str) -> String {
        let file = self
            .inventory
            .file_name(transform.holder)
            .unwrap_or_default();
        let source = &self.inventory.sources[self.inventory[transform.holder].location.source];
        if transform.patch.is_some()
            && transform.selector.is_mapping()
            && matches!(source.kind, SourceKind::Disk { .. })
        {
            let line = Cursor::new(source.stream.text())
                .position(transform.selector.extent().start)
                .line;
            return format!(
                "the patch at {file}:{line} targets an API version, and would {change} matching. \
                 Remove `group` and `version` from that target, and run again."
            );
        }
        format!("{file} selects the object by its API version, and would {change} matching.")
    }

    /// The patches and the typed list that repeat an object's `apiVersion`, and must change with it.
    pub(super) fn api_version_repeats(&self, object: ManifestId) -> BTreeSet<ManifestId> {
        let manifest = &self.inventory[object];
        let selections = self.builds.transforms.get(&object).into_iter().flatten();
        let patches = selections.filter(|it| it.transform.repeats_api_version(&manifest.object));
        let patches = patches.map(|it| it.transform.manifest());
        patches.chain(manifest.list).collect()
    }

    /// The objects whose `apiVersion` a patch or a typed list repeats, if there are several.
    pub fn objects_sharing_api_version(&self, holder: ManifestId) -> Option<&BTreeSet<ManifestId>> {
        self.objects_by_shared_api_version
            .get(&holder)
            .filter(|it| it.len() > 1)
    }

    /// How to write patches for a build that has the object, if there is one.
    pub fn patch_command(&self, object: &Object) -> Option<PatchCommand> {
        self.builds.all[*self.builds.first_build.get(&object.id)?]
            .patch_command
            .clone()
    }

    pub(super) fn blocked_by_kustomization(&self, object: &Object, reason: String) -> Blocker {
        Blocker::Kustomization {
            reason,
            may_repair: false,
            command: self.patch_command(object),
        }
    }

    fn blocked_by(&self, build: usize, reason: String, may_repair: bool) -> Blocker {
        Blocker::Kustomization {
            reason,
            may_repair,
            command: self.builds.all[build].patch_command.clone(),
        }
    }
}
