//! The parts of a kustomization that may select an object, and whether they forbid a repair to it.
//!
//! If a Deployment is migrated to `apps/v1` while an overlay's patch targets `version: v1beta1`, the
//! patch stops matching, and kustomize does not complain. No list of such ties would be complete.
//! So unless a real build can prove the repair, only what is known to be harmless is let through.

use kube_core::GroupVersionKind;

use super::config;
use super::field_pattern::FieldPattern;
use super::field_source::PatchLayer;
use super::kustomization::{Kustomization, is_builtin};
use super::patch_target::PatchTarget;
use crate::k8s::{Kind, ManifestId, Object};
use crate::yaml::{Edit, Node, Path};
use Effect::{FieldSpec, Labels, Namespace, Patch, Reads, UnreadPatch, UnreadTransformer, Writes};

/// What must be true of an object's kustomizations for a repair to be right without a build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precondition {
    /// The repair depends on the object as a whole, so nothing may change more than its metadata
    /// or a plain value in its `spec`.
    Unpatched,
    /// No kustomization moves the object into this namespace.
    NotInNamespace(String),
    /// No kustomization adds labels to the object's selectors.
    NoSelectorLabels,
}

/// A patch, variable, replacement, transformer or common field.
#[derive(Clone)]
pub struct Transform<'a> {
    /// The kustomization, transformer or patch that messages name.
    pub holder: ManifestId,
    /// The `target`, `select` or `objref`. If unset, a patch selects its own object, and anything
    /// else selects every object.
    pub selector: Node<'a>,
    effect: Effect<'a>,
}

#[derive(Clone)]
enum Effect<'a> {
    Patch(PatchLayer<'a>),
    Reads(Vec<FieldPattern>),
    /// One of the `targets` of a replacement.
    Writes(Node<'a>),
    /// The selector is a field spec, which also has the field's path.
    FieldSpec,
    Namespace(&'a str),
    /// Labels for pod templates, and perhaps for selectors.
    Labels {
        in_selectors: bool,
    },
    UnreadPatch(&'a str),
    /// A plugin, or a transformer whose file is not among the input's.
    UnreadTransformer(&'a str),
}

impl<'a> Transform<'a> {
    /// The patches come in the order in which kustomize applies them.
    pub(super) fn all_in(at: Kustomization<'_, 'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for entry in at.patch_entries() {
            let selector = entry.target;
            let patches = at.patches(entry).into_iter().map(|it| {
                let holder = if selector.is_mapping() {
                    entry.holder
                } else {
                    it.manifest
                };
                (holder, Patch(it))
            });
            let unread = entry.path.filter(|path| at.file(path).is_none());
            let effects = patches.chain(unread.map(|path| (entry.holder, UnreadPatch(path))));
            all.extend(effects.map(|(holder, effect)| Self {
                holder,
                selector,
                effect,
            }));
        }
        // A kustomization has no `target`, so this absent node selects every object.
        let common = common_fields(at).map(|effect| (at.get("target"), effect));
        let specs = field_specs(at).map(|spec| (spec, FieldSpec));
        let holder = at.manifest.object.manifest;
        all.extend(common.chain(specs).map(|(selector, effect)| Self {
            holder,
            selector,
            effect,
        }));
        all.extend(references(at));
        all
    }

    pub fn target(&self) -> PatchTarget<'a> {
        PatchTarget::of_patch(
            self.selector,
            self.patch().map_or(self.selector, |it| it.node),
        )
    }

    pub fn patch(&self) -> Option<PatchLayer<'a>> {
        if let Patch(layer) = self.effect {
            Some(layer)
        } else {
            None
        }
    }

    pub(super) fn namespace(&self) -> Option<&'a str> {
        if let Namespace(name) = self.effect {
            Some(name)
        } else {
            None
        }
    }

    pub fn unread_patch(&self) -> Option<&'a str> {
        if let UnreadPatch(path) = self.effect {
            Some(path)
        } else {
            None
        }
    }

    /// The manifest in which the transform's effect is written.
    pub fn manifest(&self) -> ManifestId {
        self.patch().map_or(self.holder, |it| it.manifest)
    }

    /// Whether this is a strategic-merge patch that the model applies, if kustomize cannot.
    pub fn is_merged_into(&self, object: &Object) -> bool {
        object.kind.is_some_and(Kind::has_webhooks)
            && self
                .patch()
                .is_some_and(|it| it.node.is_mapping() && self.target().is_certain)
    }

    /// Whether a replacement's `reject` list is certain to leave the object out.
    pub(super) fn rejects(&self, names: &[String], object: &Object) -> bool {
        let Writes(target) = self.effect else {
            return false;
        };
        config::items(target, "reject")
            .map(|it| PatchTarget::of_patch(it, it))
            .any(|it| {
                it.is_certain
                    && it.matches_kind_and_name(names, object)
                    && it.matches_api_version(&object.gvk)
            })
    }

    /// The fields that the transform is known to give a value.
    pub fn written_fields(&self) -> Vec<FieldPattern> {
        match self.effect {
            Patch(layer) => FieldPattern::all_in_patch(layer.node, false),
            Writes(target) => config::strings(target, &["fieldPaths"])
                .map(FieldPattern::parse)
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The fields of `object` that the transform is known to read, write or remove.
    pub fn used_fields(&self, object: &Object) -> Vec<FieldPattern> {
        match &self.effect {
            Patch(layer) => FieldPattern::all_in_patch(layer.node, true),
            Reads(fields) => fields.clone(),
            FieldSpec => Vec::from_iter(FieldPattern::of_field_spec(self.selector, object.node)),
            Labels { .. } => vec![FieldPattern::parse("spec.selector")],
            _ => self.written_fields(),
        }
    }

    /// The patch, if it finds the object by its own `apiVersion` and so must be migrated with it.
    pub fn patch_with_same_api_version(&self, object: &Object) -> Option<ManifestId> {
        let layer = self
            .patch()
            .filter(|it| it.is_editable() && !self.selector.is_mapping())?;
        self.target()
            .matches_api_version(&object.gvk)
            .then_some(layer.manifest)
    }

    /// Whether a migration would make the transform "start" or "stop" matching the object.
    pub fn change_of_match(&self, object: &Object, new: &GroupVersionKind) -> Option<&'static str> {
        let [before, after] = [&object.gvk, new].map(|it| self.target().matches_api_version(it));
        let is_idle = matches!(self.effect, FieldSpec) && self.used_fields(object).is_empty();
        (before != after && !is_idle && self.patch_with_same_api_version(object).is_none())
            .then_some(if before { "stop" } else { "start" })
    }

    /// Why the repair may be wrong under this transform, in words that follow the holder's name.
    pub fn conflict(
        &self,
        object: &Object,
        edits: &[Edit],
        needs: &[Precondition],
    ) -> Option<String> {
        let is_whole = needs.contains(&Precondition::Unpatched);
        let is_edited = |field: &FieldPattern| {
            let edits = edits.iter().filter(|it| !it.is_append());
            edits
                .flat_map(|it| it.source().into_iter().chain([&it.path]))
                .any(|it| field.affects(it))
        };
        let changes_object = is_whole && matches!(self.effect, Patch(_) | Writes(_));
        let moves = |field: &FieldPattern| {
            field.affects(&Path::of("metadata.namespace"))
                && needs
                    .iter()
                    .any(|it| matches!(it, Precondition::NotInNamespace(_)))
        };
        match self.effect {
            UnreadPatch(path) | UnreadTransformer(path) if is_whole => Some(format!("lists {path}, which may change the object.")),
            Namespace(name) if needs.contains(&Precondition::NotInNamespace(name.to_owned())) => {
                Some(format!("moves the object to the namespace {name}."))
            }
            Labels { in_selectors: true } if needs.contains(&Precondition::NoSelectorLabels) => {
                Some("adds labels to selectors, and would add them to others under the new API version.".to_owned())
            }
            _ => {
                let mut fields = self.used_fields(object).into_iter();
                let field = fields.find(|it| is_edited(it) || moves(it) || (changes_object && !it.is_harmless_in(object)))?;
                Some(format!("also uses `{field}`."))
            }
        }
    }
}

/// The labels and the namespace that a kustomization gives every object, and its opaque transformers.
fn common_fields<'a>(at: Kustomization<'_, 'a>) -> impl Iterator<Item = Effect<'a>> {
    let labels = at.get("labels").items().filter_map(|entry| {
        let includes = |key| config::get(entry, key).as_bool() == Some(true);
        let in_selectors = includes("includeSelectors");
        (in_selectors || includes("includeTemplates")).then_some(Labels { in_selectors })
    });
    let has_common_labels = !at.get("commonLabels").entries().is_empty();
    let namespace = at
        .get("namespace")
        .as_str()
        .or(at.get("targetNamespace").as_str());
    let is_read = move |path: &str| {
        let is_ours = |it: &Object| it.gvk.group == "krm-mend.dev";
        at.file(path).is_some()
            && at
                .documents(path)
                .all(|it| is_builtin(it.object.node) || is_ours(&it.object))
    };
    let unread = config::strings(at.node, &["transformers"]).filter(move |it| !is_read(it));
    labels
        .chain(has_common_labels.then_some(Labels { in_selectors: true }))
        .chain(namespace.map(Namespace))
        .chain(unread.map(|it| {
            UnreadTransformer(if it.contains('\n') {
                "a transformer"
            } else {
                it
            })
        }))
}

/// A kustomization's variables and replacements.
fn references<'a>(at: Kustomization<'_, 'a>) -> Vec<Transform<'a>> {
    let mut found = Vec::new();
    let mut add = |holder, selector: Node<'a>, effect| {
        found.extend(selector.is_mapping().then_some(Transform {
            holder,
            selector,
            effect,
        }));
    };
    let read = |it| {
        Reads(
            config::texts(&[it], &["fieldPath"])
                .into_iter()
                .map(FieldPattern::parse)
                .collect(),
        )
    };
    for variable in at.get("vars").items() {
        let field = config::get(variable, "fieldref");
        add(
            at.manifest.object.manifest,
            config::get(variable, "objref"),
            read(field),
        );
    }
    for (holder, replacement) in at.replacements() {
        let source = config::get(replacement, "source");
        add(holder, source, read(source));
        for target in config::items(replacement, "targets") {
            add(holder, config::get(target, "select"), Writes(target));
            config::items(target, "reject").for_each(|it| add(holder, it, Reads(Vec::new())));
        }
    }
    found
}

/// The field specs of a kustomization's `configurations`, transformers and `labels`.
fn field_specs<'a>(at: Kustomization<'_, 'a>) -> impl Iterator<Item = Node<'a>> {
    let configurations = at.listed_documents("configurations");
    let lists = configurations.flat_map(|it| it.object.node.entries().into_values());
    let transformers = at.listed_documents("transformers").map(|it| it.object.node);
    let labels = at
        .get("labels")
        .items()
        .flat_map(|it| config::items(it, "fields"));
    let entries = lists
        .flat_map(Node::items)
        .chain(transformers)
        .chain(labels);
    let specs = entries.flat_map(|it| config::items(it, "fieldSpecs").chain([it]));
    specs.filter(|it| config::get(*it, "path").exists() && !is_builtin(*it))
}
