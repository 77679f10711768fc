//! What there is to say of the needs that get no grant.

use std::collections::{BTreeMap, BTreeSet};

use super::code;
use super::declared::{self, Closeness};
use super::required_grant::{EnvironmentRbac, OwnerEntries, RequiredGrant, preference};
use crate::finding::Severity;
use crate::k8s::rbac::{Permissions, Scope, Subject};
use crate::rules::defect::Defect;
use crate::settings::Owner;
use crate::text::join_truncated;
use crate::yaml::Path;

/// The most entries in one note. A rule that crosses groups with resources can give a thousand.
const MOST_ENTRIES: usize = 40;

/// An install, with who may update which finalizers in it.
pub(super) struct Notes<'n, 'a> {
    pub install: &'n EnvironmentRbac<'n, 'a>,
    pub permissions: Permissions<'n, 'a>,
    pub entries: &'n OwnerEntries<'a>,
}

impl<'a> Notes<'_, 'a> {
    fn is_met(&self, need: &RequiredGrant<'a>) -> bool {
        self.install.unmet(&self.permissions, need).is_none()
    }

    /// Places a defect at the role of a need, or at the binding if the role is built in.
    fn at(&self, need: &RequiredGrant<'a>, defect: Defect<'a>) -> Defect<'a> {
        let rbac = &self.install.rbac;
        let binding = &rbac.bindings[need.binding];
        let field = rbac
            .role(binding)
            .map_or(Path::of("roleRef"), |it| it.path.clone());
        defect.at(binding.objects[0], field)
    }

    /// One note for each controller with owners that are less sure than `inferOwners` asks.
    pub fn unsure(&self, needs: &[RequiredGrant<'a>]) -> Vec<Defect<'a>> {
        let rbac = &self.install.rbac;
        let mut by_controller: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for need in needs {
            if self.install.can_grant(need.binding)
                && self.install.scope_covers(need.binding, need.owner)
                && !self.is_met(need)
            {
                let csv = rbac.bindings[need.binding].csv();
                by_controller
                    .entry((need.controller, csv))
                    .or_default()
                    .push(need);
            }
        }
        let notes = by_controller
            .into_iter()
            .filter_map(|((controller, _), needs)| {
                let owners: BTreeSet<_> = needs.iter().map(|it| it.owner).collect();
                let entries = owners
                    .iter()
                    .take(MOST_ENTRIES)
                    .map(|it| self.entries.write(*it, controller));
                let mut help = format!(
                    "If one is an owner, add it to `owners`: {}",
                    entries.collect::<Vec<_>>().join(", ")
                );
                if let Some(more @ 1..) = owners.len().checked_sub(MOST_ENTRIES) {
                    help = format!(
                        "{help} and {more} more, all of which `inferOwners: possible` grants"
                    );
                }
                let problem =
                    "Such a guess is less sure than `inferOwners` asks, and gets no grant.";
                let defect = Defect::new(code::UNSURE_OWNERS, problem)
                    .detail(format!(
                        "The rules of {} hint at more owners.",
                        rbac.collapsed.name(controller)
                    ))
                    .severity(Severity::Info)
                    .confidence(needs.iter().map(|it| it.certainty.confidence).max()?)
                    .help(help + ".");
                let first = needs
                    .iter()
                    .min_by_key(|it| preference(rbac.role(&rbac.bindings[it.binding])))?;
                Some(self.at(first, defect))
            });
        notes.collect()
    }

    /// For a cluster-scoped owner that the controller reaches only within a namespace.
    pub fn out_of_scope(&self, need: &RequiredGrant<'a>) -> Option<Defect<'a>> {
        // A wildcard takes in cluster-scoped resources without meaning to.
        if need.is_wildcard || self.is_met(need) {
            return None;
        }
        let (owner, controller) = (
            need.owner,
            self.install.rbac.collapsed.name(need.controller),
        );
        let problem = format!(
            "{owner} is cluster-scoped, but {controller} reaches it only within a namespace, where a \
             finalizers rule has no effect."
        );
        let help = "If it is an owner, that one rule needs a ClusterRole of its own, with a ClusterRoleBinding.";
        let defect =
            Defect::new(code::OWNER_OUT_OF_SCOPE, problem).confidence(need.certainty.confidence);
        Some(self.at(need, defect.help(help).about_owners([owner])))
    }

    /// For an `owners` entry that changes nothing, with permissions from before any grant.
    pub fn idle(&self, entry: &Owner, need: &RequiredGrant<'a>) -> Option<Defect<'a>> {
        let RequiredGrant {
            owner, controller, ..
        } = *need;
        if !self.is_met(need) {
            let problem = format!(
                "owners: `{entry}` is not granted, as no role of {controller} may be edited."
            );
            let defect = Defect::new(code::OWNER_WITHHELD, problem).about_owners([owner]);
            return (!self.install.can_grant(need.binding)).then_some(defect);
        }
        let problem =
            format!("owners: `{entry}` changes nothing, as {controller} has that grant already.");
        let mut defect = Defect::new(code::OWNER_ALREADY_GRANTED, problem).severity(Severity::Info);

        let rbac = &self.install.rbac;
        let lacks = |subject: Subject<'a>| {
            let allows = |it: usize| {
                self.permissions
                    .allow(subject, rbac.bindings[it].scope, owner, None, Some(it))
            };
            !rbac.bindings_of(subject).any(allows)
                && !self
                    .permissions
                    .allow(subject, Scope::Cluster, owner, None, None)
        };
        let others = declared::controllers(rbac, owner)
            .into_iter()
            .filter(|_| entry.account().is_none());
        let others = others.filter(|&(it, closeness)| {
            it != controller && closeness <= Closeness::Touches && lacks(it)
        });
        let offers: Vec<_> = others
            .map(|(it, _)| format!("`{}`", self.entries.write(owner, it)))
            .collect();
        if !offers.is_empty() {
            defect = defect.help(format!(
                "If another controller gets the error, name it: {}.",
                join_truncated(offers)
            ));
        }
        Some(self.at(need, defect))
    }
}
