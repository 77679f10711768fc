//! CustomResourceDefinitions. In v1 each version has its own schema, and that schema prunes.

use super::code;
use super::migration::{Migration, Progress, is_blank, mappings, require};
use crate::k8s::Crd;
use crate::rules::defect::Defect;
use crate::rules::preserve_unknown_fields;
use crate::rules::rule::Context;
use crate::schema::{self, Loss, SchemaViolation};
use crate::settings::UnknownFields;
use crate::yaml::{Edit, Field, Node, Path};

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMNS: &str = "additionalPrinterColumns";

/// What v1beta1 says once for all versions, and its key in each.
const SHARED: [(&str, &str); 3] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    (COLUMNS, COLUMNS),
];

pub(super) fn migrate(cx: &Context, migration: &mut Migration) -> Progress {
    let spec = migration.spec()?;
    let crd = Crd::new(migration.object).ok_or("it is no CRD")?;
    migration.requires_unpatched(&[
        "spec.additionalPrinterColumns",
        "spec.conversion",
        "spec.preserveUnknownFields",
        "spec.subresources",
        "spec.validation",
        "spec.version",
        "spec.versions",
    ]);
    migration.default(&spec.get("scope"), "Namespaced");
    let versions = versions(migration, &spec)?;
    let has_schema = structural(cx, migration, &crd, &spec)?;
    for (shared, own) in SHARED {
        let is_made = own == "schema" && has_schema;
        share(migration, &spec.get(shared), is_made, &versions, own)?;
    }
    for holder in versions.iter().chain([&spec]) {
        for column in mappings(&holder.get(COLUMNS))? {
            let action = "rename `JSONPath` to `jsonPath`";
            migration.move_field(action, &column.get("JSONPath"), &column.get("jsonPath"))?;
        }
    }
    conversion(migration, &crd, &spec.get("conversion"))?;
    approval(migration, &spec);
    unknown_fields(migration, &spec, &versions);
    Ok(())
}

/// The entries of `versions`, of which there is one even if the CRD has only `version`.
fn versions<'a>(migration: &mut Migration, spec: &Field<'a>) -> Result<Vec<Field<'a>>, String> {
    let (single, list) = (spec.get("version"), spec.get("versions"));
    let versions = mappings(&list)?;
    if versions.is_empty() {
        let is_named = single.node.as_str().is_some_and(|it| !it.is_empty());
        require(is_named, &single, "and `spec.versions` name no version")?;
        let (action, only) = ("list its one version under `versions`", list.index(0));
        migration.move_field(action, &single, &only.get("name"))?;
        let flags = ["served", "storage"].map(|key| Edit::set(only.path.key(key), true));
        migration.edit(action, flags);
        return Ok(vec![only]);
    }
    let stored = versions
        .iter()
        .filter(|it| it.node.get("storage").as_bool() == Some(true));
    let stored = stored.count();
    require(
        stored == 1,
        &list,
        "must have exactly one with `storage: true`",
    )?;
    migration.remove("drop `version`", &single);
    if versions
        .iter()
        .any(|it| migration.object.node.is_shared(&it.path))
    {
        // A copy has its aliases and merge keys written out, so each version can then be edited.
        let copy = Edit::copy(list.path.clone(), list.path);
        migration.edit("write out the aliases among its versions", [copy]);
    }
    Ok(versions)
}

/// Mends the schemas where they stand. True if that edits the shared one, or makes it.
fn structural(
    cx: &Context,
    migration: &mut Migration,
    crd: &Crd,
    spec: &Field,
) -> Result<bool, String> {
    let field = spec.get("preserveUnknownFields");
    let is_flag = field.node.is_unset() || field.node.as_bool().is_some();
    require(is_flag, &field, "is neither true nor false")?;
    let preserved = !crd.prunes();
    let keeps = preserved && cx.settings.unknown_fields == UnknownFields::Keep;
    if keeps
        && cx
            .settings
            .exempts(preserve_unknown_fields::RULE.name, crd.object)
    {
        return Err(
            "v1 would prune its objects, and `preserve-unknown-fields`, which prevents \
                    that, is turned off for it; turn that on, or set `unknownFields: prune`"
                .to_owned(),
        );
    }

    let unknown_fields = if keeps {
        UnknownFields::Keep
    } else {
        UnknownFields::Prune
    };
    let repair = schema::repair(crd, unknown_fields, Loss::Validation);
    if let Some(SchemaViolation { path, clause, .. }) = repair.unfixed.first() {
        return Err(format!("no server reads `{path}`: {clause}"));
    }
    let shared = spec.get("validation").path;
    let mut paths = repair.edits.iter().map(|it| it.path.steps());
    let edits_shared = paths.any(|it| it.starts_with(shared.steps()));
    let action = if keeps {
        "make its schema structural, marked so that nothing is pruned"
    } else {
        "make its schema structural"
    };
    migration.edit(action, repair.edits);
    for SchemaViolation { path, clause, loss } in repair.losses {
        let (code, problem) = match loss {
            Loss::IgnoredKeyword => (
                code::KEYWORD_DROPPED,
                "The migration drops it. It checked nothing, though it may have been meant to.",
            ),
            _ => (
                code::VALIDATION_DROPPED,
                "The migration drops this check, so the server may take values that it refused.",
            ),
        };
        let detail = format!("v1 refuses this: {clause}.");
        migration.warn(path, Defect::new(code, problem).detail(detail));
    }

    if field.node.as_bool() == Some(true) {
        migration.remove("drop `preserveUnknownFields: true`", &field);
    }
    if preserved && !keeps {
        let problem = "As `unknownFields: prune` asks, the server will drop fields that are not in the schema.";
        migration.warn(field.path, Defect::new(code::PRUNING_STARTS, problem));
    }
    Ok(edits_shared)
}

/// Moves a field of the spec into the first version, and copies it into the others.
fn share(
    migration: &mut Migration,
    shared: &Field,
    is_made: bool,
    versions: &[Field],
    key: &'static str,
) -> Progress {
    let action = "move what the versions share into each";
    let is_empty = |it: &Field| is_blank(it) || (key == "schema" && holds_no_schema(it));
    let own = versions
        .iter()
        .map(|it| it.get(key))
        .find(|it| !is_empty(it));
    match own {
        Some(own) if !is_empty(shared) => {
            let (shared, own) = (&shared.path, own.path);
            return Err(format!(
                "it has both `{shared}` and `{own}`, which no server accepts"
            ));
        }
        None if is_made || !is_blank(shared) => {
            let edits = versions.iter().enumerate().map(|(index, version)| {
                let edit = if index == 0 {
                    Edit::relocate
                } else {
                    Edit::copy
                };
                edit(shared.path.clone(), version.path.key(key))
            });
            migration.edit(action, edits);
        }
        _ => migration.remove(action, shared),
    }
    Ok(())
}

fn holds_no_schema(validation: &Field) -> bool {
    let mut entries = validation.node.entries().into_values();
    validation.node.is_mapping() && entries.all(Node::is_unset)
}

fn conversion(migration: &mut Migration, crd: &Crd, conversion: &Field) -> Progress {
    const REVIEWS: &str = "conversionReviewVersions";
    let action = "move the conversion webhook under `webhook`";
    let (webhook, reviews) = (conversion.get("webhook"), conversion.get(REVIEWS));
    let config = conversion.get("webhookClientConfig");
    migration.move_field(action, &config, &webhook.get("clientConfig"))?;
    if !is_blank(&reviews) {
        return migration.move_field(action, &reviews, &webhook.get(REVIEWS));
    }
    migration.remove(action, &reviews);
    if crd.conversion_webhook().is_some() {
        migration.default(&webhook.get(REVIEWS), ["v1beta1"]);
    }
    Ok(())
}

/// v1 takes a CRD in one of Kubernetes' own groups only if it says whether that was approved.
fn approval(migration: &mut Migration, spec: &Field) {
    let group = format!(".{}", spec.node.get("group").as_str().unwrap_or_default());
    let is_protected = group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io");
    let said = migration.object.annotation(APPROVAL).unwrap_or_default();
    let is_url = said.split_once("://").is_some_and(|(scheme, address)| {
        let is_scheme = !scheme.is_empty() && !scheme.contains([' ', '/']);
        is_scheme && !address.is_empty() && !address.starts_with('/')
    });
    if !is_protected || is_url || said.starts_with("unapproved") {
        return;
    }
    let reason = match said {
        "" => "migrated from v1beta1",
        said => said,
    };
    let value = format!("unapproved, {reason}");
    migration.annotate("mark its group `unapproved`", APPROVAL, value);
    let problem = "v1 demands an approval for a group under k8s.io or kubernetes.io, and the \
                   migration says `unapproved`. The CRD is served, with the condition \
                   KubernetesAPIApprovalPolicyConformant false.";
    let warning = Defect::new(code::GROUP_UNAPPROVED, problem)
        .help("If the API was approved, annotate the CRD with the link to its review.");
    migration.warn(Path::of("spec.group"), warning);
}

/// Nobody can tell what these meant, so they stay, and move with what holds them.
fn unknown_fields(migration: &mut Migration, spec: &Field, versions: &[Field]) {
    let root = migration.object.root();
    let mut look = |holder: &Field, known: &str| {
        for key in holder.node.entries().into_keys() {
            if !known.split(' ').any(|it| it == key) {
                let problem = "No CRD has this field. The migration keeps it, and strict \
                               validation, as in `kubectl apply`, refuses it.";
                let warning = Defect::new(code::UNKNOWN_FIELD_KEPT, problem)
                    .help("Remove it, or move it to where it was meant to be.");
                migration.warn(holder.path.key(key.into_owned()), warning);
            }
        }
    };
    look(&root, "apiVersion kind metadata spec status");
    look(
        spec,
        "additionalPrinterColumns conversion group names preserveUnknownFields scope subresources \
         validation version versions",
    );
    look(
        &spec.get("names"),
        "categories kind listKind plural shortNames singular",
    );
    look(&spec.get("validation"), "openAPIV3Schema");
    for version in versions {
        look(
            version,
            "additionalPrinterColumns deprecated deprecationWarning name schema selectableFields \
             served storage subresources",
        );
        look(&version.get("schema"), "openAPIV3Schema");
    }
    for holder in versions.iter().chain([spec]) {
        look(&holder.get("subresources"), "scale status");
        for column in holder.get(COLUMNS).items() {
            look(
                &column,
                "JSONPath description format jsonPath name priority type",
            );
        }
    }
}
