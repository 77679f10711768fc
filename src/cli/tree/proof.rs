//! Proves the edits of `fix` against the real kustomize, before any file is written.
//!
//! The engine makes each repair twice: in the files, and in what kustomize printed for them. So
//! the repaired files must build to the repaired output. Where they do not, the repair is withdrawn,
//! and the engine runs again without it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::comparison::{self, Difference};
use super::roots::KustomizeRoot;
use crate::cli::files;
use crate::engine::{self, Outcome, RunMode};
use crate::error::Error;
use crate::render::{Kustomize, in_parallel};
use crate::rules::api_migration;
use crate::settings::Settings;
use crate::source::{RepairId, Source, SourceId, SourceKind, Tree, Withdrawal};
use crate::yaml::Text;

pub(super) struct Proof<'p> {
    pub kustomize: &'p Kustomize,
    /// They come first among the tree's roots.
    pub roots: &'p [KustomizeRoot],
    /// The path of each input file.
    pub paths: &'p [PathBuf],
    /// For each source that is a file, the file's index and its text.
    pub texts: &'p [(usize, &'p Text<'p>)],
    pub settings: &'p Settings,
    pub mode: RunMode,
    pub shows_progress: bool,
}

/// The results so far, by a hash of the root and its edits. No root is built twice with the same edits.
#[derive(Default)]
struct Results {
    hasher: RandomState,
    differences: HashMap<u64, Vec<Difference>>,
}

/// A root whose build came out wrong.
struct Failure {
    root: usize,
    /// The source with the root's output.
    build: SourceId,
    differences: Vec<Difference>,
}

impl Proof<'_> {
    /// Leaves in `sources` only repairs that are proved, and adds the others to `tree.withdrawn`.
    pub fn run(&self, sources: &mut [Source], tree: &mut Tree) -> Result<Outcome, Error> {
        let mut results = Results::default();
        loop {
            let outcome = self.repair(sources, tree)?;
            let failures = self.failures(sources, None, &mut results);
            let Some(first) = failures.first() else {
                return Ok(outcome);
            };
            let withdrawn = tree.withdrawn.len();
            // If an object with a single repair comes out wrong, no search is needed.
            for Failure {
                root,
                build,
                differences,
            } in &failures
            {
                for Difference { document, effect } in differences {
                    let repairs = outcome.changes.0.iter();
                    let own = repairs.filter(|(_, edited)| {
                        edited
                            .iter()
                            .any(|it| (it.source, Some(it.document)) == (*build, *document))
                    });
                    if let Ok((id, _)) = own.exactly_one() {
                        tree.withdrawn.entry(id.clone()).or_insert(Withdrawal {
                            root: *root,
                            effect: effect.clone(),
                        });
                    }
                }
            }
            if tree.withdrawn.len() == withdrawn {
                self.search(first, &outcome, sources, tree, &mut results)?;
            }
        }
    }

    fn repair(&self, sources: &mut [Source], tree: &Tree) -> Result<Outcome, Error> {
        for source in &mut *sources {
            source.stream.revert();
        }
        engine::run_on_tree(sources, tree, self.settings, self.mode)
    }

    /// Withdraws every repair in the root's files, and lets them back in by halves.
    fn search(
        &self,
        failure: &Failure,
        outcome: &Outcome,
        sources: &mut [Source],
        tree: &mut Tree,
        results: &mut Results,
    ) -> Result<(), Error> {
        let root = failure.root;
        let is_read = |source: SourceId| {
            self.texts
                .get(source.0)
                .is_some_and(|(file, _)| self.roots[root].reads.may_read(&self.paths[*file]))
        };
        let suspects = outcome
            .changes
            .0
            .iter()
            .filter(|(_, edited)| edited.iter().any(|it| is_read(it.source)));
        // Other repairs build on a migration.
        let suspects = suspects
            .map(|(id, _)| id.clone())
            .sorted_by_key(|it| it.rule != api_migration::RULE.name)
            .collect_vec();
        let withdraw = |tree: &mut Tree, repairs: &[RepairId], failure: &Failure| {
            let withdrawal = Withdrawal {
                root,
                effect: failure.differences[0].effect.clone(),
            };
            tree.withdrawn
                .extend(repairs.iter().map(|it| (it.clone(), withdrawal.clone())));
        };
        withdraw(tree, &suspects, failure);
        let mut pending = vec![&suspects[..]];
        while let Some(repairs) = pending.pop() {
            tree.withdrawn.retain(|id, _| !repairs.contains(id));
            self.repair(sources, tree)?;
            if let Some(failure) = self.failures(sources, Some(root), results).first() {
                withdraw(tree, repairs, failure);
                let (first, second) = repairs.split_at(repairs.len() / 2);
                pending.extend([second, first].into_iter().filter(|_| repairs.len() > 1));
            }
        }
        Ok(())
    }

    /// Builds each root that reads an edited file, or `only` one, from a private copy.
    fn failures(
        &self,
        sources: &[Source],
        only: Option<usize>,
        results: &mut Results,
    ) -> Vec<Failure> {
        let changes = files::changes(sources, self.texts);
        let mut jobs = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let SourceKind::Build { root, .. } = source.kind else {
                continue;
            };
            let Some(KustomizeRoot { reads, .. }) = self
                .roots
                .get(root)
                .filter(|_| only.is_none_or(|it| it == root))
            else {
                continue;
            };
            let edits = changes
                .iter()
                .map(|(file, bytes)| (self.paths[*file].as_path(), bytes.as_slice()));
            let edits: Vec<(&Path, &[u8])> =
                edits.filter(|(path, _)| reads.may_read(path)).collect();
            if !edits.is_empty() {
                let key =
                    results
                        .hasher
                        .hash_one((root, &edits, source.stream.pieces().collect_vec()));
                jobs.push((key, root, SourceId(index), edits));
            }
        }
        let new = jobs
            .iter()
            .filter(|(key, ..)| !results.differences.contains_key(key))
            .collect_vec();
        let built = in_parallel(
            "Proving",
            self.shows_progress && only.is_none(),
            &new,
            |(key, root, build, edits)| {
                let KustomizeRoot { job, reads, .. } = &self.roots[*root];
                (
                    *key,
                    comparison::differences(
                        &sources[*build],
                        self.kustomize.build(job, reads, edits),
                    ),
                )
            },
        );
        results.differences.extend(built);
        let all = jobs.iter().map(|(key, root, build, _)| Failure {
            root: *root,
            build: *build,
            differences: results.differences[key].clone(),
        });
        all.filter(|it| !it.differences.is_empty()).collect()
    }
}
