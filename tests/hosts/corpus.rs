//! The design's promises, on every real install of the corpus.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};
use tempfile::NamedTempFile;

use crate::authorizer::{Account, items};
use crate::support::{
    corpus, corpus_files, documents, installs, krm_mend, krm_mend_with_findings, loose_documents,
    read,
};

/// An install, and what `cases.json` says that its controller needs.
pub struct Case {
    name: String,
    pub text: String,
    pub account: String,
    owners: Vec<String>,
    owners_by_setting: Vec<String>,
}

impl Case {
    fn read(file: &Path) -> Self {
        let name = file.file_stem().unwrap().to_str().unwrap();
        println!("{name}");
        let cases: Value = serde_json::from_str(&read(corpus().join("cases.json"))).unwrap();
        let case = cases.get(name).expect("cases.json lists every file");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            name: name.to_owned(),
            text: read(file),
            account: text(&case["service_account"]),
            owners: items(&case["owners"]).map(text).collect(),
            owners_by_setting: items(&case["owners_by_setting"]).map(text).collect(),
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        corpus_files().into_iter().map(|file| Self::read(&file))
    }

    /// The installs that also go through kustomize and kpt: one aggregates its roles, one does not.
    pub fn for_hosts() -> impl Iterator<Item = Self> {
        ["cluster-api-v0.4.0.yaml", "mellanox-network-operator.yaml"]
            .into_iter()
            .map(|file| Self::read(&corpus().join(file)))
    }

    /// The case's owners whose finalizers an account in a stream may not update.
    pub fn lacking(&self, stream: &str, account: &str) -> Vec<&str> {
        lacking(&self.owners, stream, account)
    }
}

fn lacking<'a>(owners: &'a [String], stream: &str, account: &str) -> Vec<&'a str> {
    let objects = documents(stream);
    let owners = owners.iter().map(String::as_str);
    owners
        .filter(|owner| !Account::new(&objects, account).may_finalize(owner))
        .collect()
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn owners_are_granted_with_no_settings() {
    let mut lacked = 0;
    for case in Case::all().filter(|case| !case.owners.is_empty()) {
        lacked += case.lacking(&case.text, &case.account).len();
        let repaired = krm_mend(&[], &case.text).exits(0);
        assert_eq!(
            case.lacking(repaired.text(), &case.account),
            [""; 0],
            "{}",
            case.name
        );
    }
    assert!(lacked > 0, "no install needed a grant");
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn hidden_owners_are_granted_by_the_setting() {
    let cases: Vec<_> = Case::all()
        .filter(|case| !case.owners_by_setting.is_empty())
        .collect();
    assert!(!cases.is_empty());
    for case in cases {
        let owners = &case.owners_by_setting;
        assert_eq!(&lacking(owners, &case.text, &case.account), owners);
        let repaired = krm_mend(&["--owners", &owners.join(",")], &case.text).exits(0);
        assert_eq!(
            lacking(owners, repaired.text(), &case.account),
            [""; 0],
            "{}",
            case.name
        );
    }
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn only_repairs_change_and_only_once() {
    for case in Case::all() {
        let report = NamedTempFile::new().unwrap();
        let arguments = ["--report-file", report.path().to_str().unwrap()];
        let repaired = krm_mend(&arguments, &case.text).exits(0);
        let again = krm_mend(&[], repaired.text()).exits(0);
        assert!(
            again.text() == repaired.text(),
            "a second run changes {}",
            case.name
        );

        let (before, after) = (split(&case.text), split(repaired.text()));
        assert_eq!(before.len(), after.len());
        let changed: BTreeSet<_> = before
            .iter()
            .zip(&after)
            .filter(|(before, after)| before != after)
            .map(|(before, after)| assert_only_repaired(before, after))
            .collect();

        let report: Value = serde_json::from_str(&read(report.path())).unwrap();
        let explained: BTreeSet<_> = items(&report["findings"])
            .filter(|finding| finding["status"] == "repaired")
            .map(|finding| identity(&finding["object"]["kind"], &finding["object"]["name"]))
            .collect();
        assert_eq!(changed, explained, "{}", case.name);

        for object in documents(repaired.text()) {
            // Only a v1 CRD has the field at this path.
            let client = &object["spec"]["conversion"]["webhook"]["clientConfig"];
            assert_ne!(client["caBundle"], "Cg==", "{}", object["metadata"]["name"]);
        }
    }
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn a_second_run_changes_nothing_at_any_confidence() {
    let field = env::var_os("KRM_MEND_FIELD").map(|it| installs(it.as_ref()));
    for file in corpus_files()
        .into_iter()
        .chain(field.into_iter().flatten())
    {
        // Only RBAC is in question, and the schemas are nearly all of the bytes.
        let mut objects = loose_documents(&read(&file));
        for object in &mut objects {
            remove_fields(object, &["openAPIV3Schema"]);
        }
        let lines: Vec<_> = objects
            .iter()
            .map(|it| serde_yaml::to_string(it).unwrap())
            .collect();
        for level in ["none", "strong", "likely", "possible"] {
            let arguments = ["--infer-owners", level];
            let once = krm_mend(&arguments, lines.join("---\n")).exits(0);
            let twice = krm_mend(&arguments, once.text()).exits(0);
            assert!(once.text() == twice.text(), "{} at {level}", file.display());
        }
    }
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn current_releases_get_no_false_warning_of_an_image_or_a_reference() {
    let healthy: Vec<_> = Case::all()
        .filter(|it| it.name.starts_with("healthy-"))
        .collect();
    assert!(!healthy.is_empty());
    // With no selector, such a webhook must approve every pod, its own included.
    let approves_every_pod = |webhook: &&Value| {
        let has_pods = |rule: &Value| items(&rule["resources"]).any(|it| it == "pods");
        let selectors = ["namespaceSelector", "objectSelector"];
        webhook["failurePolicy"] == "Fail"
            && selectors.iter().all(|it| webhook[it].is_null())
            && items(&webhook["rules"]).any(has_pods)
    };
    for case in healthy {
        let (_, findings) = krm_mend_with_findings(&["--kubernetes-version=1.34"], &case.text);
        let mut found = findings.list(&["rule", "severity", "code"]);
        found.retain(|it| {
            it.starts_with("dangling-reference warning") || it.starts_with("retired-image")
        });
        let objects = documents(&case.text);
        let webhooks = objects.iter().flat_map(|it| items(&it["webhooks"]));
        let expected = webhooks
            .filter(approves_every_pod)
            .map(|_| "dangling-reference warning webhook-blocks-itself");
        assert_eq!(found, expected.collect::<Vec<_>>(), "{}", case.name);
    }
}

fn identity(kind: &Value, name: &Value) -> String {
    format!("{kind} {name}")
}

/// A stream cut before each document marker.
fn split(stream: &str) -> Vec<&str> {
    stream.split("\n---").collect()
}

/// Asserts that two texts of an object differ by repairs alone, and names the object.
fn assert_only_repaired(before: &str, after: &str) -> String {
    let [mut old, mut new] = [before, after].map(|text| documents(text).remove(0));
    let name = identity(&old["kind"], &old["metadata"]["name"]);

    // Printed by one writer, the values differ only where they were edited. The texts may differ
    // in no more lines than that: more would be quoting, comments or layout.
    let [old_print, new_print] = [&old, &new].map(|it| serde_yaml::to_string(it).unwrap());
    for tag in [ChangeTag::Delete, ChangeTag::Insert] {
        let lines = |old: &str, new: &str| {
            let diff = TextDiff::from_lines(old.trim_end(), new.trim_end());
            diff.iter_all_changes()
                .filter(|change| change.tag() == tag)
                .count()
        };
        let (changed, edited) = (lines(before, after), lines(&old_print, &new_print));
        assert!(
            changed <= edited,
            "{name}: {tag:?} of {changed} lines for {edited}"
        );
    }

    // Going from true to false is the one repair that may edit a schema.
    let old_default = old["apiVersion"] == "apiextensions.k8s.io/v1beta1";
    let preserved = old["spec"]["preserveUnknownFields"]
        .as_bool()
        .unwrap_or(old_default);
    let mut fields = vec!["caBundle", "preserveUnknownFields"];
    if preserved && new["spec"]["preserveUnknownFields"] == false {
        fields.extend(["validation", "schema"]);
    }
    remove_grants(&old, &mut new);
    for object in [&mut old, &mut new] {
        remove_fields(object, &fields);
    }
    assert!(old == new, "{name} changed beyond its repairs");
    name
}

/// Drops the rules that were appended to a list, each of which must be the least that works.
fn remove_grants(old: &Value, new: &mut Value) {
    match new {
        Value::Object(fields) => {
            for (key, value) in fields {
                remove_grants(&old[key], value);
            }
        }
        Value::Array(list) => {
            let kept = items(old).count().min(list.len());
            let is_rule = |item: &Value| item.get("verbs").is_some();
            for grant in list.extract_if(kept.., |item| is_rule(item)) {
                assert_eq!(grant["verbs"], json!(["update"]));
                assert!(!grant.to_string().contains('*'), "{grant}");
                let mut resources = items(&grant["resources"]).map(|it| it.as_str().unwrap());
                assert!(resources.all(|it| it.ends_with("/finalizers")), "{grant}");
            }
            for (old, new) in items(old).zip(list) {
                remove_grants(old, new);
            }
        }
        _ => {}
    }
}

fn remove_fields(value: &mut Value, names: &[&str]) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            remove_fields(value, names);
            !names.contains(&name.as_str())
        }),
        Value::Array(list) => list.iter_mut().for_each(|it| remove_fields(it, names)),
        _ => {}
    }
}
