//! A controller as RBAC shows it: one subject, with all its rules and the workloads that run as it.
//!
//! A controller's rules are often spread over a Role and several ClusterRoles. Its owners can be
//! guessed only from all of those together.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::evidence::{Mention, Usage, mentions};
use super::required_grant::EnvironmentRbac;
use crate::k8s::rbac::{EffectiveBinding, PolicyRule, Subject};
use crate::k8s::{GroupResource, Kind, ObjectId, PodTemplate};

pub(super) struct Controller<'c, 'a> {
    pub env: &'c EnvironmentRbac<'c, 'a>,
    pub subject: Subject<'a>,
    pub rules: Vec<(&'c EffectiveBinding<'a>, &'a PolicyRule<'a>)>,
    pub workloads: Vec<&'a PodTemplate<'a>>,
    pub only_runs_jobs: bool,
    mentions: Vec<Mention<'c, 'a>>,
}

impl<'c, 'a> Controller<'c, 'a> {
    pub fn all(env: &'c EnvironmentRbac<'c, 'a>) -> Vec<Self> {
        // Each ClusterServiceVersion is another version of the operator, so it is checked by itself.
        let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for binding in &env.rbac.bindings {
            if let Some(role) = binding.role
                && binding.subject != Subject::Everyone
            {
                let own = rules.entry((binding.subject, binding.csv())).or_default();
                own.extend(role.rules.iter().map(|rule| (binding, rule)));
            }
        }
        let new = |((subject, csv), rules)| Self::new(env, subject, csv, rules);
        rules.into_iter().map(new).collect()
    }

    fn new(
        env: &'c EnvironmentRbac<'c, 'a>,
        subject: Subject<'a>,
        csv: Option<ObjectId>,
        rules: Vec<(&'c EffectiveBinding<'a>, &'a PolicyRule<'a>)>,
    ) -> Self {
        let mut workloads = env.rbac.graph.workloads(subject).iter().collect_vec();
        if let Some(csv) = csv {
            workloads
                .retain(|it| it.object.id == csv || !it.object.is(Kind::ClusterServiceVersion));
        }
        let is_job = |it: &&PodTemplate| matches!(it.kind, Kind::Job | Kind::CronJob);
        let of_rule = |&(binding, rule)| mentions(env.environment, binding, rule);
        Self {
            env,
            subject,
            only_runs_jobs: !workloads.is_empty() && workloads.iter().all(is_job),
            workloads,
            mentions: rules.iter().flat_map(of_rule).collect(),
            rules,
        }
    }

    pub fn mentions(&self, usages: &[Usage]) -> impl Iterator<Item = &Mention<'c, 'a>> {
        let all = self.mentions.iter();
        all.filter(|it| usages.contains(&it.evidence.usage))
    }

    pub fn resources(&self, usage: Usage) -> HashSet<GroupResource<'a>> {
        self.mentions(&[usage]).map(|it| it.resource).collect()
    }

    pub fn has_crd(&self, resource: GroupResource<'a>) -> bool {
        !self.env.environment.defined(resource).is_empty()
    }
}
