//! API Priority and Fairness: `FlowSchemas` and `PriorityLevelConfigurations`.

use super::field::Field;
use super::format;

const VERBS: &[&str] = &[
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "proxy",
    "*",
];

pub fn flow_schema(schema: Field) {
    let spec = schema.get("spec");
    spec.get("matchingPrecedence")
        .unless_zero()
        .in_range(1..=10000);
    spec.get("priorityLevelConfiguration.name")
        .require()
        .format(format::dns_subdomain);
    if let Some(method) = spec.get("distinguisherMethod").if_set() {
        method
            .get("type")
            .require()
            .one_of(&["ByUser", "ByNamespace"]);
    }
    for rule in spec.get("rules").items() {
        rule.get("subjects").require().items().for_each(subject);
        let (resources, urls) = (rule.get("resourceRules"), rule.get("nonResourceRules"));
        if resources.is_empty() && urls.is_empty() {
            rule.required("must specify `resourceRules` or `nonResourceRules`");
        }
        for rule in resources.items() {
            list(rule.get("apiGroups"));
            list(rule.get("resources"));
            let namespaces = rule.get("namespaces");
            namespaces
                .when(!rule.get("clusterScope").is_true())
                .require();
            for namespace in namespaces.items().filter(|it| it.text() != "*") {
                namespace.require().format(format::dns_label);
            }
        }
        for rule in urls.items() {
            for url in list(rule.get("nonResourceURLs"))
                .items()
                .filter(|it| it.text() != "*")
            {
                url.require().format(format::absolute_path);
            }
        }
        for rule in resources.items().chain(urls.items()) {
            for verb in list(rule.get("verbs")).items() {
                verb.require().one_of(VERBS);
            }
        }
    }
}

/// A list that must have either some names or `*`.
fn list(list: Field<'_>) -> Field<'_> {
    if list.require().count() > 1 && list.texts().any(|it| it == "*") {
        list.invalid("if '*' is present, must not specify anything else");
    }
    list
}

fn subject(subject: Field) {
    let key = match subject
        .get("kind")
        .require()
        .one_of(&["ServiceAccount", "User", "Group"])
    {
        Some("ServiceAccount") => "serviceAccount",
        Some("User") => "user",
        Some("Group") => "group",
        _ => return,
    };
    let name = subject.get(key).get("name").require();
    if key == "serviceAccount" {
        name.when(name.text() != "*").format(format::dns_subdomain);
        subject
            .get("serviceAccount.namespace")
            .require()
            .format(format::dns_label);
    }
}

pub fn priority_level(level: Field) {
    let limited = level.get("spec.limited");
    if level
        .get("spec.type")
        .require()
        .one_of(&["Limited", "Exempt"])
        != Some("Limited")
    {
        return;
    }
    limited.get("nominalConcurrencyShares").at_least(0);
    limited.get("lendablePercent").in_range(0..=100);
    limited.get("borrowingLimitPercent").at_least(0);
    let queuing = limited.get("limitResponse.queuing");
    match limited
        .get("limitResponse.type")
        .require()
        .one_of(&["Queue", "Reject"])
    {
        Some("Queue") => {
            queuing.require_set();
            for key in ["queues", "handSize", "queueLengthLimit"] {
                queuing.get(key).unless_zero().at_least(1);
            }
            let size = |field: Field, default| {
                if field.is_zero() {
                    Some(default)
                } else {
                    field.int()
                }
            };
            let (hand, queues) = (queuing.get("handSize"), queuing.get("queues"));
            if size(hand, 8)
                .zip(size(queues, 64))
                .is_some_and(|(hand, queues)| hand > queues)
            {
                let error =
                    hand.invalid("must not be greater than `queues`; the defaults are 8 and 64");
                error.incomplete_if(hand.is_zero() || queues.is_zero());
            }
        }
        Some("Reject") => queuing.forbid("may only be set when `type` is Queue"),
        _ => {}
    }
}
