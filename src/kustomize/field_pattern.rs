//! A field path that may stand for any item of a list, such as `webhooks.*.clientConfig`.
//!
//! kustomize names fields in three syntaxes: JSON patch paths, the `fieldPaths` of replacements,
//! and field specs. All are read into this one type, so that they can be compared.

use std::fmt;

use super::config;
use crate::k8s::Object;
use crate::yaml::{Node, Path, Step};

/// Each step is a key or an index. `None` is any item of a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldPattern(Vec<Option<Step>>);

impl FieldPattern {
    /// Reads a replacement's syntax: `metadata.annotations.[a.b/c]` or `webhooks.[name=x].rules`.
    pub fn parse(text: &str) -> Self {
        let pieces = text.split(['[', ']']).enumerate();
        let steps = pieces.flat_map(|(index, piece)| match index % 2 {
            0 => piece.split('.').collect(),
            _ if piece.contains('=') => vec!["*"],
            _ => vec![piece],
        });
        Self(steps.filter(|it| !it.is_empty()).map(step).collect())
    }

    /// Reads the `path` of a JSON patch operation: `/webhooks/0/clientConfig`.
    pub fn of_operation(operation: Node) -> Option<Self> {
        let tokens = operation.get("path").as_str()?.split('/').skip(1);
        let steps = tokens.map(|token| match token {
            "-" => None,
            _ => step(&token.replace("~1", "/").replace("~0", "~")),
        });
        Some(Self(steps.collect()))
    }

    /// Reads a field spec, or gives `None` if kustomize would not write its field in `object`. A
    /// spec's path, such as `spec/rules/host`, does not show where it passes through a list.
    pub fn of_field_spec(spec: Node, object: Node) -> Option<Self> {
        let (mut steps, mut node) = (Vec::new(), object);
        for key in config::get(spec, "path")
            .as_str()?
            .split('/')
            .map(|it| it.trim_end_matches("[]"))
        {
            if let Some(item) = node.items().next() {
                steps.push(None);
                node = item;
            }
            steps.push(step(key));
            node = node.get(key);
        }
        (node.exists() || config::get(spec, "create").as_bool() == Some(true))
            .then_some(Self(steps))
    }

    /// The fields that a JSON or strategic-merge patch sets, and perhaps those that it only removes
    /// or tests. The fields by which a patch finds its object or a list item are not among them.
    pub fn all_in_patch(patch: Node, with_removals: bool) -> Vec<Self> {
        fn leaves(node: Node, steps: Vec<Option<Step>>) -> Vec<FieldPattern> {
            let entries = node
                .entries()
                .into_iter()
                .filter(|(key, _)| key != "name" || steps.last() != Some(&None));
            let entries =
                entries.map(|(key, value)| (Some(Step::Key(key.into_owned().into())), value));
            let children = entries.chain(node.items().map(|item| (None, item)));
            let found: Vec<_> = children
                .flat_map(|(step, it)| leaves(it, [&steps[..], &[step]].concat()))
                .collect();
            if found.is_empty() {
                vec![FieldPattern(steps)]
            } else {
                found
            }
        }
        if patch.is_list() {
            let is_write = |it: &Node| !matches!(it.get("op").as_str(), Some("remove" | "test"));
            return patch
                .items()
                .filter(|it| with_removals || is_write(it))
                .filter_map(Self::of_operation)
                .collect();
        }
        let identity = [
            "",
            "apiVersion",
            "kind",
            "metadata.name",
            "metadata.namespace",
        ]
        .map(Self::parse);
        leaves(patch, Vec::new())
            .into_iter()
            .filter(|it| !identity.contains(it))
            .collect()
    }

    pub fn steps(&self) -> &[Option<Step>] {
        &self.0
    }

    #[must_use]
    pub fn parent(mut self) -> Self {
        self.0.pop();
        self
    }

    pub(super) fn is(&self, steps: &[Step]) -> bool {
        self.0.len() == steps.len()
            && self.0.iter().zip(steps).all(|(own, step)| match own {
                Some(own) => own == step,
                None => matches!(step, Step::Index(_)),
            })
    }

    pub(super) fn ends_in_item(&self) -> bool {
        matches!(self.0.last(), Some(None | Some(Step::Index(_))))
    }

    /// Whether the field is the one at `path`, is inside it or is around it. kustomize chooses the
    /// indices of a merged list, so any index may be meant.
    pub fn affects(&self, path: &Path) -> bool {
        let mut pairs = self.0.iter().zip(path.steps());
        pairs.all(|(own, step)| matches!(step, Step::Index(_)) || own.as_ref() == Some(step))
    }

    /// Whether `other` may be this field, or lie inside it.
    pub fn contains(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() <= other.0.len()
            && pairs.all(|(own, other)| own == other || own.is_none() || other.is_none())
    }

    /// Whether a new value for the field leaves the object's shape and its pods as they are.
    pub(super) fn is_harmless_in(&self, object: &Object) -> bool {
        let key = |depth| match self.0.get(depth) {
            Some(Some(Step::Key(key))) => &**key,
            _ => "",
        };
        let value = object.node.get("spec").get(key(1));
        match (key(0), key(1)) {
            ("spec", "replicas") => true,
            _ if object.gvk.kind == "Pod" => false,
            ("metadata", "labels" | "annotations") => true,
            (first, _) => {
                first == "spec" && value.exists() && !value.is_mapping() && !value.is_list()
            }
        }
    }
}

fn step(text: &str) -> Option<Step> {
    let key = || Step::Key(text.to_owned().into());
    (text != "*").then(|| text.parse().map_or_else(|_| key(), Step::Index))
}

/// As a [`Path`] displays, with `[*]` for any item.
impl fmt::Display for FieldPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Some(step) => step.write(f, position == 0)?,
                None => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}
