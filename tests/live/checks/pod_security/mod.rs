//! Pod Security Admission: our verdicts against the server's, and a Pod only after the repair.

mod generator;
mod verdicts;

use std::env;

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::controllers::FOR_DEPLOYMENTS;
use crate::harness::mend::{Mended, mend, yaml};
use crate::harness::objects::{namespace, object, unpack};
use crate::harness::outcome::{eventually, refused};
use crate::harness::server::{Server, Side};
use crate::support;
use verdicts::{Policy, compare};

pub const CHECKS: &[Check] = &[
    Check {
        name: "pod-created",
        claim: "A Deployment in a `restricted` namespace gets a Pod only with the flag that \
                `diagnose` gives for the controller's event",
        minors: &[30, 34],
        needs: Needs::Pods,
        run: pod_is_created,
    },
    Check {
        name: "labels",
        claim: "A Namespace's label gets a warning exactly when the server refuses it",
        minors: &[34],
        needs: Needs::AnyServer,
        run: labels,
    },
    Check {
        name: "random",
        claim: "Generated pods get the server's verdict in the server's words, at each level and \
                policy version, and each repaired one is admitted",
        minors: &[24, 30, 31, 34],
        needs: Needs::AnyServer,
        run: random_pods,
    },
    Check {
        name: "recorded",
        claim: "The same for workloads that were written to test each check",
        minors: &[30, 34],
        needs: Needs::Folder("KRM_MEND_POD_VERDICTS"),
        run: recorded_pods,
    },
    Check {
        name: "corpus",
        claim: "The same for each workload of public installs",
        minors: &[30, 34],
        needs: Needs::Folder("KRM_MEND_CORPUS"),
        run: public_pods,
    },
];

/// How many pods are generated, unless `KRM_MEND_SEEDS` gives another number.
const SEEDS: u64 = 600;

fn pod_is_created(server: &Server) {
    const NAME: &str = "mill";
    let _controllers = server.controllers(FOR_DEPLOYMENTS);
    let mut deployment = object("apps/v1", "Deployment", Some(NAME), NAME);
    deployment["spec"] = json!({
        "selector": {"matchLabels": {"app": NAME}},
        "template": {
            "metadata": {"labels": {"app": NAME}},
            "spec": {
                "securityContext": {"runAsUser": 1000},
                "containers": [{"name": "manager", "image": "example.com/mill:1"}],
            },
        },
    });
    let install = yaml([&Policy::latest("restricted").namespace(NAME), &deployment]);
    server.apply(Side::Client, &install).unwrap();
    let event = server.refuses_pods_in(NAME, "violates PodSecurity");

    let warned = Mended::targeting(server.version, &[], &install);
    assert!(warned.reports("pod-security", "warning") && warned.text == install);
    let file = tempfile::NamedTempFile::new().unwrap();
    support::write(&file, &install);
    let run = support::krm_mend(&["diagnose", file.path().to_str().unwrap()], event);
    let (_, command) = run.text().split_once("krm-mend fix ").unwrap();
    let flags: Vec<_> = command.split(' ').take(2).collect();

    let repaired = mend(server.version, &flags, &install);
    server.apply(Side::Client, &repaired).unwrap();
    eventually(|| server.pod_in(NAME));
}

fn labels(server: &Server) {
    let levels = ["restricted", "privileged", "Restricted", "strict", ""];
    let versions = [
        "latest", "v1.0", "v1.30", "v1.99", "1.30", "v1.30.2", "v1.030", "v2.0", "Latest", "",
    ];
    let levels = levels.map(|value| ("", value));
    let versions = versions.map(|value| ("-version", value));
    for mode in ["enforce", "audit", "warn"] {
        for (suffix, value) in levels.iter().chain(&versions) {
            let mut namespace = namespace("labels");
            let key = format!("pod-security.kubernetes.io/{mode}{suffix}");
            namespace["metadata"]["labels"] = json!({&key: value});
            let mended = Mended::targeting(server.version, &[], &yaml([&namespace]));
            let answer = server.api.dry_run(&namespace);
            assert_eq!(
                mended.reports("pod-security", "warning"),
                answer.is_err(),
                "{key}: {value}"
            );
            if let Err(said) = &answer {
                let run = support::krm_mend(&["diagnose"], said).exits(0);
                assert!(run.text().contains("[pod-security]"), "{said}");
                refused(answer, &key).unwrap();
            }
        }
    }
}

fn random_pods(server: &Server) {
    let seeds = env::var("KRM_MEND_SEEDS").map_or(SEEDS, |it| it.parse().unwrap());
    let cases: Vec<_> = (0..seeds).map(generator::case).collect();
    let counts = compare(server, "random", &cases);
    // The generator must reach each outcome, and write few pods that are invalid anyway.
    let tenth = cases.len() / 10;
    assert!(
        counts.admitted > tenth && counts.refused > tenth && counts.repaired > tenth / 2,
        "{counts:?}"
    );
    assert!(counts.invalid < 2 * tenth, "{counts:?}");
}

fn recorded_pods(server: &Server) {
    let recorded = support::read(support::folder("KRM_MEND_POD_VERDICTS"));
    let recorded: Vec<Value> = serde_json::from_str(&recorded).unwrap();
    let workloads = recorded.iter().map(|it| it["object"].clone());
    let versions = (23..=33).map(Some).chain([None]).collect::<Vec<_>>();
    let counts = compare(server, "recorded", &at_both_levels(workloads, &versions));
    assert!(counts.refused > 0 && counts.repaired > 0, "{counts:?}");
}

fn public_pods(server: &Server) {
    let field = env::var_os("KRM_MEND_FIELD").map(|it| support::installs(it.as_ref()));
    let files = [support::corpus_files(), field.unwrap_or_default()].concat();
    let documents = files
        .iter()
        .flat_map(|it| support::loose_documents(&support::read(it)));
    let workloads = documents.flat_map(|it| unpack(&it));
    let workloads = workloads.filter(|it| verdicts::template_of(it).is_some());
    let counts = compare(server, "corpus", &at_both_levels(workloads, &[None]));
    assert!(
        counts.repaired > 0 && counts.invalid * 20 < counts.refused,
        "{counts:?}"
    );
}

fn at_both_levels(
    workloads: impl Iterator<Item = Value>,
    versions: &[Option<u8>],
) -> Vec<(Policy, Value)> {
    let mut cases = Vec::new();
    for workload in workloads {
        for level in ["baseline", "restricted"] {
            let policies = versions.iter().map(|&version| Policy { level, version });
            cases.extend(policies.map(|policy| (policy, workload.clone())));
        }
    }
    cases
}
