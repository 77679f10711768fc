//! Answers "may this controller do that?" in constant time, however many roles it has.

use std::collections::HashMap;

use super::{Rbac, Scope, Subject, name_keys};
use crate::bundle::GroupResource;
use crate::bundle::environment::Twins;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'a> {
    Subject(Subject<'a>),
    /// One access only, whose objects have twins that may be deployed in their place.
    Access(usize),
}

type Key<'a> = (Holder<'a>, Scope<'a>, GroupResource<'a>, Option<&'a str>);

/// Who holds one verb on one subresource, of which resources.
pub struct Permissions<'r, 'a> {
    rbac: &'r Rbac<'a>,
    /// The accesses that give each permission.
    index: HashMap<Key<'a>, Vec<usize>>,
    /// The accesses that each role takes part in.
    by_role: HashMap<usize, Vec<usize>>,
}

impl<'r, 'a> Permissions<'r, 'a> {
    pub fn new(rbac: &'r Rbac<'a>, verb: &str, subresource: Option<&str>) -> Self {
        let mut permissions = Self {
            rbac,
            index: HashMap::new(),
            by_role: HashMap::new(),
        };
        for (id, access) in rbac.accesses.iter().enumerate() {
            if let Some(role) = access.role {
                permissions.by_role.entry(role).or_default().push(id);
            }
            for rule in rbac.rules(access).iter().filter(|it| it.has_verb(verb)) {
                for resource in rule.matching(subresource) {
                    for group in &rule.groups {
                        permissions.hold(
                            id,
                            GroupResource::new(group, resource),
                            &rule.names,
                            true,
                        );
                    }
                }
            }
        }
        permissions
    }

    /// Takes account of a rule that is going to be added to a role.
    pub fn grant(&mut self, role: usize, resource: GroupResource<'a>, names: &[&'a str]) {
        let is_only_copy =
            self.rbac.environments.twins(self.rbac.roles[role].object) == Twins::None;
        for id in self.by_role[&role].clone() {
            self.hold(id, resource, names, is_only_copy);
        }
    }

    fn hold(&mut self, id: usize, resource: GroupResource<'a>, names: &[&'a str], shared: bool) {
        let access = &self.rbac.accesses[id];
        let twins = |object| self.rbac.environments.twins(object);
        let holder = if shared
            && access
                .objects
                .iter()
                .all(|it| twins(it) != Twins::Differing)
        {
            Holder::Subject(access.subject)
        } else {
            Holder::Access(id)
        };
        for name in name_keys(names) {
            let key = (holder, access.scope, resource, name);
            self.index.entry(key).or_default().push(id);
        }
    }

    /// Whether `subject` has the permission throughout `scope`, for the object called `name` or
    /// for any. With `given`, only what is sure to be deployed beside that access counts.
    pub fn allow(
        &self,
        subject: Subject<'a>,
        scope: Scope<'a>,
        resource: GroupResource<'a>,
        name: Option<&'a str>,
        given: Option<usize>,
    ) -> bool {
        let Rbac {
            accesses,
            environments,
            ..
        } = self.rbac;
        let is_deployed = |id: &usize| {
            given.is_none_or(|given| {
                let given = &accesses[given].objects;
                (accesses[*id].objects.iter()).all(|object| environments.implies(given, object))
            })
        };
        let scopes = &[Scope::Cluster, scope][..if scope == Scope::Cluster { 1 } else { 2 }];
        let names = &[None, name][..if name.is_none() { 1 } else { 2 }];
        let mut holders =
            (subject.with_groups().map(Holder::Subject)).chain(given.map(Holder::Access));
        holders.any(|holder| {
            let mut keys = resource.patterns().into_iter().flat_map(|pattern| {
                let key = move |scope| {
                    names
                        .iter()
                        .map(move |name| (holder, scope, pattern, *name))
                };
                scopes.iter().copied().flat_map(key)
            });
            keys.any(|key| {
                self.index
                    .get(&key)
                    .is_some_and(|ids| ids.iter().any(is_deployed))
            })
        })
    }
}
