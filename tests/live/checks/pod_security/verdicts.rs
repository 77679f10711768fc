//! Has krm-mend and the server judge the same workloads, and compares what they say.
//!
//! krm-mend gets each workload as it is. The server gets the Pod that a controller would make of it,
//! as a dry run.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::LazyLock;

use krm_mend::internal::RULES;
use regex::Regex;
use serde_json::{Value, json};

use crate::harness::mend::{Mended, yaml};
use crate::harness::objects::{namespace, object};
use crate::harness::outcome::Outcome;
use crate::harness::server::{Server, Version};
use crate::support;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Policy {
    pub level: &'static str,
    /// The minor version of `enforce-version`.
    pub version: Option<u8>,
}

impl Policy {
    pub fn latest(level: &'static str) -> Self {
        let version = None;
        Self { level, version }
    }

    pub fn namespace(self, name: &str) -> Value {
        let mut namespace = namespace(name);
        let labels = &mut namespace["metadata"]["labels"];
        labels["pod-security.kubernetes.io/enforce"] = json!(self.level);
        if let Some(minor) = self.version {
            labels["pod-security.kubernetes.io/enforce-version"] = json!(format!("v1.{minor}"));
        }
        namespace
    }
}

/// As a part of a namespace's name.
impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(minor) => write!(f, "{}-{minor}", self.level),
            None => f.write_str(self.level),
        }
    }
}

#[derive(Debug, Default)]
pub struct Counts {
    pub admitted: usize,
    pub refused: usize,
    /// How many of the refused were repaired, and then admitted.
    pub repaired: usize,
    /// The pods that the server refuses before Pod Security Admission sees them.
    pub invalid: usize,
}

/// Panics on any difference. The namespaces' names start with `prefix`.
pub fn compare(server: &Server, prefix: &str, cases: &[(Policy, Value)]) -> Counts {
    let policies: BTreeSet<_> = cases.iter().map(|(policy, _)| *policy).collect();
    let namespaces = policies
        .iter()
        .map(|it| it.namespace(&format!("{prefix}-{it}")));
    let namespaces: Vec<_> = namespaces.collect();
    for namespace in &namespaces {
        server.api.create(namespace).unwrap();
    }
    let workloads = cases.iter().enumerate().map(|(index, (policy, workload))| {
        let mut workload = workload.clone();
        workload["metadata"]["name"] = json!(format!("case-{index}"));
        workload["metadata"]["namespace"] = json!(format!("{prefix}-{policy}"));
        workload
    });
    let workloads: Vec<_> = workloads.collect();
    let input = yaml(workloads.iter().chain(&namespaces));

    let others = RULES
        .iter()
        .map(|it| it.name)
        .filter(|it| *it != "pod-security");
    let skip = format!("--skip={}", others.collect::<Vec<_>>().join(","));
    let warned = Mended::targeting(server.version, &[&skip], &input);
    assert!(
        warned.code == Some(0) && warned.text == input,
        "a label alone only warns"
    );
    let warnings = warned
        .findings
        .iter()
        .filter(|it| it.rule == "pod-security");
    let warnings: HashMap<_, _> = warnings
        .map(|it| (&it.object["name"], &it.message))
        .collect();
    let repaired = repair(server, &skip, &input);

    let (mut counts, mut wrong) = (Counts::default(), Vec::new());
    for (before, after) in workloads.iter().zip(&repaired) {
        let ours = warnings.get(&before["metadata"]["name"]);
        let answer = send(server, before);
        let is_right = match answer
            .as_ref()
            .map_err(|it| it.split_once("violates PodSecurity "))
        {
            Ok(()) => {
                counts.admitted += 1;
                ours.is_none() && before == after
            }
            Err(Some((_, said))) => {
                counts.refused += 1;
                let (policy, checks) = said.split_once(": ").unwrap();
                let expected = format!("{policy}. Failed checks: {checks}. ");
                ours.is_some_and(|it| {
                    comparable(server, it).contains(&comparable(server, &expected))
                })
            }
            Err(None) => {
                println!("invalid: {answer:?}");
                counts.invalid += 1;
                continue;
            }
        };
        if !is_right {
            wrong.push(format!("{before}\nserver: {answer:?}\nours: {ours:?}"));
        } else if before != after {
            counts.repaired += 1;
            wrong.extend(
                send(server, after)
                    .err()
                    .map(|said| format!("{after}\nrepaired, but {said}")),
            );
        }
    }
    println!("{} {prefix}: {counts:?}", server.version);
    assert!(
        wrong.is_empty(),
        "{} differ:\n\n{}",
        wrong.len(),
        wrong.join("\n\n")
    );
    counts
}

/// Our words are those of 1.34. Older servers leave out why an SELinux `user` fails, and list the
/// AppArmor annotations that they add themselves. There, only the names of these two checks count.
fn comparable(server: &Server, text: &str) -> String {
    static DETAILS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(AppArmor profile|seLinuxOptions)s? \([^)]*\)").unwrap());
    if server.version >= Version(34) {
        return text.to_owned();
    }
    DETAILS.replace_all(text, "$1").into_owned()
}

/// Unlike the filter, `fix` repairs what it can even if an error remains.
fn repair(server: &Server, skip: &str, input: &str) -> Vec<Value> {
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    support::write(&file, input);
    let version = format!("--kubernetes-version={}", server.version);
    let flags = [
        "--pod-security=privileged",
        "--assume-non-root",
        skip,
        &version,
    ];
    let run = support::krm_mend(
        &[&["fix", file.path().to_str().unwrap()], &flags[..]].concat(),
        "",
    );
    assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
    support::documents(&support::read(&file))
}

/// The mapping with the `metadata` and the `spec` of a workload's pods.
pub fn template_of(workload: &Value) -> Option<&Value> {
    let pointer = match workload["kind"].as_str()? {
        "Pod" => "",
        "CronJob" => "/spec/jobTemplate/spec/template",
        "DaemonSet"
        | "Deployment"
        | "Job"
        | "ReplicaSet"
        | "ReplicationController"
        | "StatefulSet" => "/spec/template",
        _ => return None,
    };
    workload
        .pointer(pointer)
        .filter(|it| it["spec"].is_object())
}

fn send(server: &Server, workload: &Value) -> Outcome {
    let template = template_of(workload).unwrap();
    let mut pod = object(
        "v1",
        "Pod",
        workload["metadata"]["namespace"].as_str(),
        "pod",
    );
    pod["metadata"]["annotations"] = template["metadata"]["annotations"].clone();
    let mut spec = template["spec"].as_object().unwrap().clone();
    // These name objects that a real cluster would have, and no check reads them.
    spec.retain(|key, _| !matches!(&**key, "priorityClassName" | "runtimeClassName"));
    // A StatefulSet's controller adds the volumes of its claims, and OLM that of a certificate.
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut volumes = list(&template["spec"]["volumes"]);
    let containers = ["initContainers", "containers"].map(|key| list(&template["spec"][key]));
    for mount in containers
        .iter()
        .flatten()
        .flat_map(|it| list(&it["volumeMounts"]))
    {
        if volumes.iter().all(|it| it["name"] != mount["name"]) {
            volumes
                .push(json!({"name": mount["name"], "persistentVolumeClaim": {"claimName": "a"}}));
        }
    }
    spec.insert("volumes".into(), volumes.into());
    pod["spec"] = spec.into();
    server.api.dry_run(&pod).map(drop)
}
