//! Makes `preserveUnknownFields` false where the server demands it, without losing users' data.

mod structural;

use super::{Context, Defect, Rule};
use crate::bundle::{Crd, CrdVersion};
use crate::finding::Severity;
use crate::settings::{Deployer, PreserveUnknownFieldsPolicy as Policy, UnknownFields};
use crate::yaml::{Edit, Node, Path};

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
    let mut defects = Vec::new();
    for crd in &cx.bundle.crds {
        let field = crd.spec.get("preserveUnknownFields");
        if field.is_unset() || field.as_bool().is_some() {
            defects.extend(match crd.version {
                CrdVersion::V1beta1 => v1beta1(cx, crd, field),
                CrdVersion::V1 => v1(cx, crd, field),
            });
        }
    }
    defects
}

fn v1beta1<'a>(cx: &Context, crd: &Crd<'a>, field: Node) -> Vec<Defect<'a>> {
    if crd.conversion_webhook().is_none() {
        return Vec::new();
    }
    if field.as_bool() == Some(false) {
        // Still said once the repair is made, or `check` would pass a CRD that cannot be installed.
        return obstacles(crd, structural::repair(crd, keeps_fields(cx)).obstacles);
    }
    // The field and the refusal both came with 1.15.
    let severity = Severity::error_if(!cx.targets_before(15));
    let problem = format!("With Webhook conversion the server refuses this CRD: {REFUSAL}.");
    start_pruning(cx, crd, defect(crd, severity, &problem), write_false())
}

fn v1<'a>(cx: &Context, crd: &Crd<'a>, field: Node) -> Vec<Defect<'a>> {
    let policy = cx.settings.preserve_unknown_fields_policy;
    let avoids_drift = policy == Policy::Auto && cx.settings.deployer == Some(Deployer::ArgoCd);
    let omits = policy == Policy::Omit || avoids_drift;
    let has_webhook = crd.conversion_webhook().is_some();
    let repair = |problem: &str, (action, edits)| {
        vec![defect(crd, Severity::Warning, problem).repair(action, edits)]
    };

    let mut defects = match field.as_bool() {
        Some(true) => {
            let problem = "The server refuses to create a v1 CRD where this is true.";
            let change = if omits { remove() } else { write_false() };
            start_pruning(cx, crd, defect(crd, Severity::Error, problem), change)
        }
        _ if avoids_drift && field.exists() => repair(DRIFT, remove()),
        _ if omits && field.exists() => repair(
            "`preserveUnknownFieldsPolicy: omit` asks for v1 CRDs without the field.",
            remove(),
        ),
        None if has_webhook && !omits => repair(&upgrade("Webhook conversion"), write_false()),
        None if policy == Policy::Explicit && structural::has_defaults(crd) => {
            repair(&upgrade("defaults in the schema"), write_false())
        }
        _ => Vec::new(),
    };
    if has_webhook && avoids_drift {
        let problem = format!("{} It is left out: {DRIFT}", upgrade("Webhook conversion"));
        defects.push(defect(crd, Severity::Info, &problem));
    }
    defects
}

fn upgrade(cause: &str) -> String {
    format!(
        "With {cause}, an upgrade over a CRD first created as v1beta1 fails unless the field is \
         false. Such an upgrade starts pruning fields that are not in the schema."
    )
}

fn defect<'a>(crd: &Crd<'a>, severity: Severity, problem: &str) -> Defect<'a> {
    Defect::new(severity, crd.object, Path::of(FIELD), problem)
}

fn write_false() -> (&'static str, Vec<Edit>) {
    ("set it to false", vec![Edit::set(Path::of(FIELD), false)])
}

fn remove() -> (&'static str, Vec<Edit>) {
    ("remove the field", vec![Edit::remove(Path::of(FIELD))])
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
