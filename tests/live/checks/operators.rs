//! Real operators under their own tokens: `diagnose` on their logs, and `owners` on what they made.

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::argocd::{ArgoCd, REPOSITORY_URL};
use crate::harness::controllers::FOR_DEPLOYMENTS;
use crate::harness::daemon::Daemon;
use crate::harness::mend::{first, mend, yaml};
use crate::harness::outcome::{ensure, eventually, refused};
use crate::harness::server::{Server, Side};
use crate::harness::widgets::Widgets;
use crate::harness::workstation::Workstation;
use crate::harness::{api, objects};
use crate::support;

pub const CHECKS: &[Check] = &[
    Check {
        name: "kopf",
        claim: "An operator on kopf fails under its own token, `diagnose` finds the owner in its log, and after the repair it reconciles",
        minors: &[34],
        needs: Needs::AnyServer,
        run: kopf,
    },
    Check {
        name: "applicationset",
        claim: "The same for Argo CD's ApplicationSet controller",
        minors: &[34],
        needs: Needs::OwnNetwork,
        run: application_set,
    },
    Check {
        name: "owners",
        claim: "Where owner references are not enforced, `owners` finds just one operator's owners, beside another operator and Kubernetes' own controllers. With that config alone, the operator works where they are enforced",
        minors: &[34],
        needs: Needs::AnyServer,
        run: owners,
    },
];

const REFUSAL: &str = "cannot set blockOwnerDeletion";
const READ: [&str; 3] = ["get", "list", "watch"];

fn kopf(server: &Server) {
    let operator = Operator::widgets("kopf");
    let install = operator.install(server, &[]);
    operator.wait_until_owner_is_known(server);
    let process = operator.start(server);
    operator.create(server, "first", &json!({}));
    let child = operator.config_map("first-settings");
    is_refused_until_repaired(
        server,
        process,
        &install,
        &child,
        "widgets.kopf.example.com",
    );
}

fn application_set(server: &Server) {
    let argocd = ArgoCd::start(server);
    let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/applicationsets.argoproj.io";
    let mut versions = server.api.get(crd).unwrap()["spec"]["versions"].take();
    versions[0]["subresources"] = json!({"status": {}});
    let change = json!({"spec": {"versions": versions}});
    server.api.patch(crd, &change).unwrap();

    let written = ["applications", "applicationsets", "applicationsets/status"];
    let rules = json!([
        {"apiGroups": ["argoproj.io"], "resources": written, "verbs": ["*"]},
        {"apiGroups": ["argoproj.io"], "resources": ["appprojects"], "verbs": READ},
        {"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": READ},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch"]},
    ]);
    let install = yaml(&objects::account_with_role("argocd", "sets", rules));
    server.apply(Side::Client, &install).unwrap();
    let process = argocd.application_set_controller(&server.kubeconfig_of("argocd", "sets"));

    let api_version = "argoproj.io/v1alpha1";
    let mut set = objects::object(api_version, "ApplicationSet", Some("argocd"), "shops");
    set["spec"] = json!({
        "generators": [{"list": {"elements": [{"city": "oslo"}]}}],
        "template": {
            "metadata": {"name": "shop-{{city}}"},
            "spec": {
                "project": "default",
                "source": {"repoURL": REPOSITORY_URL, "path": "shop"},
                "destination": {"name": "in-cluster", "namespace": "default"},
            },
        },
    });
    server.api.create(&set).unwrap();
    let child = objects::object(api_version, "Application", Some("argocd"), "shop-oslo");
    let owner = "applicationsets.argoproj.io";
    // Argo CD logs each failure, and then controller-runtime logs it again.
    let process = process.logs("Reconciler error").unwrap();
    is_refused_until_repaired(server, process, &install, &child, owner);
}

/// The operator is not restarted for the repaired role.
fn is_refused_until_repaired(
    server: &Server,
    process: Daemon,
    install: &str,
    child: &Value,
    owner: &str,
) {
    let process = process.logs(REFUSAL).unwrap();
    let missing = server.api.get(&api::path(child)).unwrap_err();
    assert!(missing.starts_with("404"), "{missing}");

    let user = Workstation::of(server);
    support::write(user.path("install.yaml"), install);
    let log = process.log();
    let run = user.krm_mend(&["diagnose", "--format=json", "install.yaml"], &log);
    let report = first(run.exits(0).text());
    let all = report["diagnoses"].as_array().unwrap();
    let [diagnosis] = &all[..] else {
        panic!("one cause must get one diagnosis: {log}\n{report:#}");
    };
    assert_eq!(diagnosis["rule"], "finalizers-rbac", "{report:#}");
    assert_eq!(diagnosis["owners"], json!([owner]), "{report:#}\n{log}");

    let text = user.krm_mend(&["diagnose", "install.yaml"], &log).exits(0);
    let (_, command) = text.text().split_once("krm-mend fix ").unwrap();
    let arguments = command.lines().next().unwrap().split(' ');
    let arguments: Vec<_> = ["fix"].into_iter().chain(arguments).collect();
    user.krm_mend(&arguments, "").exits(0);
    let repaired = support::read(user.path("install.yaml"));
    server.apply(Side::Client, &repaired).unwrap();
    let made = eventually(|| server.api.get(&api::path(child)));
    let reference = &made["metadata"]["ownerReferences"][0];
    assert_eq!(reference["blockOwnerDeletion"], true);
}

fn owners(enforcing: &Server) {
    let lenient = Server::start_without_owner_checks(enforcing.version);
    let _controllers = lenient.controllers(FOR_DEPLOYMENTS);
    let widgets = Operator::widgets("exact");
    let gadgets = Operator {
        kind: "Gadget",
        plural: "gadgets",
        ..widgets
    };
    // The roles allow far more owners than the operator has: it never makes a Gizmo own anything,
    // and Kubernetes and the other operator make children that it could have made.
    let apps = ["deployments", "replicasets", "statefulsets"];
    let rules = [
        json!({"apiGroups": ["apps"], "resources": apps, "verbs": ["create", "get"]}),
        json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}),
        json!({"apiGroups": [widgets.group()], "resources": ["gadgets"], "verbs": READ}),
        json!({"apiGroups": [widgets.group()], "resources": ["gizmos"], "verbs": ["get", "update"]}),
    ];
    let install = widgets.install(&lenient, &rules);
    gadgets.install(&lenient, &rules[..1]);
    let processes = [widgets.start(&lenient), gadgets.start(&lenient)];

    let labels = json!({"app": "shop"});
    let workload = |kind, name| objects::workload(kind, Some(widgets.namespace), name, &labels);
    let shop = workload("Deployment", "shop");
    for object in [&shop, &workload("StatefulSet", "db")] {
        lenient.api.create(object).unwrap();
    }
    let unrelated = objects::workload("Deployment", Some("default"), "blog", &labels);
    lenient.api.create(&unrelated).unwrap();
    gadgets.create(&lenient, "other", &json!({"statefulSet": "db"}));
    eventually(|| {
        lenient
            .api
            .get(&api::path(&gadgets.config_map("other-sidecar")))
    });
    eventually(|| lenient.pod_in(widgets.namespace));

    let user = Workstation::of(&lenient);
    support::write(user.path("install.yaml"), &install);
    let too_early = user.krm_mend(&["owners", "install.yaml"], "").exits(1);
    assert_eq!(too_early.text(), "");

    let spec = json!({"deployment": "shop"});
    let children = ["first-settings", "first-sidecar"].map(|it| api::path(&widgets.config_map(it)));
    widgets.create(&lenient, "first", &spec);
    eventually(|| lenient.api.get(&children[1]));
    let run = user.krm_mend(&["owners", "--context=test", "install.yaml"], "");
    let run = run.exits(0);
    let expected = ["deployments.apps", "widgets.exact.example.com"];
    let config = json!({"inferOwners": "none", "owners": expected});
    assert_eq!(first(run.text())["spec"], config, "{}", run.stderr);
    for left_out in ["statefulsets.apps", "gadgets.exact.example.com"] {
        assert!(run.stderr.contains(left_out), "{}", run.stderr);
    }
    drop(processes);

    widgets.install(enforcing, &rules);
    enforcing.api.create(&shop).unwrap();
    widgets.create(enforcing, "first", &spec);
    let _process = widgets.start(enforcing).logs(REFUSAL).unwrap();
    support::write(user.path("krm-mend.yaml"), run.text());
    let flag = format!("--config={}", user.path("krm-mend.yaml").display());
    let repaired = mend(enforcing.version, &[&flag], &install);
    let granted: Vec<_> = repaired
        .split(' ')
        .filter(|it| it.contains("/finalizers"))
        .collect();
    assert_eq!(granted.len(), expected.len(), "{repaired}");
    enforcing.apply(Side::Client, &repaired).unwrap();
    for child in &children {
        eventually(|| enforcing.api.get(child));
    }
}

/// An install of `kopf_operator.py`, in a namespace and an API group of its own.
#[derive(Clone, Copy)]
struct Operator {
    namespace: &'static str,
    kind: &'static str,
    plural: &'static str,
}

impl Operator {
    fn widgets(namespace: &'static str) -> Self {
        Self {
            namespace,
            kind: "Widget",
            plural: "widgets",
        }
    }

    fn group(self) -> String {
        format!("{}.example.com", self.namespace)
    }

    /// Applies the CRD and the RBAC with some more rules, and returns those manifests.
    fn install(self, server: &Server, more_rules: &[Value]) -> String {
        let (group, plural) = (self.group(), self.plural);
        let crd = Widgets::v1(self.namespace)
            .with("/metadata/name", format!("{plural}.{group}"))
            .with("/spec/names", json!({"kind": self.kind, "plural": plural}))
            .with("/spec/scope", "Namespaced");
        let verbs = ["get", "list", "watch", "patch"];
        let rules = [
            json!({"apiGroups": [group], "resources": [plural], "verbs": verbs}),
            json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}),
        ];
        let rules = json!([&rules, more_rules].concat());
        let rbac = objects::account_with_role(self.namespace, plural, rules);
        let install = yaml(
            [&objects::namespace(self.namespace), &crd.0]
                .into_iter()
                .chain(&rbac),
        );
        server.apply(Side::Client, &install).unwrap();
        server.established(&crd.0).unwrap();
        // kopf looks for its resource only once.
        eventually(|| {
            let resources = server.api.get(&format!("/apis/{group}/v1"))?.to_string();
            ensure(resources.contains(plural), resources)
        });
        install
    }

    /// The admission plugin takes up to 30 s to learn of a new CRD, and until then gives another error.
    fn wait_until_owner_is_known(self, server: &Server) {
        let mut child = self.config_map("probe");
        child["metadata"]["ownerReferences"] = json!([{
            "apiVersion": format!("{}/v1", self.group()),
            "kind": self.kind,
            "name": "probe",
            "uid": "probe",
            "blockOwnerDeletion": true,
        }]);
        let account = format!("system:serviceaccount:{}:{}", self.namespace, self.plural);
        let api = server.api.impersonating(account);
        eventually(|| refused(api.create(&child), "you can't set finalizers on"));
    }

    fn start(self, server: &Server) -> Daemon {
        server.kopf(self.namespace, &self.group(), self.plural)
    }

    fn create(self, server: &Server, name: &str, spec: &Value) {
        let api_version = format!("{}/v1", self.group());
        let mut object = objects::object(&api_version, self.kind, Some(self.namespace), name);
        object["spec"] = spec.clone();
        eventually(|| server.api.create(&object));
    }

    fn config_map(self, name: &str) -> Value {
        objects::object("v1", "ConfigMap", Some(self.namespace), name)
    }
}
