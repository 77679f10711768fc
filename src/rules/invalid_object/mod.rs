//! The `invalid-object` rule: gives the API server's verdict on each object, without a server.
//!
//! [`validation`] says what a server of the target's version would refuse. This rule decides how
//! much that matters ([`doubt`]), repairs what has only one meaning ([`repairs`]), and words the
//! findings ([`defects`]).
//!
//! The checks run twice. The first run is for the repairs alone, so that the other rules read
//! `runAsUser: 1000` where the manifest had `"1000"`. The second judges the repaired objects.

mod api_version;
mod custom_resources;
mod defects;
mod doubt;
mod error_patterns;
mod placeholder;
mod repairs;

use std::collections::HashSet;

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use super::selector::other_selector_in_cluster;
use crate::finding::{Severity, codes};
use crate::k8s::{Crd, Environment, Kind, KubernetesVersion, NEWEST, Object};
use crate::validation::{self, openapi, openapi::CrdSchemas};
use crate::yaml::Path;
use crate::yaml::Step;
use defects::Judged;

pub const RULE: Rule = Rule {
    name: "invalid-object",
    summary: "Reports an object that the API server will refuse, and repairs a mistake that has one meaning",
    page: include_str!("../../../docs/rules/invalid-object.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Migrate, Check::Untyped(api_version::check)),
        (Stage::Correct, Check::Object(check_fields)),
        (Stage::Correct, Check::Environment(correct_used_schemas)),
        (Stage::Correct, Check::Environment(custom_resources::check)),
        (Stage::AfterRepair, Check::ObjectAgain(check_fields)),
        (Stage::AfterRepair, Check::Object(check_schemas)),
        (
            Stage::AfterRepair,
            Check::Environment(custom_resources::check),
        ),
        (Stage::Validate, Check::Object(selector_differs)),
        (Stage::Validate, Check::Input(version_too_new)),
    ],
    error_patterns: error_patterns::ALL,
};

codes!("invalid-object":
    DUPLICATE_KEY = "duplicate-key",
    INVALID_VALUE = "invalid-value",
    MISSING_API_VERSION = "missing-api-version",
    MISSING_FIELD = "missing-field",
    PLACEHOLDER = "placeholder",
    SELECTOR_DIFFERS = "selector-differs",
    SELECTOR_HAS_VERSION = "selector-has-version",
    SERVER_SIDE_APPLY_FAILS = "server-side-apply-fails",
    UNKNOWN_FIELD = "unknown-field",
    VERSION_NOT_SERVED = "version-not-served",
    VERSION_PAST_TABLE = "version-past-table",
    WRONG_TYPE = "wrong-type",
);

/// The cluster's version, unless it is unknown or older than any that the rule knows.
fn target(cx: &Context) -> Option<KubernetesVersion> {
    let oldest = *openapi::known_versions().start();
    cx.cluster.version.filter(|it| *it >= oldest)
}

/// The last version whose fields are known, if the cluster is newer.
fn table_end(version: KubernetesVersion) -> Option<KubernetesVersion> {
    Some(*openapi::known_versions().end()).filter(|it| *it < version)
}

fn check_fields<'a>(cx: &Context<'a>, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    check_builtin(cx, object, CrdSchemas::Skip)
}

/// A CRD's schemas are most of an install. No other rule needs their repairs, so they are read once.
fn check_schemas<'a>(cx: &Context<'a>, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    if !object.is(Kind::CustomResourceDefinition) {
        return Vec::new();
    }
    let mut defects = check_builtin(cx, object, CrdSchemas::Decode);
    defects.retain(|it| {
        it.field
            .steps()
            .contains(&Step::Key("openAPIV3Schema".into()))
    });
    defects
}

/// A schema that judges a custom resource is corrected first, or a second run would judge otherwise.
fn correct_used_schemas<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let kinds: HashSet<_> = environment
        .objects()
        .map(|it| Some(&*it.gvk.kind))
        .collect();
    let crds = environment.own_objects().filter_map(Crd::new);
    let used = crds.filter(|it| kinds.contains(&it.spec.get("names").get("kind").as_str()));
    used.flat_map(|crd| check_schemas(cx, crd.object)).collect()
}

fn check_builtin<'a>(
    cx: &Context<'a>,
    object: &'a Object<'a>,
    schemas: CrdSchemas,
) -> Vec<Defect<'a>> {
    // `removed-api` reports an object whose API version is not served.
    let version = target(cx).filter(|_| cx.cluster.unserved(&object.gvk).is_none());
    let judged = version.and_then(|version| {
        let mut report = openapi::decode(object, version, schemas)?;
        report.errors.extend(validation::validate(object, version));
        Some(Judged::builtin(cx, object, version).defects(report))
    });
    judged.unwrap_or_default()
}

/// Only a warning, since the deployer may be set to replace the workload.
fn selector_differs<'a>(cx: &Context<'a>, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let defect = other_selector_in_cluster(cx, object).map(|stored| {
        let problem = "The workload has another selector in the cluster.";
        Defect::new(code::SELECTOR_DIFFERS, problem)
            .at(object, Path::of("spec.selector"))
            .detail(format!("That selector is `{stored}`."))
            .consequence("An apply that changes a selector fails with \"field is immutable\".")
            .help("Use the cluster's selector, or delete the workload first.")
    });
    Vec::from_iter(defect)
}

fn version_too_new<'a>(cx: &Context<'a>, _: &[Environment<'a>]) -> Vec<Defect<'a>> {
    let note = target(cx).and_then(|version| {
        // After `NEWEST`, the engine has a note of its own.
        let last = table_end(version).filter(|_| version <= NEWEST)?;
        let problem = format!(
            "krm-mend knows the fields of Kubernetes up to {last}, so objects for {version} were \
             judged as {last} would judge them."
        );
        Some(Defect::new(code::VERSION_PAST_TABLE, problem).severity(Severity::Info))
    });
    Vec::from_iter(note)
}
