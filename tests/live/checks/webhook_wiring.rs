//! The one wiring fault that a server notices at once.

use super::{Check, Needs};
use crate::harness::mend::Mended;
use crate::harness::outcome::refused;
use crate::harness::server::Server;
use crate::harness::widgets::Widgets;

pub const CHECKS: &[Check] = &[Check {
    name: "review-versions",
    claim: "v1 Webhook conversion is refused without `conversionReviewVersions`, and reported \
            only then",
    minors: &[16, 34],
    needs: Needs::AnyServer,
    run: review_versions,
}];

fn review_versions(server: &Server) {
    let is_reported = |crd: &Widgets| {
        let findings = Mended::targeting(server.version, &[], &crd.yaml()).findings;
        findings
            .iter()
            .any(|finding| finding.rule == "webhook-wiring")
    };
    let whole = Widgets::v1("review-versions").converted();
    let mut lacking = whole.clone();
    let webhook = lacking.0["spec"]["conversion"]["webhook"].as_object_mut();
    webhook.unwrap().remove("conversionReviewVersions");

    refused(
        server.api.create(&lacking.0),
        "conversionReviewVersions: Required value",
    )
    .unwrap();
    assert!(is_reported(&lacking));
    server.api.create(&whole.0).unwrap();
    assert!(!is_reported(&whole));
}
