//! Records each object's edits, round by round, for writing them as patches.
//!
//! That keeps a copy of each changed object, so only `krm-mend patch` asks for it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::planned_finding::PlannedFinding;
use crate::input::Input;
use crate::source::{DocumentPath, Source};
use crate::yaml::{Edit, Node};

/// By the place of each changed manifest in the input.
pub type History = BTreeMap<DocumentPath, ObjectHistory>;

#[derive(Debug, Default)]
pub struct ObjectHistory {
    pub rounds: Vec<RoundEdits>,
    /// The result of the last round. `None` if that removed the object.
    pub after: Option<Value>,
}

#[derive(Debug)]
pub struct RoundEdits {
    /// The object to which the paths of the edits refer.
    pub before: Value,
    pub edits: Vec<RuleEdit>,
}

#[derive(Debug)]
pub struct RuleEdit {
    pub rule: &'static str,
    pub edit: Edit,
}

pub(super) fn add_round(history: &mut History, findings: &[PlannedFinding], input: &Input) {
    let edits = findings
        .iter()
        .filter(|it| it.is_made())
        .flat_map(|finding| {
            let rule = finding.code().rule;
            let edits = finding.edits.iter().cloned();
            edits.map(move |it| {
                (
                    it.manifest,
                    RuleEdit {
                        rule,
                        edit: it.edit,
                    },
                )
            })
        });
    for (manifest, edits) in edits.into_group_map() {
        let manifest = &input.inventory[manifest];
        let before = manifest.object.node.to_value();
        let rounds = &mut history.entry(manifest.location.clone()).or_default().rounds;
        rounds.push(RoundEdits { before, edits });
    }
}

pub(super) fn add_results(history: &mut History, sources: &[Source]) {
    for (place, object) in history {
        let stream = &sources[place.source].stream;
        object.after = stream
            .follow(place.document, &place.path)
            .map(Node::to_value);
    }
}
