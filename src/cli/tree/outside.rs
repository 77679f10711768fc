//! Finds the kustomizations and the Flux and Argo CD objects that are outside the named paths.
//!
//! `krm-mend fix base` must not break the overlay in `prod/`, even though nobody named that folder.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::deployers;
use super::repository::Repository;
use crate::cli::inputs::Inputs;
use crate::cli::walk::real;
use crate::render::is_kustomization;
use crate::source::{FileOrigin, InputFile, has_manifest_extension};

/// Outside a Git repository, the search may start in a home folder. This many entries end it.
const MAX_ENTRIES: usize = 200_000;

/// The files in the repository that may define a root, and that were not named.
pub(super) fn files(inputs: &Inputs) -> Vec<InputFile> {
    let named = || {
        inputs
            .files
            .iter()
            .zip(&inputs.paths)
            .filter(|(it, _)| it.origin.is_named())
            .map(|(_, path)| path)
    };
    let folders: BTreeSet<_> = named().filter_map(|it| it.parent()).collect();
    let tops = folders.into_iter().filter_map(|it| {
        Some(
            Repository::around(&it.join("*"), inputs)
                .outermost()?
                .to_owned(),
        )
    });
    let mut tops = Vec::from_iter(tops.collect::<BTreeSet<_>>());
    tops.dedup_by(|inner, outer| inner.starts_with(outer));

    // An overlay that is ignored or excluded is deployed all the same.
    let skipped = inputs
        .skipped
        .ignored
        .iter()
        .chain(&inputs.skipped.excluded);
    let walks = tops
        .iter()
        .map(|it| walk(it, &inputs.folders, true))
        .chain(skipped.map(|it| walk(it, &[], false)));
    let named: HashSet<_> = named().collect();
    let found = walks
        .flatten()
        .take(MAX_ENTRIES)
        .flatten()
        .map(ignore::DirEntry::into_path);
    let found =
        found.filter(|it| (has_manifest_extension(it) || is_kustomization(it)) && it.is_file());
    let found: BTreeSet<_> = found
        .map(|it| real(&it))
        .filter(|it| !named.contains(it))
        .collect();
    let files = found
        .iter()
        .filter_map(|path| inputs.read(path, FileOrigin::Context).ok());
    files
        .filter(|it| it.is_kustomization() || deployers::may_be_in(&it.bytes))
        .collect()
}

/// Leaves out `named`, whose files are known. Hidden folders such as `.deploy` are searched only in
/// a Git repository, because a home folder has large ones.
fn walk(top: &Path, named: &[PathBuf], obeys_gitignore: bool) -> ignore::Walk {
    let named = named.to_vec();
    let mut walk = WalkBuilder::new(top);
    walk.standard_filters(obeys_gitignore)
        .git_global(false)
        .hidden(!top.join(".git").exists());
    walk.max_depth(named.contains(&top.to_owned()).then_some(0));
    walk.filter_entry(move |it| {
        it.file_name() != ".git" && !named.iter().any(|folder| folder == it.path())
    })
    .build()
}
