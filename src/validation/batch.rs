//! Jobs and CronJobs.

use super::constraint::unique;
use super::field::Field;
use super::{cron, format, pod, selector};

/// The labels that the server gives a Job's pods, and by which it selects them.
const GENERATED_LABELS: [&str; 4] = [
    "controller-uid",
    "job-name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
];

pub fn job(job: Field) {
    let spec = job.get("spec");
    job_spec(spec);
    indexes(spec, false);

    let (selector, labels) = (spec.get("selector"), spec.get("template.metadata.labels"));
    selector::label_selector(selector);
    if spec.get("manualSelector").is_true() {
        selector::must_match(selector.require_set(), labels);
        return;
    }
    // The name becomes the value of a label.
    let name = job.get("metadata.name").max_length(63);
    let wanted = selector.get("matchLabels").entries();
    if wanted.keys().any(|key| !GENERATED_LABELS.contains(&&**key)) {
        let error = selector
            .invalid("`selector` not auto-generated: remove it, or set `manualSelector: true`");
        error.incomplete().resting_on(wanted.keys());
    }
    // An exported Job has the labels of the stored one.
    let uid = labels.key("controller-uid").on_create();
    uid.when(job.get("metadata.uid").is_empty())
        .forbid("is set by the server to the Job's own UID");
    let label = labels.key("job-name");
    if label.is_set() && label.text() != name.text() {
        let error = label.invalid("must be the Job's name, or be left out");
        error.incomplete().resting_on([name.text()]);
    }
}

pub fn cron_job(cron_job: Field) {
    // The controller appends 11 characters to name each Job.
    cron_job.get("metadata.name").max_length(52);

    let spec = cron_job.get("spec");
    let schedule = spec.get("schedule").require().format(cron::schedule);
    let zone = spec
        .get("timeZone")
        .since(25)
        .not_blank()
        .format(cron::time_zone);
    if cron::has_time_zone(schedule.text()) {
        let is_checked = schedule.is_since(29) || (schedule.is_since(25) && zone.is_set());
        let schedule = schedule.when(is_checked).on_create_if(!zone.is_set());
        schedule.invalid("cannot use TZ or CRON_TZ in schedule; use `timeZone` instead");
    }
    spec.get("concurrencyPolicy")
        .one_of(&["Allow", "Forbid", "Replace"]);
    for key in [
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ] {
        spec.get(key).at_least(0);
    }

    let job = spec.get("jobTemplate.spec");
    job_spec(job);
    indexes(job, true);
    job.get("selector")
        .forbid("`selector` will be auto-generated");
    let manual = job.get("manualSelector");
    manual
        .when(manual.is_true())
        .forbid("`selector` will be auto-generated");
}

fn job_spec(spec: Field) {
    for key in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
    ] {
        spec.get(key).at_least(0);
    }
    spec.get("ttlSecondsAfterFinished").since(21).at_least(0);
    let template = spec.get("template");
    pod::template_metadata(template);
    pod::template_spec(template, &[]);
    let restart = pod::restart_policy(template.get("spec"), &["OnFailure", "Never"]);
    spec.get("managedBy")
        .since(32)
        .not_blank()
        .format(format::domain_prefixed_path)
        .max_length(63);

    let replacement = spec.get("podReplacementPolicy").since(29).not_blank();
    if let Some(policy) = spec.get("podFailurePolicy").since(26).if_set() {
        replacement.one_of(&["Failed"]);
        if restart == Some("OnFailure") {
            template
                .get("spec.restartPolicy")
                .since(26)
                .invalid("must be Never when `podFailurePolicy` is set");
        }
        for rule in policy.get("rules").max_items(20).items() {
            failure_rule(rule, spec);
        }
    } else {
        replacement.one_of(&["TerminatingOrFailed", "Failed"]);
    }
}

/// `completionMode`, and the fields that only an Indexed Job may have.
fn indexes(spec: Field, is_template: bool) {
    let per_index = spec.get("backoffLimitPerIndex").since(29).at_least(0);
    let failed = spec.get("maxFailedIndexes").since(29).at_least(0);
    if failed.is_set() {
        per_index.require_set();
    }
    let completions = spec.get("completions").since(22);
    if completions.int().is_some() && failed.int() > completions.int() {
        failed.invalid("must be less than or equal to `completions`");
    }
    let mode = spec.get("completionMode").since(22).not_blank();
    match mode.one_of(&["NonIndexed", "Indexed"]) {
        Some("Indexed") => {
            let parallelism = spec.get("parallelism").since(22);
            parallelism
                .when(parallelism.int() > Some(0))
                .in_range(0..=100_000);
            // With neither field, a Job gets 1 for both. A CronJob's template gets no defaults.
            completions
                .when(parallelism.is_set() || is_template)
                .require_set();
        }
        Some("NonIndexed" | "") => {
            let indexed_only = [per_index, failed, spec.get("successPolicy").since(31)];
            for field in indexed_only.into_iter().filter_map(Field::if_set) {
                field
                    .invalid("requires `completionMode: Indexed`")
                    .incomplete_if(mode.is_empty());
            }
        }
        _ => {}
    }
}

fn failure_rule(rule: Field, job: Field) {
    let action = rule.get("action").require();
    if action.one_of(&["FailJob", "FailIndex", "Ignore", "Count"]) == Some("FailIndex")
        && !job.get("backoffLimitPerIndex").is_set()
    {
        action
            .invalid("requires `backoffLimitPerIndex`")
            .incomplete();
    }

    let (codes, conditions) = (rule.get("onExitCodes"), rule.get("onPodConditions"));
    if codes.is_set() {
        conditions.forbid_content("may not be set together with `onExitCodes`");
        exit_codes(codes, job.get("template.spec"));
    } else if conditions.is_empty() {
        rule.required("must specify one of `onExitCodes`, `onPodConditions`");
    }
    for condition in conditions.items() {
        condition
            .get("type")
            .require()
            .format(format::qualified_name);
        condition
            .get("status")
            .one_of(&["True", "False", "Unknown"]);
    }
}

fn exit_codes(codes: Field, pod_spec: Field) {
    let operator = codes.get("operator").require().one_of(&["In", "NotIn"]);
    let values = codes.get("values").require();
    unique(values.items());
    if !values.items().filter_map(Field::int).is_sorted() {
        values.invalid("must be in ascending order");
    }
    for zero in values
        .items()
        .filter(|it| it.is_zero() && operator == Some("In"))
    {
        zero.invalid("must not be 0 when `operator` is In");
    }

    let names = || pod::containers(pod_spec).map(|it| it.get("name").text());
    if let Some(name) = codes.get("containerName").if_set()
        && names().all(|it| it != name.text())
    {
        name.invalid("must be the name of one of the pod's containers")
            .incomplete()
            .resting_on(names());
    }
}
