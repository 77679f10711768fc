//! Renders a chart.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};

use super::footprint::Footprint;
use super::glob;
use super::repository::{Absence, Repository};
use super::workspace::Workspace;
use crate::argocd::dependencies::{self, Dependency};
use crate::argocd::helm::{Address, HelmBlock, ValueSources};
use crate::argocd::{AdminFlags, Application, Tool};
use crate::source::InputFile;
use crate::text::printable;

pub fn render(
    block: &HelmBlock,
    application: &Application,
    repository: &Repository,
    allowed: AdminFlags,
) -> Result<InputFile> {
    let addresses = block.value_files(application, allowed)?;
    let mut values = value_files(&addresses, block.ignore_missing_value_files, repository)
        .context("parameter helm: valueFiles")?;
    for name in &application.helm.files {
        let path = repository.file(name).context("parameter helmValuesFiles")?;
        values.push(word(path)?);
    }
    let mut parameters = IndexMap::new();
    for (name, address) in block.file_parameters(application, allowed)? {
        let file = locate(&address, repository).context("parameter helm: fileParameters")?;
        parameters.insert(name, file);
    }

    let workspace = Workspace::new()?;
    for (name, yaml) in [
        ("helm.values", block.inline_values().as_ref()),
        ("helmValues", application.helm.inline.as_ref()),
    ] {
        if let Some(yaml) = yaml {
            values.push(word(workspace.save(name, yaml)?)?);
        }
    }
    let template = block.template(application, &ValueSources { values, parameters })?;
    // Helm reads every file of a chart through any link, and a template may print it.
    let mut footprint = Footprint::new(repository)?;
    workspace.require_version(Tool::Helm, &block.version)?;

    let attempt = workspace.attempt(&template, &repository.folder)?;
    let Some(missing) = attempt.complaint().and_then(dependencies::missing) else {
        return attempt.conclude();
    };
    let dependencies = listed_dependencies(repository, &mut footprint)?;
    let steps = dependencies::build(&dependencies, &missing, allowed)?;
    let copy = workspace.check_out(&footprint)?;
    for step in &steps {
        workspace.run(step, &copy)?;
    }
    workspace.run(&template, &copy)
}

/// A file that is named outright keeps that place, and one that is repeated keeps its first.
fn value_files(
    addresses: &[Address],
    may_be_missing: bool,
    repository: &Repository,
) -> Result<Vec<String>> {
    let (mut files, mut named) = (Vec::new(), HashSet::new());
    for address in addresses {
        match address {
            Address::Path(pattern) if glob::is_glob(pattern) => {
                let matches = glob::expand(repository, &repository.relative(pattern))?;
                ensure!(
                    may_be_missing || !matches.is_empty(),
                    "{} matches no file; correct it, or set `ignoreMissingValueFiles`",
                    printable(pattern)
                );
                for path in matches {
                    files.push((word(path)?, false));
                }
            }
            Address::Path(path)
                if may_be_missing && repository.find(path) == Err(Absence::Missing) => {}
            _ => {
                let file = locate(address, repository)?;
                named.insert(file.clone());
                files.push((file, true));
            }
        }
    }
    files.retain(|(file, is_named)| *is_named || !named.contains(file));
    let files: IndexSet<_> = files.into_iter().map(|(file, _)| file).collect();
    Ok(files.into_iter().collect())
}

fn locate(address: &Address, repository: &Repository) -> Result<String> {
    match address {
        Address::Path(path) => word(repository.file(path)?),
        Address::Url(url) => Ok(url.clone()),
    }
}

fn word(path: PathBuf) -> Result<String> {
    let text = path.into_os_string().into_string().ok();
    text.context("a values file's path is not UTF-8; rename it")
}

/// Adds the folders of the local ones to `footprint`.
fn listed_dependencies(
    repository: &Repository,
    footprint: &mut Footprint,
) -> Result<Vec<Dependency>> {
    let mut listed = Vec::new();
    for list in dependencies::LISTS {
        if repository.has_file(list) {
            listed.extend(Dependency::all_in(list, &repository.read(list)?)?);
        }
    }
    for dependency in &listed {
        if let Some(folder) = dependency.folder() {
            footprint
                .add(&repository.folder, folder)
                .with_context(|| printable(&dependency.place()))?;
        }
    }
    Ok(listed)
}
