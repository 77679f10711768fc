//! Follows every binding, and lists who gets which roles where. This is as long as the input: it
//! does not yet multiply a binding by the roles that are aggregated into its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::duplicates::{self, Duplicate};
use super::references::{References, scope_of};
use super::role::{PolicyRule, Role};
use super::scc::{self, SccGrant};
use super::subject::{Account, Accounts, Scope, Subject};
use crate::k8s::{Environment, Kind, Object, ObjectId, PodTemplate};
use crate::text::MOST_LISTED;
use crate::yaml::Path;

/// One subject of one binding, of one entry of a ClusterServiceVersion, or of an unbound role.
#[derive(Clone, Debug)]
pub struct BoundSubject<'a> {
    pub subject: Subject<'a>,
    pub scope: Scope<'a>,
    /// Whether OLM widens it to the cluster in some install modes, though not in all.
    pub olm_may_make_cluster_wide: bool,
    /// An index into [`RbacGraph::role_sets`].
    pub role_set: usize,
    pub binding: Option<&'a Object<'a>>,
}

/// The rules of one role, as something that refers to it gets them.
#[derive(Debug)]
pub struct RuleSource<'a> {
    /// An index into [`RbacGraph::roles`]; `None` for the built-in `cluster-admin`.
    pub role: Option<usize>,
    /// The object that has the rules, then the role that is referred to, if it is in a binding.
    pub objects: Vec<&'a Object<'a>>,
}

#[derive(Debug)]
pub struct RbacGraph<'a> {
    pub roles: Vec<Role<'a>>,
    pub bound_subjects: Vec<BoundSubject<'a>>,
    /// What each link leads to. Those to one role, or to roles that aggregate alike, share one.
    pub role_sets: Vec<Vec<RuleSource<'a>>>,
    pub scc_grants: Vec<SccGrant<'a>>,
    /// The ServiceAccounts that are here.
    pub(super) defined: BTreeMap<Account<'a>, &'a Object<'a>>,
    /// The ServiceAccount that each pod template runs as, by its object and the name that it gives.
    runs_as: HashMap<(ObjectId, &'a str), Account<'a>>,
    pub(super) duplicates: HashMap<ObjectId, Duplicate>,
    cluster_admin: [PolicyRule<'a>; 1],
}

/// What makes the reaches of two bindings the same.
#[derive(PartialEq, Eq, Hash)]
enum Referent {
    ClusterAdmin,
    /// A lasting role without twins that aggregates this selection.
    Selection(usize),
    /// The first of the copies of a role, and their number.
    Copies(ObjectId, usize),
}

/// The reaches so far, and the people who have each.
#[derive(Default)]
struct Binder {
    role_sets: HashMap<Referent, usize>,
    people: BTreeMap<usize, BTreeSet<String>>,
}

impl RuleSource<'_> {
    pub fn is_permanent(&self) -> bool {
        self.objects.iter().all(|object| object.is_permanent())
    }
}

impl<'a> BoundSubject<'a> {
    /// Whether its binding, if it has one, is there while the operator runs.
    pub fn is_permanent(&self) -> bool {
        self.binding.is_none_or(Object::is_permanent)
    }

    /// The objects that must all be deployed for a channel to reach the subject.
    pub fn objects(&self, source: &RuleSource<'a>) -> impl Iterator<Item = &'a Object<'a>> {
        source.objects.iter().copied().chain(self.binding)
    }
}

impl<'a> RbacGraph<'a> {
    pub fn new(environment: &Environment<'a>) -> Self {
        let of = |is_wanted: fn(Kind) -> bool| {
            environment
                .objects()
                .filter(move |it| it.kind.is_some_and(is_wanted))
        };
        let duplicates = duplicates::find(environment);
        let is_repeat =
            |it: &Object| duplicates.get(&it.id) == Some(&Duplicate::Identical { first: false });
        let bindings: Vec<_> = of(Kind::is_binding).filter(|it| !is_repeat(it)).collect();
        let roles = of(Kind::is_role).map(|it| Role::new(it, &Path::default(), it.node));
        let roles: Vec<_> = roles.collect();
        let references = References::new(&environment.names, &roles, &bindings);

        let accounts = environment.all(Kind::ServiceAccount);
        let templates = environment.objects().flat_map(PodTemplate::all_in);
        let mut graph = Self {
            roles,
            bound_subjects: Vec::new(),
            role_sets: Vec::new(),
            scc_grants: scc::grants(environment, &references),
            defined: accounts
                .map(|it| (references.accounts.of(it), it))
                .collect(),
            runs_as: templates
                .map(|it| {
                    (
                        (it.object.id, it.account()),
                        references.accounts.of_pods(&it),
                    )
                })
                .collect(),
            duplicates,
            cluster_admin: [PolicyRule::everything()],
        };
        for role in references.aggregation.selected() {
            graph.roles[role].aggregation_label = None;
        }
        graph.bind(&bindings, &references);
        let from_bindings = graph.bound_subjects.len();
        for object in environment.all(Kind::ClusterServiceVersion) {
            graph.install(object, &references.accounts);
        }
        let release_lasts =
            |bound: &BoundSubject| graph.role_sets[bound.role_set][0].is_permanent();
        let is_bound = bindings.iter().any(|it| it.is_permanent())
            || graph.bound_subjects[from_bindings..]
                .iter()
                .any(release_lasts);
        graph.adopt_unbound(environment, !is_bound);
        graph
    }

    /// The rules of a role, or of `cluster-admin`.
    pub fn rules(&self, role: Option<usize>) -> &[PolicyRule<'a>] {
        role.map_or(&self.cluster_admin, |it| &self.roles[it].rules)
    }

    pub fn account_of(&self, template: &PodTemplate<'a>) -> Account<'a> {
        self.runs_as[&(template.object.id, template.account())]
    }

    fn bind(&mut self, bindings: &[&'a Object<'a>], references: &References<'_, 'a>) {
        let mut binder = Binder::default();
        // A role that is aggregated into one for people reaches them too.
        for index in 0..self.roles.len() {
            let role = &self.roles[index];
            if role.is_aggregated && !role.people.is_empty() {
                let (people, targets) = (role.people.clone(), [role.object]);
                let role_set = self.role_set(&targets, references, &mut binder);
                binder.people.entry(role_set).or_default().extend(people);
            }
        }
        for &binding in bindings {
            let targets = references.roles(binding);
            if targets.is_empty()
                && binding.role_ref() != Some((Kind::ClusterRole, "cluster-admin"))
            {
                continue;
            }
            let role_set = self.role_set(&targets, references, &mut binder);
            let (subjects, people) = references.subjects(binding);
            binder.people.entry(role_set).or_default().extend(people);
            self.bound_subjects
                .extend(subjects.into_iter().map(|(subject, scope)| BoundSubject {
                    subject,
                    scope,
                    olm_may_make_cluster_wide: false,
                    role_set,
                    binding: Some(binding),
                }));
        }
        for (role_set, people) in binder.people {
            let more = people.len().checked_sub(MOST_LISTED).filter(|it| *it > 0);
            let more = more.map(|count| format!("{count} more users or groups"));
            let people: Vec<_> = people.into_iter().take(MOST_LISTED).chain(more).collect();
            for role in self.role_sets[role_set].iter().filter_map(|it| it.role) {
                self.roles[role].people.extend(people.iter().cloned());
            }
        }
    }

    /// The reach of a reference to these copies of a role; with none, to `cluster-admin`.
    fn role_set(
        &mut self,
        targets: &[&'a Object<'a>],
        references: &References<'_, 'a>,
        binder: &mut Binder,
    ) -> usize {
        let selection = |it: &Object| {
            let is_plain =
                targets.len() == 1 && it.is_permanent() && !self.duplicates.contains_key(&it.id);
            references.selection(it).filter(|_| is_plain)
        };
        let referent = targets.first().map_or(Referent::ClusterAdmin, |first| {
            selection(first).map_or(
                Referent::Copies(first.id, targets.len()),
                Referent::Selection,
            )
        });
        *binder.role_sets.entry(referent).or_insert_with(|| {
            let sources = targets.iter().flat_map(|&target| {
                let sources = references.sources(target).into_iter();
                sources.map(move |source| (source, target))
            });
            let sources = sources.map(|(source, target)| RuleSource {
                role: Some(source),
                objects: vec![self.roles[source].object, target],
            });
            let admin = targets.is_empty().then(|| RuleSource {
                role: None,
                objects: Vec::new(),
            });
            self.role_sets.push(sources.chain(admin).collect());
            self.role_sets.len() - 1
        })
    }

    /// Links a subject to one role, without a binding.
    fn give(
        &mut self,
        role: usize,
        subject: Subject<'a>,
        scope: Scope<'a>,
        olm_may_make_cluster_wide: bool,
    ) {
        self.bound_subjects.push(BoundSubject {
            subject,
            scope,
            olm_may_make_cluster_wide,
            role_set: self.role_sets.len(),
            binding: None,
        });
        self.role_sets.push(vec![RuleSource {
            role: Some(role),
            objects: vec![self.roles[role].object],
        }]);
    }

    /// Adds the roles and bindings that the Operator Lifecycle Manager would create.
    fn install(&mut self, object: &'a Object<'a>, accounts: &Accounts<'_, 'a>) {
        let namespace = object.namespace;
        // For an AllNamespaces install, OLM makes ClusterRoles of `permissions` too.
        let modes = object.node.get("spec").get("installModes").items();
        let modes = modes.filter(|it| it.get("supported").as_bool() == Some(true));
        let is_lifted: BTreeSet<_> = modes
            .map(|it| it.get("type").as_str() == Some("AllNamespaces"))
            .collect();
        let own_scope = if is_lifted.first() == Some(&true) {
            Scope::Cluster
        } else {
            Scope::Namespace(namespace)
        };
        for (path, scope) in [
            ("spec.install.spec.clusterPermissions", Scope::Cluster),
            ("spec.install.spec.permissions", own_scope),
        ] {
            let path = Path::of(path);
            for (index, entry) in object.node.at(&path).items().enumerate() {
                if let Some(name) = entry.get("serviceAccountName").as_str() {
                    let account = accounts.resolve(object, Account { namespace, name });
                    self.roles
                        .push(Role::new(object, &path.index(index), entry));
                    let (role, subject) = (self.roles.len() - 1, Subject::Account(account));
                    self.give(role, subject, scope, is_lifted.contains(&true));
                }
            }
        }
    }

    /// A role may be bound outside the input. It counts alone if it looks like a controller's.
    fn adopt_unbound(&mut self, environment: &Environment, nothing_is_bound: bool) {
        let role_sets: BTreeSet<_> = self.bound_subjects.iter().map(|it| it.role_set).collect();
        let sources = role_sets.into_iter().flat_map(|it| &self.role_sets[it]);
        let bound: BTreeSet<_> = sources.filter_map(|it| it.role).collect();
        for index in 0..self.roles.len() {
            let role = &self.roles[index];
            let is_for_people = !role.people.is_empty() || role.is_named_for_people();
            if !role.is_aggregated
                && role.object.is_permanent()
                && !environment.is_context(role.object)
                && !bound.contains(&index)
                && !is_for_people
                && (nothing_is_bound || role.writes_a_status())
            {
                let scope = scope_of(role.object, role.object.namespace);
                self.give(
                    index,
                    Subject::Unbound(index, role.object.name),
                    scope,
                    false,
                );
            }
        }
    }
}
