//! Finds the files that an Argo CD Application lists in Helm's `valueFiles` and `fileParameters`.
//!
//! An entry may be a path such as `/env/prod.yaml`, a URL, or in `valueFiles` a glob. Helm would
//! read any file on the disk, so each path is checked to be inside the repository before Helm gets
//! it.

use std::collections::HashSet;
use std::hash::Hash;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::glob;
use super::helm::path_argument;
use super::repository::{PathError, Repository};
use crate::text::printable;

/// One entry of `valueFiles` or `fileParameters`, with its variables substituted.
#[derive(Debug)]
pub enum FileAddress {
    /// Not yet checked to be inside the repository.
    Path(String),
    Url(String),
}

impl FileAddress {
    /// The canonical path or the URL to pass to Helm.
    pub fn locate(&self, repository: &Repository) -> Result<String> {
        match self {
            Self::Path(path) => path_argument(repository.file(path)?),
            Self::Url(url) => Ok(url.clone()),
        }
    }
}

/// The canonical paths and URLs for `valueFiles`, with globs expanded, in Argo CD's order.
pub fn locate_all(
    addresses: &[FileAddress],
    ignore_missing: bool,
    repository: &Repository,
) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for address in addresses {
        match address {
            FileAddress::Path(pattern) if glob::is_glob(pattern) => {
                let matches = glob::expand(repository, &repository.relative_to_folder(pattern))?;
                ensure!(
                    ignore_missing || !matches.is_empty(),
                    "{} matches no file. Correct the glob, or set `ignoreMissingValueFiles: \
                     true`.",
                    printable(pattern)
                );
                for path in matches {
                    files.push((path_argument(path)?, false));
                }
            }
            FileAddress::Path(path)
                if ignore_missing && repository.find(path) == Err(PathError::NotFound) => {}
            _ => files.push((address.locate(repository)?, true)),
        }
    }
    Ok(in_argo_cd_order(&files))
}

/// Drops repeated files. Each file comes with whether it is listed by name, and not by a glob.
///
/// A file that is listed by name takes that position even if a glob also matches it: `[*.yaml,
/// a.yaml]` gives `b.yaml, a.yaml`. Any other repeated file takes its first position.
pub fn in_argo_cd_order<T: Clone + Eq + Hash>(files: &[(T, bool)]) -> Vec<T> {
    let by_name: HashSet<_> = files.iter().filter(|it| it.1).map(|it| &it.0).collect();
    let kept = files
        .iter()
        .filter(|(file, is_by_name)| *is_by_name || !by_name.contains(file));
    kept.map(|(file, _)| file).unique().cloned().collect()
}
