//! What a live cluster changes in the findings and the repairs.

use serde_json::{Value, json};

use crate::harness::mend::{first, mend, yaml};
use crate::harness::outcome::{ensure, eventually, refused};
use crate::harness::server::{Server, Side};
use crate::harness::widgets::Widgets;
use crate::harness::workstation::Workstation;
use crate::harness::{api, objects};
use crate::support;

const CONTEXT: &str = "--current-context";

/// Each finding of the pipe, as its severity and code.
fn codes(user: &Workstation, flags: &[&str], manifests: &str) -> Vec<String> {
    let (_, findings) = user.findings(&[&[CONTEXT], flags].concat(), manifests);
    findings.list(&["severity", "code"])
}

pub fn target(server: &Server) {
    let mut role = objects::role(None, "target", json!([]));
    role["apiVersion"] = json!("rbac.authorization.k8s.io/v1beta1");
    let old = yaml([&role, &Widgets::v1beta1("target").0]);
    let user = Workstation::of(server);
    let run = user.krm_mend(&["--context", "test"], &old).exits(0);
    assert_eq!(run.text(), mend(server.version, &[], &old));
    server.apply(Side::Client, run.text()).unwrap();

    for (version, migrates) in [("1.21", false), ("1.22", true)] {
        let run = user.krm_mend(&[CONTEXT, "--kubernetes-version", version], &old);
        assert_eq!(run.exits(0).text() != old, migrates, "{version}");
    }
    let check = user.krm_mend(&[CONTEXT, "check"], run.text()).exits(0);
    let target = format!("for the context test (Kubernetes {})", server.version);
    assert!(check.text().contains(&target), "{}", check.text());
}

pub fn openshift(server: &Server) {
    let user = Workstation::of(server);
    let mut pod = objects::object("v1", "Pod", Some("default"), "root");
    let container =
        json!({"name": "a", "image": "example.com/a", "securityContext": {"runAsUser": 0}});
    pod["spec"] = json!({"containers": [container]});
    let reports_scc = |flags: &[&str]| {
        let (_, findings) = user.findings(&[&[CONTEXT], flags].concat(), &yaml([&pod]));
        findings.list(&["rule"]).contains(&"openshift-scc".into())
    };
    let route = objects::object("route.openshift.io/v1", "Route", Some("default"), "shop");
    assert_eq!(
        codes(&user, &[], &yaml([&route])),
        ["error api-not-enabled"]
    );
    assert_eq!(
        codes(&user, &["--platform=openshift"], &yaml([&route])),
        [""; 0]
    );
    assert!(!reports_scc(&[]));

    let crd = Widgets::v1("scc")
        .with("/metadata/name", "widgets.security.openshift.io")
        .with("/spec/group", "security.openshift.io");
    server.api.create(&crd.0).unwrap();
    eventually(|| ensure(reports_scc(&[]), "no finding of openshift-scc".into()));
    assert!(!reports_scc(&["--platform=kubernetes"]));
}

pub fn kinds(server: &Server) {
    let user = Workstation::of(server);
    let crd = Widgets::v1("nowhere");
    let [known, unknown] = ["v2", "v3"].map(|it| yaml([&crd.widget(it, json!({}))]));
    let is_refused = |manifest: &str, code: &str| {
        refused(server.apply(Side::Client, manifest), "no matches for kind").unwrap();
        assert_eq!(codes(&user, &[], manifest), [format!("error {code}")]);
    };
    is_refused(&known, "crd-not-found");
    assert_eq!(
        codes(&user, &[], &[&*crd.yaml(), &known].join("---\n")),
        [""; 0]
    );

    server.api.create(&crd.0).unwrap();
    eventually(|| server.apply(Side::Client, &known));
    assert_eq!(codes(&user, &[], &known), [""; 0]);
    is_refused(&unknown, "crd-not-found");
    is_refused(&known.replace("Widget", "Gadget"), "crd-not-found");

    let mut class = objects::object("resource.k8s.io/v1beta1", "DeviceClass", None, "gpu");
    class["spec"] = json!({});
    is_refused(&yaml([&class]), "api-not-enabled");
}

pub fn selector(server: &Server) {
    let user = Workstation::of(server);
    server.api.create(&objects::namespace("selector")).unwrap();
    let deployment =
        |name, labels: &Value| objects::workload("Deployment", Some("selector"), name, labels);
    // The pods of the stored Deployment have got a label since its selector was made.
    let labels = json!({"app": "shop", "tier": "true"});
    let mut stored = deployment("shop", &labels);
    let expression = json!({"key": "tier", "operator": "NotIn", "values": ["1", "no"]});
    let selector = json!({"matchLabels": {"app": "shop"}, "matchExpressions": [expression]});
    stored["spec"]["selector"] = selector.clone();
    server.api.create(&stored).unwrap();

    for api_version in ["extensions/v1beta1", "apps/v1"] {
        let without_selector = |name, labels: &Value| {
            let mut old = deployment(name, labels);
            old["apiVersion"] = json!(api_version);
            old["spec"].as_object_mut().unwrap().remove("selector");
            yaml([&old])
        };
        let old = without_selector("shop", &labels);
        let derived = mend(server.version, &[], &old);
        refused(server.apply(Side::Client, &derived), "field is immutable").unwrap();
        assert_eq!(codes(&user, &[], &derived), ["warning selector-differs"]);

        let (run, findings) = user.findings(&[CONTEXT], &old);
        assert_eq!(findings.list(&["severity", "status"]), ["info repaired"]);
        assert_eq!(first(run.text())["spec"]["selector"], selector);
        server.apply(Side::Client, run.text()).unwrap();
        assert_eq!(codes(&user, &[], run.text()), [""; 0]);

        let patches = user.krm_mend(&["patch", CONTEXT], &old).exits(0);
        assert!(patches.text().contains("NotIn"), "{}", patches.text());
        support::write(user.path("app/shop.yaml"), &old);
        support::write(
            user.path("app/kustomization.yaml"),
            "resources: [shop.yaml]",
        );
        user.krm_mend(&["fix", CONTEXT, "app"], "").exits(0);
        assert_eq!(support::read(user.path("app/shop.yaml")), run.text());

        let new = without_selector("new", &labels);
        let (_, findings) = user.findings(&[CONTEXT], &new);
        assert_eq!(findings.list(&["severity", "status"]), ["info repaired"]);
        let renamed = without_selector("shop", &json!({"app": "store"}));
        let conflict = user.krm_mend(&[CONTEXT], &renamed).exits(1);
        assert!(conflict.stderr.contains("app=shop"), "{}", conflict.stderr);
    }
}

pub fn pod_security(server: &Server) {
    let mut namespace = objects::namespace("live-label");
    namespace["metadata"]["labels"] = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    server.api.create(&namespace).unwrap();
    let pod = |namespace| {
        let mut pod = objects::object("v1", "Pod", Some(namespace), "agent");
        let containers = json!([{"name": "agent", "image": "example.com/agent"}]);
        pod["spec"] = json!({"hostPID": true, "containers": containers});
        pod
    };
    let (user, labelled) = (Workstation::of(server), pod("live-label"));
    eventually(|| refused(server.api.dry_run(&labelled), "violates PodSecurity"));
    let labelled = yaml([&labelled]);
    assert_eq!(codes(&user, &[], &labelled), ["warning value-forbidden"]);
    assert_eq!(
        codes(&user, &["--pod-security=privileged"], &labelled),
        [""; 0]
    );

    server.api.dry_run(&pod("default")).unwrap();
    assert_eq!(codes(&user, &[], &yaml([&pod("default")])), [""; 0]);
}

pub fn stored_crd(server: &Server) {
    let user = Workstation::of(server);
    let size = json!({"type": "object", "properties": {"size": {"type": "integer", "default": 1}}});
    let schema = json!({"type": "object", "properties": {"spec": size}});
    let next_release =
        |case| Widgets::v1(case).with("/spec/versions/0/schema/openAPIV3Schema", schema.clone());
    let old = Widgets::v1beta1("stored-true");
    server.apply(Side::Client, &old.yaml()).unwrap();
    let widget = old.widget("v1", json!({"spec": {"colour": "red"}}));
    eventually(|| server.api.create(&widget));
    assert_eq!(
        codes(&user, &[], &Widgets::v1("stored-true").yaml()),
        ["warning stored-true"]
    );

    let update = next_release("stored-true");
    let offline = mend(server.version, &[], &update.yaml());
    refused(server.apply(Side::Client, &offline), "must be false").unwrap();
    let as_written = update.clone().with("/spec/preserveUnknownFields", false);
    assert_eq!(
        codes(&user, &[], &as_written.yaml()),
        ["warning pruning-starts"]
    );
    let argocd = user.krm_mend(&[CONTEXT, "--deployer=argocd"], &update.yaml());
    let repaired = user.krm_mend(&[CONTEXT], &update.yaml()).exits(0);
    assert_eq!(argocd.text(), repaired.text());
    assert_eq!(codes(&user, &[], repaired.text()), [""; 0]);
    server.apply(Side::Client, repaired.text()).unwrap();
    eventually(|| {
        let spec = &server.api.get(&api::path(&widget))?["spec"];
        ensure(
            *spec == json!({"colour": "red", "size": 1}),
            spec.to_string(),
        )
    });

    // Offline, this CRD gets a false in case that the cluster has a true.
    let converted = next_release("stored-false").converted().yaml();
    let skip = ["--skip=ca-bundle,webhook-wiring"];
    assert_ne!(mend(server.version, &skip, &converted), converted);
    assert_eq!(codes(&user, &skip, &converted), [""; 0]);
    server.apply(Side::Client, &converted).unwrap();
    assert_eq!(codes(&user, &skip, &converted), [""; 0]);
}

pub fn dump(server: &Server) {
    let user = Workstation::of(server);
    let mut old_role = objects::role(None, "dump-old", json!([]));
    old_role["apiVersion"] = json!("rbac.authorization.k8s.io/v1beta1");
    let new_role = objects::role(None, "dump-new", json!([]));
    let crd = Widgets::v1beta1("dump");
    let install = yaml([&old_role, &new_role, &crd.0]);
    server.apply(Side::Client, &install).unwrap();
    server.established(&crd.0).unwrap();
    let names = [
        "clusterrole/dump-old",
        "clusterrole/dump-new",
        "crd/widgets.dump.example.com",
    ];
    let dump = user.kubectl(&[&["get", "--output=yaml"], &names[..]].concat());

    let (run, findings) = user.findings(&["check", "--kubernetes-version=1.34"], &dump);
    let expected = [
        "warning applied-as-removed",
        "warning applied-as-removed",
        "warning true-in-v1",
    ];
    assert_eq!(
        findings.list(&["severity", "code"]),
        expected,
        "{}",
        run.text()
    );
    assert!(!run.text().contains("dump-new"), "{}", run.text());
    let (_, findings) = user.findings(&["check", "--kubernetes-version=1.21"], &dump);
    assert_eq!(findings.list(&["code"]), ["true-in-v1"]);

    support::write(
        user.path("repaired.yaml"),
        user.krm_mend(&[], &dump).exits(0).text(),
    );
    user.kubectl(&["replace", "--filename=repaired.yaml"]);
    let stored = server.api.get(&api::path(&crd.0)).unwrap();
    assert_eq!(stored["spec"]["preserveUnknownFields"], false);
}
