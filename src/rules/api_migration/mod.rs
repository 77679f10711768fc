//! The `api-migration` rule: moves an object from a removed API version to one that the cluster
//! serves.
//!
//! Changing `apiVersion` alone is seldom enough, because fields have moved and defaults have
//! changed. For example, an `apps/v1beta1` Deployment may omit `selector` and keeps 2 old revisions,
//! while `apps/v1` requires a selector and keeps 10. So each kind has a function that adds the
//! edits which keep the object's behaviour. See [`migrator`] for the list.

mod autoscaler;
mod cert_manager;
mod crd;
mod error_patterns;
mod half_migrated;
mod ingress;
mod last_applied;
mod migration;
mod references;
mod removed_api_calls;
mod simple_kinds;
mod webhooks;
mod workloads;

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use crate::blocker::Blocker;
use crate::cluster::Replacement;
use crate::finding::{Code, Severity, codes};
use crate::k8s::Object;
use crate::settings::SKIP_ANNOTATION;
use crate::yaml::Path;
pub use error_patterns::is_old_cert_manager;
use migration::{Migration, NotMigrated};
pub(super) use workloads::selector_has_version;

pub const NAME: &str = "api-migration";

pub const RULE: Rule = Rule {
    name: NAME,
    summary: "Migrates an object whose API version the cluster no longer serves",
    page: include_str!("../../../docs/rules/api-migration.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Migrate, Check::Object(check)),
        (Stage::Migrate, Check::Environment(cert_manager::check)),
        (Stage::Migrate, Check::Environment(references::to_workloads)),
        (Stage::Migrate, Check::Environment(references::to_services)),
        (Stage::Migrate, Check::Environment(removed_api_calls::check)),
        (Stage::Validate, Check::Object(last_applied::check)),
        (Stage::Validate, Check::Object(half_migrated::check)),
    ],
    error_patterns: error_patterns::ALL,
};

codes!("api-migration":
    APPLIED_AS_REMOVED = "applied-as-removed",
    CERT_MANAGER_GROUP_REMOVED = "cert-manager-group-removed",
    CERT_MANAGER_VERSION_REMOVED = "cert-manager-version-removed",
    GROUP_UNAPPROVED = "group-unapproved",
    HALF_MIGRATED = "half-migrated",
    KEYWORD_DROPPED = "keyword-dropped",
    MAY_CALL_REMOVED_API = "may-call-removed-api",
    PRUNING_STARTS = "pruning-starts",
    SCALE_TARGET_GROUP_ADDED = "scale-target-group-added",
    SCALE_TARGET_REMOVED = "scale-target-removed",
    SELECTOR_DERIVED = "selector-derived",
    SELECTOR_HAS_VERSION = "selector-has-version",
    SERVICE_RENAMED = "service-renamed",
    UNKNOWN_FIELD_KEPT = "unknown-field-kept",
    VALIDATION_DROPPED = "validation-dropped",
    VERSION_REMOVED = "version-removed",
    WEBHOOK_RENAMED = "webhook-renamed",
    WEBHOOK_RULE_NEVER_MATCHES = "webhook-rule-idle",
);

/// An object that cannot be migrated is reported under `removed-api`, so that users can let the
/// object through by skipping that rule.
const API_REMOVED: Code = Code {
    rule: "removed-api",
    name: "api-removed",
};

/// Adds the edits that a kind needs besides its new `apiVersion`.
type Migrator = fn(&mut Migration) -> Result<(), NotMigrated>;

fn migrator(kind: &str) -> Option<Migrator> {
    Some(match kind {
        "CustomResourceDefinition" => crd::migrate,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhooks::migrate,
        "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => workloads::migrate,
        "HorizontalPodAutoscaler" => autoscaler::migrate,
        "Ingress" => ingress::migrate,
        "ClusterRoleBinding" | "RoleBinding" => simple_kinds::binding,
        "NetworkPolicy" => simple_kinds::network_policy,
        "PodDisruptionBudget" => simple_kinds::disruption_budget,
        "RuntimeClass" => simple_kinds::runtime_class,
        "APIService" | "CSIDriver" | "CSINode" | "CSIStorageCapacity" | "ClusterRole"
        | "ControllerRevision" | "CronJob" | "IngressClass" | "PriorityClass" | "Role"
        | "StorageClass" | "VolumeAttachment" => |_| Ok(()),
        _ => return None,
    })
}

/// Whether this rule knows how to migrate a kind.
pub fn covers(kind: &str) -> bool {
    migrator(kind).is_some()
}

/// Whether this rule either migrates the object, or reports why it cannot.
pub fn is_attempted(cx: &Context, object: &Object) -> bool {
    replacement(cx, object).is_some() && !cx.settings.exempts(NAME, object)
}

/// The API version to migrate an object to, if it needs one and this rule covers its kind.
fn replacement(cx: &Context, object: &Object) -> Option<Replacement> {
    cx.cluster
        .replacement(&object.gvk)
        .filter(|_| covers(&object.gvk.kind))
}

/// Names the setting or annotation by which the user turned off a rule's repairs for an object.
pub fn turned_off_by(cx: &Context, rule: &str, object: &Object) -> Option<String> {
    let (settings, object) = (cx.settings, Some(object));
    if settings.skip.iter().any(|it| it.matches(rule, object)) {
        Some(settings.name("skip"))
    } else if settings.skips(rule, object) {
        Some(format!("the annotation `{SKIP_ANNOTATION}`"))
    } else {
        let only_reports = settings.only_reports(rule, object);
        only_reports.then(|| settings.name("reportOnly"))
    }
}

/// The error for an object whose `apiVersion` the cluster does not serve.
pub fn unserved_error<'a>(code: Code, object: &'a Object<'a>, problem: String) -> Defect<'a> {
    Defect::new(code, problem)
        .at(object, Path::of("apiVersion"))
        .severity(Severity::Error)
        .consequence("The apply fails with \"no matches for kind\".")
}

fn check<'a>(cx: &Context<'a>, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let Some((replacement, migrate)) = replacement(cx, object).zip(migrator(&object.gvk.kind))
    else {
        return Vec::new();
    };
    let mut migration = Migration::new(cx, object, replacement.successor);
    let result = migrate(&mut migration);
    let mut repair = migration.into_repair();
    repair.blocker = result.err().map(|it| Blocker::Unrepairable(it.0));
    repair.code_if_blocked = Some(API_REMOVED);
    let (old, removed_in) = (object.gvk.api_version(), replacement.removed_in);
    let problem = format!("{old} was removed in Kubernetes {removed_in}.");
    vec![unserved_error(code::VERSION_REMOVED, object, problem).repair(repair)]
}
