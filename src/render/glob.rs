//! Expands a glob in Helm's `valueFiles` or kustomize's `components`, such as `env/**/*.yaml`.
//!
//! A glob library would follow a symlink out of the repository, and might order the matches
//! differently from Argo CD. Order matters, because a later values file overrides an earlier one.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use globset::Glob;
use itertools::Itertools;

use crate::render::repository::{PathError, Repository};
use crate::text::printable;

pub fn is_glob(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// The canonical paths that match `pattern`, which is relative to the Application's folder. They
/// are in Argo CD's order: by name, and under `**` a folder's own files before those in its
/// subfolders.
pub fn expand(repository: &Repository, pattern: &Path) -> Result<Vec<PathBuf>> {
    let follow = |from: &Path, step: &Path| match repository.resolve(from, step) {
        Ok(resolved) => Ok(Some(resolved.real)),
        Err(PathError::NotFound) => Ok(None),
        Err(PathError::OutsideRepository) => {
            let name = printable(&repository.display_name(&from.join(step)));
            bail!(
                "{name} is not in the repository, so the plugin may not read there. Change the \
                 glob so that it matches only paths in the repository."
            )
        }
    };
    let mut found = vec![repository.folder.clone()];
    for step in pattern {
        let step = step.to_string_lossy();
        let is_pattern = is_glob(&step) || step.contains('{');
        let glob = is_pattern.then(|| Glob::new(&step)).transpose()?;
        let glob = glob.as_ref().map(Glob::compile_matcher);
        // A stack, so that `**` visits a folder's subfolders before the folder's next sibling.
        let mut folders: Vec<_> = found.drain(..).rev().filter(|it| it.is_dir()).collect();
        let mut seen = HashSet::new();
        while let Some(folder) = folders.pop() {
            match &glob {
                None => found.extend(follow(&folder, Path::new(&*step))?),
                Some(_) if !seen.insert(folder.clone()) => {}
                Some(_) if step == "**" => {
                    let names = sorted_names(&folder)?.into_iter().rev();
                    for name in names.filter(|it| folder.join(it).is_dir()) {
                        folders.extend(follow(&folder, &name)?);
                    }
                    found.push(folder);
                }
                Some(glob) => {
                    for name in sorted_names(&folder)?.iter().filter(|it| glob.is_match(it)) {
                        found.extend(follow(&folder, name)?);
                    }
                }
            }
        }
    }
    Ok(found)
}

fn sorted_names(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = fs::read_dir(folder)?.map_ok(|entry| entry.file_name().into());
    Ok(names.process_results(|names| names.sorted().collect())?)
}
