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
//!
//! A log gets one command, with the settings that all its diagnoses need.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde_json::json;

use crate::k8s::Builtin;
use crate::rules::diagnosis::{Diagnosis, Verdict};
use crate::settings::Settings;
use crate::text::{MOST_LISTED, count, join_truncated, printable};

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

/// The `krm-mend fix` command for a whole log.
struct FixCommand {
    line: String,
    /// What to put in place of the placeholders in `line`.
    notes: Vec<String>,
}

impl FixCommand {
    /// `None` if no diagnosis suggests a command.
    fn new(diagnoses: &[Diagnosis], user: &CommandLine) -> Option<Self> {
        let mut commands = diagnoses
            .iter()
            .filter_map(|it| it.command.as_ref())
            .peekable();
        commands.peek()?;
        let mut values: IndexMap<_, IndexSet<_>> = IndexMap::new();
        for (name, value) in commands.flatten() {
            values.entry(*name).or_default().extend(value.split(','));
        }
        let mut notes = Vec::from_iter(
            values
                .contains_key("kubernetesVersion")
                .then_some(VERSION_NOTE),
        );
        notes.extend(user.paths.is_none().then_some(PATH_NOTE));
        let overrides = values.into_iter().map(|(name, values)| {
            let value = match name {
                // The dry run used a version that fits the error, but only the user knows the real one.
                "kubernetesVersion" => "YOUR_VERSION".to_owned(),
                "owners" => values.iter().join(","),
                "fixedIds" if values.contains("remove") => "remove".to_owned(),
                _ => values[0].to_owned(),
            };
            (name, value)
        });
        let command = user.settings.command_with("fix", &overrides.collect_vec());
        Some(Self {
            line: format!("{command} {}", user.paths.as_deref().unwrap_or("PATH")),
            notes: notes.into_iter().map(str::to_owned).collect(),
        })
    }

    fn with_notes(&self, line: String) -> Vec<String> {
        [line].into_iter().chain(self.notes.clone()).collect()
    }
}

fn with_command(diagnoses: &[Diagnosis]) -> usize {
    diagnoses.iter().filter(|it| it.command.is_some()).count()
}

pub fn json(diagnoses: &[Diagnosis], command_line: &CommandLine) -> String {
    let command = FixCommand::new(diagnoses, command_line);
    // The command grows with the diagnoses, so very many of them cannot each repeat it.
    let to_run = match &command {
        Some(it) if with_command(diagnoses) <= MOST_LISTED => {
            it.with_notes(format!("Run `{}`.", it.line))
        }
        Some(it) => it.with_notes("Run the `command` of this report.".to_owned()),
        None => Vec::new(),
    };
    let entries = diagnoses.iter().map(|diagnosis| {
        let mut message = vec![diagnosis.cause.clone()];
        if !diagnosis.objects.is_empty() {
            let names = diagnosis.objects.iter().map(|[name, ..]| name).unique();
            message.push(format!("The error applies to {}.", join_truncated(names)));
        }
        message.extend(fix_lines(diagnosis, &to_run));
        json!({
            "rule": diagnosis.rule,
            "verdict": diagnosis.verdict,
            "owners": diagnosis.owners,
            "rbacRules": diagnosis.rbac_rules,
            "message": message.join(" "),
        })
    });
    let (entries, command) = (entries.collect_vec(), command.map(|it| it.line));
    let report = json!({ "version": 1, "diagnoses": entries, "command": command });
    format!("{report:#}\n")
}

pub fn text(diagnoses: &[Diagnosis], command_line: &CommandLine) -> String {
    // A version that Helm stored, or that an operator asks for, has a cause and a fix of its own.
    let mut removed_apis: IndexMap<_, Vec<_>> = IndexMap::new();
    for diagnosis in diagnoses.iter().filter(|it| it.removed_api.is_some()) {
        let is_elsewhere = diagnosis.verdict == Verdict::FixByHand && diagnosis.objects.is_empty();
        let cause = is_elsewhere.then_some(&diagnosis.advice);
        removed_apis.entry(cause).or_default().push(diagnosis);
    }
    let removed_apis = removed_apis.values();
    let mut merged = removed_apis
        .filter_map(|it| merge_removed_apis(it))
        .collect_vec();
    merged.extend(merge_objects(
        diagnoses.iter().filter(|it| it.removed_api.is_none()),
    ));
    merged.sort_by_key(|it| it.verdict == Verdict::Undecided);

    let command = FixCommand::new(diagnoses, command_line);
    let mut to_run = command
        .map(|it| it.with_notes(it.line.clone()))
        .unwrap_or_default();
    let mut last_paragraph = None;
    if let shared @ 2.. = with_command(&merged) {
        let title = format!("One command makes the repairs for {shared} of these errors:");
        let indented = to_run.iter().map(|it| format!("{:7}{it}", ""));
        last_paragraph = Some([title].into_iter().chain(indented).collect());
        to_run = vec!["Run the command at the end.".to_owned()];
    }
    let paragraphs = merged
        .iter()
        .map(|it| paragraph(it, &to_run))
        .chain(last_paragraph);
    let as_text = |lines: Vec<String>| lines.iter().map(|it| printable(it) + "\n").join("");
    paragraphs.map(as_text).join("\n")
}

fn paragraph(diagnosis: &Diagnosis, to_run: &[String]) -> Vec<String> {
    let title = format!("{}[{}]", diagnosis.verdict, diagnosis.rule);
    let mut lines = vec![title, format!("Cause: {}", diagnosis.cause)];
    let widest = |column: usize| diagnosis.objects.iter().map(|it| it[column].len()).max();
    let [names, versions] = [0, 1].map(|it| widest(it).unwrap_or(0).min(MAX_COLUMN_WIDTH));
    for [name, version, position] in &diagnosis.objects {
        let row = format!("{name:names$}   {version:versions$}   {position}");
        lines.push(format!("         {row}"));
    }
    for (index, line) in fix_lines(diagnosis, to_run).iter().enumerate() {
        lines.push(format!("{:7}{line}", if index == 0 { "Fix:" } else { "" }));
    }
    lines
}

/// What to do. `to_run` are the lines that give the command, for a diagnosis that has one.
fn fix_lines(diagnosis: &Diagnosis, to_run: &[String]) -> Vec<String> {
    let mut lines = diagnosis.advice.clone();
    lines.extend(diagnosis.rbac_rules.iter().map(ToString::to_string));
    if diagnosis.command.is_some() {
        lines.extend_from_slice(to_run);
    }
    lines.extend_from_slice(&diagnosis.hints);
    lines
}

/// Joins the diagnoses that differ only in their objects, and in the settings that those need.
fn merge_objects<'d>(diagnoses: impl Iterator<Item = &'d Diagnosis>) -> Vec<Diagnosis> {
    let mut objects: IndexMap<_, IndexSet<_>> = IndexMap::new();
    for diagnosis in diagnoses {
        let mut rest = diagnosis.clone();
        rest.command = rest.command.and(Some(Vec::new()));
        let own = std::mem::take(&mut rest.objects);
        objects.entry(rest).or_default().extend(own);
    }
    let complete = |(rest, objects)| Diagnosis {
        objects: Vec::from_iter::<IndexSet<_>>(objects),
        ..rest
    };
    objects.into_iter().map(complete).collect()
}

/// Joins the diagnoses of removed API versions. A cluster has one version, so one command fixes all.
fn merge_removed_apis(diagnoses: &[&Diagnosis]) -> Option<Diagnosis> {
    let mut merged = Diagnosis::default();
    let (mut api_versions, mut oldest_cluster) = (HashSet::new(), None);
    for diagnosis in diagnoses {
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
        merged.command = merged.command.or(diagnosis.command.clone());
    }
    merged.objects = merged.objects.into_iter().unique().collect();
    merged.advice = merged.advice.into_iter().unique().collect();
    let oldest = oldest_cluster?;
    let what = count(api_versions.len(), "API version");
    merged.cause = format!("Your cluster (Kubernetes {oldest} or later) no longer serves {what}.");
    Some(merged)
}
