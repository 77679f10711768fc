//! Rewrites an object whose API version the target no longer serves, so that it behaves as it did.

mod autoscaler;
mod crd;
mod error_patterns;
mod half_migrated;
mod ingress;
mod references;
mod removed_api_calls;
mod rewrite;
mod simple_kinds;
mod webhooks;
mod workloads;

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::Severity;
use crate::k8s::{Builtin, Object, Replacement};
use crate::yaml::Path;
use rewrite::{Progress, Rewrite};

pub const NAME: &str = "api-migration";

pub const RULE: Rule = Rule {
    name: NAME,
    summary: "Rewrites an object whose API version the declared target no longer serves",
    page: include_str!("../../../docs/rules/api-migration.md"),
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

/// Makes the changes that a kind needs beside its `apiVersion`.
type Migrator = fn(&Context, &mut Rewrite) -> Progress;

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

/// The way from an object's version to one that the target serves, if it needs one and has one.
fn replacement(cx: &Context, object: &Object) -> Option<Replacement> {
    let target = cx.settings.kubernetes_version?;
    let replacement = Builtin::replacement(&object.gvk, target)?;
    covers(&object.gvk.kind).then_some(replacement)
}

fn migrate<'a>(cx: &Context, object: &'a Object<'a>) -> Option<Defect<'a>> {
    let Replacement { removed, successor } = replacement(cx, object)?;
    let problem = format!(
        "{} {} was removed in Kubernetes {removed}.",
        object.gvk.api_version(),
        object.gvk.kind
    );
    let defect = Defect::new("version-removed", problem)
        .at(object, Path::of("apiVersion"))
        .severity(Severity::Error);
    let mut rewrite = Rewrite::new(object, successor);
    Some(match migrator(&object.gvk.kind)?(cx, &mut rewrite) {
        Ok(()) => rewrite.finish(defect),
        Err(reason) => defect.refuse(reason),
    })
}
