//! The CRD that the checks break in one way or another.

use serde_json::{Value, json};

use super::mend::yaml;
use super::server::Version;

/// A cluster-scoped `Widget`, served as `v1` and `v2` and stored as `v1`.
///
/// Checks share a server, so each case takes an API group of its own.
#[derive(Clone)]
pub struct Widgets(pub Value);

impl Widgets {
    /// With no schema, which only this API allows.
    pub fn v1beta1(case: &str) -> Self {
        let group = format!("{case}.example.com");
        Self(json!({
            "apiVersion": "apiextensions.k8s.io/v1beta1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("widgets.{group}")},
            "spec": {
                "group": group,
                "names": {"kind": "Widget", "plural": "widgets"},
                "scope": "Cluster",
                "versions": [
                    {"name": "v1", "served": true, "storage": true},
                    {"name": "v2", "served": true, "storage": false},
                ],
            },
        }))
    }

    /// With a schema that accepts anything.
    pub fn v1(case: &str) -> Self {
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        Self::v1beta1(case)
            .with("/apiVersion", "apiextensions.k8s.io/v1")
            .with("/spec/versions/0/schema/openAPIV3Schema", open.clone())
            .with("/spec/versions/1/schema/openAPIV3Schema", open)
    }

    /// In the newest API that `version` serves, and fit for Webhook conversion.
    pub fn on(version: Version, case: &str) -> Self {
        if version >= Version(16) {
            return Self::v1(case);
        }
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        Self::v1beta1(case)
            .with("/spec/preserveUnknownFields", false)
            .with("/spec/validation/openAPIV3Schema", open)
    }

    /// Sets the value at a JSON pointer, making objects on the way.
    pub fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let steps = pointer.split('/').skip(1);
        let place = steps.fold(&mut self.0, |parent, step| match step.parse::<usize>() {
            Ok(index) => &mut parent[index],
            Err(_) => &mut parent[step],
        });
        *place = value.into();
        self
    }

    /// Sets the value at a path below the root of the stored version's schema.
    pub fn with_schema(self, path: &str, value: impl Into<Value>) -> Self {
        let holder = if self.is_v1() {
            "versions/0/schema"
        } else {
            "validation"
        };
        self.with(&format!("/spec/{holder}/openAPIV3Schema/{path}"), value)
    }

    /// Adds Webhook conversion through a Service, with no `caBundle`.
    pub fn converted(self) -> Self {
        // Server-side apply on 1.21 does not default the port.
        let service =
            json!({"namespace": "system", "name": "webhook", "path": "/convert", "port": 443});
        let client_config = self.client_config();
        let crd = self
            .with("/spec/conversion/strategy", "Webhook")
            .with(client_config, json!({"service": service}));
        if crd.is_v1() {
            let versions = json!(["v1", "v1beta1"]);
            return crd.with(
                "/spec/conversion/webhook/conversionReviewVersions",
                versions,
            );
        }
        crd
    }

    /// The pointer to the conversion webhook's client configuration.
    pub fn client_config(&self) -> &'static str {
        if self.is_v1() {
            "/spec/conversion/webhook/clientConfig"
        } else {
            "/spec/conversion/webhookClientConfig"
        }
    }

    pub fn with_ca_bundle(self, value: &str) -> Self {
        let pointer = format!("{}/caBundle", self.client_config());
        self.with(&pointer, value)
    }

    pub fn ca_bundle(&self) -> Option<&str> {
        self.0.pointer(self.client_config())?["caBundle"].as_str()
    }

    /// An object of this kind, at `version`, with the given top-level fields.
    pub fn widget(&self, version: &str, mut fields: Value) -> Value {
        let group = self.0["spec"]["group"].as_str().unwrap();
        fields["apiVersion"] = json!(format!("{group}/{version}"));
        fields["kind"] = json!("Widget");
        fields["metadata"] = json!({"name": "sample"});
        fields
    }

    pub fn yaml(&self) -> String {
        yaml([&self.0])
    }

    fn is_v1(&self) -> bool {
        self.0["apiVersion"] == "apiextensions.k8s.io/v1"
    }
}
