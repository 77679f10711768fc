//! A validating webhook that sees only one check's objects.

use serde_json::{Value, json};

use super::objects;
use super::outcome::Outcome;
use super::server::{Server, Version};

/// A namespace, and the `ConfigMap`s in it that a webhook guards.
pub struct Guarded<'a> {
    server: &'a Server,
    name: &'a str,
}

impl<'a> Guarded<'a> {
    pub fn new(server: &'a Server, name: &'a str) -> Self {
        let mut namespace = objects::namespace(name);
        namespace["metadata"]["labels"] = json!({"guarded-by": name});
        server.api.create(&namespace).unwrap();
        Self { server, name }
    }

    /// The webhook's configuration, with one rule for each list of operations.
    pub fn configuration(&self, client_config: &Value, rules: &[&[&str]]) -> Value {
        let rule = |operations| {
            json!({
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["configmaps"],
                "operations": operations,
            })
        };
        let mut webhook = json!({
            "name": "validator.example.com",
            "clientConfig": client_config,
            "failurePolicy": "Fail",
            "namespaceSelector": {"matchLabels": {"guarded-by": self.name}},
            "rules": rules.iter().map(rule).collect::<Value>(),
        });
        let api = if self.server.version < Version(16) {
            "v1beta1"
        } else {
            webhook["admissionReviewVersions"] = json!(["v1"]);
            webhook["sideEffects"] = json!("None");
            "v1"
        };
        json!({
            "apiVersion": format!("admissionregistration.k8s.io/{api}"),
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": self.name},
            "webhooks": [webhook],
        })
    }

    /// Creates an object under a new name, so that an attempt can be repeated.
    pub fn create(&self, data: &Value) -> Outcome<Value> {
        self.server.api.create(&json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"namespace": self.name, "generateName": "sample-"},
            "data": data,
        }))
    }
}
