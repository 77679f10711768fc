//! Compares a workload's selector with the one in the cluster, and chooses one for a workload that
//! has none. `api-migration` and `invalid-object` share this.
//!
//! A selector can never change. The API versions before apps/v1 derived it from the pod template's
//! labels once, and kept it when the pods later got more labels. So the labels of today may not give
//! the selector that a cluster has.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_core::{Selector, SelectorExt};
use serde_json::{Value, json};

use super::rule::Context;
use crate::cluster::live::Stored;
use crate::input::Readiness;
use crate::k8s::Object;
use crate::yaml::Node;

/// The selector for a workload that has none.
pub enum NewSelector {
    /// The pod template's labels.
    FromLabels {
        /// Whether the cluster is known to accept that, as it lacks the workload or has that selector.
        is_confirmed: bool,
    },
    /// The cluster's own selector, which is another one, and also matches the pod template.
    FromCluster(Value),
    /// The cluster's selector, as kubectl writes one, which does not match the pod template.
    Conflict(String),
}

impl NewSelector {
    pub fn new(cx: &Context, object: &Object, labels: Node) -> Self {
        let stored = match stored_selector(cx, object) {
            Stored::Present(stored) => stored,
            stored => {
                let is_confirmed = stored == Stored::Absent;
                return Self::FromLabels { is_confirmed };
            }
        };
        // Another repair quotes a label such as `version: 2`.
        let labels = labels.entries().into_iter().filter_map(|(key, value)| {
            let text = value.as_str().or_else(|| value.as_written())?;
            Some((key.into_owned(), text.to_owned()))
        });
        let labels: BTreeMap<_, _> = labels.collect();
        if stored.match_expressions.is_none() && stored.match_labels.as_ref() == Some(&labels) {
            return Self::FromLabels { is_confirmed: true };
        }
        match Selector::try_from(stored.clone()) {
            Ok(selector) if selector.matches(&labels) => Self::FromCluster(json!(stored)),
            _ if is_final(cx, object) => Self::Conflict(as_text(stored)),
            _ => Self::FromLabels {
                is_confirmed: false,
            },
        }
    }
}

/// The selector that the cluster has for a workload, if the manifest has another one.
pub fn other_selector_in_cluster(cx: &Context, object: &Object) -> Option<String> {
    let Stored::Present(stored) = stored_selector(cx, object) else {
        return None;
    };
    let written = object.node.get("spec").get("selector").to_value();
    let (written, stored) = (
        as_text(&serde_json::from_value(written).ok()?),
        as_text(stored),
    );
    // A later step may replace a variable.
    (written != stored && !written.contains('$') && is_final(cx, object)).then_some(stored)
}

fn stored_selector<'a>(cx: &Context<'a>, object: &Object) -> Stored<&'a LabelSelector> {
    let stored = cx.cluster.live().map(|it| it.get(&it.name_of(object)));
    match stored {
        Some(Stored::Present(it)) if let Some(selector) = &it.selector => Stored::Present(selector),
        // Without a namespace, the workload may go to another one than the context's.
        Some(Stored::Absent) if object.namespace.is_some() && is_final(cx, object) => {
            Stored::Absent
        }
        _ => Stored::Unknown,
    }
}

/// False for a workload that kustomize may still rename, move or label.
fn is_final(cx: &Context, object: &Object) -> bool {
    matches!(cx.readiness(object), Readiness::Piped | Readiness::Stored)
}

/// For example `app=web,tier in (front)`.
fn as_text(selector: &LabelSelector) -> String {
    let selector = Selector::try_from(selector.clone());
    selector.map(|it| it.to_string()).unwrap_or_default()
}
