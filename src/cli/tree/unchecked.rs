//! Reports what is deployed and was neither built nor read, and the roots that were not built.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;

use super::deployers::{Deployer, Target};
use super::roots::{KustomizeRoot, NotBuilt};
use crate::cli::args::Render;
use crate::cli::inputs::Inputs;
use crate::engine::{finding_on_file, input_code};
use crate::finding::{Finding, Severity};
use crate::render::Unavailable;
use crate::render::kustomize_inputs::kustomization_in;
use crate::rules::Defect;
use crate::settings::Settings;
use crate::text::{join_truncated, shell_path};

const WITHOUT_BUILD: &str =
    "The files were checked as they are written, and no edit to them is proved.";

pub(super) fn roots(roots: &[KustomizeRoot], inputs: &Inputs, settings: &Settings) -> Vec<Finding> {
    let mut found: Vec<(Defect, Option<String>)> = Vec::new();
    let lacking = roots
        .iter()
        .filter(|it| matches!(it.build, Err(NotBuilt::NoKustomize)));
    let names = join_truncated(lacking.map(|it| format!("`{}`", it.root.name)));
    if !names.is_empty() {
        let problem = format!("Neither kustomize nor kubectl is on PATH to build {names}.");
        let defect = not_built(problem).help("Install one of them, or add `--render none`.");
        found.push((defect, None));
    }

    let mut reported = HashSet::new();
    for KustomizeRoot {
        root,
        job,
        reads,
        build,
    } in roots
    {
        let Err(why) = build else { continue };
        let file = match &root.deployed_by {
            Some(object) => inputs.name(Path::new(&object.path)),
            None => inputs.name(
                &job.folder
                    .join(kustomization_in(&job.folder).unwrap_or_default()),
            ),
        };
        let reason = match why {
            NotBuilt::Failed(error) => Some(format!(
                "The build fails: {}.",
                format!("{error:#}").trim_end_matches('.')
            )),
            NotBuilt::Unavailable => reads
                .unavailable
                .first()
                .map(|(_, entry, why)| unavailable(entry, *why)),
            NotBuilt::NotAsked | NotBuilt::NoKustomize => None,
        };
        if let Some(reason) = reason {
            let defect = not_built("A kustomization was not built.".to_owned()).detail(reason);
            found.push((defect, Some(file.clone())));
        }
        if !root.is_named {
            continue;
        }

        let unread = reads
            .resources
            .iter()
            .filter(|it| !inputs.is_read_or_excluded(it));
        let unread = join_truncated(unread.map(|it| inputs.name(it)));
        if !unread.is_empty() {
            let help = match root.deployed_by {
                Some(_) => "Name those files too.".to_owned(),
                None => format!(
                    "Run `kustomize build {} | {}`.",
                    shell_path(&root.name),
                    settings.command("check")
                ),
            };
            let defect = not_read().detail(format!(
                "`{}` is built from {unread}, outside the files that were read.",
                root.name
            ));
            found.push((defect.help(help), Some(file)));
        }
        for listed @ (file, entry, why) in &reads.unavailable {
            let help = match why {
                Unavailable::Remote | Unavailable::HelmChart => render_all(inputs, settings),
                Unavailable::Missing => "Correct the entry, or create the file first.".to_owned(),
                // A plugin may add any object, but most only transform the ones that were read.
                Unavailable::Plugin => continue,
            };
            if reported.insert(listed) {
                found.push((
                    not_read().detail(unavailable(entry, *why)).help(help),
                    Some(inputs.name(file)),
                ));
            }
        }
    }
    let findings = found
        .into_iter()
        .map(|(defect, file)| finding_on_file(defect, file.as_deref(), settings));
    findings.flatten().collect()
}

pub(super) fn deployers(
    deployers: &[Deployer],
    render: Render,
    inputs: &Inputs,
    settings: &Settings,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for deployer in deployers.iter().filter(|it| !it.is_skipped) {
        let chart = || {
            Defect::new(
                input_code::CHART_NOT_RENDERED,
                "A release was not checked, because its Helm chart was not rendered.",
            )
        };
        for target in &deployer.targets {
            let defect = match target {
                Target::Chart(Err(reason)) if render == Render::All => chart().detail(reason),
                Target::Chart(_) if render != Render::All => {
                    chart().help(render_all(inputs, settings))
                }
                Target::Elsewhere(path) => not_read()
                    .detail(format!("The path {path} was not found in this repository."))
                    .help("Run krm-mend at the top of the repository that has the path."),
                Target::Directory(folder) if !inputs.is_in_named_folder(folder) => not_read()
                    .detail(format!(
                        "The folder {} is outside the named paths.",
                        inputs.name(folder)
                    ))
                    .help(format!(
                        "Run `{} {}`.",
                        settings.command("check"),
                        shell_path(&inputs.name(folder))
                    )),
                _ => continue,
            };
            if let Some(mut finding) = finding_on_file(defect, None, settings) {
                finding.location = Some(deployer.location.clone());
                findings.push(finding);
            }
        }
    }
    // A release in a base is in the build of each overlay.
    findings
        .into_iter()
        .unique_by(ToString::to_string)
        .collect()
}

fn not_built<'a>(problem: String) -> Defect<'a> {
    Defect::new(input_code::NOT_BUILT, problem)
        .severity(Severity::Info)
        .consequence(WITHOUT_BUILD)
}

fn not_read<'a>() -> Defect<'a> {
    Defect::new(
        input_code::RESOURCE_NOT_READ,
        "Something that is deployed was not read, and so was not checked.",
    )
}

fn unavailable(entry: &str, why: Unavailable) -> String {
    match why {
        Unavailable::Remote => format!("The entry {entry} needs the network."),
        Unavailable::HelmChart => format!("The chart {entry} needs Helm."),
        Unavailable::Missing => format!("The entry {entry} is neither a file nor a kustomization."),
        Unavailable::Plugin => format!("The entry {entry} needs a plugin, and krm-mend runs none."),
    }
}

fn render_all(inputs: &Inputs, settings: &Settings) -> String {
    let command = format!(
        "{} --render all {}",
        settings.command("check"),
        inputs.arguments
    );
    format!("Run `{}`.", command.trim_end())
}
