//! Runs the rules' checks for one round of a stage.
//!
//! A stage usually has one round. But if two repairs edit the same field, only the first is made.
//! The other rule then runs again on that object in a further round, and sees the first repair.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use itertools::Itertools;

use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::input::Input;
use crate::k8s::rbac::RbacGraph;
use crate::k8s::{Environment, ManifestId, Object};
use crate::parallel;
use crate::rules::{Check, Context, Defect, PAST_LIMIT, Rule, Stage};
use crate::settings::Settings;

/// Repairs that still overlap after this many rounds are a fault in the rules.
const MAX_ROUNDS: usize = 10;

/// A rule's name, and the manifest of an object.
type RuleAndObject = (&'static str, Option<ManifestId>);

pub(super) struct Round {
    stage: Stage,
    number: usize,
    /// After the first round, the only rules and objects to look at.
    only: Option<HashSet<RuleAndObject>>,
}

impl Round {
    pub fn first(stage: Stage) -> Self {
        Self {
            stage,
            number: 1,
            only: None,
        }
    }

    /// The round for the repairs that had to wait, if any did. It takes out of `findings` all that
    /// a later round will find again.
    pub fn next(&self, findings: &mut Vec<PlannedFinding>) -> Result<Option<Self>, Error> {
        let key = |finding: &PlannedFinding| key(&finding.defect);
        if self.stage == Stage::Correct {
            findings.retain(|it| it.repair().is_some() || it.is_follow_up);
        }
        let Some(first) = findings.iter().find(|it| it.waits) else {
            return Ok(None);
        };
        if self.number == MAX_ROUNDS {
            let (rule, path) = (first.code().rule, first.defect.field.to_string());
            return Err(Cause::Overlap { rule, path }.into());
        }
        let waiting: HashSet<_> = findings.iter().filter(|it| it.waits).map(key).collect();
        findings.retain(|it| it.is_made() || it.is_follow_up || !waiting.contains(&key(it)));
        Ok(Some(Self {
            stage: self.stage,
            number: self.number + 1,
            only: Some(waiting),
        }))
    }
}

fn key(defect: &Defect) -> RuleAndObject {
    (
        defect.explanation.code.rule,
        defect.object.map(|it| it.manifest),
    )
}

/// Everything that the checks may look at.
pub(super) struct Scope<'a> {
    pub input: &'a Input<'a>,
    pub objects: &'a [&'a Object<'a>],
    pub environments: &'a [Environment<'a>],
    pub rbac_graphs: &'a [OnceLock<RbacGraph<'a>>],
    pub settings: &'a Settings,
}

impl<'a> Scope<'a> {
    pub fn run(&self, rules: &[Rule], round: &Round) -> Vec<PlannedFinding<'a>> {
        let Self {
            input,
            objects,
            environments,
            rbac_graphs,
            settings,
        } = *self;
        let rules = rules.iter().filter(|rule| !settings.skips(rule.name, None));
        let checks = rules.flat_map(|rule| {
            rule.checks
                .iter()
                .map(|(stage, check)| (rule.name, *stage, *check))
        });
        let checks = checks
            .filter(|(_, stage, _)| *stage == round.stage)
            .collect_vec();
        let found = parallel::map(
            &checks,
            |_| usize::MAX,
            |&(rule, _, check)| {
                let cluster = &settings.cluster;
                let cx = Context {
                    settings,
                    cluster,
                    rule,
                    rbac_graphs,
                    input,
                };
                match check {
                    Check::Object(check) => {
                        parallel::map(objects, |it| it.node.size(), |it| check(&cx, it))
                            .into_iter()
                            .flatten()
                            .collect()
                    }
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
            },
        );

        let (mut findings, mut indices) = (Vec::new(), HashMap::new());
        for ((rule, _, check), mut defects) in checks.into_iter().zip(found) {
            defects
                .retain(|it| it.explanation.code == PAST_LIMIT || !settings.skips(rule, it.object));
            defects.retain(|it| {
                round
                    .only
                    .as_ref()
                    .is_none_or(|only| only.contains(&key(it)))
            });
            let users = if defects.is_empty() {
                HashMap::new()
            } else {
                self.user_counts(check)
            };
            for defect in defects {
                let mut finding = PlannedFinding::new(defect, input);
                let own = finding
                    .field
                    .as_ref()
                    .and_then(|it| users.get(&it.manifest));
                finding.user_count = own.map_or(1, |it| *it);
                finding.plan_edits(input, settings, &mut indices);
                findings.push(finding);
            }
        }
        findings
    }

    /// For each manifest, how many times a check sees an object that is made from it.
    fn user_counts(&self, check: Check) -> HashMap<ManifestId, usize> {
        let checked = match check {
            Check::Object(_) => self.objects.to_vec(),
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
