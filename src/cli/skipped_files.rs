//! Findings on what `fix` and `check` did not look at, so that clean means clean.

use std::path::Path;

use super::files::Template;
use super::inputs::Inputs;
use super::walk::real;
use crate::argocd::CONFIG_FILE;
use crate::engine::{finding_on_file, input_code};
use crate::finding::{Excerpt, Finding, Severity};
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::rules::Defect;
use crate::settings::Settings;
use crate::text::{count, join_truncated, shell_word};
use crate::yaml::Position;

pub fn templates(inputs: &Inputs, templates: &[Template], settings: &Settings) -> Vec<Finding> {
    let findings = templates.iter().filter_map(|template| {
        let problem = "This looks like an unrendered template, so the file was passed over.";
        let defect = Defect::new(input_code::TEMPLATE_SKIPPED, problem)
            .help("Pipe its render into `krm-mend check`, or leave it out with `--exclude`.");
        let mut finding =
            finding_on_file(defect, Some(&inputs.files[template.file].name), settings)?;
        let Position { line, column } = template.position;
        let text = String::new();
        finding.location.as_mut()?.excerpt = Some(Excerpt { line, column, text });
        Some(finding)
    });
    findings.collect()
}

pub fn charts(inputs: &Inputs, settings: &Settings) -> Vec<Finding> {
    let findings = inputs.skipped.charts.keys().filter_map(|chart| {
        let defect = Defect::new(
            input_code::CHART_SKIPPED,
            "A chart's templates are not read.",
        )
        .severity(Severity::Info)
        .help(format!("Run {}.", helm_command(inputs, chart)));
        let file = inputs.name(&chart.join("Chart.yaml"));
        finding_on_file(defect, Some(&file), settings)
    });
    findings.collect()
}

/// Argo CD's plugin reads this file unasked, so its author may expect the same of every command.
pub fn configs(inputs: &Inputs, given: Option<&Path>, settings: &Settings) -> Vec<Finding> {
    let given = given.map(real);
    let files = inputs.paths.iter().zip(&inputs.files);
    let unused =
        files.filter(|(path, _)| path.ends_with(CONFIG_FILE) && given.as_ref() != Some(path));
    let findings = unused.filter_map(|(_, file)| {
        let defect = Defect::new(
            input_code::CONFIG_NOT_USED,
            "The settings in this file were not used.",
        )
        .severity(Severity::Info)
        .help(format!(
            "To use them, add `--config {}`.",
            shell_word(&file.name)
        ));
        finding_on_file(defect, Some(&file.name), settings)
    });
    findings.collect()
}

pub fn nothing_checked(inputs: &Inputs, settings: &Settings) -> Option<Finding> {
    let skipped = &inputs.skipped;
    let charts = skipped.charts.keys().map(|it| helm_command(inputs, it));
    let kustomizations = inputs
        .paths
        .iter()
        .filter(|path| KUSTOMIZATION_NAMES.iter().any(|name| path.ends_with(name)))
        .filter_map(|path| path.parent())
        .map(|folder| {
            format!(
                "`kustomize build {} | krm-mend check`",
                word(inputs, folder)
            )
        });
    let ignored = skipped.ignored.iter().chain(&skipped.links);
    let ignored = ignored.map(|path| format!("`krm-mend check {}`", word(inputs, path)));
    let commands = join_truncated(charts.chain(kustomizations).chain(ignored));

    let help = if inputs.paths.is_empty() && !inputs.files.is_empty() {
        "See whether the command before the pipe failed.".to_owned()
    } else if !commands.is_empty() {
        format!("To check what was passed over, run {commands}.")
    } else if !skipped.excluded.is_empty() {
        let excluded = count(skipped.excluded.len(), "excluded path");
        format!("To check the {excluded}, run this again without `--exclude`.")
    } else {
        "Name .yaml, .yml or .json manifests, or pipe a render into `krm-mend check`.".to_owned()
    };
    let problem = "No Kubernetes object was found, so nothing was checked.";
    let defect = Defect::new(input_code::NOTHING_CHECKED, problem).help(help);
    finding_on_file(defect, None, settings)
}

fn helm_command(inputs: &Inputs, chart: &Path) -> String {
    let chart = word(inputs, chart);
    format!("`helm template {chart} --include-crds | krm-mend check`")
}

/// A path for a command, which must not take it for a flag.
fn word(inputs: &Inputs, path: &Path) -> String {
    let name = inputs.name(path);
    let dot = if name.starts_with('-') { "./" } else { "" };
    shell_word(&format!("{dot}{name}"))
}
