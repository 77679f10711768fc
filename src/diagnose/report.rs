//! Prints the diagnoses of `krm-mend diagnose`, as text or as JSON.
//!
//! ```text
//! needs-setting[api-migration]
//! Cause: Your cluster (Kubernetes 1.25 or later) no longer serves 2 API versions.
//!          CronJob/report   batch/v1beta1               cron.yaml:1
//!          Ingress/web      networking.k8s.io/v1beta1   ingress.yaml:1
//! Fix:   krm-mend fix --kubernetes-version YOUR_VERSION deploy/
//!        Replace YOUR_VERSION with the server version that `kubectl version` prints.
//! ```

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::json;

use crate::k8s::Builtin;
use crate::rules::diagnosis::Diagnosis;
use crate::settings::Settings;
use crate::text::{count, join_truncated, printable};

const MAX_COLUMN_WIDTH: usize = 80;

const VERSION_NOTE: &str =
    "Replace YOUR_VERSION with the server version that `kubectl version` prints.";
const PATH_NOTE: &str = "Replace PATH with the files or folders of the manifests.";

/// The user's own command line, which each suggested command repeats.
pub struct CommandLine<'a> {
    pub settings: &'a Settings,
    /// The `--exclude` flags and the paths, quoted for a shell. `None` if there are no paths.
    pub paths: Option<String>,
}

pub fn json(diagnoses: &[Diagnosis], command_line: &CommandLine) -> String {
    let entries = diagnoses.iter().map(|diagnosis| {
        let mut message = vec![diagnosis.cause.clone()];
        if !diagnosis.objects.is_empty() {
            let names = diagnosis.objects.iter().map(|[name, ..]| name).unique();
            message.push(format!("The error applies to {}.", join_truncated(names)));
        }
        let as_sentence = |command| format!("Run `{command}`.");
        message.extend(fix_lines(diagnosis, command_line, as_sentence));
        json!({
            "rule": diagnosis.rule,
            "verdict": diagnosis.verdict,
            "owners": diagnosis.owners,
            "message": message.join(" "),
        })
    });
    let report = json!({ "version": 1, "diagnoses": entries.collect_vec() });
    format!("{report:#}\n")
}

pub fn text(diagnoses: &[Diagnosis], command_line: &CommandLine) -> String {
    let merged = merge_removed_apis(diagnoses);
    let others = diagnoses.iter().filter(|it| it.removed_api.is_none());
    let all = merged.iter().chain(others);
    all.map(|it| paragraph(it, command_line)).join("\n")
}

fn paragraph(diagnosis: &Diagnosis, command_line: &CommandLine) -> String {
    let title = format!("{}[{}]", diagnosis.verdict, diagnosis.rule);
    let mut lines = vec![title, format!("Cause: {}", diagnosis.cause)];
    let widest = |column: usize| diagnosis.objects.iter().map(|it| it[column].len()).max();
    let [names, versions] = [0, 1].map(|it| widest(it).unwrap_or(0).min(MAX_COLUMN_WIDTH));
    for [name, version, position] in &diagnosis.objects {
        let row = format!("{name:names$}   {version:versions$}   {position}");
        lines.push(format!("         {row}"));
    }
    let fix = fix_lines(diagnosis, command_line, |command| command);
    for (index, line) in fix.iter().enumerate() {
        lines.push(format!("{:7}{line}", if index == 0 { "Fix:" } else { "" }));
    }
    lines.iter().map(|it| printable(it) + "\n").collect()
}

/// The advice, the command as `wrap` formats it, and the notes on the command's placeholders.
fn fix_lines(diagnosis: &Diagnosis, user: &CommandLine, wrap: fn(String) -> String) -> Vec<String> {
    let (mut lines, mut notes) = (diagnosis.advice.clone(), Vec::new());
    if let Some(mut overrides) = diagnosis.command.clone() {
        // The dry run used a version that fits the error, but only the user knows the real one.
        for (name, value) in &mut overrides {
            if *name == "kubernetesVersion" {
                "YOUR_VERSION".clone_into(value);
                notes = vec![VERSION_NOTE];
            }
        }
        let command = user.settings.command_with("fix", &overrides);
        let paths = user.paths.as_deref().unwrap_or("PATH");
        lines.push(wrap(format!("{command} {paths}")));
        notes.extend(user.paths.is_none().then_some(PATH_NOTE));
    }
    lines.extend(notes.into_iter().chain(diagnosis.hint).map(str::to_owned));
    lines
}

/// Joins the diagnoses of removed API versions. A cluster has one version, so one command fixes all.
fn merge_removed_apis(diagnoses: &[Diagnosis]) -> Option<Diagnosis> {
    let mut merged = Diagnosis::default();
    let (mut api_versions, mut oldest_cluster) = (HashSet::new(), None);
    for diagnosis in diagnoses.iter().filter(|it| it.removed_api.is_some()) {
        let api = diagnosis.removed_api.as_ref()?;
        let removed_in = Builtin::removal(api)?;
        api_versions.insert(api.api_version());
        oldest_cluster = oldest_cluster.max(Some(removed_in));
        if diagnosis.objects.is_empty() {
            let when = format!("removed in {removed_in}");
            let row = [api.kind.clone(), api.api_version(), when];
            merged.objects.push(row);
        }
        merged.rule = diagnosis.rule;
        merged.verdict = merged.verdict.max(diagnosis.verdict);
        merged.objects.extend(diagnosis.objects.clone());
        merged.advice.extend(diagnosis.advice.clone());
        if let Some(overrides) = diagnosis.command.clone() {
            merged.command.get_or_insert_default().extend(overrides);
        }
    }
    merged.objects = merged.objects.into_iter().unique().collect();
    merged.advice = merged.advice.into_iter().unique().collect();
    let oldest = oldest_cluster?;
    let what = count(api_versions.len(), "API version");
    merged.cause = format!("Your cluster (Kubernetes {oldest} or later) no longer serves {what}.");
    Some(merged)
}
