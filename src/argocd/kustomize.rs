//! Renders an Argo CD Application's kustomization with the commands that Argo CD would run.
//!
//! The `kustomize` parameter's options edit the kustomization, so they are applied to a temporary
//! copy.

use std::fs;

use anyhow::{Context, Result};
use serde_json::json;

use super::application::RenderRequest;
use super::block;
use crate::render::argocd_options::{KustomizeBlock, edit};
use crate::render::kustomization_file::KustomizationFile;
use crate::render::kustomize_inputs::{KustomizeInputScan, kustomization_in};
use crate::render::workspace::{Invocation, Tool, Workspace};
use crate::source::InputFile;
use crate::system::io::error_at;

const COMPONENTS: &str = "parameter kustomize: components";

/// Returns the output of `kustomize build`.
pub fn render(block: &KustomizeBlock, request: &RenderRequest) -> Result<InputFile> {
    let repository = &request.repository;
    let name = kustomization_in(&repository.folder).context(
        "parameter kustomize is set, but the Application's folder has no kustomization. Remove \
         the parameter, or correct `spec.source.path`.",
    )?;
    let edits = block.edits(|text| request.application.variables.expand(text))?;
    let mut scan = KustomizeInputScan::new(repository)?;
    let mut components = Vec::new();
    for component in &block.components {
        let exists = scan.add_component(component).context(COMPONENTS)?;
        if !exists {
            if block.ignore_missing_components {
                continue;
            }
            scan.add_components_matching(component)
                .context(COMPONENTS)?;
        }
        components.push(component.clone());
    }
    scan.finish()?;
    let build = build_command(block, request, scan.has_charts)?;

    let workspace = Workspace::new()?;
    block::require_version(&workspace, Tool::Kustomize, &block.version)?;
    let add_components = edit(["add", "component"], &[], components);
    // No copy is needed if nothing is written. kustomize pulls `helmCharts` into the folder of the
    // kustomization that lists them.
    if edits.is_empty() && block.patches.is_empty() && add_components.is_none() && !scan.has_charts
    {
        return workspace.run(&build, &repository.folder);
    }
    let copy = workspace.copy(&scan.inputs)?;
    for command in &edits {
        workspace.run(command, &copy)?;
    }
    if !block.patches.is_empty() {
        let file = copy.join(name);
        let mut kustomization = KustomizationFile::read(&file, name)?;
        let Ok(patches) = kustomization.list("patches") else {
            return Err(error_at(
                name,
                "`patches` is not a list, so the Application's patches cannot be added. Write \
                 `patches` as a list.",
            ));
        };
        patches.extend(block.patches.iter().map(|it| json!(it)));
        fs::write(file, kustomization.to_yaml())
            .with_context(|| format!("cannot add the patches to {name}"))?;
    }
    if let Some(command) = &add_components {
        workspace.run(command, &copy)?;
    }
    workspace.run(&build, &copy)
}

/// The `kustomize build` command, with the features that the administrator has turned on.
fn build_command(
    block: &KustomizeBlock,
    request: &RenderRequest,
    has_charts: bool,
) -> Result<Invocation> {
    let admin_flags = request.admin_flags;
    let mut words = vec!["build".to_owned()];
    let mut remedy = "If the build needs a kustomize plugin, ask the sidecar's administrator \
                          to add --enable-exec. krm-mend itself need not be listed as a \
                          transformer.";
    if has_charts && !admin_flags.enable_helm {
        remedy = "`helmCharts` are not rendered unless the sidecar's administrator adds \
                      --enable-helm.";
    }
    if admin_flags.enable_exec {
        words.extend(["--enable-alpha-plugins".into(), "--enable-exec".into()]);
        remedy = "If the build needs a kustomize plugin, put the program on the sidecar's \
                      PATH: Argo CD removes the executable bit from a repository's files.";
    }
    let (version, apis) = (&block.kube_version, &block.api_versions);
    let cluster = &request.application.cluster;
    let for_helm = cluster.helm_flags("--helm-", "kustomize", version, apis)?;
    // Turning on plugins also turns on `helmCharts`, which would otherwise be rendered without
    // the destination cluster's version and APIs.
    if admin_flags.enable_helm || (admin_flags.enable_exec && has_charts) {
        words.push("--enable-helm".to_owned());
        words.extend(for_helm);
    }
    Ok(Tool::Kustomize.invoke(words, ["."], remedy))
}
