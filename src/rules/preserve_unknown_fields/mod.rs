//! Makes `preserveUnknownFields` false where the server demands it, without losing users' data.

mod structural;

use super::{Context, Defect, Rule};
use crate::bundle::{Crd, CrdVersion};
use crate::finding::Severity;
use crate::settings::{Deployer, PreserveUnknownFieldsPolicy as Policy, UnknownFields};
use crate::yaml::{Edit, Path};

pub const RULE: Rule = Rule {
    name: "preserve-unknown-fields",
    summary: "Sets `preserveUnknownFields: false` where conversion is Webhook, and keeps the data",
    page: include_str!("../../../docs/rules/preserve-unknown-fields.md"),
    check,
};

const FIELD: &str = "spec.preserveUnknownFields";
const REFUSAL: &str = "\"must be None if spec.preserveUnknownFields is true\"";
const DRIFT: &str = "Argo CD 3 shows an explicit false as OutOfSync forever; set \
                     `preserveUnknownFieldsPolicy: explicit` to have it all the same.";

fn check<'a>(cx: &Context<'_, 'a>) -> Vec<Defect<'a>> {
    cx.bundle
        .crds
        .iter()
        .flat_map(|crd| check_crd(cx, crd))
        .collect()
}

fn check_crd<'a>(cx: &Context, crd: &Crd<'a>) -> Vec<Defect<'a>> {
    let field = crd.spec.get("preserveUnknownFields");
    let value = field.as_bool();
    if value.is_none() && !field.is_unset() {
        return Vec::new();
    }
    let policy = cx.settings.preserve_unknown_fields_policy;
    let avoids_drift = policy == Policy::Auto && cx.settings.deployer == Some(Deployer::ArgoCd);
    let omits = policy == Policy::Omit || avoids_drift;
    let has_webhook = crd.conversion_webhook().is_some();

    let defect =
        |severity, problem: &str| Defect::new(severity, crd.object, Path::of(FIELD), problem);
    let write_false = || ("set it to false", vec![Edit::set(Path::of(FIELD), false)]);
    let remove = || ("remove the field", vec![Edit::remove(Path::of(FIELD))]);
    let repaired =
        |defect: Defect<'a>, (action, edits): (&str, _)| vec![defect.repair(action, edits)];
    let upgrade = |cause| {
        format!(
            "With {cause}, an upgrade over a CRD first created as v1beta1 fails unless the field \
             is false. Such an upgrade starts pruning fields that are not in the schema."
        )
    };

    match (crd.version, value) {
        (CrdVersion::V1beta1, None | Some(true)) if has_webhook => {
            // The field and the refusal both came with 1.15.
            let severity = Severity::error_if(!cx.targets_before(15));
            let problem =
                format!("With Webhook conversion the server refuses this CRD: {REFUSAL}.");
            start_pruning(cx, crd, defect(severity, &problem), write_false())
        }
        // Still said once the repair is made, or `check` would pass a CRD that cannot be installed.
        (CrdVersion::V1beta1, Some(false)) if has_webhook => {
            obstacles(crd, structural::repair(crd, keeps_fields(cx)).obstacles)
        }
        (CrdVersion::V1, Some(true)) => {
            let mut problem =
                "The server refuses to create a v1 CRD where this is true.".to_owned();
            if avoids_drift {
                problem = format!("{problem} {DRIFT}");
            }
            let repair = if omits { remove() } else { write_false() };
            start_pruning(cx, crd, defect(Severity::Error, &problem), repair)
        }
        (CrdVersion::V1, Some(false)) if avoids_drift => {
            repaired(defect(Severity::Warning, DRIFT), remove())
        }
        (CrdVersion::V1, _) if policy == Policy::Omit && field.exists() => {
            let problem = "`preserveUnknownFieldsPolicy: omit` asks for v1 CRDs without the field.";
            repaired(defect(Severity::Warning, problem), remove())
        }
        (CrdVersion::V1, None) if has_webhook && avoids_drift => {
            let problem = format!("{} It is left out: {DRIFT}", upgrade("Webhook conversion"));
            vec![defect(Severity::Info, &problem)]
        }
        (CrdVersion::V1, None) if has_webhook && !omits => {
            let problem = upgrade("Webhook conversion");
            repaired(defect(Severity::Warning, &problem), write_false())
        }
        (CrdVersion::V1, None) if policy == Policy::Explicit && structural::has_defaults(crd) => {
            let problem = upgrade("defaults in the schema");
            repaired(defect(Severity::Warning, &problem), write_false())
        }
        _ => Vec::new(),
    }
}

/// Going from true to false turns on pruning and demands a structural schema. The schema's edits
/// join the field's in one repair, so that neither is ever made without the other.
fn start_pruning<'a>(
    cx: &Context,
    crd: &Crd<'a>,
    defect: Defect<'a>,
    (action, mut edits): (&str, Vec<Edit>),
) -> Vec<Defect<'a>> {
    let keep = keeps_fields(cx);
    let schema = structural::repair(crd, keep);
    let actions: Vec<_> = [action].into_iter().chain(schema.actions).collect();
    edits.extend(schema.edits);
    let loss =
        "As `unknownFields: prune` asks, the server will drop fields that are not in the schema.";
    let repaired = defect
        .repair(actions.join("; "), edits)
        .caveat((!keep).then_some(loss));

    [repaired]
        .into_iter()
        .chain(obstacles(crd, schema.obstacles))
        .collect()
}

fn keeps_fields(cx: &Context) -> bool {
    cx.settings.unknown_fields == UnknownFields::Keep
}

fn obstacles<'a>(crd: &Crd<'a>, obstacles: Vec<(Path, String)>) -> Vec<Defect<'a>> {
    let defects = obstacles.into_iter().map(|(path, obstacle)| {
        let problem = format!(
            "The server refuses this schema: {obstacle}. Correct it \
             in the CRD's source, or with a patch."
        );
        Defect::new(Severity::Warning, crd.object, path, problem)
    });
    defects.collect()
}
