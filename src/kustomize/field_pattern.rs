//! A field path that may stand for any item of a list, such as `webhooks.*.clientConfig`.
//!
//! kustomize names fields in three syntaxes: JSON patch paths, the `fieldPaths` of replacements,
//! and field specs. All are read into this one type, so that they can be compared.

use std::fmt;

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
    pub fn from_json_pointer(pointer: &str) -> Self {
        let steps = pointer.split('/').skip(1).map(|token| match token {
            "-" => None,
            _ => step(&token.replace("~1", "/").replace("~0", "~")),
        });
        Self(steps.collect())
    }

    /// Reads a field spec, or gives `None` if kustomize would not write its field in `object`. A
    /// spec's path, such as `spec/rules/host`, does not show where it passes through a list.
    pub fn from_field_spec(path: &str, creates: bool, object: Node) -> Option<Self> {
        let (mut steps, mut node) = (Vec::new(), object);
        for key in path.split('/').map(|it| it.trim_end_matches("[]")) {
            if let Some(item) = node.items().next() {
                steps.push(None);
                node = item;
            }
            steps.push(step(key));
            node = node.get(key);
        }
        (creates || node.exists()).then_some(Self(steps))
    }

    /// The fields that `rest`, in the syntax of [`Self::parse`], names below `path`.
    pub fn below(path: &Path, rest: &str) -> Self {
        let steps = path.steps().iter().cloned().map(Some);
        Self(steps.chain(Self::parse(rest).0).collect())
    }

    pub fn steps(&self) -> &[Option<Step>] {
        &self.0
    }

    /// Whether a strategic-merge patch sets such a field. A patch's list has its own indices.
    pub fn is_in(&self, patch: Node) -> bool {
        fn has(node: Node, steps: &[Option<Step>]) -> bool {
            match steps {
                [] => node.exists(),
                [Some(Step::Key(key)), rest @ ..] => has(node.get(key), rest),
                [_, rest @ ..] => node.items().any(|item| has(item, rest)),
            }
        }
        has(patch, &self.0)
    }

    /// Whether one of the two may be the other, or lie inside it.
    pub fn overlaps(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        pairs.all(|(own, other)| own == other || own.is_none() || other.is_none())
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
