//! Fields that a kustomization changes in a way that is not followed here: by a JSON patch, a
//! replacement, or a patch whose target is chosen by labels.

use super::config;
use crate::yaml::{Node, Path, Step};

const ANY: &str = "*";

/// The fields by which the rules decide on a repair.
const WEBHOOK_FIELDS: [&str; 8] = [
    "spec.preserveUnknownFields",
    "spec.conversion.strategy",
    "spec.conversion.webhook.clientConfig.caBundle",
    "spec.conversion.webhook.clientConfig.url",
    "spec.conversion.webhookClientConfig.caBundle",
    "spec.conversion.webhookClientConfig.url",
    "webhooks.*.clientConfig.caBundle",
    "webhooks.*.clientConfig.url",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnmergedChange {
    /// Keys and indices; [`ANY`] where the item is not known.
    steps: Vec<String>,
    /// Whether a value is put there, as opposed to removed or tested.
    writes: bool,
    /// The index of the file that makes the change.
    pub file: usize,
}

impl UnmergedChange {
    /// One operation of a JSON patch.
    pub fn of_operation(operation: Node, file: usize) -> Option<Self> {
        let steps = operation.get("path").as_str()?.split('/').skip(1);
        let steps = steps.map(|step| match step {
            "-" => ANY.to_owned(),
            _ => step.replace("~1", "/").replace("~0", "~"),
        });
        Some(Self {
            steps: steps.collect(),
            writes: !matches!(operation.get("op").as_str(), Some("remove" | "test")),
            file,
        })
    }

    /// A replacement's field, such as `.metadata.annotations.[a.b/c]` or `webhooks.[name=x].rules`.
    pub fn of_field_path(field: &str, file: usize) -> Self {
        let pieces = field.split(['[', ']']).enumerate();
        let steps = pieces.flat_map(|(index, piece)| match index % 2 {
            0 => piece.split('.').collect(),
            _ if piece.contains('=') => vec![ANY],
            _ => vec![piece],
        });
        Self {
            steps: steps
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect(),
            writes: true,
            file,
        }
    }

    /// A field spec, if the object has its field or would be given it. Its path, such as
    /// `spec/rules[]/host`, does not name the items of lists.
    pub fn of_field_spec(spec: Node, object: Node, file: usize) -> Option<Self> {
        let path = config::get(spec, "path").as_str()?;
        let (mut steps, mut node) = (Vec::new(), object);
        for key in path.split('/').map(|it| it.trim_end_matches("[]")) {
            if let Some(item) = node.items().next() {
                steps.push(ANY.to_owned());
                node = item;
            }
            steps.push(key.to_owned());
            node = node.get(key);
        }
        let creates = config::get(spec, "create").as_bool() == Some(true);
        (creates || node.exists()).then_some(Self {
            steps,
            writes: true,
            file,
        })
    }

    /// The decisive fields that a strategic-merge patch has.
    pub fn in_patch(patch: Node, file: usize) -> impl Iterator<Item = Self> {
        let changes = WEBHOOK_FIELDS
            .into_iter()
            .map(move |it| Self::of_field_path(it, file));
        changes.filter(move |change| change.is_in(patch))
    }

    pub fn is_in(&self, patch: Node) -> bool {
        fn has(node: Node, steps: &[String]) -> bool {
            match steps.split_first() {
                None => node.exists(),
                Some((step, rest)) if step == ANY => node.items().any(|item| has(item, rest)),
                Some((step, rest)) => has(node.get(step), rest),
            }
        }
        has(patch, &self.steps)
    }

    /// Whether one of the two may be the other, or lie within it.
    pub fn overlaps(&self, other: &Self) -> bool {
        let mut pairs = self.steps.iter().zip(&other.steps);
        pairs.all(|(own, other)| own == other || own == ANY || other == ANY)
    }

    /// The key, if it is one annotation of the object or of a template in it.
    pub fn annotation(&self) -> Option<&str> {
        match &self.steps[..] {
            [.., annotations, key] if annotations == "annotations" => Some(key),
            _ => None,
        }
    }

    /// The steps below `metadata.annotations`, if it is there.
    pub fn annotations(&self) -> Option<&[String]> {
        match &self.steps[..] {
            [metadata, annotations, key @ ..]
                if metadata == "metadata" && annotations == "annotations" =>
            {
                Some(key)
            }
            _ => None,
        }
    }

    /// Whether it may put in a value that needs a repair, or that changes which one is right.
    pub fn is_decisive(&self) -> bool {
        let leads_to = |field: &str| {
            let steps = field.split('.');
            self.steps.len() <= steps.clone().count()
                && self
                    .steps
                    .iter()
                    .zip(steps)
                    .all(|(own, step)| own == step || step == ANY)
        };
        self.writes && WEBHOOK_FIELDS.into_iter().any(leads_to)
    }

    /// Whether an edit at `path` might be wrong, be overwritten, or make the kustomization fail.
    pub fn covers(&self, path: &Path) -> bool {
        // A decisive field bears on its neighbours too: a `url` on the `caBundle` beside it.
        let length = self.steps.len().saturating_sub(self.is_decisive().into());
        self.steps[..length]
            .iter()
            .zip(path.steps())
            .all(|(own, step)| match step {
                Step::Key(key) => own == key,
                // The indices of a merged list are kustomize's to choose.
                Step::Index(_) => true,
            })
    }
}
