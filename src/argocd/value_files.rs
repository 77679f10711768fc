//! Finds the files that an Argo CD Application lists in Helm's `valueFiles` and `fileParameters`.
//!
//! An entry may be a path such as `/env/$ARGOCD_APP_NAME.yaml`, a URL, or in `valueFiles` a glob.
//! Helm would read any file on the sidecar's disk, so each path is checked to be inside the
//! repository before Helm gets it.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::application::RenderRequest;
use super::{block, variables};
use crate::render::glob;
use crate::render::repository::{PathError, Repository};
use crate::text::printable;

/// One entry of `valueFiles` or `fileParameters`, with its variables substituted.
#[derive(Debug)]
pub enum FileAddress {
    /// Not yet checked to be inside the repository.
    Path(String),
    Url(String),
}

impl FileAddress {
    /// `written` is an entry of `field` in the `helm` parameter.
    pub fn parse(field: &str, written: &str, request: &RenderRequest) -> Result<Self> {
        let refuse = |problem: &str| Err(block::field_error("helm", field, problem));
        if let Some(source) = variables::other_source(written) {
            return refuse(&format!(
                "{written} is in the source {source}, and Argo CD sends a plugin only the chart's \
                 own source. Move the file to the chart's repository, or copy its content into \
                 `values`."
            ));
        }
        let path = request.application.variables.expand(written);
        let may_fetch = request.admin_flags.fetch_dependencies;
        match path.split_once("://") {
            None => Ok(Self::Path(path)),
            Some(("http" | "https", _)) if may_fetch => Ok(Self::Url(path)),
            Some(("http" | "https", _)) => refuse(
                "an entry is a URL, and downloads are off. Commit the file, or ask the sidecar's \
                 administrator to add --fetch-dependencies.",
            ),
            Some((scheme, _)) => refuse(&format!(
                "the plugin does not support {scheme}:// URLs, only http and https. Commit the \
                 file, and list its path."
            )),
        }
    }

    /// The canonical path or the URL to pass to Helm.
    pub fn locate(&self, repository: &Repository) -> Result<String> {
        match self {
            Self::Path(path) => path_argument(repository.file(path)?),
            Self::Url(url) => Ok(url.clone()),
        }
    }
}

/// The canonical paths and URLs for `valueFiles`, with globs expanded, in Argo CD's order.
///
/// A file that is listed by name takes that position even if a glob also matches it: `[*.yaml,
/// a.yaml]` gives `b.yaml, a.yaml`. Any other repeated file takes its first position.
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
    text.context("the path of a values file is not valid UTF-8. Rename the file or its folder.")
}
