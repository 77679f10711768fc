//! Reads the `dependencies` of a Helm chart, and tells from Helm's error which ones are missing.

use std::path::Path;

use anyhow::{Context, Result};

use super::go_yaml::for_each_document;
use super::render_inputs::RenderInputs;
use super::repository::Repository;
use crate::kustomize::config::{items, texts};
use crate::text::printable;

/// The files that list dependencies. The lock files are read too, because `helm dependency build`
/// follows the lock even where it differs from the chart.
const DEPENDENCY_FILES: [&str; 4] = [
    "Chart.yaml",
    "Chart.lock",
    "requirements.yaml",
    "requirements.lock",
];

#[derive(Debug)]
pub struct Dependency {
    file: &'static str,
    pub name: String,
    alias: Option<String>,
    pub repository: String,
}

/// The dependencies of the chart in [`Repository::folder`].
pub fn read(repository: &Repository) -> Result<Vec<Dependency>> {
    let mut dependencies = Vec::new();
    for file in DEPENDENCY_FILES
        .into_iter()
        .filter(|it| repository.has_file(it))
    {
        for_each_document(file, &repository.read(file)?, |root| {
            for entry in items(root, "dependencies") {
                let name = texts(&[entry], &["name"]).pop().unwrap_or_default();
                let urls = texts(&[entry], &["repository"]).into_iter();
                dependencies.extend(urls.map(|url| Dependency {
                    file,
                    name: name.to_owned(),
                    alias: texts(&[entry], &["alias"]).pop().map(str::to_owned),
                    repository: url.to_owned(),
                }));
            }
            Ok(())
        })?;
    }
    Ok(dependencies)
}

impl Dependency {
    /// Adds the folder of a `file://` dependency of the chart in `chart` to `inputs`.
    pub fn add_to(&self, inputs: &mut RenderInputs, chart: &Path) -> Result<()> {
        if let Some(folder) = self.local_folder() {
            inputs
                .add(chart, folder)
                .with_context(|| printable(&self.describe()))?;
        }
        Ok(())
    }

    /// The folder under `charts/` by which Helm names the dependency's templates.
    pub fn subchart_name(&self) -> &str {
        self.alias.as_ref().unwrap_or(&self.name)
    }

    /// The path of a `file://` dependency, relative to the chart. It may be outside the Git
    /// repository.
    pub fn local_folder(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    pub fn has_scheme(&self, schemes: &[&str]) -> bool {
        let scheme = self.repository.split_once("://");
        scheme.is_some_and(|(scheme, _)| schemes.contains(&scheme))
    }

    /// Names the dependency in an error, as in `Chart.yaml: dependency redis`.
    pub fn describe(&self) -> String {
        format!("{}: dependency {}", self.file, self.name)
    }
}

/// The dependencies that `helm template` reports as missing, or `None` for any other failure.
pub fn missing(stderr: &str) -> Option<Vec<&str>> {
    let (_, names) = stderr.split_once("but missing in charts/ directory: ")?;
    Some(names.lines().next()?.split(", ").collect())
}
