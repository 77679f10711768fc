//! What a kustomization has to do with an object whose patches are not followed. To edit the object
//! alone could break the build, or leave a patch without effect and nobody the wiser.

use kube_core::GroupVersionKind;

use super::merge::PatchLayer;
use super::patch_target::PatchTarget;
use super::unmerged_change::UnmergedChange;
use crate::k8s::{Builtin, Kind, Object, Precondition};
use crate::yaml::{Node, Path};

/// A patch, a reference, a field spec or a common field that may be for an object.
#[derive(Clone)]
pub struct Transform<'a> {
    /// The index of the file that has it.
    pub file: usize,
    /// What chooses the object. Unset if the patch does.
    pub selector: Node<'a>,
    pub kind: TransformKind<'a>,
}

/// The fields that it reads or writes.
#[derive(Clone)]
pub enum TransformKind<'a> {
    Merge(PatchLayer<'a>),
    Changes(Vec<UnmergedChange>),
    /// It is in a file that is not among the sources.
    Unread,
    Namespace(&'a str),
    Annotations(Node<'a>),
    /// Labels for pod templates, and perhaps for selectors too.
    Labels {
        pairs: Node<'a>,
        selects: bool,
    },
}

/// What a tie means for a repair, in words that follow the name of its file.
pub enum Conflict {
    Blocks(String),
    /// The repair is right, and the build changes in a way that the user should know of.
    Warns(&'static str),
}

impl<'a> Transform<'a> {
    pub fn new(file: usize, selector: Node<'a>, kind: TransformKind<'a>) -> Self {
        Self {
            file,
            selector,
            kind,
        }
    }

    pub fn target(&self) -> PatchTarget<'a> {
        match &self.kind {
            TransformKind::Merge(layer) => PatchTarget::new(self.selector, layer.node),
            _ => PatchTarget::new(self.selector, self.selector),
        }
    }

    /// The manifest of a patch that finds the object by its own `apiVersion`.
    pub fn patch_with_same_api_version(&self, object: &Object) -> Option<usize> {
        let TransformKind::Merge(layer) = &self.kind else {
            return None;
        };
        let is_own = !self.selector.is_mapping() && self.target().takes(&object.gvk);
        layer.manifest.filter(|_| is_own)
    }

    /// How it bears on a repair that rests on `preconditions`, and may give the object another type.
    pub fn conflicts(
        &self,
        object: &Object,
        new_type: Option<&GroupVersionKind>,
        preconditions: &[Precondition],
    ) -> Vec<Conflict> {
        let target = self.target();
        let applies = target.takes(&object.gvk);
        if new_type.is_some_and(|it| target.takes(it) != applies)
            && self.patch_with_same_api_version(object).is_none()
        {
            return vec![Conflict::Blocks("chooses it by its API version".to_owned())];
        }
        if !applies {
            return Vec::new();
        }
        let on_type = new_type.and_then(|_| self.on_lists());
        let on_premises = preconditions
            .iter()
            .filter_map(|it| self.on_premise(object, it));
        on_type.into_iter().chain(on_premises).collect()
    }

    fn on_lists(&self) -> Option<Conflict> {
        let TransformKind::Merge(layer) = &self.kind else {
            return None;
        };
        // kustomize has the merge keys of current versions only.
        let pod = layer.node.at(&Path::of("spec.template.spec"));
        let has_list = pod.entries().into_values().any(Node::is_list);
        has_list.then_some(Conflict::Warns(
            "patches a list in its pods, which kustomize merges now and may have replaced under \
             the old version; compare the builds",
        ))
    }

    fn on_premise(&self, object: &Object, precondition: &Precondition) -> Option<Conflict> {
        let objection = match (&self.kind, precondition) {
            (TransformKind::Unread, _) => {
                "lists a patch that was not read, and may be for it".to_owned()
            }
            (_, Precondition::FieldNotPatched(field)) if self.touches(field) => {
                format!("also bears on `{field}`")
            }
            (TransformKind::Namespace(own), Precondition::NotInNamespace(namespace))
                if own == namespace =>
            {
                format!("puts it in {namespace}")
            }
            (TransformKind::Changes(_), Precondition::NotInNamespace(_))
                if self.touches("metadata.namespace") =>
            {
                "changes its namespace".to_owned()
            }
            (TransformKind::Labels { selects: true, .. }, Precondition::NoSelectorLabels) => {
                "adds labels to selectors, with another effect under the new version".to_owned()
            }
            (TransformKind::Labels { pairs, selects }, Precondition::TemplateLabelsUnchanged) => {
                let own = object.node.at(&Path::of("spec.template.metadata.labels"));
                let mut changed = pairs.entries();
                changed.retain(|key, value| {
                    own.get(key).exists() && own.get(key).as_str() != value.as_str()
                });
                match changed.keys().next().filter(|_| !selects) {
                    Some(key) => format!("changes the label `{key}` of its pods"),
                    None => {
                        return Some(Conflict::Warns(
                            "adds labels, so the selector may differ from that of a workload that \
                             is running, which must then be deleted first",
                        ));
                    }
                }
            }
            _ => return None,
        };
        Some(Conflict::Blocks(objection))
    }

    fn touches(&self, field: &str) -> bool {
        let field = UnmergedChange::of_field_path(field, self.file);
        match &self.kind {
            TransformKind::Merge(layer) => field.is_in(layer.node),
            TransformKind::Changes(changes) => changes.iter().any(|it| it.overlaps(&field)),
            TransformKind::Annotations(pairs) => {
                field.annotation().is_some_and(|it| pairs.get(it).exists())
            }
            TransformKind::Unread | TransformKind::Namespace(_) | TransformKind::Labels { .. } => {
                false
            }
        }
    }
}

/// Whether some repair of the object may depend on its ties.
pub fn may_be_transformed(object: &Object) -> bool {
    let has_pods = |kind: Kind| kind.is_workload() || kind == Kind::ClusterServiceVersion;
    object.kind.is_some_and(has_pods) || Builtin::removal(&object.gvk).is_some()
}
