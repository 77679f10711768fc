//! Placeholders in `caBundle`, and the real authorities that replace them.

use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::admission::Guarded;
use crate::harness::api;
use crate::harness::mend::{first, mend, yaml};
use crate::harness::objects::object;
use crate::harness::outcome::{Outcome, eventually, refused};
use crate::harness::pki::Identity;
use crate::harness::server::{Server, Side, Version};
use crate::harness::webhook::Webhook;
use crate::harness::widgets::Widgets;

pub const CHECKS: &[Check] = &[
    Check {
        name: "newline",
        claim: "A CRD with `Cg==` is Established only after the repair, which removes it or, \
                beside the webhook's Service, writes our placeholder",
        minors: &[31, 34],
        needs: Needs::AnyServer,
        run: newline,
    },
    Check {
        name: "placeholder",
        claim: "A CRD is Established with what `caBundlePolicy: placeholder` writes",
        minors: &[15, 16, 21, 22, 30, 31, 34],
        needs: Needs::AnyServer,
        run: placeholder,
    },
    Check {
        name: "injected-client-side",
        claim: "An injected CA survives a second client-side apply only after the repair",
        minors: &[15, 21, 30, 31, 34],
        needs: Needs::AnyServer,
        run: |server| injected(server, Side::Client, "injected-client"),
    },
    Check {
        name: "injected-server-side",
        claim: "The same with server-side apply",
        minors: &[21, 30, 31, 34],
        needs: Needs::AnyServer,
        run: |server| injected(server, Side::Server, "injected-server"),
    },
    Check {
        name: "certificate",
        claim: "An object converts through a webhook only once `caCertificate` is written",
        minors: &[15, 21, 30, 31, 34],
        needs: Needs::AnyServer,
        run: certificate,
    },
    Check {
        name: "admission",
        claim: "An admission webhook with `Cg==` can be called only after the repair",
        minors: &[15, 21, 30, 31, 34],
        needs: Needs::AnyServer,
        run: admission,
    },
];

/// A newline in base64, which kubebuilder once scaffolded.
const NEWLINE: &str = "Cg==";
const NOT_PEM: &str = "unable to parse bytes as PEM block";
const UNTRUSTED: &str = "certificate signed by unknown authority";

fn newline(server: &Server) {
    let mut service = object("v1", "Service", Some("system"), "webhook");
    service["spec"] = json!({"ports": [{"port": 443}]});
    for (case, beside) in [("newline-alone", None), ("newline-service", Some(&service))] {
        let crd = Widgets::v1(case).converted().with_ca_bundle(NEWLINE);
        server.apply(Side::Client, &crd.yaml()).unwrap();
        refused(server.established(&crd.0), "InvalidCABundle").unwrap();

        // The Service is never created, so that the server has nothing to dial.
        let bundle = yaml([&crd.0].into_iter().chain(beside));
        let repaired = Widgets(first(&mend(server.version, &[], &bundle)));
        assert_eq!(repaired.ca_bundle().is_some(), beside.is_some(), "{case}");
        server.apply(Side::Client, &repaired.yaml()).unwrap();
        eventually(|| server.established(&crd.0));
    }
}

fn placeholder(server: &Server) {
    let crd = Widgets::on(server.version, "placeholder").converted();
    let repaired = mend(
        server.version,
        &["--ca-bundle-policy=placeholder"],
        &crd.yaml(),
    );
    server.apply(Side::Client, &repaired).unwrap();
    server.established(&crd.0).unwrap();
    assert!(stored_ca_bundle(server, &crd).is_some());
}

fn injected(server: &Server, side: Side, case: &str) {
    let crd = |stage| {
        let annotations = json!({"cert-manager.io/inject-ca-from": "system/serving"});
        Widgets::on(server.version, &format!("{stage}.{case}"))
            .converted()
            .with("/metadata/annotations", annotations)
            .with_ca_bundle(NEWLINE)
    };
    let authority = server.identity.ca_bundle();
    let after_second_apply = |crd: &Widgets, manifest: &str| -> Outcome<_> {
        server.apply(side, manifest).unwrap();
        let injection =
            Widgets(json!({"apiVersion": crd.0["apiVersion"]})).with_ca_bundle(&authority);
        server.api.patch(&api::path(&crd.0), &injection.0).unwrap();
        eventually(|| server.established(&crd.0));
        server.apply(side, manifest)?;
        Ok(stored_ca_bundle(server, crd))
    };

    let before = crd("before");
    let outcome = after_second_apply(&before, &before.yaml());
    if server.version < Version(31) {
        assert_eq!(outcome, Ok(Some(NEWLINE.to_owned())));
    } else {
        refused(outcome, NOT_PEM).unwrap();
    }

    let after = crd("after");
    let repaired = mend(server.version, &[], &after.yaml());
    assert_eq!(after_second_apply(&after, &repaired), Ok(Some(authority)));
}

fn certificate(server: &Server) {
    let identity = Identity::generate();
    let webhook = Webhook::start(&identity, convert);
    let crd = Widgets::on(server.version, "certificate").converted();
    let install = |mut manifest: Value| {
        webhook.stand_in(manifest.pointer_mut(crd.client_config()).unwrap());
        server.apply(Side::Client, &yaml([&manifest])).unwrap();
        server.established(&manifest).unwrap();
    };
    let read_as_v2 = || server.api.get(&api::path(&crd.widget("v2", json!({}))));

    install(crd.0.clone());
    eventually(|| server.api.create(&crd.widget("v1", json!({"metres": 3}))));
    eventually(|| refused(read_as_v2(), UNTRUSTED));

    let flag = format!("--ca-certificate={}", identity.authority.pem());
    install(first(&mend(server.version, &[&flag], &crd.yaml())));
    assert_eq!(eventually(read_as_v2)["length"], 3);
}

/// `metres` in v1 is `length` in v2.
fn convert(request: &Value) -> Value {
    let desired = request["desiredAPIVersion"].as_str().unwrap();
    let (from, to) = if desired.ends_with("/v2") {
        ("metres", "length")
    } else {
        ("length", "metres")
    };
    let mut objects = request["objects"].as_array().unwrap().clone();
    for object in &mut objects {
        object["apiVersion"] = json!(desired);
        if let Some(value) = object.as_object_mut().unwrap().remove(from) {
            object[to] = value;
        }
    }
    json!({"convertedObjects": objects, "result": {"status": "Success"}})
}

/// The webhook's certificate is one that the server's own trust store accepts, as a public one
/// is. Any `caBundle` hides that store.
fn admission(server: &Server) {
    let webhook = Webhook::start(&server.identity, |_| json!({"allowed": true}));
    let guarded = Guarded::new(server, "admission");
    let client_config = json!({"url": webhook.url(), "caBundle": NEWLINE});
    let manifest = yaml([&guarded.configuration(&client_config, &[&["CREATE"]])]);

    server.apply(Side::Client, &manifest).unwrap();
    let reason = if server.version <= Version(21) {
        UNTRUSTED
    } else {
        NOT_PEM
    };
    eventually(|| refused(guarded.create(&json!({})), reason));

    server
        .apply(Side::Client, &mend(server.version, &[], &manifest))
        .unwrap();
    eventually(|| guarded.create(&json!({})));
}

fn stored_ca_bundle(server: &Server, crd: &Widgets) -> Option<String> {
    let stored = Widgets(server.api.get(&api::path(&crd.0)).unwrap());
    stored.ca_bundle().map(str::to_owned)
}
