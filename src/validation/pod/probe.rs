//! Probes and lifecycle hooks.

use crate::validation::field::Field;
use crate::validation::format;

const DEFAULT_GRACE_SECONDS: i64 = 30;

const COUNTS: [&str; 5] = [
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
];

fn probes(container: Field<'_>) -> [Field<'_>; 3] {
    let [liveness, readiness] = ["livenessProbe", "readinessProbe"].map(|it| container.get(it));
    [liveness, readiness, container.get("startupProbe").since(18)]
}

pub fn forbid_all(init_container: Field) {
    let detail = if init_container.is_since(29) {
        "may not be set for init containers without `restartPolicy: Always`"
    } else {
        "may not be set for init containers"
    };
    for field in probes(init_container)
        .into_iter()
        .chain([init_container.get("lifecycle")])
    {
        if field.is_set() {
            field.forbidden(detail).incomplete_if(field.is_since(29));
        }
    }
}

pub fn check_all(container: Field, spec: Field) {
    let [liveness, readiness, startup] = probes(container);
    for probe in [liveness, readiness, startup]
        .into_iter()
        .filter_map(Field::if_set)
    {
        // 1.23 keeps the field even with its feature gate closed.
        let grpc = probe.get("grpc").alpha_in(23..23);
        handler(probe, ("grpc", grpc), 23);
        if grpc.is_set() {
            grpc.get("port").require_nonzero().port_number();
        }
        for key in COUNTS {
            probe.get(key).at_least(0);
        }
    }
    for probe in [liveness, startup] {
        let threshold = probe.get("successThreshold");
        if threshold.int().is_some_and(|it| it > 1) {
            threshold.invalid("must be 1");
        }
        probe
            .get("terminationGracePeriodSeconds")
            .since(25)
            .at_least(1);
    }
    let grace = readiness.get("terminationGracePeriodSeconds").since(25);
    grace.forbid("must not be set for a readinessProbe");

    let hooks = ["lifecycle.postStart", "lifecycle.preStop"].map(|it| container.get(it));
    for hook in hooks.into_iter().filter_map(Field::if_set) {
        let sleep = hook.get("sleep").alpha_in(29..30);
        handler(hook, ("sleep", sleep), 29);
        if sleep.is_set() {
            sleep_seconds(
                sleep.get("seconds"),
                spec.get("terminationGracePeriodSeconds"),
            );
        }
    }
}

/// `newer` is the fourth kind of handler, which Kubernetes has from 1.`added_in`.
fn handler<'a>(handler: Field<'a>, newer: (&'static str, Field<'a>), added_in: u16) {
    let mut members = handler.members(["exec", "httpGet", "tcpSocket"]).to_vec();
    members.extend(handler.is_since(added_in).then_some(newer));
    handler.exactly_one(&members);

    if let Some(exec) = handler.get("exec").if_set() {
        exec.get("command").require();
    }
    let http = handler.get("httpGet");
    for action in [http, handler.get("tcpSocket")]
        .into_iter()
        .filter_map(Field::if_set)
    {
        action.get("port").require_set().port_or_name();
    }
    http.get("scheme").one_of(&["HTTP", "HTTPS"]);
    for header in http.get("httpHeaders").items() {
        header
            .get("name")
            .require()
            .format(format::http_header_name);
    }
}

fn sleep_seconds(seconds: Field, grace: Field) {
    seconds.at_least(0).relaxed_in(32..33).require_nonzero();
    let limit = if grace.is_set() {
        grace.int()
    } else {
        Some(DEFAULT_GRACE_SECONDS)
    };
    // The server turns a negative grace period into 1.
    let limit = limit.map(|it| if it < 0 { 1 } else { it });
    if let Some(limit) = limit.filter(|it| seconds.int() > Some(*it)) {
        let detail =
            format!("must not be more than `terminationGracePeriodSeconds`, which is {limit}");
        seconds.invalid(detail).incomplete_if(!grace.is_set());
    }
}
