//! A rule allows every pairing of its groups, resources and names, so a short one can say more than
//! memory holds.

use super::effective::EffectiveRbac;
use super::role::{PolicyRule, Role};

/// What the rules that multiply may come to in one environment, each once for every access.
pub const MAX_COMBINATIONS: usize = 500_000;

/// A rule with no more than this costs little more than its text.
const FEW: usize = 1_000;

impl<'a> EffectiveRbac<'a> {
    /// The role with the most combinations, if all come to more than the limit.
    pub fn role_over_limit(&self) -> Option<&Role<'a>> {
        let weight = |role: &Role| {
            let counts = role.rules.iter().map(PolicyRule::combinations);
            counts.filter(|it| *it > FEW).fold(0, usize::saturating_add)
        };
        let weights: Vec<_> = self.roles().iter().map(weight).collect();
        let reached = || self.bindings.iter().filter_map(|it| it.role);
        let total = reached()
            .map(|it| weights[it])
            .fold(0, usize::saturating_add);
        let heaviest = reached().max_by_key(|it| weights[*it])?;
        (total > MAX_COMBINATIONS).then(|| &self.roles()[heaviest])
    }
}
