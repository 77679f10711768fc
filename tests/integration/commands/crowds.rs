//! Many accounts or namespaces with the same bindings, of which only a few are checked.

use super::{GRANT, ROLE, assert_has, repaired};
use crate::support::{Run, documents, krm_mend, krm_mend_with_findings};

/// A finding names the controller that would fail only while the role is not repaired.
const REPORT_ONLY: &str = "--report-only=finalizers-rbac";

fn binding(namespace: &str, role: &str, subject: &str) -> String {
    format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {role}, \
         namespace: {namespace}}}, roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{subject}]}}\n"
    )
}

fn account(namespace: &str, name: &str) -> String {
    format!("{{kind: ServiceAccount, namespace: {namespace}, name: {name}}}")
}

/// The role `manager`, and a role that has its missing grant. Each is bound in the first so many of
/// 40 namespaces, to the account for that number.
fn tenants(granted: usize, subject: impl Fn(usize) -> String) -> String {
    let grant = ROLE.split_inclusive('\n').take(5).collect::<String>() + GRANT;
    let bindings = [("manager", 40), ("grant", granted)]
        .into_iter()
        .flat_map(|(role, count)| {
            let subject = &subject;
            (0..count).map(move |it| binding(&format!("n{it:02}"), role, &subject(it)))
        });
    format!(
        "{ROLE}---\n{}{}",
        grant.replace("manager", "grant"),
        bindings.collect::<String>()
    )
}

fn own_account(index: usize) -> String {
    account(&format!("n{index:02}"), &format!("a{index:02}"))
}

fn is_granted(run: &Run) -> bool {
    run.text().starts_with(&repaired())
}

#[test]
fn a_finding_counts_the_accounts_that_it_does_not_name() {
    let (run, findings) = krm_mend_with_findings(&[], tenants(0, own_account));
    assert!(is_granted(&run.exits(0)));
    assert_eq!(
        findings.list(&["code", "confidence"]),
        ["missing-grant strong"]
    );
    let (_, findings) = krm_mend_with_findings(&[REPORT_ONLY], tenants(0, own_account));
    findings.assert_names("missing-grant", &["n11/a11", "28 more"]);
}

#[test]
fn the_one_that_differs_is_found_among_many() {
    let subjects: [fn(usize) -> String; 2] = [own_account, |_| account("ops", "operator")];
    for subject in subjects {
        assert!(!is_granted(&krm_mend(&[], tenants(40, subject)).exits(0)));
        assert!(is_granted(&krm_mend(&[], tenants(39, subject)).exits(0)));
    }
}

#[test]
fn a_group_s_grant_in_some_namespaces_does_not_speak_for_the_others() {
    let group = "{kind: Group, name: 'system:serviceaccounts'}";
    let with_groups = |count| {
        let bindings = (0..count).map(|it| binding(&format!("n{it:02}"), "grant", group));
        tenants(0, own_account) + &bindings.collect::<String>()
    };
    assert!(!is_granted(&krm_mend(&[], with_groups(40)).exits(0)));
    assert!(is_granted(&krm_mend(&[], with_groups(39)).exits(0)));
}

#[test]
fn owners_finds_an_account_among_many() {
    let owners = "--owners=deployments.apps=a39";
    let run = krm_mend(&[owners], tenants(0, own_account));
    let rules = documents(run.exits(0).text()).remove(0)["rules"].to_string();
    assert_has(&rules, "deployments/finalizers");
    let (_, findings) = krm_mend_with_findings(&[owners, REPORT_ONLY], tenants(0, own_account));
    findings.assert_names("missing-grant", &["n39/a39", "deployments/finalizers"]);
}
