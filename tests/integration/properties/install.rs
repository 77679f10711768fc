//! Generated installs. What each object should become is written here, not taken from the rules.

use fastrand::Rng;
use serde_json::{Value, json};

use super::edits::{self, pick};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub struct Object {
    pub before: Value,
    pub after: Value,
    pub change: Change,
}

/// What the repair does to an object's bytes.
pub enum Change {
    None,
    Adds,
    Removes,
}

impl Object {
    fn new(before: Value, change: Change, repair: impl FnOnce(&mut Value)) -> Self {
        let mut after = before.clone();
        repair(&mut after);
        Self {
            before,
            after,
            change,
        }
    }

    fn sound(value: Value) -> Self {
        Self::new(value, Change::None, |_| {})
    }
}

/// One to three operators that have nothing to do with each other, in no order.
pub fn generate(rng: &mut Rng) -> Vec<Object> {
    let mut objects = Vec::new();
    for name in &["widgets", "gadgets", "gizmos"][..rng.usize(1..=3)] {
        let noise = json!({
            "apiVersion": "example.org/v1", "kind": "Noise",
            "metadata": {"name": "noise"}, "spec": edits::mapping(rng, 3),
        });
        let binding = binding(
            &format!("{name}-binding"),
            &format!("{name}-role"),
            name,
            None,
        );
        objects.extend([role(rng, name), crd(rng, name)]);
        objects.extend([noise, binding].map(Object::sound));
    }
    rng.shuffle(&mut objects);
    for object in &mut objects {
        shuffle_keys(rng, &mut object.before);
    }
    objects
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn role(rng: &mut Rng, plural: &str) -> Object {
    let verbs = pick::<&[&str]>(rng, &[&["get", "update"], &["patch"], &["*"]]);
    let grant = rule(
        "example.com",
        &[&format!("{plural}/finalizers")],
        &["update"],
    );
    let mut rules = vec![rule("example.com", &[plural], verbs)];
    rules.extend((0..rng.u8(..3)).map(|_| rule("", &["configmaps"], verbs)));
    let is_sound = rng.u8(..4) == 0;
    rules.extend(is_sound.then(|| grant.clone()));
    rng.shuffle(&mut rules);
    let role = json!({
        "apiVersion": RBAC, "kind": "ClusterRole", "rules": rules,
        "metadata": {"name": format!("{plural}-role"), "annotations": {"note": "one\ntwo\n"}},
    });
    if is_sound {
        return Object::sound(role);
    }
    Object::new(role, Change::Adds, |role| {
        role["rules"].as_array_mut().unwrap().push(grant);
    })
}

fn crd(rng: &mut Rng, plural: &str) -> Object {
    let schema = json!({"openAPIV3Schema": {"type": "object", "description": "One.\n\nTwo.\n"}});
    let version =
        |name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema});
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.example.com"),
            "annotations": {"cert-manager.io/inject-ca-from": "system/serving"},
        },
        "spec": {
            "group": "example.com", "names": {"kind": "Thing", "plural": plural},
            "scope": "Namespaced", "versions": [version("v1"), version("v2")],
            "conversion": {"strategy": "Webhook", "webhook": {
                "conversionReviewVersions": ["v1"],
                "clientConfig": {"service": {"namespace": "system", "name": "webhook"}},
            }},
        },
    });
    let set_false = |crd: &mut Value| crd["spec"]["preserveUnknownFields"] = false.into();
    if rng.bool() {
        return Object::new(crd, Change::Adds, set_false);
    }
    set_false(&mut crd);
    let sound = crd.clone();
    crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] = "Cg==".into();
    Object::new(crd, Change::Removes, |crd| *crd = sound)
}

/// A RoleBinding if there is a `namespace`.
fn binding(name: &str, role: &str, account: &str, namespace: Option<&str>) -> Value {
    json!({
        "apiVersion": RBAC,
        "kind": namespace.map_or("ClusterRoleBinding", |_| "RoleBinding"),
        "metadata": {"name": name, "namespace": namespace},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "system"}],
    })
}

/// Roles that overlap, aggregate and are shared, so that a grant has several places to go.
pub fn tangled_rbac(rng: &mut Rng) -> Vec<Value> {
    const ROLES: [&str; 5] = ["a", "b", "c", "d", "aggregate"];
    let resources = [
        "widgets",
        "widgets/status",
        "widgets/finalizers",
        "gadgets",
        "gadgets/finalizer",
    ];
    let mut objects = Vec::new();
    for name in ROLES {
        let mut role =
            json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": name}});
        if name == "aggregate" {
            role["aggregationRule"] =
                json!({"clusterRoleSelectors": [{"matchLabels": {"part": "true"}}]});
        } else {
            let label = pick(
                rng,
                &[
                    "part",
                    "other",
                    "rbac.authorization.k8s.io/aggregate-to-edit",
                ],
            );
            role["metadata"]["labels"] = json!({label: "true"});
            role["rules"] = (0..rng.u8(1..4))
                .map(|_| {
                    let verb = pick(rng, &["get", "update", "patch", "*"]);
                    rule("example.com", &[pick(rng, &resources)], &[verb])
                })
                .collect();
        }
        objects.push(role);
    }
    for number in 0..rng.u8(..7) {
        let (role, account) = (pick(rng, &ROLES), pick(rng, &["one", "two"]));
        let namespace = pick(rng, &[None, Some("system"), Some("tenant")]);
        objects.push(binding(
            &format!("binding-{number}"),
            role,
            account,
            namespace,
        ));
    }
    objects
}

fn shuffle_keys(rng: &mut Rng, value: &mut Value) {
    match value {
        Value::Object(entries) => {
            let mut shuffled: Vec<_> = std::mem::take(entries).into_iter().collect();
            rng.shuffle(&mut shuffled);
            entries.extend(shuffled);
            entries.values_mut().for_each(|it| shuffle_keys(rng, it));
        }
        Value::Array(items) => items.iter_mut().for_each(|it| shuffle_keys(rng, it)),
        _ => {}
    }
}
