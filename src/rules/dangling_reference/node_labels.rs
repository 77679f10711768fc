//! Warns of a pod that needs the node label `node-role.kubernetes.io/master`.
//!
//! kubeadm dropped that label in 1.24 and its taint in 1.25, for `control-plane`. OpenShift still
//! has the old label, so the advice is to accept both.

use super::code;
use super::pods::{Pod, Pods};
use crate::cluster::Platform;
use crate::finding::Severity;
use crate::k8s::{Environment, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::yaml::{Node, Path};

const MASTER: &str = "node-role.kubernetes.io/master";
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

pub(super) fn check<'a>(
    cx: &Context,
    environment: &Environment<'a>,
    pods: &Pods<'a>,
) -> Vec<Defect<'a>> {
    let may_be_openshift = || match cx.cluster.platform {
        Some(platform) => platform == Platform::OpenShift,
        None => environment.objects().any(is_only_for_openshift),
    };
    if !cx.cluster.is_at_least(24) || may_be_openshift() {
        return Vec::new();
    }
    let defects = pods
        .judged()
        .filter_map(|it| needs_label(it).or_else(|| skips_control_plane(it)));
    defects.collect()
}

fn is_only_for_openshift(object: &Object) -> bool {
    object.gvk.group.ends_with(".openshift.io")
        || object
            .namespace
            .is_some_and(|it| it.starts_with("openshift-"))
}

fn needs_label<'a>(pod: &Pod<'a>) -> Option<Defect<'a>> {
    let problem = format!("The pods need the node label {MASTER}, which kubeadm dropped in 1.24.");
    let help = format!(
        "Use a node affinity with a term for that label and one for {CONTROL_PLANE}, and tolerate both taints."
    );
    let defect = Defect::new(code::MASTER_LABEL, problem)
        .at(pod.template.object, field_that_needs_label(pod)?)
        .consequence("Except on OpenShift, the pods stay Pending.");
    Some(defect.help(help))
}

fn field_that_needs_label(pod: &Pod) -> Option<Path> {
    let spec = pod.template.spec();
    let selected = spec.get("nodeSelector").get(MASTER);
    if !selected.node.is_unset() {
        return Some(selected.path);
    }
    let required = spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    let needs_label = |expression: Node| {
        let is_positive = matches!(expression.get("operator").as_str(), Some("Exists" | "In"));
        is_positive && expression.get("key").as_str() == Some(MASTER)
    };
    // A node must match one of the terms, and all the expressions of that term.
    let mut terms = required.node.get("nodeSelectorTerms").items().peekable();
    let has_terms = terms.peek().is_some();
    (has_terms && terms.all(|it| it.get("matchExpressions").items().any(needs_label)))
        .then_some(required.path)
}

/// A Deployment that cannot run on the control plane runs on a worker, and a DaemonSet loses a pod.
fn skips_control_plane<'a>(pod: &Pod<'a>) -> Option<Defect<'a>> {
    let tolerations = pod.template.spec().get("tolerations");
    let has = |test: &dyn Fn(&str) -> bool| {
        let for_scheduling = tolerations
            .node
            .items()
            .filter(|it| it.get("effect").as_str() != Some("NoExecute"));
        for_scheduling
            .map(|it| it.get("key").as_str().unwrap_or_default())
            .any(test)
    };
    // A toleration without a key is for every taint.
    if pod.template.kind != Kind::DaemonSet
        || !has(&|key| key == MASTER)
        || has(&|key| key.is_empty() || key == CONTROL_PLANE)
    {
        return None;
    }
    let problem = format!("The DaemonSet tolerates only the old taint {MASTER}.");
    let defect = Defect::new(code::MASTER_TOLERATION, problem)
        .at(pod.template.object, tolerations.path.clone())
        .severity(Severity::Info)
        .consequence("From kubeadm 1.24 on, control plane nodes get no pod.");
    Some(defect.help(format!("Also tolerate {CONTROL_PLANE}.")))
}
