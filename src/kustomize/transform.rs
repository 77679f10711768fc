//! Finds the parts of a kustomization that a repair to a base could break.
//!
//! If a Deployment is migrated to `apps/v1` while an overlay's patch targets `version: v1beta1`, the
//! patch stops matching, and kustomize does not complain. So a repair lists its [`Precondition`]s,
//! and is not made if a [`Transform`] of the object conflicts with one.

use kube_core::GroupVersionKind;

use super::config;
use super::field_pattern::FieldPattern;
use super::kustomization::Kustomization;
use super::merge::PatchLayer;
use super::patch_target::PatchTarget;
use super::unmerged_change::UnmergedChange;
use crate::k8s::{Builtin, Kind, ManifestId, Object};
use crate::source::{Inventory, SourceKind};
use crate::yaml::{Cursor, Node, Path, Step};
use TransformKind::{
    Annotations, FieldSpec, JsonPatch, MergePatch, Namespace, Reference, SelectorLabels,
    TemplateLabels, UnreadPatch,
};

/// What must be true of an object's kustomizations for a repair to be right.
#[derive(Clone, Debug)]
pub enum Precondition {
    /// No patch, replacement or variable reads or writes this field.
    FieldNotPatched(FieldPattern),
    /// No kustomization moves the object into this namespace.
    NotInNamespace(String),
    /// No kustomization adds labels to the object's selectors.
    NoSelectorLabels,
    /// No kustomization changes the pod template's labels, from which the repair makes a selector.
    TemplateLabelsUnchanged,
}

/// What a transform means for a repair, in whole sentences.
pub enum Conflict {
    /// The repair would break the build, or be undone by it.
    Blocks(String),
    /// The repair is right, but the build changes in a way that the user should know of.
    Warns(String),
}

/// A patch, variable, replacement, field spec or common field that may apply to an object.
#[derive(Clone)]
pub struct Transform<'a> {
    /// The kustomization, transformer or patch that messages name.
    holder: ManifestId,
    /// The `target`, `select` or `objref`. If unset, a patch selects its own object, and anything
    /// else selects every object.
    selector: Node<'a>,
    kind: TransformKind<'a>,
}

#[derive(Clone)]
enum TransformKind<'a> {
    MergePatch(PatchLayer<'a>),
    JsonPatch(Vec<FieldPattern>),
    /// A patch whose file is not among the input's.
    UnreadPatch(&'a str),
    /// A variable or a replacement, with the fields that it reads or writes.
    Reference(Vec<FieldPattern>),
    /// The selector is a field spec, which also has the field's path.
    FieldSpec,
    Namespace(&'a str),
    Annotations(Node<'a>),
    /// Labels for pod templates alone.
    TemplateLabels(Node<'a>),
    /// Labels for pod templates and for selectors.
    SelectorLabels,
}

impl<'a> Transform<'a> {
    /// Whether any repair of the object has preconditions, or changes its `apiVersion`.
    pub(super) fn may_matter_to(object: &Object) -> bool {
        let has_pods = |kind: Kind| kind.is_workload() || kind == Kind::ClusterServiceVersion;
        object.kind.is_some_and(has_pods) || Builtin::removal(&object.gvk).is_some()
    }

    pub(super) fn all_in(at: Kustomization<'_, 'a>) -> Vec<Self> {
        let holder = at.manifest.object.manifest;
        let own = |(selector, kind)| Self {
            holder,
            selector,
            kind,
        };
        // A kustomization has no `target`, so this absent node selects every object.
        let common = common_fields(at).map(|kind| (at.get("target"), kind));
        let mut all: Vec<_> = common.map(own).collect();
        for entry in at.patch_entries() {
            let selector = entry.target;
            let unread = entry.path.filter(|path| at.file(path).is_none());
            all.extend(unread.map(|path| own((selector, UnreadPatch(path)))));
            for (layer, patch) in at.patches(entry) {
                let operations = layer.node.items();
                let changes =
                    operations.filter_map(|it| UnmergedChange::of_operation(it, at.manifest.file));
                let kind = if layer.node.is_list() {
                    JsonPatch(changes.map(|it| it.field).collect())
                } else {
                    MergePatch(layer)
                };
                let holder = if selector.is_mapping() {
                    entry.holder
                } else {
                    patch
                };
                all.push(Self {
                    holder,
                    selector,
                    kind,
                });
            }
        }
        all.extend(references(at).into_iter().map(own));
        all.extend(field_specs(at).map(|spec| own((spec, FieldSpec))));
        all
    }

    pub(super) fn target(&self) -> PatchTarget<'a> {
        match &self.kind {
            MergePatch(layer) => PatchTarget::of_patch(self.selector, layer.node),
            _ => PatchTarget::new(self.selector),
        }
    }

    /// False for a field spec whose field the object neither has nor would be given.
    pub(super) fn applies_to(&self, object: &Object) -> bool {
        !matches!(self.kind, FieldSpec) || self.spec_field(object).is_some()
    }

    /// The patch, if it finds the object by its own `apiVersion` and so must be migrated with it.
    pub(super) fn patch_with_same_api_version(&self, object: &Object) -> Option<ManifestId> {
        let MergePatch(layer) = &self.kind else {
            return None;
        };
        let is_same = !self.selector.is_mapping() && self.target().matches_api_version(&object.gvk);
        layer.manifest.filter(|_| is_same)
    }

    /// The conflicts with a repair that has `preconditions`, and may set a new `api_version`.
    pub(super) fn conflicts(
        &self,
        inventory: &Inventory,
        object: &Object,
        api_version: Option<&GroupVersionKind>,
        preconditions: &[Precondition],
    ) -> Vec<Conflict> {
        let file = inventory.file_name(self.holder).unwrap_or_default();
        let target = self.target();
        let applies = target.matches_api_version(&object.gvk);
        if api_version.is_some_and(|new| target.matches_api_version(new) != applies)
            && self.patch_with_same_api_version(object).is_none()
        {
            return vec![Conflict::Blocks(
                self.selects_by_version(inventory, file, applies),
            )];
        }
        if !applies {
            return Vec::new();
        }
        // kustomize knows the merge keys of lists only for current API versions.
        let merges_lists = (api_version.is_some() && self.patches_a_pod_list()).then(|| {
            Conflict::Warns(format!(
                "{file} patches a list in the pod spec. kustomize now merges that list, and may \
                 have replaced it before: compare the builds."
            ))
        });
        let others = preconditions
            .iter()
            .filter_map(|it| self.conflict(file, object, it));
        merges_lists.into_iter().chain(others).collect()
    }

    fn selects_by_version(&self, inventory: &Inventory, file: &str, applies: bool) -> String {
        let change = if applies { "stop" } else { "start" };
        let source = &inventory.sources[inventory[self.holder].location.source];
        let is_patch = matches!(self.kind, MergePatch(_) | JsonPatch(_));
        if is_patch && self.selector.is_mapping() && matches!(source.kind, SourceKind::Disk { .. })
        {
            let line = Cursor::new(source.stream.text())
                .position(self.selector.extent().start)
                .line;
            return format!(
                "the patch at {file}:{line} targets an API version, and would {change} matching. \
                 Remove `group` and `version` from that target, and run again."
            );
        }
        format!("{file} selects the object by its API version, and would {change} matching.")
    }

    fn patches_a_pod_list(&self) -> bool {
        let MergePatch(layer) = &self.kind else {
            return false;
        };
        let pod = layer.node.at(&Path::of("spec.template.spec"));
        pod.entries().into_values().any(Node::is_list)
    }

    fn conflict(
        &self,
        file: &str,
        object: &Object,
        precondition: &Precondition,
    ) -> Option<Conflict> {
        use Precondition::{
            FieldNotPatched, NoSelectorLabels, NotInNamespace, TemplateLabelsUnchanged,
        };
        let uses = |field: &FieldPattern| self.uses_field(object, field);
        Some(Conflict::Blocks(match (&self.kind, precondition) {
            (UnreadPatch(path), _) => {
                format!(
                    "{file} lists the patch {path}, which was not read and may change the same fields."
                )
            }
            (_, FieldNotPatched(field)) if uses(field) => format!("{file} also uses `{field}`."),
            (Namespace(own), NotInNamespace(namespace)) if own == namespace => {
                format!("{file} moves the object to the namespace {namespace}.")
            }
            (JsonPatch(_) | Reference(_) | FieldSpec, NotInNamespace(_))
                if uses(&FieldPattern::parse("metadata.namespace")) =>
            {
                format!("{file} changes the object's namespace.")
            }
            (SelectorLabels, NoSelectorLabels) => {
                format!(
                    "{file} adds labels to selectors, and would add them to others under the new API version."
                )
            }
            (TemplateLabels(pairs), TemplateLabelsUnchanged)
                if let Some(key) = changed_label(object, *pairs) =>
            {
                format!("{file} changes the pod label `{key}`, which the new selector would need.")
            }
            (TemplateLabels(_) | SelectorLabels, TemplateLabelsUnchanged) => {
                return Some(Conflict::Warns(format!(
                    "{file} adds labels, so the new selector may differ from a running workload's. \
                     If it does, delete that workload before you apply."
                )));
            }
            _ => return None,
        }))
    }

    fn uses_field(&self, object: &Object, field: &FieldPattern) -> bool {
        match (&self.kind, field.steps()) {
            (MergePatch(layer), _) => field.is_in(layer.node),
            (JsonPatch(fields) | Reference(fields), _) => {
                fields.iter().any(|it| it.overlaps(field))
            }
            (FieldSpec, _) => self.spec_field(object).is_some_and(|it| it.overlaps(field)),
            (Annotations(pairs), [.., Some(Step::Key(parent)), Some(Step::Key(key))]) => {
                parent == "annotations" && pairs.get(key).exists()
            }
            _ => false,
        }
    }

    fn spec_field(&self, object: &Object) -> Option<FieldPattern> {
        let path = config::get(self.selector, "path").as_str()?;
        let creates = config::get(self.selector, "create").as_bool() == Some(true);
        FieldPattern::from_field_spec(path, creates, object.node)
    }
}

/// The first of the pod template's labels to which `pairs` give another value.
fn changed_label(object: &Object, pairs: Node) -> Option<String> {
    let own = object.node.at(&Path::of("spec.template.metadata.labels"));
    let mut pairs = pairs.entries().into_iter();
    let changed =
        pairs.find(|(key, value)| own.get(key).exists() && own.get(key).as_str() != value.as_str());
    changed.map(|(key, _)| key.into_owned())
}

/// The labels, annotations and namespace that a kustomization gives every object.
fn common_fields<'a>(at: Kustomization<'_, 'a>) -> impl Iterator<Item = TransformKind<'a>> {
    let has_pairs = |pairs: &Node| !pairs.entries().is_empty();
    let labels = at.get("labels").items().filter_map(move |entry| {
        let includes = |key| config::get(entry, key).as_bool() == Some(true);
        let pairs = Some(config::get(entry, "pairs")).filter(has_pairs)?;
        let templates = includes("includeTemplates").then_some(TemplateLabels(pairs));
        includes("includeSelectors")
            .then_some(SelectorLabels)
            .or(templates)
    });
    labels
        .chain(has_pairs(&at.get("commonLabels")).then_some(SelectorLabels))
        .chain(
            Some(at.get("commonAnnotations"))
                .filter(has_pairs)
                .map(Annotations),
        )
        .chain(at.get("namespace").as_str().map(Namespace))
}

/// The selectors of a kustomization's variables and replacements, each with the fields that it uses.
fn references<'a>(at: Kustomization<'_, 'a>) -> Vec<(Node<'a>, TransformKind<'a>)> {
    let mut found = Vec::new();
    let mut add = |selector: Node<'a>, fields: &mut dyn Iterator<Item = Node<'a>>| {
        let fields = fields.filter_map(Node::as_str).map(FieldPattern::parse);
        found.extend(
            selector
                .is_mapping()
                .then(|| (selector, Reference(fields.collect()))),
        );
    };
    for variable in at.get("vars").items() {
        let field = config::get(variable, "fieldref");
        add(
            config::get(variable, "objref"),
            &mut config::values(field, "fieldPath"),
        );
    }
    for replacement in at.replacements() {
        let source = config::get(replacement, "source");
        add(source, &mut config::values(source, "fieldPath"));
        for target in config::items(replacement, "targets") {
            add(
                config::get(target, "select"),
                &mut config::items(target, "fieldPaths"),
            );
            config::items(target, "reject").for_each(|it| add(it, &mut std::iter::empty()));
        }
    }
    found
}

/// The field specs of a kustomization's `configurations`, transformers and `labels`.
fn field_specs<'a>(at: Kustomization<'_, 'a>) -> impl Iterator<Item = Node<'a>> {
    let configurations = at.listed_documents("configurations");
    let lists = configurations.flat_map(|it| it.object.node.entries().into_values());
    let entries = lists.flat_map(Node::items);
    let transformers = at.listed_documents("transformers");
    entries
        .flat_map(|it| config::items(it, "fieldSpecs").chain([it]))
        .chain(transformers.flat_map(|it| config::items(it.object.node, "fieldSpecs")))
        .chain(
            at.get("labels")
                .items()
                .flat_map(|it| config::items(it, "fields")),
        )
}
