//! The setting `podSecurityPolicies: drop`, which removes a PodSecurityPolicy that the cluster does
//! not serve.
//!
//! Nothing replaces the object. It did two things, and the finding says what becomes of each. It
//! limited pods, which a label on their namespace does now. And it filled in fields that pods left
//! unset, such as `fsGroup`, which nothing does now.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use kube_core::GroupVersionKind;

use super::{code, policy_defaults};
use crate::finding::Verb;
use crate::k8s::pod_security::{ENFORCE_LABEL, Level, Policy};
use crate::k8s::rbac::{PolicyRule, RbacGraph, Subject};
use crate::k8s::{Builtin, Environment, GroupResource, Object, PodTemplate};
use crate::rules::api_migration::unserved_error;
use crate::rules::defect::{Defect, Repair};
use crate::rules::error_pattern::KnownError;
use crate::rules::rule::Context;
use crate::settings::PodSecurityPolicies;
use crate::text::{MOST_LISTED, and_list, join_truncated, sentences, shell_word};

pub(super) const KIND: &str = "PodSecurityPolicy";

/// The first minor version of Kubernetes that has the kind in no group.
const GONE_SINCE: u16 = 25;

/// Whether the object is a policy, and the cluster has none. An older cluster may still enforce
/// policies, so there even one with the wrong `apiVersion` is not dropped.
pub(super) fn is_gone(cx: &Context, object: &Object) -> bool {
    object.gvk.kind == KIND
        && Builtin::of(&object.gvk).is_some()
        && cx.cluster.is_at_least(GONE_SINCE)
}

/// Drops each policy that is gone, or else reports the policy and names the setting.
pub(super) fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let policies = environment.own_objects().filter(|it| is_gone(cx, it));
    let policies = policies.collect_vec();
    if cx.settings.pod_security_policies == PodSecurityPolicies::Report {
        let setting = cx.settings.with_value("podSecurityPolicies", "drop");
        let help = format!(
            "{KIND} has no replacement. Turn the policy off in the chart's values, or add {setting}."
        );
        return policies
            .into_iter()
            .map(|it| error(it).help(&help))
            .collect();
    }
    if policies.is_empty() {
        return Vec::new();
    }
    let all_pods = environment.objects().flat_map(PodTemplate::all_in);
    let all_pods = all_pods.collect_vec();
    let levels = levels_by_namespace(cx, &all_pods);
    let defects = policies.into_iter().map(|policy| {
        let pods = pods_under(policy, &all_pods, cx.rbac(environment));
        let level = (!cx.cluster.is_openshift()).then(|| level_advice(&pods, &levels));
        let lost = policy_defaults::lost(policy, &pods);
        let lost = (!lost.is_empty()).then(|| {
            format!(
                "Pods no longer get the policy's defaults: {}.",
                and_list(&lost)
            )
        });
        let caveat = sentences([lost.as_deref(), level.as_deref()]);

        let mut repair = Repair::new(Verb::Remove, "the PodSecurityPolicy", []);
        repair.removes_object = true;
        let defect = error(policy).repair(repair);
        defect.caveat(Some(caveat).filter(|it| !it.is_empty()))
    });
    defects.collect()
}

fn error<'a>(policy: &'a Object<'a>) -> Defect<'a> {
    let api = policy.gvk.api_version();
    let problem = match Builtin::removal(&policy.gvk) {
        Some(removed_in) => format!("{api} was removed in Kubernetes {removed_in}."),
        None => format!("{api} never had {KIND}, and Kubernetes 1.{GONE_SINCE} removed the kind."),
    };
    unserved_error(code::API_REMOVED, policy, problem)
}

/// Explains a log's "no matches for kind" about a policy.
pub(super) fn unserved(gvk: &GroupVersionKind, cause: String) -> KnownError {
    let mut advice = format!(
        "{KIND} has no replacement. Turn the policy off in the chart's values, or drop the object."
    );
    if gvk.api_version() != "policy/v1beta1" {
        advice += " Before Kubernetes 1.25, write `apiVersion: policy/v1beta1` instead.";
    }
    let mut error = KnownError::new(cause, &[code::API_REMOVED]).advice(advice);
    error.removed_api = Some(gvk.clone());
    error
        .needs_setting("kubernetesVersion", format!("1.{GONE_SINCE}"))
        .needs_setting("podSecurityPolicies", "drop")
}

/// The pods whose ServiceAccount may `use` the policy. If the input binds the policy to none of them,
/// a binding elsewhere may, and so all of them count.
fn pods_under<'p, 'a>(
    policy: &Object<'a>,
    pods: &'p [PodTemplate<'a>],
    rbac: &RbacGraph<'a>,
) -> Vec<&'p PodTemplate<'a>> {
    let grants_use = |rule: &PolicyRule| {
        let covers = |group| rule.covers(GroupResource::new(group, "podsecuritypolicies"));
        let names_policy = policy.known_names().any(|name| rule.names.contains(&name));
        rule.has_verb("use")
            && (covers("policy") || covers("extensions"))
            && (rule.names.is_empty() || names_policy)
    };
    let role_sets = rbac.role_sets.iter().positions(|sources| {
        let mut rules = sources.iter().flat_map(|source| rbac.rules(source.role));
        rules.any(grants_use)
    });
    let role_sets: HashSet<_> = role_sets.collect();
    let bound = rbac.bound_subjects.iter();
    let bound = bound.filter(|it| role_sets.contains(&it.role_set));
    let subjects: HashSet<_> = bound.map(|it| it.subject).collect();
    let may_use = |pod: &&PodTemplate<'a>| {
        let mut identities = Subject::Account(rbac.account_of(pod)).with_groups();
        identities.any(|it| subjects.contains(&it))
    };
    match pods.iter().filter(may_use).collect_vec() {
        users if users.is_empty() => pods.iter().collect(),
        users => users,
    }
}

/// The strictest level that admits every pod of each namespace, since a label holds for them all. A
/// workload that names no namespace may be in any.
fn levels_by_namespace<'a>(
    cx: &Context,
    pods: &[PodTemplate<'a>],
) -> BTreeMap<Option<&'a str>, Level> {
    let policy = Policy {
        level: Level::Restricted,
        pinned: None,
        cluster: cx.cluster.version,
    };
    let levels = pods.iter();
    let levels = levels.map(|pod| (pod.object.namespace, policy.strictest_level_for(pod)));
    let own = levels.into_grouping_map().min();
    let anywhere = own.get(&None).copied().unwrap_or(Level::Restricted);
    let lowest = own.values().copied().min().unwrap_or(anywhere);
    let levels = own.into_iter().map(|(namespace, level)| match namespace {
        Some(_) => (namespace, level.min(anywhere)),
        None => (namespace, lowest),
    });
    levels.collect()
}

fn level_advice(pods: &[&PodTemplate], levels: &BTreeMap<Option<&str>, Level>) -> String {
    if pods.is_empty() {
        return format!(
            "The input has no pods from which to tell a Pod Security level. To limit pods, give \
             their namespace the label `{ENFORCE_LABEL}`."
        );
    }
    let namespaces = pods.iter().map(|pod| pod.object.namespace);
    let mut namespaces = namespaces.sorted().dedup().collect_vec();
    // A chart names the release's namespace on some of its workloads only.
    if namespaces.len() > 1 {
        namespaces.retain(Option::is_some);
    }
    let by_level = namespaces.into_iter().into_group_map_by(|it| levels[it]);
    let advice = by_level.into_iter().sorted().map(|(level, namespaces)| {
        let (place, words) = match namespaces.into_iter().flatten().collect_vec() {
            names if names.is_empty() => (String::new(), "NAMESPACE".to_owned()),
            names => (
                format!(" in {}", join_truncated(&names)),
                names
                    .into_iter()
                    .take(MOST_LISTED)
                    .map(shell_word)
                    .join(" "),
            ),
        };
        format!(
            "The strictest Pod Security level that admits the pods{place} is {level}: \
             `kubectl label namespace {words} {ENFORCE_LABEL}={level}`."
        )
    });
    advice.collect_vec().join(" ")
}
