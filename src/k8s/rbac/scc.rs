//! Finds who may use an OpenShift security context constraint (SCC) without a role in the input:
//! through a binding to the SCC's built-in ClusterRole, or through the SCC's `users` and `groups`.

use super::subject::{Accounts, Scope, Subject};
use crate::k8s::{Environment, Kind, Object};
use crate::yaml::Node;

/// OpenShift has a ClusterRole for each built-in SCC, such as `system:openshift:scc:anyuid`.
const BUILT_IN_ROLE_PREFIX: &str = "system:openshift:scc:";

/// A subject's permission to use the SCC named `scc`.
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
    accounts: &Accounts<'_, 'a>,
) -> Vec<SccGrant<'a>> {
    let mut grants = Vec::new();
    for object in environment.objects() {
        let grant = |scc, (subject, scope)| SccGrant {
            scc,
            subject,
            scope,
            object,
        };
        if object.is(Kind::SecurityContextConstraints) {
            for (kind, field) in [("User", "users"), ("Group", "groups")] {
                let names = object.node.get(field).items().filter_map(Node::as_str);
                for mut subject in names.filter_map(|name| Subject::parse(kind, name)) {
                    if let Subject::Account(account) = &mut subject {
                        *account = accounts.resolve(object, *account);
                    }
                    grants.push(grant(object.name, (subject, Scope::Cluster)));
                }
            }
        } else if let Some((Kind::ClusterRole, role)) = object.role_ref()
            && let Some(scc) = role.strip_prefix(BUILT_IN_ROLE_PREFIX)
        {
            let (subjects, _) = accounts.subjects_of(object);
            grants.extend(subjects.into_iter().map(|it| grant(scc, it)));
        }
    }
    grants
}
