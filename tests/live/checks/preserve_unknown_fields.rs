//! A CRD stops preserving unknown fields, and its objects lose nothing unless asked to.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Check, Needs};
use crate::harness::api;
use crate::harness::mend::{Mended, mend};
use crate::harness::outcome::{eventually, refused};
use crate::harness::server::{Server, Side};
use crate::harness::widgets::Widgets;
use crate::support;

pub const CHECKS: &[Check] = &[
    Check {
        name: "v1beta1",
        claim: "A v1beta1 CRD with Webhook conversion and an old schema, or none, is accepted only \
                after the repair, and objects keep unknown fields at every depth",
        minors: &[15, 21],
        needs: Needs::AnyServer,
        run: v1beta1,
    },
    Check {
        name: "prune",
        claim: "With `unknownFields: prune` they lose them",
        minors: &[15, 21],
        needs: Needs::AnyServer,
        run: prune,
    },
    Check {
        name: "obstacles",
        claim: "A schema that cannot be made structural gets a warning exactly when it is refused",
        minors: &[21],
        needs: Needs::AnyServer,
        run: obstacles,
    },
    Check {
        name: "v1-true",
        claim: "A v1 CRD that says `true` is accepted only after the repair, and objects keep \
                unknown fields",
        minors: &[16, 21, 30, 31, 34],
        needs: Needs::AnyServer,
        run: v1_true,
    },
    Check {
        name: "upgrade",
        claim: "A v1 CRD with Webhook conversion applies over one created as v1beta1 only after \
                the repair, client-side and server-side",
        minors: &[16, 21],
        needs: Needs::AnyServer,
        run: upgrade,
    },
];

const REFUSAL: &str = "must be None if spec.preserveUnknownFields is true";

/// A document of `schemas.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Schema {
    case: String,
    set: Map<String, Value>,
    object: Value,
    pruned: Option<Value>,
}

impl Schema {
    fn all() -> impl Iterator<Item = Self> {
        let documents = support::documents(include_str!("schemas.yaml")).into_iter();
        documents.map(|document| serde_json::from_value(document).unwrap())
    }

    fn crd(&self, check: &str) -> Widgets {
        let bare = Widgets::v1beta1(&format!("{}.{check}", self.case)).converted();
        let set = self.set.iter();
        set.fold(bare, |crd, (pointer, value)| {
            crd.with(pointer, value.clone())
        })
    }
}

fn v1beta1(server: &Server) {
    for schema in Schema::all() {
        let crd = schema.crd("keep");
        repair(server, &crd, REFUSAL, &[]);
        let stored = round_trip(server, &crd, &schema.object);
        assert_eq!(stored, schema.object, "{}", schema.case);
    }
}

fn prune(server: &Server) {
    for schema in Schema::all().filter(|schema| schema.pruned.is_some()) {
        let crd = schema.crd("prune");
        repair(server, &crd, REFUSAL, &["--unknown-fields=prune"]);
        let stored = round_trip(server, &crd, &schema.object);
        assert_eq!(Some(stored), schema.pruned, "{}", schema.case);
    }
}

fn obstacles(server: &Server) {
    let string = json!({"type": "string"});
    let int_or_string = json!([{"type": "integer"}, string]);
    let fields = [
        json!({"$ref": "#/definitions/other"}),
        json!({"type": "array", "items": [string, string]}),
        json!({"type": "object", "patternProperties": {"^a": string}}),
        json!({"oneOf": [string, {"type": "boolean"}]}),
        json!({"type": "string", "not": {"description": "never"}}),
        json!({"type": "string", "allOf": [{"nullable": false}]}),
        json!({"type": "string", "anyOf": int_or_string}),
        json!({"type": "string", "anyOf": [{"minLength": 1}, {"enum": [""]}]}),
        json!({"type": "object", "anyOf": [{"properties": {"a": {"minLength": 1}}}]}),
        json!({"type": "object", "properties": {"a": string}, "oneOf": [{"required": ["a"]}]}),
        json!({"type": "object", "properties": {"a": string}, "additionalProperties": false}),
        json!({"type": "object", "x-kubernetes-embedded-resource": true, "properties": {"metadata": {}}}),
        json!({"x-kubernetes-embedded-resource": true, "properties": {"metadata": {"properties": {"a": {}}}}}),
        json!({"x-kubernetes-int-or-string": true, "allOf": [{"anyOf": int_or_string}]}),
    ];
    let roots = [
        string.clone(),
        json!({"additionalProperties": string}),
        json!({"anyOf": [{"properties": {"a": {"minLength": 1}}}]}),
        json!({"properties": {"metadata": string}}),
        json!({"properties": {"kind": {"type": "integer"}}}),
    ];
    let schemas = fields.map(|field| json!({"properties": {"spec": field}}));
    let mut disagreements = Vec::new();
    for (index, schema) in schemas.into_iter().chain(roots).enumerate() {
        let crd = Widgets::v1beta1(&format!("obstacle{index}")).converted();
        let crd = crd.with("/spec/validation/openAPIV3Schema", schema.clone());
        let mended = Mended::targeting(server.version, &[], &crd.yaml());
        let outcome = server.apply(Side::Client, &mended.text);
        if outcome.is_err() != mended.reports("preserve-unknown-fields", "warning") {
            disagreements.push(format!("{schema}: {outcome:?}"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

fn v1_true(server: &Server) {
    let parts = json!({"type": "array", "items": {"type": "object"}});
    let spec = json!({"type": "object", "properties": {"parts": parts}});
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    let crd = Widgets::v1("says-true")
        .with("/spec/preserveUnknownFields", true)
        .with("/spec/versions/0/schema/openAPIV3Schema", schema);
    repair(
        server,
        &crd,
        "spec.preserveUnknownFields: Invalid value: true",
        &[],
    );

    let object = json!({"extra": 1, "spec": {"extra": 2, "parts": [{"extra": 3}]}});
    assert_eq!(round_trip(server, &crd, &object), object);
}

fn upgrade(server: &Server) {
    for (side, case) in [
        (Side::Client, "upgrade-client"),
        (Side::Server, "upgrade-server"),
    ] {
        let old = Widgets::v1beta1(case);
        server.apply(side, &old.yaml()).unwrap();
        server.established(&old.0).unwrap();

        let new = Widgets::v1(case).converted();
        refused(server.apply(side, &new.yaml()), REFUSAL).unwrap();
        server
            .apply(side, &mend(server.version, &[], &new.yaml()))
            .unwrap();
        let stored = server.api.get(&api::path(&new.0)).unwrap();
        assert_eq!(stored["spec"]["conversion"]["strategy"], "Webhook");
    }
}

/// Shows that `crd` is refused for `reason`, then installs its repair.
fn repair(server: &Server, crd: &Widgets, reason: &str, flags: &[&str]) {
    refused(server.api.create(&crd.0), reason).unwrap();
    let repaired = mend(server.version, flags, &crd.yaml());
    if let Err(said) = server.apply(Side::Client, &repaired) {
        panic!("{said}\n{repaired}");
    }
    server.established(&crd.0).unwrap();
}

/// What the server keeps of `fields`. The storage version needs no conversion webhook.
fn round_trip(server: &Server, crd: &Widgets, fields: &Value) -> Value {
    let mut versions = crd.0["spec"]["versions"].as_array().unwrap().iter();
    let storage = versions.find(|version| version["storage"] == true).unwrap();
    let widget = crd.widget(storage["name"].as_str().unwrap(), fields.clone());
    eventually(|| server.api.create(&widget));

    let mut stored = server.api.get(&api::path(&widget)).unwrap();
    let envelope = ["apiVersion", "kind", "metadata"];
    let kept = stored.as_object_mut().unwrap();
    kept.retain(|key, _| !envelope.contains(&key.as_str()));
    stored
}
