//! Keeps every path inside the repository: the sidecar also holds the clones of other teams.

use std::fs;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result};
use pathdiff::diff_paths;

use crate::system::io;
use crate::text::printable;

#[derive(Debug)]
pub struct Repository {
    /// The real path of the Application's folder.
    pub folder: PathBuf,
    /// The real path of all that may be read.
    pub root: PathBuf,
    /// The folder's path in the whole repository, of which only a part may have been sent.
    pub source_path: PathBuf,
}

/// Why a path leads to nothing that may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathError {
    NotFound,
    OutsideRepository,
}

/// Where a path leads.
#[derive(Debug)]
pub struct ResolvedPath {
    pub real: PathBuf,
    /// Each link on the way, with the real path of its target.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Repository {
    /// Follows `path` from the real folder `from`. Like Go, it takes out `..` before it follows links.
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

    /// A parameter's path as one from the folder. As in Argo CD, a leading `/` is the repository.
    pub fn relative_to_folder(&self, written: &str) -> PathBuf {
        let from_root = written.strip_prefix('/');
        let from_folder = from_root.and_then(|it| diff_paths(it, &self.source_path));
        from_folder.unwrap_or_else(|| written.into())
    }

    /// The real path of what a parameter names.
    pub fn find(&self, written: &str) -> Result<PathBuf, PathError> {
        let resolved = self.resolve(&self.folder, self.relative_to_folder(written))?;
        Ok(resolved.real)
    }

    /// Like [`Self::find`], for a file that must be there.
    pub fn file(&self, written: &str) -> Result<PathBuf> {
        // One message for all causes, so that it does not tell what exists outside.
        let found = self.find(written).ok().filter(|it| it.is_file());
        found.with_context(|| {
            let name = printable(written);
            format!("{name} is not a file in the repository; correct the path, or commit it")
        })
    }

    pub fn read(&self, written: &str) -> Result<Vec<u8>> {
        io::read_file(&self.file(written)?)
    }

    /// Whether the folder has something of this name that is not a folder.
    pub fn has_file(&self, name: &str) -> bool {
        let path = self.folder.join(name);
        path.symlink_metadata().is_ok() && !path.is_dir()
    }

    /// What messages call a path: the way to it from the folder.
    pub fn display_name(&self, path: &Path) -> String {
        let relative = diff_paths(path, &self.folder).unwrap_or_else(|| path.into());
        relative.to_string_lossy().replace(MAIN_SEPARATOR, "/")
    }
}
