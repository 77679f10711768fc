//! Our reading of RBAC against the server's, on roles and bindings that nobody would write.

mod generator;

use std::collections::BTreeSet;
use std::iter;

use krm_mend::internal::{Request, permits};
use serde_json::{Value, json};

use self::generator::{Generator, NAMESPACES, TIERS};
use super::{Check, Needs};
use crate::harness::mend::yaml;
use crate::harness::outcome::{ensure, eventually};
use crate::harness::server::Server;
use crate::harness::{api, objects};

pub const CHECKS: &[Check] = &[Check {
    name: "model",
    claim: "On generated roles and bindings, our model of RBAC answers as SubjectAccessReview does",
    minors: &[15, 34],
    // It grants wildcards to every authenticated user.
    needs: Needs::OwnServer,
    run: model,
}];

const SEEDS: u64 = 20;
const REQUESTS_PER_SEED: usize = 150;

fn model(server: &Server) {
    let _controller = server.aggregate_roles();
    for name in NAMESPACES {
        server.api.create(&objects::namespace(name)).unwrap();
    }
    let answers = (0..SEEDS).flat_map(|seed| agreed_answers(server, seed));
    let (allowed, denied): (Vec<_>, Vec<_>) = answers.partition(|&allowed| allowed);
    let (allowed, denied) = (allowed.len(), denied.len());
    assert!(
        allowed < 4 * denied && denied < 4 * allowed,
        "too one-sided to show much: {allowed} allowed, {denied} denied"
    );
}

/// Puts one seed's requests to the model and to the server, which must agree.
fn agreed_answers(server: &Server, seed: u64) -> Vec<bool> {
    let mut generator = Generator::new(seed);
    let policy = generator.policy();
    let requests = iter::repeat_with(|| generator.request());
    let requests: Vec<_> = requests.take(REQUESTS_PER_SEED).collect();
    let manifests = yaml(&policy);
    let answers = permits(&manifests, &requests).unwrap();

    for object in &policy {
        server.api.create(object).unwrap();
    }
    await_aggregation(server, &policy, &generator);
    await_authorizer(server, seed);
    for (index, request) in requests.iter().enumerate() {
        let (review, ours) = (review(request), answers[index]);
        assert!(
            ours == allows(server, &review),
            "seed {seed}: only the model says {ours} to {review} under\n{manifests}"
        );
    }
    for object in &policy {
        server.api.delete(&api::path(object)).unwrap();
    }
    answers
}

fn review(request: &Request) -> Value {
    let (namespace, account) = &request.service_account;
    let mut resource = request.resource.split('/');
    json!({
        "user": format!("system:serviceaccount:{namespace}:{account}"),
        "groups": [
            "system:authenticated",
            "system:serviceaccounts",
            format!("system:serviceaccounts:{namespace}"),
        ],
        "resourceAttributes": {
            "namespace": request.namespace,
            "verb": request.verb,
            "group": request.group,
            "resource": resource.next(),
            "subresource": resource.next(),
            "name": request.name,
        },
    })
}

fn allows(server: &Server, spec: &Value) -> bool {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": spec,
    });
    server.api.create(&review).unwrap()["status"]["allowed"] == true
}

/// Waits until each aggregated role holds just the rules of its members.
fn await_aggregation(server: &Server, policy: &[Value], generator: &Generator) {
    let stored_rules = |role: &Value| -> BTreeSet<String> {
        let stored = server.api.get(&api::path(role)).unwrap();
        let rules = stored["rules"].as_array().into_iter().flatten();
        rules.map(Value::to_string).collect()
    };
    for tier in TIERS {
        let aggregated = objects::role(None, &generator.role_name(tier), Value::Null);
        let members = policy.iter().filter(|object| {
            object["kind"] == "ClusterRole" && object["metadata"]["labels"][tier] == "in"
        });
        let expected: BTreeSet<_> = members.flat_map(stored_rules).collect();
        eventually(|| {
            let actual = stored_rules(&aggregated);
            ensure(actual == expected, format!("{tier} holds {actual:?}"))
        });
    }
}

/// The authorizer sees each kind's writes in order. So once a new role and binding of each kind
/// take effect, all earlier writes have.
fn await_authorizer(server: &Server, seed: u64) {
    for (scope, namespace) in [("local", Some(NAMESPACES[0])), ("global", None)] {
        let name = format!("{scope}-marker-{seed}");
        let rules = json!([{"apiGroups": [""], "resources": [name], "verbs": ["get"]}]);
        let role = objects::role(namespace, &name, rules);
        let subjects = json!([{"kind": "User", "name": name}]);
        let binding = objects::binding(namespace, &name, &role, subjects);
        server.api.create(&role).unwrap();
        server.api.create(&binding).unwrap();

        let attributes = json!({"namespace": namespace, "verb": "get", "resource": name});
        let review = json!({"user": name, "resourceAttributes": attributes});
        eventually(|| ensure(allows(server, &review), format!("{name} has no effect")));
    }
}
