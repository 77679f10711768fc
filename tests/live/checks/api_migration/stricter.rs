//! Values that an old API version took, and that the new one may refuse.

use itertools::iproduct;
use serde_json::{Value, json};

use crate::harness::discovery::{Discovery, STRICT_DRY_RUN};
use crate::harness::mend::{Mended, first, yaml};
use crate::harness::objects::object;
use crate::harness::server::Server;

pub fn agree(server: &Server) {
    let discovery = Discovery::of(&server.api);
    let dry_run = |object: &Value| {
        let path = discovery.collection(object).unwrap() + STRICT_DRY_RUN;
        server.api.post(&path, object)
    };
    let samples = autoscalers()
        .into_iter()
        .chain(stateful_sets())
        .chain(ingresses());
    for [old, by_hand] in samples {
        let mended = Mended::targeting(server.version, &[], &yaml([&old]));
        let is_silent = mended.code == Some(0) && !mended.reports("api-migration", "warning");
        assert_eq!(
            is_silent,
            dry_run(&by_hand).is_ok(),
            "{old}\n{}",
            mended.log
        );
        if mended.code == Some(0) {
            dry_run(&first(&mended.text)).unwrap();
        }
    }
}

/// An old object, and the same with only its layout brought up to date.
fn pair(kind: &str, old: (&str, Value), new: (&str, Value)) -> [Value; 2] {
    [old, new].map(|(api_version, spec)| {
        let mut object = object(api_version, kind, None, "sample");
        object["spec"] = spec;
        object
    })
}

fn autoscalers() -> Vec<[Value; 2]> {
    let versions = [None, Some("v1"), Some("apps/v1")];
    let targets = iproduct!(versions, ["Deployment", "ReplicationController", "Widget"]);
    let pairs = targets.map(|(version, kind)| {
        let spec = json!({"maxReplicas": 2, "scaleTargetRef": {"apiVersion": version, "kind": kind, "name": "a"}});
        pair("HorizontalPodAutoscaler", ("autoscaling/v2beta2", spec.clone()), ("autoscaling/v2", spec))
    });
    pairs.collect()
}

fn stateful_sets() -> [[Value; 2]; 4] {
    ["db", "db.ops", "DB", ""].map(|name| {
        let spec = json!({
            "serviceName": name,
            "selector": {"matchLabels": {"app": "db"}},
            "template": {
                "metadata": {"labels": {"app": "db"}},
                "spec": {"containers": [{"name": "db", "image": "example.com/db:1"}]},
            },
        });
        pair(
            "StatefulSet",
            ("apps/v1beta2", spec.clone()),
            ("apps/v1", spec),
        )
    })
}

fn ingresses() -> Vec<[Value; 2]> {
    let paths = [
        "/a", "", "a", "/a//b", "/a/./b", "/a/../b", "/a%2Fb", "/a/..", "/a/.", "/a..",
    ];
    let entries = iproduct!(paths, ["Prefix", "ImplementationSpecific"]).map(Some);
    let pairs = entries.chain([None]).map(|entry| {
        let spec = |backend: Value| {
            let paths = entry
                .map(|(path, kind)| json!({"path": path, "pathType": kind, "backend": backend}));
            json!({"rules": [{"host": "*.example.com", "http": {"paths": Vec::from_iter(paths)}}]})
        };
        let old = spec(json!({"serviceName": "web", "servicePort": 80}));
        let new = spec(json!({"service": {"name": "web", "port": {"number": 80}}}));
        pair(
            "Ingress",
            ("networking.k8s.io/v1beta1", old),
            ("networking.k8s.io/v1", new),
        )
    });
    pairs.collect()
}
