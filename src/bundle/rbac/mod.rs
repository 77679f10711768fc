//! Effective RBAC: which roles reach which controllers, and where.

mod aggregation;
mod linker;
mod permissions;
mod role;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

pub use permissions::Permissions;
pub use role::{Role, Rule, name_keys};
pub use subject::{Account, Subject};

use super::environment::{Environments, Twins};
use super::reference::Names;
use super::{Kind, Object};
use crate::yaml::Path;
use aggregation::Aggregation;
use linker::{Linker, role_ref, scope_of};
use subject::Accounts;

/// Where a role applies. The wider sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope<'a> {
    Cluster,
    /// `None` is whichever namespace the deployer chooses.
    Namespace(Option<&'a str>),
}

/// One way in which a role's rules reach a subject.
#[derive(Debug)]
pub struct Access<'a> {
    pub subject: Subject<'a>,
    pub scope: Scope<'a>,
    /// An index into [`Rbac::roles`]; `None` for the built-in `cluster-admin`.
    pub role: Option<usize>,
    /// The objects that must all be deployed for it to exist, from the role to the binding.
    objects: Vec<&'a Object<'a>>,
}

impl<'a> Access<'a> {
    /// The binding, or what stands in for one.
    pub fn binding(&self) -> &'a Object<'a> {
        self.objects[self.objects.len() - 1]
    }
}

#[derive(Debug)]
pub struct Rbac<'a> {
    pub roles: Vec<Role<'a>>,
    pub accesses: Vec<Access<'a>>,
    /// Every ServiceAccount that is defined or bound, with its object if it is here.
    pub accounts: BTreeMap<Account<'a>, Option<&'a Object<'a>>>,
    environments: Environments<'a>,
    cluster_admin: [Rule<'a>; 1],
}

impl<'a> Rbac<'a> {
    pub(super) fn new(
        objects: &'a [Object<'a>],
        names: &Names<'a>,
        environments: Environments<'a>,
    ) -> Self {
        let of = |kinds: &[Kind]| -> Vec<_> {
            let is_wanted = |object: &&Object| kinds.iter().any(|kind| object.is(*kind));
            objects.iter().filter(is_wanted).collect()
        };
        let bindings = of(&[Kind::RoleBinding, Kind::ClusterRoleBinding]);
        let roles: Vec<_> = (of(&[Kind::Role, Kind::ClusterRole]).into_iter())
            .map(|object| Role::new(object, &Path::default(), object.node))
            .collect();
        let linker = Linker::new(names, &roles, &bindings, &environments);

        let mut rbac = Self {
            roles,
            accesses: Vec::new(),
            accounts: (of(&[Kind::ServiceAccount]).into_iter())
                .map(|object| (linker.accounts.of(object), Some(object)))
                .collect(),
            environments,
            cluster_admin: [Rule::everything()],
        };
        rbac.pass_on_people(&linker.aggregation);
        for binding in &bindings {
            if rbac.environments.twins(binding) != (Twins::Alike { first: false }) {
                rbac.bind(binding, &linker);
            }
        }
        for object in of(&[Kind::ClusterServiceVersion]) {
            rbac.install(object, &linker.accounts);
        }
        rbac.adopt_unbound(bindings.is_empty() && rbac.accesses.is_empty());
        for access in &rbac.accesses {
            if let Subject::Account(account) = access.subject {
                rbac.accounts.entry(account).or_default();
            }
        }
        rbac
    }

    pub fn role(&self, access: &Access) -> Option<&Role<'a>> {
        access.role.map(|index| &self.roles[index])
    }

    pub fn rules(&self, access: &Access) -> &[Rule<'a>] {
        (self.role(access)).map_or(&self.cluster_admin, |role| &role.rules)
    }

    /// The known ServiceAccounts in a group. Any other subject has none.
    pub fn members(&self, subject: Subject<'a>) -> impl Iterator<Item = Subject<'a>> {
        let group = match subject {
            Subject::Group(namespace) => Some(namespace),
            _ => None,
        };
        group.into_iter().flat_map(|namespace| {
            let accounts = self.accounts.range(
                Account {
                    namespace,
                    name: "",
                }..,
            );
            (accounts.map(|(account, _)| *account))
                .take_while(move |account| namespace.is_none() || account.namespace == namespace)
                .map(Subject::Account)
        })
    }

    /// Whether two objects belong to different environments.
    pub fn are_apart(&self, left: &Object, right: &Object) -> bool {
        self.environments.are_apart(left, right)
    }

    /// Whether no cluster has both accesses, as they belong to different environments.
    pub fn are_alternatives(&self, left: &Access, right: &Access) -> bool {
        left.objects.iter().any(|left| {
            right.objects.iter().any(|right| {
                self.environments.are_apart(left, right)
                    || (left.identity() == right.identity() && left.origin != right.origin)
            })
        })
    }

    /// A role that is aggregated into one for people reaches them too.
    fn pass_on_people(&mut self, aggregation: &Aggregation) {
        for index in 0..self.roles.len() {
            if !self.roles[index].is_literal && !self.roles[index].people.is_empty() {
                let people = self.roles[index].people.clone();
                for source in aggregation.sources(index) {
                    self.roles[source].people.extend(people.iter().cloned());
                }
            }
        }
    }

    fn bind(&mut self, binding: &'a Object<'a>, linker: &Linker<'_, 'a>) {
        let (subjects, people) = linker.subjects(binding);
        let mut targets = linker.roles(binding);
        self.environments
            .keep_near(binding, &mut targets, |role| role);

        let mut reached = Vec::new();
        for target in &targets {
            let mut sources = linker.sources(target);
            (self.environments).keep_near(binding, &mut sources, |it| self.roles[*it].object);
            for source in sources {
                let role = &mut self.roles[source];
                role.people.extend(people.iter().cloned());
                reached.push((Some(source), vec![role.object, target, binding]));
            }
        }
        if targets.is_empty() && role_ref(binding) == Some((Kind::ClusterRole, "cluster-admin")) {
            reached.push((None, vec![binding]));
        }
        for (subject, scope) in subjects {
            self.accesses
                .extend(reached.iter().map(|(role, objects)| Access {
                    subject,
                    scope,
                    role: *role,
                    objects: objects.clone(),
                }));
        }
    }

    /// Adds the roles and bindings that the Operator Lifecycle Manager would create.
    fn install(&mut self, object: &'a Object<'a>, accounts: &Accounts<'_, 'a>) {
        let namespace = object.namespace;
        for (path, scope) in [
            ("spec.install.spec.clusterPermissions", Scope::Cluster),
            ("spec.install.spec.permissions", Scope::Namespace(namespace)),
        ] {
            let path = Path::of(path);
            for (index, entry) in object.node.at(&path).items().enumerate() {
                if let Some(name) = entry.get("serviceAccountName").as_str() {
                    self.accesses.push(Access {
                        subject: Subject::Account(
                            accounts.resolve(object, Account { namespace, name }),
                        ),
                        scope,
                        role: Some(self.roles.len()),
                        objects: vec![object],
                    });
                    self.roles
                        .push(Role::new(object, &path.index(index), entry));
                }
            }
        }
    }

    /// A role may be bound outside the input. It counts alone if it looks like a controller's.
    fn adopt_unbound(&mut self, nothing_is_bound: bool) {
        let bound: BTreeSet<_> = self.accesses.iter().filter_map(|it| it.role).collect();
        for (index, role) in self.roles.iter().enumerate() {
            let is_for_people = !role.people.is_empty() || role.is_named_for_people();
            if role.is_literal
                && !bound.contains(&index)
                && !is_for_people
                && (nothing_is_bound || role.writes_a_status())
            {
                self.accesses.push(Access {
                    subject: Subject::Holder(index, role.object.name),
                    scope: scope_of(role.object, role.object.namespace),
                    role: Some(index),
                    objects: vec![role.object],
                });
            }
        }
    }
}
