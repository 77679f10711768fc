//! The `preserve-unknown-fields` rule: sets a CRD's `spec.preserveUnknownFields` to false where the
//! API server requires that, without losing users' data.
//!
//! Webhook conversion needs the field to be false, but v1beta1 defaults it to true, and so does a
//! v1 CRD that is applied over one first created as v1beta1. Going from true to false makes the API
//! server prune the fields of custom resources that the schema does not list. So the same repair
//! adds `x-kubernetes-preserve-unknown-fields: true` to the schema.

use std::collections::HashSet;

use super::defect::{Defect, Repair};
use super::error_pattern::{ErrorPattern, KnownError};
use super::rule::{Check, Context, Rule, Stage};
use crate::cluster::live::Stored;
use crate::finding::{Code, Severity, Verb, codes};
use crate::k8s::{Crd, CrdVersion, Environment, Kind, Object, olm_conversions};
use crate::schema::{self, Loss, SchemaViolation};
use crate::settings::{Deployer, PreserveUnknownFieldsPolicy as Policy, Settings, UnknownFields};
use crate::yaml::{Edit, Path};

pub const RULE: Rule = Rule {
    name: "preserve-unknown-fields",
    summary: "Sets `preserveUnknownFields: false` where conversion is Webhook, and keeps the data",
    page: include_str!("../../docs/rules/preserve-unknown-fields.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Repair, Check::Object(check_field)),
        (Stage::Repair, Check::Environment(converted_by_olm)),
        (Stage::Validate, Check::Object(check_schema)),
    ],
    error_patterns: &[
        ErrorPattern {
            phrase: "must be None if spec.preserveUnknownFields is true",
            read: |_| must_be_false().into(),
        },
        ErrorPattern {
            phrase: "spec.preserveUnknownFields: Invalid value: true",
            read: |_| must_be_false().into(),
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
    PRUNING_STARTS = "pruning-starts",
    SCHEMA_REFUSED = "schema-refused",
    STORED_TRUE = "stored-true",
    TRUE_IN_V1 = "true-in-v1",
    UPGRADE_NEEDS_FALSE = "upgrade-needs-false",
);

const FIELD: &str = "spec.preserveUnknownFields";
const POLICY: &str = "preserveUnknownFieldsPolicy";
const DRIFT: &str = "Argo CD 3 shows `preserveUnknownFields: false` as OutOfSync forever.";

fn check_field<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let Some(crd) = Crd::new(object).filter(has_valid_field) else {
        return Vec::new();
    };
    if crd.version == CrdVersion::V1 {
        return match stored_value(cx, &crd) {
            Stored::Present(true) => Vec::from_iter(check_over_stored_true(cx, &crd)),
            stored => check_v1(cx, &crd, stored == Stored::Unknown),
        };
    }
    if crd.prunes() || crd.conversion_webhook().is_none() {
        return Vec::new();
    }
    let problem = "Webhook conversion needs `preserveUnknownFields: false`.";
    let refusal = "The apply fails with \"must be None if spec.preserveUnknownFields is true\".";
    let defect = defect(&crd, code::CONVERSION_NEEDS_FALSE, problem)
        .consequence(refusal)
        // Kubernetes 1.15 added both the field and this requirement.
        .severity(Severity::error_if(!cx.cluster.is_before(15)));
    vec![start_pruning(cx, &crd, defect, set_false_for_webhook(&crd))]
}

/// OLM adds Webhook conversion to the CRDs in a ClusterServiceVersion's `conversionCRDs` when it
/// installs the operator, so the CRD's own manifest does not show the conversion.
fn converted_by_olm<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let csvs = environment.all(Kind::ClusterServiceVersion);
    let converted: HashSet<_> = csvs.flat_map(olm_conversions).collect();
    let mut defects = Vec::new();
    for crd in environment.own_objects().filter_map(Crd::new) {
        let preserves =
            crd.version == CrdVersion::V1beta1 && has_valid_field(&crd) && !crd.prunes();
        if preserves && converted.contains(crd.object.name) && crd.conversion_webhook().is_none() {
            let problem =
                "OLM adds Webhook conversion, which needs `preserveUnknownFields: false`.";
            let defect = defect(&crd, code::CONVERSION_NEEDS_FALSE, problem)
                .consequence("OLM fails the install.")
                .severity(Severity::Error);
            defects.push(start_pruning(cx, &crd, defect, set_false(&crd)));
        }
    }
    defects
}

/// Whether the settings ask for v1 CRDs without the field.
pub fn omits_false(settings: &Settings) -> bool {
    match settings.preserve_unknown_fields_policy {
        Policy::Auto => settings.deployer == Some(Deployer::ArgoCd),
        Policy::Omit => true,
        Policy::Explicit => false,
    }
}

/// The field's value in the cluster's own copy of the CRD.
fn stored_value(cx: &Context, crd: &Crd) -> Stored<bool> {
    match cx.cluster.live().map(|it| it.get(&it.name_of(crd.object))) {
        Some(Stored::Present(stored)) => Stored::Present(stored.preserve_unknown_fields),
        Some(Stored::Absent) => Stored::Absent,
        _ if cx.is_live(crd.object) => Stored::Present(!crd.prunes()),
        _ => Stored::Unknown,
    }
}

/// Checks a v1 CRD that the cluster first got as v1beta1. The server keeps that true in an update,
/// unless the manifest says false, and refuses what needs false.
fn check_over_stored_true<'a>(cx: &Context, crd: &Crd<'a>) -> Option<Defect<'a>> {
    const STORED: &str =
        "The cluster has kept this CRD's `preserveUnknownFields: true` from v1beta1.";
    let (settings, field) = (cx.settings, crd.preserve_unknown_fields().as_bool());
    let needs_false = crd.conversion_webhook().is_some() || schema::has_defaults(crd);
    // No policy leaves out a false without which the CRD is refused.
    let omits = omits_false(settings) && !needs_false;
    let stored_true = |code| {
        let consequence = if needs_false {
            "The server refuses this update, since schema defaults and Webhook conversion need false."
        } else {
            "The CRD works, but an update with schema defaults or Webhook conversion will be refused."
        };
        let defect = defect(crd, code, STORED).consequence(consequence);
        defect.severity(Severity::error_if(needs_false))
    };
    Some(match field {
        Some(false) if omits => return check_v1(cx, crd, false).pop(),
        Some(false) => return pruning_starts(settings, crd),
        Some(true) => {
            let repair = if omits { remove() } else { set_false(crd) };
            start_pruning(cx, crd, stored_true(code::TRUE_IN_V1), repair)
        }
        None if needs_false || settings.preserve_unknown_fields_policy == Policy::Explicit => {
            let defect = stored_true(code::UPGRADE_NEEDS_FALSE);
            let mut defect = start_pruning(cx, crd, defect, set_false_for_webhook(crd));
            let caveat = "Keep the repaired schema: once the cluster has false, krm-mend does not \
                          repair it again, and the original prunes unknown fields.";
            defect.explanation.caveat.get_or_insert(caveat.to_owned());
            defect
        }
        None => {
            let explicit = settings.with_value(POLICY, "explicit");
            let help = format!("To write false and lose no data, add {explicit}.");
            stored_true(code::STORED_TRUE).help(help)
        }
    })
}

/// The manifest's own false ends a stored true, and the schema is the one that its authors wrote.
fn pruning_starts<'a>(settings: &Settings, crd: &Crd<'a>) -> Option<Defect<'a>> {
    let to_keep_all = schema::repair(crd, UnknownFields::Keep, Loss::Nothing);
    if settings.unknown_fields == UnknownFields::Prune || to_keep_all.edits.is_empty() {
        return None;
    }
    let problem =
        "The cluster has this CRD with `preserveUnknownFields: true`, so false starts pruning.";
    let prune = settings.with_value("unknownFields", "prune");
    let defect = defect(crd, code::PRUNING_STARTS, problem)
        .consequence("Custom resources lose the fields that are not in the schema.");
    Some(defect.help(format!("If they have no such field, add {prune}.")))
}

/// With `may_inherit`, it is not known whether the cluster has the CRD with a stored true.
fn check_v1<'a>(cx: &Context, crd: &Crd<'a>, may_inherit: bool) -> Vec<Defect<'a>> {
    let field = crd.preserve_unknown_fields();
    let policy = cx.settings.preserve_unknown_fields_policy;
    let omits = omits_false(cx.settings);
    let avoids_drift = omits && policy == Policy::Auto;
    let has_webhook = crd.conversion_webhook().is_some();
    let explicit = || cx.settings.with_value(POLICY, "explicit");
    let wants_false = policy == Policy::Explicit || (may_inherit && !omits);

    let mut defects = Vec::new();
    if field.as_bool() == Some(true) {
        let problem =
            "The API server refuses to create a v1 CRD with `preserveUnknownFields: true`.";
        let defect = defect(crd, code::TRUE_IN_V1, problem).severity(Severity::Error);
        let repair = if omits { remove() } else { set_false(crd) };
        defects.push(start_pruning(cx, crd, defect, repair));
    } else if field.exists() && avoids_drift {
        let help = format!("To keep the field, use {}.", explicit());
        let defect = defect(crd, code::FALSE_DRIFTS, DRIFT);
        defects.push(defect.help(help).repair(remove()));
    } else if field.exists() && omits {
        let omit = cx.settings.with_value(POLICY, "omit");
        let problem = format!("{omit} asks for v1 CRDs without `preserveUnknownFields`.");
        defects.push(defect(crd, code::FIELD_UNWANTED, &problem).repair(remove()));
    } else if field.is_unset() && has_webhook && wants_false {
        let defect = upgrade_defect(crd, code::UPGRADE_NEEDS_FALSE, "Webhook conversion");
        defects.push(defect.repair(set_false_for_webhook(crd)));
    } else if field.is_unset() && policy == Policy::Explicit && schema::has_defaults(crd) {
        let defect = upgrade_defect(crd, code::UPGRADE_NEEDS_FALSE, "schema defaults");
        defects.push(defect.repair(set_false(crd)));
    }
    if has_webhook && avoids_drift && may_inherit {
        let note = upgrade_defect(crd, code::FALSE_LEFT_OUT, "Webhook conversion")
            .detail(format!("The field is left out, because {DRIFT}"))
            .help(format!("For such a cluster, use {}.", explicit()));
        defects.push(note.severity(Severity::Info));
    }
    defects
}

/// A v1 CRD that omits the field inherits a stored true, with which `feature` is refused.
fn upgrade_defect<'a>(crd: &Crd<'a>, code: Code, feature: &str) -> Defect<'a> {
    let problem = format!(
        "Only on a cluster that first got this CRD as v1beta1: an update with {feature} needs \
         `preserveUnknownFields: false`, which starts pruning."
    );
    defect(crd, code, &problem)
}

fn defect<'a>(crd: &Crd<'a>, code: Code, problem: &str) -> Defect<'a> {
    Defect::new(code, problem).at(crd.object, Path::of(FIELD))
}

fn has_valid_field(crd: &Crd) -> bool {
    let field = crd.preserve_unknown_fields();
    field.is_unset() || field.as_bool().is_some()
}

fn remove<'a>() -> Repair<'a> {
    Repair::new(Verb::Remove, "the field", [Edit::remove(Path::of(FIELD))])
}

fn set_false<'a>(crd: &Crd) -> Repair<'a> {
    let edits = [Edit::set(Path::of(FIELD), false)];
    if crd.preserve_unknown_fields().exists() {
        return Repair::new(Verb::Change, "the field to false", edits);
    }
    Repair::new(Verb::Add, "the field", edits)
}

/// If a kustomize patch turns on Webhook conversion, the field goes into that patch.
fn set_false_for_webhook<'a>(crd: &Crd) -> Repair<'a> {
    let mut repair = set_false(crd);
    repair.in_same_patch_as = Some(Path::of("spec.conversion.strategy"));
    repair
}

/// Going from true to false turns on pruning and requires a structural schema. The schema's edits
/// join the field's edit in one repair, so that neither is ever made without the other.
fn start_pruning<'a>(
    cx: &Context,
    crd: &Crd<'a>,
    defect: Defect<'a>,
    mut repair: Repair<'a>,
) -> Defect<'a> {
    let schema = schema::repair(crd, cx.settings.unknown_fields, Loss::MetadataValidation);
    repair.action.steps = schema.steps.into_iter().map(str::to_owned).collect();
    repair.edits.extend(schema.edits);
    let prunes = cx.settings.unknown_fields == UnknownFields::Prune;
    let caveat = prunes.then(|| pruning_warning(cx.settings));
    defect.repair(repair).caveat(caveat)
}

pub fn pruning_warning(settings: &Settings) -> String {
    let setting = settings.with_value("unknownFields", "prune");
    format!("With {setting}, custom resources lose the fields that are not in the schema.")
}

/// Reports what is still not structural after the repairs. Only a CRD that prunes must be.
fn check_schema<'a>(_: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let crd = Crd::new(object).filter(Crd::prunes);
    let report = |SchemaViolation { path, clause, .. }| {
        let problem = format!("The API server refuses the CRD's schema: {clause}.");
        let help = "Correct the schema in the CRD's source, or with a patch.";
        let defect = Defect::new(code::SCHEMA_REFUSED, problem);
        defect.at(object, path).help(help)
    };
    let violations = crd.iter().flat_map(schema::violations);
    violations.map(report).collect()
}

fn must_be_false() -> KnownError {
    let cause = "The API server requires a CRD to have `preserveUnknownFields: false`.";
    let codes = &[
        code::CONVERSION_NEEDS_FALSE,
        code::TRUE_IN_V1,
        code::UPGRADE_NEEDS_FALSE,
        code::FALSE_LEFT_OUT,
    ];
    KnownError::new(cause, codes).fallback_setting(POLICY, "explicit")
}

fn not_structural() -> KnownError {
    let cause = "A CRD's schema is not structural, for example because a field has no `type`.";
    let advice = "Correct the path that the error names, in the CRD's source or with a patch.";
    KnownError::new(cause, &[code::SCHEMA_REFUSED]).by_hand(advice)
}
