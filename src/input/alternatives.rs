//! Which files reach a cluster together, when nothing says so but their folders.
//!
//! A cluster has one object of each identity. So if `dev/` and `prod/` both define a role, they
//! are alternatives, while a sibling `base/` that repeats nothing goes with both.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::k8s::Identity;

/// A file, and what in it a rule may rely on.
pub struct Leaf<'a> {
    pub file: usize,
    pub steps: Vec<&'a str>,
    pub identities: Vec<Identity<'a>>,
}

/// The sets of files that may be deployed together. Each file is in at least one, and there is at
/// least one. `leaves` are in the order of their steps, of which the first `depth` are the same.
pub fn combinations(leaves: &[Leaf], depth: usize) -> Vec<Vec<usize>> {
    if leaves.iter().all(|leaf| leaf.steps.len() <= depth) {
        return vec![leaves.iter().map(|leaf| leaf.file).collect()];
    }
    let children = leaves.chunk_by(|left, right| left.steps.get(depth) == right.steps.get(depth));
    let children: Vec<_> = children.collect();
    let within: Vec<_> = children
        .iter()
        .map(|it| combinations(it, depth + 1))
        .collect();

    let mut all = Vec::new();
    for siblings in compatible(&children) {
        // Choices in different folders are independent, so each one's first are tried together,
        // then each one's second: to try every pairing would multiply them.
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

/// Full sets of siblings in which no two define one object, until each sibling is in a set.
fn compatible(siblings: &[&[Leaf]]) -> Vec<Vec<usize>> {
    let mut defined: Vec<HashSet<_>> = siblings
        .iter()
        .map(|leaves| leaves.iter().flat_map(|leaf| &leaf.identities).collect())
        .collect();
    let mut copies: HashMap<_, usize> = HashMap::new();
    for identity in defined.iter().flatten() {
        *copies.entry(*identity).or_default() += 1;
    }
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
