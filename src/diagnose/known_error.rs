//! Decides whether `krm-mend fix` repairs the cause of a [`KnownError`], and with which settings.
//!
//! A rule knows the usual remedy for an error, such as `fixedIds: remove-stateless` for a pod that
//! OpenShift refuses. The remedy may not work on the user's manifests: a StatefulSet needs
//! `fixedIds: remove`. So if there are manifests, dry runs decide the verdict.

use itertools::Itertools;

use crate::error::Error;
use crate::finding::{Finding, Location, ObjectRef, Status};
use crate::rules::diagnosis::{Diagnosis, Verdict};
use crate::rules::finalizers_rbac::diagnosis::RequestDryRun;
use crate::rules::{KnownError, Remedy, SettingOverrides, api_migration};
use crate::settings::{FixedIds, PodSecurityPolicies, RetiredImages, Settings, ShortImageNames};

/// The API server cuts a `generateName` to this length before it adds the random suffix.
const MAX_GENERATE_NAME: usize = 58;

const NEEDS_DETAIL: &str =
    "Run `krm-mend diagnose` again with the whole error, or with the paths of the manifests.";
const NOT_IN_MANIFESTS: &str = "Check that the manifests are the ones in the cluster, or diagnose the output of `kubectl get -o yaml`.";

/// `dry_run` is `None` if the user gave no manifests.
pub(super) fn diagnose(
    rule: &'static str,
    error: &KnownError,
    settings: &Settings,
    dry_run: Option<RequestDryRun>,
) -> Result<Diagnosis, Error> {
    let mut diagnosis = Diagnosis {
        rule,
        verdict: Verdict::FixByHand,
        cause: error.cause.clone(),
        advice: error.advice.lines().map(str::to_owned).collect(),
        removed_api: error.removed_api.clone(),
        ..Diagnosis::default()
    };
    let mut missing = error.settings.clone();
    missing.retain(|(name, value)| !is_turned_on(name, value, error, settings));
    let Some(dry_run) = dry_run.filter(|_| !error.codes.is_empty()) else {
        return Ok(match error.remedy {
            Remedy::Repair => diagnosis.fixable_with(missing),
            Remedy::MaybeRepair => diagnosis.advise(Verdict::Undecided, NEEDS_DETAIL),
            Remedy::ByHand => diagnosis,
        });
    };
    if error.remedy == Remedy::ByHand {
        let result = dry_run(with_fallback(error, Vec::new()))?;
        let causes = possible_causes(error, &result.findings);
        diagnosis.objects = object_rows(&causes);
        let details = causes.first().map(ToString::to_string);
        diagnosis.advice.extend(details);
        return Ok(diagnosis);
    }

    // The fewer of the user's settings an attempt changes, the earlier it comes.
    let last_resort = with_fallback(error, missing.clone());
    let mut blocked = None;
    for overrides in [Vec::new(), missing, error.settings.clone(), last_resort] {
        let result = dry_run(overrides.clone())?;
        let mut causes = possible_causes(error, &result.findings);
        if causes.iter().any(|it| it.status == Status::Repairable) {
            causes.retain(|it| it.status == Status::Repairable);
            diagnosis.objects = object_rows(&causes);
            return Ok(diagnosis.fixable_with(overrides));
        }
        if let Some(finding) = causes.first() {
            diagnosis.objects = object_rows(&causes);
            blocked = Some(diagnosis.clone().blocked_by(finding));
        }
    }
    let what = match &error.removed_api {
        Some(api) => format!("no {} {}", api.api_version(), api.kind),
        None => "no object with this problem".to_owned(),
    };
    let advice = format!("These manifests have {what}. {NOT_IN_MANIFESTS}");
    Ok(blocked.unwrap_or_else(|| diagnosis.advise(Verdict::Undecided, advice)))
}

/// Whether the user's own value of `setting` turns on the repair for which `error` suggests `value`.
fn is_turned_on(setting: &str, value: &str, error: &KnownError, settings: &Settings) -> bool {
    let is_migration =
        error.removed_api.is_some() || error.codes.iter().any(|it| it.rule == api_migration::NAME);
    match setting {
        // A migration runs from the suggested version on. Any other error ends with that version.
        "kubernetesVersion" => match settings.cluster.version.zip(value.parse().ok()) {
            Some(_) if error.is_on_every_version => true,
            Some((given, suggested)) if is_migration => given >= suggested,
            Some((given, suggested)) => given <= suggested,
            None => false,
        },
        "platform" => settings.cluster.is_openshift(),
        "fixedIds" => settings.fixed_ids != FixedIds::Report,
        "podSecurity" => settings.pod_security >= value.parse().ok(),
        "podSecurityPolicies" => settings.pod_security_policies == PodSecurityPolicies::Drop,
        "retiredImages" => settings.retired_images == RetiredImages::Update,
        "shortImageNames" => settings.short_image_names == ShortImageNames::Qualify,
        _ => settings.is_given(setting),
    }
}

fn with_fallback(error: &KnownError, mut overrides: SettingOverrides) -> SettingOverrides {
    if let Some((name, value)) = error.fallback {
        overrides.retain(|(other, _)| *other != name);
        overrides.push((name, value.to_owned()));
    }
    overrides
}

/// The findings that may explain the error. If the error names a pod, these are only the findings
/// on the workload with the longest name that the pod's name contains.
fn possible_causes<'f>(error: &KnownError, findings: &'f [Finding]) -> Vec<&'f Finding> {
    let has_kind = |finding, kind: &str| object(finding).is_some_and(|it| it.gvk.kind == kind);
    let mut causes = findings.iter().collect_vec();
    causes.retain(|it| error.codes.contains(&it.explanation.code));
    if let Some(api) = &error.removed_api {
        causes.retain(|it| has_kind(it, &api.kind));
    }
    if let Some(key) = &error.field {
        let has_key = |it: &Location| it.field.split(['.', '[', ']']).any(|part| part == key);
        causes.retain(|it| it.location.as_ref().is_some_and(has_key));
    }
    let Some(pod) = &error.pod else {
        return causes;
    };
    // kustomize may have put a prefix before the workload's name.
    let name_in_pod = |finding: &&Finding| {
        let name = &object(finding)?.name;
        pod.contains(name).then_some(name.len())
    };
    if causes.iter().any(|it| name_in_pod(it).is_some()) {
        return causes.into_iter().max_set_by_key(name_in_pod);
    }
    // A long name is cut short in a pod's name, and a ClusterServiceVersion's name is not in it.
    causes.retain(|it| pod.len() >= MAX_GENERATE_NAME || has_kind(it, "ClusterServiceVersion"));
    causes
}

fn object(finding: &Finding) -> Option<&ObjectRef> {
    finding.location.as_ref()?.object.as_ref()
}

/// The rows of [`Diagnosis::objects`] for these findings.
fn object_rows(findings: &[&Finding]) -> Vec<[String; 3]> {
    let rows = findings.iter().filter_map(|finding| {
        let (location, object) = finding.location.as_ref().zip(object(finding))?;
        let (file, at) = location.file.as_ref().zip(location.excerpt.as_ref())?;
        let position = format!("{file}:{}", at.line);
        Some([object.to_string(), object.gvk.api_version(), position])
    });
    rows.unique().collect()
}
