//! Finds the manifests under the paths of a command line, and notes what it skips.
//!
//! As git does, it leaves out what `.gitignore` lists. A skipped file is counted in the report, so
//! that a clean result does not hide it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::WalkBuilder;

use super::exclude::{Exclusion, PathArgument};
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::source::{FileOrigin, has_manifest_extension};
use crate::system::io;

/// Every path here is real (without symlinks), so a file counts once however it is reached.
#[derive(Debug, Default)]
pub struct Walked {
    pub found: BTreeMap<PathBuf, FoundFile>,
    /// The folders that were named.
    pub folders: Vec<PathBuf>,
    pub skipped: Skipped,
}

#[derive(Debug)]
pub struct FoundFile {
    pub origin: FileOrigin,
    /// The symlinks through which the file was found.
    pub links: Vec<PathBuf>,
}

/// What was not read.
#[derive(Debug, Default)]
pub struct Skipped {
    pub ignored: BTreeSet<PathBuf>,
    pub excluded: BTreeSet<PathBuf>,
    /// Symlinks to folders outside the one that was walked.
    pub links: BTreeSet<PathBuf>,
    /// Symlinks that are named like a manifest, and lead to nothing.
    pub broken_links: BTreeSet<PathBuf>,
    /// The templates of each chart.
    pub charts: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

impl Walked {
    pub fn of(paths: &[PathBuf], exclusion: &Exclusion) -> Result<Self> {
        let mut walked = Self::default();
        for path in paths {
            let metadata = fs::metadata(path).with_context(|| io::cannot("read", path))?;
            let argument = PathArgument {
                typed: path.clone(),
                real: real(path),
            };
            if exclusion.covers(&argument.real, &argument) {
                walked.skipped.excluded.insert(argument.real);
            } else if metadata.is_dir() {
                walked.walk(&argument, exclusion)?;
                walked.folders.push(argument.real);
            } else {
                walked.add_file(argument.real, FileOrigin::Argument).origin = FileOrigin::Argument;
            }
        }
        walked.add_kustomizations_above();
        Ok(walked)
    }

    fn add_file(&mut self, path: PathBuf, origin: FileOrigin) -> &mut FoundFile {
        let links = Vec::new();
        self.found
            .entry(path)
            .or_insert(FoundFile { origin, links })
    }

    fn walk(&mut self, folder: &PathArgument, exclusion: &Exclusion) -> Result<()> {
        let mut unseen = BTreeSet::new();
        for entry in entries(folder, exclusion) {
            let entry = entry.with_context(|| io::cannot("read", &folder.typed))?;
            let path = entry.path();
            unseen.remove(path);
            if entry.file_type().is_some_and(|it| it.is_dir()) {
                // The walker does not report what it ignores. That is whatever it never visits.
                unseen.extend(children(path));
            } else if is_candidate(path) {
                self.add_found_file(path, folder, exclusion);
            } else if has_manifest_name(path) && !path.exists() {
                self.skipped.broken_links.insert(path.to_owned());
            } else if path.is_dir() && !real(path).starts_with(&folder.real) {
                self.skipped.links.insert(path.to_owned());
            }
        }
        let (excluded, ignored): (Vec<_>, Vec<_>) = unseen
            .into_iter()
            .partition(|path| exclusion.matches(path, folder));
        self.skipped.excluded.extend(excluded);
        self.skipped.ignored.extend(ignored);
        Ok(())
    }

    fn add_found_file(&mut self, path: &Path, folder: &PathArgument, exclusion: &Exclusion) {
        let (target, is_link) = (real(path), path.is_symlink());
        if is_link && exclusion.covers(&target, folder) {
            self.skipped.excluded.insert(path.to_owned());
        } else if let Some(chart) = chart_with_folder(path, "templates") {
            let templates = self.skipped.charts.entry(chart.to_owned());
            templates.or_default().insert(path.to_owned());
        } else {
            if let Some(chart) = chart_with_subcharts(path) {
                self.skipped.charts.entry(chart.to_owned()).or_default();
            }
            let found_file = self.add_file(target, FileOrigin::InDirectory);
            found_file.links.extend(is_link.then(|| path.to_owned()));
        }
    }

    /// Only a kustomization shows that a file is a patch, and the user may have named just the patch.
    fn add_kustomizations_above(&mut self) {
        let files = self.found.keys();
        let folders: BTreeSet<_> = files.flat_map(|path| path.ancestors().skip(1)).collect();
        let kustomizations: Vec<_> = folders
            .into_iter()
            .flat_map(|folder| KUSTOMIZATION_NAMES.map(|name| folder.join(name)))
            .filter(|path| path.is_file())
            .collect();
        for path in kustomizations {
            self.add_file(path, FileOrigin::Context);
        }
    }
}

fn entries(folder: &PathArgument, exclusion: &Exclusion) -> ignore::Walk {
    let (folder, exclusion) = (folder.clone(), exclusion.clone());
    // In a repository, as for git, no `.gitignore` above its root counts.
    WalkBuilder::new(&folder.real)
        .hidden(false)
        .require_git(folder.real.ancestors().any(|it| it.join(".git").exists()))
        .git_global(false)
        .filter_entry(move |it| it.file_name() != ".git" && !exclusion.matches(it.path(), &folder))
        .build()
}

/// A folder's manifest files and subfolders.
fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| is_candidate(path) || (path.is_dir() && !path.ends_with(".git")))
}

/// A pipe such as `/dev/fd/63` has no real path, and is read under the one given.
pub fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn is_candidate(path: &Path) -> bool {
    has_manifest_name(path) && path.is_file()
}

fn has_manifest_name(path: &Path) -> bool {
    has_manifest_extension(path) || KUSTOMIZATION_NAMES.iter().any(|it| path.ends_with(it))
}

/// The folder of `path`, if that is the `Chart.yaml` of a chart that installs other charts. Such a
/// chart often has no templates of its own.
fn chart_with_subcharts(path: &Path) -> Option<&Path> {
    let chart = path.parent().filter(|_| path.ends_with("Chart.yaml"))?;
    let text = fs::read_to_string(path).unwrap_or_default();
    let has_subcharts = text
        .lines()
        .any(|it| it.starts_with("dependencies:") && !it.contains("[]"))
        || chart.join("requirements.yaml").is_file()
        || chart
            .join("charts")
            .read_dir()
            .is_ok_and(|mut it| it.next().is_some());
    has_subcharts.then_some(chart)
}

/// The Helm chart that has `path` in its subfolder `name`, such as `templates`.
pub fn chart_with_folder<'p>(path: &'p Path, name: &str) -> Option<&'p Path> {
    path.ancestors()
        .find(|it| it.ends_with(name) && it.with_file_name("Chart.yaml").exists())?
        .parent()
}
