//! From the errors in a log to what repairs them.

mod controllers;
mod diagnosis;
mod dry_runs;
mod known_error;
mod log_matches;
mod owner;

use indexmap::IndexSet;

pub use diagnosis::Diagnosis;
pub use log_matches::{LogMatches, log_matches, rules_for};

use crate::error::Error;
use crate::rules::LogMatch;
use crate::settings::Settings;
use crate::source::Source;
use dry_runs::DryRuns;

/// `sources` are the manifests, of which there may be none. They are left as they were.
pub fn diagnose(
    log_matches: &LogMatches,
    sources: &mut [Source],
    settings: &Settings,
) -> Result<Vec<Diagnosis>, Error> {
    let mut dry_runs = DryRuns::new(sources, settings);
    let mut diagnoses = IndexSet::new();
    for (rule, log_match) in log_matches {
        diagnoses.insert(match log_match {
            LogMatch::Known(error) => known_error::diagnose(rule, error, &mut dry_runs)?,
            LogMatch::OwnerRef(error) => owner::diagnose(rule, error, &mut dry_runs)?,
        });
    }
    Ok(diagnoses.into_iter().collect())
}
