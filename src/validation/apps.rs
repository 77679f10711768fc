//! The workloads that keep pods running: Deployments, StatefulSets, DaemonSets, ReplicaSets and
//! ReplicationControllers.

use super::field::Field;
use super::pod::{self, Volume};
use super::{claim, format, selector};

const DEFAULT_PROGRESS_DEADLINE: i64 = 600;

pub fn deployment(deployment: Field) {
    deployment_spec(deployment.get("spec"), &[]);
}

pub fn deployment_spec(spec: Field, added_volumes: &[Volume]) {
    selected_template(spec);
    pod::template_spec(spec.get("template"), added_volumes);
    non_negative(
        spec,
        &["replicas", "minReadySeconds", "revisionHistoryLimit"],
    );

    let rolling = spec.get("strategy.rollingUpdate");
    match spec
        .get("strategy.type")
        .one_of(&["RollingUpdate", "Recreate"])
    {
        Some("Recreate") => rolling.forbid("may not be specified when strategy `type` is Recreate"),
        Some(_) => {
            let unavailable = rolling.get("maxUnavailable");
            let limits = (
                unavailable.count_or_share(),
                rolling.get("maxSurge").count_or_percent(),
            );
            if limits == (Some(0), Some(0)) {
                unavailable.invalid("may not be 0 when `maxSurge` is 0");
            }
        }
        None => {}
    }

    let (deadline, ready) = (
        spec.get("progressDeadlineSeconds"),
        spec.get("minReadySeconds"),
    );
    let seconds = if deadline.is_set() {
        deadline.int()
    } else {
        Some(DEFAULT_PROGRESS_DEADLINE)
    };
    if seconds.is_some_and(|it| it <= ready.int().unwrap_or_default().max(0)) {
        let error =
            deadline.invalid("must be greater than `minReadySeconds`, and is 600 by default");
        error.incomplete_if(!deadline.is_set());
    }
}

pub fn replica_set(set: Field) {
    let spec = set.get("spec");
    selected_template(spec);
    pod::template_spec(spec.get("template"), &[]);
    non_negative(spec, &["replicas", "minReadySeconds"]);
}

pub fn replication_controller(controller: Field) {
    let spec = controller.get("spec");
    let (selector, labels) = (spec.get("selector"), spec.get("template.metadata.labels"));
    // The selector defaults to the template's labels.
    selector.when(labels.is_empty()).require();
    selector::must_have(selector, labels);
    long_running_template(spec.get("template"));
    pod::template_spec(spec.get("template"), &[]);
    non_negative(spec, &["replicas", "minReadySeconds"]);
}

pub fn daemon_set(set: Field) {
    let spec = set.get("spec");
    selected_template(spec);
    pod::template_spec(spec.get("template"), &[]);
    non_negative(spec, &["minReadySeconds", "revisionHistoryLimit"]);

    let strategy = spec.get("updateStrategy");
    if let Some("RollingUpdate" | "") = strategy.get("type").one_of(&["RollingUpdate", "OnDelete"])
    {
        let unavailable = strategy.get("rollingUpdate.maxUnavailable");
        let surge = strategy.get("rollingUpdate.maxSurge").alpha_in(21..22);
        let value = |field: Field, default| {
            if field.is_set() {
                field.count_or_share()
            } else {
                Some(default)
            }
        };
        match (value(unavailable, 1), value(surge, 0)) {
            (Some(0), Some(0)) => {
                unavailable
                    .invalid("cannot be 0 when `maxSurge` is 0")
                    .incomplete_if(!surge.is_set());
            }
            (Some(1..), Some(1..)) => {
                let error = surge
                    .invalid("may only be set when `maxUnavailable` is 0, which is 1 by default");
                error.incomplete_if(!unavailable.is_set());
            }
            _ => {}
        }
    }
}

pub fn stateful_set(set: Field) {
    // The name starts that of each pod, which is a host's name.
    let name = set.get("metadata.name");
    if format::dns_subdomain(name.text()).is_ok() {
        name.since(27).on_create().format(format::dns_label);
    }

    let spec = set.get("spec");
    selected_template(spec);
    spec.get("replicas").at_least(0);
    spec.get("minReadySeconds").since(23).at_least(0);
    spec.get("ordinals.start").since(27).at_least(0);
    spec.get("serviceName")
        .since(33)
        .on_create()
        .format(format::dns_label);
    spec.get("podManagementPolicy")
        .one_of(&["OrderedReady", "Parallel"]);
    for key in ["whenDeleted", "whenScaled"] {
        let policy = spec.get("persistentVolumeClaimRetentionPolicy").since(27);
        policy.get(key).one_of(&["Retain", "Delete"]);
    }

    let rolling = spec.get("updateStrategy.rollingUpdate");
    rolling.get("partition").at_least(0);
    if spec
        .get("updateStrategy.type")
        .one_of(&["RollingUpdate", "OnDelete"])
        == Some("OnDelete")
    {
        rolling.forbid("only allowed when `type` is RollingUpdate");
    }

    // Older servers store any pod and any claim, and the controller then fails to create them.
    let strict = spec.since(34).on_create();
    let mut claims = Vec::new();
    for template in strict.get("volumeClaimTemplates").items() {
        claim::spec(template.get("spec"));
        let name = template.get("metadata.name");
        name.format(format::dns_label);
        claims.push(Volume {
            name: name.text(),
            is_claim: true,
        });
    }
    pod::template_spec(strict.get("template"), &claims);
}

/// The selector, and what every workload here asks of the template that it selects.
fn selected_template(spec: Field) {
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    if selector.require_set().is_set() && selector::selects_everything(selector) {
        selector
            .invalid("an empty selector is invalid for a workload")
            .incomplete();
    }
    selector::compiled(selector);
    selector::must_match(selector, template.get("metadata.labels"));
    long_running_template(template);
}

fn long_running_template(template: Field) {
    pod::template_metadata(template);
    pod::restart_policy(template.get("spec"), &["Always"]);
    let deadline = template.get("spec.activeDeadlineSeconds");
    deadline.forbid("is supported only in Pods and Jobs");
}

fn non_negative(spec: Field, keys: &[&'static str]) {
    for key in keys {
        spec.get(key).at_least(0);
    }
}
