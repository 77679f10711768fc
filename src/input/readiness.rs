//! Tells whether an object is what the cluster will get, or may still be changed on its way there.
//!
//! A Deployment without a selector is refused. But in a kustomize base it is fine, if an overlay's
//! labels add the selector, and in a patch it is the rule.

use super::objects::Input;
use crate::k8s::Object;
use crate::kustomize::{FieldPattern, Precondition, Transform};
use crate::source::{SourceKind, paths};
use crate::yaml::{Node, Path};

#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    /// The object came through a pipe, and goes to the cluster as it is.
    Piped,
    /// The object is in a plain file, or is what kustomize or Helm has built.
    Stored,
    /// kustomize or kpt called krm-mend, and may do more to the object afterwards.
    InResourceList,
    /// A kustomization that was not built lists the object, and does not patch it.
    Unbuilt,
    /// A kustomization that was not built patches the object, and may change these fields.
    Patched(Vec<FieldPattern>),
    /// The file is in or below a kustomization's folder, and no kustomization lists it.
    Unlisted,
    /// No kustomization lists the file, which is named like a patch.
    NamedLikePatch,
    /// The values of a ytt template are not the deployed ones.
    YttTemplate,
}

impl<'a> Input<'a> {
    pub fn readiness(&self, object: &Object) -> Readiness {
        let manifest = &self.inventory[object.manifest];
        let root = self.root_of(object);
        let selections = self.builds.transforms.get(&object.manifest);
        // A base is also built alone if its overlays are outside the named paths.
        let pending = selections.into_iter().flatten().filter(|it| {
            let other = self.builds.all[it.build].root;
            root.is_none_or(|own| own.is_named && other.is_some_and(|it| !it.is_named))
        });
        let pending = pending.map(|it| &*it.transform);
        let changed: Vec<_> = pending.flat_map(changed_fields).collect();
        let path = &self.inventory[manifest.file].path;
        let source = self.inventory.sources[manifest.location.source].kind;
        if self.inventory.is_ytt_template(object.manifest) {
            Readiness::YttTemplate
        } else if !changed.is_empty() {
            Readiness::Patched(changed)
        } else if root.is_some() {
            Readiness::Stored
        } else if matches!(source, SourceKind::ResourceList) {
            Readiness::InResourceList
        } else if matches!(source, SourceKind::Piped) {
            Readiness::Piped
        } else if self.builds.first_build.contains_key(&object.id) {
            Readiness::Unbuilt
        } else if is_named_like_patch(path) {
            Readiness::NamedLikePatch
        } else if paths::folders(path).any(|it| self.builds.kustomization_folders.contains(it)) {
            Readiness::Unlisted
        } else {
            Readiness::Stored
        }
    }

    /// A field of a built object, as its file or patch has it. kustomize prints `1.10` as `1.1`.
    pub fn field_before_build(&self, object: &Object, path: &Path) -> Option<Node<'a>> {
        self.built(object.id)?;
        let field = self.find_field(object, path, None);
        Some(self.inventory[field.manifest].object.node.at(&field.path))
    }
}

fn changed_fields(transform: &Transform) -> Vec<FieldPattern> {
    match transform.violates {
        // The empty pattern stands for every field.
        Some(Precondition::Unpatched) => vec![FieldPattern::default()],
        Some(Precondition::NotInNamespace(_)) => {
            Vec::from(["metadata.namespace", "subjects.namespace"].map(FieldPattern::parse))
        }
        _ => [&transform.writes[..], &transform.uses].concat(),
    }
}

/// kubebuilder writes patches such as `manager_webhook_patch.yaml`, and lists them in a comment.
fn is_named_like_patch(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folder, name) = paths::split(&path);
    let mut words = name.split(['-', '_', '.']).chain([paths::split(folder).1]);
    words.any(|it| matches!(it, "patch" | "patches"))
}
