//! Public installs, by a strict dry run of each built-in object. Only Namespaces are created.

use std::collections::BTreeSet;

use krm_mend::internal::api_resources;
use serde_json::Value;

use super::FLAGS;
use crate::harness::discovery::{Discovery, STRICT_DRY_RUN};
use crate::harness::mend::Mended;
use crate::harness::objects::{namespace, unpack};
use crate::harness::outcome::Outcome;
use crate::harness::server::Server;
use crate::support;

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
    let (mut accepted, mut stopped) = (0, 0);
    for file in &installs {
        let (name, input) = (file.display(), support::read(file));
        assert!(
            send(&built_in(&input)).is_err(),
            "{name} needs no migration"
        );
        let mended = Mended::targeting(server.version, FLAGS, &input);
        if mended.code != Some(0) {
            stopped += 1;
            continue;
        }
        let again = Mended::targeting(server.version, FLAGS, &mended.text);
        assert!(again.text == mended.text, "{name} changes on a second run");
        let objects = built_in(&mended.text);
        for object in &objects {
            let path = discovery.collection(object);
            assert!(path.is_ok(), "{name} exits 0, and {path:?}");
        }
        match send(&objects) {
            Ok(()) => accepted += 1,
            Err(said) => println!("{name}: {said}"),
        }
    }
    let total = installs.len();
    println!("of {total} installs, {accepted} are accepted and {stopped} end in an error");
    assert!(accepted * 243 >= total * 220, "{accepted} of {total}");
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
