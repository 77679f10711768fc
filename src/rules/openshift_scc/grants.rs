//! The SCCs that the input lets each ServiceAccount use.

use std::collections::{BTreeSet, HashMap};

use super::constraints::Scc;
use crate::k8s::rbac::{Account, PolicyRule, RbacGraph, Scope, Subject};
use crate::k8s::{GroupResource, Kind, Object, ObjectId};

const SCCS: GroupResource =
    GroupResource::new("security.openshift.io", "securitycontextconstraints");

/// One part of a key, under which a grant is filed and by which a workload looks for it.
///
/// Helm leaves namespaces to the deployer, so either side may leave a part open, and then it
/// matches: to miss a grant would cost a working pod its ID.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum KeyPart<T> {
    /// What the grant says, if anything.
    Stated(Option<T>),
    /// Every grant is filed here too, for workloads that leave the part open.
    Whichever,
}

impl<T: Copy> KeyPart<T> {
    fn of_grant(value: Option<T>) -> [Self; 2] {
        [Self::Stated(value), Self::Whichever]
    }

    fn of_workload(value: Option<T>) -> Vec<Self> {
        match value {
            Some(_) => vec![Self::Stated(value), Self::Stated(None)],
            None => vec![Self::Whichever],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct GrantKey<'a> {
    /// `None` for a group of accounts.
    name: Option<&'a str>,
    namespace: KeyPart<&'a str>,
    /// The ClusterServiceVersion: a catalogue holds every release, and a cluster runs one.
    csv: KeyPart<ObjectId>,
    /// False if the grant comes with a hook, and so serves only hooks.
    is_permanent: bool,
}

#[derive(Default)]
pub(super) struct SccGrants<'a>(HashMap<GrantKey<'a>, BTreeSet<Scc>>);

impl<'a> SccGrants<'a> {
    pub fn new(links: &RbacGraph<'a>) -> Self {
        let mut grants = Self::default();
        let mut by_reach = HashMap::new();
        for link in &links.bound_subjects {
            let channels = &links.role_sets[link.role_set];
            let sccs = by_reach.entry(link.role_set).or_insert_with(|| {
                [false, true].map(|is_permanent| {
                    let channels = channels
                        .iter()
                        .filter(|it| it.is_permanent() == is_permanent);
                    channels
                        .flat_map(|it| usable_by(links.rules(it.role)))
                        .collect()
                })
            });
            let csv = channels[0]
                .objects
                .first()
                .filter(|it| it.is(Kind::ClusterServiceVersion));
            for (sccs, is_permanent) in sccs.iter().zip([false, link.is_permanent()]) {
                grants.add(
                    sccs,
                    link.subject,
                    link.scope,
                    csv.map(|it| it.id),
                    is_permanent,
                );
            }
        }
        for grant in &links.scc_grants {
            let sccs = other(grant.scc).into_iter().collect();
            grants.add(
                &sccs,
                grant.subject,
                grant.scope,
                None,
                grant.object.is_permanent(),
            );
        }
        grants
    }

    /// The SCCs, beside those that everyone has, for the pods of `workload` that run as `account`.
    pub fn of(&self, workload: &Object, account: Account<'a>) -> BTreeSet<Scc> {
        let csv = workload
            .is(Kind::ClusterServiceVersion)
            .then_some(workload.id);
        let mut sccs = BTreeSet::new();
        for name in [Some(account.name), None] {
            for namespace in KeyPart::of_workload(account.namespace) {
                for csv in KeyPart::of_workload(csv) {
                    for is_permanent in [true, workload.is_permanent()] {
                        let key = GrantKey {
                            name,
                            namespace,
                            csv,
                            is_permanent,
                        };
                        sccs.extend(self.0.get(&key).into_iter().flatten());
                    }
                }
            }
        }
        sccs
    }

    fn add(
        &mut self,
        sccs: &BTreeSet<Scc>,
        subject: Subject<'a>,
        scope: Scope<'a>,
        csv: Option<ObjectId>,
        is_permanent: bool,
    ) {
        let (name, home) = match subject {
            _ if sccs.is_empty() => return,
            Subject::Account(Account { namespace, name }) => (Some(name), namespace),
            Subject::Group(namespace) => (None, namespace),
            Subject::Everyone => (None, None),
            Subject::Unbound(..) => return,
        };
        // The question is asked in the pod's namespace, which is also its account's.
        let namespace = match (home, scope) {
            (Some(home), Scope::Namespace(Some(other))) if home != other => return,
            (None, Scope::Namespace(namespace)) => namespace,
            _ => home,
        };
        for namespace in KeyPart::of_grant(namespace) {
            for csv in KeyPart::of_grant(csv) {
                let key = GrantKey {
                    name,
                    namespace,
                    csv,
                    is_permanent,
                };
                self.0.entry(key).or_default().extend(sccs);
            }
        }
    }
}

fn usable_by(rules: &[PolicyRule]) -> BTreeSet<Scc> {
    let mut sccs = BTreeSet::new();
    for rule in rules
        .iter()
        .filter(|it| it.has_verb("use") && it.covers(SCCS))
    {
        sccs.extend(rule.names.is_empty().then_some(Scc::Privileged));
        sccs.extend(rule.names.iter().copied().filter_map(other));
    }
    sccs
}

/// The SCC of this name, unless everyone may use it anyway.
fn other(name: &str) -> Option<Scc> {
    let is_for_everyone = matches!(name, "restricted-v2" | "restricted-v3");
    (!is_for_everyone).then(|| Scc::named(name))
}
