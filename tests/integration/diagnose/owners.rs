//! Which owner `diagnose` names, and how it ranks the candidates if the log names none.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::logs::ERROR;
use super::{diagnoses, reconciling, verdicts};
use crate::support::{self, krm_mend};

/// An operator's manifests, in a folder.
struct Install(TempDir);

impl Install {
    /// Each rule is `group resources verbs`. The kinds get CRDs in example.com.
    fn new(workload: &str, kinds: &[&str], rules: &[&str]) -> Self {
        let object = |api_version: &str, kind: &str, name: &str| {
            let metadata = json!({"name": name, "namespace": "ops"});
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
        };
        let parse = |text: &&str| {
            let lists = text.split(' ').map(|it| it.split(',').collect::<Vec<_>>());
            let lists: Vec<_> = lists.collect();
            json!({"apiGroups": lists[0], "resources": lists[1], "verbs": lists[2]})
        };
        let mut role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "manager");
        role["rules"] = rules.iter().map(parse).collect();
        let mut binding = object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            "manager",
        );
        binding["roleRef"] = json!({"kind": "ClusterRole", "name": "manager"});
        binding["subjects"] =
            json!([{"kind": "ServiceAccount", "name": "operator", "namespace": "ops"}]);
        let mut pods = object("apps/v1", workload, "operator");
        pods["spec"] = json!({"template": {"spec": {"serviceAccountName": "operator"}}});
        let crds = kinds.iter().map(|kind| {
            let plural = kind.to_lowercase() + "s";
            let name = format!("{plural}.example.com");
            let mut crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name);
            crd["spec"] =
                json!({"group": "example.com", "names": {"kind": kind, "plural": plural}});
            crd
        });
        let objects = [role, binding, pods].into_iter().chain(crds);
        let text: Vec<_> = objects.map(|it| it.to_string()).collect();
        let folder = TempDir::new().unwrap();
        support::write(folder.path().join("a.yaml"), text.join("\n---\n"));
        Self(folder)
    }

    fn widgets_and_gadgets() -> Self {
        let rules = [
            "example.com widgets,gadgets watch,update",
            " secrets watch,create",
            " namespaces,services watch",
        ];
        Self::new("Deployment", &["Widget", "Gadget"], &rules)
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    #[track_caller]
    fn undecided(&self, child: &str) -> Value {
        let mut found = diagnoses(ERROR.replace("secrets", child), &[self.path()]);
        assert!(
            found.len() == 1 && found[0]["verdict"] == "undecided",
            "{found:?}"
        );
        found.remove(0)
    }
}

#[test]
fn built_in_owners_are_candidates_and_the_child_comes_last() {
    let reports = "example.com reports get,create,update";
    for (workload, rule, owners) in [
        ("Deployment", " nodes watch", ["nodes", "deployments.apps"]),
        ("DaemonSet", " nodes watch", ["daemonsets.apps", "nodes"]),
        (
            "DaemonSet",
            " nodes watch,patch",
            ["nodes", "daemonsets.apps"],
        ),
        (
            "StatefulSet",
            " pods,events get",
            ["statefulsets.apps", "pods"],
        ),
    ] {
        let found =
            Install::new(workload, &["Report"], &[reports, rule]).undecided("reports.example.com");
        assert_eq!(
            found["owners"],
            json!([owners[0], owners[1], "reports.example.com"])
        );
        // A plain `fix` grants only the child's own kind.
        assert!(
            !found["message"].as_str().unwrap().contains("Try"),
            "{found}"
        );
    }
}

#[test]
fn a_kind_whose_grant_was_forgotten_comes_before_another_projects() {
    let rules = [
        "example.com widgets,widgets/finalizers,gadgets,gadgetss watch,update",
        "other.example children watch,create,update",
        "kopf.dev kopfpeerings watch,patch",
    ];
    let found = Install::new("Deployment", &["Widget", "Gadget"], &rules).undecided("secrets");
    let owners = [
        "gadgets.example.com",
        "children.other.example",
        "deployments.apps",
    ];
    assert_eq!(found["owners"], json!(owners));
}

#[test]
fn a_long_list_of_equal_candidates_says_that_it_is_cut() {
    let resources: Vec<_> = ('a'..='o').map(|it| format!("{it}s")).collect();
    let rule = format!("example.com {} update", resources.join(","));
    let found = Install::new("Deployment", &[], &[&rule]).undecided("secrets");
    assert_eq!(found["owners"].as_array().unwrap().len(), 16);
    let message = found["message"].as_str().unwrap();
    for part in [
        "equally likely: as.",
        "ls.example.com and 3 more.",
        "rules for 15 of these",
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_kind_may_be_a_part_of_the_controllers_name() {
    let install = Install::widgets_and_gadgets();
    for (logger, verdict, owner) in [
        (
            "controller.acme-shop-namespace-controller",
            "needs-setting",
            "namespaces",
        ),
        ("AcmeWidgetReconciler", "repaired", "widgets.example.com"),
        (
            "widget-secret-controller",
            "repaired",
            "widgets.example.com",
        ),
        // Two kinds, a plural, and a name that is no controller's.
        (
            "widget-service-controller",
            "undecided",
            "widgets.example.com",
        ),
        (
            "shared-services-controller",
            "undecided",
            "gadgets.example.com",
        ),
        ("cloud-service", "undecided", "gadgets.example.com"),
    ] {
        let found = verdicts(
            json!({"logger": logger, "error": ERROR}).to_string(),
            &[install.path()],
        );
        assert_eq!(
            [&found[0][0], &found[0][1][0]],
            [verdict, owner],
            "{logger}"
        );
    }
}

#[test]
fn an_old_server_names_the_owner_and_that_is_no_second_error() {
    let install = Install::widgets_and_gadgets();
    for owner in [
        "widgets/finalizers.example.com in project",
        "widgets.example.com/finalizers in the namespace",
    ] {
        let reason =
            format!("User \"system:serviceaccount:ops:operator\" cannot update {owner} \"ops\",");
        let log = format!("controllerKind=Gadget {}", ERROR.replace(',', &reason));
        let expected = json!([["repaired", ["widgets.example.com"]]]);
        assert_eq!(verdicts(log, &[install.path()]), expected);
    }
}

#[test]
fn a_record_goes_on_until_its_braces_close() {
    let install = Install::widgets_and_gadgets();
    let (kind, error) = (
        r#""controllerKind":"Widget""#,
        format!("\"error\":{ERROR:?}"),
    );
    let other = r#"{"controllerKind":"Gadget"}"#;
    for record in [
        format!("{{{kind},\n{error}}}"),
        format!("{{{error},\n{kind}}}"),
    ] {
        let expected = json!([["repaired", ["widgets.example.com"]]]);
        assert_eq!(
            verdicts(format!("{other}\n{record}\n{other}"), &[install.path()]),
            expected
        );
    }
}

#[test]
fn a_failure_that_is_logged_twice_gets_one_verdict() {
    let install = Install::widgets_and_gadgets();
    let (bare, full) = (
        json!({"error": ERROR}).to_string(),
        reconciling("example.com", "Widget"),
    );
    let expected = json!([["repaired", ["widgets.example.com"]]]);
    assert_eq!(
        verdicts(format!("{bare}\n{full}\n{bare}"), &[install.path()]),
        expected
    );

    // Other objects may have other owners. Their one verdict comes last.
    let others = [bare.replace("child", "a"), bare.replace("child", "b"), full];
    let found = verdicts(others.join("\n"), &[install.path()]);
    let found: Vec<_> = found.as_array().unwrap().iter().map(|it| &it[0]).collect();
    assert_eq!(found, ["repaired", "undecided"]);
}

#[test]
fn a_log_gets_one_command_and_that_repairs_every_error() {
    let install = Install::widgets_and_gadgets();
    let kinds = [
        ("", "Namespace"),
        ("example.com", "Widget"),
        ("", "Service"),
    ];
    let log = kinds
        .map(|(group, kind)| reconciling(group, kind))
        .join("\n");
    let command = format!(
        "krm-mend fix --owners namespaces,services {}",
        install.path()
    );

    let text = krm_mend(&["diagnose", install.path()], &log).exits(0);
    assert_eq!(text.text().matches("krm-mend fix").count(), 1);
    assert!(
        text.text()
            .ends_with(&format!("3 of these errors:\n       {command}\n"))
    );
    let json = krm_mend(&["diagnose", "--format=json", install.path()], &log).exits(0);
    assert_eq!(support::documents(json.text())[0]["command"], command);
    assert_eq!(json.text().matches(&command).count(), 4);

    krm_mend(&command.split(' ').skip(1).collect::<Vec<_>>(), "").exits(0);
    let after = diagnoses(&log, &[install.path()]);
    let message = after[0]["message"].as_str().unwrap();
    assert!(
        after.len() == 1 && message.contains("already have that grant"),
        "{after:?}"
    );
}

#[test]
fn not_owners_are_no_candidates_and_a_log_that_names_one_says_so() {
    let install = Install::widgets_and_gadgets();
    let args = [install.path(), "--not-owners=gadgets.example.com"];
    let owners = &diagnoses(ERROR, &args)[0]["owners"];
    assert!(owners[0] == "widgets.example.com" && !owners.to_string().contains("gadgets"));
    let found = &diagnoses(reconciling("example.com", "Gadget"), &args)[0];
    assert_eq!(found["verdict"], "out-of-reach");
    assert!(
        found["message"]
            .as_str()
            .unwrap()
            .contains("from `--not-owners`")
    );
}
