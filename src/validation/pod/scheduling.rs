//! Where a pod may run: node selectors, affinity, tolerations and topology spread.

use std::collections::HashSet;

use super::PREEMPTION_POLICIES;
use crate::validation::constraint::{unique, unique_by};
use crate::validation::field::Field;
use crate::validation::{format, metadata, selector};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(spec: Field) {
    metadata::labels(spec.get("nodeSelector"));
    spec.get("nodeName").format(format::dns_subdomain);
    spec.get("priorityClassName").format(format::dns_subdomain);
    spec.get("preemptionPolicy")
        .since(19)
        .not_blank()
        .one_of(PREEMPTION_POLICIES);
    tolerations(spec.get("tolerations"));
    if let Some(affinity) = spec.get("affinity").if_set() {
        node_affinity(affinity.get("nodeAffinity"));
        pod_affinity(affinity.get("podAffinity"));
        pod_affinity(affinity.get("podAntiAffinity"));
    }
    topology_spread(spec.get("topologySpreadConstraints").since(18));

    let gates = spec.get("schedulingGates").since(27).items();
    unique(gates.map(|gate| gate.get("name").require().format(format::qualified_name)));
}

pub fn tolerations(tolerations: Field) {
    for toleration in tolerations.items() {
        let key = toleration.get("key").format(format::qualified_name);
        let (operator, value) = (toleration.get("operator"), toleration.get("value"));
        match operator.one_of(&["Equal", "Exists"]) {
            Some("Exists") if !value.is_empty() => {
                let error = operator.invalid("`value` must be empty when `operator` is Exists");
                error.resting_on([value.text()]);
            }
            Some("Equal" | "") if key.is_empty() => {
                operator
                    .invalid("must be Exists when `key` is empty")
                    .incomplete();
            }
            Some("Equal" | "") => {
                value.format(format::label_value);
            }
            _ => {}
        }

        let effect = toleration.get("effect");
        let kind = effect.one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        if toleration.get("tolerationSeconds").is_set() && kind.is_some_and(|it| it != "NoExecute")
        {
            let error = effect.invalid("must be NoExecute when `tolerationSeconds` is set");
            error.incomplete_if(effect.is_empty());
        }
    }
}

fn node_affinity(affinity: Field) {
    if let Some(required) = affinity.get(REQUIRED).if_set() {
        selector::node_selector(required);
    }
    for preferred in affinity.get(PREFERRED).items() {
        preferred.get("weight").require_set().in_range(1..=100);
        selector::node_selector_term(preferred.get("preference"));
    }
}

fn pod_affinity(affinity: Field) {
    affinity.get(REQUIRED).items().for_each(pod_affinity_term);
    for preferred in affinity.get(PREFERRED).items() {
        preferred.get("weight").require_set().in_range(1..=100);
        pod_affinity_term(preferred.get("podAffinityTerm"));
    }
}

fn pod_affinity_term(term: Field) {
    term.get("topologyKey")
        .require()
        .format(format::qualified_name);
    selector::label_selector(term.get("labelSelector"));
    selector::label_selector(term.get("namespaceSelector").since(22));
    for namespace in term.get("namespaces").items() {
        namespace.require().format(format::dns_label);
    }

    let [same, other] = ["matchLabelKeys", "mismatchLabelKeys"].map(|it| term.get(it).since(31));
    label_keys(same, term);
    label_keys(other, term);
    let others: HashSet<_> = other.texts().collect();
    for key in same.items().filter(|it| others.contains(it.text())) {
        key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
    }
}

/// The keys of the pod's own labels that the server adds to the `labelSelector` beside them.
fn label_keys(keys: Field, parent: Field) {
    for key in keys.items() {
        key.require().format(format::qualified_name);
    }
    if !keys.is_empty() && !parent.get("labelSelector").is_set() {
        keys.forbidden("must not be specified when `labelSelector` is not set")
            .incomplete();
    }
}

fn topology_spread(constraints: Field) {
    let keyed = constraints.items().map(|it| {
        let key = it.get("topologyKey");
        (key, (key.text(), it.get("whenUnsatisfiable").text()))
    });
    unique_by(
        keyed,
        "another constraint has the same `topologyKey` and `whenUnsatisfiable`",
    );

    for constraint in constraints.items() {
        constraint.get("maxSkew").require_set().at_least(1);
        constraint.get("topologyKey").require();
        let action = constraint.get("whenUnsatisfiable").require();
        let domains = constraint.get("minDomains").since(27).at_least(1);
        if action.one_of(&["DoNotSchedule", "ScheduleAnyway"]) == Some("ScheduleAnyway") {
            domains.forbid("may only be used when `whenUnsatisfiable` is DoNotSchedule");
        }
        for key in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint
                .get(key)
                .since(26)
                .not_blank()
                .one_of(&["Honor", "Ignore"]);
        }
        selector::label_selector(constraint.get("labelSelector").since(27).on_create());
        label_keys(constraint.get("matchLabelKeys").since(29), constraint);
    }
}
