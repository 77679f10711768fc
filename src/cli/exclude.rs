//! `--exclude`: the files and folders that the user wants left alone.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use itertools::{Itertools, chain};

use crate::text::{shell_path, shell_word};

#[derive(Debug, clap::Args)]
pub struct ExcludeFlags {
    /// Skip files and folders whose name or path matches; may be repeated
    #[arg(long = "exclude", value_name = "GLOB", value_parser = glob)]
    globs: Vec<Glob>,
}

impl ExcludeFlags {
    /// These flags and `paths`, as the end of a command to suggest.
    pub fn with_paths(&self, paths: &[PathBuf]) -> String {
        let flag = |glob| shell_word(&format!("--exclude={glob}"));
        let paths = paths.iter().map(|it| shell_path(&it.to_string_lossy()));
        self.globs.iter().map(flag).chain(paths).join(" ")
    }

    /// `here` is the real path of the current folder.
    pub fn compile(&self, here: &Path) -> Result<Exclusion, globset::Error> {
        Ok(Exclusion {
            globs: GlobSet::new(&self.globs)?,
            here: here.to_owned(),
        })
    }
}

/// Also takes a path in the form in which a shell completes it, such as `./vendor/`.
fn glob(text: &str) -> Result<Glob, globset::Error> {
    let bare = text.trim_start_matches("./").trim_end_matches('/');
    GlobBuilder::new(bare).literal_separator(true).build()
}

/// A path from the command line, as the user typed it and without symlinks.
#[derive(Clone, Debug)]
pub struct PathArgument {
    pub typed: PathBuf,
    pub real: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Exclusion {
    globs: GlobSet,
    here: PathBuf,
}

impl Exclusion {
    /// Whether a glob matches any of the ways in which a user would write the real `path`.
    pub fn matches(&self, path: &Path, argument: &PathArgument) -> bool {
        let inside = path.strip_prefix(&argument.real).ok();
        let typed = inside.map(|it| argument.typed.iter().chain(it).collect::<PathBuf>());
        let spellings = [
            path.file_name().map(Path::new),
            inside,
            typed.as_deref(),
            path.strip_prefix(&self.here).ok(),
            Some(path),
        ];
        let mut spellings = spellings.into_iter().flatten();
        spellings.any(|it| !it.as_os_str().is_empty() && self.globs.is_match(it))
    }

    /// Whether a glob matches `path` or a folder above it. The folders above the current one
    /// do not count, so that the result is the same wherever a repository is checked out.
    pub fn covers(&self, path: &Path, argument: &PathArgument) -> bool {
        let is_in_view = |it: &&Path| it.starts_with(&argument.real) || it.starts_with(&self.here);
        let folders = path.ancestors().skip(1).take_while(is_in_view);
        chain([path], folders).any(|it| it != self.here && self.matches(it, argument))
    }
}
