//! Makes `preserveUnknownFields` false where the server demands it, without losing users' data.

use std::collections::HashSet;

use super::defect::{Defect, Repair};
use super::error_pattern::{ErrorPattern, KnownError};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Code, Severity, Verb, codes};
use crate::k8s::{Crd, CrdVersion, Environment, Kind, Object, olm_conversions};
use crate::schema::{self, Loss, SchemaViolation};
use crate::settings::PreserveUnknownFieldsPolicy as Policy;
use crate::settings::{Deployer, UnknownFields};
use crate::yaml::{Edit, Node, Path};

pub const RULE: Rule = Rule {
    name: "preserve-unknown-fields",
    summary: "Sets `preserveUnknownFields: false` where conversion is Webhook, and keeps the data",
    page: include_str!("../../docs/rules/preserve-unknown-fields.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Repair, Check::Object(repair)),
        (Stage::Repair, Check::Environment(converted_by_olm)),
        (Stage::Validate, Check::Object(check_schema)),
    ],
    error_patterns: &[
        ErrorPattern {
            phrase: "must be None if spec.preserveUnknownFields is true",
            read: |_| preserves().into(),
        },
        ErrorPattern {
            phrase: "spec.preserveUnknownFields: Invalid value: true",
            read: |_| preserves().into(),
        },
        ErrorPattern {
            phrase: "must be empty to be structural",
            read: |_| not_structural().into(),
        },
        ErrorPattern {
            phrase: "must not be empty for specified",
            read: |_| not_structural().into(),
        },
        ErrorPattern {
            phrase: "must not be empty at the root",
            read: |_| not_structural().into(),
        },
    ],
};

codes!("preserve-unknown-fields":
    CONVERSION_NEEDS_FALSE = "conversion-needs-false",
    FALSE_DRIFTS = "false-drifts",
    FALSE_LEFT_OUT = "false-left-out",
    FIELD_UNWANTED = "field-unwanted",
    SCHEMA_REFUSED = "schema-refused",
    TRUE_IN_V1 = "true-in-v1",
    UPGRADE_NEEDS_FALSE = "upgrade-needs-false",
);

const FIELD: &str = "spec.preserveUnknownFields";
const STRATEGY: &str = "spec.conversion.strategy";
const REFUSAL: &str = "\"must be None if spec.preserveUnknownFields is true\"";
const DRIFT: &str = "Argo CD 3 shows an explicit false as OutOfSync forever; set \
                     `preserveUnknownFieldsPolicy: explicit` to have it all the same.";

fn repair<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let Some(crd) = Crd::new(object) else {
        return Vec::new();
    };
    let field = crd.spec.get("preserveUnknownFields");
    match crd.version {
        _ if !field.is_unset() && field.as_bool().is_none() => Vec::new(),
        CrdVersion::V1beta1 => v1beta1(cx, &crd, field).into_iter().collect(),
        CrdVersion::V1 => v1(cx, &crd, field),
    }
}

fn v1beta1<'a>(cx: &Context, crd: &Crd<'a>, field: Node) -> Option<Defect<'a>> {
    crd.conversion_webhook()
        .filter(|_| field.as_bool() != Some(false))?;
    let problem = format!("With Webhook conversion the server refuses this CRD: {REFUSAL}.");
    // The field and the refusal both came with 1.15.
    let defect = defect(crd, code::CONVERSION_NEEDS_FALSE, &problem)
        .severity(Severity::error_if(!cx.cluster.is_before(15)));
    Some(start_pruning(
        cx,
        crd,
        defect,
        write_false_beside_conversion(),
    ))
}

/// OLM adds the conversion when it installs the operator, so the CRD itself does not show it.
fn converted_by_olm<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let csvs = environment.all(Kind::ClusterServiceVersion);
    let converted: HashSet<_> = csvs.flat_map(olm_conversions).collect();
    let crds = environment
        .own_objects()
        .filter_map(Crd::new)
        .filter(|crd| {
            let field = crd.spec.get("preserveUnknownFields");
            crd.version == CrdVersion::V1beta1
                && converted.contains(crd.object.name)
                && crd.conversion_webhook().is_none()
                && (field.is_unset() || field.as_bool() == Some(true))
        });
    let problem = "A ClusterServiceVersion has OLM add Webhook conversion to this CRD, and OLM \
                   fails the install unless the field is false.";
    let defects = crds.map(|crd| {
        let defect = defect(&crd, code::CONVERSION_NEEDS_FALSE, problem).severity(Severity::Error);
        start_pruning(cx, &crd, defect, write_false())
    });
    defects.collect()
}

fn v1<'a>(cx: &Context, crd: &Crd<'a>, field: Node) -> Vec<Defect<'a>> {
    let policy = cx.settings.preserve_unknown_fields_policy;
    let avoids_drift = policy == Policy::Auto && cx.settings.deployer == Some(Deployer::ArgoCd);
    let omits = policy == Policy::Omit || avoids_drift;
    let has_webhook = crd.conversion_webhook().is_some();
    let repair = |code, problem: &str, repair| defect(crd, code, problem).repair(repair);
    let spell_out = |cause, edit| repair(code::UPGRADE_NEEDS_FALSE, &upgrade(cause), edit);

    let repair = match field.as_bool() {
        Some(true) => {
            let problem = "The server refuses to create a v1 CRD where this is true.";
            let defect = defect(crd, code::TRUE_IN_V1, problem).severity(Severity::Error);
            Some(start_pruning(
                cx,
                crd,
                defect,
                if omits { remove() } else { write_false() },
            ))
        }
        _ if avoids_drift && field.exists() => Some(repair(code::FALSE_DRIFTS, DRIFT, remove())),
        _ if omits && field.exists() => Some(repair(
            code::FIELD_UNWANTED,
            "`preserveUnknownFieldsPolicy: omit` asks for v1 CRDs without the field.",
            remove(),
        )),
        None if has_webhook && !omits => Some(spell_out(
            "Webhook conversion",
            write_false_beside_conversion(),
        )),
        None if policy == Policy::Explicit && schema::has_defaults(crd) => {
            Some(spell_out("defaults in the schema", write_false()))
        }
        _ => None,
    };
    let note = (has_webhook && avoids_drift).then(|| {
        let problem = format!("{} It is left out: {DRIFT}", upgrade("Webhook conversion"));
        defect(crd, code::FALSE_LEFT_OUT, &problem).severity(Severity::Info)
    });
    repair.into_iter().chain(note).collect()
}

fn upgrade(cause: &str) -> String {
    format!(
        "With {cause}, an upgrade over a CRD first created as v1beta1 fails unless the field is \
         false. Such an upgrade starts pruning fields that are not in the schema."
    )
}

fn defect<'a>(crd: &Crd<'a>, code: Code, problem: &str) -> Defect<'a> {
    Defect::new(code, problem).at(crd.object, Path::of(FIELD))
}

fn write_false<'a>() -> Repair<'a> {
    Repair::new(
        Verb::Set,
        "the field to false",
        [Edit::set(Path::of(FIELD), false)],
    )
}

fn write_false_beside_conversion<'a>() -> Repair<'a> {
    Repair {
        in_same_patch_as: Some(Path::of(STRATEGY)),
        ..write_false()
    }
}

fn remove<'a>() -> Repair<'a> {
    Repair::new(Verb::Remove, "the field", [Edit::remove(Path::of(FIELD))])
}

/// Going from true to false turns on pruning and demands a structural schema. The schema's edits
/// join the field's in one repair, so that neither is ever made without the other.
fn start_pruning<'a>(
    cx: &Context,
    crd: &Crd<'a>,
    defect: Defect<'a>,
    mut repair: Repair<'a>,
) -> Defect<'a> {
    let keep = cx.settings.unknown_fields == UnknownFields::Keep;
    let schema = schema::repair(crd, cx.settings.unknown_fields, Loss::MetadataValidation);
    repair
        .action
        .steps
        .extend(schema.fix_steps.into_iter().map(str::to_owned));
    repair.edits.extend(schema.edits);
    let loss =
        "As `unknownFields: prune` asks, the server will drop fields that are not in the schema.";
    defect.repair(repair).caveat((!keep).then_some(loss))
}

/// Only a CRD that prunes must have a structural schema.
fn check_schema<'a>(_: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let violations = Crd::new(object)
        .filter(Crd::prunes)
        .map(|crd| schema::violations(&crd));
    let defects =
        violations
            .into_iter()
            .flatten()
            .map(|SchemaViolation { path, clause, .. }| {
                Defect::new(
                    code::SCHEMA_REFUSED,
                    format!("The server refuses this schema: {clause}."),
                )
                .at(object, path)
                .help("Correct it in the CRD's source, or with a patch.")
            });
    defects.collect()
}

fn preserves() -> KnownError {
    let cause = "A CRD preserves unknown fields where the server does not allow it.";
    let codes = &[
        code::CONVERSION_NEEDS_FALSE,
        code::TRUE_IN_V1,
        code::UPGRADE_NEEDS_FALSE,
        code::FALSE_LEFT_OUT,
    ];
    KnownError::new(cause, codes).fallback_setting("preserveUnknownFieldsPolicy", "explicit")
}

fn not_structural() -> KnownError {
    KnownError::new(
        "A CRD that prunes has a schema that is not structural.",
        &[code::SCHEMA_REFUSED],
    )
    .by_hand("Correct the path that the error names, in the CRD's source or with a patch.")
}
