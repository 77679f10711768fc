//! Finds what `kustomize build` will read for one folder, without running kustomize.
//!
//! `check` and `fix` must know three things first: whether the build needs the network, Helm or a
//! plugin; which files an edit must touch to change the build; and what to copy to try an edit out.
//!
//! kustomize loads files from many fields, and fetches any of them that is a URL. So the scan takes
//! every string in a kustomization for a possible file or URL, except in fields known to hold data.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::{Itertools, iproduct};
use regex::Regex;
use serde_json::Value;

use super::argocd_options::{KustomizeBlock, parse_block};
use super::failure::without_credentials;
use super::go_yaml::for_each_document;
use super::kustomize_inputs::kustomization_in;
use super::origins::{OriginPaths, join};
use super::render_inputs::{FileSet, RenderInputs};
use super::repository::{PathError, Repository};
use super::{flux_options, glob};
use crate::kustomize::config::{get, items, strings, texts, values};
use crate::kustomize::{KUSTOMIZATION_NAMES, RESOURCE_KEYS, is_inline};
use crate::system::io;
use crate::text::printable;
use crate::yaml::{Node, OwnedDocument, Stream};

// Field names are in lower case here, because kustomize ignores their case.

/// The lists of generator and transformer configs.
const CONFIG_KEYS: [&str; 3] = ["generators", "transformers", "validators"];
/// Fields under which kustomize never loads a file.
const DATA_KEYS: [&str; 12] = [
    "annotations",
    "commonannotations",
    "commonlabels",
    "fieldspecs",
    "labels",
    "literals",
    "metadata",
    "patch",
    "repo",
    "chartrepourl",
    "value",
    "valuesinline",
];
/// Fields that name a patch, or another file that says how to transform objects.
const PATCH_KEYS: [&str; 6] = [
    "configurations",
    "patches",
    "patchesstrategicmerge",
    "path",
    "paths",
    "targetfilepath",
];
/// Other fields whose file must exist.
const FILE_KEYS: [&str; 4] = ["crds", "env", "envs", "files"];
/// Fields with which a kustomization of transformer configs could rewrite a config's `path`.
const REWRITING_KEYS: [&str; 8] = [
    "components",
    "configurations",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "replacements",
    "transformers",
    "vars",
];

/// Matches an entry that kustomize clones or fetches, even if a local folder has that name.
static REMOTE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^(git::|gh:|https?:|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What the deployer changes in a folder's kustomization before building.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Options {
    None,
    /// The `spec` of a Flux Kustomization.
    Flux(Value),
    /// An Argo CD Application's `spec.source.kustomize`, or null.
    ArgoCd(Value),
}

/// A folder to build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// A canonical path.
    pub folder: PathBuf,
    pub options: Options,
}

/// Why an entry cannot be built from local files by kustomize alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unavailable {
    Remote,
    Missing,
    HelmChart,
    Plugin,
}

/// What the build of a [`Root`] reads. Paths are canonical.
#[derive(Debug, Default)]
pub struct RootInputs {
    /// The files that are listed as resources, at any depth.
    pub resources: BTreeSet<PathBuf>,
    /// The kustomization files, and the patch files and transformer configs that they list.
    pub configs: BTreeSet<PathBuf>,
    /// Each resource, base or component that is listed through a symlink: the entry joined to its
    /// kustomization's folder, and the canonical path.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The kustomization file, the entry without any credentials, and the reason. For an entry of
    /// the [`Options`] of a folder with no kustomization, the path is the folder.
    pub unavailable: Vec<(PathBuf, String, Unavailable)>,
    /// Everything to copy.
    pub(super) files: FileSet,
    /// Paths that are named absolutely, so that a build of a copy still uses the original.
    pub(super) absolute: BTreeSet<PathBuf>,
    /// Folders that are named absolutely, and into which kustomize would pull a chart.
    pub(super) absolute_chart_homes: Vec<PathBuf>,
    pub(super) origins: OriginPaths,
    /// The `resources` of the kustomization that Flux generates, if the folder has none.
    pub(super) generated_resources: Option<Vec<String>>,
    /// The components that the [`Options`] add.
    pub(super) components: Vec<String>,
}

impl RootInputs {
    /// Whether an edit of the canonical `file` could change the build.
    pub fn may_read(&self, file: &Path) -> bool {
        self.files.contains(file)
    }

    /// The first entry that only `--render all` can build, after its kustomization file.
    pub fn needs_download(&self) -> Option<(&Path, &str)> {
        let mut entries = self.unavailable.iter();
        let found =
            entries.find(|(.., why)| matches!(why, Unavailable::Remote | Unavailable::HelmChart));
        found.map(|(file, entry, _)| (&**file, &**entry))
    }

    pub(super) fn needs(&self, what: Unavailable) -> bool {
        self.unavailable.iter().any(|(_, _, why)| *why == what)
    }
}

impl Root {
    /// Follows the kustomizations from `folder`. No process is run.
    pub fn scan(&self) -> Result<RootInputs> {
        let folder = &self.folder;
        let mut scan = Scan {
            disk: whole_disk(folder),
            inputs: RootInputs::default(),
            visited: HashSet::new(),
            open_folders: Vec::new(),
        };
        let file = kustomization_in(folder).map(|name| folder.join(name));
        let place = Place {
            file: file.as_ref().unwrap_or(folder),
            folder,
            joined: folder,
            config_user: None,
        };
        if file.is_some() {
            scan.add_kustomization(folder, folder, None)?;
        } else if matches!(self.options, Options::Flux(_)) && folder.is_dir() {
            let resources = flux_options::generated_resources(folder);
            for entry in &resources {
                scan.add_entry(place, entry)?;
            }
            scan.inputs.generated_resources = Some(resources);
        } else {
            bail!(
                "{} has no kustomization.yaml.",
                printable(&folder.to_string_lossy())
            );
        }
        scan.add_options(place, &self.options)?;
        let mut inputs = scan.inputs;
        inputs.links = inputs.links.into_iter().unique().collect();
        inputs.unavailable = inputs.unavailable.into_iter().unique().collect();
        Ok(inputs)
    }
}

/// Parses `spec.source.kustomize`.
pub(super) fn argocd_block(options: &Value) -> Result<KustomizeBlock> {
    parse_block(options).map_err(|error| {
        let field = printable(&error.field);
        anyhow!("the Application's `kustomize.{field}` is an unknown field, or has the wrong type.")
    })
}

/// A [`Repository`] that no path can leave.
fn whole_disk(folder: &Path) -> Repository {
    Repository {
        folder: folder.to_owned(),
        root: folder.ancestors().last().unwrap_or(folder).to_owned(),
        source_path: PathBuf::new(),
    }
}

struct Scan {
    disk: Repository,
    inputs: RootInputs,
    /// The `folder`, `joined` and `config_user` folder of each [`Place`] that has been read.
    visited: HashSet<(PathBuf, PathBuf, Option<PathBuf>)>,
    /// The folders of the kustomizations that are being read, to stop at a cycle.
    open_folders: Vec<PathBuf>,
}

/// The kustomization whose entries are being read.
#[derive(Clone, Copy)]
struct Place<'a> {
    file: &'a Path,
    folder: &'a Path,
    /// `folder` as origin annotations spell it.
    joined: &'a Path,
    /// Set if the entries are generator or transformer configs: the kustomization that runs them.
    /// Paths in a config are relative to that kustomization.
    config_user: Option<&'a Place<'a>>,
}

impl Scan {
    fn add_options(&mut self, place: Place, options: &Options) -> Result<()> {
        let (mut components, ignore_missing) = match options {
            Options::None => return Ok(()),
            Options::Flux(spec) => {
                let components = spec["components"].as_array().into_iter().flatten();
                let components = components.filter_map(Value::as_str).map_into().collect();
                (components, spec["ignoreMissingComponents"] == true)
            }
            Options::ArgoCd(options) => {
                let block = argocd_block(options)?;
                if let Some(patches) = OwnedDocument::new(&block.patches) {
                    self.add_files(place, "patches", patches.root());
                }
                (block.components, block.ignore_missing_components)
            }
        };
        if ignore_missing {
            components.retain(|it| join(place.folder, it).exists());
        }
        for component in components {
            let mut entries = Vec::new();
            let is_pattern = glob::is_glob(&component) && !REMOTE.is_match(&component);
            if is_pattern && matches!(options, Options::ArgoCd(_)) {
                let matches = glob::expand(&self.disk, Path::new(&component))?;
                entries.extend(matches.iter().map(|it| self.disk.display_name(it)));
            }
            if entries.is_empty() {
                entries.push(component);
            }
            for entry in entries {
                self.add_entry(place, &entry)?;
                self.inputs.components.push(entry);
            }
        }
        Ok(())
    }

    fn add_kustomization(
        &mut self,
        folder: &Path,
        joined: &Path,
        config_user: Option<&Place>,
    ) -> Result<()> {
        let key = (
            folder.into(),
            joined.into(),
            config_user.map(|it| it.folder.into()),
        );
        if self.open_folders.iter().any(|it| it == folder) || !self.visited.insert(key) {
            return Ok(());
        }
        ensure!(
            self.open_folders.len() < 200 && self.visited.len() < 100_000,
            "the kustomization has too many bases, or nests them too deeply."
        );
        self.open_folders.push(folder.to_owned());
        for name in KUSTOMIZATION_NAMES {
            if !folder.join(name).is_file() {
                continue;
            }
            let Some(file) = &self.add_path(folder, name) else {
                continue;
            };
            self.inputs.configs.insert(file.clone());
            self.inputs.origins.insert(joined.join(name), file.clone());
            let place = Place {
                file,
                folder,
                joined,
                config_user,
            };
            let bytes = io::read_file(file)?;
            for_each_document(&file.to_string_lossy(), &bytes, |root| {
                self.add_fields(place, root)
            })?;
        }
        self.open_folders.pop();
        Ok(())
    }

    fn add_fields(&mut self, place: Place, kustomization: Node) -> Result<()> {
        for entry in strings(kustomization, &RESOURCE_KEYS) {
            self.add_entry(place, entry)?;
        }
        let of_configs = Place {
            config_user: Some(&place),
            ..place
        };
        for entry in strings(kustomization, &CONFIG_KEYS) {
            let inline = is_inline(entry)
                .then(|| Stream::parse(entry).ok())
                .flatten();
            match inline.filter(|stream| stream.roots().any(Node::is_mapping)) {
                Some(stream) => stream.roots().for_each(|it| self.add_config(place, it)),
                None => self.add_entry(of_configs, entry)?,
            }
        }
        let globals = values(kustomization, "helmGlobals").collect_vec();
        for chart in items(kustomization, "helmCharts") {
            self.add_chart(place, chart, &globals);
        }
        for chart in items(kustomization, "helmChartInflationGenerator") {
            self.add_chart(place, chart, &[chart]);
        }
        self.add_files(place, "", kustomization);
        // Only a build could tell whether the rewritten config names a URL.
        let mut rewriting = REWRITING_KEYS.into_iter();
        if place.config_user.is_some()
            && let Some(key) = rewriting.find(|key| items(kustomization, key).next().is_some())
        {
            let entry = format!("a transformer config that `{key}` rewrites");
            self.list_unavailable(place, &entry, Unavailable::Remote);
        }
        Ok(())
    }

    /// Adds a resource, base, component or config: a file, or a folder with a kustomization.
    fn add_entry(&mut self, place: Place, entry: &str) -> Result<()> {
        if REMOTE.is_match(entry) {
            self.list_unavailable(place, entry, Unavailable::Remote);
            return Ok(());
        }
        let found = self.add_path(place.folder, entry);
        let Some(path) = found.filter(|it| it.is_file() || kustomization_in(it).is_some()) else {
            // An inline config that could not be parsed may hold Secret data.
            let has_data = entry.contains(['\n', ' ']) && is_inline(entry);
            let entry = if has_data {
                "an invalid inline config"
            } else {
                entry
            };
            self.list_unavailable(place, entry, Unavailable::Missing);
            return Ok(());
        };
        let written = join(&self.disk.root, place.folder.join(entry));
        if written != path && place.config_user.is_none() {
            self.inputs.links.push((written, path.clone()));
        }
        let joined = join(place.joined, entry);
        if path.is_dir() {
            return self.add_kustomization(&path, &joined, place.config_user);
        }
        let Some(user) = place.config_user else {
            self.inputs.origins.insert(joined, path.clone());
            self.inputs.resources.insert(path);
            return Ok(());
        };
        self.inputs.origins.insert(joined, user.file.to_owned());
        for_each_document(&path.to_string_lossy(), &io::read_file(&path)?, |config| {
            self.add_config(*user, config);
            Ok(())
        })?;
        self.inputs.configs.insert(path);
        Ok(())
    }

    /// Adds a generator or transformer config, or a list of them.
    fn add_config(&mut self, place: Place, config: Node) {
        let kind = config.get("kind").as_str().unwrap_or_default();
        if config.is_list() || kind.ends_with("List") {
            for item in config.items().chain(config.get("items").items()) {
                self.add_config(place, item);
            }
        } else if config.get("apiVersion").as_str() == Some("builtin") {
            if kind == "HelmChartInflationGenerator" {
                self.add_chart(place, config, &[config]);
            }
            self.add_files(place, "", config);
        } else if !config.entries().is_empty() {
            self.list_unavailable(place, kind, Unavailable::Plugin);
        }
    }

    /// Adds each string in `value` that is a file or a URL. `key` is the field that holds `value`.
    fn add_files(&mut self, place: Place, key: &str, value: Node) {
        for item in value.items() {
            self.add_files(place, key, item);
        }
        for (name, field) in value.entries() {
            let name = name.to_uppercase().to_lowercase();
            let is_entries = RESOURCE_KEYS.contains(&&*name) || CONFIG_KEYS.contains(&&*name);
            if !is_entries && !DATA_KEYS.contains(&&*name) {
                self.add_files(place, &name, field);
            }
        }
        let Some(mut text) = value.as_str().filter(|it| !it.is_empty()) else {
            return;
        };
        let is_url = |it: &str| {
            ["http:", "https:"]
                .iter()
                .any(|scheme| it.to_lowercase().starts_with(scheme))
        };
        // A generator's file may be written `KEY=PATH`.
        if key == "files" && !is_url(text) {
            text = text.split_once('=').map_or(text, |(_, path)| path);
        }
        if is_url(text) {
            return self.list_unavailable(place, text, Unavailable::Remote);
        }
        let is_patch = PATCH_KEYS.contains(&key);
        match self.add_path(place.folder, text) {
            Some(file) if is_patch && file.is_file() => drop(self.inputs.configs.insert(file)),
            None if (is_patch || FILE_KEYS.contains(&key)) && !is_inline(text) => {
                self.list_unavailable(place, text, Unavailable::Missing);
            }
            _ => {}
        }
    }

    /// Adds a chart's folder. `globals` are the mappings that may set `chartHome`.
    fn add_chart(&mut self, place: Place, chart: Node, globals: &[Node]) {
        let names = texts(&[chart], &["name", "chartName"]);
        let label = names.first().copied().unwrap_or_default();
        self.list_unavailable(place, label, Unavailable::HelmChart);
        // Helm loads plugins from its home folder, and would take a name such as
        // `--post-renderer=./run` for a flag.
        let mut unsafe_values = texts(&[chart], &["name", "chartName", "releaseName"]);
        unsafe_values.retain(|it| it.starts_with('-'));
        unsafe_values.extend(texts(globals, &["configHome", "helmHome"]));
        for value in unsafe_values {
            self.list_unavailable(place, value, Unavailable::Plugin);
        }

        let mut homes = texts(globals, &["chartHome"]);
        if homes.is_empty() {
            homes.push("charts");
        }
        let version = texts(&[chart], &["version", "chartVersion"])
            .pop()
            .unwrap_or_default();
        let is_pulled = get(chart, "repo").exists() || get(chart, "chartRepoUrl").exists();
        for (name, home) in iproduct!(names, homes) {
            for entry in [
                format!("{home}/{name}"),
                format!("{home}/{name}-{version}/{name}"),
            ] {
                let resolved = self.disk.resolve(place.folder, &entry);
                if is_pulled && resolved.err() == Some(PathError::OutsideRepository) {
                    self.inputs.absolute_chart_homes.push(home.into());
                }
                let chart = self
                    .add_path(place.folder, &entry)
                    .map(|it| whole_disk(&it));
                if let Some(Ok(RenderInputs { files, .. })) = chart.as_ref().map(RenderInputs::new)
                {
                    self.inputs.files.trees.extend(files.trees);
                    self.inputs.files.links.extend(files.links);
                }
            }
        }
    }

    /// Returns the canonical path of `entry` if it exists. A readable file is recorded for copying.
    fn add_path(&mut self, folder: &Path, entry: &str) -> Option<PathBuf> {
        let path = match self.disk.resolve(folder, entry) {
            Ok(resolved) => {
                self.inputs.files.links.extend(resolved.links);
                resolved.real
            }
            Err(PathError::NotFound) => return None,
            Err(PathError::OutsideRepository) => {
                let path = fs::canonicalize(folder.join(entry)).ok()?;
                self.inputs.absolute.insert(path.clone());
                path
            }
        };
        if path.is_file() && File::open(&path).is_ok() {
            self.inputs.files.trees.insert(path.clone());
        }
        Some(path)
    }

    fn list_unavailable(&mut self, place: Place, entry: &str, why: Unavailable) {
        let entry = without_credentials(entry);
        self.inputs
            .unavailable
            .push((place.file.to_owned(), entry, why));
    }
}
