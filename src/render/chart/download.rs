//! Downloads a chart, or a chart's dependencies, with the user's own Helm credentials.
//!
//! Helm keeps the passwords of chart repositories in repositories.yaml, and writes an index for
//! each to its cache. So that neither is changed, the entries that a chart needs are copied to a
//! repositories.yaml in the temporary folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};

use super::items;
use crate::render::dependencies::Dependency;
use crate::render::go_yaml::{for_each_document, json_as_yaml};
use crate::render::workspace::{Tool, Workspace, helm_config_file};
use crate::system::io;

const CONFIG: &str = "repositories.yaml";
const INDEXES: &str = "indexes";
const FAILED: &str =
    "cannot download a chart (for a private one, run `helm repo add` or `helm registry login`)";

/// A chart in a chart repository or an OCI registry.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RemoteChart {
    /// An `http://`, `https://` or `oci://` URL.
    pub repository: String,
    pub name: String,
    /// A version or a range. `None` is the newest.
    pub version: Option<String>,
    /// Whether the OCI registry has no TLS.
    pub is_plain_http: bool,
}

impl RemoteChart {
    /// An error is a whole sentence. It never quotes the URL, which may hold a password.
    pub fn new(repository: &str, name: &str, version: Option<&str>) -> Result<Self, String> {
        let mut parts = [repository, name].into_iter().chain(version);
        if parts.any(|it| it.contains("${") || it.contains("{{")) {
            return Err("The chart's repository, name or version has a variable, whose value is not known here.".to_owned());
        }
        if !matches!(
            repository.split_once("://"),
            Some(("http" | "https" | "oci", _))
        ) {
            return Err(format!(
                "The repository of the chart {name} has no http, https or oci URL."
            ));
        }
        Ok(Self {
            repository: repository.trim_end_matches('/').to_owned(),
            name: name.to_owned(),
            version: version.map(str::to_owned),
            is_plain_http: false,
        })
    }

    /// A chart whose `oci://` URL ends in its name.
    pub fn at_oci_url(url: &str, version: Option<&str>) -> Result<Self, String> {
        let (repository, name) = url
            .trim_end_matches('/')
            .rsplit_once('/')
            .unwrap_or_default();
        Self::new(repository, name, version)
    }

    /// Downloads and unpacks the chart, and returns its folder.
    pub fn pull(&self, workspace: &Workspace) -> Result<PathBuf> {
        let helm = Helm::new(&[&self.repository], workspace)?;
        let repository = helm.repositories.first().unwrap_or(&self.repository);
        let destination = workspace.path().join("pulled");
        let mut words = vec![
            "pull".to_owned(),
            "--untar".to_owned(),
            format!("--untardir={}", destination.display()),
        ];
        words.extend(self.version.iter().map(|it| format!("--version={it}")));
        words.extend(self.is_plain_http.then(|| "--plain-http".to_owned()));
        helm.run(
            words,
            &[format!("{repository}/{}", self.name)],
            workspace.path(),
        )?;
        let mut folders = fs::read_dir(&destination)?.flatten().map(|it| it.path());
        let chart = folders.find(|it| it.join("Chart.yaml").is_file());
        chart.context("the download has no Chart.yaml")
    }
}

/// Puts the dependencies in the `charts/` of the chart in `folder`, which must be a copy.
pub(super) fn build_dependencies(
    dependencies: &[Dependency],
    folder: &Path,
    workspace: &Workspace,
) -> Result<()> {
    let addresses = dependencies.iter().map(|it| it.repository.as_str());
    let helm = Helm::new(&addresses.collect_vec(), workspace)?;
    let words = ["dependency", "build", "--skip-refresh"];
    helm.run(words.map(str::to_owned).into(), &[".".to_owned()], folder)
}

/// Helm, set up for the chart repositories of one download.
struct Helm<'a> {
    workspace: &'a Workspace,
    /// The names in repositories.yaml.
    repositories: Vec<String>,
}

impl<'a> Helm<'a> {
    /// Fetches the index of each chart repository among `addresses`. An address is a URL, or a name
    /// from the user's repositories.yaml, written as `@name` or `alias:name`.
    fn new(addresses: &[&str], workspace: &'a Workspace) -> Result<Self> {
        let known = users_repositories()?;
        let entries = addresses.iter().enumerate().filter_map(|(index, address)| {
            let url = address.trim_end_matches('/');
            let name = address.strip_prefix('@').or(address.strip_prefix("alias:"));
            let own = known.iter().find(|entry| match name {
                Some(name) => entry["name"] == name,
                None => entry["url"].as_str().map(|it| it.trim_end_matches('/')) == Some(url),
            });
            let is_http = url.starts_with("http://") || url.starts_with("https://");
            let new = || json!({"name": format!("repository-{index}"), "url": url});
            own.cloned().or_else(|| is_http.then(new))
        });
        let entries = entries.unique_by(|it| it["url"].to_string()).collect_vec();
        workspace.save(CONFIG, &json_as_yaml(&json!({"repositories": entries})))?;
        let names = entries.iter().filter_map(|it| it["name"].as_str());
        let helm = Self {
            workspace,
            repositories: names.map(str::to_owned).collect(),
        };
        if !entries.is_empty() {
            helm.run(
                vec!["repo".to_owned(), "update".to_owned()],
                &[],
                workspace.path(),
            )?;
        }
        // Helm 3 exits with 0 even if an update fails.
        let has_index = |name| {
            workspace
                .path()
                .join(INDEXES)
                .join(format!("{name}-index.yaml"))
                .exists()
        };
        ensure!(
            helm.repositories.iter().all(has_index),
            "{FAILED}: the repository gave no index.yaml"
        );
        Ok(helm)
    }

    fn run(&self, mut words: Vec<String>, operands: &[String], folder: &Path) -> Result<()> {
        for (flag, name) in [
            ("--repository-config", CONFIG),
            ("--repository-cache", INDEXES),
        ] {
            words.push(format!(
                "{flag}={}",
                self.workspace.path().join(name).display()
            ));
        }
        self.workspace
            .run_quietly(&Tool::Helm.invoke(words, operands, ""), folder)
            .context(FAILED)?;
        Ok(())
    }
}

/// The entries of the user's repositories.yaml.
fn users_repositories() -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    if let Some(file) = helm_config_file("HELM_REPOSITORY_CONFIG", CONFIG) {
        let bytes = io::read_file(&file)?;
        for_each_document("Helm's repositories.yaml", &bytes, |root| {
            entries.extend_from_slice(items(&root.get("repositories").to_value()));
            Ok(())
        })?;
    }
    Ok(entries)
}
