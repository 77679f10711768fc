//! What `fix` and `check` share: running the engine on files, and the line that closes the report.

use anyhow::Result;
use itertools::Itertools;

use super::args::Render;
use super::files::Changes;
use super::inputs::Inputs;
use super::options::Options;
use super::skipped_files;
use super::tree::Builds;
use crate::cluster::TargetCluster;
use crate::engine::{Outcome, RunMode};
use crate::finding::{Finding, Severity, Verbosity};
use crate::report::json::Coverage;
use crate::rules::crd_size;
use crate::settings::Settings;
use crate::text::{count, printable};

#[derive(Debug)]
pub struct FileRun<'a> {
    pub outcome: Outcome,
    pub changes: Changes,
    pub inputs: &'a Inputs,
    /// How many roots kustomize and Helm built.
    builds: usize,
    /// How many templates of local charts are in those builds.
    rendered: usize,
    /// How many files were skipped as unrendered templates.
    templates: usize,
    /// The live cluster, if one was read, as in "the context prod (Kubernetes 1.34)".
    target: String,
}

impl<'a> FileRun<'a> {
    pub fn of(
        inputs: &'a mut Inputs,
        render: Render,
        options: &Options,
        settings: &Settings,
        mode: RunMode,
    ) -> Result<Self> {
        let mut builds = Builds::new(
            inputs,
            settings,
            render,
            options.verbosity() != Verbosity::Quiet,
        )?;
        let (mut outcome, changes, templates) = builds.mend(inputs, mode)?;
        let rendered = builds.take_rendered_charts(inputs);
        let inputs = &*inputs;
        // Helm creates a chart's `crds/` without client-side apply. Argo CD applies them like any object.
        let is_created_by_helm = |finding: &Finding| {
            let file = finding.location.as_ref().and_then(|it| it.file.as_deref());
            settings.deployer.is_none() && file.is_some_and(|it| inputs.is_chart_crd(it))
        };
        let findings = &mut outcome.findings;
        findings.retain(|it| it.rule() != crd_size::RULE.name || !is_created_by_helm(it));
        findings.extend(builds.unchecked(inputs));
        findings.extend(skipped_files::templates(inputs, &templates, settings));
        findings.extend(skipped_files::unreadable(inputs, settings));
        findings.extend(skipped_files::configs(
            inputs,
            options.config.as_deref(),
            settings,
        ));
        if outcome.counts.objects > outcome.counts.configs {
            findings.extend(skipped_files::charts(inputs, settings));
        } else {
            findings.extend(skipped_files::nothing_checked(inputs, settings));
        }
        let templates = templates.len();
        Ok(Self {
            outcome,
            changes,
            inputs,
            builds: builds.count(),
            rendered,
            templates,
            target: target(&settings.cluster).unwrap_or_default(),
        })
    }

    /// For example: "Checked 3 manifest files (skipped 1 template): 2 repairs to make, 1 warning."
    pub fn closing_line(&self) -> String {
        let Outcome {
            mode,
            findings,
            counts,
            ..
        } = &self.outcome;
        let verb = if matches!(mode, RunMode::Check { .. }) {
            "Checked"
        } else {
            "Read"
        };
        let read = count(counts.manifest_files, "manifest file")
            + &clause(" and ", &nonzero([(self.builds, "build")]), "");
        let number = |test: fn(&Finding) -> bool| findings.iter().filter(|it| test(it)).count();
        let repairs = match (number(Finding::has_repair), mode) {
            (0, _) => String::new(),
            (made, RunMode::Fix) => format!(
                "{} made in {}",
                count(made, "repair"),
                count(self.changes.len(), "file")
            ),
            (open, _) => format!("{} for `krm-mend fix` to make", count(open, "repair")),
        };
        let left = nonzero([
            (number(Finding::is_blocking), "error"),
            (
                number(|it| {
                    it.severity() == Severity::Warning && (it.is_repaired() || !it.has_repair())
                }),
                "warning",
            ),
        ]);
        let skipped = clause(" (skipped ", &nonzero(self.skipped()), ")");
        let why = clause(
            " Exit code 1: ",
            &self.outcome.reasons_to_fail().join("; "),
            ".",
        );
        let result = [left, repairs]
            .into_iter()
            .filter(|it| !it.is_empty())
            .reduce(|a, b| a + ", " + &b);
        let result = result.unwrap_or("nothing to repair".to_owned());
        let target = clause(" for ", &self.target, "");
        format!("{verb} {read}{skipped}{target}: {result}.{why}")
    }

    pub fn coverage(&self) -> Coverage {
        Coverage {
            checked: self.outcome.counts.manifest_files + self.rendered,
            skipped: self.skipped().iter().map(|(number, _)| number).sum(),
        }
    }

    fn skipped(&self) -> Vec<(usize, &'static str)> {
        let (counts, skipped) = (self.outcome.counts, &self.inputs.skipped);
        let known = counts.manifest_files + counts.patch_files + self.templates;
        vec![
            (skipped.excluded.len(), "excluded path"),
            (skipped.ignored.len(), "ignored path"),
            (skipped.links.len(), "linked folder"),
            (skipped.broken_links.len(), "broken symlink"),
            (skipped.charts.values().flatten().count(), "chart template"),
            (self.templates, "template"),
            (counts.patch_files, "kustomize patch file"),
            (
                self.inputs.asked_for().count().saturating_sub(known),
                "non-Kubernetes file",
            ),
        ]
    }
}

fn target(cluster: &TargetCluster) -> Option<String> {
    let version = cluster.version.map(|it| format!("Kubernetes {it}"));
    let platform = cluster.is_openshift().then(|| "OpenShift".to_owned());
    let details = clause(" (", &platform.into_iter().chain(version).join(", "), ")");
    let context = printable(&cluster.live()?.context);
    Some(format!("the context {context}{details}"))
}

/// "1 error, 2 warnings", without the nouns whose number is 0.
fn nonzero(numbers: impl IntoIterator<Item = (usize, &'static str)>) -> String {
    let numbers = numbers.into_iter().filter(|(number, _)| *number > 0);
    numbers.map(|(number, noun)| count(number, noun)).join(", ")
}

/// Nothing if `text` is empty.
fn clause(before: &str, text: &str, after: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!("{before}{text}{after}")
    }
}
