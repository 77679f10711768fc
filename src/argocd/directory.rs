//! Collects the manifests of an Application that has neither a chart nor a kustomization.
//!
//! Argo CD calls this a directory Application, and applies its `.yaml`, `.yml` and `.json` files as
//! they are. The plugin must pick the same files, by the options in the `directory` parameter:
//!
//! ```yaml
//! recurse: true
//! exclude: "tests/*"
//! ```

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde::de::IgnoredAny;
use walkdir::WalkDir;

use super::application::CONFIG_FILE;
use super::skipped_files::{SKIP_MARKER, SkipReason, SkippedFiles};
use super::{block, manifest_file};
use crate::render::repository::{PathError, Repository};
use crate::source::{FileOrigin, InputFile};
use crate::system::io::error_at;
use crate::yaml::{MAX_BYTES, Text, escape_controls};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const NO_JSONNET: &str = "the plugin cannot render Jsonnet. Commit the generated manifests, or do \
                          not use the plugin for this Application.";

/// The fields of Argo CD's `spec.source.directory`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct DirectoryBlock {
    recurse: bool,
    include: String,
    exclude: String,
    jsonnet: Jsonnet,
    disable_extension_filter: bool,
}

/// Jsonnet options are accepted only if empty: Argo CD writes `jsonnet: {}` into Applications that
/// have no Jsonnet.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Jsonnet {
    ext_vars: Vec<IgnoredAny>,
    tlas: Vec<IgnoredAny>,
    libs: Vec<IgnoredAny>,
}

/// The files of an Application's folder, divided into those to render and those that are skipped.
#[derive(Debug, Default)]
pub struct Directory {
    pub files: Vec<InputFile>,
    pub skipped: SkippedFiles,
    /// The size of all of `files`.
    total_bytes: usize,
}

/// Reads the Application's folder. Subfolders are read even without `recurse`, in order to warn
/// about the manifests in them.
pub fn read(block: &DirectoryBlock, repository: &Repository) -> Result<Directory> {
    let filter = DirectoryFilter::new(block)?;
    let mut directory = Directory::default();
    let walk = WalkDir::new(&repository.folder).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|it| it.file_name() != ".git") {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Err(error) if error.depth() > 0 && !block.recurse => continue,
            entry => entry.context("cannot read the Application's folder")?,
        };
        let name = &repository.display_name(entry.path());
        let link_target = entry.path_is_symlink().then(|| repository.find(name));
        let link_problem = match link_target {
            _ if name == CONFIG_FILE => continue,
            Some(Ok(target)) if target.is_dir() => {
                "Argo CD does not follow a symlink to a folder. List the folder in a \
                 kustomization instead."
            }
            _ if !has_manifest_extension(&name.to_ascii_lowercase()) => continue,
            Some(Err(PathError::NotFound)) => {
                "The symlink's target does not exist. Commit the target, or remove the symlink."
            }
            _ => {
                match repository.read(name) {
                    Ok(bytes) => directory.add_file(name, bytes, &filter)?,
                    Err(error) if filter.is_within_depth(name) && has_manifest_extension(name) => {
                        return Err(error);
                    }
                    Err(_) => {}
                }
                continue;
            }
        };
        if filter.is_within_depth(name) && filter.selects(name) {
            let reason = SkipReason::Unusable(link_problem.to_owned());
            directory.skipped.add(name, reason);
        }
    }
    Ok(directory)
}

impl Directory {
    /// Adds a file to `files` or `skipped`. A skipped file that does not look like a manifest is
    /// not recorded.
    fn add_file(&mut self, name: &str, bytes: Vec<u8>, filter: &DirectoryFilter) -> Result<()> {
        let mut file = InputFile::piped(name, bytes);
        file.origin = FileOrigin::InDirectory;
        if manifest_file::is_json(name)
            && let Ok(text) = Text::decode(&file.bytes)
        {
            // The file is parsed as YAML later, and YAML forbids some characters that JSON allows.
            file.bytes = escape_controls(text.as_str()).into_bytes();
        }
        let is_marked = Text::lossy(&file.bytes).as_str().contains(SKIP_MARKER);
        let is_jsonnet = name.ends_with(".jsonnet");
        let reason = if is_marked || !filter.selects(name) {
            SkipReason::Excluded
        } else if !filter.is_within_depth(name) {
            SkipReason::InSubfolder
        } else if !has_manifest_extension(name) {
            SkipReason::Unusable(
                "Argo CD reads only lower-case file extensions. Rename the file.".to_owned(),
            )
        } else if is_jsonnet {
            return Err(error_at(name, NO_JSONNET));
        } else if let Some(problem) = manifest_file::reason_to_skip(&file)? {
            SkipReason::Unusable(problem)
        } else {
            self.total_bytes += file.bytes.len();
            if self.total_bytes > MAX_BYTES {
                let problem = "with this file, the Application's manifests are over the limit of \
                               512 MiB. Split the Application into smaller ones.";
                return Err(error_at(name, problem));
            }
            self.files.push(file);
            return Ok(());
        };
        if is_jsonnet || file.is_meant_as_manifest() {
            self.skipped.add(name, reason);
        }
        Ok(())
    }
}

/// Applies `recurse`, `include` and `exclude` to paths relative to the Application's folder.
struct DirectoryFilter {
    recurse: bool,
    include: Option<GlobMatcher>,
    exclude: Option<GlobMatcher>,
}

impl DirectoryFilter {
    fn new(block: &DirectoryBlock) -> Result<Self> {
        let jsonnet = &block.jsonnet;
        if !(jsonnet.ext_vars.is_empty() && jsonnet.tlas.is_empty() && jsonnet.libs.is_empty()) {
            return Err(block::field_error("directory", "jsonnet", NO_JSONNET));
        }
        if block.disable_extension_filter {
            let problem = "the plugin reads only .yaml, .yml and .json files. Remove the field and \
                           give the files one of those extensions, or list them in a kustomization.";
            return Err(block::field_error(
                "directory",
                "disableExtensionFilter",
                problem,
            ));
        }
        Ok(Self {
            recurse: block.recurse,
            include: glob("include", &block.include)?,
            exclude: glob("exclude", &block.exclude)?,
        })
    }

    /// Whether `path` is in the folder itself, or `recurse` is on.
    fn is_within_depth(&self, path: &str) -> bool {
        self.recurse || !path.contains('/')
    }

    /// Whether `path` matches `include` and does not match `exclude`.
    fn selects(&self, path: &str) -> bool {
        self.exclude.as_ref().is_none_or(|it| !it.is_match(path))
            && self.include.as_ref().is_none_or(|it| it.is_match(path))
    }
}

fn has_manifest_extension(path: &str) -> bool {
    EXTENSIONS.iter().any(|it| path.ends_with(it))
}

/// Compiles `include` or `exclude`. In Argo CD's patterns `*` also matches `/`, and `**` means the
/// same as `*`. So `**/a.yaml` matches `x/a.yaml` but not `a.yaml`.
fn glob(field: &str, pattern: &str) -> Result<Option<GlobMatcher>> {
    if pattern.is_empty() {
        return Ok(None);
    }
    let mut characters: Vec<_> = pattern.chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    let glob = GlobBuilder::new(&String::from_iter(characters))
        .backslash_escape(true)
        .empty_alternates(true)
        .build()
        .map_err(|error| block::field_error("directory", field, &error.to_string()))?;
    Ok(Some(glob.compile_matcher()))
}
