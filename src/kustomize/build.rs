//! What `kustomize build` of one folder takes in, and which patches it puts on the objects whose
//! repairs may belong in a patch: CRDs and webhook configurations.

use super::config;
use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use typed_arena::Arena;

use super::kustomization::{Kustomization, Kustomizations, PatchEntry, is_transformer};
use super::merge::{self, PatchLayer};
use super::patch_target::PatchTarget;
use super::transform::{Transform, may_be_transformed};
use super::unmerged_change::UnmergedChange;
use crate::k8s::{Kind, Object};
use crate::source::{FileOrigin, ManifestType, paths};
use crate::yaml::{Node, OwnedDocument, Stream};

/// What a replacement writes. Like any variable, it is taken to be filled in well.
const REPLACED: &str = "$(REPLACED)";

/// One object of a build.
#[derive(Clone, Debug)]
pub struct BuiltResource<'a> {
    pub manifest: usize,
    pub patches: Vec<PatchLayer<'a>>,
    pub unmerged_changes: Vec<UnmergedChange>,
    /// Whether its patches are followed.
    is_followed: bool,
    is_deleted: bool,
    /// Each name that it has had so far. Empty if nothing that chooses it matters here.
    pub(super) names: Vec<String>,
}

impl BuiltResource<'_> {
    pub fn is_patched(&self) -> bool {
        !self.patches.is_empty() || !self.unmerged_changes.is_empty()
    }
}

#[derive(Default)]
pub struct Build<'a> {
    pub parts: Vec<BuiltResource<'a>>,
    /// What it cannot settle, each by the manifest that raises it.
    pub unresolved_patches: Vec<(usize, UnresolvedReason)>,
    /// By the manifests of their objects.
    pub transforms: Vec<(usize, Transform<'a>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnresolvedReason {
    /// What this file makes of a decisive field of the object.
    Change(String),
    /// The object of a decisive patch, which is not among the parts.
    Object,
    /// What is in this patch of the kustomization, which no host reads for its file's name.
    Patch(String),
}

/// The indices of the parts that have names, so that a patch need not try each.
pub(super) struct NameIndex {
    all: Vec<usize>,
    by_name: HashMap<String, Vec<usize>>,
}

impl NameIndex {
    fn new(parts: &[BuiltResource]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        let all: Vec<_> = (0..parts.len())
            .filter(|it| !parts[*it].names.is_empty())
            .collect();
        for &index in &all {
            for name in parts[index].names.iter().collect::<HashSet<_>>() {
                by_name.entry(name.clone()).or_default().push(index);
            }
        }
        Self { all, by_name }
    }

    pub fn candidates(&self, target: &PatchTarget) -> &[usize] {
        match target.plain_name() {
            Some(name) => self.by_name.get(name).map_or(&[], Vec::as_slice),
            None => &self.all,
        }
    }
}

/// Stands in for kustomize, with all that a build reads.
pub struct Kustomize<'b, 'a> {
    pub tree: &'b Kustomizations<'b, 'a>,
    pub objects: &'b [Object<'a>],
    pub types: &'b [ManifestType],
    pub arena: &'a Arena<OwnedDocument>,
}

/// A patch, and the manifest that it is or that holds it.
type Patch<'a> = (PatchLayer<'a>, usize);

impl<'b, 'a> Kustomize<'b, 'a> {
    pub fn build(&self, root: Kustomization<'b, 'a>) -> Build<'a> {
        let mut build = Build::default();
        self.enter(root, &mut build, &mut HashSet::new());
        build
    }

    /// Adds to a build, and then changes all of it. Only a component starts with anything in it.
    fn enter(&self, at: Kustomization<'b, 'a>, build: &mut Build<'a>, seen: &mut HashSet<String>) {
        for path in at.parts() {
            // This ends a cycle. A base that is reached twice counts as it was first patched.
            if !seen.insert(path.clone()) {
                continue;
            }
            match (self.tree.file(&path), self.tree.kustomizations.get(&*path)) {
                (Some(file), _) => self.take(file, build),
                (_, Some(component)) if component.is_component() => {
                    self.enter(*component, build, seen);
                }
                (_, Some(base)) => {
                    let mut inner = Build::default();
                    self.enter(*base, &mut inner, seen);
                    build.parts.extend(inner.parts);
                    build.unresolved_patches.extend(inner.unresolved_patches);
                    build.transforms.extend(inner.transforms);
                }
                _ => self
                    .tree
                    .inventory
                    .files_in(&path)
                    .for_each(|it| self.take(it, build)),
            }
        }

        let names = NameIndex::new(&build.parts);
        self.transform(at, &names, build);
        let follows_any = build.parts.iter().any(|it| it.is_followed);
        for entry in self.patch_entries(at) {
            let unread = self.unread(at, entry).filter(|_| follows_any);
            build.unresolved_patches.extend(unread);
            for patch in self.patches(at, entry) {
                self.apply(patch, entry.target, &names, build);
            }
        }
        build.parts.retain(|resource| !resource.is_deleted);
        let [prefix, suffix] =
            ["namePrefix", "nameSuffix"].map(|it| at.get(it).as_str().unwrap_or_default());
        let common = at.get("commonAnnotations");
        for resource in build.parts.iter_mut().filter(|it| !it.names.is_empty()) {
            if !self.objects[resource.manifest].is(Kind::CustomResourceDefinition) {
                resource.names.extend(
                    resource
                        .names
                        .last()
                        .map(|it| format!("{prefix}{it}{suffix}")),
                );
            }
            if resource.is_followed && common.is_mapping() {
                self.annotate(resource, &common.to_value());
            }
        }
        self.replace(at, build);
    }

    fn unread(
        &self,
        at: Kustomization,
        entry: PatchEntry<'a>,
    ) -> Option<(usize, UnresolvedReason)> {
        let path = entry.path.filter(|it| !paths::has_manifest_extension(it))?;
        let holder = &self.tree.inventory.files[at.manifest.file];
        let matters = holder.origin != FileOrigin::ParentKustomization
            && PatchTarget::new(entry.target, entry.target).may_be_followed()
            && self.tree.file(&paths::join(at.folder, path)).is_none();
        matters.then(|| {
            (
                holder.manifests[0],
                UnresolvedReason::Patch(path.to_owned()),
            )
        })
    }

    /// Its own patches, and those of its transformers.
    pub(super) fn patch_entries(
        &self,
        at: Kustomization<'b, 'a>,
    ) -> impl Iterator<Item = PatchEntry<'a>> {
        let transformers = self.listed(at, "transformers").into_iter();
        let transformers = transformers.filter(|node| is_transformer(*node));
        [at.manifest.node]
            .into_iter()
            .chain(transformers)
            .flat_map(PatchEntry::all_in)
    }

    /// The documents of the files that it lists under `key`.
    pub(super) fn listed(&self, at: Kustomization, key: &str) -> Vec<Node<'a>> {
        at.paths(key)
            .flat_map(|path| self.nodes_of(&path))
            .collect()
    }

    pub(super) fn replacements(&self, at: Kustomization<'b, 'a>) -> Vec<Node<'a>> {
        let replacements = at.get("replacements").items().flat_map(|entry| {
            let path = config::get(entry, "path").as_str();
            let path = path.map(|it| paths::join(at.folder, it));
            let nodes = path.map_or(vec![entry], |path| self.nodes_of(&path));
            nodes.into_iter().flat_map(|it| it.items().chain([it]))
        });
        replacements.collect()
    }

    fn take(&self, file: usize, build: &mut Build<'a>) {
        let manifests = self.tree.inventory.files[file].manifests.iter();
        for &manifest in manifests.filter(|it| self.types[**it] == ManifestType::Object) {
            let object = &self.objects[manifest];
            let is_followed = object.kind.is_some_and(Kind::has_webhooks);
            let is_named = is_followed || may_be_transformed(object);
            let name = is_named.then(|| object.name.to_owned());
            build.parts.push(BuiltResource {
                manifest,
                patches: Vec::new(),
                unmerged_changes: Vec::new(),
                is_followed,
                is_deleted: false,
                names: name.into_iter().collect(),
            });
        }
    }

    fn nodes_of(&self, path: &str) -> Vec<Node<'a>> {
        let manifests = self
            .tree
            .file(path)
            .into_iter()
            .flat_map(|it| self.tree.inventory.manifests_of(it));
        manifests.map(|(_, manifest)| manifest.node).collect()
    }

    pub(super) fn patches(&self, at: Kustomization, entry: PatchEntry<'a>) -> Vec<Patch<'a>> {
        if let Some(text) = entry.inline {
            let holder = self.tree.inventory.files[at.manifest.file].manifests[0];
            let stream = Stream::parse(text).ok();
            let roots = stream.iter().flat_map(Stream::roots);
            return roots
                .filter_map(|it| Some((self.detach(&it)?, holder)))
                .collect();
        }
        let file = entry
            .path
            .and_then(|path| self.tree.file(&paths::join(at.folder, path)));
        let manifests = file
            .into_iter()
            .flat_map(|it| self.tree.inventory.manifests_of(it));
        let patches = manifests.map(|(index, manifest)| {
            let layer = PatchLayer {
                node: manifest.node,
                manifest: Some(index),
            };
            (layer, index)
        });
        patches.collect()
    }

    fn detach(&self, value: &impl serde::Serialize) -> Option<PatchLayer<'a>> {
        Some(PatchLayer {
            node: self.arena.alloc(OwnedDocument::new(value)?).root(),
            manifest: None,
        })
    }

    fn apply(
        &self,
        (layer, holder): Patch<'a>,
        target: Node<'a>,
        names: &NameIndex,
        build: &mut Build<'a>,
    ) {
        let (patch, file) = (layer.node, self.tree.inventory.manifests[holder].file);
        let target = PatchTarget::new(target, patch);
        let operations = || {
            patch
                .items()
                .filter_map(|it| Some((UnmergedChange::of_operation(it, file)?, it)))
        };
        if !target.may_be_followed() {
            return;
        }
        let mut is_applied = false;
        for index in names.candidates(&target) {
            let resource = &mut build.parts[*index];
            let object = &self.objects[resource.manifest];
            if !resource.is_followed
                || resource.is_deleted
                || !target.may_select(&resource.names, object)
            {
                continue;
            }
            is_applied = true;
            for (change, operation) in operations() {
                self.change(resource, change, &operation.get("value").to_value());
            }
            if !target.is_certain {
                resource
                    .unmerged_changes
                    .extend(UnmergedChange::in_patch(patch, file));
            } else if patch.is_mapping() {
                resource.patches.push(layer);
            }
            resource.is_deleted = target.is_certain && merge::deletes(patch);
        }
        let mut changes =
            UnmergedChange::in_patch(patch, file).chain(operations().map(|(change, _)| change));
        if !is_applied && changes.any(|it| it.is_decisive()) {
            build
                .unresolved_patches
                .push((holder, UnresolvedReason::Object));
        }
    }

    /// kubebuilder asks for a CA to be injected by replacements into an annotation.
    fn replace(&self, at: Kustomization<'b, 'a>, build: &mut Build<'a>) {
        let replacements = self.replacements(at).into_iter();
        for target in replacements.flat_map(|it| config::get(it, "targets").items()) {
            let read = |node| PatchTarget::new(node, node);
            let select = read(config::get(target, "select"));
            let rejects: Vec<_> = config::get(target, "reject").items().map(read).collect();
            for resource in build.parts.iter_mut().filter(|it| it.is_followed) {
                let object = &self.objects[resource.manifest];
                let is_rejected = rejects
                    .iter()
                    .any(|it| it.is_certain && it.may_select(&resource.names, object));
                if select.may_select(&resource.names, object) && !is_rejected {
                    for field in config::get(target, "fieldPaths")
                        .as_strings()
                        .unwrap_or_default()
                    {
                        let change = UnmergedChange::of_field_path(field, at.manifest.file);
                        self.change(resource, change, &json!(REPLACED));
                    }
                }
            }
        }
    }

    /// Follows a change to annotations, which say who injects a CA, and notes any other.
    fn change(&self, resource: &mut BuiltResource<'a>, change: UnmergedChange, value: &Value) {
        match change.annotations() {
            Some([]) => self.annotate(resource, value),
            Some([key]) => self.annotate(resource, &json!({ key: value })),
            _ => resource.unmerged_changes.push(change),
        }
    }

    fn annotate(&self, resource: &mut BuiltResource<'a>, annotations: &Value) {
        resource
            .patches
            .extend(self.detach(&json!({ "metadata": { "annotations": annotations } })));
    }
}
