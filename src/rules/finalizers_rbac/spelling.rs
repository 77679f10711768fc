//! Catches an entry of the `owners` setting that misspells a custom resource.
//!
//! RBAC knows only the plural, so a rule for `widget.example.com`, `widgets.v1.example.com` or
//! `widgtes.example.com` would be accepted and do nothing.

use super::required_grant::EnvironmentRbac;
use crate::k8s::names::without_version;
use crate::k8s::{Crd, Environment, GroupResource, plural};
use crate::suggest::edit_distance;

/// The resource that the user meant, if `written` is a misspelling.
pub(super) fn correction<'a>(
    envs: &[EnvironmentRbac<'_, 'a>],
    written: GroupResource<'a>,
) -> Option<String> {
    let environments = || envs.iter().map(|it| it.environment);
    if environments().any(|it| it.is_known(written)) {
        return None;
    }
    let group = without_version(written.group);
    let objects = environments().flat_map(Environment::objects);
    let mut crds = objects
        .filter_map(Crd::new)
        .filter(|it| it.is_called(written.resource));
    if let Some(defined) = crds.find_map(|crd| crd.resource().filter(|it| it.group == group)) {
        return Some(defined.to_string());
    }

    // Without a CRD of that name, the roles show the spelling.
    let is_in_a_role = |resource: &GroupResource| {
        let roles = envs.iter().flat_map(|it| &it.rbac.graph.roles);
        roles.flat_map(|role| &role.rules).any(|rule| {
            rule.groups.contains(&resource.group)
                && rule.matching(None).any(|it| it == resource.resource)
        })
    };
    let plural = plural(written.resource);
    let spellings = [written.resource, &plural].map(|it| GroupResource::new(group, it));
    let in_a_role = spellings.into_iter().find(is_in_a_role);
    if let Some(spelling) = in_a_role.filter(|it| *it != written) {
        return Some(spelling.to_string());
    }

    let mut in_group = environments().flat_map(|it| it.defined(GroupResource::new(group, "*")));
    let similar = in_group.find(|it| edit_distance(written.resource, it.resource) == 1)?;
    (!is_in_a_role(&written)).then(|| similar.to_string())
}
