//! The folders that a renderer will read: each is checked for links out of the repository, and all
//! are copied when the renderer has to write. The checkout itself is never changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail};
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::repository::{PathError, Repository};
use crate::text::printable;

#[derive(Debug)]
pub struct RenderInputs<'a> {
    repository: &'a Repository,
    /// The real paths of folders and files, each with all that is in it.
    trees: BTreeSet<PathBuf>,
    /// The links in those and on the way to them, with the real paths of their targets.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> RenderInputs<'a> {
    /// It starts as the Application's folder.
    pub fn new(repository: &'a Repository) -> Result<Self> {
        let mut inputs = Self {
            repository,
            trees: BTreeSet::new(),
            links: BTreeMap::new(),
        };
        inputs.add(&repository.folder, ".")?;
        Ok(inputs)
    }

    /// Adds what `path` leads to from the real folder `from`, and gives its real path. What is
    /// missing may be remote, and is left to the renderer.
    pub fn add(&mut self, from: &Path, path: &str) -> Result<Option<PathBuf>> {
        let resolved = match self.repository.resolve(from, path) {
            Ok(resolved) => resolved,
            Err(PathError::NotFound) => return Ok(None),
            Err(PathError::OutsideRepository) => bail!(outside_error(path)),
        };
        self.links.extend(resolved.links);
        let mut trees = vec![resolved.real.clone()];
        while let Some(tree) = trees.pop() {
            if !tree.ancestors().any(|it| self.trees.contains(it)) {
                trees.extend(self.follow_links_in(&tree)?);
                self.trees.insert(tree);
            }
        }
        Ok(Some(resolved.real))
    }

    /// Gives their targets.
    fn follow_links_in(&mut self, tree: &Path) -> Result<Vec<PathBuf>> {
        let mut targets = Vec::new();
        let entries = WalkDir::new(tree).into_iter();
        for entry in entries.filter_ok(DirEntry::path_is_symlink) {
            let entry = entry?;
            let folder = entry.path().parent().unwrap_or(tree);
            match self.repository.resolve(folder, entry.file_name()) {
                Ok(resolved) => {
                    self.links.extend(resolved.links);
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

    /// Copies everything to its own absolute path below `root`, so that relative paths lead where
    /// they did. Gives the copy of the Application's folder.
    pub fn copy_to(&self, root: &Path) -> Result<PathBuf> {
        let in_copy = |path: &Path| {
            let steps = path.components();
            let steps = steps.filter(|it| matches!(it, Component::Normal(_)));
            root.join(steps.collect::<PathBuf>())
        };
        // Never `root` or above: if a signal has removed it, nothing may bring it back.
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
            io::Result::Ok(in_copy(&self.repository.folder))
        };
        copy_all().context("cannot copy the folder to render it; give the sidecar room in /tmp")
    }
}

fn outside_error(path: &str) -> Error {
    let path = printable(path);
    anyhow!("{path} leads out of the repository; commit what it names, and refer to that")
}

/// It keeps the bit that lets a kustomize plugin run.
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
