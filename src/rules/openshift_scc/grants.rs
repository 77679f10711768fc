//! Finds the security context constraints (SCCs) that the input lets each ServiceAccount use.
//!
//! An account gets an SCC from a role with the verb `use` on `securitycontextconstraints`, from a
//! binding to `system:openshift:scc:NAME`, or from the SCC's own `users` and `groups`.
//!
//! A Helm chart may leave the namespace out of the grant or out of the workload. A missing
//! namespace matches any other, because overlooking a grant would remove the IDs of a working pod.

use std::collections::{BTreeSet, HashMap};

use itertools::iproduct;

use super::constraints::Scc;
use crate::k8s::rbac::{Account, PolicyRule, RbacGraph, Scope, Subject};
use crate::k8s::{GroupResource, Kind, Object, ObjectId};

const SCCS: GroupResource =
    GroupResource::new("security.openshift.io", "securitycontextconstraints");

/// A part of a [`GrantKey`] that matches if either the grant or the workload leaves it unset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum KeyPart<T> {
    Exactly(Option<T>),
    /// Every grant is also stored under this key, for workloads that leave the part unset.
    Any,
}

impl<T: Copy> KeyPart<T> {
    /// The keys under which a grant is stored.
    fn of_grant(value: Option<T>) -> [Self; 2] {
        [Self::Exactly(value), Self::Any]
    }

    /// The keys under which a workload looks for grants.
    fn of_workload(value: Option<T>) -> Vec<Self> {
        match value {
            Some(_) => vec![Self::Exactly(value), Self::Exactly(None)],
            None => vec![Self::Any],
        }
    }
}

/// Whom a grant is for:
/// - the ServiceAccount's name, or `None` for a group of accounts;
/// - the namespace;
/// - the ClusterServiceVersion, as a catalog has one for each version and a cluster runs only one;
/// - whether the grant is permanent. A grant that is part of a hook serves only other hooks.
type GrantKey<'a> = (Option<&'a str>, KeyPart<&'a str>, KeyPart<ObjectId>, bool);

/// The subject of a grant, and where the grant applies.
type Grantee<'a> = (Subject<'a>, Scope<'a>);

type Sccs = BTreeSet<Scc>;

#[derive(Default)]
pub(super) struct SccGrants<'a>(HashMap<GrantKey<'a>, Sccs>);

impl<'a> SccGrants<'a> {
    pub fn new(rbac: &RbacGraph<'a>) -> Self {
        let mut grants = Self::default();
        let mut sccs_by_role_set = HashMap::new();
        for bound in &rbac.bound_subjects {
            let sources = &rbac.role_sets[bound.role_set];
            let sccs = |permanent: bool| -> Sccs {
                let sources = sources.iter().filter(|it| it.is_permanent() == permanent);
                let rules = sources.flat_map(|it| rbac.rules(it.role));
                rules.flat_map(granted_by).collect()
            };
            let cached = sccs_by_role_set.entry(bound.role_set);
            let (from_hooks, permanent) = cached.or_insert_with(|| (sccs(false), sccs(true)));
            let grantee = (bound.subject, bound.scope);
            let csv = sources[0].objects.first().and_then(|it| csv_id(it));
            grants.add(from_hooks, grantee, csv, false);
            grants.add(permanent, grantee, csv, bound.is_permanent());
        }
        for grant in &rbac.scc_grants {
            let sccs = Sccs::from([Scc::named(grant.scc)]);
            let grantee = (grant.subject, grant.scope);
            grants.add(&sccs, grantee, None, grant.object.is_permanent());
        }
        grants
    }

    /// The SCCs for the pods of `workload` that run as `account`.
    pub fn of(&self, workload: &Object, account: Account<'a>) -> Sccs {
        let keys = iproduct!(
            [Some(account.name), None],
            KeyPart::of_workload(account.namespace),
            KeyPart::of_workload(csv_id(workload)),
            [true, workload.is_permanent()]
        );
        let found = keys.filter_map(|key| self.0.get(&key));
        found.flatten().copied().collect()
    }

    fn add(&mut self, sccs: &Sccs, to: Grantee<'a>, csv: Option<ObjectId>, permanent: bool) {
        let (subject, scope) = to;
        let (name, subject_namespace) = match subject {
            _ if sccs.is_empty() => return,
            Subject::Account(Account { namespace, name }) => (Some(name), namespace),
            Subject::Group(namespace) => (None, namespace),
            Subject::Everyone => (None, None),
            Subject::Unbound(..) => return,
        };
        // OpenShift checks `use` in the pod's namespace, which is also that of the pod's account.
        // So a RoleBinding in any other namespace grants nothing.
        let namespace = match (subject_namespace, scope) {
            (Some(own), Scope::Namespace(Some(other))) if own != other => return,
            (None, Scope::Namespace(namespace)) => namespace,
            _ => subject_namespace,
        };
        for (namespace, csv) in iproduct!(KeyPart::of_grant(namespace), KeyPart::of_grant(csv)) {
            let key = (name, namespace, csv, permanent);
            self.0.entry(key).or_default().extend(sccs);
        }
    }
}

fn csv_id(object: &Object) -> Option<ObjectId> {
    object.is(Kind::ClusterServiceVersion).then_some(object.id)
}

/// The SCCs that an RBAC rule grants. A rule without `resourceNames` grants even `privileged`.
fn granted_by(rule: &PolicyRule) -> Vec<Scc> {
    match &rule.names[..] {
        _ if !rule.has_verb("use") || !rule.covers(SCCS) => Vec::new(),
        [] => vec![Scc::Privileged],
        names => names.iter().copied().map(Scc::named).collect(),
    }
}
