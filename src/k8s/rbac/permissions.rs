//! Answers "may this controller do that?" in constant time, however many roles it has.

use std::collections::{HashMap, HashSet};

use super::duplicates::Duplicate;
use super::effective::{EffectiveBinding, EffectiveRbac};
use super::role::name_keys;
use super::subject::{Scope, Subject};
use crate::k8s::{GroupResource, ObjectId};

/// Who may count on a permission.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'a> {
    Always(Subject<'a>),
    /// While a hook runs.
    Hook(Subject<'a>),
    /// Under one ClusterServiceVersion: a catalogue holds every release, and a cluster runs one.
    Csv(Subject<'a>, ObjectId),
    /// One access only, whose objects have twins that may be deployed in their place.
    EffectiveBinding(usize),
}

impl<'a> Holder<'a> {
    fn of(subject: Subject<'a>, binding: &EffectiveBinding) -> Self {
        match binding.csv() {
            Some(csv) => Self::Csv(subject, csv),
            None if binding.is_permanent() => Self::Always(subject),
            None => Self::Hook(subject),
        }
    }
}

/// Who holds one verb on one subresource, of which resources.
pub struct Permissions<'r, 'a> {
    rbac: &'r EffectiveRbac<'a>,
    held: HashSet<(Holder<'a>, Scope<'a>, GroupResource<'a>, Option<&'a str>)>,
    /// The accesses that each role takes part in.
    by_role: HashMap<usize, Vec<usize>>,
}

impl<'r, 'a> Permissions<'r, 'a> {
    pub fn new(rbac: &'r EffectiveRbac<'a>, verb: &str, subresource: Option<&str>) -> Self {
        let mut permissions = Self {
            rbac,
            held: HashSet::new(),
            by_role: HashMap::new(),
        };
        for (id, binding) in rbac.bindings.iter().enumerate() {
            if let Some(role) = binding.role {
                permissions.by_role.entry(role).or_default().push(id);
            }
            for rule in rbac.rules(binding).iter().filter(|it| it.has_verb(verb)) {
                for resource in rule.matching(subresource) {
                    for group in &rule.groups {
                        let resource = GroupResource::new(group, resource);
                        permissions.hold(id, resource, &rule.names, true);
                    }
                }
            }
        }
        permissions
    }

    /// Takes account of a rule that is going to be added to a role.
    pub fn grant(&mut self, role: usize, resource: GroupResource<'a>, names: &[&'a str]) {
        let is_only_copy = self
            .rbac
            .duplicates(self.rbac.roles()[role].object)
            .is_none();
        for id in self.by_role.get(&role).cloned().unwrap_or_default() {
            self.hold(id, resource, names, is_only_copy);
        }
    }

    fn hold(&mut self, id: usize, resource: GroupResource<'a>, names: &[&'a str], is_sure: bool) {
        let binding = &self.rbac.bindings[id];
        let differs = |object: &&_| self.rbac.duplicates(object) == Some(Duplicate::Conflicting);
        let holder = if is_sure && !binding.objects.iter().any(differs) {
            Holder::of(binding.subject, binding)
        } else {
            Holder::EffectiveBinding(id)
        };
        let keys = name_keys(names).map(|name| (holder, binding.scope, resource, name));
        self.held.extend(keys);
    }

    /// Whether `subject` has the permission throughout `scope`, for the object called `name` or
    /// for any. With `given`, what is sure to be deployed beside that access counts too.
    pub fn allow(
        &self,
        subject: Subject<'a>,
        scope: Scope<'a>,
        resource: GroupResource<'a>,
        name: Option<&'a str>,
        given: Option<usize>,
    ) -> bool {
        let binding = given.map(|id| &self.rbac.bindings[id]);
        let holders = subject.with_groups().flat_map(|subject| {
            let always = Holder::Always(subject);
            let beside = binding.map(|it| Holder::of(subject, it));
            beside
                .filter(|it| *it != always)
                .into_iter()
                .chain([always])
        });
        let scopes = &[Scope::Cluster, scope][..if scope == Scope::Cluster { 1 } else { 2 }];
        let names = &[None, name][..if name.is_none() { 1 } else { 2 }];
        holders
            .chain(given.map(Holder::EffectiveBinding))
            .any(|holder| {
                resource.patterns().into_iter().any(|pattern| {
                    let holds = |scope, name| self.held.contains(&(holder, scope, pattern, name));
                    scopes
                        .iter()
                        .any(|scope| names.iter().any(|name| holds(*scope, *name)))
                })
            })
    }
}
