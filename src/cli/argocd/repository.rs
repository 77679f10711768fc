//! Keeps every path inside the repository: the sidecar also holds the clones of other teams.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result};

use crate::argocd::Application;
use crate::system::io;
use crate::text::printable;

#[derive(Debug)]
pub struct Repository {
    /// The real path of the Application's folder.
    pub folder: PathBuf,
    /// The real path of all that may be read.
    root: PathBuf,
    /// The folder's path in the whole repository, of which only a part may have been sent.
    source_path: PathBuf,
}

/// Why a path leads to nothing that may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    Missing,
    Outside,
}

/// Where a path leads.
#[derive(Debug)]
pub struct Route {
    pub real: PathBuf,
    /// Each link on the way, with the real path of its target.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Repository {
    /// In a run by hand it is the Git work tree, and outside one there is nothing to keep to.
    pub fn current(application: &Application) -> Result<Self> {
        let folder = fs::canonicalize(".")?;
        let work_tree = || folder.ancestors().find(|it| it.join(".git").exists());
        let root = application.repository(&folder).or_else(work_tree);
        let below_root = root.and_then(|it| folder.strip_prefix(it).ok());
        let source_path = application.source_path().or(below_root);
        let steps = source_path.into_iter().flat_map(Path::components);
        Ok(Self {
            source_path: steps.filter(|it| *it != Component::CurDir).collect(),
            root: root.or(folder.ancestors().last()).unwrap_or(&folder).into(),
            folder,
        })
    }

    /// Follows `path` from the real folder `from`. Like Go, it takes out `..` before it follows links.
    pub fn follow(&self, from: &Path, path: impl AsRef<Path>) -> Result<Route, Absence> {
        let from = from.strip_prefix(&self.root).or(Err(Absence::Outside))?;
        let mut steps = Vec::new();
        for step in from.components().chain(path.as_ref().components()) {
            match step {
                Component::Normal(name) => steps.push(name),
                Component::CurDir => {}
                Component::ParentDir if steps.pop().is_some() => {}
                _ => return Err(Absence::Outside),
            }
        }
        let (mut real, mut links) = (self.root.clone(), Vec::new());
        for step in steps {
            real.push(step);
            if real.is_symlink() {
                let target = fs::canonicalize(&real).or(Err(Absence::Missing))?;
                if !target.starts_with(&self.root) {
                    return Err(Absence::Outside);
                }
                links.push((real, target.clone()));
                real = target;
            }
        }
        let exists = real.exists();
        exists
            .then_some(Route { real, links })
            .ok_or(Absence::Missing)
    }

    /// A parameter's path as one from the folder. As in Argo CD, a leading `/` is the repository.
    pub fn relative(&self, written: &str) -> PathBuf {
        let Some(from_root) = written.strip_prefix('/') else {
            return written.into();
        };
        let (own, other) = (
            self.source_path.components(),
            Path::new(from_root).components(),
        );
        let shared = own
            .clone()
            .zip(other.clone())
            .take_while(|(a, b)| a == b)
            .count();
        let up = iter::repeat_n(Component::ParentDir, own.count() - shared);
        up.chain(other.skip(shared)).collect()
    }

    /// The real path of what a parameter names.
    pub fn find(&self, written: &str) -> Result<PathBuf, Absence> {
        let route = self.follow(&self.folder, self.relative(written))?;
        Ok(route.real)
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
    pub fn name(&self, path: &Path) -> String {
        let mut above = self.folder.ancestors().enumerate();
        let found = above.find_map(|(up, it)| Some((up, path.strip_prefix(it).ok()?)));
        let (up, below) = found.unwrap_or((0, path));
        "../".repeat(up) + &below.to_string_lossy().replace(MAIN_SEPARATOR, "/")
    }
}
