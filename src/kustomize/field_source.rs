//! Finds a field of a built object in the base and the patches that the object was built from.

use super::field_pattern::FieldPattern;
use crate::k8s::{ManifestId, Object};
use crate::yaml::{Node, Path, Step, Stream};

/// The base object, or one of its strategic-merge or JSON patches.
#[derive(Clone, Copy, Debug)]
pub struct PatchLayer<'a> {
    pub node: Node<'a>,
    /// The manifest that is the layer, or that has the layer in one of its strings.
    pub manifest: ManifestId,
    /// That string.
    pub inline: Option<Node<'a>>,
}

impl<'a> PatchLayer<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        Self {
            node: object.node,
            manifest: object.manifest,
            inline: None,
        }
    }

    /// krm-mend edits neither the inside of a string nor the operations of a JSON patch.
    pub fn is_editable(&self) -> bool {
        self.inline.is_none() && !self.node.is_list()
    }

    /// For an inline patch, the offset of a field in `source`, the text of the patch's file.
    pub fn offset_of(&self, path: &Path, source: &str) -> Option<usize> {
        let string = self.inline?;
        let (start, patch) = (string.extent().start, string.as_str().unwrap_or_default());
        let in_string = || {
            let stream = Stream::parse(patch).ok()?;
            let (offset, text) = stream.roots().find(|it| it.at(path).exists())?.locate(path);
            let line = text.lines().next()?;
            let earlier = patch[..offset].matches(line).count();
            Some(source[start..].match_indices(line).nth(earlier)?.0)
        };
        Some(start + in_string().unwrap_or_default())
    }
}

/// One layer's value for a field, or the place where the layer would have it.
#[derive(Clone, Debug)]
pub struct FieldSource<'a> {
    pub layer: PatchLayer<'a>,
    /// 0 for the base object, and higher for each later patch.
    pub layer_index: usize,
    pub path: Path,
    node: Node<'a>,
}

impl FieldSource<'_> {
    fn below(&self, steps: &[Step]) -> Self {
        Self {
            path: self.path.join(steps),
            node: self.node.at(&Path::default().join(steps)),
            ..*self
        }
    }
}

pub struct FieldSources<'a> {
    /// The layers that set the field, from the base to the last patch.
    pub written: Vec<FieldSource<'a>>,
    /// The last of those. If there is none, the first layer that has the field's nearest parent.
    pub main: FieldSource<'a>,
    /// Whether the field is inside a list that a patch has put in place of an earlier one.
    pub is_in_replaced_list: bool,
}

impl<'a> FieldSources<'a> {
    /// `built` is the object that `layers` make, and `path` a field of that object.
    pub fn find(mut built: Node<'a>, layers: &[PatchLayer<'a>], path: &Path) -> Self {
        let roots = (0..).zip(layers).map(|(layer_index, &layer)| FieldSource {
            layer,
            layer_index,
            path: Path::default(),
            node: layer.node,
        });
        let (json_patches, mut written): (Vec<_>, Vec<_>) = roots.partition(|it| it.node.is_list());
        let (steps, mut is_in_replaced_list) = (path.steps(), false);
        let mut nearest = written[0].below(steps);
        for (depth, step) in steps.iter().enumerate() {
            let child = built.at(&Path::default().join(&steps[depth..=depth]));
            let lists = written.len();
            written = match step {
                Step::Key(_) => written
                    .iter()
                    .map(|it| it.below(&steps[depth..=depth]))
                    .collect(),
                Step::Index(index) => items(&written, built, *index),
            };
            written.retain(|it| it.node.exists());
            is_in_replaced_list |= built.is_list() && lists > 1 && !is_merged_by_name(child);
            let operations = json_patches.iter();
            let operation = operations.filter_map(|it| operation(it, &steps[..=depth], child));
            if let Some(value) = operation.last() {
                written.retain(|it| it.layer_index > value.layer_index);
                written.insert(0, value);
            }
            // A mapping that only an inline patch has still merges with one added to an earlier layer.
            let is_merged = |it: &&FieldSource| {
                it.layer.inline.is_some() && it.layer.node.is_mapping() && built.is_mapping()
            };
            let first = written.iter().find(|it| !is_merged(it));
            if let Some(first) = first.or(written.first().filter(|_| child.is_list())) {
                nearest = first.below(&steps[depth + 1..]);
            }
            built = child;
        }
        Self {
            main: written.last().cloned().unwrap_or(nearest),
            written,
            is_in_replaced_list,
        }
    }
}

/// Containers, volumes and webhooks merge by name. A CRD's versions have names too, and do not.
fn is_merged_by_name(item: Node) -> bool {
    item.get("name").exists() && !item.get("served").exists() && !item.get("kind").exists()
}

/// The items of `lists` that make one item of the `built` list. kustomize reorders a merged list.
fn items<'a>(lists: &[FieldSource<'a>], built: Node<'a>, index: usize) -> Vec<FieldSource<'a>> {
    let item = built.at(&Path::default().index(index));
    let merges = is_merged_by_name(item);
    let lists = &lists[if merges {
        0
    } else {
        lists.len().saturating_sub(1)
    }..];
    let name = item.get("name").as_str();
    let found = lists.iter().filter_map(|list| {
        let position = match list
            .node
            .items()
            .position(|it| it.get("name").as_str() == name)
        {
            position if merges => position?,
            _ if list.node.items().count() == built.items().count() => index,
            // A JSON patch has added or removed items, or the repair is about to add one.
            _ => list
                .node
                .items()
                .position(|it| it.to_value() == item.to_value())
                .unwrap_or(index),
        };
        Some(list.below(&[Step::Index(position)]))
    });
    found.collect()
}

/// The value of the last operation in a JSON patch that sets the very field at `steps`.
fn operation<'a>(patch: &FieldSource<'a>, steps: &[Step], built: Node) -> Option<FieldSource<'a>> {
    let sets_field = |operation: Node| {
        let Some(field) = FieldPattern::of_operation(operation).filter(|it| it.is(steps)) else {
            return false;
        };
        let is_new_item = field.ends_in_item() && operation.get("op").as_str() == Some("add");
        let (value, name) = (operation.get("value"), built.get("name").as_str());
        let is_same = || {
            name.map_or_else(
                || value.to_value() == built.to_value(),
                |it| value.get("name").as_str() == Some(it),
            )
        };
        value.exists()
            && operation.get("op").as_str() != Some("test")
            && (!is_new_item || is_same())
    };
    let index = patch
        .node
        .items()
        .enumerate()
        .filter(|(_, it)| sets_field(*it))
        .last()?
        .0;
    Some(patch.below(&[Step::Index(index), Step::Key("value".into())]))
}
