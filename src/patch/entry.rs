//! One entry of a `patches` list, and how to tell the entries that krm-mend wrote from the user's.

use std::fmt::Write;

use itertools::{Itertools, chain};
use serde_json::{Value, json};

use super::operation::{self, Operation, RuleOperation, flow};
use super::target::Target;
use crate::yaml::{Node, Path, Stream};

/// Starts the comment that names a rule. A patch whose text starts with it is ours.
///
/// This is a stored format: users' repositories hold it, so it must never change. It is inside the
/// patch's text because there it outlives any tool that rewrites the YAML around it.
const MARKER: &str = "# krm-mend: ";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Patch {
    pub target: Target,
    text: String,
}

/// What the text of a patch says.
pub(super) enum Content {
    Operations(Vec<Operation>),
    Delete,
}

impl Patch {
    pub(super) fn new(target: Target, operations: &[RuleOperation]) -> Self {
        let mut text = String::new();
        for same_rule in operations.chunk_by(|left, right| left.rule == right.rule) {
            writeln!(text, "{MARKER}{}", same_rule[0].rule).expect("a String takes any text");
            text.extend(same_rule.iter().map(|it| operation::line(&it.operation)));
        }
        Self { target, text }
    }

    /// A patch that copies top-level `fields` into the new top-level field `copy`.
    pub fn copying<'f>(
        target: Target,
        fields: impl Iterator<Item = &'f str>,
        copy: &'static str,
    ) -> Self {
        let copy = Path::of(copy);
        let copies = fields.map(|field| {
            operation::copy(
                &Path::default().key(field.to_owned()),
                &copy.key(field.to_owned()),
            )
        });
        let operations = chain!(
            [operation::add(operation::pointer(&copy), json!({}))],
            copies
        );
        let rule = "temporary";
        Self::new(
            target,
            &operations
                .map(|operation| RuleOperation { rule, operation })
                .collect_vec(),
        )
    }

    /// A JSON patch cannot delete its object, so this is a strategic merge patch.
    pub(super) fn deletion(target: Target, rule: &str, api_version: &str) -> Self {
        let [api_version, kind, name] =
            [api_version, &target.kind, target.identity().name].map(|it| flow(&it.into()));
        let text = format!(
            "{MARKER}{rule}\n$patch: delete\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\n"
        );
        Self { target, text }
    }

    /// `None` if the entry is not ours.
    pub(super) fn read(entry: Node) -> Option<Self> {
        let text = entry
            .get("patch")
            .as_str()
            .filter(|it| it.starts_with(MARKER))?;
        Some(Self {
            target: Target::read(entry.get("target")),
            // A formatter may have turned `|` into `|-`.
            text: text.trim_end().to_owned() + "\n",
        })
    }

    pub(super) fn to_value(&self) -> Value {
        json!({"target": self.target.to_value(), "patch": self.text})
    }

    /// `None` if someone has edited the text into something that is not a patch.
    pub(super) fn content(&self) -> Option<Content> {
        let stream = Stream::parse(&self.text).ok()?;
        let root = stream.roots().next()?;
        if root.get("$patch").as_str() == Some("delete") {
            return Some(Content::Delete);
        }
        serde_json::from_value(root.to_value())
            .ok()
            .map(Content::Operations)
    }

    pub fn rules(&self) -> Vec<&str> {
        let names = self.text.lines().filter_map(|it| it.strip_prefix(MARKER));
        names.unique().collect()
    }

    /// The length of the entry as JSON, which is how a cluster stores it.
    pub(super) fn stored_size(&self) -> usize {
        self.to_value().to_string().len()
    }
}
