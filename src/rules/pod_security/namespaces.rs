//! Finds the Pod Security policy that each namespace enforces, from the labels of the input's
//! Namespaces, and from the setting `podSecurity` or else the labels in a live cluster.

use std::collections::BTreeMap;

use super::code;
use crate::cluster::live::{LiveCluster, Stored};
use crate::k8s::pod_security::{ENFORCE_LABEL, Level, Policy};
use crate::k8s::{Environment, KubernetesVersion, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::yaml::Field;

/// The labels that hold a level. Each has a twin that ends in `-version`.
const LEVEL_LABELS: [&str; 3] = [
    ENFORCE_LABEL,
    "pod-security.kubernetes.io/audit",
    "pod-security.kubernetes.io/warn",
];

const LEVEL_ERROR: &str = "must be one of privileged, baseline, restricted";
const VERSION_ERROR: &str = "must be \"latest\" or \"v1.x\"";

pub(super) struct Namespaces<'a> {
    /// For a namespace with no label of its own, and a workload that names no namespace.
    default: Option<Policy>,
    /// `None` if the labels cannot be read.
    labelled: BTreeMap<&'a str, Option<Policy>>,
    /// The cluster whose labels count for the other namespaces.
    live: Option<&'a LiveCluster>,
    version: Option<KubernetesVersion>,
}

impl<'a> Namespaces<'a> {
    pub fn new(cx: &Context<'a>, environment: &Environment<'a>) -> Self {
        let policy = |level, pinned| Policy {
            level,
            pinned,
            cluster: cx.cluster.version,
        };
        let mut labelled = BTreeMap::new();
        // An overlay's own copy of a Namespace counts, and not one that is only deployed beside it.
        let others = environment
            .objects()
            .filter(|it| environment.is_context(it));
        for namespace in others
            .chain(environment.own_objects())
            .filter(|it| is_namespace(it))
        {
            let [level, version] = [ENFORCE_LABEL.to_owned(), version_label(ENFORCE_LABEL)]
                .map(|key| labels(namespace).get(key).node);
            if level.is_unset() && version.is_unset() {
                continue;
            }
            let level = match level.as_str() {
                None if level.is_unset() => cx.settings.pod_security,
                text => text.and_then(Level::from_label),
            };
            let pinned = match version.as_str() {
                None if version.is_unset() => Some(None),
                text => text.and_then(parse_version).map(PolicyVersion::pinned),
            };
            let own = level
                .zip(pinned)
                .map(|(level, pinned)| policy(level, pinned));
            labelled.insert(namespace.name, own);
        }
        Self {
            default: cx.settings.pod_security.map(|level| policy(level, None)),
            labelled,
            live: cx.cluster.live(),
            version: cx.cluster.version,
        }
    }

    pub fn has_labels(&self) -> bool {
        !self.labelled.is_empty() || self.live.is_some()
    }

    /// `None` if the policy of the workload's namespace is not known.
    pub fn policy_of(&self, workload: &Object) -> Option<Policy> {
        let own = workload.namespace.and_then(|name| self.labelled.get(name));
        own.copied()
            .unwrap_or_else(|| self.default.or_else(|| self.live_policy_of(workload)))
    }

    fn live_policy_of(&self, workload: &Object) -> Option<Policy> {
        let live = self.live?;
        let Stored::Present(namespace) = live.get(&live.namespace_of(workload)) else {
            return None;
        };
        let version = namespace.labels.get(&version_label(ENFORCE_LABEL));
        Some(Policy {
            level: Level::from_label(namespace.labels.get(ENFORCE_LABEL)?)?,
            pinned: version.and_then(|it| parse_version(it)?.pinned()),
            cluster: self.version,
        })
    }

    /// The namespaces whose own label is laxer than `level`.
    pub fn below(&self, level: Level) -> impl Iterator<Item = &'a str> {
        let all = self.labelled.iter();
        let laxer = all.filter(move |(_, policy)| policy.is_some_and(|it| it.level < level));
        laxer.map(|(name, _)| *name)
    }
}

/// The labels for which the server refuses to create a Namespace, such as `enforce: Restricted`.
pub(super) fn invalid_labels<'a>(environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let mut defects = Vec::new();
    for namespace in environment.own_objects().filter(|it| is_namespace(it)) {
        let mut check = |key: String, is_valid: fn(&str) -> bool, error: &str| {
            let label = labels(namespace).get(key);
            // A later step may replace a variable such as `${LEVEL}`.
            let Some(value) = label
                .node
                .as_str()
                .filter(|it| !is_valid(it) && !it.contains('$'))
            else {
                return;
            };
            let defect = Defect::new(code::LABEL_INVALID, format!("The label {error}."))
                .at(namespace, label.path)
                .detail(format!("The value is {value:?}."))
                .consequence("The server refuses to create the Namespace.");
            defects.push(defect);
        };
        for key in LEVEL_LABELS {
            check(
                key.to_owned(),
                |it| Level::from_label(it).is_some(),
                LEVEL_ERROR,
            );
            check(
                version_label(key),
                |it| parse_version(it).is_some(),
                VERSION_ERROR,
            );
        }
    }
    defects
}

enum PolicyVersion {
    Latest,
    Pinned(KubernetesVersion),
}

impl PolicyVersion {
    fn pinned(self) -> Option<KubernetesVersion> {
        match self {
            Self::Latest => None,
            Self::Pinned(version) => Some(version),
        }
    }
}

/// The server takes `latest` and `v1.30`, but neither `1.30` nor `v1.30.2`.
fn parse_version(text: &str) -> Option<PolicyVersion> {
    if text == "latest" {
        return Some(PolicyVersion::Latest);
    }
    let version = KubernetesVersion::v1(text.strip_prefix("v1.")?.parse().ok()?);
    (text == format!("v{version}")).then_some(PolicyVersion::Pinned(version))
}

fn version_label(level_label: &str) -> String {
    format!("{level_label}-version")
}

fn labels<'a>(namespace: &Object<'a>) -> Field<'a> {
    namespace.root().at("metadata.labels")
}

fn is_namespace(object: &Object) -> bool {
    object.gvk.kind == "Namespace" && object.gvk.group.is_empty()
}
