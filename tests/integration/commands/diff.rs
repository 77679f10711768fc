//! `fix --diff` never prints Secret data.

use serde_json::json;

use super::{Folder, ROLE, assert_has};
use crate::support::{self, Findings, Run, documents};

const PASSWORD: &str = "swordfish";

/// A list's item, whose repair goes after its last line.
const ITEM: &str = "\
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: listed}
  rules:
  - {apiGroups: [example.com], resources: [gadgets], verbs: [update]}
";

fn list(after_role: &str) -> String {
    format!("apiVersion: v1\nkind: List\nitems:\n{ITEM}{after_role}\n")
}

fn diff(file: impl AsRef<[u8]>) -> (Run, Findings) {
    let folder = Folder::with(&[("plain.yaml", ROLE)]);
    support::write(folder.path("mixed.yaml"), file);
    let (run, findings) =
        folder.run_with_findings(&["fix", "--diff", "--quiet", "--skip=input", "."]);
    let said = String::from_utf8_lossy(&run.stdout).replace('\0', "") + &run.stderr;
    assert!(!said.contains(PASSWORD), "{said}");
    assert_has(&said, "+++ b/plain.yaml");
    (run, findings)
}

#[track_caller]
fn assert_left_out(file: impl AsRef<[u8]>) {
    let (run, findings) = diff(file);
    let run = run.exits(1);
    assert!(!run.text().contains("mixed.yaml"));
    assert_has(&run.stderr, "mixed.yaml");
    let found = findings.list(&["severity", "code", "file"]);
    assert!(
        found.contains(&"error diff-left-out mixed.yaml".into()),
        "{found:?}"
    );
}

#[test]
fn a_hunk_stops_short_of_the_data() {
    let document = format!("{ROLE}---\nstringData: {{a: {PASSWORD}}}\nkind: Secret\n");
    let item = list(&format!("- kind: Secret\n  stringData: {{a: {PASSWORD}}}"));
    for file in [document, item] {
        let (run, _) = diff(file);
        assert_has(run.exits(0).text(), "+++ b/mixed.yaml");
    }
}

#[test]
fn a_file_is_left_out_where_it_cannot() {
    for secret in [
        "- stringData: {a: PASSWORD}\n  kind: Secret",
        "- data: {a: PASSWORD}\n  data: {}\n  kind: Secret",
        "- {kind: SecretList, items: [{data: {a: PASSWORD}}]}",
        "- {kind: Template, objects: [{kind: Secret, data: {a: PASSWORD}}]}",
        "- {kind: Secret, metadata: {annotations: {applied: PASSWORD}}}",
        "- {kind: ConfigMap, data: {a: '{\"kind\": \"Secret\", \"data\": {\"a\": \"PASSWORD\"}}'}}",
        "- note: &a PASSWORD\n- {kind: Secret, stringData: {a: *a}}",
        "- note: &a {a: PASSWORD}\n- {kind: Secret, stringData: {<<: *a}}",
    ] {
        assert_left_out(list(&secret.replace("PASSWORD", PASSWORD)));
    }
    let secret = json!({ "kind": "Secret", "stringData": { "a": PASSWORD } });
    assert_left_out(format!("{}{secret}", documents(ROLE)[0]));
}

#[test]
fn the_data_is_found_in_any_encoding() {
    let file = list(&format!("- stringData: {{a: {PASSWORD}}}\n  kind: Secret"));
    let marked = format!("\u{feff}# {}\n{file}", "Ċ".repeat(100));
    assert_left_out(&marked);
    assert_left_out(file.replace('\n', "\r"));
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_left_out(marked.encode_utf16().flat_map(encode).collect::<Vec<_>>());
    }
}
