//! Goes from the errors in a log to their causes and fixes, for `krm-mend diagnose`.
//!
//! An error such as `no matches for kind "CronJob"` names no rule and no setting. `log_matches`
//! finds the errors that the rules know. `known_error` then tries settings on the user's manifests
//! until one repairs the cause, and `report` prints the command to run.

mod known_error;
mod log_matches;
pub mod report;

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;
use typed_arena::Arena;

pub use log_matches::{LogMatches, log_matches, rules_for};

use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::input::Input;
use crate::rules::diagnosis::Diagnosis;
use crate::rules::finalizers_rbac::diagnosis::{Controllers, DryRun, RequestDryRun, find_owner};
use crate::rules::{LogMatch, SettingOverrides};
use crate::settings::Settings;
use crate::source::{Source, Tree};

/// Diagnoses each error. `sources` are the manifests, which may be empty and are left unchanged.
pub fn diagnose(
    log_matches: &LogMatches,
    sources: &mut [Source],
    settings: &Settings,
) -> Result<Vec<Diagnosis>, Error> {
    let (has_manifests, controllers) = (!sources.is_empty(), read_controllers(sources));
    // A log may hold many errors that need the same dry run.
    let mut cache = HashMap::new();
    let mut run = |overrides: SettingOverrides| {
        if !cache.contains_key(&overrides) {
            let result = dry_run(sources, &engine::amend_settings(settings, &overrides)?)?;
            cache.insert(overrides.clone(), Rc::new(result));
        }
        Ok(Rc::clone(&cache[&overrides]))
    };
    let mut diagnoses = IndexSet::new();
    for (rule, log_match) in log_matches {
        let dry_run = has_manifests.then_some::<RequestDryRun>(&mut run);
        diagnoses.insert(match log_match {
            LogMatch::Known(error) => known_error::diagnose(rule, error, settings, dry_run)?,
            LogMatch::OwnerRef(error) => find_owner(error, &controllers, settings, dry_run)?,
        });
    }
    Ok(diagnoses.into_iter().collect())
}

/// Repairs the manifests in memory and undoes the repair, to learn what `krm-mend fix` would do.
fn dry_run(sources: &mut [Source], settings: &Settings) -> Result<DryRun, Error> {
    let result = DryRun {
        findings: engine::run(sources, settings, RunMode::Preview)?.findings,
        controllers: read_controllers(sources),
    };
    for source in sources {
        source.stream.revert();
    }
    Ok(result)
}

fn read_controllers(sources: &[Source]) -> Controllers {
    Controllers::of(&Input::read(sources, &Tree::default(), &Arena::new()).environments())
}
