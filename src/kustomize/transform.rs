//! The parts of a kustomization that may select an object, and whether they forbid a repair to it.
//!
//! If a Deployment is migrated to `apps/v1` while an overlay's patch targets `version: v1beta1`, the
//! patch stops matching, and kustomize does not complain. No list of such cases would be complete.
//! So unless a real build can prove the repair, only what is known to be harmless is let through.

use std::hash::Hash;

use super::config::{get, items, strings, values};
use super::field_pattern::FieldPattern;
use super::field_source::PatchLayer;
use super::images::ImageEntry;
use super::kustomization::{Kustomization, is_builtin};
use super::patch_target::PatchTarget;
use crate::k8s::{Kind, ManifestId, Object};
use crate::yaml::{Edit, Node};
use Precondition::{NoSelectorLabels, NotAnnotated, NotInImages, NotInNamespace, Unpatched};

/// What must be true of an object's kustomizations for a repair to be right without a build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precondition {
    /// The repair depends on the object as a whole, so nothing may change more than its labels, its
    /// annotations or a plain value in its `spec`.
    Unpatched,
    /// No kustomization moves the object into this namespace.
    NotInNamespace(String),
    /// No kustomization adds labels to the object's selectors.
    NoSelectorLabels,
    /// No kustomization gives the object's pods this annotation.
    NotAnnotated(String),
    /// No kustomization has this image name under `images`. Unlike the others, this is required
    /// with a build too, since a build can stay the same while the entry stops matching.
    NotInImages(String),
}

/// A patch, variable, replacement, transformer, common field or list of `images`.
pub struct Transform<'a> {
    /// The kustomization or transformer in which the `selector` is written.
    pub holder: ManifestId,
    /// The `target`, `select` or `objref`. If unset, a patch selects its own object, and anything
    /// else selects every object.
    pub selector: Node<'a>,
    pub target: PatchTarget<'a>,
    pub(super) rejects: Vec<PatchTarget<'a>>,
    pub patch: Option<PatchLayer<'a>>,
    /// The path of a patch whose file is not among the input's.
    pub unread_patch: Option<&'a str>,
    /// Whether the build fails if this selects no object. A patch with a `target` just does nothing.
    pub needs_match: bool,
    /// The fields that it gives a value.
    pub writes: Vec<FieldPattern>,
    /// The fields that it reads or removes, or in which it updates a name or a label.
    pub uses: Vec<FieldPattern>,
    pub images: Vec<ImageEntry<'a>>,
    pub violates: Option<Precondition>,
}

impl<'a> Transform<'a> {
    fn new(holder: ManifestId, selector: Node<'a>, patch: Option<PatchLayer<'a>>) -> Self {
        Self {
            holder,
            selector,
            target: PatchTarget::new(selector, patch.map_or(selector, |it| it.node)),
            rejects: Vec::new(),
            patch,
            unread_patch: None,
            needs_match: patch.is_some() && !selector.is_mapping(),
            writes: Vec::new(),
            uses: Vec::new(),
            images: Vec::new(),
            violates: None,
        }
    }

    fn for_every_object(at: Kustomization<'_, 'a>) -> Self {
        // A kustomization has no `target`, so this absent node selects every object.
        Self::new(at.manifest.object.manifest, at.get("target"), None)
    }

    /// The patches come in the order in which kustomize applies them.
    pub(super) fn all_in(at: Kustomization<'_, 'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for (holder, entry) in at.patch_entries() {
            for layer in at.patches(holder, entry) {
                let mut patch = Self::new(holder, entry.target, Some(layer));
                patch.writes = FieldPattern::all_in(layer.node);
                patch.writes.retain(|_| layer.node.is_mapping());
                for operation in layer.node.items() {
                    let is_write = !matches!(operation.get("op").as_str(), Some("remove" | "test"));
                    let fields = if is_write {
                        &mut patch.writes
                    } else {
                        &mut patch.uses
                    };
                    fields.push(FieldPattern::of_path(operation.get("path")));
                    patch
                        .uses
                        .extend(values(operation, "from").map(FieldPattern::of_path));
                }
                all.push(patch);
            }
            if entry.path.is_some_and(|it| at.file(it).is_none()) {
                let mut patch = Self::new(holder, entry.target, None);
                (patch.unread_patch, patch.violates) = (entry.path, Some(Unpatched));
                patch.needs_match = !entry.target.is_mapping();
                all.push(patch);
            }
        }
        all.extend(references(at));
        all.extend(common_fields(at));
        let images = ImageEntry::all_in(at);
        if !images.is_empty() {
            all.push(Self {
                images,
                ..Self::for_every_object(at)
            });
        }
        all
    }

    /// For a patch that selects by labels or annotations, all that decides which repairs it blocks.
    pub(super) fn effect_by_label(&self) -> Option<impl Eq + Hash + use<'a>> {
        (self.patch.is_some() && !self.target.is_certain).then(|| {
            let fields = [&self.writes, &self.uses, &self.target.selects_by].map(Vec::clone);
            (self.target.patterns(), fields)
        })
    }

    /// The manifest in which the transform's effect is written.
    pub fn manifest(&self) -> ManifestId {
        self.patch.map_or(self.holder, |it| it.manifest)
    }

    /// Whether this is a strategic-merge patch that the model applies, if kustomize cannot.
    pub fn is_merged_into(&self, object: &Object) -> bool {
        let is_merge_patch = self.patch.is_some_and(|it| it.node.is_mapping());
        is_merge_patch && self.target.is_certain && object.kind.is_some_and(Kind::has_webhooks)
    }

    /// Whether this patch finds the object by its own `apiVersion`, and can be migrated with it.
    pub fn repeats_api_version(&self, object: &Object) -> bool {
        let has_own = self.patch.is_some_and(|it| it.is_editable()) && !self.selector.is_mapping();
        has_own && self.target.matches_api_version(&object.gvk)
    }

    /// Why the repair may be wrong under this transform, in words that follow a file's name.
    pub fn conflict(
        &self,
        object: &Object,
        edits: &[Edit],
        needs: &[Precondition],
    ) -> Option<String> {
        if let Some(violated) = self.violates.as_ref().filter(|it| needs.contains(it)) {
            return Some(match violated {
                Unpatched => "lists a patch or a transformer that krm-mend cannot read.".to_owned(),
                NotAnnotated(key) => format!("adds the annotation {key}."),
                NotInImages(name) => format!("has {name} under `images`."),
                NotInNamespace(name) => format!("moves the object to the namespace {name}."),
                NoSelectorLabels => {
                    "would add its labels to other selectors than before.".to_owned()
                }
            });
        }
        let edits = edits.iter().filter(|it| !it.is_append());
        let edited = edits.flat_map(|it| it.source().into_iter().chain([&it.path]));
        let is_change = self.patch.is_some() || !self.writes.is_empty();
        // A migration may give the object its first labels, and the target would start matching.
        let fields = self.writes.iter().chain(&self.uses);
        let field = fields.chain(&self.target.selects_by).find(|field| {
            edited.clone().any(|it| field.affects(it))
                || (is_change && needs.contains(&Unpatched) && !is_harmless(field, object))
        })?;
        Some(format!("also uses `{field}`."))
    }
}

/// Whether a new value for the field leaves the object's shape and its pods as they are.
fn is_harmless(field: &FieldPattern, object: &Object) -> bool {
    let [first, second] = [0, 1].map(|it| field.0.get(it).map_or("", String::as_str));
    let value = object.node.get(first).get(second);
    match (first, second) {
        ("spec", "replicas") => true,
        _ if object.gvk.kind == "Pod" => false,
        ("metadata", "labels" | "annotations") => true,
        _ => first == "spec" && value.exists() && !value.is_mapping() && !value.is_list(),
    }
}

/// A kustomization's variables, replacements and field specs.
fn references<'a>(at: Kustomization<'_, 'a>) -> Vec<Transform<'a>> {
    let (own, mut found) = (at.manifest.object.manifest, Vec::new());
    let reader = |holder, selector, field| {
        let paths = values(field, "fieldPath").filter_map(Node::as_str);
        let uses = paths.map(FieldPattern::parse).collect();
        Transform {
            uses,
            ..Transform::new(holder, selector, None)
        }
    };
    let source = |holder, selector, field| Transform {
        needs_match: true,
        ..reader(holder, selector, field)
    };
    for variable in at.get("vars").items() {
        found.push(source(
            own,
            get(variable, "objref"),
            get(variable, "fieldref"),
        ));
    }
    for (holder, replacement) in at.replacements() {
        found.extend(values(replacement, "source").map(|it| source(holder, it, it)));
        for target in items(replacement, "targets") {
            let mut writer = Transform::new(holder, get(target, "select"), None);
            writer
                .writes
                .extend(strings(target, &["fieldPaths"]).map(FieldPattern::parse));
            writer
                .rejects
                .extend(items(target, "reject").map(|it| PatchTarget::new(it, it)));
            found.push(writer);
            found.extend(items(target, "reject").map(|it| reader(holder, it, it)));
        }
    }

    let configurations = at.listed_documents("configurations");
    let lists = configurations.flat_map(|it| it.object.node.entries().into_values());
    let labels = at.get("labels").items().map(|it| get(it, "fields"));
    let transformers = at.listed_documents("transformers");
    let transformers = transformers.map(|it| get(it.object.node, "fieldSpecs"));
    for entry in lists
        .chain(labels)
        .chain(transformers)
        .flat_map(Node::items)
    {
        for spec in items(entry, "fieldSpecs").chain([entry]) {
            let uses = values(spec, "path").map(FieldPattern::of_path).collect();
            found.push(Transform {
                uses,
                ..Transform::new(own, spec, None)
            });
        }
    }
    found
}

/// The labels and the namespace that a kustomization gives every object, and its plugins.
fn common_fields<'a>(at: Kustomization<'_, 'a>) -> Vec<Transform<'a>> {
    let mut found = Vec::new();
    let mut add = |violates, field: Option<&str>| {
        let mut all = Transform::for_every_object(at);
        all.uses.extend(field.map(FieldPattern::parse));
        found.push(Transform { violates, ..all });
    };
    let includes = |key| {
        at.get("labels")
            .items()
            .any(|it| get(it, key).as_bool() == Some(true))
    };
    let in_selectors = includes("includeSelectors") || !at.get("commonLabels").entries().is_empty();
    if in_selectors || includes("includeTemplates") {
        add(
            in_selectors.then_some(NoSelectorLabels),
            Some("spec.selector"),
        );
    }
    let transformers = at.listed_documents("transformers").map(|it| &it.object);
    let movers = transformers.filter(|it| it.gvk.kind == "NamespaceTransformer");
    let own = ["namespace", "targetNamespace"].map(|key| at.get(key).as_str());
    for namespace in own
        .into_iter()
        .chain(movers.map(|it| it.namespace))
        .flatten()
    {
        add(Some(NotInNamespace(namespace.to_owned())), None);
    }
    for key in at.get("commonAnnotations").entries().into_keys() {
        add(Some(NotAnnotated(key.into_owned())), None);
    }
    let is_known = |it: &Object| is_builtin(it.node) || it.gvk.group == "krm-mend.dev";
    for path in strings(at.node, &["transformers"]) {
        if at.file(path).is_none() || !at.documents(path).all(|it| is_known(&it.object)) {
            add(Some(Unpatched), None);
        }
    }
    found
}
