//! Guesses what an unknown field was meant to be.
//!
//! Most are misspelt, as `mountpath` is, or one indent off, as `limits` beside `resources` is. So
//! the search starts at the field's own mapping, and then tries the mappings nearest to that one.

use super::report::{Suggestion, UnknownField};
use crate::suggest::edit_distance;
use crate::yaml::{Field, Node, Path, Step};

/// How many of one object's unknown fields get a guess, and how many items of a list are searched.
const MAX_GUESSES: usize = 32;

/// How many keys a field may be away from its place, up and down together.
const MAX_DISTANCE: usize = 3;

/// Maps whose keys are often written one level too high.
const LABEL_MAPS: [&str; 2] = ["matchLabels", "labels"];

/// What the search needs of a built-in type, or of a schema in a CRD.
pub(super) trait Schema: Copy {
    fn fields(self) -> Vec<(String, Self)>;
    /// The schema of a list's items, or of a map's values.
    fn element(self) -> Option<Self>;
    /// Whether the value has the right type. What is inside the value does not count.
    fn accepts(self, value: Node) -> bool;

    fn field(self, name: &str) -> Option<Self> {
        let mut fields = self.fields().into_iter();
        fields.find(|it| it.0 == name).map(|it| it.1)
    }
}

/// Adds a guess to the unknown fields from position `first` on, which are all below `root`.
pub(super) fn add_to(all: &mut [UnknownField], first: usize, root: &Field, schema: impl Schema) {
    for unknown in all.iter_mut().take(MAX_GUESSES).skip(first) {
        if unknown.suggestion.is_none() {
            let steps = &unknown.field.steps()[root.path.steps().len()..];
            unknown.suggestion = guess(root, schema, steps);
        }
    }
}

fn guess<S: Schema>(root: &Field, schema: S, steps: &[Step]) -> Option<Suggestion> {
    let (Step::Key(name), steps) = steps.split_last()? else {
        return None;
    };
    let (mut parent, mut schema, mut ancestors) = (root.clone(), schema, Vec::new());
    for step in steps {
        (parent, schema) = match step {
            Step::Index(index) => (parent.index(*index), schema.element()?),
            Step::Key(key) => {
                ancestors.push((parent.clone(), schema));
                (
                    parent.get(key.clone()),
                    schema.field(key).or(schema.element())?,
                )
            }
        };
    }
    ancestors.push((parent.clone(), schema));
    let value = parent.node.get(name);

    let spelling = |most_edits| {
        let mut fields = schema.fields();
        fields.retain(|(other, it)| !parent.node.get(other).exists() && it.accepts(value));
        let distances = fields
            .into_iter()
            .map(|it| (edit_distance(name, &it.0), it.0));
        let (_, nearest) = distances.min().filter(|it| it.0 <= most_edits)?;
        Some(Suggestion::Spelling(nearest))
    };
    let place = |distance: usize| {
        let mut starts = ancestors.iter().rev().take(distance + 1).enumerate();
        let path = starts
            .find_map(|(up, (at, schema))| place_below(at, *schema, distance - up, name, value))?;
        Some(Suggestion::Place(path))
    };
    let as_label = || {
        let is_map = |key: &&&str| schema.field(key).is_some_and(|it| it.element().is_some());
        let map = LABEL_MAPS
            .iter()
            .find(is_map)
            .filter(|_| value.as_str().is_some())?;
        Some(Suggestion::Place(parent.path.key(*map).key(name.clone())))
    };
    spelling(1)
        .or_else(|| place(1))
        .or_else(|| spelling(name.len() / 4))
        .or_else(as_label)
        .or_else(|| (2..=MAX_DISTANCE).find_map(place))
}

/// A free field called `name`, exactly `depth` keys below `at`. Only the mapping that would hold the
/// field may be one that the object does not have yet.
fn place_below<S: Schema>(
    at: &Field,
    schema: S,
    depth: usize,
    name: &str,
    value: Node,
) -> Option<Path> {
    if at.node.is_list() {
        let (mut items, item) = (at.items().take(MAX_GUESSES), schema.element()?);
        return items.find_map(|it| place_below(&it, item, depth, name, value));
    }
    if depth == 0 {
        let is_free = !at.node.get(name).exists() && schema.field(name)?.accepts(value);
        return is_free.then(|| at.path.key(name.to_owned()));
    }
    let fields = schema.fields().into_iter();
    let (written, absent): (Vec<_>, Vec<_>) = fields
        .filter(|(key, _)| key != "status")
        .map(|(key, schema)| (at.get(key), schema))
        .partition(|(child, _)| child.node.exists());
    let search = |(child, schema): (Field, S)| place_below(&child, schema, depth - 1, name, value);
    written.into_iter().find_map(search).or_else(|| {
        // `name` or `path` would fit in a dozen of the sources that a volume does not have.
        let places: Vec<_> = absent
            .into_iter()
            .filter(|_| depth == 1)
            .filter_map(search)
            .collect();
        <[Path; 1]>::try_from(places).ok().map(|[only]| only)
    })
}
