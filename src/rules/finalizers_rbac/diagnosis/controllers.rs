//! What the manifests say of possible owners, kept apart from the text that it was read from.

use std::collections::{BTreeMap, BTreeSet};

use crate::k8s::rbac::{
    EffectiveRbac, KeepAccounts, Permissions, RbacGraph, Scope, Subject, name_keys,
};
use crate::k8s::{Builtin, Crd, Environment, GroupResource, Kind, PodTemplate, plural};
use crate::rules::finalizers_rbac::evidence::resolve_resources;
use crate::rules::finalizers_rbac::owner_entries::OwnerEntries;

#[derive(Default)]
pub struct Controllers {
    /// The resource of each kind that a CRD defines, by the kind in lower case.
    kinds: BTreeSet<(String, String)>,
    pub deployments: BTreeSet<String>,
    /// By the controller as findings name it.
    pub controllers: BTreeMap<String, ControllerAccess>,
}

/// One controller. Resources are written `resource[.group]`.
#[derive(Default)]
pub struct ControllerAccess {
    /// What to put after an owner so that an `owners` entry goes to it.
    pub suffix: String,
    /// These may have a `*` for either part.
    creates: BTreeSet<String>,
    /// The resources that its rules are about, with how much each looks like an owner.
    pub uses: BTreeMap<String, OwnerScore>,
    /// Those whose finalizers it may update for any name, and for some. They may have a `*` too.
    finalizes: BTreeSet<String>,
    finalizes_some: BTreeSet<String>,
    /// Those that it uses in more places than it may update their finalizers.
    falls_short: BTreeSet<String>,
}

/// The likeliest sorts last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a sort key of its own"
)]
pub struct OwnerScore {
    pub is_custom: bool,
    pub has_status: bool,
    is_defined: bool,
    is_watched: bool,
}

fn matches(patterns: &BTreeSet<String>, resource: &str) -> bool {
    let all = GroupResource::parse(resource).patterns();
    all.iter().any(|it| patterns.contains(&it.to_string()))
}

impl ControllerAccess {
    pub fn may_create(&self, resource: &str) -> bool {
        matches(&self.creates, resource)
    }

    /// A grant for some names will do if the owner is the operator's own object, or if its access
    /// is limited to those names too.
    pub fn has_grant(&self, resource: &str, is_own: bool) -> bool {
        let is_custom = self.uses.get(resource).is_some_and(|it| it.is_custom);
        let has_some = (is_own || is_custom) && matches(&self.finalizes_some, resource);
        (has_some || matches(&self.finalizes, resource)) && !self.falls_short.contains(resource)
    }
}

impl Controllers {
    pub fn of(environments: &[Environment]) -> Self {
        let graphs: Vec<_> = environments.iter().map(RbacGraph::new).collect();
        let models = graphs.iter();
        let models: Vec<_> = models
            .map(|graph| EffectiveRbac::condensed(graph, &KeepAccounts::default()))
            .collect();
        let entries = OwnerEntries::new(models.iter());

        let mut suspects = Self::default();
        for object in environments.iter().flat_map(Environment::objects) {
            if let Some((crd, resource)) =
                Crd::new(object).and_then(|it| Some((it, it.resource()?)))
            {
                let kind = crd
                    .spec
                    .get("names")
                    .get("kind")
                    .as_str()
                    .unwrap_or_default();
                suspects
                    .kinds
                    .insert((kind.to_lowercase(), resource.to_string()));
            }
            let templates = PodTemplate::all_in(object).into_iter();
            let deployments = templates.filter(|it| it.kind == Kind::Deployment);
            suspects
                .deployments
                .extend(deployments.map(|it| it.name.to_owned()));
        }
        // Where the rules are past the limit, the first trial says so.
        for (environment, rbac) in environments
            .iter()
            .zip(&models)
            .filter(|(_, it)| it.role_over_limit().is_none())
        {
            let permissions = Permissions::new(rbac, "update", Some("finalizers"));
            for subject in rbac
                .subjects()
                .filter(|it| rbac.bindings_of(*it).next().is_some())
            {
                let suspect = suspects.controllers.entry(subject.to_string()).or_default();
                suspect.suffix = entries.write(GroupResource::new("", ""), subject);
                suspect.learn(subject, environment, rbac, &permissions);
            }
        }
        suspects
    }

    /// The resources that a kind may be, in any case and perhaps in the plural.
    pub fn resources_of(&self, kind: &str, group: Option<&str>) -> Vec<String> {
        let kind = kind.to_lowercase();
        let plural = plural(&kind);
        let defined = self
            .kinds
            .iter()
            .filter(|(own, _)| *own == kind)
            .map(|(_, it)| it.clone());
        let builtin = Builtin::all()
            .iter()
            .filter(|it| it.kind.eq_ignore_ascii_case(&kind));
        let builtin = builtin.map(|it| GroupResource::new(it.group, &it.resource).to_string());
        let used = self.controllers.values().flat_map(|it| it.uses.keys());
        let used = used.filter(|it| [&*kind, &plural].contains(&GroupResource::parse(it).resource));

        let is_in_group =
            |it: &String| group.is_none_or(|group| GroupResource::parse(it).group == group);
        let found: indexmap::IndexSet<_> = defined
            .chain(used.cloned())
            .chain(builtin.filter(is_in_group).take(1))
            .filter(is_in_group)
            .collect();
        let guess = group
            .filter(|_| found.is_empty())
            .map(|it| GroupResource::new(it, &plural).to_string());
        found.into_iter().chain(guess).collect()
    }
}

impl ControllerAccess {
    fn learn<'a>(
        &mut self,
        subject: Subject<'a>,
        environment: &Environment<'a>,
        rbac: &EffectiveRbac<'a>,
        permissions: &Permissions<'_, 'a>,
    ) {
        for access in rbac.bindings_of(subject).filter(|it| it.is_permanent()) {
            for rule in rbac.rules(access) {
                let allowed = |verb, subresource| {
                    let resources = rule
                        .matching(subresource)
                        .filter(move |_| rule.has_verb(verb));
                    resources.flat_map(|it| {
                        rule.groups
                            .iter()
                            .map(move |group| GroupResource::new(group, it).to_string())
                    })
                };
                self.creates.extend(allowed("create", None));
                let finalized = if rule.names.is_empty() {
                    &mut self.finalizes
                } else {
                    &mut self.finalizes_some
                };
                finalized.extend(allowed("update", Some("finalizers")));

                for (written, subresource) in
                    rule.resources().filter(|(_, it)| *it != Some("finalizers"))
                {
                    for (resource, _) in resolve_resources(environment, &rule.groups, written) {
                        let likeness = self.uses.entry(resource.to_string()).or_default();
                        likeness.is_custom |= environment.is_custom(resource);
                        likeness.has_status |= subresource == Some("status") && rule.writes();
                        likeness.is_defined |= !environment.defined(resource).is_empty();
                        likeness.is_watched |= rule.has_verb("watch");

                        let is_in_vain = !access.may_be_cluster_wide()
                            && environment.is_cluster_scoped(resource);
                        let scope = if is_in_vain {
                            Scope::Cluster
                        } else {
                            access.scope
                        };
                        let allows =
                            |name| permissions.allow(subject, scope, resource, name, Some(access));
                        if likeness.is_custom
                            && rule.writes()
                            && !name_keys(&rule.names).all(allows)
                        {
                            self.falls_short.insert(resource.to_string());
                        }
                    }
                }
            }
        }
    }
}
