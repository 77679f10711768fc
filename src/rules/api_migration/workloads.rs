//! Migrates a Deployment, DaemonSet, StatefulSet or ReplicaSet to apps/v1.
//!
//! apps/v1 requires a `selector`, which the old versions derived from the pod template's labels.
//! It also has other defaults: for example, a DaemonSet's `updateStrategy` was `OnDelete`, and is
//! now `RollingUpdate`. The migration writes out the selector and the old defaults.

use super::code;
use super::migration::{Migration, NotMigrated, is_blank, is_variable, require};
use crate::finding::Code;
use crate::k8s::names::is_dns_name;
use crate::kustomize::Precondition;
use crate::rules::defect::Defect;
use crate::rules::selector::NewSelector;
use crate::text::join_truncated;
use crate::yaml::{Edit, Field, Node};

/// The value that means "no limit" in the `extensions` group.
const UNLIMITED: i32 = i32::MAX;

pub(super) fn migrate(migration: &mut Migration) -> Result<(), NotMigrated> {
    let spec = migration.spec()?;
    let gvk = &migration.object.gvk;
    if gvk.kind == "StatefulSet" && migration.cx.cluster.is_at_least(33) {
        check_service_name(&spec.get("serviceName"))?;
    }
    // apps/v1beta2 has the same fields and defaults as apps/v1.
    if gvk.version == "v1beta2" {
        return check_selector(&spec);
    }
    copy_template_labels(migration, &spec)?;
    match (&*gvk.group, &*gvk.kind) {
        ("extensions", "Deployment") => extensions_deployment(migration, &spec),
        (_, "Deployment") => migration.set_old_default(&spec.get("revisionHistoryLimit"), 2),
        (_, "DaemonSet" | "StatefulSet") => {
            migration.set_old_default(&spec.at("updateStrategy.type"), "OnDelete");
        }
        _ => {}
    }
    move_to_annotation(migration);
    Ok(())
}

/// The old versions defaulted both `spec.selector` and `metadata.labels` to the template's labels.
fn copy_template_labels(migration: &mut Migration, spec: &Field) -> Result<(), NotMigrated> {
    let labels = spec.at("template.metadata.labels");
    let own = migration.object.root().at("metadata.labels");
    let has_labels = |it: &Field| !it.node.entries().is_empty();
    if has_labels(&labels) && !has_labels(&own) && (own.node.is_unset() || own.node.is_mapping()) {
        let step = "copying the pod template's labels to `metadata.labels`";
        migration.edit(step, Edit::copy(labels.path.clone(), own.path));
    }
    if !spec.node.get("selector").is_unset() {
        return check_selector(spec);
    }
    let problem = "is empty, so there is nothing to make a selector from. Add a label.";
    require(has_labels(&labels), &labels, problem)?;
    add_selector(migration, &spec.get("selector"), &labels)
}

fn add_selector(
    migration: &mut Migration,
    selector: &Field,
    labels: &Field,
) -> Result<(), NotMigrated> {
    let is_confirmed = match NewSelector::new(&migration.cx, migration.object, labels.node) {
        NewSelector::FromLabels { is_confirmed } => is_confirmed,
        NewSelector::FromCluster(stored) => {
            migration.set("copying the selector from the cluster", selector, stored);
            return Ok(());
        }
        NewSelector::Conflict(stored) => {
            return Err(NotMigrated(format!(
                "the workload in the cluster has the selector `{stored}`, which cannot change and \
                 does not match the pod template. Give the pods those labels, or delete the \
                 workload first."
            )));
        }
    };
    let copy = Edit::copy(labels.path.clone(), selector.path.key("matchLabels"));
    migration.edit("making a selector from the pod template's labels", copy);
    if !is_confirmed {
        let problem = "The migration makes a selector from the pod template's labels.";
        let help = if migration.cx.cluster.live().is_some() {
            "The workload was not found. If it may exist, compare it with `kubectl get -o yaml`."
        } else {
            "For an existing install, add `--current-context`, or compare it with `kubectl get -o yaml`."
        };
        let warning = Defect::new(code::SELECTOR_DERIVED, problem)
            .detail("If the cluster has another one, the apply fails with \"field is immutable\".")
            .help(help);
        migration.warn(selector.path.clone(), warning);
    }

    let problem = "The migrated selector seems to include a version.";
    if let Some(warning) = selector_has_version(code::SELECTOR_HAS_VERSION, problem, labels.node) {
        migration.warn(labels.path.clone(), warning);
    }
    Ok(())
}

/// The warning for a selector that is made from pod labels of which one changes with each release.
pub fn selector_has_version<'a>(code: Code, problem: &str, labels: Node) -> Option<Defect<'a>> {
    let mut versioned = labels.entries();
    versioned.retain(|key, value| looks_like_a_version(key, *value));
    let keys = join_truncated(versioned.keys().map(|key| format!("`{key}`")));
    let detail = format!("An upgrade that changes {keys} fails with \"field is immutable\".");
    let warning = Defect::new(code, problem)
        .detail(detail)
        .help("For a new install, write a selector without the version.");
    (!versioned.is_empty()).then_some(warning)
}

fn looks_like_a_version(key: &str, value: Node) -> bool {
    let text = value.as_str().unwrap_or_default().as_bytes();
    let is_dotted = |it: &[u8]| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']);
    key.to_lowercase().ends_with("version") || text.windows(3).any(is_dotted)
}

/// Every API version refuses a selector that is empty, or that does not match the pod template.
fn check_selector(spec: &Field) -> Result<(), NotMigrated> {
    let selector = spec.get("selector");
    let wanted = selector.node.get("matchLabels").entries();
    let is_empty = wanted.is_empty() && is_blank(&selector.get("matchExpressions"));
    let problem = "is missing or empty. Give it the pod template's labels.";
    require(!is_empty, &selector, problem)?;
    let labels = spec.at("template.metadata.labels").node.entries();
    let matches = wanted.iter().all(|(key, value)| {
        let label = labels.get(key);
        label.is_some_and(|label| label.as_str() == value.as_str())
    });
    let problem = "does not match the pod template's labels. Make them agree.";
    require(matches, &selector, problem)
}

/// The name becomes each pod's `subdomain`, so from 1.33 the server requires a DNS label.
fn check_service_name(field: &Field) -> Result<(), NotMigrated> {
    let name = field.node.as_str().unwrap_or_default();
    let is_label = is_dns_name(name) && !name.contains('.') && name.len() <= 63;
    let problem = "must be a Service's name, in lower case and without dots. Correct it.";
    require(
        is_label || name.is_empty() || is_variable(name),
        field,
        problem,
    )
}

fn extensions_deployment(migration: &mut Migration, spec: &Field) {
    if spec.at("strategy.type").node.as_str() != Some("Recreate") {
        migration.set_old_default(&spec.at("strategy.rollingUpdate.maxSurge"), 1);
        migration.set_old_default(&spec.at("strategy.rollingUpdate.maxUnavailable"), 1);
    }
    migration.set_old_default(&spec.get("progressDeadlineSeconds"), UNLIMITED);
    migration.set_old_default(&spec.get("revisionHistoryLimit"), UNLIMITED);

    // kustomize adds `commonLabels` to the selectors in these fields in `apps`, and not in
    // `extensions`, so the migration could change where the pods are scheduled.
    let has = |keys| !spec.at("template.spec").at(keys).node.is_unset();
    let has_affinity = has("affinity.podAffinity") || has("affinity.podAntiAffinity");
    if has_affinity || has("topologySpreadConstraints") {
        migration.requires(Precondition::NoSelectorLabels);
    }
}

/// apps/v1 has no `rollbackTo` or `templateGeneration`. The API server's own conversion keeps their
/// numbers in annotations, and so does the migration.
fn move_to_annotation(migration: &mut Migration) {
    const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";
    const GENERATION: &str = "deprecated.daemonset.template.generation";
    let (path, number, annotation) = match &*migration.object.gvk.kind {
        "Deployment" => ("spec.rollbackTo", Some("revision"), ROLLBACK_TO),
        "DaemonSet" => ("spec.templateGeneration", None, GENERATION),
        _ => return,
    };
    let field = migration.object.root().at(path);
    let step = format!("moving `{path}` into an annotation");
    if !field.node.is_unset() {
        let number = number.map_or(field.node, |key| field.node.get(key));
        let number = number.to_value().as_i64().unwrap_or_default();
        migration.annotate(&step, annotation, number.to_string());
    }
    migration.remove(&step, &field);
}
