//! Warns of an admission webhook that must approve the very pods that serve it.
//!
//! If it fails closed, then once none of those pods is ready, none can be created again. The first
//! install often works, because the pod is created a moment before the webhook.

use std::collections::HashMap;

use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_core::{Selector, SelectorExt};

use super::code;
use super::pods::{Labels, Pod, Pods, is_judged, labels};
use super::services::selector_of;
use crate::k8s::{Environment, Kind, Object, Resolver, Webhook};
use crate::rules::defect::Defect;
use crate::rules::missing_object::is_variable;
use crate::yaml::{Field, Node};

/// The label that the API server gives every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(super) fn check<'a>(environment: &Environment<'a>, pods: &Pods<'a>) -> Vec<Defect<'a>> {
    let judged = || {
        environment
            .objects()
            .filter(|it| is_judged(environment, it))
    };
    let is_namespace = |it: &&Object| it.gvk.group.is_empty() && it.gvk.kind == "Namespace";
    let namespaces: HashMap<_, _> = judged()
        .filter(is_namespace)
        .map(|it| (it.name, it))
        .collect();
    let resolver = Resolver::new(&environment.names);

    let blocks_itself = |webhook: Webhook<'a>| {
        let (Webhook { object, field }, (namespace, name)) =
            (&webhook, webhook.client_config().service()?);
        let default_policy = if object.gvk.version == "v1" {
            "Fail"
        } else {
            "Ignore"
        };
        if !must_approve_pods(field.node, default_policy) {
            return None;
        }
        let services = resolver.resolve(object, Kind::Service, namespace, name);
        let service = services.first().filter(|it| is_judged(environment, it))?;
        let namespace = service
            .namespace
            .or(namespace)
            .filter(|it| !is_variable(it))?;
        let selection = pods.select(Some(namespace), &selector_of(service)?);
        let is_blocked =
            |pod: &Pod| pod.is_judged && matches(field.node.get("objectSelector"), &pod.labels);
        let is_deadlock = pods.of(&selection).all(is_blocked)
            && matches_namespace(
                field.node.get("namespaceSelector"),
                namespace,
                namespaces.get(namespace).copied(),
            );
        let pod = pods.of(&selection).next().filter(|_| is_deadlock)?;
        Some(
            defect(object, field, pod)
                .help("Exclude those pods with a `namespaceSelector` or an `objectSelector`."),
        )
    };
    let mut defects = judged()
        .flat_map(Webhook::all_in)
        .filter_map(blocks_itself)
        .collect_vec();
    for csv in judged().filter(|it| it.is(Kind::ClusterServiceVersion)) {
        defects.extend(olm_webhooks(csv, pods));
    }
    defects
}

/// OLM limits a ClusterServiceVersion's webhooks to the namespaces that the operator watches.
fn olm_webhooks<'a>(csv: &'a Object<'a>, pods: &Pods<'a>) -> Vec<Defect<'a>> {
    let watches_itself = csv
        .node
        .get("spec")
        .get("installModes")
        .items()
        .any(|mode| {
            let is_own = matches!(
                mode.get("type").as_str(),
                Some("AllNamespaces" | "OwnNamespace")
            );
            is_own && mode.get("supported").as_bool() == Some(true)
        });
    let webhooks = csv.root().at("spec.webhookdefinitions").items();
    let strict = webhooks.filter(|it| watches_itself && must_approve_pods(it.node, "Fail"));
    let defects = strict.filter_map(|webhook| {
        let name = webhook.node.get("deploymentName").as_str()?;
        let pod = pods
            .judged()
            .find(|it| it.template.object.id == csv.id && it.template.name == name)?;
        let help = "Exclude those pods with an `objectSelector`.";
        matches(webhook.node.get("objectSelector"), &pod.labels)
            .then(|| defect(csv, &webhook, pod).help(help))
    });
    defects.collect()
}

fn defect<'a>(object: &'a Object<'a>, webhook: &Field, pod: &Pod) -> Defect<'a> {
    Defect::new(
        code::WEBHOOK_BLOCKS_ITSELF,
        "The webhook fails closed, and matches its own pods.",
    )
    .at(object, webhook.path.clone())
    .detail(format!(
        "Once {} has no ready pod, no new one can be created.",
        pod.workload()
    ))
}

/// Whether creating a pod fails while the webhook is down. `matchConditions` are not evaluated.
fn must_approve_pods(webhook: Node, default_policy: &str) -> bool {
    let matches_pods = |rule: Node| {
        let has = |key, values: &[&str]| {
            rule.get(key)
                .items()
                .filter_map(Node::as_str)
                .any(|it| it == "*" || values.contains(&it))
        };
        has("apiGroups", &[""])
            && has("apiVersions", &["v1"])
            && has("operations", &["CREATE"])
            && has("resources", &["pods", "*/*"])
            && rule.get("scope").as_str() != Some("Cluster")
    };
    webhook
        .get("failurePolicy")
        .as_str()
        .unwrap_or(default_policy)
        == "Fail"
        && webhook.get("matchConditions").items().next().is_none()
        && webhook.get("rules").items().any(matches_pods)
}

/// An unset selector matches everything, and one that we cannot evaluate matches nothing.
fn matches(selector: Node, labels: &Labels) -> bool {
    let value = selector.to_value();
    let has_variable = value
        .to_string()
        .split('"')
        .skip(1)
        .step_by(2)
        .any(is_variable);
    let parsed = serde_json::from_value::<Option<LabelSelector>>(value).ok();
    let parsed = parsed.and_then(|it| Selector::try_from(it.unwrap_or_default()).ok());
    !has_variable && parsed.is_some_and(|it| it.matches(labels))
}

/// A namespace is often labelled after it is created, by a hook or by the operator. So a selector
/// counts as a match only if every label that it reads is known.
fn matches_namespace(selector: Node, name: &str, namespace: Option<&Object>) -> bool {
    let written = namespace.and_then(|it| labels(it.node.get("metadata").get("labels")));
    let mut known = written.unwrap_or_default();
    known.insert(NAME_LABEL.to_owned(), name.to_owned());
    let mut keys = selector
        .get("matchExpressions")
        .items()
        .map(|it| it.get("key").as_str());
    keys.all(|key| key.is_some_and(|it| known.contains_key(it))) && matches(selector, &known)
}
