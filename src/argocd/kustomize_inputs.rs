//! Renders a kustomization.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::glob;
use super::go_yaml::for_each_document;
use super::render_inputs::RenderInputs;
use super::repository::Repository;
use crate::kustomize::config::{items, strings, texts, values};
use crate::kustomize::{KUSTOMIZATION_NAMES, RESOURCE_KEYS, is_inline};
use crate::system::io::{self, error_at};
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
        let (name, found, from) = if let Some(kustomization) = kustomization_in(path) {
            let file = path.join(kustomization);
            let name = self.repository.display_name(&file);
            let found = References::of_kustomization(&name, &io::read_file(&file)?)?;
            (name, found, path)
        } else if let Some(user) = config_user.as_ref().filter(|_| path.is_file()) {
            let name = self.repository.display_name(path);
            let found = References::of_configs(&name, &io::read_file(path)?)?;
            (name, found, user)
        } else {
            return Ok(());
        };
        self.add_references(&found, from, config_user.as_deref())
            .with_context(|| printable(&name))
    }

    fn add_references(
        &mut self,
        found: &References,
        from: &Path,
        config_user: Option<&Path>,
    ) -> Result<()> {
        for resource in &found.resources {
            self.add_entry(from, resource, config_user)?;
        }
        for config in &found.configs {
            self.add_entry(from, config, Some(from))?;
        }
        for chart in &found.charts {
            self.inputs.add(from, chart)?;
            self.has_charts = true;
        }
        Ok(())
    }
}

/// Paths from the kustomization's folder, which may lead anywhere, or be URLs.
#[derive(Debug, Default)]
struct References {
    /// Resources and components.
    resources: Vec<String>,
    /// What holds the configs of generators, transformers and validators.
    configs: Vec<String>,
    /// Where each chart is, or is pulled to.
    charts: Vec<String>,
}

impl References {
    /// `file` is what messages call it.
    fn of_kustomization(file: &str, bytes: &[u8]) -> Result<Self> {
        let mut found = Self::default();
        for_each_document(file, bytes, |root| {
            let resources = strings(root, &RESOURCE_KEYS);
            found.resources.extend(resources.map(str::to_owned));
            for entry in strings(root, &["generators", "transformers", "validators"]) {
                if is_inline(entry) {
                    let inline = Self::of_configs(file, entry.as_bytes())?;
                    found.charts.extend(inline.charts);
                }
                found.configs.push(entry.to_owned());
            }
            let globals: Vec<_> = values(root, "helmGlobals").collect();
            for chart in items(root, "helmCharts") {
                found.add_chart(file, chart, &globals)?;
            }
            for chart in items(root, "helmChartInflationGenerator") {
                found.add_chart(file, chart, &[chart])?;
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Those of a file of generator configs, from the folder of the kustomization that uses them.
    fn of_configs(file: &str, bytes: &[u8]) -> Result<Self> {
        let mut found = Self::default();
        for_each_document(file, bytes, |root| {
            for config in root.get("items").items().chain([root]) {
                if config.get("kind").as_str() == Some("HelmChartInflationGenerator") {
                    found.add_chart(file, config, &[config])?;
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn add_chart(&mut self, file: &str, chart: Node, globals: &[Node]) -> Result<()> {
        if !texts(globals, &["configHome", "helmHome"]).is_empty() {
            let problem = "`configHome` or `helmHome` would let Helm load plugins from there; \
                           remove it, as Helm gets a temporary home";
            return Err(error_at(file, problem));
        }
        let operands = texts(&[chart], &["name", "chartName", "releaseName"]);
        if let Some(name) = operands.iter().find(|it| it.starts_with('-')) {
            let problem = format!("Helm would take the name {name:?} for a flag; change it");
            return Err(error_at(file, &problem));
        }

        let mut homes = texts(globals, &["chartHome"]);
        if homes.is_empty() {
            homes.push("charts");
        }
        let versions = texts(&[chart], &["version", "chartVersion"]);
        for name in texts(&[chart], &["name", "chartName"]) {
            for home in &homes {
                self.charts.push(format!("{home}/{name}"));
                let pulled = versions
                    .iter()
                    .map(|it| format!("{home}/{name}-{it}/{name}"));
                self.charts.extend(pulled);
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
