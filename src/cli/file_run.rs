//! What `fix` and `check` share: the engine's run on the files, and the line that sums it up.

use anyhow::Result;

use super::files::{self, Changes};
use super::inputs::{Inputs, one_a_line};
use super::options::Options;
use super::skipped_files;
use crate::engine::{Outcome, RunMode};
use crate::finding::{Finding, Severity, Status};
use crate::input::InputCounts;
use crate::report::Summary;
use crate::settings::Settings;
use crate::text::count;

#[derive(Debug)]
pub struct FileRun<'a> {
    pub outcome: Outcome,
    pub changes: Changes,
    inputs: &'a Inputs,
    mode: RunMode,
    templates: usize,
}

impl<'a> FileRun<'a> {
    pub fn of(
        inputs: &'a Inputs,
        options: &Options,
        settings: &Settings,
        mode: RunMode,
    ) -> Result<Self> {
        let ((mut outcome, changes), templates) =
            files::mend(&inputs.files, settings, mode).map_err(|errors| one_a_line(&errors))?;
        let mut remarks = skipped_files::templates(inputs, &templates, settings);
        remarks.extend(skipped_files::configs(
            inputs,
            options.config.as_deref(),
            settings,
        ));
        if outcome.counts.objects > outcome.counts.configs {
            remarks.extend(skipped_files::charts(inputs, settings));
        } else {
            remarks.extend(skipped_files::nothing_checked(inputs, settings));
        }
        outcome.add(remarks, mode);
        Ok(Self {
            outcome,
            changes,
            inputs,
            mode,
            templates: templates.len(),
        })
    }

    pub fn closing_line(&self) -> String {
        let verb = match self.mode {
            RunMode::Check { .. } => "Checked",
            _ => "Read",
        };
        let read = count(self.outcome.counts.manifest_files, "manifest file");
        let skipped = clause(" (passed over ", &self.skipped(), ", ", ")");
        let summary = Summary::of(&self.outcome.findings);
        let place = match self.changes.len() {
            0 => String::new(),
            changed => format!(" in {}", count(changed, "file")),
        };
        let why = clause(" Exit code 1: ", &self.reasons_to_fail(), "; ", ".");
        format!("{verb} {read}{skipped}: {summary}{place}.{why}")
    }

    fn skipped(&self) -> Vec<String> {
        let InputCounts {
            manifest_files: manifests,
            patch_files: patches,
            ..
        } = self.outcome.counts;
        let unread = &self.inputs.skipped;
        let asked_for = self.inputs.asked_for().count();
        let others = asked_for.saturating_sub(manifests + patches + self.templates);
        [
            (unread.excluded.len(), "excluded path"),
            (unread.ignored.len(), "ignored path"),
            (unread.links.len(), "linked folder"),
            (unread.charts.values().flatten().count(), "chart template"),
            (self.templates, "template"),
            (patches, "kustomize patch file"),
            (others, "non-Kubernetes file"),
        ]
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect()
    }

    fn reasons_to_fail(&self) -> Vec<String> {
        let any = |holds: fn(&Finding) -> bool| self.outcome.findings.iter().any(holds);
        let is_check = matches!(self.mode, RunMode::Check { .. });
        let is_strict = self.mode == RunMode::Check { strict: true };
        [
            (
                any(|it| it.status == Status::Reported && it.severity() == Severity::Error),
                "an error needs your attention",
            ),
            (
                is_check && any(|it| it.status == Status::Repairable),
                "a repair is still to be made",
            ),
            (
                is_strict && any(|it| it.severity() == Severity::Warning),
                "--strict fails on a warning",
            ),
        ]
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, reason)| reason.to_owned())
        .collect()
    }
}

/// Nothing if there are no `items`.
fn clause(before: &str, items: &[String], between: &str, after: &str) -> String {
    if items.is_empty() {
        String::new()
    } else {
        format!("{before}{}{after}", items.join(between))
    }
}
