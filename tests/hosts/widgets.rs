//! What the examples' operator looks like before and after its three repairs.

use serde_json::Value;

use crate::authorizer::Account;
use crate::support::documents;

pub const RULES: [&str; 3] = ["finalizers-rbac", "preserve-unknown-fields", "ca-bundle"];

/// The one object of a kind.
#[track_caller]
pub fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    let found: Vec<_> = objects.iter().filter(|it| it["kind"] == kind).collect();
    assert_eq!(found.len(), 1, "objects of kind {kind}");
    found[0]
}

pub fn may_finalize(objects: &[Value], owner: &str) -> bool {
    Account::new(objects, "widgets/widget-operator").may_finalize(owner)
}

/// The rules whose repair a stream shows, in the order of [`RULES`].
pub fn repairs(stream: &str) -> Vec<&'static str> {
    let objects = documents(stream);
    let crd = only(&objects, "CustomResourceDefinition");
    let conversion = &crd["spec"]["conversion"];
    let ca_bundle = if crd["apiVersion"] == "apiextensions.k8s.io/v1beta1" {
        conversion["webhookClientConfig"]["caBundle"] == "Cg=="
    } else {
        let client = conversion["webhook"]["clientConfig"].as_object().unwrap();
        !client.contains_key("caBundle")
    };
    let shown = [
        may_finalize(&objects, "widgets.example.com"),
        crd["spec"]["preserveUnknownFields"] == false,
        ca_bundle,
    ];
    let rules = RULES.into_iter().zip(shown);
    rules
        .filter_map(|(rule, shown)| shown.then_some(rule))
        .collect()
}

#[track_caller]
pub fn assert_repaired(stream: &str) {
    assert_eq!(repairs(stream), RULES, "in:\n{stream}");
}

#[track_caller]
pub fn assert_faulty(stream: &str) {
    assert_eq!(repairs(stream), [""; 0], "in:\n{stream}");
}
