//! Renders a kustomization.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::footprint::Footprint;
use super::glob;
use super::repository::Repository;
use super::workspace::Workspace;
use crate::argocd::kustomize::{self, KustomizeBlock};
use crate::argocd::references::{self, References};
use crate::argocd::{AdminFlags, Application, Tool};
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::source::InputFile;
use crate::system::io;
use crate::text::printable;

pub fn render(
    block: &KustomizeBlock,
    application: &Application,
    repository: &Repository,
    allowed: AdminFlags,
) -> Result<InputFile> {
    let name = kustomization_in(&repository.folder).context(
        "parameter kustomize: the folder has no kustomization; remove the parameter, or change \
         the Application's path",
    )?;
    let edits = block.edits(application)?;
    let mut survey = Survey::new(repository)?;
    let components = survey
        .components(block)
        .context("parameter kustomize: components")?;
    survey.finish()?;
    let build = block.build(application, allowed, survey.has_charts)?;

    let workspace = Workspace::new()?;
    workspace.require_version(Tool::Kustomize, &block.version)?;
    let last_edit = kustomize::add_components(components);
    // kustomize pulls a chart into the folder that lists it.
    if edits.is_empty() && block.patches.is_empty() && last_edit.is_none() && !survey.has_charts {
        return workspace.run(&build, &repository.folder);
    }
    let copy = workspace.check_out(&survey.footprint)?;
    for edit in &edits {
        workspace.run(edit, &copy)?;
    }
    if !block.patches.is_empty() {
        let file = copy.join(name);
        let patched = block.patched(name, &io::read_file(&file)?)?;
        fs::write(file, patched).with_context(|| format!("cannot add the patches to {name}"))?;
    }
    if let Some(edit) = &last_edit {
        workspace.run(edit, &copy)?;
    }
    workspace.run(&build, &copy)
}

fn kustomization_in(folder: &Path) -> Option<&'static str> {
    let mut names = KUSTOMIZATION_NAMES.into_iter();
    names.find(|name| folder.join(name).is_file())
}

/// Follows a kustomization to all that it builds on, before kustomize does.
struct Survey<'a> {
    repository: &'a Repository,
    footprint: Footprint<'a>,
    pending: Vec<Stop>,
    has_charts: bool,
}

/// A folder or a file that is yet to be read, by its real path.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Stop {
    path: PathBuf,
    /// If it gives the configs of generators: the folder that uses them, where their paths start.
    configures: Option<PathBuf>,
}

impl<'a> Survey<'a> {
    fn new(repository: &'a Repository) -> Result<Self> {
        let start = Stop {
            path: repository.folder.clone(),
            configures: None,
        };
        Ok(Self {
            repository,
            footprint: Footprint::new(repository)?,
            pending: vec![start],
            has_charts: false,
        })
    }

    /// Gives those of the block's components that are to be added.
    fn components(&mut self, block: &KustomizeBlock) -> Result<Vec<String>> {
        let folder = &self.repository.folder;
        let mut components = Vec::new();
        for component in &block.components {
            let exists = self.reach(folder, component, None)?;
            if block.ignore_missing_components && !exists {
                continue;
            }
            if !exists && glob::is_glob(component) && !component.contains("://") {
                for path in glob::expand(self.repository, Path::new(component))? {
                    self.reach(folder, &self.repository.name(&path), None)?;
                }
            }
            components.push(component.clone());
        }
        Ok(components)
    }

    /// Says whether the entry is in the repository.
    fn reach(&mut self, from: &Path, entry: &str, configures: Option<&Path>) -> Result<bool> {
        ensure!(
            !references::is_local_clone(entry),
            "{} leads out of the repository; give a relative path, or a remote URL",
            printable(entry)
        );
        let Some(path) = self.footprint.add(from, entry)? else {
            return Ok(false);
        };
        let configures = configures.map(Path::to_owned);
        self.pending.push(Stop { path, configures });
        Ok(true)
    }

    fn finish(&mut self) -> Result<()> {
        let mut seen = HashSet::new();
        while let Some(stop) = self.pending.pop() {
            if seen.insert(stop.clone()) {
                self.read(&stop)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, Stop { path, configures }: &Stop) -> Result<()> {
        let (name, found, from) = if let Some(kustomization) = kustomization_in(path) {
            let file = path.join(kustomization);
            let name = self.repository.name(&file);
            let found = References::of_kustomization(&name, &io::read_file(&file)?)?;
            (name, found, path)
        } else if let Some(user) = configures.as_ref().filter(|_| path.is_file()) {
            let name = self.repository.name(path);
            let found = References::of_configs(&name, &io::read_file(path)?)?;
            (name, found, user)
        } else {
            return Ok(());
        };
        self.follow(&found, from, configures.as_deref())
            .with_context(|| printable(&name))
    }

    fn follow(&mut self, found: &References, from: &Path, configures: Option<&Path>) -> Result<()> {
        for part in &found.parts {
            self.reach(from, part, configures)?;
        }
        for config in &found.configs {
            self.reach(from, config, Some(from))?;
        }
        for chart in &found.charts {
            self.footprint.add(from, chart)?;
            self.has_charts = true;
        }
        Ok(())
    }
}
