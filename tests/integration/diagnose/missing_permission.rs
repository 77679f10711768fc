//! RBAC refusals. `tests/live` has those of real servers.

use std::process::Command;

use expect_test::expect;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{diagnoses, logs};
use crate::support::{self, BINARY, repo};

const RBAC: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shop-manager}
rules:
- {apiGroups: [example.com], resources: [widgets], verbs: [get, update]}
- {apiGroups: [extensions], resources: [ingresses], verbs: ['*']}
- {apiGroups: [''], resources: [secrets], resourceNames: [tls], verbs: [get]}
- {nonResourceURLs: ['/debug/*'], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {kind: ClusterRole, name: shop-manager}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: election, namespace: ops}
rules:
- {apiGroups: [''], resources: [configmaps], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: election, namespace: ops}
roleRef: {kind: Role, name: election}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
";

/// `request` is `verb resource group name namespace`, of which the last three may be `-`.
fn refusal(request: &str) -> String {
    let parts: Vec<_> = request
        .split(' ')
        .map(|it| it.trim_start_matches('-'))
        .collect();
    let [verb, resource, group, name, namespace] = parts[..] else {
        panic!("{request}");
    };
    let name = if name.is_empty() {
        String::new()
    } else {
        format!(" {name:?}")
    };
    let scope = match namespace {
        "" => "at the cluster scope".to_owned(),
        _ => format!("in the namespace {namespace:?}"),
    };
    format!(
        "{resource}{name} is forbidden: User \"system:serviceaccount:ops:operator\" cannot {verb} \
         resource {resource:?} in API group {group:?} {scope}"
    )
}

fn text(log: &str, manifests: &str) -> String {
    let folder = TempDir::new().unwrap();
    support::write(folder.path().join("rbac.yaml"), manifests);
    let mut command = Command::new(BINARY);
    command.current_dir(&folder).args(["diagnose", "rbac.yaml"]);
    support::run(&mut command, log).exits(0).text().to_owned()
}

#[track_caller]
fn rules(log: &str) -> Value {
    let mut found = diagnoses(log, &[]);
    assert!(
        found.len() == 1 && found[0]["rule"] == "missing-permission",
        "{log}: {found:?}"
    );
    found[0]["rbacRules"].take()
}

#[test]
fn each_cause_gets_one_diagnosis_with_its_file_and_line() {
    let requests = [
        "list gadgets example.com - -",
        "get leases coordination.k8s.io lock ops",
        "watch gadgets example.com - -",
        "list ingresses networking.k8s.io - -",
        "list configmaps - - shop",
        "list configmaps - - web",
        "get secrets - other ops",
        "get secrets - tls ops",
        "update widgets/status example.com a shop",
    ];
    let log = requests
        .map(|it| format!("E0102 {}\n", refusal(it)))
        .concat();
    expect![[r#"
        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `list` and `watch` on gadgets.example.com at the cluster scope.
        Fix:   Add this rule to ClusterRole/shop-manager (rbac.yaml:4):
               - {apiGroups: ["example.com"], resources: ["gadgets"], verbs: ["list", "watch"]}

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `get` on leases.coordination.k8s.io in the namespace ops.
        Fix:   Add this rule to Role/ops/election (rbac.yaml:19):
               - {apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: ["get"]}
               Leader election needs `get`, `create` and `update` on leases.

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `list` on ingresses.networking.k8s.io at the cluster scope. ClusterRole/shop-manager (rbac.yaml:6) has the permission in the wrong API group: "extensions".
        Fix:   Add this rule to ClusterRole/shop-manager (rbac.yaml:4):
               - {apiGroups: ["networking.k8s.io"], resources: ["ingresses"], verbs: ["list"]}
               A controller that lists a resource usually needs `get` and `watch` too.

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `list` on configmaps in the namespaces shop, web. Role/ops/election (rbac.yaml:20) has the permission in the wrong scope: RoleBinding/ops/election (rbac.yaml:23) gives it only in the namespace ops.
        Fix:   If the program is meant for the namespace ops alone, keep its requests there.
               Otherwise add this rule to ClusterRole/shop-manager (rbac.yaml:4):
               - {apiGroups: [""], resources: ["configmaps"], verbs: ["list"]}
               A controller that lists a resource usually needs `get` and `watch` too.
               The rule applies wherever ClusterRole/shop-manager is bound. To allow less, put it in a Role in shop, web.

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `get` on secrets in the namespace ops. ClusterRole/shop-manager (rbac.yaml:7) has the permission only for the objects in `resourceNames`.
        Fix:   If the request is for one object, add its name there. No name allows `create`.
               Otherwise add this rule to Role/ops/election (rbac.yaml:19):
               - {apiGroups: [""], resources: ["secrets"], verbs: ["get"]}

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `update` on widgets.example.com/status in the namespace shop.
        Fix:   Add this rule to ClusterRole/shop-manager (rbac.yaml:4):
               - {apiGroups: ["example.com"], resources: ["widgets/status"], verbs: ["update"]}
               The rule applies wherever ClusterRole/shop-manager is bound. To allow less, put it in a Role in shop.

        undecided[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `get` on secrets in the namespace ops. These manifests give that permission, in ClusterRole/shop-manager (rbac.yaml:4), so the cluster has other roles or bindings.
        Fix:   Apply these manifests, or diagnose the roles and bindings that `kubectl get -o yaml` prints.
    "#]].assert_eq(&text(&log, RBAC));
}

#[test]
fn a_binding_that_misses_is_named_in_place_of_a_new_rule() {
    let log = refusal("get widgets example.com a shop");
    let missed =
        format!("{log}: RBAC: clusterrole.rbac.authorization.k8s.io \"manager\" not found");
    let only_cluster_role = RBAC
        .split("---\n")
        .take(2)
        .collect::<Vec<_>>()
        .join("---\n");
    let cases = [
        (
            missed,
            RBAC.replace("ClusterRole, name: shop-", "ClusterRole, name: "),
        ),
        (
            log.clone(),
            RBAC.replacen("namespace: ops}]", "namespace: system}]", 1),
        ),
        (log.replace(":operator", ":default"), RBAC.to_owned()),
        (
            log.clone(),
            RBAC.replace("kind: ClusterRoleBinding", "kind: Other"),
        ),
        (
            refusal("list pods - - shop").replace("ops:", "web:"),
            only_cluster_role,
        ),
    ];
    let all = cases.map(|(log, manifests)| text(&log, &manifests));
    expect![[r#"
        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `get` on widgets.example.com in the namespace shop. The binding ClusterRoleBinding/manager (rbac.yaml:13) refers to ClusterRole manager, which is not in these manifests. ClusterRole/shop-manager (rbac.yaml:4) has the permission, and nothing binds that role.
        Fix:   Make `roleRef` name ClusterRole/shop-manager. That field cannot change, so delete the binding before you apply it.

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `get` on widgets.example.com in the namespace shop. ClusterRole/shop-manager (rbac.yaml:4) has the permission, but the binding ClusterRoleBinding/manager (rbac.yaml:14) names ServiceAccount system/operator.
        Fix:   Correct the namespace in the binding's `subjects`.

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/default, which lacks `get` on widgets.example.com in the namespace shop. ClusterRole/shop-manager (rbac.yaml:4) has the permission, but the binding ClusterRoleBinding/manager (rbac.yaml:14) names ServiceAccount ops/operator.
        Fix:   Set `serviceAccountName: operator` in the workload, or bind the role to ServiceAccount ops/default.

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount ops/operator, which lacks `get` on widgets.example.com in the namespace shop. ClusterRole/shop-manager (rbac.yaml:4) has the permission, but no binding refers to that role.
        Fix:   If that role is meant for ServiceAccount ops/operator, add a binding.
               Otherwise add this rule to a new Role that a RoleBinding in shop gives to ServiceAccount ops/operator:
               - {apiGroups: ["example.com"], resources: ["widgets"], verbs: ["get"]}

        fix by hand[missing-permission]
        Cause: The server refused ServiceAccount web/operator, which lacks `list` on pods in the namespace shop. These manifests bind no role to ServiceAccount web/operator.
        Fix:   If the cluster has other manifests, such as a release of another name, diagnose those.
               Otherwise add this rule to a new Role that a RoleBinding in shop gives to ServiceAccount web/operator:
               - {apiGroups: [""], resources: ["pods"], verbs: ["list"]}
               A controller that lists a resource usually needs `get` and `watch` too.
    "#]].assert_eq(&all.join("\n"));
}

#[test]
fn an_account_is_found_under_the_name_that_kustomize_gives_it() {
    let folder = TempDir::new().unwrap();
    let account =
        "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: operator, namespace: ops}";
    support::write(
        folder.path().join("rbac.yaml"),
        format!("{RBAC}---\n{account}"),
    );
    let kustomization = "resources: [rbac.yaml]\nnamePrefix: prod-\nnamespace: live\n";
    support::write(folder.path().join("kustomization.yaml"), kustomization);
    let log = refusal("get leases coordination.k8s.io lock live").replace("ops:", "live:prod-");
    let found = diagnoses(log, &[folder.path().to_str().unwrap()]);
    let message = found[0]["message"].as_str().unwrap();
    assert!(
        message.contains("Add this rule to Role/ops/election (")
            && message.contains("rbac.yaml:19)"),
        "{message}"
    );
}

#[test]
fn no_remedy_is_advised_that_cannot_work() {
    let nodes = text(
        &refusal("list nodes - - -"),
        &RBAC.replace("configmaps", "nodes"),
    );
    assert!(
        nodes.contains("wrong scope") && nodes.contains("Fix:   Add this rule"),
        "{nodes}"
    );
    let elsewhere = RBAC.replacen("election, namespace: ops", "election, namespace: web", 1);
    let said = text(&refusal("list configmaps - - ops"), &elsewhere);
    assert!(
        said.contains("Bind Role/web/election with a RoleBinding in that role's own"),
        "{said}"
    );
}

#[test]
fn manifests_of_another_release_are_not_blamed_for_their_binding() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: ops}\nspec: {serviceAccountName: operator}";
    let log = refusal("get widgets example.com a shop").replace(":operator", ":prod-operator");
    let said = text(&log, &format!("{RBAC}---\n{pod}"));
    assert!(
        said.contains("a release of another name") && !said.contains("serviceAccountName"),
        "{said}"
    );
}

#[test]
fn a_generated_role_gets_its_marker() {
    let manifests = RBAC.replace("shop-manager", "manager-role");
    let said = text(&refusal("watch pods - - -"), &manifests);
    assert!(
        said.contains(r#"`// +kubebuilder:rbac:groups="",resources=pods,verbs=watch`"#),
        "{said}"
    );
}

#[test]
fn a_refusal_is_read_in_every_wording_and_export() {
    let expected =
        json!([{"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["update"]}]);
    let current = refusal("update deployments/scale apps web shop");
    let record = json!({"level": "error", "error": current}).to_string();
    let exports = logs::EXPORTS.map(|(_, export)| export(&record));
    let old = [
        r#"User "jane" cannot update deployments.apps/scale in the namespace "shop""#,
        r#"User "jane" cannot update deployments/scale.apps in project "shop""#,
    ];
    for log in exports.iter().map(String::as_str).chain(old) {
        assert_eq!(rules(log), expected, "{log}");
    }
    let url = r#"forbidden: User "system:serviceaccount:ops:operator" cannot get path "/metrics""#;
    assert_eq!(
        rules(url),
        json!([{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}])
    );
    assert!(text(&url.replace("metrics", "debug/pprof"), RBAC).starts_with("undecided"));
}

#[test]
fn every_refusal_in_one_line_is_read() {
    let line = ["get pods - a ops", "get services - b ops"]
        .map(refusal)
        .join(", ");
    let expected =
        json!([{"apiGroups": [""], "resources": ["pods", "services"], "verbs": ["get"]}]);
    assert_eq!(rules(&line), expected);
}

#[test]
fn a_refused_grant_lists_what_the_deployer_lacks() {
    let error = r#"clusterroles.rbac.authorization.k8s.io "a" is forbidden: user "system:serviceaccount:ops:operator" (groups=["system:serviceaccounts" "system:authenticated"]) is attempting to grant RBAC permissions not currently held:
{APIGroups:[""], Resources:["secrets"], ResourceNames:["ca"], Verbs:["get" "update"]}
{APIGroups:["example.com"], Resources:["widgets/finalizers"], Verbs:["*"]}
{NonResourceURLs:["/metrics"], Verbs:["get"]}"#;
    let expected = json!([
        {"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["ca"], "verbs": ["get", "update"]},
        {"apiGroups": ["example.com"], "resources": ["widgets/finalizers"], "verbs": ["*"]},
        {"nonResourceURLs": ["/metrics"], "verbs": ["get"]},
    ]);
    for log in [error.to_owned(), json!({"error": error}).to_string()] {
        assert_eq!(rules(&log), expected);
    }
    assert_eq!(rules(error.lines().next().unwrap()), json!([]));
}

#[test]
fn an_adoption_needs_delete_in_the_role_that_may_update() {
    let log = "widgets.example.com \"a\" is forbidden: cannot set an ownerRef on a resource you can't delete: , <nil>";
    expect![[r#"
        fix by hand[finalizers-rbac]
        Cause: To add an owner to an existing object, the controller needs `delete` on widgets.example.com.
        Fix:   Add this rule to ClusterRole/shop-manager (rbac.yaml:4):
               - {apiGroups: ["example.com"], resources: ["widgets"], verbs: ["delete"]}
    "#]].assert_eq(&text(log, RBAC));
}

#[test]
fn nothing_is_advised_for_anonymous_and_no_objects_name_is_printed() {
    let log = refusal("get secrets - hunter2 ops");
    assert_eq!(
        rules(&log.replace("system:serviceaccount:ops:operator", "system:anonymous")),
        json!([])
    );
    assert!(!text(&log, RBAC).contains("hunter2"));
}

#[test]
fn the_pages_example_is_true() {
    let page = support::read(repo("docs/rules/missing-permission.md"));
    let block = |start: &str| {
        page.split_once(start)
            .unwrap()
            .1
            .split_once("```")
            .unwrap()
            .0
    };
    let error = block("```text\n").lines().next().unwrap();
    let shown = block("```console\n").split_once('\n').unwrap().1;
    assert_eq!(text(error, block("```yaml\n")), shown);
}
