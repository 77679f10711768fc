//! The set of folders and files that Helm or kustomize will read.
//!
//! The set has two uses. Each path that is added is searched for symlinks that lead out of the
//! repository, which a renderer would follow. And when a command has to write, as `kustomize edit`
//! and `helm dependency build` do, it runs in a copy of the set, so that the checkout never
//! changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail};
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::repository::{PathError, Repository};
use crate::text::printable;

#[derive(Debug)]
pub struct RenderInputs<'a> {
    repository: &'a Repository,
    pub files: FileSet,
}

/// Files, folders and symlinks to copy.
#[derive(Debug, Default)]
pub struct FileSet {
    /// The canonical paths of files and folders. A folder stands for everything under it.
    pub trees: BTreeSet<PathBuf>,
    /// Each symlink in `trees` or on a path to one, with the canonical path of the symlink's
    /// target.
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> RenderInputs<'a> {
    /// Starts with [`Repository::folder`].
    pub fn new(repository: &'a Repository) -> Result<Self> {
        let mut inputs = Self {
            repository,
            files: FileSet::default(),
        };
        inputs.add(&repository.folder, ".")?;
        Ok(inputs)
    }

    /// Adds `path`, which is relative to the canonical folder `from`, and returns its canonical
    /// path. A path that does not exist gives `None`: it may be a URL, which is left to the
    /// renderer.
    pub fn add(&mut self, from: &Path, path: &str) -> Result<Option<PathBuf>> {
        let resolved = match self.repository.resolve(from, path) {
            Ok(resolved) => resolved,
            Err(PathError::NotFound) => return Ok(None),
            Err(PathError::OutsideRepository) => bail!(outside_error(path)),
        };
        self.files.links.extend(resolved.links);
        let mut trees = vec![resolved.real.clone()];
        while let Some(tree) = trees.pop() {
            if !self.files.contains(&tree) {
                trees.extend(self.follow_links_in(&tree)?);
                self.files.trees.insert(tree);
            }
        }
        Ok(Some(resolved.real))
    }

    /// Records the symlinks under `tree`, and returns their targets.
    fn follow_links_in(&mut self, tree: &Path) -> Result<Vec<PathBuf>> {
        let mut targets = Vec::new();
        let entries = WalkDir::new(tree).into_iter();
        for entry in entries.filter_ok(DirEntry::path_is_symlink) {
            let entry = entry?;
            let folder = entry.path().parent().unwrap_or(tree);
            match self.repository.resolve(folder, entry.file_name()) {
                Ok(resolved) => {
                    self.files.links.extend(resolved.links);
                    targets.push(resolved.real);
                }
                Err(PathError::NotFound) => {}
                Err(PathError::OutsideRepository) => {
                    bail!(outside_error(&self.repository.display_name(entry.path())))
                }
            }
        }
        Ok(targets)
    }

    /// Copies the set to `root`, and returns the copy of [`Repository::folder`].
    pub fn copy_to(&self, root: &Path) -> Result<PathBuf> {
        self.files.copy_to(root)?;
        Ok(path_in_copy(root, &self.repository.folder))
    }
}

impl FileSet {
    /// Whether the canonical `path` is in the set, or under a folder that is.
    pub fn contains(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.trees.contains(it))
    }

    /// Copies each `/a/b` to `ROOT/a/b`, so that relative paths such as `../base` still work.
    pub fn copy_to(&self, root: &Path) -> Result<()> {
        let in_copy = |path: &Path| path_in_copy(root, path);
        // Unlike `create_dir_all`, this never creates `root`, which the signal handler may just
        // have removed.
        let make_parents = |path: &Path| {
            let parents = path.ancestors().skip(1).take_while(|it| *it != root);
            let missing: Vec<_> = parents.take_while(|it| !it.exists()).collect();
            missing.into_iter().rev().try_for_each(fs::create_dir)
        };
        let copy_all = || {
            let is_outermost = |tree: &&PathBuf| {
                let mut above = tree.ancestors().skip(1);
                !above.any(|it| self.trees.contains(it))
            };
            for tree in self.trees.iter().filter(is_outermost) {
                make_parents(&in_copy(tree))?;
                let is_wanted = |it: &DirEntry| it.file_name() != ".git" && it.path() != root;
                for entry in WalkDir::new(tree).into_iter().filter_entry(is_wanted) {
                    let entry = entry?;
                    if entry.file_type().is_dir() {
                        fs::create_dir(in_copy(entry.path()))?;
                    } else if entry.file_type().is_file() {
                        copy_writable(entry.path(), &in_copy(entry.path()))?;
                    }
                }
            }
            for (link, target) in &self.links {
                make_parents(&in_copy(link))?;
                symlink(in_copy(target), in_copy(link))?;
            }
            io::Result::Ok(())
        };
        copy_all().map_err(|error| {
            anyhow!(
                "cannot copy the files to a temporary folder for rendering: {error}. Make sure \
                 that /tmp, or $TMPDIR, has free space."
            )
        })
    }
}

/// Where the absolute `path` is in a copy at `root`.
pub fn path_in_copy(root: &Path, path: &Path) -> PathBuf {
    let steps = path.components();
    let steps = steps.filter(|it| matches!(it, Component::Normal(_)));
    root.join(steps.collect::<PathBuf>())
}

fn outside_error(path: &str) -> Error {
    let path = printable(path);
    anyhow!(
        "{path} leads out of the repository, and krm-mend renders only files inside the \
         repository. Commit a copy of the files, and refer to the copy."
    )
}

/// Copies a file as writable. The owner's executable bit is kept, for kustomize plugins.
fn copy_writable(from: &Path, to: &Path) -> io::Result<()> {
    let mut original = File::open(from)?;
    let mut options = File::options();
    #[cfg(unix)]
    options.mode(original.metadata()?.mode() & 0o700 | 0o600);
    let mut copy = options.write(true).create_new(true).open(to)?;
    io::copy(&mut original, &mut copy).map(drop)
}

#[cfg(not(unix))]
fn symlink(_: PathBuf, _: PathBuf) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
