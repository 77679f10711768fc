//! Finds the ties of one kustomization.

use super::build::{Build, BuiltResource, Kustomize, NameIndex};
use super::config;
use super::kustomization::Kustomization;
use super::patch_target::PatchTarget;
use super::transform::{Transform, TransformKind, may_be_transformed};
use super::unmerged_change::UnmergedChange;
use crate::source::paths;
use crate::yaml::Node;

impl<'b, 'a> Kustomize<'b, 'a> {
    /// Notes what may stand in the way of a repair to the parts so far.
    pub(super) fn transform(
        &self,
        at: Kustomization<'b, 'a>,
        names: &NameIndex,
        build: &mut Build<'a>,
    ) {
        let is_tied =
            |resource: &&BuiltResource| may_be_transformed(&self.objects[resource.manifest]);
        let tied: Vec<_> = build.parts.iter().filter(is_tied).collect();
        if tied.is_empty() {
            return;
        }
        for transform in self.transforms(at) {
            let target = transform.target();
            let candidates = names.candidates(&target).iter().map(|it| &build.parts[*it]);
            let chosen = candidates.filter(is_tied).filter(|resource| {
                target.may_name(&resource.names, &self.objects[resource.manifest])
            });
            build
                .transforms
                .extend(chosen.map(|resource| (resource.manifest, transform.clone())));
        }
        let file = at.manifest.file;
        for selector in self.field_specs(at) {
            let target = PatchTarget::new(selector, selector);
            for resource in &tied {
                let object = &self.objects[resource.manifest];
                if target.may_name(&resource.names, object)
                    && let Some(change) = UnmergedChange::of_field_spec(selector, object.node, file)
                {
                    let transform =
                        Transform::new(file, selector, TransformKind::Changes(vec![change]));
                    build.transforms.push((resource.manifest, transform));
                }
            }
        }
    }

    /// Those of its `configurations`, of its transformers and of its `labels`.
    fn field_specs(&self, at: Kustomization<'b, 'a>) -> Vec<Node<'a>> {
        let configurations = self.listed(at, "configurations").into_iter();
        let entries =
            configurations.flat_map(|it| it.entries().into_values().flat_map(Node::items));
        let configured = entries.flat_map(|it| config::get(it, "fieldSpecs").items().chain([it]));
        let transformers = self.listed(at, "transformers").into_iter();
        let of_transformers = transformers.flat_map(|it| config::get(it, "fieldSpecs").items());
        let labels = at.get("labels").items();
        let of_labels = labels.flat_map(|it| config::get(it, "fields").items());
        configured.chain(of_transformers).chain(of_labels).collect()
    }

    /// Its patches, variables and replacements, and what it gives every object.
    fn transforms(&self, at: Kustomization<'b, 'a>) -> Vec<Transform<'a>> {
        let own = at.manifest.file;
        let mut transforms = common_fields(at);
        for entry in self.patch_entries(at) {
            let path = entry.path.map(|it| paths::join(at.folder, it));
            if path.is_some_and(|it| self.tree.file(&it).is_none()) {
                transforms.push(Transform::new(own, entry.target, TransformKind::Unread));
            }
            for (layer, holder) in self.patches(at, entry) {
                let operations = layer.node.items();
                let changes = operations.filter_map(|it| UnmergedChange::of_operation(it, own));
                let kind = if layer.node.is_list() {
                    TransformKind::Changes(changes.collect())
                } else {
                    TransformKind::Merge(layer)
                };
                let file = if entry.target.is_mapping() {
                    own
                } else {
                    self.tree.inventory.manifests[holder].file
                };
                transforms.push(Transform::new(file, entry.target, kind));
            }
        }
        let mut refer = |selector: Node<'a>, fields: Vec<Node>| {
            let fields = fields.into_iter().filter_map(Node::as_str);
            let changes = fields.map(|it| UnmergedChange::of_field_path(it, own));
            if selector.is_mapping() {
                transforms.push(Transform::new(
                    own,
                    selector,
                    TransformKind::Changes(changes.collect()),
                ));
            }
        };
        for variable in at.get("vars").items() {
            let field = config::get(variable, "fieldref").entries().into_values();
            refer(config::get(variable, "objref"), field.collect());
        }
        for replacement in self.replacements(at) {
            let source = config::get(replacement, "source");
            refer(source, vec![config::get(source, "fieldPath")]);
            for target in config::get(replacement, "targets").items() {
                refer(
                    config::get(target, "select"),
                    config::get(target, "fieldPaths").items().collect(),
                );
                for rejected in config::get(target, "reject").items() {
                    refer(rejected, Vec::new());
                }
            }
        }
        transforms
    }
}

fn common_fields<'a>(at: Kustomization<'_, 'a>) -> Vec<Transform<'a>> {
    let labels = at.get("labels").items().filter_map(|entry| {
        let includes = |key| config::get(entry, key).as_bool() == Some(true);
        let selects = includes("includeSelectors");
        (selects || includes("includeTemplates")).then_some((config::get(entry, "pairs"), selects))
    });
    let labels = labels
        .chain([(at.get("commonLabels"), true)])
        .filter(|(pairs, _)| !pairs.entries().is_empty())
        .map(|(pairs, selects)| TransformKind::Labels { pairs, selects });
    let annotations = Some(at.get("commonAnnotations")).filter(|it| it.is_mapping());
    let kinds = labels
        .chain(annotations.map(TransformKind::Annotations))
        .chain(at.get("namespace").as_str().map(TransformKind::Namespace));
    // A kustomization has no `target`, and so this takes every object.
    let any = at.get("target");
    kinds
        .map(|it| Transform::new(at.manifest.file, any, it))
        .collect()
}
