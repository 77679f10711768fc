//! The API server's own checks, as `invalid-object` reports them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::objects::{self, Finding};

#[test]
fn a_valid_object_gets_no_finding() {
    let findings = objects::judge(34, &objects::valid());
    let findings: Vec<_> = findings.into_iter().flatten().collect();
    assert!(findings.is_empty(), "{findings:#?}");
}

#[test]
fn each_case_gets_its_verdict() {
    let cases = objects::cases();
    let mut wrong = Vec::new();
    for minor in cases.iter().map(|it| it.minor).collect::<BTreeSet<_>>() {
        let cases: Vec<_> = cases.iter().filter(|it| it.minor == minor).collect();
        let judged = objects::judge(minor, cases.iter().map(|it| &it.object));
        // An older server lacks some of the valid objects' fields.
        let baselines = objects::judge(minor, cases.iter().map(|it| &it.valid));
        for ((case, mut findings), baseline) in cases.into_iter().zip(judged).zip(baselines) {
            findings
                .retain(|it| it.is_certain() || baseline.iter().all(|old| old.field != it.field));
            let has = |verdict| {
                let mut here = findings
                    .iter()
                    .filter(|it| it.field.as_ref() == Some(&case.field));
                here.any(|it| it.verdict() == verdict)
            };
            let is_right = match case.verdict {
                "passes" => findings.is_empty(),
                "stored" | "gated" => has("warning") && !findings.iter().any(Finding::is_certain),
                verdict => has(verdict),
            };
            if !is_right {
                wrong.push(format!("{}\n{findings:#?}", case.line));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A check that compares two fields must not fail an object for what a variable in either hides.
#[test]
fn a_variable_in_any_field_is_no_error() {
    let mut changed = Vec::new();
    for valid in objects::valid() {
        for pointer in objects::pointers(&valid) {
            let is_scalar = valid
                .pointer(&pointer)
                .is_some_and(|it| !it.is_object() && !it.is_array());
            if is_scalar && !matches!(&*pointer, "/apiVersion" | "/kind") {
                let mut object = valid.clone();
                objects::set(&mut object, &pointer, json!("${VARIABLE}"));
                changed.push((pointer, object));
            }
        }
    }
    assert!(changed.len() > 500);
    let judged = objects::judge(34, changed.iter().map(|(_, object)| object));
    let failed = changed
        .iter()
        .zip(judged)
        .filter_map(|((pointer, _), findings)| {
            let error = findings.into_iter().find(Finding::is_certain)?;
            Some(format!("{pointer}: {error:?}"))
        });
    let failed: Vec<_> = failed.collect();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

#[test]
fn a_newer_server_may_have_learnt_a_value_but_not_a_spelling() {
    let verdicts = [(34, "Canary"), (40, "Canary"), (40, "recreate")].map(|(minor, strategy)| {
        let mut object = named("env");
        object["spec"]["strategy"]["type"] = json!(strategy);
        objects::judge(minor, [&object])[0][0].verdict().to_owned()
    });
    assert_eq!(verdicts, ["error", "warning", "repaired"]);
}

/// A dry run does not check the range, so no live test can have this case.
#[test]
fn a_node_port_outside_the_default_range_is_a_warning() {
    let mut service = named("public");
    service["spec"]["ports"][0]["nodePort"] = json!(8080);
    let findings = objects::judge(34, [&service]).remove(0);
    let verdicts: Vec<_> = findings.iter().map(Finding::verdict).collect();
    assert_eq!(verdicts, ["warning"]);
}

#[test]
fn no_finding_shows_a_password() {
    let changed = [
        ("old-registry", "/stringData/.dockercfg", "hunter2"),
        ("login", "/stringData/pass word", "hunter2"),
        (
            "env",
            "/spec/template/spec/containers/0/env/1/value",
            "hunter2",
        ),
        (
            "defaults",
            "/webhooks/0/clientConfig/url",
            "https://me:hunter2@127.0.0.1",
        ),
    ]
    .map(|(name, pointer, value)| {
        let mut object = named(name);
        objects::set(&mut object, pointer, json!(value));
        object
    });
    for findings in objects::judge(34, &changed) {
        assert_eq!(findings.len(), 1, "{findings:#?}");
        assert!(!findings[0].message.contains("hunter2"), "{findings:#?}");
    }
}

#[test]
fn data_may_have_one_mebibyte() {
    let sized = [1 << 20, (1 << 20) + 1].map(|bytes| {
        let mut secret = named("login");
        secret["stringData"]["password"] = json!("x".repeat(bytes));
        secret
    });
    let counts: Vec<_> = objects::judge(34, &sized).iter().map(Vec::len).collect();
    assert_eq!(counts, [0, 1]);
}

fn named(name: &str) -> Value {
    let mut all = objects::valid().into_iter();
    all.find(|it| it["metadata"]["name"] == name).unwrap()
}
