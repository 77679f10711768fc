//! Catches an `owners` entry that calls a custom resource by another name than its plural.

use super::code;
use super::required_grant::EnvironmentRbac;
use crate::finding::Severity;
use crate::k8s::names::without_version;
use crate::k8s::{Crd, GroupResource, plural};
use crate::rules::defect::Defect;
use crate::settings::Owner;
use crate::suggest;

/// A grant under such a name would do nothing, so none is made.
pub(super) fn misspelling<'a>(
    installs: &[EnvironmentRbac<'_, 'a>],
    entry: &'a Owner,
) -> Option<Defect<'a>> {
    let written = entry.resource();
    if installs.iter().any(|it| it.environment.is_known(written)) {
        return None;
    }
    let group = without_version(written.group);
    let crds = installs
        .iter()
        .flat_map(|it| it.environment.objects())
        .filter_map(Crd::new);
    let defined = crds
        .filter(|crd| crd.is_called(written.resource))
        .filter_map(|crd| crd.resource());
    let mut defined = defined.filter(|it| it.group == group);

    // With no CRD to go by, the roles show the spelling.
    let is_in_a_role = |resource: GroupResource| {
        let roles = installs.iter().flat_map(|it| it.rbac.roles());
        roles.flat_map(|role| &role.rules).any(|rule| {
            rule.groups.contains(&resource.group)
                && rule.matching(None).any(|it| it == resource.resource)
        })
    };
    let plural = plural(written.resource);
    let spellings = [written.resource, &plural].map(|it| GroupResource::new(group, it));
    let in_roles = || {
        spellings
            .into_iter()
            .find(|it| is_in_a_role(*it))
            .filter(|it| *it != written)
    };

    let by_one_key = || {
        let siblings = installs
            .iter()
            .flat_map(|it| it.environment.defined(GroupResource::new(group, "*")));
        let mut near =
            siblings.filter(|it| suggest::edit_distance(written.resource, it.resource) == 1);
        near.next().copied().filter(|_| !is_in_a_role(written))
    };

    let meant = defined.next().or_else(in_roles).or_else(by_one_key)?;
    let problem = format!("owners: `{entry}` is no resource, so a grant for it would do nothing.");
    let defect = Defect::new(code::OWNER_MISSPELLED, problem).severity(Severity::Error);
    Some(defect.help(format!("Write `{meant}`.")))
}
