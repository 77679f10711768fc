//! Chooses the Helm commands that put a chart's missing dependencies in `charts/`.
//!
//! `helm template` fails if a dependency in Chart.yaml is not in `charts/`. Argo CD then runs `helm
//! dependency build` and tries again. The plugin does the same, but downloads only if the
//! administrator has set `--fetch-dependencies`. A `file://` dependency needs no flag.

use std::collections::BTreeSet;

use anyhow::{Context, Error, Result};

use super::application::AdminFlags;
use crate::kustomize::config::{items, texts};
use crate::render::go_yaml::for_each_document;
use crate::render::render_inputs::RenderInputs;
use crate::render::repository::Repository;
use crate::render::workspace::{Invocation, Tool};
use crate::system::io::error_at;
use crate::text::printable;

/// The files that list dependencies. The lock files are read too, because `helm dependency build`
/// follows the lock even where it differs from the chart.
const DEPENDENCY_FILES: [&str; 4] = [
    "Chart.yaml",
    "Chart.lock",
    "requirements.yaml",
    "requirements.lock",
];

const REMEDY: &str = "Argo CD gives a plugin no Helm credentials, so if a dependency is private, \
                      commit the dependency in charts/.";

#[derive(Debug)]
pub struct Dependency {
    file: &'static str,
    name: String,
    repository: String,
}

/// Reads the chart's dependencies, and adds the folder of each `file://` dependency to `inputs`.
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
    /// The path of a `file://` dependency, relative to the chart. It may be outside the Git
    /// repository.
    fn local_folder(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    fn has_scheme(&self, schemes: &[&str]) -> bool {
        let scheme = self.repository.split_once("://");
        scheme.is_some_and(|(scheme, _)| schemes.contains(&scheme))
    }

    /// Names the dependency in an error, as in `Chart.yaml: dependency redis`.
    fn describe(&self) -> String {
        format!("{}: dependency {}", self.file, self.name)
    }
}

/// The dependencies that `helm template` reports as missing, or `None` for any other failure.
pub fn missing(stderr: &str) -> Option<Vec<&str>> {
    let (_, names) = stderr.split_once("but missing in charts/ directory: ")?;
    Some(names.lines().next()?.split(", ").collect())
}

/// The commands to run in the chart's folder, so that the `missing` dependencies are in `charts/`.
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
    // `helm dependency build` would also download the remote dependencies that are committed in
    // charts/, so each missing local one is packaged by itself.
    let mut folders = BTreeSet::new();
    for dependency in dependencies {
        match dependency.local_folder() {
            _ if !missing.contains(&dependency.name.as_str()) => {}
            Some(folder) => folders.extend([format!("./{folder}")]),
            None => return Err(why_not_fetched(dependencies, dependency, admin_flags)),
        }
    }
    let words = ["package", "--destination=charts"];
    Ok(vec![Tool::Helm.invoke(
        words,
        folders,
        "Correct the chart of the `file://` dependency.",
    )])
}

/// The error for a remote dependency that is missing and cannot be downloaded.
fn why_not_fetched(all: &[Dependency], missing: &Dependency, admin_flags: AdminFlags) -> Error {
    let has_unknown_scheme = |it: &&Dependency| !it.has_scheme(&["file", "http", "https", "oci"]);
    let unknown = if admin_flags.fetch_dependencies {
        all.iter().find(has_unknown_scheme)
    } else {
        Some(missing).filter(has_unknown_scheme)
    };
    match unknown {
        Some(dependency) => error_at(
            &dependency.describe(),
            "`repository` is not a URL that the plugin can use, and a plugin cannot look up Argo \
             CD's Helm repositories by name. Set an https:// or oci:// URL, or commit every \
             remote dependency in charts/.",
        ),
        None => error_at(
            &missing.describe(),
            "the dependency is not in charts/, and downloads are off. Commit the dependency in \
             charts/, or ask the sidecar's administrator to add --fetch-dependencies.",
        ),
    }
}

fn build_all(dependencies: &[Dependency]) -> Vec<Invocation> {
    // If there is a lock file, Helm downloads only from repositories added with `helm repo add`.
    let over_http = dependencies
        .iter()
        .filter(|it| it.has_scheme(&["http", "https"]));
    let urls: BTreeSet<_> = over_http.map(|it| &it.repository).collect();
    let additions = urls.into_iter().enumerate().map(|(index, url)| {
        let operands = [format!("dependency-{index}"), url.clone()];
        Tool::Helm.invoke(["repo", "add"], operands, REMEDY)
    });
    let build = Tool::Helm.invoke(["dependency", "build"], ["."], REMEDY);
    additions.chain([build]).collect()
}
