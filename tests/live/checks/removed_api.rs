//! Our table of API versions against what each release serves.

use std::collections::BTreeSet;

use krm_mend::internal::{ApiResource, api_resources};

use super::{Check, Needs};
use crate::harness::discovery::Discovery;
use crate::harness::mend::{Mended, yaml};
use crate::harness::objects::object;
use crate::harness::server::Server;

pub const CHECKS: &[Check] = &[Check {
    name: "served",
    claim: "Our table has the kinds, versions, resources and scopes that discovery has, and any \
            other version of a built-in kind is an error",
    minors: &[9, 15, 16, 21, 22, 24, 30, 31, 34],
    needs: Needs::EveryApi,
    run: served,
}];

fn served(server: &Server) {
    let Discovery(mut discovered) = Discovery::of(&server.api);
    // It only holds a `scale` subresource, and has no objects.
    discovered.retain(|it| it.kind != "ReplicationControllerDummy");
    let listed: BTreeSet<_> = api_resources(server.version.0.into()).into_iter().collect();
    let unknown: Vec<_> = discovered.difference(&listed).collect();
    let unserved: Vec<_> = listed.difference(&discovered).collect();
    assert!(
        unknown.is_empty() && unserved.is_empty(),
        "only the server has {unknown:?}\nonly the table has {unserved:?}"
    );

    let ever: BTreeSet<_> = (0..=34).flat_map(api_resources).collect();
    let name = |it: &ApiResource| format!("{} {}", it.api_version, it.kind);
    let objects: Vec<_> = ever
        .iter()
        .map(|it| object(&it.api_version, &it.kind, None, &name(it)))
        .collect();
    // The objects are empty, which is another rule's error.
    let flags = ["--skip=api-migration", "--skip=invalid-object"];
    let mended = Mended::targeting(server.version, &flags, &yaml(&objects));
    let errors = mended.findings.iter().filter(|it| it.severity == "error");
    let errors: BTreeSet<_> = errors
        .map(|it| it.object["name"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(errors, ever.difference(&discovered).map(name).collect());
}
