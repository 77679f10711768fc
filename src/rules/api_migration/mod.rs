//! Rewrites an object whose API version the target no longer serves, so that it behaves as it did.

mod autoscaler;
mod crd;
mod error_patterns;
mod half_migrated;
mod ingress;
mod migration;
mod references;
mod removed_api_calls;
mod simple_kinds;
mod webhooks;
mod workloads;

use super::defect::{Defect, Repair};
use super::rule::{Check, Context, Rule, Stage};
use crate::blocker::Blocker;
use crate::cluster::Replacement;
use crate::finding::{Code, Severity, codes};
use crate::k8s::Object;
use crate::yaml::Path;
use migration::{Migration, Progress};

pub const NAME: &str = "api-migration";

pub const RULE: Rule = Rule {
    name: NAME,
    summary: "Rewrites an object whose API version the declared target no longer serves",
    page: include_str!("../../../docs/rules/api-migration.md"),
    codes: code::ALL,
    checks: &[
        (
            Stage::Migrate,
            Check::Object(|cx, it| migrate(cx, it).into_iter().collect()),
        ),
        (Stage::Migrate, Check::Environment(references::to_workloads)),
        (Stage::Migrate, Check::Environment(references::to_services)),
        (Stage::Migrate, Check::Environment(removed_api_calls::check)),
        (Stage::Validate, Check::Object(half_migrated::check)),
    ],
    error_patterns: error_patterns::ALL,
};

codes!("api-migration":
    GROUP_UNAPPROVED = "group-unapproved",
    HALF_MIGRATED = "half-migrated",
    KEYWORD_DROPPED = "keyword-dropped",
    MAY_CALL_REMOVED_API = "may-call-removed-api",
    PRUNING_STARTS = "pruning-starts",
    SCALE_TARGET_REMOVED = "scale-target-removed",
    SELECTOR_HAS_VERSION = "selector-has-version",
    SERVICE_RENAMED = "service-renamed",
    UNKNOWN_FIELD_KEPT = "unknown-field-kept",
    VALIDATION_DROPPED = "validation-dropped",
    VERSION_REMOVED = "version-removed",
    WEBHOOK_RENAMED = "webhook-renamed",
    WEBHOOK_RULE_IDLE = "webhook-rule-idle",
);

/// `removed-api` reports an object that cannot be migrated, so that rule's `skip` lets it through.
const API_REMOVED: Code = Code {
    rule: "removed-api",
    name: "api-removed",
};

pub const REFUSAL: &str = "The apply fails with \"no matches for kind\".";

/// Makes the changes that a kind needs beside its `apiVersion`.
type Migrator = fn(&Context, &mut Migration) -> Progress;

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
        | "StorageClass" | "VolumeAttachment" => |_, _| Ok(()),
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

fn migrate<'a>(cx: &Context, object: &'a Object<'a>) -> Option<Defect<'a>> {
    let Replacement {
        removed_in,
        successor,
    } = replacement(cx, object)?;
    let mut migration = Migration::new(object, successor);
    let result = migrator(&object.gvk.kind)?(cx, &mut migration);
    let repair = Repair {
        blocker: result.err().map(Blocker::Unrepairable),
        code_if_blocked: Some(API_REMOVED),
        ..migration.finish()
    };
    let problem = format!(
        "{} was removed in Kubernetes {removed_in}.",
        object.gvk.api_version()
    );
    let defect = Defect::new(code::VERSION_REMOVED, problem).at(object, Path::of("apiVersion"));
    Some(
        defect
            .severity(Severity::Error)
            .consequence(REFUSAL)
            .repair(repair),
    )
}
