//! Public installs, by a strict dry run of each built-in object. Only Namespaces are created.

use std::collections::{BTreeSet, HashMap};

use krm_mend::internal::api_resources;
use serde_json::Value;

use super::FLAGS;
use crate::harness::discovery::{Discovery, STRICT_DRY_RUN};
use crate::harness::mend::Mended;
use crate::harness::objects::{namespace, unpack};
use crate::harness::outcome::Outcome;
use crate::harness::server::Server;
use crate::support;

const WITH_REMOVALS: &[&str] = &[
    "--webhook-side-effects=None",
    "--stray-fields=remove",
    "--pod-security-policies=drop",
];

/// What became of the installs.
#[derive(Debug, Default)]
struct Tally {
    accepted: usize,
    /// krm-mend reported an error.
    stopped: usize,
    /// Refused, as krm-mend had warned.
    warned: usize,
    /// Refused only for a volume that OLM would add.
    need_olm: usize,
}

pub fn go_in(server: &Server) {
    let discovery = Discovery::of(&server.api);
    let ever = (0..=34).flat_map(api_resources);
    let groups: BTreeSet<_> = ever.map(|it| group(&it.api_version).to_owned()).collect();
    let built_in = |text: &str| {
        let mut objects: Vec<_> = support::loose_documents(text)
            .iter()
            .flat_map(unpack)
            .collect();
        objects.retain(|it| {
            it["apiVersion"]
                .as_str()
                .is_some_and(|it| groups.contains(group(it)))
        });
        objects
    };
    let send = |objects: &[Value]| {
        let mut objects = objects.iter();
        objects.try_for_each(|it| dry_run(server, &discovery, it))
    };

    let installs = support::installs(&support::folder("KRM_MEND_FIELD"));
    let mut tallies = [Tally::default(), Tally::default()];
    for file in &installs {
        let (name, input) = (file.display(), support::read(file));
        assert!(
            send(&built_in(&input)).is_err(),
            "{name} needs no migration"
        );
        let mut verdicts = HashMap::new();
        for (flags, tally) in [FLAGS, WITH_REMOVALS].into_iter().zip(&mut tallies) {
            let mended = Mended::targeting(server.version, flags, &input);
            if mended.code != Some(0) {
                tally.stopped += 1;
                continue;
            }
            let verdict = verdicts.entry(mended.text.clone()).or_insert_with(|| {
                let again = Mended::targeting(server.version, flags, &mended.text);
                assert!(again.text == mended.text, "{name} changes on a second run");
                send(&built_in(&mended.text))
            });
            match verdict {
                Ok(()) => tally.accepted += 1,
                // OLM adds this volume to the Deployment that serves a webhook.
                Err(said) if said.contains("Not found: \"apiservice-cert\"") => tally.need_olm += 1,
                Err(said) => {
                    assert!(
                        mended.reports("invalid-object", "warning"),
                        "{name}: {said}"
                    );
                    tally.warned += 1;
                }
            }
        }
    }
    let ([migrated, with_removals], total) = (tallies, installs.len());
    println!("of {total} installs: {migrated:?}; with {WITH_REMOVALS:?}: {with_removals:?}");
    assert!(migrated.accepted * 243 >= total * 220);
    assert!(with_removals.accepted * 243 >= total * 238);
}

fn group(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

fn dry_run(server: &Server, discovery: &Discovery, object: &Value) -> Outcome {
    let collection = discovery.collection(object)?;
    if let Some(name) = object["metadata"]["namespace"].as_str() {
        // It may be there already, and if its name is bad the dry run says so.
        server.api.create(&namespace(name)).ok();
    }
    match server
        .api
        .post(&format!("{collection}{STRICT_DRY_RUN}"), object)
    {
        Err(said) if !said.starts_with("409") => Err(said),
        _ => Ok(()),
    }
}
