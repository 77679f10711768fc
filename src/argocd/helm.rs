//! Renders an Argo CD Application's Helm chart with the `helm template` command that Argo CD would
//! run.
//!
//! The options come from the `helm` parameter. For example, `{releaseName: web, skipTests: true}`
//! becomes `helm template --include-crds --skip-tests -- web .`, plus flags for the namespace and
//! the destination cluster.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::Itertools;

use super::application::{Application, RenderRequest};
use super::{block, dependencies, value_files};
use crate::render::dependencies::{missing, read};
use crate::render::helm::{Release, is_value_name, path_argument};
use crate::render::helm_block::{FileParameter, HelmBlock};
use crate::render::render_inputs::RenderInputs;
use crate::render::value_files::{FileAddress, locate_all};
use crate::render::workspace::{Tool, Workspace};
use crate::source::InputFile;

/// Returns the output of `helm template`. Missing dependencies are built in a copy of the chart.
pub fn render(block: &HelmBlock, request: &RenderRequest) -> Result<InputFile> {
    let (application, repository) = (&request.application, &request.repository);
    let parse = |path: &String| value_files::parse("valueFiles", path, request);
    let addresses: Vec<_> = block.value_files.iter().map(parse).try_collect()?;
    let mut values = locate_all(&addresses, block.ignore_missing_value_files, repository)
        .context("parameter helm: valueFiles")?;
    for name in &application.helm_values.files {
        let path = repository.file(name).context("parameter helmValuesFiles")?;
        values.push(path_argument(path)?);
    }
    let mut set_files = IndexMap::new();
    for (name, address) in file_parameters(block, request)? {
        let file = address.locate(repository);
        set_files.insert(name, file.context("parameter helm: fileParameters")?);
    }

    let workspace = Workspace::new()?;
    for (name, yaml) in [
        ("helm.values", &block.inline_values()),
        ("helmValues", &application.helm_values.inline),
    ] {
        if let Some(yaml) = yaml {
            values.push(path_argument(workspace.save(name, yaml)?)?);
        }
    }
    let release = release(block, application)?;
    let (version, apis) = (&block.kube_version, &block.api_versions);
    let cluster_flags = application
        .cluster
        .helm_flags("--", "helm", version, apis)?;
    let template = release.template(cluster_flags, &values, &set_files);
    // Refuses symlinks that leave the repository: Helm follows every symlink in a chart, and a
    // template can print any file that Helm read.
    let mut inputs = RenderInputs::new(repository)?;
    block::require_version(&workspace, Tool::Helm, &block.version)?;

    let output = workspace.output(&template, &repository.folder)?;
    let Some(missing) = output.stderr_if_failed().and_then(missing) else {
        return output.into_stdout();
    };
    let dependencies = read(repository)?;
    for dependency in &dependencies {
        dependency.add_to(&mut inputs, &repository.folder)?;
    }
    let commands = dependencies::build_commands(&dependencies, &missing, request.admin_flags)?;
    let copy = workspace.copy(&inputs)?;
    for command in &commands {
        workspace.run(command, &copy)?;
    }
    workspace.run(&template, &copy)
}

/// The name and the file of each entry in `fileParameters`, for `--set-file`.
fn file_parameters<'a>(
    block: &'a HelmBlock,
    request: &RenderRequest,
) -> Result<Vec<(&'a str, FileAddress)>> {
    const FIELD: &str = "fileParameters";
    let mut files = Vec::new();
    for FileParameter { name, path } in &block.file_parameters {
        if !is_value_name(name) {
            let problem = format!(
                "the name {name:?} contains `=` or `,`, or ends in `\\`, so Helm would misread \
                 `--set-file`. Set the value in `values` instead."
            );
            return Err(block::field_error("helm", FIELD, &problem));
        }
        files.push((name.as_str(), value_files::parse(FIELD, path, request)?));
    }
    Ok(files)
}

fn release(block: &HelmBlock, application: &Application) -> Result<Release> {
    if block.pass_credentials {
        let problem = "Argo CD gives a plugin no Helm credentials. Remove `passCredentials`, and \
                       commit private dependencies in charts/.";
        return Err(block::field_error("helm", "passCredentials", problem));
    }
    let own_name = application.qualified_name().rsplit('_').next();
    block.release(own_name, &application.variables).context(
        "the Helm release has no name. Set `releaseName` in the parameter `helm`, or set the \
         variable ARGOCD_APP_NAME.",
    )
}
