//! Goes from the errors in a log to their causes and fixes, for `krm-mend diagnose`.
//!
//! An error such as `no matches for kind "CronJob"` names no rule and no setting. `log_matches`
//! finds the errors that the rules know. `known_error` then tries settings on the user's manifests
//! until one repairs the cause, and `report` prints the command to run.

mod known_error;
mod log_matches;
pub mod report;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use typed_arena::Arena;

pub use log_matches::{LogMatches, MAX_MATCHES, log_matches, rules_for};

use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::input::Input;
use crate::rules::diagnosis::{Diagnosis, Verdict};
use crate::rules::finalizers_rbac::diagnosis::{Controllers, DryRun, RequestDryRun, find_owners};
use crate::rules::{KnownError, LogMatch, SettingOverrides, missing_permission};
use crate::settings::Settings;
use crate::source::{Source, Tree};

/// Diagnoses each error, the undecided last. `sources` are the manifests, which may be empty and are
/// left unchanged.
pub fn diagnose(
    log_matches: &LogMatches,
    sources: &mut [Source],
    settings: &Settings,
) -> Result<Vec<Diagnosis>, Error> {
    let (mut known, mut owner_refs, mut forbidden) = (Vec::new(), Vec::new(), Vec::new());
    for (rule, log_match) in log_matches {
        match log_match {
            LogMatch::Known(error) => known.push((*rule, error)),
            LogMatch::OwnerRef(error) => owner_refs.push(error),
            LogMatch::Forbidden(error) => forbidden.push((*rule, error)),
        }
    }
    drop_explained(&mut known, forbidden.iter().map(|(rule, _)| *rule));

    let (has_manifests, mut diagnoses) = (!sources.is_empty(), Vec::new());
    if !forbidden.is_empty() {
        let (tree, arena) = (Tree::default(), Arena::new());
        let input = Input::read(sources, &tree, &arena);
        diagnoses = missing_permission::diagnose(&forbidden, has_manifests.then_some(&input));
    }
    let controllers = (!owner_refs.is_empty()).then(|| read_controllers(sources));
    // A log may hold many errors that need the same dry run.
    let mut cache = HashMap::new();
    let mut run = |overrides: SettingOverrides| {
        if !cache.contains_key(&overrides) {
            let result = dry_run(sources, &engine::amend_settings(settings, &overrides)?)?;
            cache.insert(overrides.clone(), Rc::new(result));
        }
        Ok(Rc::clone(&cache[&overrides]))
    };
    if let Some(controllers) = &controllers {
        let dry_run = has_manifests.then_some::<RequestDryRun>(&mut run);
        diagnoses.extend(find_owners(&owner_refs, controllers, settings, dry_run)?);
    }
    for (rule, error) in known {
        let dry_run = has_manifests.then_some::<RequestDryRun>(&mut run);
        diagnoses.push(known_error::diagnose(rule, error, settings, dry_run)?);
    }
    let rules = log_matches
        .iter()
        .map(|(rule, _)| *rule)
        .unique()
        .collect_vec();
    diagnoses.sort_by_key(|it| {
        let first_in_log = rules.iter().position(|rule| *rule == it.rule);
        (it.verdict == Verdict::Undecided, first_in_log)
    });
    Ok(diagnoses.into_iter().unique().collect())
}

/// One failure is often logged several times, and only once with its reason: a pod's events have
/// "Failed to pull image" with the registry's answer, and then "Back-off pulling image" without.
/// `other_rules` have errors of another type, all of which have their reasons.
fn drop_explained<'e>(
    errors: &mut Vec<(&'static str, &'e KnownError)>,
    other_rules: impl Iterator<Item = &'static str>,
) {
    let subject = |error: &'e KnownError| error.pod.as_ref().or(error.image.as_ref());
    let mut explained: HashSet<_> = other_rules.map(|rule| (rule, None)).collect();
    for &(rule, error) in &*errors {
        if !error.lacks_reason {
            explained.insert((rule, subject(error)));
        }
        // An entry that does not even name what failed adds nothing to one that does.
        if subject(error).is_some() {
            explained.insert((rule, None));
        }
    }
    errors.retain(|&(rule, error)| {
        !error.lacks_reason || !explained.contains(&(rule, subject(error)))
    });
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
