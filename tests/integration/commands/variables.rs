//! Which text each rule takes for a variable that a later step replaces. The rules differ on
//! purpose: `ca_bundle` can hardly be a mistyped certificate, but `my_service` is a mistyped name.

use serde_json::{Value, json};

use crate::support::krm_mend_with_findings;

fn codes(objects: &[Value]) -> Vec<String> {
    let input: String = objects.iter().map(Value::to_string).collect();
    let (_, findings) = krm_mend_with_findings(
        &["--kubernetes-version=1.34", "--skip=invalid-object"],
        input,
    );
    findings.list(&["code"])
}

fn webhook(client_config: &Value) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "widgets"},
        "webhooks": [{"name": "a.example.com", "clientConfig": client_config}],
    })
}

#[test]
fn a_ca_bundle_with_any_mark_of_a_variable_is_one() {
    let codes_for = |text| codes(&[webhook(&json!({"caBundle": text}))]);
    for text in [
        "${CA}",
        "{{ca}}",
        "<ca>",
        "CA_BUNDLE",
        "ca_bundle",
        "My_Cert",
    ] {
        assert_eq!(codes_for(text), ["variable-kept"], "{text}");
    }
    assert_eq!(codes_for("my-cert"), ["not-base64"]);
}

#[test]
fn only_kustomizes_variables_excuse_a_missing_service() {
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}});
    let codes_for = |name| {
        codes(&[
            webhook(&json!({"service": {"name": name}})),
            service.clone(),
        ])
    };
    for name in ["$(SERVICE)", "SERVICE_NAME", "My_Service"] {
        assert_eq!(codes_for(name), [""; 0], "{name}");
    }
    for name in ["my_service", "_web", "<service>", "{{service}}"] {
        assert_eq!(codes_for(name), ["service-not-found"], "{name}");
    }
}

#[test]
fn only_a_dollar_sign_excuses_an_invalid_secret_name_in_an_ingress() {
    let codes_for = |name| {
        codes(&[json!({
            "apiVersion": "extensions/v1beta1",
            "kind": "Ingress",
            "metadata": {"name": "web"},
            "spec": {"tls": [{"secretName": name}]},
        })])
    };
    assert_eq!(codes_for("${SECRET}"), ["version-removed"]);
    for name in ["My_Cert", "SECRET_NAME", "<secret>"] {
        assert_eq!(codes_for(name), ["api-removed"], "{name}");
    }
}
