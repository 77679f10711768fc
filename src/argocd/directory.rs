//! The `directory` block, and which files of a plain folder Argo CD renders, refuses or passes over.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde::de::IgnoredAny;
use walkdir::WalkDir;

use super::application::CONFIG_FILE;
use super::repository::{PathError, Repository};
use super::skipped_files::{SKIP_MARKER, SkipReason, SkippedFiles};
use super::{block, manifest_file};
use crate::source::{FileOrigin, InputFile};
use crate::system::io::error_at;
use crate::yaml::{MAX_BYTES, Text, escape_controls};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const NO_JSONNET: &str = "Jsonnet is not rendered; commit what it generates, or keep this \
                       Application without the plugin";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DirectoryBlock {
    recurse: bool,
    include: String,
    exclude: String,
    jsonnet: Jsonnet,
}

/// Argo CD writes an empty one into Applications that have no Jsonnet.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Jsonnet {
    ext_vars: Vec<IgnoredAny>,
    tlas: Vec<IgnoredAny>,
    libs: Vec<IgnoredAny>,
}

#[derive(Debug, Default)]
pub struct Directory {
    pub files: Vec<InputFile>,
    pub skipped: SkippedFiles,
    total_bytes: usize,
}

/// Subfolders are read even without `recurse`, to say what is left out.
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
                "a link to a folder is not followed; use a kustomization to list it"
            }
            _ if !has_manifest_extension(&name.to_ascii_lowercase()) => continue,
            Some(Err(PathError::NotFound)) => "this link leads nowhere; commit its target",
            _ => {
                match repository.read(name) {
                    Ok(bytes) => directory.add_file(name, bytes, &filter)?,
                    Err(error) if filter.reaches(name) && has_manifest_extension(name) => {
                        return Err(error);
                    }
                    Err(_) => {}
                }
                continue;
            }
        };
        if filter.reaches(name) && filter.selects(name) {
            let reason = SkipReason::Unusable(link_problem.to_owned());
            directory.skipped.add(name, reason);
        }
    }
    Ok(directory)
}

impl Directory {
    fn add_file(&mut self, name: &str, bytes: Vec<u8>, filter: &DirectoryFilter) -> Result<()> {
        let mut file = InputFile::piped(name, bytes);
        file.origin = FileOrigin::InDirectory;
        if manifest_file::is_json(name)
            && let Ok(text) = Text::decode(&file.bytes)
        {
            // It is parsed as YAML from here on.
            file.bytes = escape_controls(text.as_str()).into_bytes();
        }
        let is_marked = Text::lossy(&file.bytes).as_str().contains(SKIP_MARKER);
        let is_jsonnet = name.ends_with(".jsonnet");
        let reason = if is_marked || !filter.selects(name) {
            SkipReason::Excluded
        } else if !filter.reaches(name) {
            SkipReason::InSubfolder
        } else if !has_manifest_extension(name) {
            SkipReason::Unusable("Argo CD reads only lower-case extensions; rename it".to_owned())
        } else if is_jsonnet {
            return Err(error_at(name, NO_JSONNET));
        } else if let Some(problem) = manifest_file::reason_to_skip(&file)? {
            SkipReason::Unusable(problem)
        } else {
            self.total_bytes += file.bytes.len();
            if self.total_bytes > MAX_BYTES {
                let problem =
                    "the files together are over the limit of 512 MiB; split the Application";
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

/// Sorts the files of a folder, which are given by their paths from it.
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
        Ok(Self {
            recurse: block.recurse,
            include: glob("include", &block.include)?,
            exclude: glob("exclude", &block.exclude)?,
        })
    }

    /// Whether Argo CD so much as looks at this path.
    fn reaches(&self, path: &str) -> bool {
        self.recurse || !path.contains('/')
    }

    fn selects(&self, path: &str) -> bool {
        self.exclude.as_ref().is_none_or(|it| !it.is_match(path))
            && self.include.as_ref().is_none_or(|it| it.is_match(path))
    }
}

fn has_manifest_extension(path: &str) -> bool {
    EXTENSIONS.iter().any(|it| path.ends_with(it))
}

/// In Argo CD's globs `*` crosses folders, and `**` is no more: `**/a.yaml` needs a folder.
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
