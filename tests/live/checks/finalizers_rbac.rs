//! An operator creates a child that blocks its owner's deletion.

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::mend::{mend, yaml};
use crate::harness::outcome::{Outcome, eventually, refused};
use crate::harness::server::{Server, Side};
use crate::harness::widgets::Widgets;
use crate::harness::{api, objects};
use crate::support;

pub const CHECKS: &[Check] = &[
    Check {
        name: "cluster-role",
        claim: "An operator with a ClusterRole can set `blockOwnerDeletion` only after the repair",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: cluster_role,
    },
    Check {
        name: "role",
        claim: "The same through a Role",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: role,
    },
    Check {
        name: "aggregated-role",
        claim: "The same through a role that kube-controller-manager aggregates",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: aggregated_role,
    },
    Check {
        name: "deployment",
        claim: "The same for a Deployment as owner, once `owners` names it",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: deployment,
    },
    Check {
        name: "watched",
        claim: "The same for a custom resource that the operator only watches",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: watched,
    },
    Check {
        name: "own-deployment",
        claim: "The same for an old operator-sdk's own Deployment, while any other is still refused",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: own_deployment,
    },
    Check {
        name: "diagnose",
        claim: "The server's refusal in a log line leads `diagnose` to the flag after which it accepts",
        minors: MINORS,
        needs: Needs::AnyServer,
        run: diagnose,
    },
];

const MINORS: &[u8] = &[15, 21, 30, 31, 34];
const REFUSAL: &str = "cannot set blockOwnerDeletion if an ownerReference refers to a resource \
                       you can't set finalizers on";

/// An operator's install, named and namespaced after its check.
struct Operator<'a> {
    server: &'a Server,
    name: &'static str,
}

#[derive(Clone, Copy)]
struct Owner {
    api_version: &'static str,
    kind: &'static str,
    name: &'static str,
}

const WIDGET: Owner = Owner {
    api_version: "owners.example.com/v1",
    kind: "Widget",
    name: "parent",
};
const DEPLOYMENT: Owner = Owner {
    api_version: "apps/v1",
    kind: "Deployment",
    name: "parent",
};

fn cluster_role(server: &Server) {
    let operator = Operator::new(server, "cluster-role");
    let install = operator.install(&[objects::role(None, operator.name, widget_rules())]);
    operator.is_refused_until_repaired(&install, &[], WIDGET);
}

fn role(server: &Server) {
    let operator = Operator::new(server, "role");
    let role = objects::role(Some(operator.name), "manager", widget_rules());
    operator.is_refused_until_repaired(&operator.install(&[role]), &[], WIDGET);
}

fn aggregated_role(server: &Server) {
    let _controller = server.aggregate_roles();
    let operator = Operator::new(server, "aggregated-role");
    let labels = json!({"example.com/aggregate-to-manager": "true"});
    let mut whole = objects::role(None, "aggregated-whole", json!([]));
    whole["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": labels}]});
    let mut part = objects::role(None, "aggregated-part", widget_rules());
    part["metadata"]["labels"] = labels;
    let path = api::path(&part);
    operator.is_refused_until_repaired(&operator.install(&[whole, part]), &[], WIDGET);

    // A grant written on the whole would work too, but only until the controller overwrote it.
    let rules = server.api.get(&path).unwrap()["rules"].to_string();
    assert!(rules.contains("widgets/finalizers"), "{rules}");
}

fn deployment(server: &Server) {
    let operator = Operator::new(server, "deployment");
    let role = objects::role(Some(operator.name), "manager", rules("apps", "deployments"));
    let install = operator.install(&[role]);
    assert_eq!(mend(server.version, &[], &install), install);
    operator.is_refused_until_repaired(&install, &["--owners=deployments.apps"], DEPLOYMENT);
}

fn watched(server: &Server) {
    let operator = Operator::new(server, "watched");
    let mut rules = widget_rules();
    rules[0]["verbs"] = json!(["get", "list", "watch"]);
    let install = operator.install(&[objects::role(None, operator.name, rules)]);
    operator.is_refused_until_repaired_beside(&install, &crd(server).0, WIDGET);
}

fn own_deployment(server: &Server) {
    let operator = Operator::new(server, "own-deployment");
    let rules = json!([
        {"apiGroups": [""], "resources": ["configmaps", "services"], "verbs": ["create"]},
        {"apiGroups": ["apps"], "resources": ["replicasets"], "verbs": ["get"]},
    ]);
    let install = operator.install(&[objects::role(Some(operator.name), "manager", rules)]);
    let labels = json!({"app": operator.name});
    let mut deployment =
        objects::workload("Deployment", Some(operator.name), DEPLOYMENT.name, &labels);
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["serviceAccountName"] = json!(operator.name);
    pod["containers"][0]["env"] = json!([{"name": "OPERATOR_NAME"}, {"name": "POD_NAME"}]);
    operator.is_refused_until_repaired_beside(&install, &deployment, DEPLOYMENT);

    let other = Owner {
        name: "other",
        ..DEPLOYMENT
    };
    refused(operator.create_child(other), REFUSAL).unwrap();
}

fn diagnose(server: &Server) {
    let operator = Operator::new(server, "diagnose");
    let role = objects::role(Some(operator.name), "manager", rules("apps", "deployments"));
    let install = operator.install(&[role]);
    server.apply(Side::Client, &install).unwrap();
    eventually(|| refused(operator.create_child(DEPLOYMENT), REFUSAL));
    let refusal = operator.create_child(DEPLOYMENT).unwrap_err();
    let line = json!({
        "level": "error",
        "msg": "Reconciler error",
        "controllerGroup": "apps",
        "controllerKind": "Deployment",
        "error": refusal.strip_prefix("403 Forbidden: ").unwrap(),
    });

    let file = tempfile::NamedTempFile::new().unwrap();
    support::write(&file, &install);
    let run = support::krm_mend(
        &["diagnose", file.path().to_str().unwrap()],
        line.to_string(),
    );
    let (_, command) = run.text().split_once("krm-mend fix ").unwrap();
    let flags: Vec<_> = command.split(' ').take(2).collect();
    operator.is_refused_until_repaired(&install, &flags, DEPLOYMENT);
}

fn crd(server: &Server) -> Widgets {
    Widgets::on(server.version, "owners").with("/spec/scope", "Namespaced")
}

fn widget_rules() -> Value {
    rules("owners.example.com", "widgets")
}

/// Every verb on the owner, and leave to create the child: all but the finalizers.
fn rules(group: &str, owner: &str) -> Value {
    json!([
        {"apiGroups": [group], "resources": [owner], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]},
    ])
}

impl<'a> Operator<'a> {
    /// The checks share one CRD, as the admission plugin takes up to 30 s to learn of another.
    fn new(server: &'a Server, name: &'static str) -> Self {
        let crd = crd(server);
        if let Err(said) = server.api.create(&crd.0) {
            assert!(said.contains("already exists"), "{said}");
        }
        server.established(&crd.0).unwrap();
        Self { server, name }
    }

    /// Manifests that bind the operator's account to the first of `roles`.
    fn install(&self, roles: &[Value]) -> String {
        let name = self.name;
        let account = objects::object("v1", "ServiceAccount", Some(name), name);
        let subjects = json!([{"kind": "ServiceAccount", "namespace": name, "name": name}]);
        let scope = roles[0]["metadata"]["namespace"].as_str();
        let binding = objects::binding(scope, name, &roles[0], subjects);
        yaml(
            [objects::namespace(name), account, binding]
                .iter()
                .chain(roles),
        )
    }

    fn is_refused_until_repaired(&self, install: &str, flags: &[&str], owner: Owner) {
        self.is_refused_until(install, &mend(self.server.version, flags, install), owner);
    }

    /// The `evidence` is among the manifests that are repaired, and is not applied.
    fn is_refused_until_repaired_beside(&self, install: &str, evidence: &Value, owner: Owner) {
        let evidence = format!("---\n{}", yaml([evidence]));
        let repaired = mend(self.server.version, &[], &format!("{install}{evidence}"));
        self.is_refused_until(install, repaired.strip_suffix(&evidence).unwrap(), owner);
    }

    fn is_refused_until(&self, install: &str, repaired: &str, owner: Owner) {
        self.server.apply(Side::Client, install).unwrap();
        eventually(|| refused(self.create_child(owner), REFUSAL));
        self.server.apply(Side::Client, repaired).unwrap();
        eventually(|| self.create_child(owner));
    }

    /// The plugin asks only about permissions, so the owner need not exist.
    fn create_child(&self, owner: Owner) -> Outcome<Value> {
        let name = self.name;
        let account = format!("system:serviceaccount:{name}:{name}");
        self.server.api.impersonating(account).create(&json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "namespace": name,
                "generateName": "child-",
                "ownerReferences": [{
                    "apiVersion": owner.api_version,
                    "kind": owner.kind,
                    "name": owner.name,
                    "uid": "00000000-0000-0000-0000-000000000001",
                    "blockOwnerDeletion": true,
                }],
            },
        }))
    }
}
