//! Finds every folder and file that `kustomize build` will read, before kustomize runs.
//!
//! kustomize keeps a kustomization's own files inside its folder, but follows a base, component or
//! chart to anywhere on the disk, as in `resources: [../../other-team]`. This scan follows the same
//! entries first. It refuses any that leave the repository, and records the rest in
//! [`RenderInputs`] so that they can be copied.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::iproduct;

use super::glob;
use super::go_yaml::for_each_document;
use crate::kustomize::config::{items, strings, texts, values};
use crate::kustomize::{KUSTOMIZATION_NAMES, RESOURCE_KEYS, is_inline};
use crate::render::render_inputs::RenderInputs;
use crate::render::repository::Repository;
use crate::system::io;
use crate::text::printable;
use crate::yaml::Node;

/// The name of the kustomization file in `folder`, if there is one.
pub fn kustomization_in(folder: &Path) -> Option<&'static str> {
    let mut names = KUSTOMIZATION_NAMES.into_iter();
    names.find(|name| folder.join(name).is_file())
}

pub fn is_kustomization(file: &Path) -> bool {
    KUSTOMIZATION_NAMES.iter().any(|name| file.ends_with(name))
}

/// A scan that starts at [`Repository::folder`]. Its public fields are complete after `finish`.
pub struct KustomizeInputScan<'a> {
    repository: &'a Repository,
    pub inputs: RenderInputs<'a>,
    pending: Vec<PendingPath>,
    /// Whether any kustomization or generator renders a Helm chart.
    pub has_charts: bool,
}

/// The canonical path of a folder or file that has been found but not yet read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PendingPath {
    path: PathBuf,
    /// Set if `path` was reached through `generators`, `transformers` or `validators`: the folder
    /// of the kustomization with that entry. A generator's `chartHome` is relative to that folder.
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

    /// Adds a component that the kustomization does not list yet. Returns whether it exists
    /// locally.
    pub fn add_component(&mut self, component: &str) -> Result<bool> {
        self.add_entry(&self.repository.folder, component, None)
    }

    /// Adds the matches of `pattern` if it is a glob, which `kustomize edit add component` expands.
    pub fn add_components_matching(&mut self, pattern: &str) -> Result<()> {
        if glob::is_glob(pattern) && !pattern.contains("://") {
            for path in glob::expand(self.repository, Path::new(pattern))? {
                self.add_component(&self.repository.display_name(&path))?;
            }
        }
        Ok(())
    }

    /// Queues an entry of the kustomization in the folder `from`. Returns false if nothing is at
    /// that path, as for a remote base.
    fn add_entry(&mut self, from: &Path, entry: &str, config_user: Option<&Path>) -> Result<bool> {
        ensure!(
            !is_local_clone(entry),
            "{} leads out of the repository, because kustomize would clone a file:// URL from the \
             local disk. Use a relative path or a remote URL.",
            printable(entry)
        );
        let Some(path) = self.inputs.add(from, entry)? else {
            return Ok(false);
        };
        let config_user = config_user.map(Path::to_owned);
        self.pending.push(PendingPath { path, config_user });
        Ok(true)
    }

    /// Reads all queued paths, and all that they refer to.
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

    /// Adds the chart of each `HelmChartInflationGenerator` in a config or a list of configs.
    fn add_generator_charts(&mut self, document: Node, folder: &Path) -> Result<()> {
        for config in document.get("items").items().chain([document]) {
            if config.get("kind").as_str() == Some("HelmChartInflationGenerator") {
                self.add_chart(config, &[config], folder)?;
            }
        }
        Ok(())
    }

    /// Adds the folders where a chart is, or where kustomize will pull it to. `globals` are the
    /// mappings that may set `chartHome`.
    fn add_chart(&mut self, chart: Node, globals: &[Node], folder: &Path) -> Result<()> {
        ensure!(
            texts(globals, &["configHome", "helmHome"]).is_empty(),
            "`configHome` and `helmHome` are not allowed, because Helm would load plugins from \
             that folder. Remove the field; Helm gets a temporary home folder."
        );
        let operands = texts(&[chart], &["name", "chartName", "releaseName"]);
        if let Some(name) = operands.iter().find(|it| it.starts_with('-')) {
            bail!(
                "the chart or release name {name:?} starts with `-`, so Helm would mistake the \
                 name for a flag. Change the name."
            );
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

/// Whether kustomize would `git clone` this entry from the local disk.
fn is_local_clone(entry: &str) -> bool {
    let entry = entry.to_ascii_lowercase();
    entry.trim_start_matches("git::").starts_with("file://")
}
