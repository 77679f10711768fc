//! The loop that every command goes through: from sources to repaired sources and findings.

use std::sync::OnceLock;

use itertools::Itertools;
use typed_arena::Arena;

use super::changes::Changes;
use super::checks::Scope;
use super::history::{self, History};
use super::locate::{self, UnlocatedFindings};
use super::plan::Plan;
use super::revisions::Revisions;
use super::round::Round;
use super::{input_findings, near_misses};
use crate::error::Error;
use crate::finding::{Finding, Severity, Status};
use crate::input::{Input, InputCounts};
use crate::rules::{PAST_LIMIT, RULES, Rule};
use crate::settings::Settings;
use crate::source::{Source, Tree};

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

#[derive(Debug)]
pub struct Outcome {
    pub mode: RunMode,
    /// In the order of the input.
    pub findings: Vec<Finding>,
    pub counts: InputCounts,
    /// Empty if the repairs were discarded, and in [`RunMode::Filter`], which has no files.
    pub changes: Changes,
}

impl Outcome {
    /// Why the exit code is 1. Empty if it is 0.
    pub fn reasons_to_fail(&self) -> Vec<&'static str> {
        let any = |test: fn(&Finding) -> bool| self.findings.iter().any(test);
        let mut reasons = Vec::new();
        if any(Finding::is_blocking) {
            reasons.push("an error must be fixed by hand");
        }
        if matches!(self.mode, RunMode::Check { .. }) && any(Finding::has_repair) {
            reasons.push("a repair is still to be made");
        }
        if self.mode == (RunMode::Check { strict: true })
            && any(|it| it.severity() == Severity::Warning)
        {
            reasons.push("--strict fails on a warning");
        }
        reasons
    }

    pub fn fails(&self) -> bool {
        !self.reasons_to_fail().is_empty()
    }
}

/// Leaves in `sources` the repairs that `mode` keeps, and none if it returns an error.
pub fn run(sources: &mut [Source], settings: &Settings, mode: RunMode) -> Result<Outcome, Error> {
    run_on_tree(sources, &Tree::default(), settings, mode)
}

/// As [`run`], for files that come with the builds of their roots.
pub fn run_on_tree(
    sources: &mut [Source],
    tree: &Tree,
    settings: &Settings,
    mode: RunMode,
) -> Result<Outcome, Error> {
    run_in_mode(sources, tree, settings, mode, None)
}

/// As [`run`] in [`RunMode::Filter`], and with every edit that was made.
pub fn run_with_history(
    sources: &mut [Source],
    settings: &Settings,
) -> Result<(Outcome, History), Error> {
    let (tree, mut history) = (Tree::default(), History::new());
    let outcome = run_in_mode(
        sources,
        &tree,
        settings,
        RunMode::Filter,
        Some(&mut history),
    )?;
    history::add_results(&mut history, sources);
    Ok((outcome, history))
}

fn run_in_mode(
    sources: &mut [Source],
    tree: &Tree,
    settings: &Settings,
    mode: RunMode,
    history: Option<&mut History>,
) -> Result<Outcome, Error> {
    let revert = |sources: &mut [Source]| sources.iter_mut().for_each(|it| it.stream.revert());
    let mut outcome = run_rules(RULES, sources, tree, settings, mode, history)
        .inspect_err(|_| revert(sources))?;
    let is_applied = mode == RunMode::Fix || (mode == RunMode::Filter && !outcome.fails());
    if !is_applied {
        for finding in outcome.findings.iter_mut().filter(|it| it.is_repaired()) {
            finding.status = Status::Repairable;
        }
    }
    if !is_applied && mode != RunMode::Preview {
        revert(sources);
        outcome.changes = Changes::default();
    }
    Ok(outcome)
}

pub(super) fn run_rules(
    rules: &[Rule],
    sources: &mut [Source],
    tree: &Tree,
    settings: &Settings,
    mode: RunMode,
    mut history: Option<&mut History>,
) -> Result<Outcome, Error> {
    let (mut counts, mut changes) = (None, Changes::default());
    let mut unlocated = UnlocatedFindings::default();
    let mut next_round = Some(Round::first());
    // The input is read again only after a round that edited it.
    loop {
        let arena = Arena::new();
        let input = Input::read(sources, tree, &arena);
        input.ensure_within_limits()?;
        let (objects, environments) = (input.objects(), input.environments());
        let rbac_graphs = environments.iter().map(|_| OnceLock::new()).collect_vec();
        let scope = Scope {
            input: &input,
            objects: &objects,
            environments: &environments,
            rbac_graphs: &rbac_graphs,
            settings,
        };
        if counts.is_none() {
            counts = Some(InputCounts::of(&input));
            unlocated.reserve(input.inventory.manifests.len());
            let mut findings = input_findings::all(&input, &objects, settings);
            if mode != RunMode::Filter {
                findings.extend(input_findings::version_not_given(
                    &input, &objects, settings,
                ));
            }
            unlocated.add(findings, &input, settings);
        }
        let mut revisions = Revisions::default();
        while revisions.is_empty()
            && let Some(mut round) = next_round.take()
        {
            scope.run(rules, &mut round, |round, mut findings| {
                if let Some(index) = findings.iter().position(|it| it.code() == PAST_LIMIT) {
                    let finding = findings.swap_remove(index);
                    return Err(locate::limit_error(finding, &input, settings));
                }
                let plan = Plan::new(&mut findings, &input);
                round.defer(&mut findings)?;
                if mode != RunMode::Filter {
                    for finding in findings.iter().filter(|it| it.is_made()) {
                        changes.add(finding, &input);
                    }
                }
                if let Some(history) = &mut history {
                    history::add_round(history, &findings, &input);
                }
                unlocated.add(findings, &input, settings);
                revisions.add(plan, sources)
            })?;
            next_round = round.next();
        }
        if next_round.is_none() {
            // These come last, since a rule may have added a missing `apiVersion`.
            unlocated.add(near_misses::all(&input, settings), &input, settings);
        }
        if revisions.is_empty() {
            break;
        }
        revisions.apply(sources)?;
        // The last stage may remove objects, and then the input is not read again.
        if next_round.is_none() {
            break;
        }
    }
    Ok(Outcome {
        mode,
        findings: unlocated.locate(sources),
        counts: counts.unwrap_or_default(),
        changes,
    })
}
