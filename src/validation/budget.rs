//! PodDisruptionBudgets.

use super::field::Field;
use super::selector;

pub fn pod_disruption_budget(budget: Field) {
    let spec = budget.get("spec");
    let bounds = ["minAvailable", "maxUnavailable"].map(|it| spec.get(it));
    if bounds.iter().all(|it| it.is_set()) {
        // A `${VALUE}` may be replaced by nothing.
        let error = spec.invalid("minAvailable and maxUnavailable cannot be both set");
        error.resting_on(bounds.map(Field::text));
    }
    for bound in bounds {
        bound.count_or_share();
    }
    selector::label_selector(spec.get("selector"));
    let policy = spec.get("unhealthyPodEvictionPolicy").since(27).not_blank();
    policy.one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}
