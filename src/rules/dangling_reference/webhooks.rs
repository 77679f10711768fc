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
use crate::yaml::Node;

/// The label that the API server gives every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(super) fn check<'a>(environment: &Environment<'a>, pods: &Pods<'a>) -> Vec<Defect<'a>> {
    let judged = environment
        .objects()
        .filter(|it| is_judged(environment, it))
        .collect_vec();
    let is_namespace = |it: &&Object| it.gvk.group.is_empty() && it.gvk.kind == "Namespace";
    let namespaces = judged.iter().copied().filter(is_namespace);
    let namespaces: HashMap<_, _> = namespaces.map(|it| (it.name, it)).collect();
    let resolver = Resolver::new(&environment.names);

    let blocks_itself = |webhook: Webhook<'a>| {
        let (namespace, name) = webhook.client_config().service()?;
        let services = resolver.resolve(webhook.object, Kind::Service, namespace, name);
        let service = services.first().filter(|it| is_judged(environment, it))?;
        let namespace = service.namespace.or(namespace)?;
        let selector = webhook.field.node.get("namespaceSelector");
        if is_variable(namespace)
            || !matches_namespace(selector, namespace, namespaces.get(namespace).copied())
        {
            return None;
        }
        let selection = pods.select(Some(namespace), &selector_of(service)?);
        let help = "Exclude those pods with a `namespaceSelector` or an `objectSelector`.";
        Some(deadlock(&webhook, pods.of(&selection))?.help(help))
    };
    let webhooks = judged.iter().copied().flat_map(Webhook::all_in);
    let strict = webhooks.filter(must_approve_pods);
    let mut defects = strict.filter_map(blocks_itself).collect_vec();
    for csv in judged.into_iter().filter(|it| watches_own_namespace(it)) {
        defects.extend(olm_webhooks(csv, pods));
    }
    defects
}

/// OLM limits a ClusterServiceVersion's webhooks to the namespaces that the operator watches.
fn watches_own_namespace(object: &Object) -> bool {
    let includes_own = |mode: Node| {
        let name = mode.get("type").as_str();
        matches!(name, Some("AllNamespaces" | "OwnNamespace"))
            && mode.get("supported").as_bool() == Some(true)
    };
    let spec = object.node.get("spec");
    object.is(Kind::ClusterServiceVersion) && spec.get("installModes").items().any(includes_own)
}

fn olm_webhooks<'a>(csv: &'a Object<'a>, pods: &Pods<'a>) -> Vec<Defect<'a>> {
    let blocks_itself = |webhook: Webhook<'a>| {
        let name = webhook.field.node.get("deploymentName").as_str()?;
        let serves = |pod: &&Pod| pod.template.object.id == csv.id && pod.template.name == name;
        let defect = deadlock(&webhook, pods.all.iter().filter(serves))?;
        Some(defect.help("Exclude those pods with an `objectSelector`."))
    };
    let definitions = csv.root().at("spec.webhookdefinitions").items();
    let webhooks = definitions.map(|field| Webhook { object: csv, field });
    let strict = webhooks.filter(must_approve_pods);
    strict.filter_map(blocks_itself).collect()
}

/// The warning, if the webhook's `objectSelector` matches all the pods that serve the webhook.
fn deadlock<'p, 'a: 'p>(
    webhook: &Webhook<'a>,
    mut own: impl Iterator<Item = &'p Pod<'a>>,
) -> Option<Defect<'a>> {
    let selector = webhook.field.node.get("objectSelector");
    let is_blocked = |pod: &Pod| pod.is_judged && matches(selector, &pod.labels());
    let workload = own.next().filter(|it| is_blocked(it))?.workload();
    let problem = "The webhook fails closed, and matches its own pods.";
    own.all(is_blocked).then(|| {
        Defect::new(code::WEBHOOK_BLOCKS_ITSELF, problem)
            .at(webhook.object, webhook.field.path.clone())
            .detail(format!(
                "Once {workload} has no ready pod, no new one can be created."
            ))
    })
}

/// Whether creating a pod fails while the webhook is down. `matchConditions` are not evaluated.
fn must_approve_pods(Webhook { object, field }: &Webhook) -> bool {
    let fails_closed = match field.node.get("failurePolicy").as_str() {
        Some(policy) => policy == "Fail",
        None => object.gvk.version != "v1beta1",
    };
    fails_closed
        && field.node.get("matchConditions").items().next().is_none()
        && field.node.get("rules").items().any(is_for_new_pods)
}

fn is_for_new_pods(rule: Node) -> bool {
    let has = |key, wanted: &[&str]| {
        let mut values = rule.get(key).items().filter_map(Node::as_str);
        values.any(|it| it == "*" || wanted.contains(&it))
    };
    has("apiGroups", &[""])
        && has("apiVersions", &["v1"])
        && has("operations", &["CREATE"])
        && has("resources", &["pods", "*/*"])
        && rule.get("scope").as_str() != Some("Cluster")
}

/// An unset selector matches everything, and one that we cannot evaluate matches nothing.
fn matches(selector: Node, labels: &Labels) -> bool {
    let expressions = selector.get("matchExpressions").items();
    let values = expressions.flat_map(|it| it.get("values").items());
    let has_variable = values.filter_map(Node::as_str).any(is_variable);
    let parsed = serde_json::from_value::<Option<LabelSelector>>(selector.to_value()).ok();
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
