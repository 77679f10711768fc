//! The words in which each client reports a malformed object.

use serde_json::Value;

use super::{diagnoses, fixture};

/// The verdict and the message of the only diagnosis.
#[track_caller]
fn diagnose(log: &str, args: &[&str]) -> (String, String) {
    let all = diagnoses(log, args);
    assert!(
        all.len() == 1 && all[0]["rule"] == "invalid-object",
        "{log}: {all:?}"
    );
    let text = |it: &Value| it.as_str().unwrap().to_owned();
    (text(&all[0]["verdict"]), text(&all[0]["message"]))
}

#[test]
fn an_unknown_field_leads_to_the_flag_and_to_the_one_object_that_has_it() {
    let manifests = fixture("invalid-object/unknown-fields");
    for log in [
        r#"Service in version "v1" cannot be handled as a Service: strict decoding error: unknown field "spec.topologyKeys""#,
        r#"The request is invalid: patch: Invalid value: "map[]": strict decoding error: unknown field "spec.topologyKeys""#,
        r#"error validating data: ValidationError(Service.spec): unknown field "topologyKeys" in io.k8s.api.core.v1.ServiceSpec"#,
        "failed to create typed patch object (/kiln; /v1, Kind=Service): .spec.topologyKeys: field not declared in schema",
    ] {
        let (verdict, message) = diagnose(log, &[&manifests]);
        assert_eq!(verdict, "needs-setting");
        for part in [
            "applies to Service/kiln.",
            "--stray-fields remove",
            "YOUR_VERSION",
        ] {
            assert!(message.contains(part), "{message}");
        }
    }
}

#[test]
fn the_manifests_decide_whether_a_wrong_type_is_repaired() {
    let log = |field| {
        format!(
            r#"Pod in version "v1" cannot be handled as a Pod: json: cannot unmarshal bool into Go struct field Container.spec.containers.{field} of type string"#
        )
    };
    let verdict = |field, name| {
        let manifests = fixture(&format!("invalid-object/{name}"));
        diagnose(&log(field), &["--kubernetes-version=1.36", &manifests]).0
    };
    assert_eq!(verdict("env.value", "quotes"), "repaired");
    assert_eq!(verdict("command", "no-single-meaning"), "out-of-reach");
    assert_eq!(verdict("command", "quotes"), "undecided");
    assert_eq!(diagnose(&log("command"), &[]).0, "undecided");
}

#[test]
fn a_missing_selector_is_one_diagnosis_with_a_repair() {
    let manifests = fixture("invalid-object/missing-selector");
    for log in [
        "The Deployment \"kiln\" is invalid: \n* spec.selector: Required value\n* spec.template.metadata.labels: Invalid value: {}: `selector` does not match template `labels`\n",
        r#"Deployment.apps "kiln" is invalid: [spec.selector: Required value, spec.template.metadata.labels: Invalid value: {}]"#,
        r#"ValidationError(Deployment.spec): missing required field "selector" in io.k8s.api.apps.v1.DeploymentSpec"#,
    ] {
        assert_eq!(diagnose(log, &[]).0, "needs-setting");
        let given = ["--kubernetes-version=1.30", &manifests];
        assert_eq!(diagnose(log, &given).0, "repaired");
    }
}

#[test]
fn errors_with_the_same_words_and_another_cause_are_left_alone() {
    for log in [
        "cannot load config: json: cannot unmarshal string into Go struct field Config.port of type int",
        r#"Deployment.apps "kiln" is invalid: spec.selector: Invalid value: {}: field is immutable"#,
        r#"Service "kiln" is invalid: spec.ports[0].nodePort: Invalid value: 30080: provided port is already allocated"#,
        r#"CustomResourceDefinition.apiextensions.k8s.io "a" is invalid: spec.preserveUnknownFields: Invalid value: true"#,
        "the token is invalid: expired",
    ] {
        let all = diagnoses(log, &[]);
        assert!(all.iter().all(|it| it["rule"] != "invalid-object"), "{log}");
    }
}
