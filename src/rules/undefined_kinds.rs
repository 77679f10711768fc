//! Finds the objects whose kind the input does not define, so that the cluster must have it already.
//! `dangling-reference` lists those kinds, and with a live cluster `removed-api` checks them.

use std::collections::HashSet;

use super::missing_object::is_variable;
use crate::k8s::{Builtin, Crd, Environment, Kind, Object};

/// How the groups of tools' own files end, such as `kustomize.config.k8s.io`. No cluster gets those.
const CONFIG_GROUPS: [&str; 4] = [
    "config.k8s.io",
    "config.kubernetes.io",
    "kpt.dev",
    "krm-mend.dev",
];

/// The built-in objects, and the custom resources that have no CRD or `APIService` in the input.
pub fn objects<'a>(environments: &[Environment<'a>]) -> impl Iterator<Item = &'a Object<'a>> {
    let all = environments.iter().flat_map(Environment::objects);
    let defined: HashSet<_> = all.filter_map(defined_by).collect();
    let own = environments.iter().flat_map(Environment::own_objects);
    own.filter(move |object| {
        let (group, kind) = (&*object.gvk.group, &*object.gvk.kind);
        goes_to_a_cluster(object)
            && !defined.contains(&(group, Some(kind)))
            && !defined.contains(&(group, None))
    })
}

/// The group and kind that a CRD defines, or the whole group of an `APIService`.
fn defined_by<'a>(object: &'a Object<'a>) -> Option<(&'a str, Option<&'a str>)> {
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
fn goes_to_a_cluster(object: &Object) -> bool {
    let group = &*object.gvk.group;
    (group.contains('.') || Builtin::is_group(group))
        && !object.name.is_empty()
        && !object.is(Kind::ClusterServiceVersion)
        && !is_variable(group)
        && !CONFIG_GROUPS.iter().any(|it| group.ends_with(it))
}
