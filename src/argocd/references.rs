//! The folders that a kustomization makes kustomize read. kustomize keeps a kustomization's files
//! inside its own folder, but follows a base or a chart to anywhere.

use super::error::Error;
use super::reading::each_root;
use crate::kustomize::config::{items, strings, texts, values};
use crate::kustomize::{RESOURCE_KEYS, is_inline};
use crate::yaml::Node;

/// Paths from the kustomization's folder, which may lead anywhere, or be URLs.
#[derive(Debug, Default)]
pub struct References {
    /// Resources and components.
    pub parts: Vec<String>,
    /// What holds the configs of generators, transformers and validators.
    pub configs: Vec<String>,
    /// Where each chart is, or is pulled to.
    pub charts: Vec<String>,
}

impl References {
    /// `file` is what messages call it.
    pub fn of_kustomization(file: &str, bytes: &[u8]) -> Result<Self, Error> {
        let mut found = Self::default();
        each_root(file, bytes, |root| {
            found
                .parts
                .extend(strings(root, &RESOURCE_KEYS).map(str::to_owned));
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
    pub fn of_configs(file: &str, bytes: &[u8]) -> Result<Self, Error> {
        let mut found = Self::default();
        each_root(file, bytes, |root| {
            for config in root.get("items").items().chain([root]) {
                if config.get("kind").as_str() == Some("HelmChartInflationGenerator") {
                    found.add_chart(file, config, &[config])?;
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn add_chart(&mut self, file: &str, chart: Node, globals: &[Node]) -> Result<(), Error> {
        if !texts(globals, &["configHome", "helmHome"]).is_empty() {
            let problem = "`configHome` or `helmHome` would let Helm load plugins from there; \
                           remove it, as Helm gets a temporary home";
            return Err(Error::at(file, problem));
        }
        let operands = texts(&[chart], &["name", "chartName", "releaseName"]);
        if let Some(name) = operands.iter().find(|it| it.starts_with('-')) {
            let problem = format!("Helm would take the name {name:?} for a flag; change it");
            return Err(Error::at(file, problem));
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
pub fn is_local_clone(entry: &str) -> bool {
    let entry = entry.to_ascii_lowercase();
    entry.trim_start_matches("git::").starts_with("file://")
}
