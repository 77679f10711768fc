//! Deployments, DaemonSets, StatefulSets and ReplicaSets.

use super::code;
use super::migration::{Migration, Progress, is_blank, require};
use crate::kustomize::Precondition;
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::text::join_truncated;
use crate::yaml::{Edit, Field, Node};

/// What the `extensions` group writes for "no limit".
const UNLIMITED: i32 = i32::MAX;

pub(super) fn migrate(_: &Context, migration: &mut Migration) -> Progress {
    let spec = migration.spec()?;
    let gvk = &migration.object.gvk;
    // apps/v1beta2 is v1 under another name.
    if gvk.version == "v1beta2" {
        return selects_its_pods(&spec);
    }
    selector(migration, &spec)?;
    match (&*gvk.group, &*gvk.kind) {
        ("extensions", "Deployment") => {
            rolling_update(migration, &spec.get("strategy"));
            placement(migration, spec.node.get("template").get("spec"));
            migration.default(&spec.get("progressDeadlineSeconds"), UNLIMITED);
            migration.default(&spec.get("revisionHistoryLimit"), UNLIMITED);
        }
        (_, "Deployment") => migration.default(&spec.get("revisionHistoryLimit"), 2),
        (_, "DaemonSet" | "StatefulSet") => {
            migration.default(&spec.get("updateStrategy").get("type"), "OnDelete");
        }
        _ => {}
    }
    retired_fields(migration, &spec);
    Ok(())
}

/// The old versions took the selector and the object's own labels from the template's.
fn selector(migration: &mut Migration, spec: &Field) -> Progress {
    let labels = spec.get("template").get("metadata").get("labels");
    let has_labels = |it: &Field| !it.node.entries().is_empty();
    let (selector, own) = (
        spec.get("selector"),
        migration.object.root().get("metadata").get("labels"),
    );
    let copy = |to| [Edit::copy(labels.path.clone(), to)];
    if has_labels(&labels) && !has_labels(&own) && (own.node.is_unset() || own.node.is_mapping()) {
        migration.edit(
            "give it its template's labels, as the old version did",
            copy(own.path),
        );
    }
    if !selector.node.is_unset() {
        return selects_its_pods(spec);
    }
    require(
        has_labels(&labels),
        &labels,
        "has no label to select its pods by",
    )?;
    migration.requires_unpatched(&["spec.selector", "spec.template.metadata.labels"]);
    migration.requires(Precondition::TemplateLabelsUnchanged);
    let action = "select its pods by its template's labels, as the old version did";
    migration.edit(action, copy(selector.path.key("matchLabels")));

    let mut changing = labels.node.entries();
    changing.retain(|key, value| holds_a_version(key, *value));
    if !changing.is_empty() {
        let keys = join_truncated(changing.keys().map(|key| format!("`{key}`")));
        let problem = "In apps/v1 a selector cannot change, so an upgrade that changes the label \
                       is refused with \"field is immutable\".";
        let warning = Defect::new(code::SELECTOR_HAS_VERSION, problem)
            .detail(format!(
                "The selector that the migration derives includes {keys}."
            ))
            .help("For a new install, write a selector without it.");
        migration.warn(labels.path, warning);
    }
    Ok(())
}

fn holds_a_version(key: &str, value: Node) -> bool {
    let text = value.as_str().unwrap_or_default().as_bytes();
    let is_dotted = |it: &[u8]| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']);
    key.to_lowercase().ends_with("version") || text.windows(3).any(is_dotted)
}

/// Every version refuses a workload whose selector is empty, or misses its own pods.
fn selects_its_pods(spec: &Field) -> Progress {
    let selector = spec.get("selector");
    let wanted = selector.node.get("matchLabels").entries();
    let is_empty = wanted.is_empty() && is_blank(&selector.get("matchExpressions"));
    require(
        !is_empty,
        &selector,
        "is missing or empty, which no server accepts here",
    )?;
    let labels = spec
        .node
        .get("template")
        .get("metadata")
        .get("labels")
        .entries();
    let agrees = wanted.iter().all(|(key, value)| {
        labels
            .get(key)
            .is_some_and(|it| it.as_str() == value.as_str())
    });
    require(agrees, &selector, "does not match the template's labels")
}

/// kustomize adds its labels to these selectors in the group `apps` alone.
fn placement(migration: &mut Migration, pod: Node) {
    let affinities = ["podAffinity", "podAntiAffinity"].map(|it| pod.get("affinity").get(it));
    let mut fields = affinities
        .into_iter()
        .chain([pod.get("topologySpreadConstraints")]);
    if fields.any(|it| !it.is_unset()) {
        migration.requires(Precondition::NoSelectorLabels);
    }
}

fn rolling_update(migration: &mut Migration, strategy: &Field) {
    migration.requires_unpatched(&["spec.strategy"]);
    if strategy.node.get("type").as_str() != Some("Recreate") {
        let limits = strategy.get("rollingUpdate");
        migration.default(&limits.get("maxSurge"), 1);
        migration.default(&limits.get("maxUnavailable"), 1);
    }
}

/// apps/v1 holds these in annotations, which is where the server's own conversion put them.
fn retired_fields(migration: &mut Migration, spec: &Field) {
    let (field, number, annotation) = match &*migration.object.gvk.kind {
        "Deployment" => {
            migration.requires_unpatched(&["spec.rollbackTo"]);
            let field = spec.get("rollbackTo");
            let revision = field.node.get("revision");
            (field, revision, "deprecated.deployment.rollback.to")
        }
        "DaemonSet" => {
            migration.requires_unpatched(&["spec.templateGeneration"]);
            let field = spec.get("templateGeneration");
            let generation = field.node;
            (
                field,
                generation,
                "deprecated.daemonset.template.generation",
            )
        }
        _ => return,
    };
    let action = format!("move `{}` into an annotation", field.path);
    if !field.node.is_unset() {
        let number = number.to_value().as_i64().unwrap_or_default();
        migration.annotate(&action, annotation, number.to_string());
    }
    migration.remove(&action, &field);
}
