//! Guesses from the folder layout which files are applied to one cluster together.
//!
//! A cluster holds one object of each kind and name. So if `dev/` and `prod/` both define the same
//! role, they are alternatives, while a sibling `common/` that repeats nothing goes with both.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use crate::k8s::{Identity, Kind, Object};

/// A file's path, and the objects in it that show an alternative if another file repeats them.
pub struct FileObjects<'i> {
    /// The caller's number for the file.
    file: usize,
    steps: Vec<&'i str>,
    identities: Vec<Identity<'i>>,
}

impl<'i> FileObjects<'i> {
    pub fn new<'a: 'i>(
        file: usize,
        path: &'i str,
        objects: impl Iterator<Item = &'i Object<'a>>,
    ) -> Self {
        // A Namespace is often repeated within one install, and no rule refers to a workload.
        let objects = objects.filter(|it| it.is_permanent() && it.kind.is_some_and(is_referred_to));
        Self {
            file,
            steps: path.split('/').collect(),
            identities: objects.map(Object::identity).collect(),
        }
    }
}

fn is_referred_to(kind: Kind) -> bool {
    !kind.is_workload()
}

/// The sets of files that may be deployed together. There is at least one, and each file is in one.
pub fn combinations(mut files: Vec<FileObjects>) -> Vec<Vec<usize>> {
    files.sort_by(|left, right| left.steps.cmp(&right.steps));
    combinations_in_folder(&files, 0)
}

/// `files` are sorted, and the first `depth` steps of their paths are the same.
fn combinations_in_folder(files: &[FileObjects], depth: usize) -> Vec<Vec<usize>> {
    if files.iter().all(|file| file.steps.len() <= depth) {
        return vec![files.iter().map(|file| file.file).collect()];
    }
    let children = files.chunk_by(|left, right| left.steps.get(depth) == right.steps.get(depth));
    let children: Vec<_> = children.collect();
    let within: Vec<_> = children
        .iter()
        .map(|it| combinations_in_folder(it, depth + 1))
        .collect();

    let mut all = Vec::new();
    for siblings in compatible(&children) {
        // Alternatives in different subfolders are independent, and every pairing would be too many.
        // So the first alternatives of all subfolders are combined, then the second ones, and so on.
        let rounds = siblings.iter().map(|it| within[*it].len()).max();
        for round in 0..rounds.unwrap_or_default() {
            let chosen = siblings
                .iter()
                .flat_map(|it| &within[*it][round % within[*it].len()]);
            all.push(chosen.copied().collect());
        }
    }
    all
}

/// Groups the files and subfolders of one folder into sets in which no two define the same object.
/// Each set is as large as it can be, and each sibling is in at least one.
fn compatible(siblings: &[&[FileObjects]]) -> Vec<Vec<usize>> {
    let mut defined: Vec<HashSet<_>> = siblings
        .iter()
        .map(|files| files.iter().flat_map(|file| &file.identities).collect())
        .collect();
    let mut copies = defined.iter().flatten().copied().counts();
    copies.retain(|_, count| *count > 1);
    for identities in &mut defined {
        identities.retain(|it| copies.contains_key(it));
    }

    let (common, contested): (Vec<_>, Vec<_>) =
        (0..siblings.len()).partition(|it| defined[*it].is_empty());
    let mut unplaced: BTreeSet<_> = contested.iter().copied().collect();
    let mut sets = Vec::new();
    while sets.is_empty() || !unplaced.is_empty() {
        let (mut set, mut taken) = (common.clone(), HashSet::<&Identity>::new());
        for &sibling in unplaced.iter().chain(&contested) {
            if taken.len() == copies.len() {
                break;
            }
            if defined[sibling].iter().all(|it| !taken.contains(it)) {
                taken.extend(&defined[sibling]);
                set.push(sibling);
            }
        }
        for sibling in &set {
            unplaced.remove(sibling);
        }
        sets.push(set);
    }
    sets
}
