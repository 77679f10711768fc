//! `fix` and `check` on random trees, held against the real kustomize.
//!
//! `KRM_MEND_SEEDS=7` runs one seed, and `KRM_MEND_SEEDS=0..500` a range.

mod generator;
mod properties;
mod regressions;
