//! Who is taken for the author of a reference. `tests/live` has the same with real operators.

use itertools::Itertools;
use serde_json::{Value, json};
use typed_arena::Arena;

use super::{Attribution, Child, Controller};
use crate::cluster::live::ServedApis;
use crate::input::Input;
use crate::k8s::plural;
use crate::k8s::rbac::RbacGraph;
use crate::source::{Source, Tree};
use crate::yaml::Stream;

/// A ServiceAccount that reconciles `resource`, may read Widgets and workloads, and makes children.
fn operator(name: &str, resource: &str, namespace: &str) -> String {
    format!(
        "---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{name: {name}, namespace: {namespace}}}
rules:
- {{apiGroups: [example.com], resources: [{resource}, {resource}/status], verbs: [get, update]}}
- {{apiGroups: [example.com], resources: [widgets], verbs: [get]}}
- {{apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, create]}}
- {{apiGroups: [''], resources: [configmaps, pods], verbs: [create]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: {name}, namespace: {namespace}}}
roleRef: {{kind: Role, name: {name}}}
subjects: [{{kind: ServiceAccount, name: {name}}}]
"
    )
}

fn api_version(kind: &str) -> &'static str {
    match kind {
        "ConfigMap" | "Pod" => "v1",
        "Deployment" | "ReplicaSet" => "apps/v1",
        _ => "example.com/v1",
    }
}

/// An object in the namespace `shop`. Each kind has one object, whose UID is the kind.
fn child(kind: &str, owner: &str, manager: &str) -> Value {
    let reference = json!({
        "apiVersion": api_version(owner),
        "kind": owner,
        "uid": owner,
        "blockOwnerDeletion": true,
    });
    json!({
        "apiVersion": api_version(kind),
        "kind": kind,
        "namespace": "shop",
        "uid": kind,
        "ownerReferences": [reference],
        "managers": [{"name": manager, "keys": [format!("k:{{\"uid\":\"{owner}\"}}")]}],
    })
}

/// The entries that count, and those that are left out with a note.
fn owners(manifests: &str, accounts: &[(&str, &str)], children: &[Value]) -> [Vec<String>; 2] {
    let mut apis = ServedApis::default();
    for kind in "ConfigMap Deployment Gadget Pod ReplicaSet Widget".split(' ') {
        let resource = json!({"kind": kind, "name": plural(kind)});
        let resources = apis.0.entry(api_version(kind).into()).or_default();
        let resource = serde_json::from_value(resource).unwrap();
        resources.get_or_insert_default().push(resource);
    }
    let children: Vec<Child> = serde_json::from_value(json!(children)).unwrap();
    let sources = [Source::of_pipe(Stream::parse(manifests).unwrap())];
    let (tree, arena) = (Tree::default(), Arena::new());
    let input = Input::read(&sources, &tree, &arena);
    let environments = input.environments();
    let graph = RbacGraph::new(&environments[0]);
    let mut controllers = Controller::all(&environments[0], &graph);
    let accounts = accounts
        .iter()
        .map(|&(namespace, name)| (namespace.into(), name.into()));
    let accounts = accounts.collect_vec();
    for controller in &mut controllers {
        controller.locate(&accounts);
    }
    let found = Attribution::new(&controllers, &children, &apis);
    [found.owners, found.left_out].map(|it| it.into_keys().collect())
}

fn of_one_operator(children: &[Value]) -> [Vec<String>; 2] {
    owners(&operator("a", "widgets", "shop"), &[], children)
}

const WIDGETS: &str = "widgets.example.com";
const DEPLOYMENTS: &str = "deployments.apps";

#[test]
fn only_a_blocking_reference_by_no_controller_of_kubernetes_counts() {
    let mut loose = child("ConfigMap", "Widget", "a");
    loose["ownerReferences"][0]["blockOwnerDeletion"] = json!(false);
    let children = [
        loose,
        child("Pod", "ReplicaSet", "a"),
        child("ConfigMap", "Deployment", "k3s"),
    ];
    assert_eq!(of_one_operator(&children), [[""; 0]; 2]);
}

#[test]
fn the_field_manager_tells_two_operators_apart() {
    let own = child("ConfigMap", "Widget", "a");
    let same = of_one_operator(&[own.clone(), child("Pod", "Deployment", "a")]);
    assert_eq!(same, [vec![DEPLOYMENTS, WIDGETS], vec![]]);
    let other = of_one_operator(&[own, child("Pod", "Deployment", "b")]);
    assert_eq!(other, [[WIDGETS], [DEPLOYMENTS]]);
}

#[test]
fn under_a_shared_field_manager_the_owners_owner_does() {
    for (top, expected) in [
        ("Widget", [vec![DEPLOYMENTS, WIDGETS], vec![]]),
        ("Gadget", [vec![WIDGETS], vec![DEPLOYMENTS]]),
    ] {
        let children = [
            child("ConfigMap", "Widget", "manager"),
            child("ConfigMap", "Gadget", "manager"),
            child("Deployment", top, "manager"),
            child("Pod", "Deployment", "manager"),
        ];
        assert_eq!(of_one_operator(&children), expected, "{top}");
    }
}

#[test]
fn a_built_in_owner_counts_alone_unless_its_manager_is_another_operators() {
    let sidecar = child("ConfigMap", "Deployment", "b");
    let alone = of_one_operator(std::slice::from_ref(&sidecar));
    assert_eq!(alone, [vec![DEPLOYMENTS], vec![]]);
    let beside = of_one_operator(&[sidecar, child("Pod", "Gadget", "b")]);
    assert_eq!(beside, [vec![], vec![DEPLOYMENTS]]);
}

#[test]
fn each_of_two_controllers_gets_its_own_owner() {
    let both = operator("a", "widgets", "shop") + &operator("b", "gadgets", "shop");
    let children = ["Widget", "Gadget"].map(|owner| child("ConfigMap", owner, "manager"));
    let expected = vec!["gadgets.example.com=b", "widgets.example.com=a"];
    assert_eq!(owners(&both, &[], &children), [expected, vec![]]);
}

#[test]
fn a_role_covers_the_namespace_in_which_it_is_deployed() {
    let children = [child("ConfigMap", "Widget", "a")];
    for (written, deployed, counts) in [
        ("other", &[][..], false),
        ("null", &[("other", "a"), ("shop", "b")], false),
        ("null", &[("shop", "a")], true),
        ("null", &[], true),
    ] {
        let [found, _] = owners(&operator("a", "widgets", written), deployed, &children);
        assert_eq!(found == [WIDGETS], counts, "{written} {deployed:?}");
    }
}
