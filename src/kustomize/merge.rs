//! Merges a CRD or a webhook configuration with its strategic-merge patches, without kustomize.
//!
//! kubebuilder keeps a CRD in one file and its `caBundle: Cg==` in a patch. The rules must see the
//! merged CRD, even under kpt.

use indexmap::{IndexMap, IndexSet};
use serde::{Serialize, Serializer};
use serde_json::json;
use typed_arena::Arena;

use super::build::BuiltResource;
use super::field_pattern::FieldPattern;
use super::field_source::PatchLayer;
use crate::k8s::Kind;
use crate::yaml::{Node, OwnedDocument};

/// The key of a directive such as `$patch: delete`.
const DIRECTIVE: &str = "$patch";

impl<'a> BuiltResource<'_, 'a> {
    /// The object as written, and the patches to merge into it. `None` if one of them deletes it.
    ///
    /// Annotations show who injects a CA, so those that are set in other ways become patches too.
    pub fn merged_layers(&self, arena: &'a Arena<OwnedDocument>) -> Option<Vec<PatchLayer<'a>>> {
        let mut layers = vec![PatchLayer::of(self.object)];
        if !self.object.kind.is_some_and(Kind::has_webhooks) {
            return Some(layers);
        }
        let layer = |manifest, place, annotations| {
            let patch = OwnedDocument::new(&json!({ "metadata": { "annotations": annotations } }))?;
            Some(PatchLayer {
                node: arena.alloc(patch).root(),
                manifest,
                inline: Some(place),
            })
        };
        for transform in self.selected_by() {
            if transform.is_merged_into(self.object) {
                layers.push(transform.patch.filter(|it| !deletes(it.node))?);
                continue;
            }
            // The rules take this value for a variable, and keep it.
            let replaced = transform
                .writes
                .iter()
                .map(|it| (it.clone(), json!("$(REPLACED)")));
            let operations = transform.patch.iter().flat_map(|it| it.node.items());
            let patched = operations.map(|it| {
                (
                    FieldPattern::of_path(it.get("path")),
                    it.get("value").to_value(),
                )
            });
            for (field, value) in replaced
                .filter(|_| transform.patch.is_none())
                .chain(patched)
            {
                let annotations = match field.0.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    ["metadata", "annotations"] => value,
                    ["metadata", "annotations", key] => json!({ key: value }),
                    _ => continue,
                };
                layers.extend(layer(transform.holder, transform.selector, annotations));
            }
        }
        layers.extend(
            self.annotations
                .iter()
                .filter_map(|&(holder, it)| layer(holder, it, it.to_value())),
        );
        Some(layers)
    }
}

fn deletes(patch: Node) -> bool {
    patch.get(DIRECTIVE).as_str() == Some("delete")
}

/// One field of the merged object.
pub struct MergedValue<'a> {
    /// The values that make it up, each with whether it is from a patch.
    values: Vec<(Node<'a>, bool)>,
    /// In these kinds, `webhooks` is the only list whose items merge (by name).
    is_webhooks: bool,
}

impl<'a> MergedValue<'a> {
    /// `layers` are the base object and then its patches.
    pub fn new(layers: impl Iterator<Item = Node<'a>>) -> Self {
        Self::of(layers.enumerate().map(|(index, it)| (it, index > 0)), false)
    }

    fn of(values: impl Iterator<Item = (Node<'a>, bool)>, is_webhooks: bool) -> Self {
        let has_directive = |it: Node| it.get(DIRECTIVE).as_str().is_some_and(|it| it != "merge");
        let is_bare_directive = |it: Node| has_directive(it) && !it.get("name").exists();
        let merges = |it: Node| {
            (it.is_mapping() && !has_directive(it))
                || (is_webhooks && it.is_list() && !it.items().any(is_bare_directive))
        };
        let mut values: Vec<_> = values.filter(|(it, _)| it.exists()).collect();
        values.drain(..values.iter().rposition(|(it, _)| !merges(*it)).unwrap_or(0));
        Self {
            values,
            is_webhooks,
        }
    }

    fn is_deleted(&self) -> bool {
        let top = self.values.last();
        top.is_some_and(|&(it, is_patch)| is_patch && (it.is_unset() || deletes(it)))
    }

    fn get(&self, key: &str) -> Self {
        let values = self
            .values
            .iter()
            .map(|(it, is_patch)| (it.get(key), *is_patch));
        Self::of(values, key == "webhooks")
    }

    fn items(&self) -> impl Iterator<Item = Self> {
        let mut by_name = IndexMap::<_, Vec<_>>::new();
        for &(list, is_patch) in &self.values {
            for item in list.items() {
                let name = item.get("name").as_str().filter(|_| self.is_webhooks);
                if name.is_some() || !item.get(DIRECTIVE).exists() {
                    let key = name.ok_or(by_name.len());
                    by_name.entry(key).or_default().push((item, is_patch));
                }
            }
        }
        let items = by_name
            .into_values()
            .map(|it| Self::of(it.into_iter(), false));
        items.filter(|item| !item.is_deleted())
    }
}

impl Serialize for MergedValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.values.last() {
            Some((top, true)) if top.is_mapping() => {
                let keys = self
                    .values
                    .iter()
                    .flat_map(|(it, _)| it.entries().into_keys());
                let keys: IndexSet<_> = keys.filter(|key| key != DIRECTIVE).collect();
                let entries = keys.iter().map(|key| (key, self.get(key)));
                serializer.collect_map(entries.filter(|(_, value)| !value.is_deleted()))
            }
            Some((top, true)) if top.is_list() => serializer.collect_seq(self.items()),
            top => top.map(|it| it.0).serialize(serializer),
        }
    }
}
