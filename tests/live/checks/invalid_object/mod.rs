//! Our verdict on built-in objects against a server's.

mod comparison;
mod mutation;

use serde_json::Value;

use super::{Check, Needs};
use crate::harness::discovery::Discovery;
use crate::harness::server::{Server, Side, Version};
use crate::objects;

pub const CHECKS: &[Check] = &[
    Check {
        name: "cases",
        claim: "The server refuses just those of our broken objects for which we have a finding",
        minors: &[21, 25, 30, 33, 34],
        needs: Needs::AnyServer,
        run: cases,
    },
    Check {
        name: "update",
        claim: "Where the server refuses a create but takes an update of what 1.21 stored, the \
                finding is a warning",
        minors: &[34],
        needs: Needs::AnyServer,
        run: update,
    },
    Check {
        name: "mutations",
        claim: "On seeded mutations of objects of every kind that we check, no finding is false, \
                and 95% of refusals have one at the field that the server names",
        minors: &[25, 34],
        needs: Needs::AnyServer,
        run: |server| comparison::run(server, objects::valid()),
    },
    Check {
        name: "mutations-of-installs",
        claim: "The same for the objects of public installs",
        minors: &[25, 34],
        needs: Needs::Folder("KRM_MEND_FIELD"),
        run: |server| comparison::run(server, comparison::objects_of_installs()),
    },
];

/// The offline tests hold our findings against the same table.
fn cases(server: &Server) {
    let discovery = Discovery::of(&server.api);
    let dry_run = |object| {
        let path = format!("{}?dryRun=All", discovery.collection(object).unwrap());
        server.api.post(&path, object).map(drop)
    };
    let mut cases = objects::cases();
    cases.retain(|case| case.minor == server.version.0);
    assert!(!cases.is_empty());
    let wrong = cases.iter().filter_map(|case| {
        let outcome = dry_run(&case.object);
        let is_right = match &outcome {
            Ok(()) => case.verdict == "passes",
            Err(said) => case.verdict != "passes" && said.starts_with("422"),
        };
        (!is_right).then(|| format!("{}\n  {outcome:?}", case.line))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Stores each object in Kubernetes 1.21, and applies it again after an upgrade. No controller runs,
/// so nothing acts on the objects.
fn update(server: &Server) {
    let old = Server::start(Version(21));
    let mut cases = objects::cases();
    cases.retain(|case| case.verdict == "stored");
    assert!(cases.len() >= 10);
    let discovery = Discovery::of(&old.api);
    let store = |object: &Value| old.api.post(&discovery.collection(object)?, object);
    for (number, case) in cases.iter_mut().enumerate() {
        let name = format!(
            "{}-{number}",
            case.object["metadata"]["name"].as_str().unwrap()
        );
        for object in [&mut case.object, &mut case.valid] {
            object["metadata"]["name"] = name.clone().into();
        }
        let mut beta = case.object.clone();
        beta["apiVersion"] = format!("{}beta1", beta["apiVersion"].as_str().unwrap()).into();
        // What no create ever took, an update of a valid object may take.
        let stored = store(&case.object)
            .or_else(|_| store(&beta))
            .or_else(|_| store(&case.valid));
        stored.expect(case.line);
    }

    let new = old.upgrade(server.version);
    let discovery = Discovery::of(&new.api);
    let judged = objects::judge(new.version.0, cases.iter().map(|case| &case.object));
    for (case, findings) in cases.iter().zip(judged) {
        let path = format!("{}?dryRun=All", discovery.collection(&case.object).unwrap());
        let refusal = new.api.post(&path, &case.object).expect_err(case.line);
        assert!(refusal.starts_with("422"), "{}: {refusal}", case.line);

        let mut changed = case.object.clone();
        changed["metadata"]["labels"]["release"] = "next".into();
        new.apply(Side::Client, &changed.to_string())
            .expect(case.line);
        let is_warning = |it: &objects::Finding| it.verdict() == "warning";
        assert!(
            !findings.is_empty() && findings.iter().all(is_warning),
            "{}: {findings:#?}",
            case.line
        );
    }
}
