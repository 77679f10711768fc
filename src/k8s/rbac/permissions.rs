//! Answers questions like `kubectl auth can-i update widgets/finalizers` for any subject, in a time
//! that does not depend on how many roles the subject has.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use itertools::{Itertools, iproduct};

use super::duplicates::Duplicate;
use super::effective::{EffectiveBinding, EffectiveRbac};
use super::role::{Role, name_keys};
use super::subject::{Scope, Subject};
use crate::k8s::{GroupResource, Object, ObjectId};

/// Who has a permission, and under which condition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'a> {
    Always(Subject<'a>),
    /// Only while a Helm or Argo CD hook runs.
    Hook(Subject<'a>),
    /// Only under one ClusterServiceVersion. An OLM catalog has one for each version of an operator,
    /// and a cluster runs one of them.
    Csv(Subject<'a>, ObjectId),
    /// Only through the [`EffectiveBinding`] with this index, because a duplicate of its role or
    /// its binding may be deployed instead.
    Binding(usize),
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

/// Who may use one verb on one subresource, such as `update` on `finalizers`, of which resources.
pub struct Permissions<'r, 'a> {
    rbac: &'r EffectiveRbac<'a>,
    /// The last part is an entry of `resourceNames`, or `None` for any name.
    held: HashSet<(Holder<'a>, Scope<'a>, GroupResource<'a>, Option<&'a str>), RandomState>,
    /// The bindings of each role, each with the holder of the role's rules.
    by_role: HashMap<usize, Vec<(&'r EffectiveBinding<'a>, Holder<'a>)>>,
}

impl<'r, 'a> Permissions<'r, 'a> {
    pub fn new(rbac: &'r EffectiveRbac<'a>, verb: &str, subresource: Option<&str>) -> Self {
        let is_conflicting =
            |it: &Object| rbac.graph.duplicates.get(&it.id) == Some(&Duplicate::Conflicting);
        let (mut held, mut by_role) = (HashSet::default(), HashMap::<_, Vec<_>>::new());
        for binding in &rbac.bindings {
            let holder = if binding.objects().any(is_conflicting) {
                Holder::Binding(binding.index)
            } else {
                Holder::of(binding.subject, binding)
            };
            if let Some(&Role { index, .. }) = binding.role {
                by_role.entry(index).or_default().push((binding, holder));
            }
            for rule in rbac.rules(binding).iter().filter(|it| it.has_verb(verb)) {
                for (resource, group) in iproduct!(rule.matching(subresource), &rule.groups) {
                    let (scope, resource) = (binding.scope, GroupResource::new(group, resource));
                    held.extend(name_keys(&rule.names).map(|name| (holder, scope, resource, name)));
                }
            }
        }
        Self {
            rbac,
            held,
            by_role,
        }
    }

    /// Records a rule that is going to be added to `role`.
    pub fn grant(&mut self, role: &Role, resource: GroupResource<'a>, names: &[&'a str]) {
        // The new rule makes this copy of the role differ from any other copy.
        let has_duplicate = self.rbac.graph.duplicates.contains_key(&role.object.id);
        for &(binding, mut holder) in self.by_role.get(&role.index).into_iter().flatten() {
            if has_duplicate {
                holder = Holder::Binding(binding.index);
            }
            let keys = name_keys(names).map(|name| (holder, binding.scope, resource, name));
            self.held.extend(keys);
        }
    }

    /// Whether `subject` has the permission throughout `scope`, for the object called `name`, or
    /// for every object if that is `None`. If the binding `given` is assumed to be deployed, the
    /// permissions from the same hook, ClusterServiceVersion or duplicate count too.
    pub fn allow(
        &self,
        subject: Subject<'a>,
        scope: Scope<'a>,
        resource: GroupResource<'a>,
        name: Option<&'a str>,
        given: Option<&EffectiveBinding>,
    ) -> bool {
        let always = subject.with_groups().map(Holder::Always);
        let conditional = (subject.with_groups())
            .filter_map(|it| Some(Holder::of(it, given?)))
            .filter(|it| !matches!(it, Holder::Always(_)));
        let own = given.map(|it| Holder::Binding(it.index));
        let holders = always.chain(conditional).chain(own);
        let scopes = [Scope::Cluster, scope].into_iter().dedup();
        let names = [None, name].into_iter().dedup();
        iproduct!(holders, scopes, resource.patterns(), names).any(|it| self.held.contains(&it))
    }
}
