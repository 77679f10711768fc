//! What krm-mend asks of a cluster, and what it does when the cluster will not answer.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};

use crate::harness::mend::{first, yaml};
use crate::harness::objects;
use crate::harness::outcome::{ensure, eventually};
use crate::harness::server::{Server, Side};
use crate::harness::widgets::Widgets;
use crate::harness::workstation::Workstation;
use crate::support;

const PASSWORD: &str = "correct-horse";
const PASSWORD_IN_BASE64: &str = "Y29ycmVjdC1ob3JzZQ==";
const LOG: &str = r#"no matches for kind "Deployment" in version "extensions/v1beta1""#;

/// An operator in a namespace of its own, with a Widget that owns a Secret. Returns its manifests,
/// in which the Deployment is of a removed version.
fn running_operator(server: &Server, name: &str) -> String {
    let crd = Widgets::v1(name);
    let group = &crd.0["spec"]["group"];
    let rules = json!([
        {"apiGroups": [group], "resources": ["widgets"], "verbs": ["get", "update"]},
        {"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["create"]},
    ]);
    let account = objects::object("v1", "ServiceAccount", Some(name), "operator");
    let role = objects::role(None, name, rules);
    let subject = json!([{"kind": "ServiceAccount", "namespace": name, "name": "operator"}]);
    let binding = objects::binding(None, name, &role, subject);
    let mut deployment =
        objects::workload("Deployment", Some(name), "operator", &json!({"app": name}));
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["serviceAccountName"] = json!("operator");
    pod["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": PASSWORD}]);
    let namespace = objects::namespace(name);
    let install = yaml([&namespace, &crd.0, &account, &role, &binding, &deployment]);
    server.apply(Side::Client, &install).unwrap();

    let widget = eventually(|| server.api.create(&crd.widget("v1", json!({}))));
    let reference = json!({
        "apiVersion": widget["apiVersion"],
        "kind": "Widget",
        "name": "sample",
        "uid": widget["metadata"]["uid"],
        "blockOwnerDeletion": true,
    });
    for (kind, field) in [("Secret", "stringData"), ("ConfigMap", "data")] {
        let mut child = objects::object("v1", kind, Some(name), "login");
        child["metadata"]["ownerReferences"] = json!([reference]);
        child[field] = json!({"password": PASSWORD});
        // This also puts the password into an annotation.
        eventually(|| server.apply(Side::Client, &yaml([&child])));
    }

    deployment["apiVersion"] = json!("extensions/v1beta1");
    deployment["spec"]
        .as_object_mut()
        .unwrap()
        .remove("selector");
    yaml([&crd.0, &account, &role, &binding, &deployment])
}

/// A workstation with the token of a new ServiceAccount, which has `rules` in its own namespace.
fn user_with(server: &Server, namespace: &str, rules: Value) -> Workstation {
    let rbac = objects::account_with_role(namespace, "user", rules);
    server.apply(Side::Client, &yaml(&rbac)).unwrap();
    Workstation::new(server.version, &server.kubeconfig_of(namespace, "user"))
}

pub fn only_reads(server: &Server) {
    let install = running_operator(server, "reads");
    let user = user_with(server, "reads", json!([]));
    // The user may write anything, so a write would not be hidden by its refusal.
    let subject = json!([{"kind": "ServiceAccount", "namespace": "reads", "name": "user"}]);
    let admin = objects::role(None, "cluster-admin", json!([]));
    let binding = objects::binding(None, "user", &admin, subject);
    server.api.create(&binding).unwrap();
    let verbs = || {
        let mut events = server.audit_events();
        events.retain(|it| it["user"]["username"] == "system:serviceaccount:reads:user");
        let verbs = events
            .iter()
            .map(|it| it["verb"].as_str().unwrap().to_owned());
        verbs.collect::<Vec<_>>()
    };
    let run_each_command = |flags: &[&str]| {
        support::write(user.path("app/operator.yaml"), &install);
        support::write(
            user.path("app/kustomization.yaml"),
            "resources: [operator.yaml]",
        );
        for (command, input, code) in [
            (&[][..], &*install, 0),
            (&["check", "app"], "", 1),
            (&["patch", "app"], "", 0),
            (&["diagnose", "app"], LOG, 0),
            (&["fix", "app"], "", 0),
        ] {
            user.krm_mend(&[command, flags].concat(), input).exits(code);
        }
    };

    run_each_command(&["--kubernetes-version=1.34"]);
    let calls = user.take_calls();
    assert!(
        !calls.is_empty() && calls.iter().all(|it| it.starts_with("kustomize ")),
        "{calls:#?}"
    );
    assert_eq!(verbs(), [""; 0]);

    run_each_command(&["--current-context"]);
    // What `kubectl kustomize` prints is the user's own manifest.
    support::write(user.path("printed"), "");
    user.krm_mend(&["--current-context"], &install).exits(0);
    let owners = user.krm_mend(&["owners"], &install).exits(0);
    assert!(
        owners.text().contains("widgets.reads.example.com"),
        "{}",
        owners.text()
    );
    let printed = user.printed();
    assert!(
        printed.contains("Secret") && printed.contains("selector"),
        "{printed}"
    );
    assert!(
        !printed.contains(PASSWORD) && !printed.contains(PASSWORD_IN_BASE64),
        "{printed}"
    );

    user.take_calls();
    let names = (0..300).map(|it| (format!("team-{it}"), "web"));
    let odd = [
        ("--all-namespaces", "web"),
        ("reads", "--help"),
        ("reads", "a/b"),
    ];
    let names = names.chain(odd.map(|(namespace, name)| (namespace.to_owned(), name)));
    let labels = json!({"app": "web"});
    let workloads = names
        .map(|(namespace, name)| objects::workload("Deployment", Some(&namespace), name, &labels));
    let many = yaml(&workloads.collect::<Vec<_>>());
    let (_, findings) = user.findings(
        &["check", "--current-context", "--skip=invalid-object"],
        &many,
    );
    assert_eq!(findings.list(&["code"]), [""; 0]);
    let calls = user.take_calls();
    assert!(calls.len() <= 7, "{calls:#?}");
    assert!(
        calls
            .iter()
            .all(|it| !it.contains("team-") && !it.contains("--help")),
        "{calls:#?}"
    );

    let mut verbs = verbs();
    verbs.sort();
    verbs.dedup();
    assert_eq!(verbs, ["get", "list"]);
}

pub fn few_rights(server: &Server) {
    let install = running_operator(server, "few-rights");
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]);
    let user = user_with(server, "few-rights", rules);
    let (run, findings) = user.findings(&["--current-context"], &install);
    assert!(run.exits(0).text().contains("apps/v1"));
    for what in ["Namespaces", "workloads", "CRDs"] {
        findings.assert_names("cluster-not-read", &[what, "forbidden"]);
    }
    // A workload that may not be read is not taken for a new one.
    let codes = findings.list(&["severity", "code"]);
    assert!(
        codes.contains(&"warning selector-derived".into()),
        "{codes:?}"
    );
    assert!(
        codes.contains(&"warning cluster-not-read".into()),
        "{codes:?}"
    );

    support::write(user.path("install.yaml"), &install);
    let diagnosis = user.krm_mend(&["diagnose", "--current-context", "install.yaml"], LOG);
    let diagnosis = diagnosis.exits(0);
    assert!(
        diagnosis.stderr.contains("forbidden"),
        "{}",
        diagnosis.stderr
    );
    let command = "krm-mend fix --current-context install.yaml";
    assert!(diagnosis.text().contains(command), "{}", diagnosis.text());

    let owners = eventually(|| {
        let run = user.krm_mend(&["owners", "install.yaml"], "");
        ensure(run.code == Some(0), run.stderr.clone()).map(|()| run)
    });
    let expected = json!(["widgets.few-rights.example.com"]);
    assert_eq!(first(owners.text())["spec"]["owners"], expected);
    assert!(
        owners.stderr.contains("secrets is forbidden"),
        "{}",
        owners.stderr
    );
}

pub fn unreachable(server: &Server) {
    let manifest = yaml([&objects::namespace("unreachable")]);
    let fails = |user: &Workstation, flag: &str, reason: &str| {
        let run = user.krm_mend(&[flag], &manifest).exits(2);
        assert_eq!(run.text(), "");
        assert!(run.stderr.contains(reason), "{}", run.stderr);
    };
    let with_changed = |pointer: &str, value: String| {
        let mut config = first(&support::read(server.folder().join("kubeconfig")));
        *config.pointer_mut(pointer).unwrap() = json!(value);
        let path = server.folder().join(pointer.replace('/', "-"));
        support::write(&path, config.to_string());
        Workstation::new(server.version, &path)
    };
    fails(&Workstation::of(server), "--context=--help", "--help");
    let logged_out = with_changed("/users/0/user/token", "expired".into());
    fails(&logged_out, "--current-context", "logged in");
    let undecided = with_changed("/current-context", String::new());
    fails(&undecided, "--current-context", "a current context");
    assert_eq!(undecided.take_calls().len(), 1);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let user = with_changed("/clusters/0/cluster/server", format!("https://{address}"));
    let is_done = AtomicBool::new(false);
    let run = thread::scope(|scope| {
        scope.spawn(|| {
            for stream in listener
                .incoming()
                .take_while(|_| !is_done.load(Ordering::SeqCst))
            {
                stream.unwrap().read_exact(&mut [0]).ok();
            }
        });
        let run = user.krm_mend(&["--current-context"], &manifest);
        is_done.store(true, Ordering::SeqCst);
        TcpStream::connect(address).unwrap();
        run
    });
    let run = run.exits(2);
    assert_eq!(run.text(), "");
    let reason = "cannot read the cluster of the context test";
    assert!(run.stderr.contains(reason), "{}", run.stderr);
}
