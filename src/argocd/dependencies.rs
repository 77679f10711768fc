//! A chart's dependencies, and how Helm is made to put them in `charts/`.

use std::collections::BTreeSet;

use anyhow::{Context, Error, Result};

use super::application::AdminFlags;
use super::go_yaml::for_each_document;
use super::render_inputs::RenderInputs;
use super::repository::Repository;
use super::workspace::{Invocation, Tool};
use crate::kustomize::config::{items, texts};
use crate::system::io::error_at;
use crate::text::printable;

/// Where a chart lists them. A build follows the lock, which may say other things than the chart.
const DEPENDENCY_FILES: [&str; 4] = [
    "Chart.yaml",
    "Chart.lock",
    "requirements.yaml",
    "requirements.lock",
];

const REMEDY: &str = "a plugin gets no Helm credentials, so commit a private dependency in charts/";

#[derive(Debug)]
pub struct Dependency {
    /// The file that lists it.
    file: &'static str,
    name: String,
    repository: String,
}

/// Adds the folders of the local ones to `inputs`.
pub fn read(repository: &Repository, inputs: &mut RenderInputs) -> Result<Vec<Dependency>> {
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
                    repository: url.to_owned(),
                }));
            }
            Ok(())
        })?;
    }
    for dependency in &dependencies {
        if let Some(folder) = dependency.local_folder() {
            let added = inputs.add(&repository.folder, folder);
            added.with_context(|| printable(&dependency.describe()))?;
        }
    }
    Ok(dependencies)
}

impl Dependency {
    /// The path from the chart, if it is `file://`. It may lead anywhere.
    fn local_folder(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    fn has_scheme(&self, schemes: &[&str]) -> bool {
        let scheme = self.repository.split_once("://");
        scheme.is_some_and(|(scheme, _)| schemes.contains(&scheme))
    }

    /// What messages call it.
    fn describe(&self) -> String {
        format!("{}: dependency {}", self.file, self.name)
    }
}

/// The names that a failed `helm template` misses. Like Argo CD, we build only when it says so.
pub fn missing(stderr: &str) -> Option<Vec<&str>> {
    let (_, names) = stderr.split_once("but missing in charts/ directory: ")?;
    Some(names.lines().next()?.split(", ").collect())
}

/// What to run in the chart's folder.
pub fn build_commands(
    dependencies: &[Dependency],
    missing: &[&str],
    admin_flags: AdminFlags,
) -> Result<Vec<Invocation>> {
    let is_reachable = |it: &Dependency| {
        it.local_folder().is_some()
            || (admin_flags.fetch_dependencies && it.has_scheme(&["http", "https", "oci"]))
    };
    if dependencies.iter().all(is_reachable) {
        return Ok(build_all(dependencies));
    }
    // A build would fetch again what is committed, so the missing ones are packed one by one.
    let mut folders = BTreeSet::new();
    for dependency in dependencies {
        match dependency.local_folder() {
            _ if !missing.contains(&dependency.name.as_str()) => {}
            Some(folder) => folders.extend([format!("./{folder}")]),
            None => return Err(why_not_fetched(dependencies, dependency, admin_flags)),
        }
    }
    let words = ["package", "--destination=charts"];
    Ok(vec![Tool::Helm.invoke(words, folders, "check that chart")])
}

fn why_not_fetched(all: &[Dependency], missing: &Dependency, admin_flags: AdminFlags) -> Error {
    let is_unknown = |it: &&Dependency| !it.has_scheme(&["file", "http", "https", "oci"]);
    let unknown = if admin_flags.fetch_dependencies {
        all.iter().find(is_unknown)
    } else {
        Some(missing).filter(is_unknown)
    };
    match unknown {
        Some(dependency) => error_at(
            &dependency.describe(),
            "a plugin does not know Argo CD's Helm repositories by name; give its https:// or \
             oci:// URL, or commit every remote dependency in charts/",
        ),
        None => error_at(
            &missing.describe(),
            "it is not in charts/, and is fetched only if the sidecar's administrator adds \
             --fetch-dependencies; or commit it there",
        ),
    }
}

fn build_all(dependencies: &[Dependency]) -> Vec<Invocation> {
    // With a lock, Helm fetches only from repositories that have been added.
    let served = dependencies
        .iter()
        .filter(|it| it.has_scheme(&["http", "https"]));
    let urls: BTreeSet<_> = served.map(|it| &it.repository).collect();
    let additions = urls.into_iter().enumerate().map(|(index, url)| {
        let operands = [format!("dependency-{index}"), url.clone()];
        Tool::Helm.invoke(["repo", "add"], operands, REMEDY)
    });
    let build = Tool::Helm.invoke(["dependency", "build"], ["."], REMEDY);
    additions.chain([build]).collect()
}
