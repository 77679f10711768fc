//! Migrates a CustomResourceDefinition from v1beta1 to v1.
//!
//! v1beta1 lets all versions share `spec.validation`, `spec.subresources` and the printer columns,
//! while v1 wants them in each entry of `spec.versions`. v1 also requires a structural schema, and
//! prunes the fields of custom resources that the schema does not list.

use super::migration::{Migration, NotMigrated, is_blank, mappings, require};
use super::{code, turned_off_by};
use crate::k8s::Crd;
use crate::rules::defect::Defect;
use crate::rules::preserve_unknown_fields;
use crate::schema::{self, Loss, SchemaViolation};
use crate::settings::{StrayFields, UnknownFields};
use crate::yaml::{Edit, Field, Node, Path};

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMNS: &str = "additionalPrinterColumns";

const KEYWORD_DROPPED: &str = "The migration drops a keyword that had no effect.";
const VALIDATION_DROPPED: &str = "The migration drops a check, so invalid values may get in.";

/// Each key of a v1beta1 `spec` that applies to all versions, and its key in one version.
const SHARED: [(&str, &str); 3] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    (COLUMNS, COLUMNS),
];

pub(super) fn migrate(migration: &mut Migration) -> Result<(), NotMigrated> {
    let spec = migration.spec()?;
    let crd = Crd::new(migration.object).ok_or_else(NotMigrated::unknown_version)?;
    migration.set_old_default(&spec.get("scope"), "Namespaced");
    let versions = list_versions(migration, &spec)?;
    let edits_shared_schema = repair_schemas(migration, &crd, &spec)?;
    for (shared, key) in SHARED {
        let is_edited = key == "schema" && edits_shared_schema;
        move_into_versions(migration, &spec.get(shared), is_edited, &versions, key)?;
    }
    for parent in versions.iter().chain([&spec]) {
        for column in mappings(&parent.get(COLUMNS))? {
            let step = "renaming `JSONPath` to `jsonPath`";
            migration.move_field(step, &column.get("JSONPath"), &column.get("jsonPath"))?;
        }
    }
    move_conversion_webhook(migration, &crd, &spec.get("conversion"))?;
    mark_unapproved(migration, &spec);
    warn_of_unknown_fields(migration, &spec, &versions);
    Ok(())
}

/// Replaces `spec.version` with `spec.versions`, and returns the entries of that list.
fn list_versions<'a>(
    migration: &mut Migration,
    spec: &Field<'a>,
) -> Result<Vec<Field<'a>>, NotMigrated> {
    let (single, list) = (spec.get("version"), spec.get("versions"));
    let versions = mappings(&list)?;
    if versions.is_empty() {
        let is_named = single.node.as_str().is_some_and(|it| !it.is_empty());
        let problem = "and `spec.versions` name no version. Add the CRD's version.";
        require(is_named, &single, problem)?;
        let (step, only) = ("moving `version` into `versions`", list.index(0));
        migration.move_field(step, &single, &only.get("name"))?;
        migration.set(step, &only.get("served"), true);
        migration.set(step, &only.get("storage"), true);
        return Ok(vec![only]);
    }
    let is_stored = |it: &&Field| it.node.get("storage").as_bool() == Some(true);
    let stored = versions.iter().filter(is_stored).count();
    let problem = "needs exactly one version with `storage: true`. Choose one.";
    require(stored == 1, &list, problem)?;
    migration.remove("removing `version`", &single);
    let root = migration.object.node;
    if versions.iter().any(|it| root.is_shared(&it.path)) {
        // A copy has its aliases and merge keys expanded, so each version can then be edited alone.
        let copy = Edit::copy(list.path.clone(), list.path);
        migration.edit("expanding the YAML aliases in `versions`", copy);
    }
    Ok(versions)
}

/// Makes each schema structural, before it is moved. Returns whether that edits or creates
/// `spec.validation`.
fn repair_schemas(migration: &mut Migration, crd: &Crd, spec: &Field) -> Result<bool, NotMigrated> {
    const RULE: &str = preserve_unknown_fields::RULE.name;
    let (settings, field) = (migration.cx.settings, spec.get("preserveUnknownFields"));
    let is_bool = field.node.is_unset() || field.node.as_bool().is_some();
    require(is_bool, &field, "must be true or false. Correct it.")?;
    let mut unknown_fields = settings.unknown_fields;
    if crd.prunes() {
        unknown_fields = UnknownFields::Prune;
    }
    let mut step = "making the schema structural";
    if unknown_fields == UnknownFields::Keep {
        if let Some(setting) = turned_off_by(&migration.cx, RULE, crd.object) {
            let prune = settings.with_value("unknownFields", "prune");
            return Err(NotMigrated(format!(
                "v1 would prune unknown fields from custom resources, because {setting} turns off \
                 `{RULE}` for this CRD. Turn that rule on, or allow pruning with {prune}."
            )));
        }
        step = "making the schema structural without pruning";
    }

    let repair = schema::repair(crd, unknown_fields, Loss::Validation);
    if let Some(SchemaViolation { path, clause, .. }) = repair.unfixed.first() {
        let reason = format!("the schema is invalid: {clause}. Correct `{path}`.");
        return Err(NotMigrated(reason));
    }
    let (shared, mut edits_shared) = (Path::of("spec.validation"), false);
    for edit in repair.edits {
        edits_shared |= edit.path.steps().starts_with(shared.steps());
        migration.edit(step, edit);
    }
    for SchemaViolation { path, clause, loss } in repair.losses {
        let warning = if loss == Loss::IgnoredKeyword {
            Defect::new(code::KEYWORD_DROPPED, KEYWORD_DROPPED)
        } else {
            Defect::new(code::VALIDATION_DROPPED, VALIDATION_DROPPED)
        };
        migration.warn(path, warning.detail(format!("In v1, {clause}.")));
    }

    // A cluster that has the v1beta1 CRD keeps its stored true unless the manifest says false.
    if !crd.prunes() && !preserve_unknown_fields::omits_false(settings) {
        migration.set("setting `preserveUnknownFields: false`", &field, false);
    } else if field.node.as_bool() == Some(true) {
        migration.remove("removing `preserveUnknownFields: true`", &field);
    }
    if !crd.prunes() && unknown_fields == UnknownFields::Prune {
        let problem = preserve_unknown_fields::pruning_warning(settings);
        migration.warn(field.path, Defect::new(code::PRUNING_STARTS, problem));
    }
    Ok(edits_shared)
}

/// Moves `shared`, a field of `spec`, to `key` in the first version, and copies it to the others.
/// With `is_edited`, other edits give `shared` a value even if it has none now.
fn move_into_versions(
    migration: &mut Migration,
    shared: &Field,
    is_edited: bool,
    versions: &[Field],
    key: &'static str,
) -> Result<(), NotMigrated> {
    let step = "moving shared fields into each version";
    let has_only_nulls = |it: Node| it.is_mapping() && it.entries().values().all(|v| v.is_unset());
    let is_empty = |it: &Field| is_blank(it) || (key == "schema" && has_only_nulls(it.node));
    let mut per_version = versions.iter().map(|it| it.get(key));
    match per_version.find(|it| !is_empty(it)) {
        Some(own) if !is_empty(shared) => return Err(NotMigrated::both_set(shared, &own)),
        None if is_edited || !is_blank(shared) => {
            let to = |version: &Field| version.path.key(key);
            migration.edit(step, Edit::relocate(shared.path.clone(), to(&versions[0])));
            for version in &versions[1..] {
                migration.edit(step, Edit::copy(shared.path.clone(), to(version)));
            }
        }
        _ => migration.remove(step, shared),
    }
    Ok(())
}

fn move_conversion_webhook(
    migration: &mut Migration,
    crd: &Crd,
    conversion: &Field,
) -> Result<(), NotMigrated> {
    const REVIEWS: &str = "conversionReviewVersions";
    let step = "moving the conversion webhook under `webhook`";
    let (webhook, reviews) = (conversion.get("webhook"), conversion.get(REVIEWS));
    let config = conversion.get("webhookClientConfig");
    migration.move_field(step, &config, &webhook.get("clientConfig"))?;
    if !is_blank(&reviews) {
        return migration.move_field(step, &reviews, &webhook.get(REVIEWS));
    }
    migration.remove(step, &reviews);
    if crd.conversion_webhook().is_some() {
        migration.set_old_default(&webhook.get(REVIEWS), ["v1beta1"]);
    }
    Ok(())
}

/// In a group under k8s.io or kubernetes.io, v1 requires the [`APPROVAL`] annotation to be a URL or
/// to start with "unapproved".
fn mark_unapproved(migration: &mut Migration, spec: &Field) {
    let group = format!(".{}", spec.node.get("group").as_str().unwrap_or_default());
    let is_protected = group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io");
    let annotation = migration.object.annotation(APPROVAL);
    let reason = annotation.filter(|it| !it.is_empty());
    let reason = reason.unwrap_or("migrated from v1beta1");
    let is_url = reason.split_once("://").is_some_and(|(scheme, address)| {
        let is_scheme = !scheme.is_empty() && !scheme.contains([' ', '/']);
        is_scheme && !address.is_empty() && !address.starts_with('/')
    });
    if !is_protected || is_url || reason.starts_with("unapproved") {
        return;
    }
    let value = format!("unapproved, {reason}");
    migration.annotate("marking the group as unapproved", APPROVAL, value);
    let problem = "A v1 CRD under k8s.io or kubernetes.io needs an approval, so the migration \
                   marks it `unapproved`. The CRD still works.";
    let help = format!("If the API was approved, put the review's URL in `{APPROVAL}`.");
    let warning = Defect::new(code::GROUP_UNAPPROVED, problem).help(help);
    migration.warn(Path::of("spec.group"), warning);
}

/// We cannot tell what an unknown field outside the schema was meant to be, so it is kept.
fn warn_of_unknown_fields(migration: &mut Migration, spec: &Field, versions: &[Field]) {
    const SPEC: &str = "additionalPrinterColumns conversion group names preserveUnknownFields \
                        scope subresources validation version versions";
    const NAMES: &str = "categories kind listKind plural shortNames singular";
    const VERSION: &str = "additionalPrinterColumns deprecated deprecationWarning name schema \
                           selectableFields served storage subresources";
    const COLUMN: &str = "JSONPath description format jsonPath name priority type";
    // The rule `invalid-object` then removes the fields, or says why it cannot.
    if migration.cx.settings.stray_fields == StrayFields::Remove {
        return;
    }
    let root = migration.object.root();
    let mut check = |parent: &Field, known_keys: &str| {
        for key in parent.node.entries().into_keys() {
            if !known_keys.split(' ').any(|known| known == key) {
                let problem = "The CRD has an unknown field, which `kubectl apply` refuses.";
                let warning = Defect::new(code::UNKNOWN_FIELD_KEPT, problem)
                    .help("The migration keeps the field. Remove it, or move it where it belongs.");
                migration.warn(parent.path.key(key.into_owned()), warning);
            }
        }
    };
    check(&root, "apiVersion kind metadata spec status");
    check(spec, SPEC);
    check(&spec.get("names"), NAMES);
    check(&spec.get("validation"), "openAPIV3Schema");
    for version in versions {
        check(version, VERSION);
        check(&version.get("schema"), "openAPIV3Schema");
    }
    for parent in versions.iter().chain([spec]) {
        check(&parent.get("subresources"), "scale status");
        for column in parent.get(COLUMNS).items() {
            check(&column, COLUMN);
        }
    }
}
