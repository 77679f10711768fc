//! From the errors in a log to what repairs them.

mod dry_runs;
mod known_error;
mod log_matches;

use indexmap::IndexSet;

pub use crate::rules::diagnosis::Diagnosis;
pub use log_matches::{LogMatches, log_matches, rules_for};

use crate::error::Error;
use crate::rules::{LogMatch, finalizers_rbac};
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
            LogMatch::OwnerRef(error) => {
                let manifests = dry_runs.suspects.clone();
                finalizers_rbac::diagnosis::diagnose(
                    rule,
                    error,
                    manifests.as_deref(),
                    &settings.owners,
                    &mut |extra| dry_runs.run(extra),
                )?
            }
        });
    }
    Ok(diagnoses.into_iter().collect())
}
