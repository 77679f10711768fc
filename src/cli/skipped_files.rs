//! Reports the files that `fix` and `check` did not check, each with the command that would.
//!
//! Without these findings, a folder that holds only a Helm chart would pass as clean.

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
use crate::source::FileOrigin;
use crate::text::{count, join_truncated, shell_path};
use crate::yaml::{Position, Stream, Text};

pub fn templates(inputs: &Inputs, templates: &[Template], settings: &Settings) -> Vec<Finding> {
    let findings = templates.iter().filter_map(|template| {
        let problem = "The file looks like an unrendered template, and was skipped.";
        let check = settings.command("check");
        let help = format!(
            "Render it and pipe the result into `{check}`, or leave it out with `--exclude`."
        );
        let defect = Defect::new(input_code::TEMPLATE_SKIPPED, problem).help(help);
        let mut finding =
            finding_on_file(defect, Some(&inputs.files[template.file].name), settings)?;
        let (Position { line, column }, text) = (template.position, String::new());
        finding.location.as_mut()?.excerpt = Some(Excerpt { line, column, text });
        Some(finding)
    });
    findings.collect()
}

/// Broken symlinks, and kustomizations outside the named paths that cannot be parsed.
pub fn unreadable(inputs: &Inputs, settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    for link in &inputs.skipped.broken_links {
        let problem = "The symlink leads to no file, and was skipped.";
        let defect = Defect::new(input_code::LINK_BROKEN, problem)
            .help("Restore the file, or remove the symlink.");
        findings.extend(finding_on_file(defect, Some(&inputs.name(link)), settings));
    }
    for file in &inputs.files {
        let parse = |text: Text| Stream::parse(text.as_str()).map(drop);
        if file.origin == FileOrigin::Context
            && file.is_kustomization()
            && let Err(error) = Text::decode(&file.bytes).and_then(parse)
        {
            let problem = "A kustomization outside the named paths cannot be parsed, so its patches \
                           may be mistaken for objects.";
            let defect = Defect::new(input_code::KUSTOMIZATION_NOT_READ, problem)
                .help(format!("Correct the file: {error}"));
            findings.extend(finding_on_file(defect, Some(&file.name), settings));
        }
    }
    findings
}

pub fn charts(inputs: &Inputs, settings: &Settings) -> Vec<Finding> {
    let findings = inputs.skipped.charts.keys().filter_map(|chart| {
        let defect = Defect::new(
            input_code::CHART_SKIPPED,
            "The templates of a Helm chart were not checked.",
        )
        .help(format!(
            "Add `--render all`, or run {}.",
            helm_command(&inputs.name(chart), settings)
        ));
        finding_on_file(
            defect,
            Some(&inputs.name(&chart.join("Chart.yaml"))),
            settings,
        )
    });
    findings.collect()
}

/// The Argo CD plugin reads `krm-mend.yaml` by itself, so a user may expect that of every command.
pub fn configs(inputs: &Inputs, given: Option<&Path>, settings: &Settings) -> Vec<Finding> {
    let given = given.map(real);
    let files = inputs.paths.iter().zip(&inputs.files);
    let unused =
        files.filter(|(path, _)| path.ends_with(CONFIG_FILE) && given.as_ref() != Some(path));
    let findings = unused.filter_map(|(_, file)| {
        let help = format!("To use them, add `--config {}`.", shell_path(&file.name));
        let defect = Defect::new(
            input_code::CONFIG_NOT_USED,
            "The settings in a krm-mend.yaml were not used.",
        );
        finding_on_file(
            defect.severity(Severity::Info).help(help),
            Some(&file.name),
            settings,
        )
    });
    findings.collect()
}

pub fn nothing_checked(inputs: &Inputs, settings: &Settings) -> Option<Finding> {
    let (skipped, check) = (&inputs.skipped, settings.command("check"));
    let word = |path: &Path| shell_path(&inputs.name(path));
    let charts = skipped
        .charts
        .keys()
        .map(|it| helm_command(&inputs.name(it), settings));
    let is_kustomization = |path: &&_| {
        KUSTOMIZATION_NAMES
            .iter()
            .any(|name| Path::ends_with(path, name))
    };
    let kustomizations = inputs
        .paths
        .iter()
        .map(AsRef::as_ref)
        .filter(is_kustomization);
    let builds = kustomizations
        .filter_map(Path::parent)
        .map(|it| format!("`kustomize build {} | {check}`", word(it)));
    let ignored = skipped.ignored.iter().chain(&skipped.links);
    let ignored = ignored.map(|path| format!("`{check} {}`", word(path)));
    let commands = join_truncated(charts.chain(builds).chain(ignored));

    let help = if inputs.files.iter().any(|it| it.path.is_empty()) {
        "See whether the command before the pipe failed.".to_owned()
    } else if !commands.is_empty() {
        format!("To check what was skipped, run {commands}.")
    } else if !skipped.excluded.is_empty() {
        let excluded = count(skipped.excluded.len(), "excluded path");
        format!("To check the {excluded}, run the command again without `--exclude`.")
    } else {
        format!("Name .yaml, .yml or .json manifests, or pipe rendered ones into `{check}`.")
    };
    let problem = "No Kubernetes object was found, so nothing was checked.";
    finding_on_file(
        Defect::new(input_code::NOTHING_CHECKED, problem).help(help),
        None,
        settings,
    )
}

fn helm_command(chart: &str, settings: &Settings) -> String {
    format!(
        "`{} | {}`",
        helm_template(chart, settings),
        settings.command("check")
    )
}

/// The command that renders a local chart for the cluster's version.
pub fn helm_template(chart: &str, settings: &Settings) -> String {
    let version = settings
        .cluster
        .version
        .map(|it| format!(" --kube-version {it}"));
    format!(
        "helm template {} --include-crds{}",
        shell_path(chart),
        version.unwrap_or_default()
    )
}
