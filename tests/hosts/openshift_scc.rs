//! `openshift-scc` against the verdicts of OpenShift's admission code, and on real installs.

use std::collections::BTreeSet;
use std::env;

use regex::Regex;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};
use tempfile::NamedTempFile;

use crate::authorizer::items;
use crate::support::{changed_documents, corpus_files, folder, installs, krm_mend, read};

/// The cases that no manifest can decide.
const UNDECIDABLE: [(&str, &str); 1] = [(
    "required-scc-unknown",
    "only the cluster knows which SCCs exist",
)];

/// Those that also cannot be decided if the input lacks the Namespace as OpenShift annotated it.
const NEED_THE_NAMESPACE: [(&str, &str); 4] = [
    (
        "pod-uid-below-range",
        "the ID may be in the namespace's block",
    ),
    (
        "pod-uid-above-range",
        "the ID may be in the namespace's block",
    ),
    (
        "fs-group-range-second",
        "the ID may be the first of the block",
    ),
    (
        "uid-1000-in-namespace-range",
        "an administrator chose a block of low IDs",
    ),
];

/// The output on OpenShift, and the rule's findings.
fn mend(flags: &[&str], manifests: &str) -> (String, Vec<Value>) {
    let report = NamedTempFile::new().unwrap();
    let own = [
        "--platform=openshift",
        "--report-file",
        report.path().to_str().unwrap(),
    ];
    // Their repairs would be in the output too.
    let others = "--skip=finalizers-rbac,preserve-unknown-fields,ca-bundle";
    let run = krm_mend(&[&own, flags, &[others]].concat(), manifests).exits(0);
    let report: Value = serde_json::from_str(&read(&report)).unwrap();
    let findings = items(&report["findings"]).filter(|it| it["rule"] == "openshift-scc");
    (run.text().to_owned(), findings.cloned().collect())
}

/// The names of the cases on which the rule and OpenShift differ.
fn disagreements(has_namespace: bool) -> BTreeSet<String> {
    let verdicts: Value = serde_json::from_str(&read(folder("KRM_MEND_SCC_VERDICTS"))).unwrap();
    let quotation = Regex::new(r#""([^"]+)""#).unwrap();
    let mut names = BTreeSet::new();
    for case in items(&verdicts["cases"]) {
        let block = case["uidRange"].as_str().unwrap_or("1000650000/10000");
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {
            "name": verdicts["about"]["namespace"]["name"],
            "annotations": {
                "openshift.io/sa.scc.uid-range": block,
                "openshift.io/sa.scc.mcs": verdicts["about"]["namespace"]["mcs"],
            },
        }});
        let objects = items(&case["objects"])
            .chain([&case["pod"]])
            .chain(has_namespace.then_some(&namespace));
        let manifests: Vec<_> = objects.map(Value::to_string).collect();

        for (granted, target) in [("restricted-v2", "1.32"), ("restricted-v2+v3", "1.34")] {
            let verdict = &case[granted];
            let (_, findings) = mend(&["--kubernetes-version", target], &manifests.join("\n"));
            if verdict["allowed"] != findings.is_empty() {
                names.insert(case["name"].as_str().unwrap().to_owned());
            } else if let Some(error) = verdict["error"].as_str() {
                assert_eq!(findings.len(), 1, "{}", case["name"]);
                let error =
                    format!("unable to validate against any security context constraint: {error}");
                for quoted in quotation.captures_iter(findings[0]["message"].as_str().unwrap()) {
                    assert!(
                        error.contains(&quoted[1]),
                        "{} is not in {error}",
                        &quoted[0]
                    );
                }
            }
        }
    }
    names
}

#[test]
#[ignore = "needs KRM_MEND_SCC_VERDICTS"]
fn verdicts_and_errors_are_openshifts_wherever_manifests_can_decide() {
    let names = |cases: &[(&str, &str)]| cases.iter().map(|(name, _)| (*name).to_owned()).collect();
    assert_eq!(disagreements(true), names(&UNDECIDABLE));
    assert_eq!(
        disagreements(false),
        names(&[&UNDECIDABLE[..], &NEED_THE_NAMESPACE].concat())
    );
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn real_installs_lose_only_fixed_ids_and_only_on_request() {
    let field = env::var_os("KRM_MEND_FIELD").map(|it| installs(it.as_ref()));
    let files = [corpus_files(), field.unwrap_or_default()].concat();
    // As `helm template --namespace` would have written it.
    let default = Regex::new(r#"(?m)^( *namespace: "?)default\b"#).unwrap();
    for (label, is_moved) in [("as shipped", false), ("moved out of `default`", true)] {
        let (mut warned, mut noted, mut changed, mut cleared, mut workloads) = (0, 0, 0, 0, 0);
        for file in &files {
            let mut text = read(file);
            if is_moved {
                text = default.replace_all(&text, "${1}apps").into_owned();
            }
            let (reported, findings) = mend(&[], &text);
            assert!(reported == text, "{} changed unasked", file.display());
            if findings.is_empty() {
                continue;
            }
            let is_warning = |it: &Value| it["severity"] == "warning";
            warned += usize::from(findings.iter().any(is_warning));
            noted += usize::from(!findings.iter().any(is_warning));

            let (repaired, findings) = mend(&["--fixed-ids=remove"], &text);
            let (again, left) = mend(&["--fixed-ids=remove"], &repaired);
            assert!(again == repaired, "a second run changes {}", file.display());
            let (repairs, reports): (Vec<_>, Vec<_>) =
                findings.iter().partition(|it| it["status"] == "repaired");
            let place = |it: &Value| [it["object"].clone(), it["field"].clone()];
            assert!(
                left.iter().map(place).eq(reports.into_iter().map(place)),
                "{}",
                file.display()
            );
            assert_eq!(repaired == text, repairs.is_empty(), "{}", file.display());
            assert_only_ids_differ(&text, &repaired);

            workloads += repairs.len();
            changed += usize::from(!repairs.is_empty());
            cleared += usize::from(!repairs.is_empty() && !left.iter().any(is_warning));
        }
        println!(
            "{} installs {label}: {warned} warned of, {noted} only noted, {changed} changed \
             ({workloads} workloads), {cleared} left with no warning",
            files.len()
        );
        assert!(cleared > 0, "no install was repaired");
    }
}

fn assert_only_ids_differ(before: &str, after: &str) {
    let keys = [
        "runAsUser",
        "runAsGroup",
        "fsGroup",
        "seLinuxOptions",
        "runAsNonRoot",
    ];
    let diff = TextDiff::from_lines(before, after);
    for change in diff
        .iter_all_changes()
        .filter(|it| it.tag() != ChangeTag::Equal)
    {
        let mut words = keys.iter().chain(&["securityContext"]);
        // The comment beside a field that goes stays behind, on a line of its own.
        let is_left_behind =
            change.tag() == ChangeTag::Insert && change.value().trim_start().starts_with('#');
        assert!(
            is_left_behind || words.any(|it| change.value().contains(it)),
            "{change}"
        );
    }
    for [mut old, mut new] in changed_documents(before, after) {
        remove_from_security_contexts(&mut old, &keys);
        remove_from_security_contexts(&mut new, &keys);
        assert!(old == new, "more than IDs changed in {}", old["metadata"]);
    }
}

fn remove_from_security_contexts(value: &mut Value, keys: &[&str]) {
    if let Some(Value::Object(context)) = value.get_mut("securityContext") {
        context.retain(|key, _| !keys.contains(&key.as_str()));
    }
    match value {
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|it| remove_from_security_contexts(it, keys)),
        Value::Array(list) => list
            .iter_mut()
            .for_each(|it| remove_from_security_contexts(it, keys)),
        _ => {}
    }
}
