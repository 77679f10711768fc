//! `--pod-security-policies drop` on files. The fixtures have the streams and the lists.

use super::{Folder, assert_has};
use crate::support::{krm_mend, krm_mend_with_findings};

const DROP: [&str; 2] = ["--kubernetes-version=1.34", "--pod-security-policies=drop"];
const POLICY: &str =
    "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: mill}\n";
const ACCOUNT: &str = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: mill}\n";

fn with_drop<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &DROP].concat()
}

#[test]
fn a_file_whose_only_object_goes_is_left_with_its_heading() {
    let policy = format!("# Licence\n{POLICY}");
    let folder = Folder::with(&[
        (
            "kustomization.yaml",
            "resources: [account.yaml, policy.yaml]\n",
        ),
        ("account.yaml", ACCOUNT),
        ("policy.yaml", &policy),
    ]);
    folder.run(&with_drop(&["check", "."])).exits(1);
    let diff = folder.run(&with_drop(&["fix", "--diff", "."])).exits(0);
    assert_has(diff.text(), "-kind: PodSecurityPolicy\n");
    assert_eq!(folder.read("policy.yaml"), policy);

    let (run, findings) = folder.run_with_findings(&with_drop(&["fix", "--render=none", "."]));
    run.exits(0);
    assert_eq!(
        findings.list(&["code", "status", "file"]),
        [
            "api-removed repaired policy.yaml",
            "file-left-empty reported policy.yaml"
        ]
    );
    assert_eq!(folder.read("policy.yaml"), "# Licence\n");
    assert_eq!(folder.read("account.yaml"), ACCOUNT);
    folder.run(&with_drop(&["check", "--strict", "."])).exits(0);
}

#[test]
fn a_pipe_of_one_policy_prints_nothing_and_succeeds() {
    assert_eq!(krm_mend(&DROP, POLICY).exits(0).text(), "");
}

#[test]
fn utf_16_stays_utf_16() {
    let encode = |text: &str| -> Vec<u8> {
        let units = [0xfeff].into_iter().chain(text.encode_utf16());
        units.flat_map(u16::to_le_bytes).collect()
    };
    let run = krm_mend(&DROP, encode(&format!("{POLICY}---\n{ACCOUNT}")));
    assert_eq!(run.exits(0).stdout, encode(ACCOUNT));
}

#[test]
fn a_policy_whose_anchor_another_item_uses_stays() {
    let list = "apiVersion: v1
kind: List
items:
- {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: &shared {name: mill}}
- {apiVersion: v1, kind: ServiceAccount, metadata: *shared}
";
    let (run, findings) = krm_mend_with_findings(&DROP, list);
    assert_eq!(run.exits(1).text(), "");
    findings.assert_names("api-removed", &["&shared"]);
}

#[test]
fn diagnose_gives_the_flag_that_drops_the_policy() {
    let folder = Folder::with(&[
        ("policy.yaml", POLICY),
        (
            "log",
            r#"no matches for kind "PodSecurityPolicy" in version "policy/v1beta1""#,
        ),
    ]);
    let run = folder.run(&["diagnose", "--log=log", DROP[0], "policy.yaml"]);
    assert_has(
        run.text(),
        "krm-mend fix --kubernetes-version 1.34 --pod-security-policies drop policy.yaml",
    );
}
