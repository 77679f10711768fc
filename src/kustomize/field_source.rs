//! Finds a field of a built object in the base and the patches that the object was built from.

use itertools::Itertools;

use super::field_pattern::tokens;
use crate::k8s::{ManifestId, Object};
use crate::yaml::{Node, Path, Step, Stream};

/// The lists that repairs reach into and whose items merge by name. A patch replaces any other.
const MERGED_LISTS: [&str; 4] = ["containers", "initContainers", "volumes", "webhooks"];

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
        let (start, content) = (string.extent().start, string.as_str().unwrap_or_default());
        let in_string = || {
            let stream = Stream::parse(content).ok()?;
            let (offset, text) = stream.roots().find(|it| it.at(path).exists())?.locate(path);
            let line = text.lines().next()?;
            let earlier = content[..offset].matches(line).count();
            Some(source.get(start..)?.match_indices(line).nth(earlier)?.0)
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
    pub node: Node<'a>,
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
            let step = std::slice::from_ref(step);
            let child = built.at(&Path::default().join(step));
            if let [Step::Index(index)] = step {
                let merges = matches!(&steps[..depth], [.., Step::Key(key)] if MERGED_LISTS.contains(&&**key));
                if !merges && written.len() > 1 {
                    is_in_replaced_list = true;
                    written.drain(..written.len() - 1);
                }
                written = written
                    .iter()
                    .filter_map(|it| item(it, built, *index, merges))
                    .collect();
            } else {
                written = written.iter().map(|it| it.below(step)).collect();
            }
            written.retain(|it| it.node.exists());
            let mut operations = json_patches.iter().rev();
            if let Some(value) = operations.find_map(|it| operation(it, &steps[..=depth], child)) {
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

/// The item of `list` that became one item of the `built` list. kustomize reorders a merged list.
fn item<'a>(
    list: &FieldSource<'a>,
    built: Node,
    index: usize,
    merges: bool,
) -> Option<FieldSource<'a>> {
    let (wanted, mut items) = (built.items().nth(index), list.node.items());
    let position = match wanted {
        Some(wanted) if merges => items.position(|it| is_same(it, wanted))?,
        // A JSON patch has added or removed items.
        Some(wanted) if list.node.items().count() != built.items().count() => {
            items.position(|it| is_same(it, wanted)).unwrap_or(index)
        }
        _ => index,
    };
    Some(list.below(&[Step::Index(position)]))
}

fn is_same(item: Node, built: Node) -> bool {
    match built.get("name").as_str() {
        Some(name) => item.get("name").as_str() == Some(name),
        None => item.to_value() == built.to_value(),
    }
}

/// The value of the last operation in a JSON patch that sets the very field at `steps`.
fn operation<'a>(patch: &FieldSource<'a>, steps: &[Step], built: Node) -> Option<FieldSource<'a>> {
    let sets_field = |operation: Node| {
        let (op, value) = (operation.get("op").as_str(), operation.get("value"));
        let tokens = tokens(operation.get("path")).collect_vec();
        let is_at_field = tokens.iter().zip(steps).all(|(token, step)| match step {
            Step::Key(key) => token == key,
            Step::Index(index) => token == "-" || *token == index.to_string(),
        });
        let is_new_item = op == Some("add") && matches!(steps, [.., Step::Index(_)]);
        let is_value =
            matches!(op, Some("add" | "replace")) && (!is_new_item || is_same(value, built));
        is_at_field && tokens.len() == steps.len() && is_value
    };
    let index = patch.node.items().positions(sets_field).last()?;
    Some(patch.below(&[Step::Index(index), Step::Key("value".into())]))
}
