//! Works out which owner a refused reference pointed at, and what grants it.

mod controllers;

use std::cmp::Reverse;
use std::rc::Rc;

use indexmap::IndexSet;

pub use controllers::Controllers;

use super::sdk::{DEPLOYMENTS, SERVICE_MONITORS, SERVICES};
use crate::error::Error;
use crate::finding::{Finding, Severity, Status};
use crate::rules::diagnosis::{Diagnosis, RUN, Verdict, run_with};
use crate::rules::{OwnerRefError, SettingOverrides};
use crate::settings::Owner;
use crate::text::shell_word;
use controllers::ControllerAccess;

const MOST_CANDIDATES: usize = 8;

const HOW_TO_FIND_OUT: &str = "To find out, read `metadata.ownerReferences` of such a child on a \
    cluster that allows it, or look for `SetControllerReference` in the operator's source.";

pub struct DryRun {
    pub findings: Vec<Finding>,
    pub suspects: Controllers,
}

pub type RequestDryRun<'a> = &'a mut dyn FnMut(SettingOverrides) -> Result<Rc<DryRun>, Error>;

/// A verdict, the `owners` entries, and a message.
type Answer = (Verdict, Vec<String>, String);

/// A resource that may be the owner, and the controller that would need its grant.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate {
    resource: String,
    /// `None` if the manifests have none.
    controller: Option<String>,
}

/// The manifests as far as they bear on one error.
struct OwnerSearch<'i> {
    error: &'i OwnerRefError,
    suspects: &'i Controllers,
    given: &'i [Owner],
    has_manifests: bool,
    /// Those that may create the child, or all if none may.
    controllers: Vec<(&'i String, &'i ControllerAccess)>,
}

pub fn diagnose(
    rule: &'static str,
    error: &OwnerRefError,
    manifests: Option<&Controllers>,
    given: &[Owner],
    dry_runs: RequestDryRun,
) -> Result<Diagnosis, Error> {
    let none = Controllers::default();
    let suspects = manifests.unwrap_or(&none);
    let child = if error.is_from_stateful_set {
        Some("statefulsets.apps")
    } else {
        error.child.as_deref()
    };
    let all = || suspects.controllers.iter();
    let mut controllers: Vec<_> = all()
        .filter(|(_, it)| child.is_some_and(|child| it.may_create(child)))
        .collect();
    if controllers.is_empty() {
        controllers = all().collect();
    }
    let inquiry = OwnerSearch {
        error,
        suspects,
        given,
        has_manifests: manifests.is_some(),
        controllers,
    };
    let (verdict, owners, message) = inquiry.answer(dry_runs)?;
    Ok(Diagnosis {
        rule,
        verdict,
        owners,
        message,
    })
}

impl OwnerSearch<'_> {
    fn answer(&self, dry_runs: RequestDryRun) -> Result<Answer, Error> {
        if self.error.is_from_stateful_set {
            return Ok(self.stateful_set());
        }
        let reconciled = self.error.reconciled.iter();
        let reconciled =
            reconciled.flat_map(|(kind, group)| self.suspects.resources_of(kind, group.as_deref()));
        let hinted = self
            .error
            .hints
            .iter()
            .flat_map(|it| self.suspects.resources_of(it, None));
        let hinted = hinted.filter(|it| {
            self.controllers
                .iter()
                .any(|(_, own)| own.uses.contains_key(it))
        });

        // The reconciled kind is not always the owner: if its grant is there, it is something else.
        let (mut held, mut open) = (IndexSet::new(), IndexSet::new());
        for resources in [reconciled.collect(), hinted.collect(), self.by_child()] {
            let candidates = resources.iter().flat_map(|it| self.candidates(it));
            let (granted, lacking): (IndexSet<_>, IndexSet<_>) =
                candidates.partition(|it| self.is_granted(it, self.suspects));
            if let (1, Some(only), true) = (lacking.len(), lacking.first(), open.is_empty()) {
                return self.decided(only, dry_runs);
            }
            held.extend(granted.into_iter().map(|it| it.resource));
            open.extend(lacking);
        }
        open.extend(
            self.ranked()
                .filter(|it| !self.is_granted(it, self.suspects)),
        );
        self.undecided(&held, &open, dry_runs)
    }

    /// An old operator-sdk's Deployment owns its metrics Service, which owns a `ServiceMonitor`.
    fn by_child(&self) -> Vec<String> {
        let (child, name) = (
            self.error.child.clone().unwrap_or_default(),
            self.error.child_name.as_deref().unwrap_or_default(),
        );
        let stem = name.strip_suffix("-metrics");
        let is_deployment = |name: &str| self.suspects.deployments.contains(name);
        if child == SERVICES.to_string() && (is_deployment(name) || stem.is_some_and(is_deployment))
        {
            vec![DEPLOYMENTS.to_string()]
        } else if child == SERVICE_MONITORS.to_string() && stem.is_some() {
            vec![SERVICES.to_string()]
        } else {
            Vec::new()
        }
    }

    /// The resource with each controller that uses it, or else with each that there is.
    fn candidates(&self, resource: &str) -> Vec<Candidate> {
        let is_used = self
            .controllers
            .iter()
            .any(|(_, it)| it.uses.contains_key(resource));
        let users = self
            .controllers
            .iter()
            .filter(|(_, it)| !is_used || it.uses.contains_key(resource));
        let nobody = self.controllers.is_empty().then_some(None);
        let controllers = users.map(|(name, _)| Some((*name).clone())).chain(nobody);
        let candidates = controllers.map(|controller| Candidate {
            resource: resource.to_owned(),
            controller,
        });
        // What a log gives for a kind may be anything.
        candidates
            .filter(|it| self.entry(it).parse::<Owner>().is_ok())
            .collect()
    }

    /// All that could be the owner, the likeliest first.
    fn ranked(&self) -> impl Iterator<Item = Candidate> {
        let uses = self.controllers.iter().flat_map(|(_, it)| &it.uses);
        let mut uses: Vec<_> = uses
            .filter(|(_, it)| it.is_custom || it.has_status)
            .collect();
        uses.sort_by_key(|(_, likeness)| Reverse(**likeness));
        let mut resources: Vec<_> = uses.into_iter().map(|(it, _)| it.clone()).collect();
        // Nothing in RBAC shows that an operator's own Deployment is an owner.
        let is_metrics = self
            .error
            .child_name
            .as_ref()
            .is_some_and(|it| it.ends_with("-metrics"));
        if is_metrics || !self.suspects.deployments.is_empty() {
            resources.insert(
                if is_metrics { 0 } else { resources.len() },
                DEPLOYMENTS.to_string(),
            );
        }
        resources.into_iter().flat_map(|it| self.candidates(&it))
    }

    fn is_granted(&self, candidate: &Candidate, suspects: &Controllers) -> bool {
        let controller = candidate
            .controller
            .as_ref()
            .and_then(|it| suspects.controllers.get(it));
        controller.is_some_and(|it| {
            it.has_grant(
                &candidate.resource,
                self.by_child().contains(&candidate.resource),
            )
        })
    }

    fn entry(&self, candidate: &Candidate) -> String {
        let controller = candidate
            .controller
            .as_ref()
            .map(|it| &self.suspects.controllers[it]);
        format!(
            "{}{}",
            candidate.resource,
            controller.map_or("", |it| &it.suffix)
        )
    }

    fn decided(&self, owner: &Candidate, dry_runs: RequestDryRun) -> Result<Answer, Error> {
        let entry = self.entry(owner);
        let who = owner.controller.as_deref().unwrap_or("the controller");
        let cause = format!(
            "The log points to {} as the owner, and {who} lacks `update` on its finalizers.",
            owner.resource
        );
        // A list replaces the one below it, so the flag must have the user's entries too.
        let given = self.given.iter().map(Owner::to_string);
        let all: IndexSet<_> = given.chain([entry.clone()]).collect();
        let is_given = all.len() == self.given.len();
        let all = Vec::from_iter(all).join(",");
        let with_flag = (
            Verdict::NeedsSetting,
            run_with(&format!("--owners {}", shell_word(&all))),
        );

        let (verdict, advice) = if owner.controller.is_none() {
            if self.has_manifests {
                let advice = "These manifests give no ServiceAccount a role that could take the \
                              grant. Give the operator's RBAC, rendered if it is in a chart.";
                (Verdict::Undecided, advice.to_owned())
            } else if is_given {
                (Verdict::Repaired, RUN.to_owned())
            } else {
                with_flag
            }
        } else if self.is_granted(owner, &dry_runs(SettingOverrides::new())?.suspects) {
            (Verdict::Repaired, format!("A run grants it. {RUN}"))
        } else {
            let dry_run = dry_runs(vec![("owners", all)])?;
            let obstacles = dry_run
                .findings
                .iter()
                .filter(|it| it.rule() == "finalizers-rbac" && it.severity() > Severity::Info);
            let mut obstacles = obstacles.filter(|it| {
                it.status == Status::Reported && it.explanation.owners.contains(&owner.resource)
            });
            match obstacles.next() {
                Some(finding) => (Verdict::OutOfReach, format!("No run grants it: {finding}")),
                None if self.is_granted(owner, &dry_run.suspects) => with_flag,
                None => {
                    let advice = "No run grants it. See whether `skip` leaves its roles out.";
                    (Verdict::OutOfReach, advice.to_owned())
                }
            }
        };
        Ok((verdict, vec![entry], format!("{cause} {advice}")))
    }

    fn undecided(
        &self,
        held: &IndexSet<String>,
        open: &IndexSet<Candidate>,
        dry_runs: RequestDryRun,
    ) -> Result<Answer, Error> {
        let open: Vec<_> = open.iter().take(MOST_CANDIDATES).collect();
        let entries: Vec<_> = open.iter().map(|it| self.entry(it)).collect();
        let mut sentences = vec![match held.first() {
            Some(held) => format!(
                "The log points to {held}, but these manifests grant that already. So the cluster \
                 has other roles than these, or the owner is something else."
            ),
            None => "The log does not say which resource is the owner.".to_owned(),
        }];
        if !entries.is_empty() {
            sentences.push(format!(
                "The candidates for `--owners`, likeliest first: {}.",
                entries.join(", ")
            ));
        }
        if !self.has_manifests {
            sentences
                .push("Give the paths of the operator's manifests to narrow it down.".to_owned());
        } else {
            let dry_run = dry_runs(SettingOverrides::new())?;
            let granted = open
                .iter()
                .filter(|it| self.is_granted(it, &dry_run.suspects));
            let granted: IndexSet<_> = granted.map(|it| it.resource.as_str()).collect();
            if !granted.is_empty() {
                sentences.push(format!(
                    "A run grants {} anyway, so try that first.",
                    Vec::from_iter(granted).join(", ")
                ));
            }
        }
        sentences.push(HOW_TO_FIND_OUT.to_owned());
        Ok((Verdict::Undecided, entries, sentences.join(" ")))
    }

    fn stateful_set(&self) -> Answer {
        let owner = self.ranked().next().filter(|it| it.controller.is_some());
        let resource = owner.as_ref().map_or("the owner", |it| &it.resource);
        let message = format!(
            "Kubernetes' own statefulset-controller was refused, so no grant to the operator helps. \
             The operator puts an owner reference in `volumeClaimTemplates`{}. Have it leave out \
             `blockOwnerDeletion` there, or give the ServiceAccount kube-system/statefulset-controller \
             `update` on the finalizers of {resource}.",
            owner
                .as_ref()
                .map(|it| format!(", probably to {}", it.resource))
                .unwrap_or_default()
        );
        (
            Verdict::OutOfReach,
            owner.iter().map(|it| it.resource.clone()).collect(),
            message,
        )
    }
}
