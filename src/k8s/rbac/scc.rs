//! The two ways to an SCC that pass through no role of the input.

use super::references::References;
use super::subject::{self, Scope, Subject};
use crate::k8s::{Environment, Kind, Object};
use crate::yaml::Node;

/// OpenShift has a ClusterRole for each of its SCCs, named with this before the SCC's name.
const BUILT_IN_ROLE: &str = "system:openshift:scc:";

/// Leave to use one of OpenShift's security context constraints.
#[derive(Debug)]
pub struct SccGrant<'a> {
    pub scc: &'a str,
    pub subject: Subject<'a>,
    pub scope: Scope<'a>,
    /// A binding to the SCC's built-in role, or the SCC itself, which lists the subject.
    pub object: &'a Object<'a>,
}

pub(super) fn grants<'a>(
    environment: &Environment<'a>,
    references: &References<'_, 'a>,
) -> Vec<SccGrant<'a>> {
    let mut grants = Vec::new();
    for object in environment.objects() {
        let (scc, subjects) = if object.is(Kind::SecurityContextConstraints) {
            (object.name, listed(object, references))
        } else if let Some((Kind::ClusterRole, role)) = object.role_ref()
            && let Some(scc) = role.strip_prefix(BUILT_IN_ROLE)
        {
            (scc, Vec::from_iter(references.subjects(object).0))
        } else {
            continue;
        };
        grants.extend(subjects.into_iter().map(|(subject, scope)| SccGrant {
            scc,
            subject,
            scope,
            object,
        }));
    }
    grants
}

fn listed<'a>(scc: &Object<'a>, references: &References<'_, 'a>) -> Vec<(Subject<'a>, Scope<'a>)> {
    let subjects = [("User", "users"), ("Group", "groups")]
        .into_iter()
        .flat_map(|(kind, key)| {
            let names = scc.node.get(key).items().filter_map(Node::as_str);
            names.filter_map(move |name| subject::named(kind, name))
        });
    let resolved = subjects.map(|subject| match subject {
        Subject::Account(written) => Subject::Account(references.accounts.resolve(scc, written)),
        _ => subject,
    });
    resolved.map(|subject| (subject, Scope::Cluster)).collect()
}
