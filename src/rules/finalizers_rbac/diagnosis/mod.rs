//! Works out the owner in a "cannot set blockOwnerDeletion" error, for `krm-mend diagnose`.
//!
//! The server's error names only the child (`secrets "tls" is forbidden`), but the missing RBAC
//! rule is about the owner (`widgets/finalizers`). So `search` guesses the owner from the rest of the
//! log entry, such as `controllerKind: Widget`, and from the operator's roles. Two dry runs, for the
//! whole log, then show whether `krm-mend fix` grants each owner, or needs it in `--owners`.

mod controllers;
mod likelihood;
mod search;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

pub use controllers::Controllers;

use super::RULE;
use crate::error::Error;
use crate::finding::{Finding, Severity, Status};
use crate::k8s::GroupResource;
use crate::rules::diagnosis::{Diagnosis, Verdict};
use crate::rules::{OwnerRefError, SettingOverrides};
use crate::settings::{Owner, Settings};
use crate::text::join_truncated;
use likelihood::Likelihood;
use search::{Candidate, Conclusion, OwnerSearch};

const OWNER_NOT_NAMED: &str =
    "The controller lacks `update` on an owner's finalizers, and the log does not name the owner.";
const HOW_TO_FIND_OWNER: &str = "To find the owner, run `krm-mend owners` on a cluster where the \
    operator works, or search the operator's source for `SetControllerReference`.";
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

/// The errors that have the same candidates, and no certain owner.
struct UndecidedErrors<'s, 'a> {
    search: &'s OwnerSearch<'a>,
    suggested: &'s [Candidate<'a>],
    ruled_out: IndexSet<&'s String>,
    children: HashSet<&'a str>,
}

/// `dry_run` is `None` if the user gave no manifests.
pub fn find_owners(
    errors: &[&OwnerRefError],
    manifests: &Controllers,
    settings: &Settings,
    mut dry_run: Option<RequestDryRun>,
) -> Result<Vec<Diagnosis>, Error> {
    let searches = errors.iter().map(|it| OwnerSearch::new(it, manifests));
    let mut searches = searches.map(|it| (it.conclude(), it)).collect_vec();
    drop_repeats(&mut searches);

    let (mut diagnoses, mut owners, mut undecided) = (Vec::new(), Vec::new(), IndexMap::new());
    for (conclusion, search) in &searches {
        match conclusion {
            Conclusion::Owner(owner) => owners.push((search, owner)),
            Conclusion::StatefulSetController => diagnoses.push(stateful_set_controller(search)),
            Conclusion::Undecided {
                suggested,
                ruled_out,
            } => {
                let key = (search.key(), suggested, ruled_out.is_some());
                let errors = undecided.entry(key).or_insert_with(|| UndecidedErrors {
                    search,
                    suggested,
                    ruled_out: IndexSet::new(),
                    children: HashSet::new(),
                });
                errors.ruled_out.extend(ruled_out);
                errors.children.extend(search.error.child.as_deref());
            }
        }
    }
    let plain_run = dry_run.as_mut().map(|run| run(Vec::new())).transpose()?;
    let after_fix = plain_run.as_ref().map(|it| &it.controllers);
    diagnoses.extend(decided(&owners, settings, after_fix.zip(dry_run))?);
    diagnoses.extend(
        undecided
            .values()
            .map(|it| it.diagnosis(manifests, settings, after_fix)),
    );
    Ok(diagnoses)
}

/// An operator often logs a failure twice: where it happens, and again with the controller's name.
/// This drops each entry that has no hint, if another with a hint is about the same object.
fn drop_repeats<'a>(searches: &mut Vec<(Conclusion<'a>, OwnerSearch<'a>)>) {
    let has_no_hint = |it: &Conclusion| matches!(it, Conclusion::Undecided { suggested, ruled_out: None } if suggested.is_empty());
    let hinted = searches.iter().filter(|(it, _)| !has_no_hint(it));
    let objects = hinted.map(|(_, it)| (&it.error.child, &it.error.child_name));
    let names: HashMap<_, HashSet<_>> = objects.into_grouping_map().collect();
    let has_any_child = searches.iter().any(|(_, it)| it.error.child.is_some());
    // A line that was cut short lacks the child, and a very long log loses the names.
    let is_repeat = |error: &OwnerRefError| match (&error.child, names.get(&error.child)) {
        (None, _) => has_any_child || !names.is_empty(),
        (_, Some(names)) => {
            error.child_name.is_none() || names.contains(&error.child_name) || names.contains(&None)
        }
        (_, None) => false,
    };
    searches.retain(|(conclusion, search)| !(has_no_hint(conclusion) && is_repeat(search.error)));
}

fn diagnosis(cause: String, owners: Vec<String>) -> Diagnosis {
    Diagnosis {
        rule: RULE.name,
        cause,
        owners,
        ..Diagnosis::default()
    }
}

/// `--owners` replaces the list of a config file, so it must repeat the user's entries.
fn with_owners<'c>(
    settings: &Settings,
    owners: impl IntoIterator<Item = &'c Candidate<'c>>,
) -> SettingOverrides {
    let given = settings.owners.iter().map(Owner::to_string);
    let all = given.chain(owners.into_iter().map(|it| it.entry.clone()));
    vec![("owners", all.unique().join(","))]
}

/// `manifests` has the controllers after a plain `krm-mend fix`, and makes the second dry run.
fn decided(
    owners: &[(&OwnerSearch, &Candidate)],
    settings: &Settings,
    manifests: Option<(&Controllers, RequestDryRun)>,
) -> Result<Vec<Diagnosis>, Error> {
    let (after_fix, dry_run) = manifests.unzip();
    let (mut concluded, mut need_setting) = (Vec::new(), Vec::new());
    for &(search, owner) in owners {
        let (resource, controller) = (
            &owner.resource,
            owner.controller.unwrap_or("the controller"),
        );
        let cause = format!(
            "The log points to {resource} as the owner, and {controller} lacks `update` on the owner's finalizers."
        );
        let diagnosis = diagnosis(cause, vec![owner.entry.clone()]);
        let is_given = || {
            settings
                .owners
                .iter()
                .any(|it| it.to_string() == owner.entry)
        };
        concluded.push(match after_fix {
            _ if settings.is_not_owner(GroupResource::parse(resource)) => {
                let setting = settings.name("notOwners");
                let advice =
                    format!("Remove {resource} from {setting}, and run `krm-mend diagnose` again.");
                diagnosis.advise(Verdict::FixByHand, advice)
            }
            None if is_given() => diagnosis.fixable_with(Vec::new()),
            None => diagnosis.fixable_with(with_owners(settings, [owner])),
            Some(_) if owner.controller.is_none() => {
                diagnosis.advise(Verdict::Undecided, NEEDS_RBAC)
            }
            Some(after_fix) if search.is_granted(owner, after_fix) => {
                diagnosis.fixable_with(Vec::new())
            }
            Some(_) => {
                need_setting.push((search, owner, diagnosis));
                continue;
            }
        });
    }
    let Some(dry_run) = dry_run.filter(|_| !need_setting.is_empty()) else {
        return Ok(concluded);
    };
    let result = dry_run(with_owners(settings, need_setting.iter().map(|it| it.1)))?;
    let is_problem =
        |it: &&Finding| it.status == Status::Reported && it.severity() > Severity::Info;
    let problems = result.findings.iter().rev().filter(is_problem);
    let blockers: HashMap<_, _> = problems
        .flat_map(|finding| {
            finding
                .explanation
                .owners
                .iter()
                .map(move |it| (it, finding))
        })
        .collect();
    for (search, owner, diagnosis) in need_setting {
        concluded.push(match blockers.get(&owner.resource) {
            Some(finding) => diagnosis.blocked_by(finding),
            None if search.is_granted(owner, &result.controllers) => {
                diagnosis.fixable_with(with_owners(settings, [owner]))
            }
            None => diagnosis.advise(Verdict::FixByHand, MAY_BE_SKIPPED),
        });
    }
    Ok(concluded)
}

impl<'a> UndecidedErrors<'_, 'a> {
    /// The candidates whose grant is missing, the likeliest first.
    fn candidates(
        &self,
        manifests: &Controllers,
        settings: &Settings,
    ) -> Vec<(Likelihood, Candidate<'a>)> {
        let suggested = self.suggested.iter().cloned();
        let mut all = suggested.map(|it| (Likelihood::IN_LOG, it)).collect_vec();
        if self.search.error.owner.is_none() {
            all.extend(self.search.by_rbac(|it| self.children.contains(it)));
        }
        all.retain(|(_, it)| {
            !self.search.is_granted(it, manifests)
                && !settings.is_not_owner(GroupResource::parse(&it.resource))
        });
        if all.first().is_some_and(|it| it.0 == Likelihood::CHILD) {
            all.clear();
        }
        all.into_iter()
            .unique_by(|(_, it)| it.entry.clone())
            .collect()
    }

    /// `after_fix` is `None` if the user gave no manifests.
    fn diagnosis(
        &self,
        manifests: &Controllers,
        settings: &Settings,
        after_fix: Option<&Controllers>,
    ) -> Diagnosis {
        let ranked = self.candidates(manifests, settings);
        let tied = ranked.iter().take_while(|it| it.0 == ranked[0].0).count();
        let candidates = ranked.into_iter().map(|(_, it)| it).collect_vec();
        let (likeliest, others) = candidates.split_at(tied);
        let list = |all: &[Candidate]| join_truncated(all.iter().map(|it| &it.entry));

        let mut cause = vec![if self.ruled_out.is_empty() {
            OWNER_NOT_NAMED.to_owned()
        } else {
            format!(
                "The log points to {} as the owner, but these manifests already have that grant. \
                 Either the cluster has other roles, or the owner is another resource.",
                join_truncated(&self.ruled_out)
            )
        }];
        match likeliest {
            [] => {}
            [only] => cause.push(format!("The likeliest owner is {}.", only.entry)),
            _ => cause.push(format!(
                "These owners are equally likely: {}.",
                list(likeliest)
            )),
        }
        if !others.is_empty() {
            cause.push(format!("Less likely, in order: {}.", list(others)));
        }
        let entries = candidates.iter().map(|it| it.entry.clone()).collect();
        let mut diagnosis = diagnosis(cause.join(" "), entries);
        diagnosis.hints.push(HOW_TO_FIND_OWNER.to_owned());

        let Some(after_fix) = after_fix else {
            return diagnosis.advise(Verdict::Undecided, NEEDS_MANIFESTS);
        };
        let is_granted = |it: &&Candidate| self.search.is_granted(it, after_fix);
        if !likeliest.iter().any(|it| is_granted(&it)) {
            return diagnosis.advise(Verdict::Undecided, NEEDS_OWNER);
        }
        let granted = candidates.iter().filter(is_granted);
        let granted = granted.map(|it| &it.resource).unique().collect_vec();
        let what = match granted[..] {
            [only] => format!("the RBAC rule for {only}"),
            _ => format!(
                "the RBAC rules for {} of these: {}",
                granted.len(),
                join_truncated(&granted)
            ),
        };
        diagnosis.command = Some(Vec::new());
        diagnosis.advise(
            Verdict::Undecided,
            format!("Try `krm-mend fix` first. It adds {what}."),
        )
    }
}

fn stateful_set_controller(search: &OwnerSearch) -> Diagnosis {
    let is_child = |resource: &str| search.error.child.as_deref() == Some(resource);
    let likeliest = search.by_rbac(is_child).into_iter().next();
    let owner = likeliest.map(|(_, it)| it.resource);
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
