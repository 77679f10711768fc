//! A chart's dependencies, and how Helm is made to put them in `charts/`.

use std::collections::BTreeSet;

use super::error::Error;
use super::invocation::{AdminFlags, Invocation, Tool};
use super::reading::each_root;
use crate::kustomize::config::{items, texts};

/// Where a chart lists them. A build follows the lock, which may say other things than the chart.
pub const LISTS: [&str; 4] = [
    "Chart.yaml",
    "Chart.lock",
    "requirements.yaml",
    "requirements.lock",
];

const REMEDY: &str = "a plugin gets no Helm credentials, so commit a private dependency in charts/";

#[derive(Debug)]
pub struct Dependency {
    /// The file that lists it.
    list: &'static str,
    name: String,
    repository: String,
}

impl Dependency {
    pub fn all_in(list: &'static str, bytes: &[u8]) -> Result<Vec<Self>, Error> {
        let mut dependencies = Vec::new();
        each_root(list, bytes, |root| {
            for entry in items(root, "dependencies") {
                let name = texts(&[entry], &["name"]).pop().unwrap_or_default();
                let repositories = texts(&[entry], &["repository"]).into_iter();
                dependencies.extend(repositories.map(|repository| Self {
                    list,
                    name: name.to_owned(),
                    repository: repository.to_owned(),
                }));
            }
            Ok(())
        })?;
        Ok(dependencies)
    }

    /// The path from the chart, if it is `file://`. It may lead anywhere.
    pub fn folder(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    fn has_scheme(&self, schemes: &[&str]) -> bool {
        let scheme = self.repository.split_once("://");
        scheme.is_some_and(|(scheme, _)| schemes.contains(&scheme))
    }

    /// What messages call it.
    pub fn place(&self) -> String {
        format!("{}: dependency {}", self.list, self.name)
    }
}

/// The names that a failed `helm template` misses. Like Argo CD, we build only when it says so.
pub fn missing(complaint: &str) -> Option<Vec<&str>> {
    let (_, names) = complaint.split_once("but missing in charts/ directory: ")?;
    Some(names.lines().next()?.split(", ").collect())
}

/// What to run in the chart's folder.
pub fn build(
    dependencies: &[Dependency],
    missing: &[&str],
    allowed: AdminFlags,
) -> Result<Vec<Invocation>, Error> {
    let is_reachable = |it: &Dependency| {
        it.folder().is_some() || (allowed.fetch && it.has_scheme(&["http", "https", "oci"]))
    };
    if dependencies.iter().all(is_reachable) {
        return Ok(build_all(dependencies));
    }
    // A build would fetch again what is committed, so the missing ones are packed one by one.
    let mut folders = BTreeSet::new();
    for dependency in dependencies {
        match dependency.folder() {
            _ if !missing.contains(&dependency.name.as_str()) => {}
            Some(folder) => folders.extend([format!("./{folder}")]),
            None => return Err(why_not_fetched(dependencies, dependency, allowed)),
        }
    }
    let words = ["package", "--destination=charts"];
    Ok(vec![Tool::Helm.invoke(words, folders, "check that chart")])
}

fn why_not_fetched(all: &[Dependency], missing: &Dependency, allowed: AdminFlags) -> Error {
    let is_unknown = |it: &&Dependency| !it.has_scheme(&["file", "http", "https", "oci"]);
    let unknown = if allowed.fetch {
        all.iter().find(is_unknown)
    } else {
        Some(missing).filter(is_unknown)
    };
    match unknown {
        Some(dependency) => Error::at(
            dependency.place(),
            "a plugin does not know Argo CD's Helm repositories by name; give its https:// or \
             oci:// URL, or commit every remote dependency in charts/",
        ),
        None => Error::at(
            missing.place(),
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
