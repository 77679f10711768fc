//! Follows every binding of an environment to its subjects and its roles.
//!
//! A RoleBinding of the ClusterRole `manager` to two ServiceAccounts gives two [`BoundSubject`]s.
//! Both point to one role set: `manager` and the ClusterRoles that are aggregated into it. Role sets
//! are shared, so the graph grows only as fast as the input.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use itertools::Itertools;

use super::aggregation::Aggregation;
use super::duplicates::{self, Duplicate};
use super::role::{PolicyRule, Role};
use super::scc::{self, SccGrant};
use super::subject::{Account, Accounts, Scope, Subject};
use crate::k8s::{Environment, Kind, Object, ObjectId, PodTemplate};
use crate::text::MOST_LISTED;

static CLUSTER_ADMIN: LazyLock<[PolicyRule; 1]> = LazyLock::new(|| [PolicyRule::everything()]);

/// One subject of a binding, of a ClusterServiceVersion's permissions, or of an unbound role.
#[derive(Clone, Debug)]
pub struct BoundSubject<'a> {
    pub subject: Subject<'a>,
    pub scope: Scope<'a>,
    /// Whether the role comes from a ClusterServiceVersion that supports `AllNamespaces`. In that
    /// install mode OLM turns `permissions` into ClusterRoles.
    pub olm_may_make_cluster_wide: bool,
    /// An index into [`RbacGraph::role_sets`].
    pub role_set: usize,
    /// `None` for a ClusterServiceVersion's permissions and for an unbound role.
    pub binding: Option<&'a Object<'a>>,
}

impl BoundSubject<'_> {
    /// False if the binding is a hook, and so is gone while the operator runs.
    pub fn is_permanent(&self) -> bool {
        self.binding.is_none_or(Object::is_permanent)
    }
}

/// One role in a role set.
#[derive(Debug, Default)]
pub struct RuleSource<'a> {
    /// An index into [`RbacGraph::roles`]; `None` for the built-in `cluster-admin`.
    pub role: Option<usize>,
    /// The object that holds the rules, then the role that the binding's `roleRef` names, if there
    /// is a binding. The two differ when the first is aggregated into the second.
    pub objects: Vec<&'a Object<'a>>,
}

impl RuleSource<'_> {
    pub fn is_permanent(&self) -> bool {
        self.objects.iter().all(|object| object.is_permanent())
    }
}

/// Two bindings whose `roleRef`s have the same key share a role set.
#[derive(PartialEq, Eq, Hash)]
enum RoleSetKey {
    ClusterAdmin,
    /// An aggregated role that is no hook and has no duplicate, by the roles that it selects.
    Selection(usize),
    /// The first copy of a role, and the number of copies.
    Copies(ObjectId, usize),
}

#[derive(Debug, Default)]
pub struct RbacGraph<'a> {
    pub roles: Vec<Role<'a>>,
    pub bound_subjects: Vec<BoundSubject<'a>>,
    /// For each distinct `roleRef`, the roles whose rules a subject gets through it.
    pub role_sets: Vec<Vec<RuleSource<'a>>>,
    pub scc_grants: Vec<SccGrant<'a>>,
    pub(super) service_accounts: BTreeMap<Account<'a>, &'a Object<'a>>,
    pub(super) duplicates: HashMap<ObjectId, Duplicate>,
    workloads: HashMap<Subject<'a>, Vec<PodTemplate<'a>>>,
    /// The account that pods run as, by their workload and their `serviceAccountName`.
    runs_as: HashMap<(ObjectId, &'a str), Account<'a>>,
}

impl<'a> RbacGraph<'a> {
    pub fn new(environment: &Environment<'a>) -> Self {
        let mut graph = Self::default();
        let duplicates = duplicates::find(environment);
        let mut bindings = Vec::new();
        for object in environment.objects() {
            if object.kind.is_some_and(Kind::is_role) {
                let role = Role::new(graph.roles.len(), object, &object.root());
                graph.roles.push(role);
            } else if object.kind.is_some_and(Kind::is_binding)
                && duplicates.get(&object.id) != Some(&Duplicate::Identical { first: false })
            {
                bindings.push(object);
            }
        }
        graph.duplicates = duplicates;

        let accounts = Accounts::new(&environment.names, &bindings);
        graph.scc_grants = scc::grants(environment, &accounts);
        for object in environment.all(Kind::ServiceAccount) {
            graph.service_accounts.insert(accounts.of(object), object);
        }
        for template in environment.objects().flat_map(PodTemplate::all_in) {
            let (id, account) = (template.object.id, accounts.of_pods(&template));
            graph.runs_as.insert((id, template.account()), account);
            let workloads = graph.workloads.entry(Subject::Account(account));
            workloads.or_default().push(template);
        }

        graph.add_bindings(&bindings, &accounts);
        let first_csv_role = graph.roles.len();
        for csv in environment.all(Kind::ClusterServiceVersion) {
            graph.add_csv(csv, &accounts);
        }
        let csvs = graph.roles[first_csv_role..].iter().map(|it| it.object);
        let has_bindings = csvs.chain(bindings).any(Object::is_permanent);
        graph.add_unbound_roles(environment, has_bindings);
        graph
    }

    /// The rules of a role. `None` is `cluster-admin`.
    pub fn rules(&self, role: Option<usize>) -> &[PolicyRule<'a>] {
        role.map_or(&*CLUSTER_ADMIN, |it| &self.roles[it].rules)
    }

    pub fn account_of(&self, template: &PodTemplate<'a>) -> Account<'a> {
        self.runs_as[&(template.object.id, template.account())]
    }

    /// The workloads whose pods run as `subject`.
    pub fn workloads(&self, subject: Subject<'a>) -> &[PodTemplate<'a>] {
        self.workloads.get(&subject).map_or(&[], Vec::as_slice)
    }

    fn add_bindings(&mut self, bindings: &[&'a Object<'a>], accounts: &Accounts<'_, 'a>) {
        let aggregation = Aggregation::new(&self.roles);
        for &role in aggregation.selections.iter().flatten() {
            self.roles[role].aggregation_label = None;
        }
        let indices: HashMap<_, _> = self.roles.iter().map(|it| it.object.id).zip(0..).collect();
        let mut known = HashMap::new();
        // `copies` are the definitions of one role. There are none for `cluster-admin`.
        let mut role_set_of = |copies: &[&'a Object<'a>]| {
            let key = match copies {
                [] => RoleSetKey::ClusterAdmin,
                [only]
                    if let Some(index) = aggregation.selection_by_role.get(&indices[&only.id])
                        && only.is_permanent()
                        && !self.duplicates.contains_key(&only.id) =>
                {
                    RoleSetKey::Selection(*index)
                }
                [first, ..] => RoleSetKey::Copies(first.id, copies.len()),
            };
            *known.entry(key).or_insert_with(|| {
                let mut sources = Vec::from_iter(copies.is_empty().then(RuleSource::default));
                for &copy in copies {
                    for index in aggregation.sources(indices[&copy.id]) {
                        let (role, objects) = (Some(index), vec![self.roles[index].object, copy]);
                        sources.push(RuleSource { role, objects });
                    }
                }
                self.role_sets.push(sources);
                self.role_sets.len() - 1
            })
        };

        let mut users_by_role_set: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        // Users who have an aggregated role also have every role that is aggregated into it.
        for role in &self.roles {
            if role.is_aggregated && !role.users.is_empty() {
                let users = users_by_role_set.entry(role_set_of(&[role.object]));
                users.or_default().extend(role.users.clone());
            }
        }
        for &binding in bindings {
            let Some(role_ref @ (kind, name)) = binding.role_ref() else {
                continue;
            };
            let namespace = binding.namespace.filter(|_| kind == Kind::Role);
            let copies = accounts.names.resolve(binding, kind, namespace, name);
            if copies.is_empty() && role_ref != (Kind::ClusterRole, "cluster-admin") {
                continue;
            }
            let role_set = role_set_of(&copies);
            let (subjects, users) = accounts.subjects_of(binding);
            users_by_role_set.entry(role_set).or_default().extend(users);
            for (subject, scope) in subjects {
                self.bound_subjects.push(BoundSubject {
                    subject,
                    scope,
                    olm_may_make_cluster_wide: false,
                    role_set,
                    binding: Some(binding),
                });
            }
        }
        for (role_set, users) in users_by_role_set {
            let more = users.len().saturating_sub(MOST_LISTED);
            let more = (more > 0).then(|| format!("{more} more users or groups"));
            let listed = users
                .into_iter()
                .take(MOST_LISTED)
                .chain(more)
                .collect_vec();
            for role in self.role_sets[role_set].iter().filter_map(|it| it.role) {
                self.roles[role].users.extend(listed.iter().cloned());
            }
        }
    }

    /// Adds the roles and bindings that the Operator Lifecycle Manager (OLM) creates for `csv`.
    fn add_csv(&mut self, csv: &'a Object<'a>, accounts: &Accounts<'_, 'a>) {
        let namespace = csv.namespace;
        let modes = csv.node.get("spec").get("installModes").items();
        let supported = modes.filter(|it| it.get("supported").as_bool() == Some(true));
        let modes = supported.map(|it| it.get("type").as_str()).collect_vec();
        let all_namespaces = modes.contains(&Some("AllNamespaces"));
        let is_only_mode = all_namespaces && modes.iter().all_equal();
        for (field, is_cluster_wide) in
            [("clusterPermissions", true), ("permissions", is_only_mode)]
        {
            let scope = Scope::new(is_cluster_wide, namespace);
            for entry in csv.root().at("spec.install.spec").get(field).items() {
                if let Some(name) = entry.node.get("serviceAccountName").as_str() {
                    let account = accounts.resolve(csv, Account { namespace, name });
                    let role = self.roles.len();
                    self.roles.push(Role::new(role, csv, &entry));
                    self.bind(role, Subject::Account(account), scope, all_namespaces);
                }
            }
        }
    }

    /// A role that nothing binds may be bound outside the input. If it looks like a controller's,
    /// it gets a [`Subject::Unbound`] to stand for that controller.
    fn add_unbound_roles(&mut self, environment: &Environment, has_bindings: bool) {
        let role_sets = self.bound_subjects.iter().map(|it| it.role_set).unique();
        let sources = role_sets.flat_map(|it| &self.role_sets[it]);
        let bound: BTreeSet<_> = sources.filter_map(|it| it.role).collect();
        for index in (0..self.roles.len()).filter(|it| !bound.contains(it)) {
            let role @ &Role { object, .. } = &self.roles[index];
            if !role.is_aggregated
                && object.is_permanent()
                && !environment.is_context(object)
                && !role.is_for_users()
                && (!has_bindings || role.writes_a_status())
            {
                let scope = Scope::new(object.is(Kind::ClusterRole), object.namespace);
                self.bind(index, Subject::Unbound(index, object.name), scope, false);
            }
        }
    }

    /// Gives a subject one role, where the input has no binding object for that.
    fn bind(&mut self, role: usize, subject: Subject<'a>, scope: Scope<'a>, all_namespaces: bool) {
        self.bound_subjects.push(BoundSubject {
            subject,
            scope,
            olm_may_make_cluster_wide: all_namespaces,
            role_set: self.role_sets.len(),
            binding: None,
        });
        let (role, objects) = (Some(role), vec![self.roles[role].object]);
        self.role_sets.push(vec![RuleSource { role, objects }]);
    }
}
