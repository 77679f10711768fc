//! Runs the rules' checks for one round of a stage.

use std::collections::HashMap;
use std::sync::OnceLock;

use itertools::Itertools;

use super::batches::Batches;
use super::planned_finding::PlannedFinding;
use super::round::Round;
use crate::error::Error;
use crate::input::Input;
use crate::k8s::rbac::RbacGraph;
use crate::k8s::{Environment, ManifestId, Object};
use crate::parallel;
use crate::rules::{Check, Context, Defect, PAST_LIMIT, Rule};
use crate::settings::Settings;

/// Everything that the checks may look at.
pub(super) struct Scope<'a> {
    pub input: &'a Input<'a>,
    pub objects: &'a [&'a Object<'a>],
    pub environments: &'a [Environment<'a>],
    pub rbac_graphs: &'a [OnceLock<RbacGraph<'a>>],
    pub settings: &'a Settings,
}

/// One check of a round, and what it has found that is not yet planned.
struct Job<'a> {
    rule: &'static str,
    check: Check,
    /// By the number of their batch.
    defects: HashMap<usize, Vec<Defect<'a>>>,
    user_counts: OnceLock<HashMap<ManifestId, usize>>,
}

impl<'a> Scope<'a> {
    /// Runs the round's checks, and gives `handle` the findings of one batch after another.
    pub fn run(
        &self,
        rules: &[Rule],
        round: &mut Round,
        mut handle: impl FnMut(&mut Round, Vec<PlannedFinding<'a>>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let rules = rules
            .iter()
            .filter(|it| !self.settings.skips(it.name, None));
        let checks = rules.flat_map(|rule| rule.checks.iter().map(|it| (rule.name, it)));
        let checks = checks.filter(|(_, (stage, _))| *stage == round.stage);
        let jobs = checks.map(|(rule, &(_, check))| Job {
            rule,
            check,
            defects: HashMap::new(),
            user_counts: OnceLock::new(),
        });
        let (mut jobs, batches) = (jobs.collect_vec(), Batches::of(self.input));
        let mut rest = self.objects;
        for batch in 0..batches.count() {
            let objects;
            (objects, rest) =
                rest.split_at(rest.partition_point(|it| batches.number_of(Some(it)) == batch));
            let found = parallel::map(
                &jobs,
                |_| usize::MAX,
                |job| self.find(job, round, objects, batch == 0),
            );
            let (mut findings, mut indices) = (Vec::new(), HashMap::new());
            for (job, defects) in jobs.iter_mut().zip(found) {
                for defect in defects {
                    let is_skipped = defect.explanation.code != PAST_LIMIT
                        && self.settings.skips(job.rule, defect.object);
                    if !is_skipped && round.looks_at(&defect) {
                        let number = batches.number_of(defect.object).max(batch);
                        job.defects.entry(number).or_default().push(defect);
                    }
                }
                for defect in job.defects.remove(&batch).unwrap_or_default() {
                    let users = job.user_counts.get_or_init(|| self.user_counts(job.check));
                    let mut finding = PlannedFinding::new(defect, self.input);
                    let own = finding
                        .field
                        .as_ref()
                        .and_then(|it| users.get(&it.manifest));
                    finding.user_count = own.map_or(1, |it| *it);
                    finding.plan_edits(self.input, self.settings, &mut indices);
                    findings.push(finding);
                }
            }
            handle(round, findings)?;
        }
        Ok(())
    }

    /// A check that sees more than one object runs only with the first batch, on all of them.
    fn find(
        &self,
        job: &Job,
        round: &Round,
        objects: &[&'a Object<'a>],
        is_first: bool,
    ) -> Vec<Defect<'a>> {
        let Self {
            input,
            environments,
            rbac_graphs,
            settings,
            ..
        } = *self;
        let cx = Context {
            settings,
            cluster: &settings.cluster,
            rule: job.rule,
            rbac_graphs,
            input,
        };
        match job.check {
            Check::Object(check) => {
                let found = parallel::map(objects, |it| it.node.size(), |it| check(&cx, it));
                found.into_iter().flatten().collect()
            }
            Check::ObjectAgain(check) => {
                // An object that is built from patches also changes with those.
                let may_differ = |it: &&Object| input.has_builds() || round.is_unsettled(it);
                let objects = objects.iter().copied().filter(may_differ).collect_vec();
                let found = parallel::map(&objects, |it| it.node.size(), |it| check(&cx, it));
                found.into_iter().flatten().collect()
            }
            _ if !is_first => Vec::new(),
            Check::Environment(check) => {
                environments.iter().flat_map(|it| check(&cx, it)).collect()
            }
            Check::Input(check) => check(&cx, environments),
            Check::Untyped(check) => {
                let untyped = input.untyped.iter();
                untyped
                    .filter_map(|it| check(&cx, environments, it))
                    .collect()
            }
        }
    }

    /// For each manifest, how many times a check sees an object that is made from it.
    fn user_counts(&self, check: Check) -> HashMap<ManifestId, usize> {
        let checked = match check {
            Check::Object(_) | Check::ObjectAgain(_) => self.objects.to_vec(),
            Check::Environment(_) => self
                .environments
                .iter()
                .flat_map(Environment::own_objects)
                .collect(),
            Check::Input(_) | Check::Untyped(_) => Vec::new(),
        };
        checked
            .into_iter()
            .flat_map(|it| self.input.manifests_of(it))
            .counts()
    }
}
