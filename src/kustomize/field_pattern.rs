//! A field without its list indices: `webhooks.clientConfig` stands for that field of any webhook.
//!
//! kustomize names fields in several syntaxes, and chooses the order of a merged list itself. All
//! are read into this one type, so that they can be compared with the paths of an edit.

use std::fmt;

use crate::yaml::{Node, Path, Step};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPattern(pub Vec<String>);

impl FieldPattern {
    /// Reads a replacement's syntax: `metadata.annotations.[a.b/c]` or `webhooks.[name=x].rules`.
    pub fn parse(text: &str) -> Self {
        let mut keys = Vec::new();
        for (index, piece) in text.split(['[', ']']).enumerate() {
            if index % 2 == 0 {
                keys.extend(piece.split('.'));
            } else if !piece.contains('=') {
                keys.push(piece);
            }
        }
        Self::of(keys.into_iter().map(str::to_owned))
    }

    /// Reads the `path` of a JSON patch operation or of a field spec: `/webhooks/0/clientConfig`.
    pub fn of_path(path: Node) -> Self {
        Self::of(tokens(path).map(|it| it.replace("[]", "")))
    }

    fn of(tokens: impl Iterator<Item = String>) -> Self {
        let is_key = |it: &String| !matches!(&**it, "" | "*" | "-") && it.parse::<u32>().is_err();
        Self(tokens.filter(is_key).collect())
    }

    /// The fields that a strategic-merge patch sets, without those by which it finds its object.
    pub fn all_in(patch: Node) -> Vec<Self> {
        let identity = [
            "",
            "apiVersion",
            "kind",
            "metadata.name",
            "metadata.namespace",
        ]
        .map(Self::parse);
        let mut fields = Self::default().leaves(patch);
        fields.retain(|it| !identity.contains(it));
        fields
    }

    fn leaves(self, node: Node) -> Vec<Self> {
        let mut found: Vec<_> = node
            .items()
            .flat_map(|it| self.clone().leaves(it))
            .collect();
        for (key, value) in node.entries() {
            found.extend(Self([&self.0[..], &[key.into_owned()]].concat()).leaves(value));
        }
        if found.is_empty() { vec![self] } else { found }
    }

    /// Whether this is the field at `path`, is inside it or is around it.
    pub fn affects(&self, path: &Path) -> bool {
        let keys = path.steps().iter().filter_map(|step| match step {
            Step::Key(key) => Some(key),
            Step::Index(_) => None,
        });
        self.0.iter().zip(keys).all(|(own, key)| own == key)
    }
}

/// The keys and indices of a JSON pointer.
pub(super) fn tokens(pointer: Node<'_>) -> impl Iterator<Item = String> {
    let pointer = pointer.as_str().unwrap_or_default().trim_start_matches('/');
    pointer
        .split('/')
        .map(|it| it.replace("~1", "/").replace("~0", "~"))
}

impl fmt::Display for FieldPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
