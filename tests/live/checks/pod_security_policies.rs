//! Dropping a PodSecurityPolicy: the install then goes in, and the finding says what the pods lose.

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::mend::{Mended, mend, yaml};
use crate::harness::objects::{namespace, object};
use crate::harness::outcome::{eventually, refused};
use crate::harness::server::{Server, Side, Version};

pub const CHECKS: &[Check] = &[
    Check {
        name: "policy-dropped",
        claim: "An install with a PodSecurityPolicy is applied only once the policy is dropped",
        minors: &[34],
        needs: Needs::AnyServer,
        run: install_goes_in,
    },
    Check {
        name: "policy-defaults",
        claim: "The defaults that the finding calls lost are the fields that the policy filled in",
        minors: &[24],
        needs: Needs::PodSecurityPolicies,
        run: lost_defaults,
    },
];

const DROP: &[&str] = &["--pod-security-policies=drop"];
const NAME: &str = "policies";

/// A policy that fills in every field that it can.
fn policy() -> Value {
    let range = |min: u32| json!({"rule": "MustRunAs", "ranges": [{"min": min, "max": 9000}]});
    let mut policy = object("policy/v1beta1", "PodSecurityPolicy", None, NAME);
    for prefix in ["seccomp.security.alpha", "apparmor.security.beta"] {
        for key in ["defaultProfileName", "allowedProfileNames"] {
            let key = format!("{prefix}.kubernetes.io/{key}");
            policy["metadata"]["annotations"][key] = json!("runtime/default");
        }
    }
    policy["spec"] = json!({
        "runAsUser": range(1001),
        "runAsGroup": range(1002),
        "fsGroup": range(1003),
        "supplementalGroups": range(1004),
        "seLinux": {"rule": "MustRunAs", "seLinuxOptions": {"level": "s0:c1"}},
        "defaultAddCapabilities": ["CHOWN"],
        "requiredDropCapabilities": ["NET_RAW"],
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": true,
    });
    policy
}

fn pod(context: &Value) -> Value {
    let mut pod = object("v1", "Pod", Some(NAME), "web");
    pod["spec"] = json!({
        "securityContext": context,
        "containers": [{"name": "web", "image": "example.com/web:1"}],
    });
    pod
}

fn install_goes_in(server: &Server) {
    let install = yaml([&namespace(NAME), &policy(), &pod(&json!({}))]);
    refused(
        server.apply(Side::Client, &install),
        "no matches for kind \"PodSecurityPolicy\"",
    )
    .unwrap();
    server
        .apply(Side::Client, &mend(server.version, DROP, &install))
        .unwrap();
}

fn lost_defaults(server: &Server) {
    server.api.create(&namespace(NAME)).unwrap();
    let mut policy = policy();
    let path = "/apis/policy/v1beta1/podsecuritypolicies";
    server.api.post(path, &policy).unwrap();
    for context in [json!({}), json!({"runAsUser": 2000, "fsGroup": 2000})] {
        assert_same_defaults(server, &policy, &pod(&context));
    }

    policy["spec"]["runAsUser"] = json!({"rule": "MustRunAsNonRoot", "ranges": null});
    server
        .api
        .patch(&format!("{path}/{NAME}"), &policy)
        .unwrap();
    let bare = pod(&json!({}));
    eventually(|| {
        let admitted = server.api.dry_run(&bare)?;
        let is_new = admitted.pointer("/spec/containers/0/securityContext/runAsNonRoot");
        is_new
            .map(drop)
            .ok_or("the plugin has the old policy".to_owned())
    });
    assert_same_defaults(server, &policy, &bare);
}

fn assert_same_defaults(server: &Server, policy: &Value, pod: &Value) {
    let admitted = eventually(|| server.api.dry_run(pod));
    let spec = &admitted["spec"];
    let contexts = [
        &spec["securityContext"],
        &spec["containers"][0]["securityContext"],
    ];
    let mut filled = Vec::new();
    for (key, value) in contexts.into_iter().flat_map(|it| it.as_object().unwrap()) {
        let text = |value: &Value| value.to_string().replace('"', "");
        match &**key {
            _ if !pod["spec"]["securityContext"][key].is_null() => {}
            "capabilities" => {
                filled
                    .extend(["add", "drop"].map(|it| format!("{key}.{it}: {}", text(&value[it]))));
            }
            "seLinuxOptions" => filled.push(format!("{key}: {value}")),
            // The policy sets an annotation, which the server copies here.
            "seccompProfile" => {}
            _ => filled.push(format!("{key}: {}", text(value))),
        }
    }
    for (key, value) in admitted["metadata"]["annotations"].as_object().unwrap() {
        let fields = [
            ("seccomp", "seccompProfile"),
            ("container.apparmor", "appArmorProfile"),
        ];
        let field = fields
            .into_iter()
            .find(|(prefix, _)| key.starts_with(prefix));
        filled.extend(field.map(|(_, field)| format!("{field}: {}", value.as_str().unwrap())));
    }
    filled.sort();
    filled.dedup();

    let mended = Mended::targeting(Version(25), DROP, &yaml([policy, pod]));
    let quoted = mended.findings[0].message.split('`').skip(1).step_by(2);
    let mut lost: Vec<_> = quoted.filter(|it| it.contains(": ")).collect();
    lost.sort_unstable();
    assert_eq!(lost, filled);
}
