//! Renders the Helm charts for `--render all`.

use std::path::Path;

use anyhow::{Context, Result};

use super::deployers::{Deployer, Target};
use super::roots::KustomizeRoot;
use crate::blocker::PatchCommand;
use crate::cli::inputs::Inputs;
use crate::cli::skipped_files::helm_template;
use crate::render::{Chart, in_parallel, with_relative_paths};
use crate::settings::Settings;
use crate::source::{Rendered, Root};
use crate::text::shell_path;

pub(super) struct ChartRoot {
    pub root: Root,
    pub chart: Chart,
    pub build: Rendered,
}

/// Renders each release, and each chart among the paths that nothing else installs.
pub(super) fn render_all(
    deployers: &[Deployer],
    kustomizations: &[KustomizeRoot],
    inputs: &Inputs,
    settings: &Settings,
    shows_progress: bool,
) -> Result<Vec<ChartRoot>> {
    let version = settings.cluster.version.map(|it| it.to_string());
    let mut jobs = Vec::new();
    for deployer in deployers.iter().filter(|it| !it.is_skipped) {
        for target in &deployer.targets {
            if let Target::Chart(Ok(chart)) = target {
                let job = (
                    deployer.name.clone(),
                    release_patch_command(deployer),
                    Chart::clone(chart),
                );
                jobs.extend((!jobs.contains(&job)).then_some(job));
            }
        }
    }
    // A chart's own values may be incomplete, as those who install it supply the rest.
    for folder in inputs.skipped.charts.keys() {
        let installed = jobs.iter().map(|(.., chart)| chart);
        if !is_rendered(folder, installed, kustomizations) {
            let name = inputs.name(folder);
            let command = PatchCommand {
                piped_from: Some(helm_template(&name, settings)),
                arguments: "--for flux-helmrelease".to_owned(),
            };
            jobs.push((name, Some(command), Chart::local(folder)));
        }
    }

    let builds = in_parallel(
        "Rendering charts",
        shows_progress,
        &jobs,
        |(name, _, chart)| {
            let build = chart.render(version.as_deref(), settings.cluster.is_openshift());
            build
                .map_err(|it| with_relative_paths(&it))
                .with_context(|| format!("cannot render {name}"))
        },
    );
    let roots = jobs
        .into_iter()
        .zip(builds)
        .map(|((name, patch_command, chart), build)| {
            let root = Root {
                name,
                folder: None,
                deployed_by: None,
                patch_command,
                is_named: true,
                is_built: true,
            };
            Ok(ChartRoot {
                root,
                chart,
                build: build?,
            })
        });
    roots.collect()
}

/// `None` for an Application, since Argo CD applies no patches to a chart.
fn release_patch_command(deployer: &Deployer) -> Option<PatchCommand> {
    let (object, file) = (
        deployer.location.object.as_ref()?,
        deployer.location.file.as_ref()?,
    );
    (object.gvk.kind == "HelmRelease").then(|| PatchCommand {
        piped_from: Some("helm template RELEASE CHART --values VALUES".to_owned()),
        arguments: format!("--into {}", shell_path(file)),
    })
}

/// Whether the chart in `folder` is one of `charts`, a subchart of one, or part of a kustomize build.
pub(super) fn is_rendered<'c>(
    folder: &Path,
    charts: impl Iterator<Item = &'c Chart>,
    kustomizations: &[KustomizeRoot],
) -> bool {
    let mut folders = charts.filter_map(Chart::local_folder);
    let mut built = kustomizations.iter().filter(|it| it.build.is_ok());
    folders.any(|it| folder == it || folder.starts_with(it.join("charts")))
        || built.any(|it| it.reads.may_read(&folder.join("Chart.yaml")))
}
