//! The real kube-controller-manager and kube-scheduler, beside a test server.
//!
//! A server accepts a Deployment whose pods it will refuse, so only the controllers can show whether
//! a Pod is made. There is no kubelet: a Pod stays Pending, and no image is pulled.

use serde_json::Value;

use super::daemon::Daemon;
use super::outcome::{Outcome, eventually};
use super::server::{Server, Version};

/// The controllers that turn a Deployment into Pods, and give each Namespace its `default` account.
pub const FOR_DEPLOYMENTS: &[&str] = &["deployment", "replicaset", "serviceaccount"];

/// Neither program listens on a port, and each dials only the server of the kubeconfig.
const FLAGS: [&str; 3] = [
    "--kubeconfig=kubeconfig",
    "--leader-elect=false",
    "--secure-port=0",
];

impl Server {
    /// Runs the controller that fills in aggregated roles, until the result is dropped.
    pub fn aggregate_roles(&self) -> Daemon {
        let flags = ["--controllers=clusterrole-aggregation"];
        let manager = self.run_beside("kube-controller-manager", &flags);
        manager.logs("Starting ClusterRoleAggregator").unwrap()
    }

    /// Runs the named controllers, each under its own ServiceAccount as in a real cluster, until the
    /// result is dropped.
    pub fn controllers(&self, names: &[&str]) -> Daemon {
        let names = format!("--controllers={}", names.join(","));
        let flags = [&names, "--use-service-account-credentials"];
        let manager = self.run_beside("kube-controller-manager", &flags);
        manager.logs("Caches are synced").unwrap()
    }

    /// Runs kube-scheduler until the result is dropped. Nodes are objects that a check creates.
    pub fn scheduler(&self) -> Daemon {
        let scheduler = self.run_beside("kube-scheduler", &[]);
        scheduler.logs("Starting Kubernetes Scheduler").unwrap()
    }

    /// The first Pod of a namespace. Until there is one, the error has the messages of the
    /// namespace's `FailedCreate` events.
    pub fn pod_in(&self, namespace: &str) -> Outcome<Value> {
        let list = |resource: &str| {
            let path = format!("/api/v1/namespaces/{namespace}/{resource}");
            let items = self.api.get(&path)?["items"].as_array().cloned();
            Outcome::Ok(items.unwrap_or_default())
        };
        if let Some(pod) = list("pods")?.into_iter().next() {
            return Ok(pod);
        }
        let events = list("events?fieldSelector=reason=FailedCreate")?;
        let messages = events.iter().filter_map(|event| event["message"].as_str());
        Err(messages.collect::<Vec<_>>().join("\n"))
    }

    /// Waits for a `FailedCreate` event that gives `reason`, and returns the event's message. Panics
    /// if the namespace gets a Pod instead.
    #[track_caller]
    pub fn refuses_pods_in(&self, namespace: &str, reason: &str) -> String {
        eventually(|| {
            let said = self.pod_in(namespace).expect_err("a Pod was created");
            let event = said.lines().find(|message| message.contains(reason));
            let event = event.map(str::to_owned);
            event.ok_or(format!("no event with `{reason}` among:\n{said}"))
        })
    }

    fn run_beside(&self, program: &str, extra: &[&str]) -> Daemon {
        let mut flags = [&FLAGS, extra].concat();
        if self.version < Version(22) {
            flags.push("--port=0");
        }
        Daemon::start(&self.version.program(program), &flags, self.folder())
    }
}
