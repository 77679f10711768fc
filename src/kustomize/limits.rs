//! The limits on one root, past which following its kustomizations would take minutes.

use std::fmt;

use crate::k8s::ManifestId;

/// Each kustomization looks at every name that an object has had, so a chain costs its length cubed.
const MAX_DEPTH: usize = 64;
/// Bases that each list the next one twice double with every level.
const MAX_VISITS: usize = 10_000;
/// A patch without a `name` in its target is held against every object.
const MAX_SELECTIONS: usize = 2_000_000;

/// What one root has cost so far.
#[derive(Default)]
pub(super) struct Cost {
    /// The kustomizations from the root down to the present one.
    pub above: Vec<ManifestId>,
    pub visits: usize,
    pub selections: usize,
    pub exceeded: Option<Limit>,
}

impl Cost {
    /// Whether the root is still within every limit. Once it is not, that stays so.
    pub fn is_within_limits(&mut self) -> bool {
        let limits = [
            (self.above.len() > MAX_DEPTH).then_some(Limit::Depth),
            (self.visits > MAX_VISITS).then_some(Limit::Visits),
            (self.selections > MAX_SELECTIONS).then_some(Limit::Selections),
        ];
        self.exceeded = self.exceeded.or(limits.into_iter().flatten().next());
        self.exceeded.is_none()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Limit {
    Depth,
    Visits,
    Selections,
}

/// A root that is too much to follow. It displays the cause and the remedy.
#[derive(Clone, Copy, Debug)]
pub struct PastLimit {
    pub root: ManifestId,
    pub(super) limit: Limit,
}

impl fmt::Display for PastLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.limit {
            Limit::Depth => write!(
                f,
                "the kustomization's bases are nested past the limit of {MAX_DEPTH} levels"
            ),
            Limit::Visits => write!(
                f,
                "the kustomization loads bases and components past the limit of {MAX_VISITS} times"
            ),
            Limit::Selections => write!(
                f,
                "the kustomization's patches and transformers, times the objects that each may select, are past the limit of {MAX_SELECTIONS}"
            ),
        }?;
        f.write_str("; pipe the output of `kustomize build` through krm-mend instead")
    }
}
