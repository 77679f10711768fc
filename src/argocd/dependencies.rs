//! Chooses the Helm commands that put a chart's missing dependencies in `charts/`.
//!
//! `helm template` fails if a dependency in Chart.yaml is not in `charts/`. Argo CD then runs `helm
//! dependency build` and tries again. The plugin does the same, but downloads only if the
//! administrator has set `--fetch-dependencies`. A `file://` dependency needs no flag.

use std::collections::BTreeSet;

use anyhow::{Error, Result};

use super::application::AdminFlags;
use crate::render::dependencies::Dependency;
use crate::render::workspace::{Invocation, Tool};
use crate::system::io::error_at;

const REMEDY: &str = "Argo CD gives a plugin no Helm credentials, so if a dependency is private, \
                      commit the dependency in charts/.";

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
