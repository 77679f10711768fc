//! Built-in objects, with only the fields that a server insists on.

use serde_json::{Value, json};

pub const RBAC: &str = "rbac.authorization.k8s.io";

pub fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if let Some(namespace) = namespace {
        object["metadata"]["namespace"] = json!(namespace);
    }
    object
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", None, name)
}

/// A `Role`, or with no namespace a `ClusterRole`.
pub fn role(namespace: Option<&str>, name: &str, rules: Value) -> Value {
    let kind = namespace.map_or("ClusterRole", |_| "Role");
    let mut role = object(&format!("{RBAC}/v1"), kind, namespace, name);
    role["rules"] = rules;
    role
}

/// A `RoleBinding` to `role`, or with no namespace a `ClusterRoleBinding`.
pub fn binding(namespace: Option<&str>, name: &str, role: &Value, subjects: Value) -> Value {
    let kind = namespace.map_or("ClusterRoleBinding", |_| "RoleBinding");
    let mut binding = object(&format!("{RBAC}/v1"), kind, namespace, name);
    binding["roleRef"] = json!({
        "apiGroup": RBAC,
        "kind": role["kind"],
        "name": role["metadata"]["name"],
    });
    binding["subjects"] = subjects;
    binding
}

/// A ServiceAccount, a Role and a RoleBinding, all of one name.
pub fn account_with_role(namespace: &str, name: &str, rules: Value) -> [Value; 3] {
    let account = object("v1", "ServiceAccount", Some(namespace), name);
    let subjects = json!([{"kind": "ServiceAccount", "namespace": namespace, "name": name}]);
    let role = role(Some(namespace), name, rules);
    let binding = binding(Some(namespace), name, &role, subjects);
    [account, role, binding]
}

/// A workload of `apps/v1` that selects all of its pods' `labels`.
pub fn workload(kind: &str, namespace: Option<&str>, name: &str, labels: &Value) -> Value {
    let mut workload = object("apps/v1", kind, namespace, name);
    let containers = json!([{"name": "main", "image": "example.com/main"}]);
    workload["spec"] = json!({
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
    });
    workload
}

/// An object, the items of a list, or the Deployments that OLM makes of a ClusterServiceVersion.
pub fn unpack(object: &Value) -> Vec<Value> {
    let deployments = object["spec"]["install"]["spec"]["deployments"].as_array();
    match (object["items"].as_array(), deployments) {
        (Some(items), _) => items.iter().flat_map(unpack).collect(),
        (_, Some(deployments)) => {
            let deployment = |it: &Value| {
                let metadata = json!({"name": it["name"]});
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": it["spec"]})
            };
            deployments.iter().map(deployment).collect()
        }
        _ => vec![object.clone()],
    }
}
