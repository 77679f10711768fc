//! Renders the Helm charts that `--render all` checks: a chart among the paths, or the chart of a
//! Flux HelmRelease or an Argo CD Application.
//!
//! A [`Chart`] describes one release: where the chart is, its values, and its name. `helm_release`
//! and `application` read that description from an object. To render it, `download` fetches the
//! chart or its dependencies into a temporary folder, Helm prints the objects, and `post_render`
//! applies Flux's patches.

mod application;
mod download;
mod helm_release;
mod post_render;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, slice};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use self::download::RemoteChart;
use self::post_render::PostRenderers;
use super::dependencies::{self, Dependency};
use super::go_yaml::for_each_document;
use super::helm::{self, Release, path_argument};
use super::render_inputs::RenderInputs;
use super::repository::Repository;
use super::value_files::{self, FileAddress};
use super::workspace::{CommandOutput, Invocation, Workspace};
use crate::k8s::{Builtin, KubernetesVersion, NEWEST};
use crate::source::{Origin, Rendered};
use crate::system::io;
use crate::yaml::{Cursor, Stream};

/// The APIs by which charts recognise OpenShift.
const OPENSHIFT_APIS: [&str; 6] = [
    "apps.openshift.io/v1/DeploymentConfig",
    "config.openshift.io/v1/ClusterVersion",
    "image.openshift.io/v1/ImageStream",
    "project.openshift.io/v1/Project",
    "route.openshift.io/v1/Route",
    "security.openshift.io/v1/SecurityContextConstraints",
];

/// Everything that is needed to render one release.
#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    location: ChartLocation,
    release: Release,
    /// Files that take the place of the chart's own values.yaml, as Flux's `valuesFiles` do.
    default_values: Vec<Values>,
    /// A later entry overrides an earlier one.
    values: Vec<Values>,
    /// The name of each value that is set to the whole text of a file.
    set_files: IndexMap<String, Values>,
    /// The Kubernetes version and APIs that an Application sets, in place of the cluster's.
    kube_version: Option<String>,
    api_versions: Vec<String>,
    post_renderers: PostRenderers,
}

#[derive(Clone, Debug, PartialEq)]
enum ChartLocation {
    /// The canonical path of the chart's folder.
    Local(PathBuf),
    Remote(RemoteChart),
}

/// A values file, or the text of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Values {
    /// A canonical path or a URL.
    File(String),
    /// A path or a glob inside a chart that is still to be downloaded.
    InChart {
        path: String,
        is_optional: bool,
    },
    Text(String),
}

/// What a chart's description needs from the rest of the input.
#[expect(clippy::type_complexity, reason = "an alias would hide the arguments")]
pub struct Lookup<'a> {
    /// Finds an object of the input by kind, namespace (`None` for any) and name.
    pub object: &'a dyn Fn(&str, Option<&str>, &str) -> Option<Value>,
    /// The canonical local path of a path in the Git repository at a URL (`None` if the URL is
    /// unknown), if that is the repository being checked and the path exists.
    pub local_path: &'a dyn Fn(Option<&str>, &str) -> Option<PathBuf>,
}

impl Chart {
    /// A chart among the paths, with its default values.
    pub fn local(folder: &Path) -> Self {
        let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let release = Release {
            name: "release-name".to_owned(),
            ..Release::default()
        };
        Self::new(ChartLocation::Local(folder), release)
    }

    fn new(location: ChartLocation, mut release: Release) -> Self {
        // Helm would otherwise take the namespace from the user's kubeconfig.
        release.namespace.get_or_insert("default".to_owned());
        Self {
            location,
            release,
            default_values: Vec::new(),
            values: Vec::new(),
            set_files: IndexMap::new(),
            kube_version: None,
            api_versions: Vec::new(),
            post_renderers: PostRenderers::default(),
        }
    }

    pub fn local_folder(&self) -> Option<&Path> {
        match &self.location {
            ChartLocation::Local(folder) => Some(folder),
            ChartLocation::Remote(_) => None,
        }
    }

    /// Runs `helm template`. This prints nothing, and writes only in a temporary folder.
    pub fn render(&self, kube_version: Option<&str>, is_openshift: bool) -> Result<Rendered> {
        let workspace = Workspace::with_time_limit(true)?;
        let folder = match &self.location {
            ChartLocation::Local(folder) => folder.clone(),
            ChartLocation::Remote(remote) => remote.pull(&workspace)?,
        };
        let mut documents = Vec::new();
        let mut dependencies = Vec::new();
        if !is_library(&folder)? {
            let chart = Repository::unconfined(&folder);
            dependencies = dependencies::read(&chart)?;
            let flags = self.cluster_flags(kube_version, is_openshift);
            let template = self.command(flags, &folder, &workspace)?;

            let mut output = None;
            if self.default_values.is_empty() {
                output = Some(workspace.output(&template, &folder)?);
            }
            let output = match output {
                Some(output) if !lacks_dependencies(&output) => output,
                _ => self.render_copy(&template, &chart, &dependencies, &workspace)?,
            };
            documents = split(&text_of(output)?)?;
        }
        let documents = self.post_renderers.apply(documents, &workspace)?;
        let origin = |it: &Document| Origin::Chart(self.locate(&it.template, &dependencies));
        Ok(Rendered {
            origins: documents.iter().map(origin).collect(),
            text: join(&documents),
        })
    }

    /// Renders a copy of the chart, in which values.yaml and `charts/` may be changed.
    fn render_copy<'a>(
        &self,
        template: &'a Invocation,
        chart: &Repository,
        dependencies: &[Dependency],
        workspace: &Workspace,
    ) -> Result<CommandOutput<'a>> {
        let mut inputs = RenderInputs::new(chart)?;
        // An absolute path works from the copy too. A downloaded chart has its dependencies.
        let is_relative =
            |it: &&Dependency| it.local_folder().is_some_and(|it| !it.starts_with('/'));
        if self.local_folder().is_some() {
            for dependency in dependencies.iter().filter(is_relative) {
                dependency.add_to(&mut inputs, &chart.folder)?;
            }
        }
        let copy = workspace.copy(&inputs)?;
        if !self.default_values.is_empty() {
            let defaults = copy.join("values.yaml");
            if defaults.exists() {
                fs::remove_file(&defaults).with_context(|| io::cannot("remove", &defaults))?;
            }
            let output = workspace.output(template, &copy)?;
            if !lacks_dependencies(&output) {
                return Ok(output);
            }
        }
        download::build_dependencies(dependencies, &copy, workspace)?;
        workspace.output(template, &copy)
    }

    fn command(
        &self,
        flags: Vec<String>,
        folder: &Path,
        workspace: &Workspace,
    ) -> Result<Invocation> {
        let chart = Repository {
            root: folder.to_owned(),
            ..Repository::unconfined(folder)
        };
        let mut saved = 0;
        let mut files_of = |values: &Values| match values {
            Values::File(file) => Ok(vec![file.clone()]),
            Values::InChart { path, is_optional } => {
                let address = FileAddress::Path(path.clone());
                value_files::locate_all(slice::from_ref(&address), *is_optional, &chart)
                    .context("a values file is not in the downloaded chart")
            }
            Values::Text(text) => {
                saved += 1;
                let file = workspace.save(&format!("values-{saved}"), text)?;
                Ok(vec![path_argument(file)?])
            }
        };
        let (mut value_files, mut set_files) = (Vec::new(), IndexMap::new());
        for values in self.default_values.iter().chain(&self.values) {
            value_files.extend(files_of(values)?);
        }
        for (name, values) in &self.set_files {
            set_files.extend(files_of(values)?.pop().map(|file| (name.as_str(), file)));
        }
        Ok(self.release.template(flags, &value_files, &set_files))
    }

    /// The flags that give a chart its `.Capabilities`.
    fn cluster_flags(&self, kube_version: Option<&str>, is_openshift: bool) -> Vec<String> {
        let version = self.kube_version.as_deref().or(kube_version);
        let mut apis = self.api_versions.clone();
        if apis.is_empty() {
            apis = served_kinds(version.and_then(|it| it.parse().ok()).unwrap_or(NEWEST));
            apis.extend(
                OPENSHIFT_APIS
                    .iter()
                    .filter(|_| is_openshift)
                    .map(|it| (*it).to_owned()),
            );
            let groups = apis.iter().filter_map(|it| it.rsplit_once('/'));
            apis.extend(groups.map(|it| it.0.to_owned()).unique().collect_vec());
        }
        // A real cluster's version has three parts, and some charts rely on that.
        let version = version.map(|it| match it.matches('.').count() {
            1 => format!("--kube-version={it}.0"),
            _ => format!("--kube-version={it}"),
        });
        let apis = apis.iter().map(|it| format!("--api-versions={it}"));
        version.into_iter().chain(apis).collect()
    }

    /// The user's own file for a template such as `web/charts/db/templates/job.yaml`, if there is
    /// one. The templates of a packaged subchart keep the name that Helm gives them.
    fn locate(&self, template: &str, dependencies: &[Dependency]) -> String {
        let local = self.local_folder().and_then(|folder| {
            let (_chart, file) = template.split_once('/')?;
            let in_dependency = || {
                let (name, file) = file.strip_prefix("charts/")?.split_once('/')?;
                let dependency = dependencies.iter().find(|it| it.subchart_name() == name)?;
                fs::canonicalize(folder.join(dependency.local_folder()?).join(file)).ok()
            };
            fs::canonicalize(folder.join(file))
                .ok()
                .or_else(in_dependency)
        });
        local.map_or_else(
            || template.to_owned(),
            |it| it.to_string_lossy().replace('\\', "/"),
        )
    }
}

/// One rendered object.
struct Document {
    text: String,
    /// `CHART/templates/FILE`, as Helm names it.
    template: String,
}

/// The documents of a rendered stream, each with the template in the `# Source:` line above it.
fn split(rendered: &str) -> Result<Vec<Document>> {
    let stream = Stream::parse(rendered).context("cannot parse the rendered chart")?;
    let starts = helm::template_starts(rendered);
    let mut cursor = Cursor::new(rendered);
    let documents = (0..stream.roots().len()).map(|index| {
        let line = cursor.position(stream.root(index).extent().start).line;
        Document {
            text: stream.document_text(index).to_owned(),
            template: helm::template_at(&starts, line)
                .unwrap_or_default()
                .to_owned(),
        }
    });
    Ok(documents.collect())
}

fn join(documents: &[Document]) -> String {
    let mut joined = String::new();
    for Document { text, .. } in documents {
        let start = if text.starts_with("---") { "" } else { "---\n" };
        let end = if text.ends_with('\n') { "" } else { "\n" };
        joined.extend([start, text, end]);
    }
    joined
}

fn text_of(output: CommandOutput) -> Result<String> {
    String::from_utf8(output.into_stdout_quietly()?).context("the rendered chart is not UTF-8")
}

fn lacks_dependencies(output: &CommandOutput) -> bool {
    let stderr = output.stderr_if_failed();
    stderr.and_then(dependencies::missing).is_some()
}

/// A library chart has only helpers for other charts, and Helm refuses to render it.
fn is_library(folder: &Path) -> Result<bool> {
    let mut is_library = false;
    let bytes = io::read_file(&folder.join("Chart.yaml"))?;
    for_each_document("Chart.yaml", &bytes, |root| {
        is_library |= root.get("type").as_str() == Some("library");
        Ok(())
    })?;
    Ok(is_library)
}

/// Each built-in kind that a cluster serves by default, as in `policy/v1/PodDisruptionBudget`.
///
/// Without a cluster, Helm knows no kinds. A chart that asks for one would fall back to an API
/// version that it never uses on the real cluster.
fn served_kinds(cluster: KubernetesVersion) -> Vec<String> {
    let mut served = Vec::new();
    for builtin in Builtin::all() {
        for api in builtin.versions.iter().filter(|it| it.exists_in(cluster)) {
            let is_off = api.version.contains("alpha")
                || (api.version.contains("beta") && api.added_in >= KubernetesVersion::v1(24));
            if !is_off {
                let name = format!("{}/{}/{}", builtin.group, api.version, builtin.kind);
                served.push(name.trim_start_matches('/').to_owned());
            }
        }
    }
    served
}

/// The string in a field of an object, unless it is empty.
fn text(field: &Value) -> Option<&str> {
    field.as_str().filter(|it| !it.is_empty())
}

fn items(field: &Value) -> &[Value] {
    field.as_array().map_or(&[], Vec::as_slice)
}

/// The chart at `path` in the Git repository at `url`.
fn in_git(url: Option<&str>, path: &str, lookup: &Lookup) -> Result<ChartLocation, String> {
    match (lookup.local_path)(url, path) {
        Some(folder) if folder.join("Chart.yaml").is_file() => Ok(ChartLocation::Local(folder)),
        Some(_) => Err(format!("The chart's path, {path}, has no Chart.yaml.")),
        None => Err(format!("The chart {path} is not in this Git repository.")),
    }
}

fn values_file(path: PathBuf) -> Result<Values, String> {
    let file = path_argument(path).map_err(|_| "The path of a values file is not valid UTF-8.")?;
    Ok(Values::File(file))
}
