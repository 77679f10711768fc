//! The order in which the stages run, and what each round passes on to the next.
//!
//! A stage usually has one round. But if two repairs edit the same field, only the first is made.
//! The other rule then runs again on that object in a further round, and sees the first repair.

use std::collections::HashSet;

use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::k8s::{ManifestId, Object};
use crate::rules::{Defect, Stage};

/// Repairs that still overlap after this many rounds are a fault in the rules.
const MAX_ROUNDS: usize = 10;

/// A rule's name, and the manifest of an object.
type RuleAndObject = (&'static str, Option<ManifestId>);

pub(super) struct Round {
    pub stage: Stage,
    number: usize,
    /// After the first round, the only rules and objects to look at.
    only: Option<HashSet<RuleAndObject>>,
    /// Those whose repairs have to wait for the next round.
    waiting: HashSet<RuleAndObject>,
    /// The manifests in which [`Stage::Correct`] found something, or which were edited after that.
    unsettled: HashSet<ManifestId>,
}

impl Round {
    pub fn first() -> Self {
        Self {
            stage: Stage::ALL[0],
            number: 1,
            only: None,
            waiting: HashSet::new(),
            unsettled: HashSet::new(),
        }
    }

    /// Takes out of `findings` all that a later round will find again.
    pub fn defer(&mut self, findings: &mut Vec<PlannedFinding>) -> Result<(), Error> {
        let key = |finding: &PlannedFinding| key(&finding.defect);
        let unsettles = |it: &&PlannedFinding| match self.stage {
            Stage::Migrate => false,
            Stage::Correct => true,
            _ => it.is_made(),
        };
        let objects = findings
            .iter()
            .filter(unsettles)
            .filter_map(|it| it.defect.object);
        self.unsettled.extend(objects.map(|it| it.manifest));
        if self.stage == Stage::Correct {
            findings.retain(|it| it.repair().is_some() || it.is_follow_up);
        }
        let Some(first) = findings.iter().find(|it| it.waits) else {
            return Ok(());
        };
        if self.number == MAX_ROUNDS {
            let (rule, path) = (first.code().rule, first.defect.field.to_string());
            return Err(Cause::Overlap { rule, path }.into());
        }
        self.waiting
            .extend(findings.iter().filter(|it| it.waits).map(key));
        findings.retain(|it| it.is_made() || it.is_follow_up || !self.waiting.contains(&key(it)));
        Ok(())
    }

    /// The round for the repairs that had to wait, or else the first of the next stage.
    pub fn next(self) -> Option<Self> {
        let (stage, number, only) = if self.waiting.is_empty() {
            let mut later = Stage::ALL.into_iter().skip_while(|it| *it != self.stage);
            (later.nth(1)?, 1, None)
        } else {
            (self.stage, self.number + 1, Some(self.waiting))
        };
        Some(Self {
            stage,
            number,
            only,
            waiting: HashSet::new(),
            unsettled: self.unsettled,
        })
    }

    /// Whether a check of [`Stage::Correct`] may now find more in the object than it has reported.
    pub fn is_unsettled(&self, object: &Object) -> bool {
        self.unsettled.contains(&object.manifest)
    }

    pub fn looks_at(&self, defect: &Defect) -> bool {
        self.only
            .as_ref()
            .is_none_or(|only| only.contains(&key(defect)))
    }
}

fn key(defect: &Defect) -> RuleAndObject {
    (
        defect.explanation.code.rule,
        defect.object.map(|it| it.manifest),
    )
}
