//! Resolves paths in a Git checkout, and refuses any that lead out of it.
//!
//! The Argo CD sidecar may hold other teams' repositories at the same time. Without this check,
//! `valueFiles: [../../other/secrets.yaml]` or a symlink would let one Application read another's
//! files.

use std::fs;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result};
use pathdiff::diff_paths;

use crate::system::io;
use crate::text::printable;

#[derive(Debug)]
pub struct Repository {
    /// The canonical path of the folder to render.
    pub folder: PathBuf,
    /// The canonical path of the folder that no path may leave.
    pub root: PathBuf,
    /// The path of `folder` in the whole repository. If only a part of the repository was checked
    /// out, this is longer than the path from `root`.
    pub source_path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathError {
    NotFound,
    OutsideRepository,
}

/// An existing path inside the repository.
#[derive(Debug)]
pub struct ResolvedPath {
    /// The canonical path.
    pub real: PathBuf,
    /// Each symlink that was followed, with the canonical path of the symlink's target.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Repository {
    /// A canonical folder of the user's own, from which a path may lead anywhere.
    pub fn unconfined(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            root: folder.ancestors().last().unwrap_or(folder).to_owned(),
            source_path: PathBuf::new(),
        }
    }

    /// Resolves `path` relative to the canonical folder `from`. As Go's `filepath.Join` does, this
    /// removes `..` before following symlinks.
    pub fn resolve(&self, from: &Path, path: impl AsRef<Path>) -> Result<ResolvedPath, PathError> {
        let from = from
            .strip_prefix(&self.root)
            .or(Err(PathError::OutsideRepository))?;
        let mut steps = Vec::new();
        for step in from.components().chain(path.as_ref().components()) {
            match step {
                Component::Normal(name) => steps.push(name),
                Component::CurDir => {}
                Component::ParentDir if steps.pop().is_some() => {}
                _ => return Err(PathError::OutsideRepository),
            }
        }
        let (mut real, mut links) = (self.root.clone(), Vec::new());
        for step in steps {
            real.push(step);
            if real.is_symlink() {
                let target = fs::canonicalize(&real).or(Err(PathError::NotFound))?;
                if !target.starts_with(&self.root) {
                    return Err(PathError::OutsideRepository);
                }
                links.push((real, target.clone()));
                real = target;
            }
        }
        if !real.exists() {
            return Err(PathError::NotFound);
        }
        Ok(ResolvedPath { real, links })
    }

    /// Makes a path from a parameter relative to `folder`. As in Argo CD, a leading `/` means the
    /// root of the repository.
    pub fn relative_to_folder(&self, written: &str) -> PathBuf {
        let from_root = written.strip_prefix('/');
        let from_folder = from_root.and_then(|it| diff_paths(it, &self.source_path));
        from_folder.unwrap_or_else(|| written.into())
    }

    /// The canonical path of a file or folder that a parameter names.
    pub fn find(&self, written: &str) -> Result<PathBuf, PathError> {
        let resolved = self.resolve(&self.folder, self.relative_to_folder(written))?;
        Ok(resolved.real)
    }

    /// Like [`Self::find`], but anything other than an existing file is an error.
    pub fn file(&self, written: &str) -> Result<PathBuf> {
        // Every cause gets the same message, so as not to reveal which files exist outside.
        let found = self.find(written).ok().filter(|it| it.is_file());
        found.with_context(|| {
            let name = printable(written);
            format!("{name} is not a file in the repository. Correct the path, or commit the file.")
        })
    }

    pub fn read(&self, written: &str) -> Result<Vec<u8>> {
        io::read_file(&self.file(written)?)
    }

    /// Whether `folder` has a file called `name`. A broken symlink counts as a file.
    pub fn has_file(&self, name: &str) -> bool {
        let path = self.folder.join(name);
        path.symlink_metadata().is_ok() && !path.is_dir()
    }

    /// `path` as messages show it: relative to `folder`, with `/` as the separator.
    pub fn display_name(&self, path: &Path) -> String {
        let relative = diff_paths(path, &self.folder).unwrap_or_else(|| path.into());
        relative.to_string_lossy().replace(MAIN_SEPARATOR, "/")
    }
}
