//! Client-side apply keeps a copy of the object in an annotation, and annotations have a limit.

use serde_json::json;

use super::{Check, Needs};
use crate::harness::api;
use crate::harness::mend::{Mended, first, mend};
use crate::harness::outcome::refused;
use crate::harness::server::{Server, Side};
use crate::harness::widgets::Widgets;

pub const CHECKS: &[Check] = &[
    Check {
        name: "boundary",
        claim: "The warning starts at the very byte at which `kubectl apply` is refused",
        minors: &[15, 21, 30, 31, 34],
        needs: Needs::AnyServer,
        run: boundary,
    },
    Check {
        name: "server-side",
        claim: "With `deployer: argocd` a CRD past the limit asks for server-side apply, and is \
                accepted that way",
        minors: &[21, 34],
        needs: Needs::AnyServer,
        run: server_side,
    },
];

const LIMIT: usize = 262_144;
/// Releases differ in the rest of the message.
const REFUSAL: &str = "metadata.annotations: Too long";

/// Adds something that kubectl does not copy as it was written.
type Variation = fn(Widgets) -> Widgets;

const VARIATIONS: [(&str, Variation); 4] = [
    ("plain", |crd| crd),
    ("escapes", |crd| {
        let text = "<a href=\"x\">b & c</a> \\ é 語 🦀 \u{2028} \t\n";
        crd.with_schema("title", text)
    }),
    ("annotations", |crd| {
        let annotations = json!({"example.com/note": "<é> & \"more\"", "empty": ""});
        crd.with("/metadata/annotations", annotations)
    }),
    ("generated", |crd| {
        let size = json!({"type": "number", "minimum": 1.0, "maximum": 1e6, "multipleOf": 0.5});
        crd.with_schema("properties/size", size)
            .with("/metadata/creationTimestamp", ())
            .with("/metadata/namespace", "system")
            .with("/status/acceptedNames", json!({"kind": "", "plural": ""}))
            .with("/status/conditions", json!([]))
            .with("/status/storedVersions", json!([]))
    }),
];

/// The server's own count for a small CRD says how much padding fits.
fn boundary(server: &Server) {
    for (case, vary) in VARIATIONS {
        // Names are part of the size, so the three stages have names of one length.
        let padded = |stage: &str, padding| {
            let crd = vary(Widgets::on(server.version, &format!("{stage}.{case}.size")));
            crd.with_schema("description", "x".repeat(padding))
        };
        let warns = |crd: &Widgets| {
            Mended::targeting(server.version, &[], &crd.yaml()).reports("crd-size", "warning")
        };
        let room = 1 + LIMIT - applied_size(server, &padded("tiny", 1));

        let full = padded("full", room);
        assert_eq!(applied_size(server, &full), LIMIT, "{case}");
        assert!(!warns(&full), "{case}: a warning at the limit");

        let over = padded("over", room + 1);
        refused(server.apply(Side::Client, &over.yaml()), REFUSAL).unwrap();
        assert!(warns(&over), "{case}: no warning one byte past the limit");
    }
}

fn server_side(server: &Server) {
    let crd = Widgets::v1("server-side.size").with_schema("description", "x".repeat(LIMIT));
    refused(server.apply(Side::Client, &crd.yaml()), REFUSAL).unwrap();

    let repaired = mend(server.version, &["--deployer=argocd"], &crd.yaml());
    let annotations = &first(&repaired)["metadata"]["annotations"];
    assert_eq!(
        annotations["argocd.argoproj.io/sync-options"],
        "ServerSideApply=true"
    );
    server.apply(Side::Server, &repaired).unwrap();
    server.established(&crd.0).unwrap();
}

/// Applies `crd` and measures its annotations, keys and values, as the server does.
fn applied_size(server: &Server, crd: &Widgets) -> usize {
    server.apply(Side::Client, &crd.yaml()).unwrap();
    let stored = server.api.get(&api::path(&crd.0)).unwrap();
    let annotations = stored["metadata"]["annotations"]
        .as_object()
        .unwrap()
        .iter();
    annotations
        .map(|(key, value)| key.len() + value.as_str().unwrap().len())
        .sum()
}
