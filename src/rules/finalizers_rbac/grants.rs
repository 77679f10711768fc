//! Collects the finalizers rules to add to each role, and turns them into `missing-grant` findings.
//!
//! A role gets one new rule for each API group and list of `resourceNames`:
//!
//! ```yaml
//! - apiGroups: [example.com]
//!   resources: [gadgets/finalizers, widgets/finalizers]
//!   verbs: [update]
//! ```

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use serde_json::{Value, json};

use super::code;
use super::evidence::Evidence;
use super::required_grant::{Basis, Certainty, EnvironmentRbac, RequiredGrant};
use crate::finding::{Confidence, Severity, Verb};
use crate::k8s::rbac::{CollapsedAccounts, Permissions, Role, Subject};
use crate::k8s::{GroupResource, ObjectId};
use crate::rules::defect::{Defect, Repair};
use crate::rules::generator;
use crate::rules::rule::Context;
use crate::settings::Settings;
use crate::text::join_truncated;
use crate::yaml::{Edit, Path};

/// The new rules of each role. A role that is in several environments gets the rules of all.
#[derive(Default)]
pub(super) struct Grants<'a>(BTreeMap<RoleKey<'a>, (&'a Role<'a>, NewRules<'a>)>);

/// Identifies a role across environments, by its object and the path of its `rules`.
type RoleKey<'a> = (ObjectId, &'a Path);

/// By API group and `resourceNames`, then by resource.
type NewRules<'a> = BTreeMap<(&'a str, Vec<&'a str>), BTreeMap<&'a str, Grant<'a>>>;

/// Why a new rule lists one resource.
struct Grant<'a> {
    certainty: Certainty,
    controllers: BTreeSet<Subject<'a>>,
    evidence: Option<Evidence>,
}

fn key<'a>(role: &'a Role) -> RoleKey<'a> {
    (role.object.id, &role.path)
}

impl<'a> Grants<'a> {
    /// Who may update which finalizers in an environment, once the grants so far are made.
    pub fn permissions<'r>(&self, env: &'r EnvironmentRbac<'_, 'a>) -> Permissions<'r, 'a> {
        let mut permissions = Permissions::new(&env.rbac, "update", Some("finalizers"));
        for role in &env.rbac.graph.roles {
            let added = self.0.get(&key(role)).map(|(_, rules)| rules);
            let added = added.filter(|_| env.is_editable[role.index]);
            for ((group, names), resources) in added.into_iter().flatten() {
                for resource in resources.keys() {
                    permissions.grant(role, GroupResource::new(group, resource), names);
                }
            }
        }
        permissions
    }

    /// Makes each required grant, unless the controller has it already or gets it from an earlier one.
    pub fn add_missing(&mut self, env: &EnvironmentRbac<'_, 'a>, all: &[RequiredGrant<'a>]) {
        let (before, mut now) = (self.permissions(env), self.permissions(env));
        for required @ &RequiredGrant { owner, .. } in all {
            let missing_before = env.missing_rule(&before, required);
            let Some((role, missing_before)) = required.binding.role.zip(missing_before) else {
                continue;
            };
            let (_, rules) = self.0.entry(key(role)).or_insert((role, NewRules::new()));
            let missing_now = env.missing_rule(&now, required);
            if let Some(names) = &missing_now {
                now.grant(role, owner, names);
                let resources = rules.entry((owner.group, names.clone())).or_default();
                resources.entry(owner.resource).or_insert(Grant {
                    certainty: required.certainty,
                    controllers: BTreeSet::new(),
                    evidence: None,
                });
            }
            // If an earlier grant to the same role was enough, its finding names both controllers.
            let resources = rules.get_mut(&(owner.group, missing_now.unwrap_or(missing_before)));
            if let Some(grant) = resources.and_then(|it| it.get_mut(owner.resource)) {
                grant.certainty = grant.certainty.max(required.certainty);
                grant.controllers.insert(required.controller);
                grant.evidence = grant.evidence.into_iter().chain(required.evidence).min();
            }
        }
    }

    /// One finding for each new rule, or several with the same edit if the rule's resources differ
    /// in confidence, severity or controllers.
    pub fn defects(&self, cx: &Context, envs: &[EnvironmentRbac<'_, 'a>]) -> Vec<Defect<'a>> {
        let is_openshift = cx.cluster.is_openshift();
        let mut holders: HashMap<_, RoleHolders> = HashMap::new();
        let mut collapsed = CollapsedAccounts::default();
        for env in envs {
            collapsed.merge(&env.rbac.collapsed);
            for (role, subjects) in env.rbac.graph.roles.iter().zip(&env.subjects_by_role) {
                if self.0.contains_key(&key(role)) {
                    holders.entry(key(role)).or_default().add(role, subjects);
                }
            }
        }
        // Overlays that leave a role's rules alone share them, so they must all ask for one edit.
        let written = |role: &Role<'a>| {
            (
                role.object.manifest,
                role.path.clone(),
                role.object.node.at(&role.path).to_value(),
            )
        };
        let copies = self
            .0
            .values()
            .map(|(role, rules)| (written(role), rules))
            .into_group_map();
        let mut defects = Vec::new();
        for (key, (role, rules)) in &self.0 {
            let copies = &copies[&written(role)];
            let is_generated = generator::is_generated(role);
            for (scope @ (group, names), grants) in rules {
                let resources = copies
                    .iter()
                    .filter_map(|it| it.get(scope))
                    .flat_map(BTreeMap::keys);
                let edit = Edit::append(
                    role.path.clone(),
                    rule(group, names, resources.sorted().dedup()),
                );
                let mut findings: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for (resource, grant @ Grant { certainty, .. }) in grants {
                    let severity =
                        Severity::error_if(is_openshift && certainty.is_error_on_openshift);
                    let owners = findings.entry((
                        (certainty.confidence, certainty.wording()),
                        severity,
                        &grant.controllers,
                    ));
                    owners
                        .or_default()
                        .push(GroupResource::new(group, resource));
                }
                for (((confidence, wording), severity, controllers), owners) in
                    findings.into_iter().rev()
                {
                    let who = controllers.iter().map(|it| collapsed.name(*it)).join(", ");
                    let action = action(group, names, &owners);
                    let repair = Repair::new(Verb::Add, action, [edit.clone()]);
                    let mut defect = missing_grant(role, &owners, &who, wording)
                        .confidence(confidence)
                        .severity(severity)
                        .repair(repair)
                        .caveat(holders[key].caveat(controllers, &collapsed));
                    let evidence = owners.iter().find_map(|it| grants[it.resource].evidence);
                    defect.evidence = evidence.map(|it| it.labelled(role));
                    let guesses = owners.iter();
                    let guesses =
                        guesses.filter(|it| grants[it.resource].certainty.basis != Basis::Stated);
                    defect.explanation.opt_out = opt_out(cx.settings, guesses);
                    if is_generated {
                        let marker = |owner: GroupResource| {
                            let finalizers = format!("{}/finalizers", owner.resource);
                            generator::marker(
                                role.object,
                                GroupResource::new(group, &finalizers),
                                "update",
                                names,
                            )
                        };
                        defect.explanation.generator_markers =
                            owners.into_iter().map(marker).collect();
                    }
                    defects.push(defect);
                }
            }
        }
        defects
    }
}

/// Everyone who has a role, in any environment.
#[derive(Default)]
struct RoleHolders<'a> {
    subjects: BTreeSet<Subject<'a>>,
    /// People, and holders outside the input, as a message names them.
    others: BTreeSet<String>,
}

impl<'a> RoleHolders<'a> {
    fn add(&mut self, role: &Role, subjects: &BTreeSet<Subject<'a>>) {
        // `role.users` already names `system:authenticated`.
        let is_listed = |it: &&Subject| !matches!(it, Subject::Everyone | Subject::Unbound(..));
        self.subjects.extend(subjects.iter().filter(is_listed));
        self.others.extend(role.users.iter().cloned());
        if let Some(label) = &role.aggregation_label {
            let outside = format!("any ClusterRole that aggregates the label {label}");
            self.others.insert(outside);
        }
    }

    /// Names those who get a new rule although only `controllers` need it.
    fn caveat(
        &self,
        controllers: &BTreeSet<Subject<'a>>,
        collapsed: &CollapsedAccounts<'a>,
    ) -> Option<String> {
        let subjects = self.subjects.difference(controllers);
        let names = subjects.map(|it| collapsed.name(*it));
        let all = names.chain(self.others.iter().cloned()).join(", ");
        (!all.is_empty()).then(|| format!("The new rule also applies to {all}."))
    }
}

fn rule<'r>(group: &str, names: &[&str], owners: impl Iterator<Item = &'r &'r str>) -> Value {
    let mut rule = json!({ "apiGroups": [group] });
    if !names.is_empty() {
        rule["resourceNames"] = json!(names);
    }
    rule["resources"] = owners.map(|it| format!("{it}/finalizers")).collect();
    rule["verbs"] = json!(["update"]);
    rule
}

fn missing_grant<'a>(
    role: &Role<'a>,
    owners: &[GroupResource],
    controllers: &str,
    wording: Confidence,
) -> Defect<'a> {
    let (requires, would) = match wording {
        Confidence::Strong => ("requires", "would"),
        Confidence::Likely => ("probably requires", "would probably"),
        Confidence::Possible => ("may require", "may"),
    };
    let finalizers = |owner: &GroupResource| format!("{}/finalizers", owner.resource);
    let missing = owners.iter().map(finalizers).join(", ");
    let problem = format!("The role lacks `update` on {missing}, which OpenShift {requires}.");
    let consequence =
        format!("On OpenShift, {controllers} {would} get \"cannot set blockOwnerDeletion\".");
    Defect::new(code::MISSING_GRANT, problem)
        .at(role.object, role.path.clone())
        .consequence(consequence)
        .about_owners(owners.iter().copied())
}

fn opt_out<'o>(
    settings: &Settings,
    mut guesses: impl Iterator<Item = &'o GroupResource<'o>>,
) -> Option<String> {
    let (first, others) = (guesses.next()?, guesses.count());
    let setting = settings.with_value("notOwners", &first.to_string());
    let likewise = if others > 0 {
        ", and likewise for the others"
    } else {
        ""
    };
    Some(format!(
        "If {} own nothing, add {setting}{likewise}.",
        first.resource
    ))
}

fn action(group: &str, names: &[&str], owners: &[GroupResource]) -> String {
    let group = if group.is_empty() {
        "the core group"
    } else {
        group
    };
    let resources = owners.iter().map(|it| it.resource).join(", ");
    let action = format!("a finalizers rule for {resources} in {group}");
    if names.is_empty() {
        return action;
    }
    format!(
        "{action}, with the `resourceNames` {}",
        join_truncated(names)
    )
}
