//! Grants controllers `update` on the finalizers of the resources that own their children.

mod declared;
mod inferred;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::json;

use super::{Context, Defect, Rule, listing};
use crate::bundle::GroupResource;
use crate::bundle::rbac::{Permissions, Rbac, Role, Scope, Subject};
use crate::finding::Severity;
use crate::settings::Platform;
use crate::yaml::{Edit, Path};

pub const RULE: Rule = Rule {
    name: "finalizers-rbac",
    summary: "Grants `update` on an owner's finalizers, which OpenShift demands of controllers",
    page: include_str!("../../../docs/rules/finalizers-rbac.md"),
    check,
};

/// A controller's reason to update an owner's finalizers.
#[derive(Debug)]
struct Need<'a> {
    /// The index of the access that shows it, and whose role would get the grant.
    access: usize,
    owner: GroupResource<'a>,
    /// Empty if it is for owners of any name.
    names: Vec<&'a str>,
}

/// One rule to append to a role.
#[derive(Debug, Default)]
struct Grant<'a> {
    resources: BTreeSet<&'a str>,
    subjects: BTreeSet<Subject<'a>>,
}

fn check<'a>(cx: &Context<'_, 'a>) -> Vec<Defect<'a>> {
    let rbac = &cx.bundle.rbac;
    let mut defects = Vec::new();
    let mut needs = inferred::needs(cx.bundle);
    for owner in &cx.settings.owners {
        match declared::needs(cx.bundle, owner) {
            Ok(declared) => needs.extend(declared),
            Err(problem) => {
                defects.push(Defect::new(Severity::Error, None, Path::default(), problem));
            }
        }
    }
    // The widest need is met first, as its grant may meet others; but a grant that will not be made
    // comes last. Names break ties, so that the order of the objects does not matter.
    needs.sort_by_cached_key(|need| {
        let access = &rbac.accesses[need.access];
        let role = preference(rbac.role(access));
        (
            rbac.role(access)
                .is_some_and(|role| (cx.is_exempt)(role.object)),
            access.scope,
            !need.names.is_empty(),
            role,
            access.subject,
            need.names.clone(),
        )
    });

    let (needs, out_of_reach) = needs.into_iter().partition::<Vec<_>, _>(|need| {
        rbac.accesses[need.access].scope == Scope::Cluster
            || !cx.bundle.is_cluster_scoped(need.owner)
    });
    let mut permissions = Permissions::new(rbac, "update", Some("finalizers"));
    let mut grants: BTreeMap<_, Grant> = BTreeMap::new();
    for need in &needs {
        let access = &rbac.accesses[need.access];
        if let Some(role) = access.role
            && let Some(names) = unmet(rbac, &permissions, need, access.scope)
        {
            permissions.grant(role, need.owner, &names);
            let grant = grants.entry((role, need.owner.group, names)).or_default();
            grant.resources.insert(need.owner.resource);
            grant.subjects.insert(access.subject);
        }
    }

    defects.extend(grants.into_iter().map(|((role, group, names), grant)| {
        missing_grant(cx, &rbac.roles[role], group, &names, &grant)
    }));
    let mut warned = HashSet::new();
    for need in &out_of_reach {
        let access = &rbac.accesses[need.access];
        if let Some(role) = rbac.role(access)
            && unmet(rbac, &permissions, need, Scope::Cluster).is_some()
            && warned.insert((access.role, need.owner))
        {
            let problem = format!(
                "{} is cluster-scoped, but {} reaches it only within a namespace, where a \
                 finalizers rule has no effect. Bind a ClusterRole with a ClusterRoleBinding.",
                need.owner, access.subject
            );
            defects.push(Defect::new(
                Severity::Warning,
                role.object,
                role.path.clone(),
                problem,
            ));
        }
    }
    defects
}

/// Sorts roles by how well they suit a grant: those that reach no people first, then by name.
fn preference<'r, 'a>(role: Option<&'r Role<'a>>) -> Option<impl Ord + use<'r, 'a>> {
    role.map(|role| {
        let object = role.object;
        (
            !role.people.is_empty(),
            object.name,
            object.identity(),
            &role.path,
        )
    })
}

/// The names for which a need is not met at `scope`; empty if it is for any name.
fn unmet<'a>(
    rbac: &Rbac<'a>,
    permissions: &Permissions<'_, 'a>,
    need: &Need<'a>,
    scope: Scope<'a>,
) -> Option<Vec<&'a str>> {
    let subject = rbac.accesses[need.access].subject;
    let is_met = |name| {
        let allows =
            |subject| permissions.allow(subject, scope, need.owner, name, Some(need.access));
        let mut members = rbac.members(subject).peekable();
        allows(subject) || (members.peek().is_some() && members.all(allows))
    };
    if need.names.is_empty() {
        return (!is_met(None)).then(Vec::new);
    }
    let mut names = need.names.clone();
    names.retain(|name| !is_met(Some(name)));
    (!names.is_empty()).then_some(names)
}

fn missing_grant<'a>(
    cx: &Context,
    role: &Role<'a>,
    group: &str,
    names: &[&str],
    grant: &Grant,
) -> Defect<'a> {
    let resources: Vec<_> = (grant.resources.iter().map(|it| format!("{it}/finalizers"))).collect();
    let mut entry = json!({ "apiGroups": [group] });
    if !names.is_empty() {
        entry["resourceNames"] = json!(names);
    }
    entry["resources"] = json!(resources);
    entry["verbs"] = json!(["update"]);

    let severity = match cx.settings.platform {
        Some(Platform::OpenShift) => Severity::Error,
        _ => Severity::Warning,
    };
    let problem = format!(
        "Where owner references are enforced, as on OpenShift, {} would get \"cannot set \
         blockOwnerDeletion\".",
        listing(&grant.subjects)
    );
    let mut action = format!(
        "grant `update` on {} in group {group:?}",
        resources.join(", ")
    );
    if !names.is_empty() {
        action = format!("{action}, for the names {}", listing(names));
    }
    let people = (!role.people.is_empty())
        .then(|| format!("The grant also reaches {}.", listing(&role.people)));
    Defect::new(severity, role.object, role.path.clone(), problem)
        .repair(action, [Edit::append(role.path.clone(), entry)])
        .caveat(people)
}
