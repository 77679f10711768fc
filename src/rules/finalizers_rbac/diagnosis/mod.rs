//! Works out the owner in a "cannot set blockOwnerDeletion" error, for `krm-mend diagnose`.
//!
//! The server's error names only the child (`secrets "tls" is forbidden`), but the missing RBAC
//! rule is about the owner (`widgets/finalizers`). So the owner is guessed from the rest of the log
//! entry, such as `controllerKind: Widget`, and from the operator's roles. A dry run then shows
//! whether `krm-mend fix` grants that owner, or needs it in `--owners`.

mod controllers;

use std::cmp::Reverse;
use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;

pub use controllers::Controllers;

use super::RULE;
use super::sdk::{DEPLOYMENTS, SERVICE_MONITORS, SERVICES};
use crate::error::Error;
use crate::finding::{Finding, Severity, Status};
use crate::rules::diagnosis::{Diagnosis, Verdict};
use crate::rules::{OwnerRefError, SettingOverrides};
use crate::settings::{Owner, Settings};
use controllers::ControllerAccess;

const MAX_CANDIDATES: usize = 8;

const OWNER_NOT_NAMED: &str =
    "The controller lacks `update` on an owner's finalizers, and the log does not name the owner.";
const HOW_TO_FIND_OWNER: &str = "To find the owner, read the child's `metadata.ownerReferences` on a \
    cluster that accepts the child, or search the operator's source for `SetControllerReference`.";
const NEEDS_MANIFESTS: &str =
    "Run `krm-mend diagnose` again with the paths of the operator's manifests.";
const NEEDS_RBAC: &str = "These manifests bind no role to a ServiceAccount. Run `krm-mend diagnose` \
    again with the operator's RBAC. If the RBAC is in a chart, render the chart first.";
const NEEDS_OWNER: &str = "Once you know the owner, run `krm-mend fix` with `--owners RESOURCE`.";
const MAY_BE_SKIPPED: &str = "`krm-mend fix` would not add the grant. Check whether `--skip` or the \
    annotation `krm-mend.dev/skip` covers the controller's roles.";

/// What `krm-mend fix` would find, and what the controllers could do after its repairs.
pub struct DryRun {
    pub findings: Vec<Finding>,
    pub controllers: Controllers,
}

/// Makes a dry run on the user's manifests, with some settings overridden.
pub type RequestDryRun<'a> = &'a mut dyn FnMut(SettingOverrides) -> Result<Rc<DryRun>, Error>;

/// A resource that may be the owner, and the controller that would need the grant.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate<'a> {
    resource: String,
    /// `None` if the manifests have no controller.
    controller: Option<&'a str>,
    /// The entry for `--owners`, such as `widgets.example.com=operator`.
    entry: String,
}

struct OwnerSearch<'a> {
    error: &'a OwnerRefError,
    manifests: &'a Controllers,
    /// The controllers that may create the child, or all controllers if none may.
    creators: Vec<(&'a String, &'a ControllerAccess)>,
}

/// `dry_run` is `None` if the user gave no manifests.
pub fn find_owner(
    error: &OwnerRefError,
    manifests: &Controllers,
    settings: &Settings,
    dry_run: Option<RequestDryRun>,
) -> Result<Diagnosis, Error> {
    let stateful_set = error.is_from_stateful_set.then_some("statefulsets.apps");
    let child = stateful_set.or(error.child.as_deref());
    let mut creators = manifests.by_name.iter().collect_vec();
    creators.retain(|(_, access)| child.is_some_and(|it| access.may_create(it)));
    if creators.is_empty() {
        creators.extend(&manifests.by_name);
    }
    let search = OwnerSearch {
        error,
        manifests,
        creators,
    };
    if error.is_from_stateful_set {
        return Ok(search.stateful_set_controller());
    }

    // The reconciled kind is not always the owner. If it has its grant, the next hint is tried.
    let (mut granted, mut ungranted) = (Vec::new(), IndexSet::new());
    let is_granted = |it: &Candidate| search.is_granted(it, manifests);
    for resources in [search.by_kind(), search.by_hints(), search.by_child()] {
        let candidates = resources.iter().flat_map(|it| search.candidates(it));
        let (with, without): (Vec<_>, Vec<_>) = candidates.unique().partition(is_granted);
        if ungranted.is_empty() && without.len() == 1 {
            return search.decided(&without[0], settings, dry_run);
        }
        granted.extend(with);
        ungranted.extend(without);
    }
    ungranted.extend(search.by_rbac().filter(|it| !is_granted(it)));
    ungranted.truncate(MAX_CANDIDATES);
    search.undecided(granted.first(), &ungranted, dry_run)
}

fn diagnosis(cause: String, owners: Vec<String>) -> Diagnosis {
    Diagnosis {
        rule: RULE.name,
        cause,
        owners,
        ..Diagnosis::default()
    }
}

impl<'a> OwnerSearch<'a> {
    /// The resources of the kind that was being reconciled.
    fn by_kind(&self) -> Vec<String> {
        match &self.error.reconciled {
            Some((kind, group)) => self.manifests.resources_of(kind, group.as_deref()),
            None => Vec::new(),
        }
    }

    /// The resources that are named like the controller or the logger, and that a role mentions.
    fn by_hints(&self) -> Vec<String> {
        let hints = self.error.hints.iter();
        let resources = hints.flat_map(|it| self.manifests.resources_of(it, None));
        resources.filter(|it| self.is_used(it)).collect()
    }

    /// An old operator-sdk's Deployment owns its metrics Service, which owns a `ServiceMonitor`.
    fn by_child(&self) -> Vec<String> {
        let child = self.error.child.as_deref().unwrap_or_default();
        let name = self.error.child_name.as_deref().unwrap_or_default();
        let stem = name.strip_suffix("-metrics");
        let is_deployment = |name: &str| self.manifests.deployments.contains(name);
        if child == SERVICES.to_string() && stem.into_iter().chain([name]).any(is_deployment) {
            vec![DEPLOYMENTS.to_string()]
        } else if child == SERVICE_MONITORS.to_string() && stem.is_some() {
            vec![SERVICES.to_string()]
        } else {
            Vec::new()
        }
    }

    /// Every resource that looks like an owner in the controllers' roles, the likeliest first.
    fn by_rbac(&self) -> impl Iterator<Item = Candidate<'a>> {
        let uses = self.creators.iter().flat_map(|(_, it)| &it.uses);
        let uses = uses.filter(|(_, score)| score.is_custom || score.writes_status);
        let ranked = uses.sorted_by_key(|(_, score)| Reverse(**score));
        let mut resources = ranked.map(|(it, _)| it.clone()).collect_vec();
        // Nothing in RBAC shows that an operator's own Deployment is an owner.
        let child_name = self.error.child_name.as_deref().unwrap_or_default();
        if child_name.ends_with("-metrics") {
            resources.insert(0, DEPLOYMENTS.to_string());
        } else if !self.manifests.deployments.is_empty() {
            resources.push(DEPLOYMENTS.to_string());
        }
        resources.into_iter().flat_map(|it| self.candidates(&it))
    }

    fn is_used(&self, resource: &str) -> bool {
        let mut accesses = self.creators.iter().map(|(_, access)| access);
        accesses.any(|it| it.uses.contains_key(resource))
    }

    /// Pairs the resource with each controller that uses it, or with every controller if none does.
    fn candidates(&self, resource: &str) -> Vec<Candidate<'a>> {
        let candidate = |controller, suffix: &str| Candidate {
            resource: resource.to_owned(),
            controller,
            entry: format!("{resource}{suffix}"),
        };
        let mut candidates = Vec::from_iter(self.creators.is_empty().then(|| candidate(None, "")));
        let is_used = self.is_used(resource);
        for &(name, access) in &self.creators {
            if !is_used || access.uses.contains_key(resource) {
                candidates.push(candidate(Some(name.as_str()), &access.owners_suffix));
            }
        }
        // A kind that was read from a log may be any text.
        candidates.retain(|it| it.entry.parse::<Owner>().is_ok());
        candidates
    }

    fn is_granted(&self, owner: &Candidate, controllers: &Controllers) -> bool {
        let access = owner.controller.and_then(|it| controllers.by_name.get(it));
        access.is_some_and(|it| it.has_grant(&owner.resource, &self.by_child()))
    }

    fn decided(
        &self,
        owner: &Candidate,
        settings: &Settings,
        dry_run: Option<RequestDryRun>,
    ) -> Result<Diagnosis, Error> {
        let (resource, entry) = (&owner.resource, owner.entry.clone());
        let controller = owner.controller.unwrap_or("the controller");
        let cause = format!(
            "The log points to {resource} as the owner, and {controller} lacks `update` on the owner's finalizers."
        );
        let diagnosis = diagnosis(cause, vec![entry.clone()]);
        // `--owners` replaces the list of a config file, so it must repeat the user's entries.
        let given = settings.owners.iter().map(Owner::to_string).collect_vec();
        let with_owner = vec![("owners", given.iter().chain([&entry]).unique().join(","))];

        let Some(dry_run) = dry_run else {
            let is_given = given.contains(&entry);
            return Ok(diagnosis.fixable_with(if is_given { Vec::new() } else { with_owner }));
        };
        if owner.controller.is_none() {
            return Ok(diagnosis.advise(Verdict::Undecided, NEEDS_RBAC));
        }
        if self.is_granted(owner, &dry_run(Vec::new())?.controllers) {
            return Ok(diagnosis.fixable_with(Vec::new()));
        }
        let result = dry_run(with_owner.clone())?;
        let is_granted = self.is_granted(owner, &result.controllers);
        let is_blocker = |it: &&Finding| {
            let is_problem = it.status == Status::Reported && it.severity() > Severity::Info;
            is_problem && it.explanation.owners.contains(resource)
        };
        Ok(match result.findings.iter().find(is_blocker) {
            Some(finding) => diagnosis.blocked_by(finding),
            None if is_granted => diagnosis.fixable_with(with_owner),
            None => diagnosis.advise(Verdict::FixByHand, MAY_BE_SKIPPED),
        })
    }

    /// `ruled_out` is a resource that the log points to, but that has its grant already.
    fn undecided(
        &self,
        ruled_out: Option<&Candidate>,
        candidates: &IndexSet<Candidate>,
        dry_run: Option<RequestDryRun>,
    ) -> Result<Diagnosis, Error> {
        let mut cause = match ruled_out {
            Some(Candidate { resource, .. }) => format!(
                "The log points to {resource} as the owner, but these manifests already have that \
                 grant. Either the cluster has other roles, or the owner is another resource."
            ),
            None => OWNER_NOT_NAMED.to_owned(),
        };
        let entries = candidates.iter().map(|it| it.entry.clone()).collect_vec();
        if !entries.is_empty() {
            let list = entries.join(", ");
            cause = format!("{cause} The candidates for `--owners`, likeliest first: {list}.");
        }
        let mut diagnosis = diagnosis(cause, entries);
        diagnosis.hint = Some(HOW_TO_FIND_OWNER);
        let Some(dry_run) = dry_run else {
            return Ok(diagnosis.advise(Verdict::Undecided, NEEDS_MANIFESTS));
        };
        let after_fix = &dry_run(Vec::new())?.controllers;
        let is_granted = |it: &&Candidate| self.is_granted(it, after_fix);
        let granted = candidates.iter().filter(is_granted);
        let granted = granted.map(|it| &it.resource).unique().join(", ");
        if granted.is_empty() {
            return Ok(diagnosis.advise(Verdict::Undecided, NEEDS_OWNER));
        }
        diagnosis.command = Some(Vec::new());
        let advice = format!("Try `krm-mend fix` first. It adds the RBAC rule for {granted}.");
        Ok(diagnosis.advise(Verdict::Undecided, advice))
    }

    fn stateful_set_controller(&self) -> Diagnosis {
        let likeliest = self.by_rbac().next().filter(|it| it.controller.is_some());
        let owner = likeliest.map(|it| it.resource);
        let guess = owner.as_ref().map(|it| format!(", probably {it}"));
        let cause = "The server refused Kubernetes' own statefulset-controller, because the operator \
                     puts an owner reference in `volumeClaimTemplates`. No grant to the operator helps.";
        let advice = format!(
            "Make the operator leave out `blockOwnerDeletion` there, or grant ServiceAccount \
             kube-system/statefulset-controller `update` on the finalizers of the owner{}.",
            guess.unwrap_or_default()
        );
        diagnosis(cause.to_owned(), Vec::from_iter(owner)).advise(Verdict::FixByHand, advice)
    }
}
