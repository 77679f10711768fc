//! The owners that a controller's own rules reveal, and how sure each is.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::evidence::{Evidence, Mention, mentions, resolve_resources};
use super::required_grant::{Certainty, EnvironmentRbac, RequiredGrant};
use super::sdk;
use crate::finding::Confidence::{Likely, Possible, Strong};
use crate::k8s::rbac::{EffectiveBinding, PolicyRule, Scope, Subject};
use crate::k8s::{GroupResource, Kind, PodTemplate};
use crate::settings::Owner;

/// Groups whose resources operators create as children, and seldom make owners.
const PLATFORM_GROUPS: [&str; 13] = [
    "autoscaling.k8s.io",
    "cert-manager.io",
    "certmanager.k8s.io",
    "gateway.networking.k8s.io",
    "grafana.integreatly.org",
    "integreatly.org",
    "k8s.cni.cncf.io",
    "keda.sh",
    "monitoring.coreos.com",
    "networking.istio.io",
    "operators.coreos.com",
    "security.istio.io",
    "snapshot.storage.k8s.io",
];

/// What one controller's rules say, taken together.
#[derive(Default)]
struct Profile<'r, 'a> {
    /// Each with the index of its access.
    rules: Vec<(usize, &'r PolicyRule<'a>)>,
    /// The same for what those say of owners.
    mentions: Vec<(usize, &'r PolicyRule<'a>, Mention<'a>)>,
}

pub(super) fn needs<'a>(
    install: &EnvironmentRbac<'_, 'a>,
    named: &[Owner],
) -> Vec<RequiredGrant<'a>> {
    let EnvironmentRbac {
        environment, rbac, ..
    } = install;
    // Each release in a catalogue is judged by its own rules.
    let mut profiles: BTreeMap<_, Profile> = BTreeMap::new();
    for (index, binding) in rbac.bindings.iter().enumerate() {
        let profile = profiles
            .entry((binding.subject, binding.csv()))
            .or_default();
        for rule in rbac.role(binding).into_iter().flat_map(|role| &role.rules) {
            profile.rules.push((index, rule));
            profile.mentions.extend(
                mentions(environment, rule)
                    .into_iter()
                    .map(|it| (index, rule, it)),
            );
        }
    }
    profiles.retain(|(subject, _), _| *subject != Subject::Everyone);

    let mut workloads: HashMap<_, Vec<_>> = HashMap::new();
    for template in environment.objects().flat_map(PodTemplate::all_in) {
        workloads
            .entry(Subject::Account(rbac.account_of(&template)))
            .or_default()
            .push(template);
    }
    let mut mentioned = profiles.values().flat_map(|it| &it.mentions);
    let writes_own_crd = mentioned.any(|(.., it)| {
        matches!(it.evidence, Evidence::Writes | Evidence::WritesStatus)
            && !environment.defined(it.resource).is_empty()
    });

    let mut needs = Vec::new();
    for ((subject, csv), profile) in &profiles {
        let workloads = workloads.get(subject).into_iter().flatten();
        let is_beside = |it: &&PodTemplate| {
            csv.is_none_or(|id| id == it.object.id || !it.object.is(Kind::ClusterServiceVersion))
        };
        let workloads: Vec<_> = workloads.filter(is_beside).collect();
        let controller = Controller::new(install, *subject, profile, &workloads, named);
        needs.extend(controller.written());
        if !writes_own_crd {
            needs.extend(controller.watched());
        }
        needs.extend(sdk::needs(install, *subject, &profile.rules, &workloads));
    }
    needs
}

struct Controller<'c, 'a> {
    install: &'c EnvironmentRbac<'c, 'a>,
    subject: Subject<'a>,
    profile: &'c Profile<'c, 'a>,
    only_runs_jobs: bool,
    /// The custom resources on which it has the grant, somewhere.
    finalized: HashSet<GroupResource<'a>>,
    with_status: HashSet<GroupResource<'a>>,
    /// Those that some rule names by themselves, and not just by crossing groups with resources.
    intended: HashSet<GroupResource<'a>>,
    near_misses: HashSet<GroupResource<'a>>,
}

impl<'c, 'a> Controller<'c, 'a> {
    fn new(
        install: &'c EnvironmentRbac<'c, 'a>,
        subject: Subject<'a>,
        profile: &'c Profile<'c, 'a>,
        workloads: &[&PodTemplate],
        named: &[Owner],
    ) -> Self {
        let resources = |wanted: fn(&Mention) -> bool| {
            let mentions = profile.mentions.iter().map(|(.., mention)| mention);
            mentions
                .filter(|it| wanted(it))
                .map(|it| it.resource)
                .collect()
        };
        let is_job = |it: &&PodTemplate| matches!(it.kind, Kind::Job | Kind::CronJob);
        let mut controller = Self {
            install,
            subject,
            profile,
            only_runs_jobs: !workloads.is_empty() && workloads.iter().all(is_job),
            finalized: resources(|it| it.evidence == Evidence::Finalizes),
            with_status: resources(|it| it.evidence == Evidence::WritesStatus),
            intended: resources(|it| !it.is_crossed && it.evidence != Evidence::Finalizes),
            near_misses: resources(|it| it.evidence == Evidence::NearMiss),
        };
        let misplaced = controller.misplaced_grants(named);
        controller.near_misses.extend(misplaced);
        controller
    }

    fn binding(&self, index: usize) -> &EffectiveBinding<'a> {
        &self.install.rbac.bindings[index]
    }

    /// The resources that it writes, and whose finalizers rule is at too narrow a scope or was left
    /// behind in another group.
    fn misplaced_grants(&self, named: &[Owner]) -> Vec<GroupResource<'a>> {
        let mut touched: HashMap<_, Vec<_>> = HashMap::new();
        for (index, rule) in self
            .profile
            .rules
            .iter()
            .filter(|_| !self.finalized.is_empty())
        {
            for (resource, _) in rule
                .resources()
                .filter(|(_, sub)| *sub != Some("finalizers") || !rule.has_verb("update"))
            {
                for group in &rule.groups {
                    touched
                        .entry(GroupResource::new(group, resource))
                        .or_default()
                        .push(*index);
                }
            }
        }
        let (mut narrow, mut left_behind) = (HashSet::new(), HashSet::new());
        for (index, _, mention) in &self.profile.mentions {
            let resource = mention.resource;
            if mention.evidence != Evidence::Finalizes || mention.is_wildcard {
                continue;
            }
            let mut bindings = resource
                .patterns()
                .into_iter()
                .filter_map(|it| touched.get(&it))
                .flatten()
                .peekable();
            let is_alone = bindings.peek().is_none();
            // A grant of ours must not make a second run surer than the first. Ours are for a named
            // owner, or stand beside a rule for it in a role that a surer controller has too.
            let may_be_ours = named.iter().any(|it| it.resource() == resource)
                || (self.install.is_shared(*index, self.subject) && bindings.any(|it| it == index));
            if may_be_ours {
                continue;
            }
            if self.binding(*index).scope != Scope::Cluster {
                narrow.insert(resource);
            }
            if is_alone {
                left_behind.insert(resource.resource);
            }
        }
        let written = self
            .profile
            .mentions
            .iter()
            .filter(|(.., it)| it.evidence != Evidence::Finalizes);
        let misplaced = written.filter(|(index, _, it)| {
            (narrow.contains(&it.resource) && self.binding(*index).scope == Scope::Cluster)
                || (left_behind.contains(it.resource.resource)
                    && !self.finalized.contains(&it.resource))
        });
        misplaced.map(|(.., mention)| mention.resource).collect()
    }

    fn is_lent(&self, binding: usize) -> bool {
        let role = self.install.rbac.role(self.binding(binding));
        matches!(self.subject, Subject::Unbound(..))
            && role.is_some_and(|it| it.aggregation_label.is_some())
    }

    /// The table in the rule's page. The first row that matches decides.
    fn certainty(&self, binding: usize, owner: GroupResource<'a>) -> Certainty {
        let environment = self.install.environment;
        let is_defined = !environment.defined(owner).is_empty();
        let is_foreign =
            !is_defined && !environment.defined(GroupResource::new("*", "*")).is_empty();
        let finalizes_another = self.finalized.len() > usize::from(self.finalized.contains(&owner));

        let confidence = if self.near_misses.contains(&owner) {
            return Certainty::STATED;
        } else if self.is_lent(binding) || (is_foreign && !self.intended.contains(&owner)) {
            Possible
        } else if self.with_status.contains(&owner) {
            Strong
        } else if self.only_runs_jobs
            || (is_defined && finalizes_another)
            || (is_foreign && PLATFORM_GROUPS.contains(&owner.group))
        {
            Possible
        } else if is_foreign || finalizes_another {
            Likely
        } else {
            Strong
        };
        Certainty {
            confidence,
            is_error_on_openshift: confidence == Strong && self.finalized.is_empty(),
        }
    }

    fn written(&self) -> impl Iterator<Item = RequiredGrant<'a>> {
        let mentions = self.profile.mentions.iter();
        let mentions = mentions.filter(|(.., it)| it.evidence != Evidence::Finalizes);
        mentions.map(|&(binding, rule, mention)| RequiredGrant {
            controller: self.subject,
            binding,
            owner: mention.resource,
            names: rule.names.clone(),
            certainty: self.certainty(binding, mention.resource),
            is_wildcard: mention.is_wildcard,
            is_local: false,
        })
    }

    /// Where nobody writes the input's custom resources, whoever watches one and creates other
    /// things is its controller. A watch on every group is a monitor's.
    fn watched(&self) -> Vec<RequiredGrant<'a>> {
        let environment = self.install.environment;
        let rules = &self.profile.rules;
        let mut needs = Vec::new();
        for &(binding, rule) in rules
            .iter()
            .filter(|(_, it)| it.has_verb("watch") && !it.groups.contains(&"*"))
        {
            let is_doubtful = self.only_runs_jobs || self.is_lent(binding);
            let watched = rule
                .matching(None)
                .flat_map(|it| resolve_resources(environment, &rule.groups, it));
            let owners = watched.filter(|(it, _)| !environment.defined(*it).is_empty());
            needs.extend(owners.map(|(owner, is_wildcard)| RequiredGrant {
                controller: self.subject,
                binding,
                owner,
                names: rule.names.clone(),
                certainty: Certainty::guess(if is_doubtful { Possible } else { Likely }),
                is_wildcard,
                is_local: false,
            }));
        }
        // Every controller creates these, and none as a child.
        let is_child = |it: &&str| !matches!(*it, "events" | "leases") && !it.ends_with("reviews");
        let creating = rules.iter().filter(|(_, rule)| rule.has_verb("create"));
        let children: HashSet<_> = creating
            .flat_map(|(_, rule)| rule.matching(None))
            .filter(is_child)
            .collect();
        needs.retain(|need| children.iter().any(|child| *child != need.owner.resource));
        needs
    }
}
