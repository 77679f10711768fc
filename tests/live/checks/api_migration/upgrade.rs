//! One etcd is carried from Kubernetes 1.21 to a later release, and the migration is applied over the
//! CRDs that it holds.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::api;
use crate::harness::mend::{first, mend, yaml};
use crate::harness::outcome::{eventually, refused};
use crate::harness::schemas;
use crate::harness::server::{Server, Side, Version};
use crate::harness::widgets::Widgets;

pub fn keeps_every_field(server: &Server) {
    let old = Server::start(Version(21));
    let plain = Widgets::v1beta1("plain");
    let generated = (0..12).map(|seed| {
        let schema = schemas::old_root(&mut Rng::with_seed(seed));
        Widgets::v1beta1(&format!("seed{seed}")).with("/spec/validation/openAPIV3Schema", schema)
    });
    let mut crds: Vec<_> = generated.chain([plain.clone()]).collect();
    crds.retain(|crd| old.apply(Side::Client, &crd.yaml()).is_ok());
    let stored: Vec<_> = crds.iter().flat_map(|crd| fill(&old, crd)).collect();
    assert!(stored.len() > 50, "{}", stored.len());

    let new = old.upgrade(server.version);
    refused(
        new.apply(Side::Client, &plain.yaml()),
        "no matches for kind",
    )
    .unwrap();
    // Without `preserveUnknownFields: false`, the CRD keeps the stored true.
    let omit = ["--preserve-unknown-fields-policy=omit"];
    let without_false = mend(new.version, &omit, &plain.yaml());
    new.apply(Side::Client, &without_false).unwrap();
    let next = next_release(&without_false);
    let refusal = "must be false in order to use defaults";
    refused(new.apply(Side::Client, &next), refusal).unwrap();

    let migrated = mend(new.version, &[], &yaml(crds.iter().map(|it| &it.0)));
    new.apply(Side::Client, &migrated).unwrap();
    for crd in &crds {
        let path = api::path(&crd.clone().with("/apiVersion", "apiextensions.k8s.io/v1").0);
        let live = new.api.get(&path).unwrap();
        assert_eq!(live["spec"]["preserveUnknownFields"], Value::Null, "{path}");
        new.established(&live).unwrap();
    }
    // A write prunes what is stored, and a read what is returned.
    let label = json!({"metadata": {"labels": {"release": "next"}}});
    for before in &stored {
        let path = api::path(before);
        eventually(|| new.api.patch(&path, &label));
        assert_eq!(content(&new.api.get(&path).unwrap()), content(before));
    }
    new.apply(Side::Client, &next).unwrap();
}

/// Creates generated objects of a CRD, and returns those that its schema lets in.
fn fill(server: &Server, crd: &Widgets) -> Vec<Value> {
    let (rng, schema) = (
        &mut Rng::with_seed(0),
        &crd.0["spec"]["validation"]["openAPIV3Schema"],
    );
    let create = |number: usize| {
        let mut object = crd.widget("v1", schemas::fields(rng, schema));
        object["metadata"]["name"] = json!(format!("widget{number}"));
        object["unlisted"] = json!({"number": number, "nothing": null});
        eventually(|| match server.api.create(&object) {
            Err(said) if said.starts_with("404") => Err(said),
            verdict => Ok(verdict.ok()),
        })
    };
    (0..20).filter_map(create).collect()
}

/// The CRD as its authors would next publish it: in v1, and with a default in its schema.
fn next_release(migrated: &str) -> String {
    let size = json!({"type": "integer", "default": 1});
    let crd = Widgets(first(migrated)).with_schema("properties/size", size);
    crd.yaml()
}

fn content(object: &Value) -> Value {
    let mut content = object.clone();
    content["metadata"].take();
    content
}
