//! The one way from sources to repaired sources and findings, for every host.

use std::collections::HashMap;

use typed_arena::Arena;

use super::input_findings;
use super::locate::{self, UnlocatedFinding};
use super::plan::{self, Plan};
use super::planned_finding::{self, PlannedFinding};
use crate::error::Error;
use crate::finding::{Finding, Severity, Status};
use crate::input::{Input, InputCounts};
use crate::parallel;
use crate::rules::Stage;
use crate::settings::Settings;
use crate::source::Source;
use crate::yaml::Revision;

/// What the caller wants. Under each, the repairs are made and verified, so that one predicts another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// Keep the repairs, unless an error remains: a part of an install must never reach a cluster.
    Filter,
    /// Keep the repairs.
    Fix,
    /// Keep the repairs to show them, and report them as not yet made.
    Preview,
    /// Keep none, and fail if there are any; if `strict`, also on a warning.
    Check { strict: bool },
}

#[derive(Debug)]
pub struct Outcome {
    /// In the order of the input.
    pub findings: Vec<Finding>,
    pub fails: bool,
    pub counts: InputCounts,
}

impl Outcome {
    /// Adds a host's own findings, which fail a run just as the rules' do.
    pub fn add(&mut self, findings: Vec<Finding>, mode: RunMode) {
        let added = conclude(findings, self.counts, mode);
        self.findings.extend(added.findings);
        self.fails |= added.fails;
    }
}

/// Leaves in `sources` the repairs that `mode` keeps, and none if it returns an error.
pub fn run(sources: &mut [Source], settings: &Settings, mode: RunMode) -> Result<Outcome, Error> {
    let outcome =
        run_stages(sources, settings).map(|(findings, counts)| conclude(findings, counts, mode));
    let keeps = outcome.as_ref().is_ok_and(|outcome| match mode {
        RunMode::Filter => !outcome.fails,
        RunMode::Fix | RunMode::Preview => true,
        RunMode::Check { .. } => false,
    });
    if !keeps {
        for source in sources {
            source.stream.revert();
        }
    }
    outcome
}

fn run_stages(
    sources: &mut [Source],
    settings: &Settings,
) -> Result<(Vec<Finding>, InputCounts), Error> {
    let (mut pending, mut counts) = (Vec::new(), None);
    let mut unmigrated = HashMap::new();
    let mut stages = Stage::ALL.into_iter().peekable();
    // The input is read anew only after a stage that changed it.
    while stages.peek().is_some() {
        let arena = Arena::new();
        let input = Input::read(sources, &arena);
        let (objects, environments) = (input.objects(), input.environments());
        let note = |finding: PlannedFinding| UnlocatedFinding::new(finding, &input, sources);
        if counts.is_none() {
            counts = Some(input.counts());
            pending.extend(
                input_findings::all(&input, &objects, settings)
                    .into_iter()
                    .map(note),
            );
        }
        let mut edits = Plan::new();
        while edits.is_empty()
            && let Some(stage) = stages.next()
        {
            let mut findings = planned_finding::find(
                stage,
                &input,
                &objects,
                &environments,
                settings,
                &unmigrated,
            );
            if let Some(index) = findings.iter().position(|it| it.defect.is_past_limit()) {
                return Err(locate::refusal(note(findings.swap_remove(index)), sources));
            }
            edits = plan::settle(&mut findings, &input, sources)?;
            let left: Vec<_> = findings
                .iter()
                .filter_map(PlannedFinding::unmigrated)
                .collect();
            // The judge reports those, unless the user has asked to see what a migration would do.
            findings.retain(|finding| {
                finding.unmigrated().is_none() || finding.is_report_only(settings)
            });
            pending.extend(findings.into_iter().map(note));
            unmigrated.extend(left);
        }
        for (source, revision) in revisions(sources, &edits)? {
            sources[source].stream.revise(revision);
        }
    }
    Ok((
        locate::findings(pending, sources),
        counts.unwrap_or_default(),
    ))
}

/// Edits and verifies each document. What is parsed for that is the next stage's input.
fn revisions(sources: &[Source], edits: &Plan) -> Result<Vec<(usize, Revision)>, Error> {
    let edits: Vec<_> = edits.iter().collect();
    let revisions = parallel::map(
        &edits,
        |&(&(source, document), _)| sources[source].stream.size(document),
        |&(&(source, document), edits)| {
            let Source { name, stream, .. } = &sources[source];
            Ok((
                source,
                stream
                    .edit(document, edits)
                    .map_err(Error::in_input(*name))?,
            ))
        },
    );
    revisions.into_iter().collect()
}

fn conclude(mut findings: Vec<Finding>, counts: InputCounts, mode: RunMode) -> Outcome {
    let has_error = findings.iter().any(|it| it.severity() == Severity::Error);
    let is_repaired = mode == RunMode::Fix || (mode == RunMode::Filter && !has_error);
    for finding in findings
        .iter_mut()
        .filter(|it| it.is_repaired() && !is_repaired)
    {
        finding.status = Status::Repairable;
    }
    let fails_check = |finding: &Finding| match mode {
        RunMode::Check { strict } => {
            finding.status == Status::Repairable
                || (strict && finding.severity() == Severity::Warning)
        }
        _ => false,
    };
    Outcome {
        fails: has_error || findings.iter().any(fails_check),
        findings,
        counts,
    }
}
