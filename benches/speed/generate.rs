//! Manifests in the proportions of real installs, where nearly every byte is a CRD's schema.

use serde_json::{Map, Value, json};

/// Operators of about 300 kB, each of which needs all three main repairs.
pub fn installs(count: usize) -> Vec<String> {
    let install = |index| stream(&[crd(index), role(index), binding(index)]);
    (0..count).map(install).collect()
}

/// Deployments so small that the cost of each object, and not of its bytes, decides.
pub fn old_deployments(count: usize) -> String {
    let deployment = |index| {
        format!(
            "---
apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: app{index}
spec:
  template:
    metadata:
      labels: {{app: app}}
    spec:
      containers:
      - name: app
        image: example.com/app:2
"
        )
    };
    (0..count).map(deployment).collect()
}

/// The documents of a stream as the items of a ResourceList, as kustomize and kpt write one.
pub fn resource_list(stream: &str) -> String {
    let items = crate::support::loose_documents(stream);
    let list =
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items});
    serde_yaml::to_string(&list).unwrap()
}

/// The same objects in the same style, as a stream.
pub fn restyled(text: &str) -> String {
    stream(&crate::support::loose_documents(text))
}

fn stream(objects: &[Value]) -> String {
    let document = |object| "---\n".to_owned() + &serde_yaml::to_string(object).unwrap();
    objects.iter().map(document).collect()
}

fn crd(index: usize) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("widgets.operator{index}.example.com") },
        "spec": {
            "conversion": { "strategy": "Webhook", "webhook": {
                "clientConfig": { "caBundle": "Cg==", "service": { "name": "webhook", "namespace": "ops" } },
                "conversionReviewVersions": ["v1"],
            } },
            "group": format!("operator{index}.example.com"),
            "names": { "kind": "Widget", "plural": "widgets" },
            "scope": "Namespaced",
            "versions": [{ "name": "v1", "schema": { "openAPIV3Schema": schema(4) } }],
        },
    })
}

fn schema(depth: usize) -> Value {
    let description = "What the field is for, in a sentence of the usual length.\n\
                       And a second that says what happens if it is left out.";
    if depth == 0 {
        return json!({ "description": description, "type": "string" });
    }
    let fields =
        (0..if depth > 2 { 5 } else { 6 }).map(|it| (format!("field{it}"), schema(depth - 1)));
    json!({ "description": description, "properties": fields.collect::<Map<_, _>>(), "type": "object" })
}

fn role(index: usize) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": { "name": format!("manager{index}") },
        "rules": [{
            "apiGroups": [format!("operator{index}.example.com")],
            "resources": ["widgets", "widgets/status"],
            "verbs": ["get", "list", "watch", "update"],
        }],
    })
}

fn binding(index: usize) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": { "name": format!("manager{index}") },
        "roleRef": { "kind": "ClusterRole", "name": format!("manager{index}") },
        "subjects": [{ "kind": "ServiceAccount", "name": format!("operator{}", index % 2 * index), "namespace": "ops" }],
    })
}
