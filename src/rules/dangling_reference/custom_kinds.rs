//! Lists, in one note, the custom kinds whose CRDs are not in the input. We cannot tell whether the
//! cluster has them, but if it does not, the apply fails halfway.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::code;
use crate::finding::Severity;
use crate::k8s::{Builtin, Crd, Environment, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::missing_object::is_variable;
use crate::rules::rule::Context;
use crate::text::join_truncated;
use crate::yaml::Path;

/// How the groups of tools' own files end, such as `kustomize.config.k8s.io`. No cluster gets those.
const CONFIG_GROUPS: [&str; 4] = [
    "config.k8s.io",
    "config.kubernetes.io",
    "kpt.dev",
    "krm-mend.dev",
];

pub(super) fn check<'a>(cx: &Context, environments: &[Environment<'a>]) -> Vec<Defect<'a>> {
    let all = environments.iter().flat_map(Environment::objects);
    let served: HashSet<_> = all.filter_map(served_by).collect();
    let lacks_crd = |object: &&'a Object<'a>| {
        let (group, kind) = (&*object.gvk.group, &*object.gvk.kind);
        let is_served = served.contains(&(group, Some(kind)))
            || served.contains(&(group, None))
            || (cx.cluster.is_openshift() && group.ends_with(".openshift.io"));
        is_custom(object) && !is_served && !cx.settings.skips(cx.rule, Some(object))
    };
    let own = environments.iter().flat_map(Environment::own_objects);
    let objects = own.filter(lacks_crd).collect_vec();
    let Some(first) = objects.first() else {
        return Vec::new();
    };
    let kinds: BTreeSet<_> = objects
        .iter()
        .map(|it| format!("{}.{}", it.gvk.kind, it.gvk.group))
        .collect();
    let defect = Defect::new(code::CRDS_NEEDED, "Some kinds have no CRD in these files.")
        .at(first, Path::of("kind"))
        .severity(Severity::Info);
    vec![defect.help(format!(
        "The cluster must already have {}.",
        join_truncated(kinds)
    ))]
}

/// The group and kind that a CRD defines, or the whole group of an `APIService`.
fn served_by<'a>(object: &'a Object<'a>) -> Option<(&'a str, Option<&'a str>)> {
    let spec = object.node.get("spec");
    match Crd::new(object) {
        Some(crd) => Some((
            crd.resource()?.group,
            spec.get("names").get("kind").as_str(),
        )),
        None if object.gvk.kind == "APIService" => Some((spec.get("group").as_str()?, None)),
        None => None,
    }
}

/// A ClusterServiceVersion is left out, as only OLM installs one.
fn is_custom(object: &Object) -> bool {
    let group = &*object.gvk.group;
    group.contains('.')
        && !object.name.is_empty()
        && !object.is(Kind::ClusterServiceVersion)
        && !Builtin::is_group(group)
        && !is_variable(group)
        && !CONFIG_GROUPS.iter().any(|it| group.ends_with(it))
}
