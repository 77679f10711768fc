//! Finds the files that the `helm` block names.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::application::RenderRequest;
use super::repository::{PathError, Repository};
use super::{block, glob, variables};
use crate::text::printable;

/// Where a field says that Helm finds a file, with variables substituted.
#[derive(Debug)]
pub enum FileAddress {
    /// It may lead anywhere.
    Path(String),
    Url(String),
}

impl FileAddress {
    pub fn parse(field: &str, written: &str, request: &RenderRequest) -> Result<Self> {
        let refuse = |problem: &str| Err(block::field_error("helm", field, problem));
        if let Some(source) = variables::other_source(written) {
            return refuse(&format!(
                "{written} is in the source {source}, which Argo CD never sends to a plugin; move \
             the file to the chart's repository, or its content to `values`"
            ));
        }
        let path = request.application.variables.expand(written);
        let may_fetch = request.admin_flags.fetch_dependencies;
        match path.split_once("://") {
            None => Ok(Self::Path(path)),
            Some(("http" | "https", _)) if may_fetch => Ok(Self::Url(path)),
            Some(("http" | "https", _)) => refuse(
                "a URL is fetched only if the sidecar's administrator adds --fetch-dependencies; or \
             commit the file",
            ),
            Some((scheme, _)) => refuse(&format!(
                "{scheme}:// is not a file in the repository, nor http or https; commit the file"
            )),
        }
    }

    pub fn locate(&self, repository: &Repository) -> Result<String> {
        match self {
            Self::Path(path) => path_argument(repository.file(path)?),
            Self::Url(url) => Ok(url.clone()),
        }
    }
}

/// A file that is named outright keeps that place, and one that is repeated keeps its first.
pub fn locate_all(
    addresses: &[FileAddress],
    ignore_missing: bool,
    repository: &Repository,
) -> Result<Vec<String>> {
    let (mut files, mut listed_by_name) = (Vec::new(), HashSet::new());
    for address in addresses {
        match address {
            FileAddress::Path(pattern) if glob::is_glob(pattern) => {
                let matches = glob::expand(repository, &repository.relative_to_folder(pattern))?;
                ensure!(
                    ignore_missing || !matches.is_empty(),
                    "{} matches no file; correct it, or set `ignoreMissingValueFiles`",
                    printable(pattern)
                );
                for path in matches {
                    files.push((path_argument(path)?, false));
                }
            }
            FileAddress::Path(path)
                if ignore_missing && repository.find(path) == Err(PathError::NotFound) => {}
            _ => {
                let file = address.locate(repository)?;
                listed_by_name.insert(file.clone());
                files.push((file, true));
            }
        }
    }
    files.retain(|(file, is_by_name)| *is_by_name || !listed_by_name.contains(file));
    Ok(files.into_iter().map(|(file, _)| file).unique().collect())
}

pub fn path_argument(path: PathBuf) -> Result<String> {
    let text = path.into_os_string().into_string().ok();
    text.context("a values file's path is not UTF-8; rename it")
}
