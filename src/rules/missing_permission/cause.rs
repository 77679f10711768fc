//! Finds why a ServiceAccount's roles do not allow a request.
//!
//! The rule is often there, and something else is wrong: its API group, its scope, or the binding.
//! Adding the rule once more would then hide the mistake, so those causes are looked for first.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use itertools::Itertools;

use super::access::{Access, has_group};
use crate::k8s::rbac::{Account, BoundSubject, Role, Scope, Subject};
use crate::k8s::{GroupResource, Kind, Object};
use crate::rules::forbidden::{Attempt, ForbiddenError, Permission, RequestScope, Target};
use crate::suggest::edit_distance;
use crate::yaml::Path;

/// A field of an object in the manifests.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub object: &'a Object<'a>,
    pub path: Path,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Cause<'a> {
    /// There are no manifests, or they cannot show what the user may do.
    Unknown,
    /// The manifests give the account no role at all.
    NoRoles,
    NoRule,
    /// The rule is in a role that is bound only in this namespace, or in one that the deployer chooses.
    WrongScope {
        rule: Place<'a>,
        /// `None` for a ClusterServiceVersion's `permissions`.
        binding: Option<Place<'a>>,
        /// Whether the request could have been for that namespace alone.
        can_be_narrowed: bool,
        namespace: Option<&'a str>,
    },
    WrongGroup {
        rule: Place<'a>,
        groups: Vec<&'a str>,
    },
    /// The rule has `resourceNames`, and the request is not for one of them.
    OtherNames {
        rule: Place<'a>,
    },
    /// The account's binding refers to a role that the manifests lack. Nothing binds `meant`.
    WrongRoleRef {
        binding: Place<'a>,
        meant: Option<Place<'a>>,
    },
    /// The role has the rule, and its binding names another account.
    WrongSubject {
        binding: Place<'a>,
        role: Place<'a>,
        subject: Account<'a>,
    },
    /// The role has the rule, and nothing binds the role.
    Unbound {
        role: Place<'a>,
    },
    /// The manifests allow the request, through this role or binding.
    Allowed(Place<'a>),
}

impl<'a> Place<'a> {
    pub fn of_role(role: &Role<'a>) -> Self {
        Self {
            object: role.object,
            path: role.path.clone(),
        }
    }

    fn new(object: &'a Object<'a>, key: &'static str) -> Self {
        Self {
            object,
            path: Path::of(key),
        }
    }
}

impl PartialEq for Place<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.object.id, &self.path) == (other.object.id, &other.path)
    }
}

impl Eq for Place<'_> {}

impl Hash for Place<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.object.id, &self.path).hash(state);
    }
}

impl<'a> Access<'_, 'a> {
    pub fn cause(&self, error: &ForbiddenError, permission: &Permission) -> Cause<'a> {
        let scope = &error.scope;
        if let Some(admin) = self.binding_in(None, scope).and_then(|it| it.binding) {
            return Cause::Allowed(Place::new(admin, "roleRef"));
        }
        let is_in_scope = |role: usize| self.binding_in(Some(role), scope).is_some();
        let place_of = |role: usize, rule: usize| {
            let role = self.role(role);
            Place {
                object: role.object,
                path: role.path.index(rule),
            }
        };
        let allowing = self.rbac.rules_allowing(permission);
        if let Some(&(role, _)) = allowing.iter().find(|(role, _)| is_in_scope(*role)) {
            return Cause::Allowed(Place::of_role(self.role(role)));
        }
        let roles = allowing
            .iter()
            .map(|(role, _)| *role)
            .unique()
            .collect_vec();
        if let Some(cause) = self.wrong_role_ref(error, &roles) {
            return cause;
        }
        for &(role, rule) in &allowing {
            let mut bindings = self.bindings.get(&Some(role)).into_iter().flatten();
            if let Some(bound) = bindings.next()
                && let Scope::Namespace(namespace) = bound.scope
            {
                return Cause::WrongScope {
                    rule: place_of(role, rule.index),
                    binding: bound.binding.map(|it| Place::new(it, "kind")),
                    can_be_narrowed: error.attempt == Attempt::Request
                        && self.is_namespaced(&permission.target),
                    namespace,
                };
            }
        }
        if let Some(cause) = self.wrong_subject(&roles) {
            return cause;
        }

        let mut near = self.rbac.rules_about(&permission.target);
        near.retain(|(role, rule)| rule.has_verb(&permission.verb) && is_in_scope(*role));
        if let Some((role, rule)) = near
            .iter()
            .find(|(_, it)| has_group(it, &permission.target))
        {
            return Cause::OtherNames {
                rule: place_of(*role, rule.index),
            };
        }
        // A rule for every resource of another group was not meant for this one.
        let is_by_name = |(name, _): (&str, _)| name != "*";
        if let Some((role, rule)) = near.iter().find(|(_, it)| it.resources().all(is_by_name)) {
            let groups = rule.groups.clone();
            return Cause::WrongGroup {
                rule: place_of(*role, rule.index),
                groups,
            };
        }
        match self.unbound(&roles).next() {
            Some(role) => Cause::Unbound {
                role: Place::of_role(role),
            },
            None if self.is_bound() => Cause::NoRule,
            None => Cause::NoRoles,
        }
    }

    fn is_namespaced(&self, target: &Target) -> bool {
        let Target::Resource {
            group, resource, ..
        } = target
        else {
            return false;
        };
        let name = resource.split('/').next().unwrap_or_default();
        !self
            .rbac
            .environment
            .is_cluster_scoped(GroupResource::new(group, name))
    }

    /// Those of `roles` that nothing binds, and that are not meant for people.
    fn unbound(&self, roles: &[usize]) -> impl Iterator<Item = &'a Role<'a>> {
        let is_bound = |role: usize| self.rbac.bound_roles().any(|(_, it)| it == Some(role));
        let unbound = roles.iter().filter(move |it| !is_bound(**it));
        unbound
            .map(|it| self.role(*it))
            .filter(|it| !it.is_for_users())
    }

    /// A binding may refer to a role of the platform. So the role must be one that the server missed
    /// too, or one of `roles` must have nearly its name.
    fn wrong_role_ref(&self, error: &ForbiddenError, roles: &[usize]) -> Option<Cause<'a>> {
        let unbound = self.unbound(roles).collect_vec();
        if unbound.is_empty() && error.missing_roles.is_empty() {
            return None;
        }
        let bound = self.rbac.graph.bound_subjects.iter();
        let resolved: HashSet<_> = bound.filter_map(|it| Some(it.binding?.id)).collect();
        let mut dangling = self.rbac.environment.objects().filter(|binding| {
            let mut subjects = binding.node.get("subjects").items();
            !resolved.contains(&binding.id)
                && subjects.any(|it| it.get("name").as_str() == Some(self.account.name))
        });
        dangling.find_map(|binding| {
            let (_, name) = binding.role_ref()?;
            let is_near =
                |it: &str| it.contains(name) || name.contains(it) || edit_distance(it, name) <= 2;
            let near = unbound.iter().find(|it| is_near(it.object.name));
            let is_missed = error.missing_roles.iter().any(|it| it == name);
            let meant = near.or(unbound.first()).map(|it| Place::of_role(it));
            let binding = Place::new(binding, "roleRef");
            (near.is_some() || is_missed).then_some(Cause::WrongRoleRef { binding, meant })
        })
    }

    /// One of `roles` is bound to a namesake that does not exist, or the account has no role at all.
    fn wrong_subject(&self, roles: &[usize]) -> Option<Cause<'a>> {
        let exists = |account: Account| {
            let mut all = self.rbac.environment.all(Kind::ServiceAccount);
            all.any(|it| (it.namespace, it.name) == (account.namespace, account.name))
        };
        let is_unbound = !roles.is_empty() && !self.is_bound();
        let has_pods = |account| {
            !self
                .rbac
                .graph
                .workloads(Subject::Account(account))
                .is_empty()
        };
        let is_expected = self.account.name == "default" || has_pods(self.account);
        let misses = self.rbac.bound_roles().filter_map(|(bound, role)| {
            let role = self.role(role.filter(|it| roles.contains(it))?);
            let subject = bound.subject.account()?;
            let is_namesake = subject.name == self.account.name;
            // If the manifests' pods run as the other account, they may be those of another release.
            let is_meant = if is_namesake {
                is_unbound || !exists(subject)
            } else {
                is_unbound && (is_expected || !has_pods(subject))
            };
            let binding = bound
                .binding
                .map_or_else(|| Place::of_role(role), |it| Place::new(it, "subjects"));
            let role = Place::of_role(role);
            is_meant.then_some((
                !is_namesake,
                Cause::WrongSubject {
                    binding,
                    role,
                    subject,
                },
            ))
        });
        misses
            .min_by_key(|(is_stranger, _)| *is_stranger)
            .map(|(_, cause)| cause)
    }

    /// The account's role in which a new rule would allow the request, and give the least to others.
    pub fn best_role(&self, scope: &RequestScope, target: &Target) -> Option<&'a Role<'a>> {
        let mut about = self.rbac.rules_about(target);
        about.retain(|(_, rule)| rule.names.is_empty());
        // Nearly every role has something in the core group.
        let is_core = matches!(target, Target::Resource { group, .. } if group.is_empty());
        let rank = |role: &'a Role<'a>, binding: &BoundSubject| {
            let is_shared =
                !role.users.is_empty() || !matches!(binding.subject, Subject::Account(_));
            let is_temporary = !binding.is_permanent() || !role.object.is_permanent();
            let has_resource = about.iter().any(|(index, _)| *index == role.index);
            let has_group = !is_core && role.rules.iter().any(|it| has_group(it, target));
            let is_wide = binding.scope == Scope::Cluster;
            (
                is_temporary,
                is_shared,
                !has_resource,
                !has_group,
                is_wide,
                role.object.name,
                role.index,
            )
        };
        let roles = self.bindings.keys().flatten().map(|it| self.role(*it));
        let usable = roles.filter(|it| !it.is_aggregated);
        let ranked =
            usable.filter_map(|it| Some((rank(it, self.binding_in(Some(it.index), scope)?), it)));
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, role)| role)
    }
}
