//! Reads the files that `fix`, `check` and `diagnose` are given, or standard input.

use std::env;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use super::exclude::ExcludeFlags;
use super::walk::{Skipped, Walked, chart_with_folder, real};
use crate::error::Error;
use crate::source::{FileOrigin, InputFile};
use crate::system::io;

#[derive(Debug, Default)]
pub struct Inputs {
    pub files: Vec<InputFile>,
    /// The path of each of `files`, without symlinks. Empty for standard input.
    pub paths: Vec<PathBuf>,
    /// The real paths of the folders that were named.
    pub folders: Vec<PathBuf>,
    pub skipped: Skipped,
    /// The current folder, from which messages name files.
    here: PathBuf,
}

impl Inputs {
    pub fn stdin() -> Result<Self> {
        Ok(Self {
            files: vec![InputFile::piped("<stdin>", io::read_stdin()?)],
            // A pipe can be checked even if the current folder has been deleted.
            here: current_folder().unwrap_or_default(),
            ..Self::default()
        })
    }

    pub fn gather(paths: &[PathBuf], exclude: &ExcludeFlags) -> Result<Self> {
        let here = current_folder()?;
        let walked = Walked::of(paths, &exclude.compile(&here).context("--exclude")?)?;
        let mut inputs = Self {
            folders: walked.folders,
            skipped: walked.skipped,
            here,
            ..Self::default()
        };
        for (path, found_file) in walked.found {
            let bytes = match io::read_file(&path) {
                Err(_) if found_file.origin == FileOrigin::Context => continue,
                bytes => bytes?,
            };
            inputs.files.push(InputFile {
                name: inputs.name(&path),
                path: with_slashes(&path),
                links: found_file.links.iter().map(|it| with_slashes(it)).collect(),
                origin: found_file.origin,
                bytes,
            });
            inputs.paths.push(path);
        }
        Ok(inputs)
    }

    /// The files under the named paths, without the kustomizations above those paths.
    pub fn asked_for(&self) -> impl Iterator<Item = &InputFile> {
        let files = self.files.iter();
        files.filter(|file| file.origin != FileOrigin::Context)
    }

    /// Whether the file of this name is in the `crds/` folder of a Helm chart.
    pub fn is_chart_crd(&self, name: &str) -> bool {
        chart_with_folder(&self.here.join(name), "crds").is_some()
    }

    /// A real path as messages show it: from the current folder, if it is inside that.
    pub fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.here) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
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

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
