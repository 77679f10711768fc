//! Renders a kustomization.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::iproduct;

use super::glob;
use super::go_yaml::for_each_document;
use super::render_inputs::RenderInputs;
use super::repository::Repository;
use crate::kustomize::config::{items, strings, texts, values};
use crate::kustomize::{KUSTOMIZATION_NAMES, RESOURCE_KEYS, is_inline};
use crate::system::io;
use crate::text::printable;
use crate::yaml::Node;

pub fn kustomization_in(folder: &Path) -> Option<&'static str> {
    let mut names = KUSTOMIZATION_NAMES.into_iter();
    names.find(|name| folder.join(name).is_file())
}

/// Follows a kustomization to all that it builds on, before kustomize does.
pub struct KustomizeInputScan<'a> {
    repository: &'a Repository,
    pub inputs: RenderInputs<'a>,
    pending: Vec<PendingPath>,
    pub has_charts: bool,
}

/// A folder or a file that is yet to be read, by its real path.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PendingPath {
    path: PathBuf,
    /// If it gives the configs of generators: the folder that uses them, where their paths start.
    config_user: Option<PathBuf>,
}

impl<'a> KustomizeInputScan<'a> {
    pub fn new(repository: &'a Repository) -> Result<Self> {
        let start = PendingPath {
            path: repository.folder.clone(),
            config_user: None,
        };
        Ok(Self {
            repository,
            inputs: RenderInputs::new(repository)?,
            pending: vec![start],
            has_charts: false,
        })
    }

    /// Says whether the component is in the repository.
    pub fn add_component(&mut self, component: &str) -> Result<bool> {
        self.add_entry(&self.repository.folder, component, None)
    }

    /// `kustomize edit add component` expands a glob.
    pub fn add_components_matching(&mut self, pattern: &str) -> Result<()> {
        if glob::is_glob(pattern) && !pattern.contains("://") {
            for path in glob::expand(self.repository, Path::new(pattern))? {
                self.add_component(&self.repository.display_name(&path))?;
            }
        }
        Ok(())
    }

    /// Says whether the entry is in the repository.
    fn add_entry(&mut self, from: &Path, entry: &str, config_user: Option<&Path>) -> Result<bool> {
        ensure!(
            !is_local_clone(entry),
            "{} leads out of the repository; give a relative path, or a remote URL",
            printable(entry)
        );
        let Some(path) = self.inputs.add(from, entry)? else {
            return Ok(false);
        };
        let config_user = config_user.map(Path::to_owned);
        self.pending.push(PendingPath { path, config_user });
        Ok(true)
    }

    pub fn finish(&mut self) -> Result<()> {
        let mut seen = HashSet::new();
        while let Some(pending) = self.pending.pop() {
            if seen.insert(pending.clone()) {
                self.read(&pending)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, PendingPath { path, config_user }: &PendingPath) -> Result<()> {
        let kustomization = kustomization_in(path).map(|name| path.join(name));
        let file = kustomization.as_ref().unwrap_or(path);
        let is_config_file = config_user.is_some() && path.is_file();
        if kustomization.is_none() && !is_config_file {
            return Ok(());
        }
        let name = self.repository.display_name(file);
        for_each_document(&name, &io::read_file(file)?, |root| {
            let added = match config_user.as_deref() {
                Some(user) if is_config_file => self.add_generator_charts(root, user),
                user => self.add_kustomization(root, path, user),
            };
            added.with_context(|| printable(&name))
        })
    }

    fn add_kustomization(&mut self, root: Node, folder: &Path, user: Option<&Path>) -> Result<()> {
        for resource in strings(root, &RESOURCE_KEYS) {
            self.add_entry(folder, resource, user)?;
        }
        for config in strings(root, &["generators", "transformers", "validators"]) {
            if is_inline(config) {
                let add_charts = |inline: Node| self.add_generator_charts(inline, folder);
                for_each_document("inline config", config.as_bytes(), add_charts)?;
            }
            self.add_entry(folder, config, Some(folder))?;
        }
        let globals: Vec<_> = values(root, "helmGlobals").collect();
        for chart in items(root, "helmCharts") {
            self.add_chart(chart, &globals, folder)?;
        }
        for chart in items(root, "helmChartInflationGenerator") {
            self.add_chart(chart, &[chart], folder)?;
        }
        Ok(())
    }

    fn add_generator_charts(&mut self, document: Node, folder: &Path) -> Result<()> {
        for config in document.get("items").items().chain([document]) {
            if config.get("kind").as_str() == Some("HelmChartInflationGenerator") {
                self.add_chart(config, &[config], folder)?;
            }
        }
        Ok(())
    }

    fn add_chart(&mut self, chart: Node, globals: &[Node], folder: &Path) -> Result<()> {
        ensure!(
            texts(globals, &["configHome", "helmHome"]).is_empty(),
            "`configHome` or `helmHome` would let Helm load plugins from there; \
             remove it, as Helm gets a temporary home"
        );
        let operands = texts(&[chart], &["name", "chartName", "releaseName"]);
        if let Some(name) = operands.iter().find(|it| it.starts_with('-')) {
            bail!("Helm would take the name {name:?} for a flag; change it");
        }

        let mut homes = texts(globals, &["chartHome"]);
        if homes.is_empty() {
            homes.push("charts");
        }
        for (name, home) in iproduct!(texts(&[chart], &["name", "chartName"]), homes) {
            self.has_charts = true;
            self.inputs.add(folder, &format!("{home}/{name}"))?;
            for version in texts(&[chart], &["version", "chartVersion"]) {
                let pulled = format!("{home}/{name}-{version}/{name}");
                self.inputs.add(folder, &pulled)?;
            }
        }
        Ok(())
    }
}

/// Whether kustomize would clone this entry from the sidecar's own disk.
fn is_local_clone(entry: &str) -> bool {
    let entry = entry.to_ascii_lowercase();
    entry.trim_start_matches("git::").starts_with("file://")
}
