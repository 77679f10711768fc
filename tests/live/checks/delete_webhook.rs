//! A validator that needs the old object meets a server that does not send it.

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::admission::Guarded;
use crate::harness::api;
use crate::harness::mend::{first, mend, yaml};
use crate::harness::outcome::{Outcome, eventually, refused};
use crate::harness::server::{Server, Side};
use crate::harness::webhook::Webhook;

pub const CHECKS: &[Check] = &[
    Check {
        name: "no-old-object",
        claim: "A validator like controller-runtime's blocks every delete until the repair, and \
                still checks creates after it",
        minors: &[9],
        needs: Needs::AnyServer,
        run: no_old_object,
    },
    Check {
        name: "old-object",
        claim: "The same validator gets the old object, and its manifest is left alone",
        minors: &[15],
        needs: Needs::AnyServer,
        run: old_object,
    },
];

const NO_CONTENT: &str = "there is no content to decode";
const OBJECTION: &str = "the validator objects";

fn no_old_object(server: &Server) {
    let spellings: [(&str, &[&[&str]]); 3] = [
        ("listed", &[&["CREATE", "UPDATE", "DELETE"]]),
        ("wildcard", &[&["*"]]),
        ("own-rule", &[&["DELETE"], &["CREATE"]]),
    ];
    let webhook = Webhook::start(&server.identity, validate);
    for (case, rules) in spellings {
        let guarded = Guarded::new(server, case);
        let manifest = manifest(server, &guarded, rules);
        let delete = || create_and_delete(server, &guarded, &json!({}));

        install(server, &webhook, &manifest);
        eventually(|| refused(delete(), NO_CONTENT));

        install(server, &webhook, &mend(server.version, &[], &manifest));
        eventually(delete);
        refused(guarded.create(&json!({"refuse": "CREATE"})), OBJECTION).unwrap();
    }
}

fn old_object(server: &Server) {
    let webhook = Webhook::start(&server.identity, validate);
    let guarded = Guarded::new(server, "old-object");
    let manifest = manifest(server, &guarded, &[&["CREATE", "UPDATE", "DELETE"]]);
    assert_eq!(mend(server.version, &[], &manifest), manifest);

    install(server, &webhook, &manifest);
    let protected = json!({"refuse": "DELETE"});
    eventually(|| refused(create_and_delete(server, &guarded, &protected), OBJECTION));
    create_and_delete(server, &guarded, &json!({})).unwrap();
}

/// Like controller-runtime, it decodes the object before judging it. It refuses the operation
/// that the object names.
fn validate(request: &Value) -> Value {
    let operation = &request["operation"];
    let object = &request[if operation == "DELETE" {
        "oldObject"
    } else {
        "object"
    }];
    let refuse = |message| json!({"allowed": false, "status": {"code": 400, "message": message}});
    if object.is_null() {
        refuse(NO_CONTENT)
    } else if object["data"]["refuse"] == *operation {
        refuse(OBJECTION)
    } else {
        json!({"allowed": true})
    }
}

fn manifest(server: &Server, guarded: &Guarded, rules: &[&[&str]]) -> String {
    let client_config = json!({
        "service": {"namespace": "system", "name": "webhook", "path": "/validate--v1-configmap"},
        "caBundle": server.identity.ca_bundle(),
    });
    yaml([&guarded.configuration(&client_config, rules)])
}

fn install(server: &Server, webhook: &Webhook, manifest: &str) {
    let mut configuration = first(manifest);
    webhook.stand_in(&mut configuration["webhooks"][0]["clientConfig"]);
    server.apply(Side::Client, &yaml([&configuration])).unwrap();
}

fn create_and_delete(server: &Server, guarded: &Guarded, data: &Value) -> Outcome<Value> {
    server.api.delete(&api::path(&guarded.create(data)?))
}
