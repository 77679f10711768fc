//! The loop that every command goes through: from sources to repaired sources and findings.

use std::collections::VecDeque;
use std::sync::OnceLock;

use itertools::Itertools;
use typed_arena::Arena;

use super::changes::Changes;
use super::checks::{Round, Scope};
use super::input_findings;
use super::locate::{self, UnlocatedFinding};
use super::plan::Plan;
use super::planned_finding::PlannedFinding;
use crate::error::Error;
use crate::finding::{Finding, Severity, Status};
use crate::input::{Input, InputCounts};
use crate::parallel;
use crate::rules::{PAST_LIMIT, RULES, Rule, Stage};
use crate::settings::Settings;
use crate::source::Source;

/// What becomes of the repairs. They are always made and verified, so `check` predicts `fix`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// Keep the repairs, unless an error remains: part of an install must never reach a cluster.
    Filter,
    /// Keep the repairs.
    Fix,
    /// Keep the repairs for a diff, and report them as not yet made.
    Preview,
    /// Discard the repairs, and fail if there were any. If `strict`, also fail on a warning.
    Check { strict: bool },
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// In the order of the input.
    pub findings: Vec<Finding>,
    /// Whether the exit code is 1.
    pub fails: bool,
    pub counts: InputCounts,
    /// Empty if the repairs were discarded.
    pub changes: Changes,
}

impl Outcome {
    /// Adds findings, and sets their status for the mode.
    pub fn add(&mut self, mut findings: Vec<Finding>, mode: RunMode) {
        let has_error = findings.iter().any(Finding::is_blocking);
        if !(mode == RunMode::Fix || (mode == RunMode::Filter && !has_error)) {
            for finding in findings.iter_mut().filter(|it| it.is_repaired()) {
                finding.status = Status::Repairable;
            }
        }
        let fails_check = |finding: &Finding| match mode {
            RunMode::Check { strict } => {
                finding.status == Status::Repairable
                    || (strict && finding.severity() == Severity::Warning)
            }
            _ => false,
        };
        self.fails |= has_error || findings.iter().any(fails_check);
        self.findings.extend(findings);
    }
}

/// Leaves in `sources` the repairs that `mode` keeps, and none if it returns an error.
pub fn run(sources: &mut [Source], settings: &Settings, mode: RunMode) -> Result<Outcome, Error> {
    let mut result = run_rules(RULES, sources, settings, mode);
    let keeps = result.as_ref().is_ok_and(|outcome| match mode {
        RunMode::Filter => !outcome.fails,
        RunMode::Fix | RunMode::Preview => true,
        RunMode::Check { .. } => false,
    });
    if !keeps {
        for source in sources {
            source.stream.revert();
        }
        if let Ok(outcome) = &mut result {
            outcome.changes = Changes::default();
        }
    }
    result
}

pub(super) fn run_rules(
    rules: &[Rule],
    sources: &mut [Source],
    settings: &Settings,
    mode: RunMode,
) -> Result<Outcome, Error> {
    let (mut outcome, mut unlocated) = (Outcome::default(), Vec::new());
    let mut rounds = VecDeque::from(Stage::ALL.map(Round::first));
    // The input is read again only after a round that edited it.
    for is_first in [true].into_iter().chain(std::iter::repeat(false)) {
        let arena = Arena::new();
        let input = Input::read(sources, &arena);
        let (objects, environments) = (input.objects(), input.environments());
        let rbac_graphs = environments.iter().map(|_| OnceLock::new()).collect_vec();
        let scope = Scope {
            input: &input,
            objects: &objects,
            environments: &environments,
            rbac_graphs: &rbac_graphs,
            settings,
        };
        let detach = |finding: PlannedFinding| UnlocatedFinding::new(finding, &input, settings);
        if is_first {
            outcome.counts = InputCounts::of(&input);
            unlocated.extend(
                input_findings::all(&input, &objects, settings)
                    .into_iter()
                    .filter_map(detach),
            );
        }
        let mut plan = Plan::default();
        while plan.edits.is_empty()
            && let Some(round) = rounds.pop_front()
        {
            let mut findings = scope.run(rules, &round);
            if let Some(index) = findings.iter().position(|it| it.code() == PAST_LIMIT) {
                let found = detach(findings.swap_remove(index));
                return Err(locate::limit_error(found, sources));
            }
            plan = Plan::new(&mut findings, &input);
            if let Some(next) = round.next(&mut findings)? {
                rounds.push_front(next);
            }
            let edits = findings
                .iter()
                .filter(|it| it.is_made())
                .flat_map(|it| &it.edits);
            outcome
                .changes
                .0
                .extend(edits.map(|it| input.inventory[it.manifest].location.clone()));
            unlocated.extend(findings.into_iter().filter_map(detach));
        }
        if plan.edits.is_empty() {
            break;
        }
        apply(&plan, sources)?;
    }
    outcome.add(locate::findings(unlocated, sources), mode);
    Ok(outcome)
}

/// Edits each document, and verifies the result by parsing it again.
fn apply(plan: &Plan, sources: &mut [Source]) -> Result<(), Error> {
    let edits = plan.edits.iter().collect_vec();
    let revisions = parallel::map(
        &edits,
        |&(&(source, document), _)| sources[source].stream.size(document),
        |&(&(source, document), edits)| {
            let Source { name, stream, .. } = &sources[source];
            let revision = stream.edit(document, edits);
            revision
                .map(|it| (source, it))
                .map_err(Error::in_input(*name))
        },
    );
    for revision in revisions {
        let (source, revision) = revision?;
        sources[source].stream.revise(revision);
    }
    Ok(())
}
