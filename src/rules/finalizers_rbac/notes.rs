//! Writes the findings for owners that get no finalizers rule: guesses below `inferOwners`, owners
//! that are out of a RoleBinding's scope, and `owners` entries that change nothing.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::code;
use super::declared;
use super::owner_entries::OwnerEntries;
use super::relevance::Relevance;
use super::required_grant::{EnvironmentRbac, RequiredGrant, preference};
use crate::finding::Severity;
use crate::k8s::rbac::{Permissions, Scope, Subject};
use crate::rules::defect::Defect;
use crate::settings::{Owner, Settings};
use crate::text::join_truncated;
use crate::yaml::Path;

/// The most owners that one finding suggests. A rule with many `apiGroups` can give a thousand.
const MOST_ENTRIES: usize = 40;

pub(super) struct Notes<'n, 'a> {
    pub settings: &'n Settings,
    pub env: &'n EnvironmentRbac<'n, 'a>,
    /// Who may update which finalizers in `env`.
    pub permissions: Permissions<'n, 'a>,
    pub entries: &'n OwnerEntries<'a>,
}

impl<'a> Notes<'_, 'a> {
    fn is_granted(&self, required: &RequiredGrant<'a>) -> bool {
        self.env.missing_rule(&self.permissions, required).is_none()
    }

    /// One finding for each controller that has possible owners below `inferOwners`.
    pub fn unsure_owners(&self, guesses: &[RequiredGrant<'a>]) -> Vec<Defect<'a>> {
        let mut by_controller: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for guess @ RequiredGrant { binding, .. } in guesses {
            let can_help =
                self.env.can_grant(binding) && self.env.scope_covers(binding, guess.owner);
            if can_help && !self.is_granted(guess) {
                let own = by_controller.entry((guess.controller, binding.csv()));
                own.or_default().push(guess);
            }
        }
        let groups = by_controller.values();
        groups
            .filter_map(|it| self.unsure_owners_of_one(it))
            .collect()
    }

    fn unsure_owners_of_one(&self, guesses: &[&RequiredGrant<'a>]) -> Option<Defect<'a>> {
        let first = guesses.iter().min_by_key(|it| preference(&it.binding))?;
        let owners: BTreeSet<_> = guesses.iter().map(|it| it.owner).collect();
        let listed = owners.iter().take(MOST_ENTRIES);
        let mut entries = listed
            .map(|it| self.entries.write(*it, first.controller))
            .join(", ");
        if let Some(more @ 1..) = owners.len().checked_sub(MOST_ENTRIES) {
            let all = self.settings.with_value("inferOwners", "possible");
            entries = format!("{entries} and {more} more. {all} grants them all");
        }
        let controller = self.env.rbac.collapsed.name(first.controller);
        let setting = self.settings.name("owners");
        let help = format!(
            "If {controller} gets \"cannot set blockOwnerDeletion\", add to {setting}: {entries}."
        );
        let defect = Defect::new(code::UNSURE_OWNERS, "More finalizers rules may be needed.")
            .severity(Severity::Info)
            .confidence(guesses.iter().map(|it| it.certainty.confidence).max()?);
        at_role(first, defect.help(help))
    }

    /// A finding for a cluster-scoped owner whose controller is bound only within a namespace.
    pub fn out_of_scope(&self, required: &RequiredGrant<'a>) -> Option<Defect<'a>> {
        // A `*` in a Role matches cluster-scoped resources that its author never meant.
        if required.evidence.is_some_and(|it| it.is_wildcard) || self.is_granted(required) {
            return None;
        }
        let owner = required.owner;
        let controller = self.env.rbac.collapsed.name(required.controller);
        let problem = format!(
            "{owner} is cluster-scoped, but {controller} has this role only within a namespace, so \
             a finalizers rule in the role would have no effect."
        );
        let help = format!(
            "If the controller gets \"cannot set blockOwnerDeletion\", grant `update` on \
             {}/finalizers with a ClusterRole and a ClusterRoleBinding.",
            owner.resource
        );
        let defect = Defect::new(code::OWNER_OUT_OF_SCOPE, problem).help(help);
        let defect = defect.confidence(required.certainty.confidence);
        at_role(required, defect.about_owners([owner]))
    }

    /// A finding for an `owners` entry that adds no rule. Call this before any grant is made.
    pub fn entry_without_effect(
        &self,
        entry: &Owner,
        required: &RequiredGrant<'a>,
    ) -> Option<Defect<'a>> {
        let (rbac, owner, controller) = (&self.env.rbac, required.owner, required.controller);
        let the_entry = format!("The {} entry `{entry}`", self.settings.name("owners"));
        if !self.is_granted(required) {
            let problem = format!(
                "{the_entry} was not granted: every suitable role of {controller} is excluded from \
                 repairs or shares its rules through a YAML anchor. Add the finalizers rule by hand."
            );
            let defect = Defect::new(code::OWNER_WITHHELD, problem).about_owners([owner]);
            return (!self.env.can_grant(&required.binding)).then_some(defect);
        }
        let problem =
            format!("{the_entry} changes nothing: {controller} already has the permission.");
        let mut defect = Defect::new(code::OWNER_ALREADY_GRANTED, problem).severity(Severity::Info);

        let has_grant = |subject: Subject<'a>| {
            let allows = |scope, given| self.permissions.allow(subject, scope, owner, None, given);
            let mut bindings = rbac.bindings_of(subject);
            bindings.any(|it| allows(it.scope, Some(it))) || allows(Scope::Cluster, None)
        };
        let mut others = declared::controllers(self.env, owner);
        others.retain(|&it, relevance| {
            entry.account().is_none()
                && it != controller
                && *relevance <= Relevance::Uses
                && !has_grant(it)
        });
        if !others.is_empty() {
            let entry = |other| format!("`{}`", self.entries.write(owner, other));
            let entries = join_truncated(others.into_keys().map(entry));
            let help = format!("If you meant another controller, name it: {entries}.");
            defect = defect.help(help);
        }
        at_role(required, defect)
    }
}

/// Places a defect at the role's `rules`, or at the binding's `roleRef` for `cluster-admin`.
fn at_role<'a>(required: &RequiredGrant<'a>, defect: Defect<'a>) -> Option<Defect<'a>> {
    let role = required.binding.role;
    let field = role.map_or(Path::of("roleRef"), |it| it.path.clone());
    Some(defect.at(required.binding.objects().next()?, field))
}
