//! Works out which objects `kustomize build` of one folder would print, and which patches each gets.
//!
//! Patches are collected for merging only on CRDs and webhook configurations, whose repairs often
//! belong in a patch. Other objects only get a list of the [`Transform`]s that may select them.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::config;
use super::field_pattern::FieldPattern;
use super::kustomization::{Kustomization, PatchEntry};
use super::merge::{self, PatchLayer};
use super::patch_target::PatchTarget;
use super::transform::Transform;
use super::unmerged_change::UnmergedChange;
use crate::k8s::{Kind, ManifestId, Object};
use crate::source::{FileId, FileOrigin, paths};
use crate::yaml::{Node, Step};

/// Stands for the value that a replacement writes. The rules take it for a variable, and keep it.
const REPLACED: &str = "$(REPLACED)";

#[derive(Default)]
pub struct Build<'i, 'a> {
    pub resources: Vec<BuiltResource<'i, 'a>>,
    /// The patches whose result is unknown, each with the manifest at which to report that.
    pub unresolved: Vec<(ManifestId, UnresolvedReason)>,
    /// Each transform with the manifest of an object that it may select.
    pub transforms: Vec<(ManifestId, Transform<'a>)>,
}

/// One object of a build.
pub struct BuiltResource<'i, 'a> {
    pub object: &'i Object<'a>,
    pub patches: Vec<PatchLayer<'a>>,
    pub unmerged_changes: Vec<UnmergedChange>,
    is_deleted: bool,
    /// Each name that the object has had so far. Empty if no patch of the object matters here.
    names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnresolvedReason {
    /// This file changes a webhook field of the object, in a way that is not merged.
    UnmergedChange(FileId),
    /// The patch sets a webhook field, and its object is not among the files.
    MissingObject,
    /// The kustomization lists this patch, which was not read because of its extension.
    UnreadPatch(String),
}

impl<'i, 'a> Build<'i, 'a> {
    pub fn of(root: Kustomization<'i, 'a>) -> Self {
        let mut build = Self::default();
        build.add(root, &mut HashSet::new());
        build
    }

    /// Adds a kustomization's resources, and then transforms every resource so far. A base starts
    /// from an empty build, and a component from that of the kustomization which lists it.
    fn add(&mut self, at: Kustomization<'i, 'a>, seen: &mut HashSet<String>) {
        for path in at.resources() {
            // This ends a cycle. A base that is reached twice counts as it was first patched.
            if !seen.insert(path.clone()) {
                continue;
            }
            match (at.all.file(&path), at.all.in_folder(&path)) {
                (Some(file), _) => self.add_file(at, file),
                (_, Some(component)) if component.is_component() => self.add(component, seen),
                (_, Some(base)) => {
                    let mut inner = Self::default();
                    inner.add(base, seen);
                    self.resources.extend(inner.resources);
                    self.unresolved.extend(inner.unresolved);
                    self.transforms.extend(inner.transforms);
                }
                _ => at
                    .all
                    .inventory
                    .files_in(&path)
                    .for_each(|file| self.add_file(at, file)),
            }
        }

        let names = NameIndex::new(&self.resources);
        self.add_transforms(at, &names);
        let has_webhooks = self.resources.iter().any(BuiltResource::has_webhooks);
        for entry in at.patch_entries() {
            self.unresolved
                .extend(unread_patch(at, entry).filter(|_| has_webhooks));
            for (layer, holder) in at.patches(entry) {
                self.apply_patch(at, layer, holder, entry.target, &names);
            }
        }
        self.resources.retain(|resource| !resource.is_deleted);
        self.rename_and_annotate(at);
        self.apply_replacements(at);
    }

    fn add_file(&mut self, at: Kustomization<'i, 'a>, file: FileId) {
        self.resources
            .extend(at.all.inventory.objects_of(file).map(BuiltResource::new));
    }

    fn add_transforms(&mut self, at: Kustomization<'i, 'a>, names: &NameIndex) {
        let matters = |resource: &&BuiltResource| Transform::may_matter_to(resource.object);
        if !self.resources.iter().any(|it| matters(&it)) {
            return;
        }
        for transform in Transform::all_in(at) {
            let target = transform.target();
            let candidates = names
                .candidates(&target)
                .iter()
                .map(|it| &self.resources[*it]);
            for BuiltResource { object, names, .. } in candidates.filter(matters) {
                if target.matches_kind_and_name(names, object) && transform.applies_to(object) {
                    self.transforms.push((object.manifest, transform.clone()));
                }
            }
        }
    }

    fn apply_patch(
        &mut self,
        at: Kustomization<'i, 'a>,
        layer: PatchLayer<'a>,
        holder: ManifestId,
        selector: Node<'a>,
        names: &NameIndex,
    ) {
        let (patch, file) = (layer.node, at.all.inventory[holder].file);
        let target = PatchTarget::of_patch(selector, patch);
        if !target.may_have_webhooks() {
            return;
        }
        let operations = patch.items().filter_map(|operation| {
            Some((
                UnmergedChange::of_operation(operation, file)?,
                operation.get("value"),
            ))
        });
        let operations = operations.collect_vec();
        let mut is_applied = false;
        for index in names.candidates(&target) {
            let resource = &mut self.resources[*index];
            if !resource.has_webhooks() || resource.is_deleted || !resource.may_match(&target) {
                continue;
            }
            is_applied = true;
            for (change, value) in &operations {
                resource.change(at, change.clone(), &value.to_value());
            }
            if !target.is_certain {
                let changes = UnmergedChange::in_patch(patch, file);
                resource.unmerged_changes.extend(changes);
            } else if patch.is_mapping() {
                resource.patches.push(layer);
            }
            resource.is_deleted = target.is_certain && merge::deletes(patch);
        }
        let sets_webhook_field = UnmergedChange::in_patch(patch, file).next().is_some()
            || operations.iter().any(|(it, _)| it.writes_webhook_field());
        if !is_applied && sets_webhook_field {
            self.unresolved
                .push((holder, UnresolvedReason::MissingObject));
        }
    }

    fn rename_and_annotate(&mut self, at: Kustomization<'i, 'a>) {
        let [prefix, suffix] =
            ["namePrefix", "nameSuffix"].map(|it| at.get(it).as_str().unwrap_or_default());
        let annotations = at.get("commonAnnotations");
        for resource in &mut self.resources {
            if let Some(name) = resource.names.last()
                && !resource.object.is(Kind::CustomResourceDefinition)
            {
                resource.names.push(format!("{prefix}{name}{suffix}"));
            }
            if resource.has_webhooks() && annotations.is_mapping() {
                resource.annotate(at, &annotations.to_value());
            }
        }
    }

    /// kubebuilder writes cert-manager's `inject-ca-from` annotation with a replacement.
    fn apply_replacements(&mut self, at: Kustomization<'i, 'a>) {
        for target in at
            .replacements()
            .flat_map(|it| config::items(it, "targets"))
        {
            let select = PatchTarget::new(config::get(target, "select"));
            let rejects = config::items(target, "reject").map(PatchTarget::new);
            let rejects = rejects.filter(|it| it.is_certain).collect_vec();
            for resource in self.resources.iter_mut().filter(|it| it.has_webhooks()) {
                if resource.may_match(&select) && !rejects.iter().any(|it| resource.may_match(it)) {
                    for field in config::strings(target, &["fieldPaths"]).map(FieldPattern::parse) {
                        let change = UnmergedChange::write(field, at.manifest.file);
                        resource.change(at, change, &json!(REPLACED));
                    }
                }
            }
        }
    }
}

fn unread_patch(at: Kustomization, entry: PatchEntry) -> Option<(ManifestId, UnresolvedReason)> {
    let path = entry.path.filter(|it| !paths::has_manifest_extension(it))?;
    let matters = at.all.inventory[at.manifest.file].origin != FileOrigin::ParentKustomization
        && PatchTarget::new(entry.target).may_have_webhooks()
        && at.file(path).is_none();
    let reason = UnresolvedReason::UnreadPatch(path.to_owned());
    matters.then_some((at.manifest.object.manifest, reason))
}

impl<'i, 'a> BuiltResource<'i, 'a> {
    fn new(object: &'i Object<'a>) -> Self {
        let matters =
            object.kind.is_some_and(Kind::has_webhooks) || Transform::may_matter_to(object);
        Self {
            object,
            patches: Vec::new(),
            unmerged_changes: Vec::new(),
            is_deleted: false,
            names: Vec::from_iter(matters.then(|| object.name.to_owned())),
        }
    }

    pub fn is_patched(&self) -> bool {
        !self.patches.is_empty() || !self.unmerged_changes.is_empty()
    }

    fn has_webhooks(&self) -> bool {
        self.object.kind.is_some_and(Kind::has_webhooks)
    }

    fn may_match(&self, target: &PatchTarget) -> bool {
        target.may_select(&self.names, self.object)
    }

    /// Merges a change to the annotations, which show who injects a CA. Any other is only noted.
    fn change(&mut self, at: Kustomization<'i, 'a>, change: UnmergedChange, value: &Value) {
        let annotations = FieldPattern::parse("metadata.annotations");
        match change.field.steps().strip_prefix(annotations.steps()) {
            Some([]) => self.annotate(at, value),
            Some([Some(Step::Key(key))]) => self.annotate(at, &json!({ &**key: value })),
            _ => self.unmerged_changes.push(change),
        }
    }

    fn annotate(&mut self, at: Kustomization<'i, 'a>, annotations: &Value) {
        let patch = json!({ "metadata": { "annotations": annotations } });
        self.patches.extend(at.all.inline_patch(&patch));
    }
}

/// The positions of a build's resources by name, so that a patch need not try every resource.
struct NameIndex {
    all: Vec<usize>,
    by_name: HashMap<String, Vec<usize>>,
}

impl NameIndex {
    fn new(resources: &[BuiltResource]) -> Self {
        let all = resources
            .iter()
            .positions(|it| !it.names.is_empty())
            .collect_vec();
        let names = all.iter().flat_map(|&index| {
            let names = resources[index].names.iter().unique();
            names.map(move |name| (name.clone(), index))
        });
        let by_name = names.into_group_map();
        Self { all, by_name }
    }

    fn candidates(&self, target: &PatchTarget) -> &[usize] {
        match target.plain_name() {
            Some(name) => self.by_name.get(name).map_or(&[], Vec::as_slice),
            None => &self.all,
        }
    }
}
