//! Reads the files that `fix`, `check` and `diagnose` are given, or standard input.

use std::collections::HashMap;
use std::env;
use std::io::{IsTerminal, stdin};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use pathdiff::diff_paths;

use super::exclude::{ExcludeFlags, Exclusion, PathArgument};
use super::walk::{Skipped, Walked, chart_with_folder, real};
use crate::error::Error;
use crate::source::{FileOrigin, InputFile};
use crate::system::io;

#[derive(Debug, Default)]
pub struct Inputs {
    pub files: Vec<InputFile>,
    /// The path of each of `files`, without symlinks. That of standard input is empty.
    pub paths: Vec<PathBuf>,
    /// The real paths of the folders that were named.
    pub folders: Vec<PathBuf>,
    pub skipped: Skipped,
    /// The current folder, from which messages name files.
    pub here: PathBuf,
    /// The paths and `--exclude` flags, as the end of a command to suggest.
    pub arguments: String,
    /// Whether every named path is inside the current folder.
    is_all_here: bool,
    exclusion: Option<Exclusion>,
    /// The index of each of `paths`.
    indices: HashMap<PathBuf, usize>,
}

impl Inputs {
    pub fn stdin() -> Result<Self> {
        Ok(Self {
            files: vec![InputFile::piped("<stdin>", io::read_stdin()?)],
            paths: vec![PathBuf::new()],
            // A pipe can be checked even if the current folder has been deleted.
            here: current_folder().unwrap_or_default(),
            ..Self::default()
        })
    }

    /// Whether the paths of a command that does not need any stand for standard input.
    pub fn is_piped(paths: &[PathBuf]) -> bool {
        paths.is_empty() || paths == [Path::new("-")]
    }

    pub fn gather_or_stdin(paths: &[PathBuf], exclude: &ExcludeFlags) -> Result<Self> {
        if !Self::is_piped(paths) {
            return Self::gather(paths, exclude);
        }
        ensure!(
            !stdin().is_terminal(),
            "name a file or a folder, or pipe manifests in"
        );
        Self::stdin()
    }

    pub fn gather(paths: &[PathBuf], exclude: &ExcludeFlags) -> Result<Self> {
        let here = current_folder()?;
        let exclusion = exclude.compile(&here).context("--exclude")?;
        let walked = Walked::of(paths, &exclusion)?;
        let mut inputs = Self {
            folders: walked.folders,
            skipped: walked.skipped,
            is_all_here: paths.iter().all(|it| real(it).starts_with(&here)),
            here,
            arguments: exclude.with_paths(paths),
            exclusion: Some(exclusion),
            ..Self::default()
        };
        for (path, found_file) in walked.found {
            let mut file = match inputs.read(&path, found_file.origin) {
                Err(_) if found_file.origin == FileOrigin::Context => continue,
                file => file?,
            };
            file.links = found_file.links.iter().map(|it| with_slashes(it)).collect();
            inputs.push(path, file);
        }
        Ok(inputs)
    }

    pub fn read(&self, path: &Path, origin: FileOrigin) -> Result<InputFile> {
        Ok(InputFile {
            name: self.name(path),
            path: with_slashes(path),
            links: Vec::new(),
            origin,
            bytes: io::read_file(path)?,
        })
    }

    /// Reads a file that a kustomization lists. In a named folder, that makes it a named file
    /// whatever its extension. Anywhere else, it is read as `outside`, if that is set.
    pub fn add_listed(&mut self, path: &Path, outside: Option<FileOrigin>) {
        let is_ignored = path.ancestors().any(|it| self.skipped.ignored.contains(it));
        let origin = match outside {
            _ if self.is_excluded(path) => outside.map(|_| FileOrigin::Context),
            _ if self.is_in_named_folder(path) && !is_ignored => Some(FileOrigin::InDirectory),
            _ => outside,
        };
        match (self.indices.get(path), origin) {
            (Some(&index), Some(FileOrigin::Dependency))
                if !self.files[index].origin.is_named() =>
            {
                self.files[index].origin = FileOrigin::Dependency;
            }
            // A file that cannot be read stays out, and is reported as unread.
            (None, Some(origin)) if let Ok(file) = self.read(path, origin) => {
                self.push(path.to_owned(), file);
            }
            _ => {}
        }
    }

    fn push(&mut self, path: PathBuf, file: InputFile) {
        self.indices.insert(path.clone(), self.files.len());
        self.paths.push(path);
        self.files.push(file);
    }

    pub fn is_named(&self, file: &Path) -> bool {
        self.indices
            .get(file)
            .is_some_and(|it| self.files[*it].origin.is_named())
    }

    pub fn is_read_or_excluded(&self, path: &Path) -> bool {
        self.indices
            .get(path)
            .is_some_and(|it| self.files[*it].origin != FileOrigin::Context)
            || self.is_excluded(path)
    }

    pub fn is_in_named_folder(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder))
    }

    fn is_excluded(&self, path: &Path) -> bool {
        let here = PathArgument {
            typed: PathBuf::new(),
            real: self.here.clone(),
        };
        path.ancestors()
            .any(|it| self.skipped.excluded.contains(it))
            || (!self.is_in_named_folder(path)
                && self
                    .exclusion
                    .as_ref()
                    .is_some_and(|it| it.covers(path, &here)))
    }

    /// The files whose findings are reported.
    pub fn asked_for(&self) -> impl Iterator<Item = &InputFile> {
        self.files
            .iter()
            .filter(|file| file.origin != FileOrigin::Context)
    }

    /// Whether the file of this name is in the `crds/` folder of a Helm chart.
    pub fn is_chart_crd(&self, name: &str) -> bool {
        chart_with_folder(&self.here.join(name), "crds").is_some()
    }

    /// A real path as messages show it: from the current folder, unless both the path and one that
    /// the user named are outside that folder.
    pub fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.here) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            Err(_)
                if self.is_all_here
                    && let Some(path) = diff_paths(path, &self.here) =>
            {
                with_slashes(&path)
            }
            inside => with_slashes(inside.unwrap_or(path)),
        }
    }
}

pub fn join_errors(errors: &[Error]) -> anyhow::Error {
    anyhow!(errors.iter().join("\n"))
}

fn current_folder() -> Result<PathBuf> {
    let folder = env::current_dir().context("cannot find the current folder")?;
    Ok(real(&folder))
}

pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
