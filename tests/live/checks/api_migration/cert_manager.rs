//! Old cert-manager objects against the CRDs of a current cert-manager.

use serde_json::json;

use crate::harness::api;
use crate::harness::discovery::STRICT_DRY_RUN;
use crate::harness::mend::mend;
use crate::harness::outcome::{eventually, refused};
use crate::harness::server::Server;
use crate::support;

const OLD: &str = include_str!("../../../fixtures/api-migration/cert-manager/input.yaml");

pub fn goes_in(server: &Server) {
    let installs = support::corpus_files().into_iter().map(support::read);
    let mut installs = installs.filter(|it| it.contains("certificates.cert-manager.io"));
    let current = installs
        .find(|it| !it.contains("v1alpha2"))
        .expect("the corpus has a current cert-manager");
    for mut crd in support::loose_documents(&current) {
        if crd["spec"]["group"] == "cert-manager.io" {
            crd["spec"]["conversion"].take();
            server.api.create(&crd).unwrap();
            server.established(&crd).unwrap();
        }
    }

    let dry_run = |object: &serde_json::Value| {
        let mut object = object.clone();
        if object["kind"] != "ClusterIssuer" {
            object["metadata"]["namespace"] = json!("default");
        }
        let path = api::collection(&object) + STRICT_DRY_RUN;
        server.api.post(&path, &object)
    };
    let migrated = support::documents(&mend(server.version, &[], OLD));
    for (mut old, new) in support::documents(OLD).into_iter().zip(migrated) {
        assert_eq!(eventually(|| dry_run(&new))["spec"], new["spec"]);
        refused(dry_run(&old), "404 Not Found").unwrap();
        old["apiVersion"] = new["apiVersion"].clone();
        refused(dry_run(&old), "unknown field").unwrap();
    }
}
