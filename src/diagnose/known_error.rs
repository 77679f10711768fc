//! The verdict on an error that findings of some codes account for.

use super::dry_runs::DryRuns;
use crate::error::Error;
use crate::finding::{Finding, Status};
use crate::rules::diagnosis::{Diagnosis, RUN, Verdict, run_with};
use crate::rules::{KnownError, Remedy, SettingOverrides};
use crate::settings::{self, FixedIds, Settings};
use crate::text::{join_truncated, shell_word};

/// What a server keeps of a `generateName`.
const LONGEST_STEM: usize = 58;

pub(super) fn diagnose(
    rule: &'static str,
    error: &KnownError,
    dry_runs: &mut DryRuns,
) -> Result<Diagnosis, Error> {
    let (advice, wanted) = (&error.advice, &error.settings);
    let (verdict, advice) = match &error.remedy {
        Remedy::ByHand if dry_runs.suspects.is_none() || error.codes.is_empty() => {
            (Verdict::OutOfReach, advice.clone())
        }
        Remedy::ByHand => {
            let dry_run = dry_runs.run(with_fallback(error, &SettingOverrides::new()))?;
            let found = accounting_for(error, &dry_run.findings).into_iter().next();
            (
                Verdict::OutOfReach,
                found.map_or(advice.clone(), |it| format!("{advice} {it}")),
            )
        }
        Remedy::Repair | Remedy::MaybeRepair => {
            let mut lacking = wanted.clone();
            lacking.retain(|(name, _)| !is_settled(name, dry_runs.settings));
            match dry_runs.suspects {
                Some(_) => tried(error, wanted, &lacking, dry_runs)?,
                None if error.remedy == Remedy::MaybeRepair => (
                    Verdict::Undecided,
                    "Give the whole error, or the paths of the manifests.".to_owned(),
                ),
                None if lacking.is_empty() => (Verdict::Repaired, RUN.to_owned()),
                None => (Verdict::NeedsSetting, run_with(&flags(&lacking))),
            }
        }
    };
    Ok(Diagnosis {
        rule,
        verdict,
        owners: Vec::new(),
        message: format!("{} {advice}", error.cause),
    })
}

/// Tries the user's settings, then with those that they lack, with all that the cure wants, and
/// with the fallback.
fn tried(
    error: &KnownError,
    wanted: &SettingOverrides,
    lacking: &SettingOverrides,
    dry_runs: &mut DryRuns,
) -> Result<(Verdict, String), Error> {
    let mut obstacle = None;
    let last = with_fallback(error, lacking);
    for extra in [&SettingOverrides::new(), lacking, wanted, &last] {
        let dry_run = dry_runs.run(extra.clone())?;
        let found = accounting_for(error, &dry_run.findings).into_iter();
        let (repairs, reports): (Vec<_>, Vec<_>) =
            found.partition(|it| it.status == Status::Repairable);
        if !repairs.is_empty() {
            let objects = repairs
                .iter()
                .filter_map(|it| Some(it.location.as_ref()?.object.as_ref()?.to_string()));
            let objects = join_truncated(objects.collect::<indexmap::IndexSet<_>>());
            return Ok(if extra.is_empty() {
                (Verdict::Repaired, format!("A run repairs {objects}. {RUN}"))
            } else {
                (
                    Verdict::NeedsSetting,
                    format!("A run can repair {objects}. {}", run_with(&flags(extra))),
                )
            });
        }
        obstacle = reports.first().map(ToString::to_string).or(obstacle);
    }
    Ok(match obstacle {
        Some(finding) => (Verdict::OutOfReach, format!("No run repairs it: {finding}")),
        None => (
            Verdict::Undecided,
            "These manifests do not show it. Check that they are the ones in the cluster, or give \
             what `kubectl get -o yaml` prints of the object."
                .to_owned(),
        ),
    })
}

/// Whether the user has given a setting, and not the value that turns its repairs off.
fn is_settled(name: &str, settings: &Settings) -> bool {
    match name {
        "platform" => settings.cluster.is_openshift(),
        "fixedIds" => settings.fixed_ids != FixedIds::Report,
        _ => settings.is_given(name),
    }
}

fn with_fallback(error: &KnownError, extra: &SettingOverrides) -> SettingOverrides {
    let mut extra = extra.clone();
    if let Some((name, value)) = error.fallback {
        extra.retain(|(own, _)| *own != name);
        extra.push((name, value.to_owned()));
    }
    extra
}

/// The findings that may be the error's cause. If it names a pod, only those on its workload.
fn accounting_for<'f>(error: &KnownError, findings: &'f [Finding]) -> Vec<&'f Finding> {
    let object = |finding: &'f Finding| finding.location.as_ref()?.object.as_ref();
    let is_of_kind = |it| {
        error
            .removed_api
            .as_ref()
            .is_none_or(|api| object(it).is_some_and(|it| it.gvk.kind == api.kind))
    };
    let found = findings
        .iter()
        .filter(|it| error.codes.contains(&it.explanation.code) && is_of_kind(it));

    // kustomize may have put a prefix before the name, so it need not be at the start.
    let likeness = |finding| {
        let name = &object(finding)?.name;
        error.pod.as_ref()?.contains(name).then_some(name.len())
    };
    let closest = found.clone().map(likeness).max();
    // A long name is cut short in its pods', and a ClusterServiceVersion's is not in them at all.
    let may_be_its = |it| {
        likeness(it).is_some()
            || error
                .pod
                .as_ref()
                .is_none_or(|pod| pod.len() >= LONGEST_STEM)
            || object(it).is_some_and(|it| it.gvk.kind == "ClusterServiceVersion")
    };
    found
        .filter(|it| Some(likeness(it)) == closest && may_be_its(it))
        .collect()
}

fn flags(extra: &SettingOverrides) -> String {
    let flags = extra
        .iter()
        .map(|(name, value)| format!("--{} {}", settings::flag(name), shell_word(value)));
    flags.collect::<Vec<_>>().join(" ")
}
