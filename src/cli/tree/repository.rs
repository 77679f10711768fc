//! Finds, on disk, the paths that Flux and Argo CD give from the top of a Git repository.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::cli::inputs::Inputs;
use crate::cli::walk::real;

pub(super) struct Repository {
    /// The folders that may be the top, the likeliest first. A repository may be checked without
    /// its `.git`, or be kept inside another.
    tops: Vec<PathBuf>,
}

impl Repository {
    /// The repository that has `file`. For a file that is not on disk, that of the current folder.
    pub fn around(file: &Path, inputs: &Inputs) -> Self {
        let folder = file
            .parent()
            .filter(|it| it.is_absolute())
            .unwrap_or(&inputs.here);
        let named = inputs
            .folders
            .iter()
            .find(|it| folder.starts_with(it))
            .map_or(folder, PathBuf::as_path);
        let here = Some(inputs.here.as_path())
            .filter(|it| folder.starts_with(it) && it.parent().is_some());
        let git = folder.ancestors().find(|it| it.join(".git").exists());
        let top = git
            .or(here.filter(|it| named.starts_with(it)))
            .unwrap_or(named);
        let mut tops: Vec<_> = folder
            .ancestors()
            .take_while(|it| it.starts_with(top))
            .map(Path::to_owned)
            .collect();
        tops.reverse();
        // The user may have named, or be in, only the folder of one cluster or one base.
        let parent = top.parent().filter(|_| git.is_none() && top == named);
        tops.extend(
            parent
                .filter(|it| !holds_unrelated_folders(it))
                .map(Path::to_owned),
        );
        Self { tops }
    }

    /// The outermost folder that may belong to the repository.
    pub fn outermost(&self) -> Option<&Path> {
        self.tops.iter().map(PathBuf::as_path).min()
    }

    /// The real path of `path` in the repository at `url`, if that may be this one and has the path.
    pub fn local_path(&self, url: Option<&str>, path: &str) -> Option<PathBuf> {
        if url.is_some_and(|it| self.is_other_than(it)) {
            return None;
        }
        let mut found = self
            .tops
            .iter()
            .map(|top| (top, real(&top.join(path.trim_start_matches('/')))));
        found
            .find(|(top, path)| path.starts_with(top) && path.exists())
            .map(|(_, path)| path)
    }

    /// A fork or a mirror has another host or owner, so only the repository's own name is compared.
    fn is_other_than(&self, url: &str) -> bool {
        let name = |url: &str| {
            let last = url.trim().trim_end_matches('/').rsplit(['/', ':']).next();
            last.unwrap_or_default()
                .trim_end_matches(".git")
                .to_lowercase()
        };
        let config = self
            .tops
            .first()
            .and_then(|it| fs::read_to_string(it.join(".git/config")).ok());
        let settings = config
            .iter()
            .flat_map(|it| it.lines())
            .filter_map(|it| it.split_once('='));
        let remotes: Vec<_> = settings
            .filter(|(key, _)| key.trim() == "url")
            .map(|(_, url)| name(url))
            .collect();
        !remotes.is_empty() && !remotes.contains(&name(url))
    }
}

/// Whether this is the root, the home folder or the temporary one, none of which is a repository.
fn holds_unrelated_folders(folder: &Path) -> bool {
    let mut known = env::home_dir().into_iter().chain([env::temp_dir()]);
    folder.parent().is_none() || known.any(|it| real(&it) == folder)
}
