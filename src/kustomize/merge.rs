//! Merges an object with its strategic-merge patches, and finds the file that sets each field.
//!
//! kubebuilder keeps a CRD in one file and its `caBundle: Cg==` in a patch. The rules must see the
//! merged CRD, and the edit that removes the `caBundle` must go into the patch.

use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use crate::k8s::{ManifestId, Object};
use crate::yaml::{Node, Path, Step};

/// The key of a directive such as `$patch: delete`.
const DIRECTIVE: &str = "$patch";

/// The base object, or one of its patches.
#[derive(Clone, Copy, Debug)]
pub struct PatchLayer<'a> {
    pub node: Node<'a>,
    /// `None` for a patch written inside a kustomization, which is a string and cannot be edited.
    pub manifest: Option<ManifestId>,
}

impl<'a> PatchLayer<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        let (node, manifest) = (object.node, Some(object.manifest));
        Self { node, manifest }
    }
}

pub fn deletes(patch: Node) -> bool {
    patch.get(DIRECTIVE).as_str() == Some("delete")
}

/// One field's value in the base object or in one of its patches.
#[derive(Clone)]
struct LayerValue<'a> {
    /// 0 for the base object, and higher for each later patch.
    layer_index: usize,
    manifest: Option<ManifestId>,
    path: Path,
    node: Node<'a>,
}

impl<'a> LayerValue<'a> {
    fn below(&self, step: Step, node: Node<'a>) -> Self {
        Self {
            path: self.path.join(&[step]),
            node,
            ..*self
        }
    }

    /// In CRDs and webhook configurations, `webhooks` is the only list whose items merge (by name).
    fn is_webhooks(&self) -> bool {
        self.node.is_list() && self.path == Path::of("webhooks")
    }

    fn merges(&self) -> bool {
        let has_directive =
            |node: Node| node.get(DIRECTIVE).as_str().is_some_and(|it| it != "merge");
        let is_bare_directive = |it: Node| has_directive(it) && !it.get("name").exists();
        (self.node.is_mapping() && !has_directive(self.node))
            || (self.is_webhooks() && !self.node.items().any(is_bare_directive))
    }
}

/// One field of the merged object: the values that make it up, from the base to the last patch.
#[derive(Clone)]
pub struct MergedValue<'a> {
    values: Vec<LayerValue<'a>>,
    /// Whether these values replace one from an earlier layer.
    hides: bool,
}

/// Where a field of the merged object is written, or would be.
pub struct FieldSource {
    pub manifest: ManifestId,
    pub path: Path,
    /// Whether removing the field from this manifest would uncover a value from an earlier layer.
    pub hides: bool,
    pub layer_index: usize,
}

impl<'a> MergedValue<'a> {
    pub fn new(layers: &[PatchLayer<'a>]) -> Self {
        Self::of((0..).zip(layers).map(|(layer_index, layer)| LayerValue {
            layer_index,
            manifest: layer.manifest,
            path: Path::default(),
            node: layer.node,
        }))
    }

    fn of(values: impl Iterator<Item = LayerValue<'a>>) -> Self {
        let mut values: Vec<_> = values.filter(|value| value.node.exists()).collect();
        let first = values
            .iter()
            .rposition(|value| !value.merges())
            .unwrap_or(0);
        values.drain(..first);
        Self {
            values,
            hides: first > 0,
        }
    }

    /// Whether a patch takes the value away.
    fn is_deleted(&self) -> bool {
        let top = self.values.last();
        top.is_some_and(|top| top.layer_index > 0 && (top.node.is_unset() || deletes(top.node)))
    }

    fn get(&self, key: &str) -> Self {
        let step = Step::Key(key.to_owned().into());
        Self::of(
            self.values
                .iter()
                .map(|value| value.below(step.clone(), value.node.get(key))),
        )
    }

    fn items(&self) -> Vec<Self> {
        let mut by_name = indexmap::IndexMap::<_, Vec<_>>::new();
        for value in &self.values {
            for (index, item) in value.node.items().enumerate() {
                let name = item.get("name").as_str().filter(|_| value.is_webhooks());
                if name.is_some() || !item.get(DIRECTIVE).exists() {
                    let key = name.ok_or((value.layer_index, index));
                    by_name
                        .entry(key)
                        .or_default()
                        .push(value.below(Step::Index(index), item));
                }
            }
        }
        let items = by_name
            .into_values()
            .map(|values| Self::of(values.into_iter()));
        items.filter(|item| !item.is_deleted()).collect()
    }

    /// The last layer that sets the field. If none does, the first layer that has the field's
    /// nearest parent. `None` if that layer is an inline patch.
    pub fn field_source(&self, path: &Path) -> Option<FieldSource> {
        let steps = path.steps();
        let field_source = |value: &LayerValue, rest, hides| {
            Some(FieldSource {
                manifest: value.manifest?,
                path: value.path.join(rest),
                hides,
                layer_index: value.layer_index,
            })
        };
        let mut merged = self.clone();
        let mut nearest = None;
        for (depth, step) in steps.iter().enumerate() {
            let lowest = merged
                .values
                .iter()
                .find_map(|value| field_source(value, &steps[depth..], false));
            // A mapping that only an inline patch has still merges with one added to an earlier layer.
            let is_open = merged.values.iter().all(LayerValue::merges)
                && !matches!(steps[..depth].last(), Some(Step::Index(_)));
            nearest = lowest.or(nearest.filter(|_| is_open));
            merged = match step {
                Step::Key(key) => merged.get(key),
                Step::Index(index) => match merged.items().into_iter().nth(*index) {
                    Some(item) => item,
                    None => return nearest,
                },
            };
            if merged.values.is_empty() {
                return nearest;
            }
        }
        let is_shared = merged.hides || merged.values.len() > 1;
        field_source(merged.values.last()?, &[], is_shared)
    }
}

impl Serialize for MergedValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.values.last() {
            Some(top) if top.layer_index > 0 && top.node.is_mapping() => {
                let keys = self
                    .values
                    .iter()
                    .flat_map(|value| value.node.entries().into_keys());
                let keys: IndexSet<_> = keys.filter(|key| key != DIRECTIVE).collect();
                let entries = keys.iter().map(|key| (key, self.get(key)));
                serializer.collect_map(entries.filter(|(_, value)| !value.is_deleted()))
            }
            Some(top) if top.layer_index > 0 && top.node.is_list() => {
                serializer.collect_seq(self.items())
            }
            top => top.map(|it| it.node).serialize(serializer),
        }
    }
}
