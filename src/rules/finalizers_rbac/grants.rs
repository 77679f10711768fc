//! The rules to append, and the findings that announce them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;

use super::required_grant::{Certainty, EnvironmentRbac, RequiredGrant};
use super::{code, generator};
use crate::finding::{Confidence, Severity, Verb};
use crate::k8s::rbac::{CollapsedAccounts, Permissions, Role, Subject};
use crate::k8s::{GroupResource, Object, ObjectId};
use crate::rules::defect::{Defect, Repair};
use crate::text::join_truncated;
use crate::yaml::{Edit, Path};

/// By role, over all environments.
#[derive(Default)]
pub(super) struct Grants<'a>(BTreeMap<(ObjectId, Path), Additions<'a>>);

/// What one role gains: a rule for each group and set of `resourceNames`.
struct Additions<'a> {
    object: &'a Object<'a>,
    is_generated: bool,
    rules: BTreeMap<(&'a str, Vec<&'a str>), BTreeMap<&'a str, Grant<'a>>>,
}

/// One resource of such a rule.
struct Grant<'a> {
    certainty: Certainty,
    controllers: BTreeSet<Subject<'a>>,
}

fn key(role: &Role) -> (ObjectId, Path) {
    (role.object.id, role.path.clone())
}

impl<'a> Grants<'a> {
    /// Who may update which finalizers in an install, with the grants so far.
    pub fn permissions<'r>(&self, install: &'r EnvironmentRbac<'_, 'a>) -> Permissions<'r, 'a> {
        let mut permissions = Permissions::new(&install.rbac, "update", Some("finalizers"));
        for (index, role) in install.rbac.roles().iter().enumerate() {
            let additions = self
                .0
                .get(&key(role))
                .filter(|_| install.is_editable[index]);
            for ((group, names), resources) in additions.iter().flat_map(|it| &it.rules) {
                for resource in resources.keys() {
                    permissions.grant(index, GroupResource::new(group, resource), names);
                }
            }
        }
        permissions
    }

    /// Grants what the needs lack, in their order.
    pub fn meet(&mut self, install: &EnvironmentRbac<'_, 'a>, needs: &[RequiredGrant<'a>]) {
        let (before, mut now) = (self.permissions(install), self.permissions(install));
        for need in needs {
            let (Some(index), Some(lacked)) = (
                install.rbac.bindings[need.binding].role,
                install.unmet(&before, need),
            ) else {
                continue;
            };
            let role = &install.rbac.roles()[index];
            let grant = if let Some(names) = install.unmet(&now, need) {
                now.grant(index, need.owner, &names);
                let additions = self.0.entry(key(role)).or_insert_with(|| Additions {
                    object: role.object,
                    is_generated: generator::wrote(role),
                    rules: BTreeMap::new(),
                });
                let resources = additions
                    .rules
                    .entry((need.owner.group, names))
                    .or_default();
                Some(resources.entry(need.owner.resource).or_insert(Grant {
                    certainty: need.certainty,
                    controllers: BTreeSet::new(),
                }))
            } else {
                // Another's need has met it. If that was in the same role, the finding is for both.
                let resources = self
                    .0
                    .get_mut(&key(role))
                    .and_then(|it| it.rules.get_mut(&(need.owner.group, lacked)));
                resources.and_then(|it| it.get_mut(need.owner.resource))
            };
            if let Some(grant) = grant {
                grant.certainty = grant.certainty.max(need.certainty);
                grant.controllers.insert(need.controller);
            }
        }
    }

    /// One for each rule and each certainty in it. Those of one rule have the same edit.
    pub fn defects(
        &self,
        installs: &[EnvironmentRbac<'_, 'a>],
        is_enforced: bool,
    ) -> Vec<Defect<'a>> {
        let mut audiences: HashMap<_, Audience> = HashMap::new();
        let mut collapsed = CollapsedAccounts::default();
        for install in installs {
            collapsed.merge(&install.rbac.collapsed);
            for (role, subjects) in install.rbac.roles().iter().zip(&install.audiences) {
                if self.0.contains_key(&key(role)) {
                    audiences.entry(key(role)).or_default().add(role, subjects);
                }
            }
        }
        let mut defects = Vec::new();
        for (key @ (_, path), additions) in &self.0 {
            for ((group, names), resources) in &additions.rules {
                let edit = Edit::append(path.clone(), rule(group, names, resources.keys()));
                let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for (resource, grant) in resources {
                    let severity =
                        Severity::error_if(is_enforced && grant.certainty.is_error_on_openshift);
                    let kind = (grant.certainty.confidence, severity, &grant.controllers);
                    alike.entry(kind).or_default().push(*resource);
                }
                for ((confidence, severity, controllers), resources) in alike.into_iter().rev() {
                    let defect = Defect::new(
                        code::MISSING_GRANT,
                        problem(controllers, confidence, &collapsed),
                    )
                    .at(additions.object, path.clone())
                    .severity(severity)
                    .confidence(confidence)
                    .about_owners(resources.iter().map(|it| GroupResource::new(group, it)))
                    .repair(Repair::new(
                        Verb::Grant,
                        action(group, names, &resources),
                        [edit.clone()],
                    ))
                    .caveat(audiences[key].beyond(controllers, &collapsed));
                    defects.push(if additions.is_generated {
                        generator::advise(defect, additions.object, group, names, &resources)
                    } else {
                        defect
                    });
                }
            }
        }
        defects
    }
}

/// All whom a role reaches.
#[derive(Default)]
struct Audience<'a> {
    subjects: BTreeSet<Subject<'a>>,
    others: BTreeSet<String>,
}

impl<'a> Audience<'a> {
    fn add(&mut self, role: &Role, subjects: &BTreeSet<Subject<'a>>) {
        let is_named_otherwise =
            |it: &&Subject| matches!(it, Subject::Everyone | Subject::Unbound(..));
        self.subjects
            .extend(subjects.iter().filter(|it| !is_named_otherwise(it)));
        self.others.extend(role.people.iter().cloned());
        let borrower = |label| format!("whoever holds a role that aggregates the label {label}");
        self.others
            .extend(role.aggregation_label.as_ref().map(borrower));
    }

    fn beyond(
        &self,
        controllers: &BTreeSet<Subject<'a>>,
        collapsed: &CollapsedAccounts<'a>,
    ) -> Option<String> {
        let subjects = self
            .subjects
            .difference(controllers)
            .map(|it| collapsed.name(*it));
        let all: Vec<_> = subjects.chain(self.others.iter().cloned()).collect();
        (!all.is_empty()).then(|| format!("The grant also reaches {}.", all.join(", ")))
    }
}

fn finalizers(resource: impl AsRef<str>) -> String {
    format!("{}/finalizers", resource.as_ref())
}

fn rule(
    group: &str,
    names: &[&str],
    resources: impl Iterator<Item = impl AsRef<str>>,
) -> serde_json::Value {
    let mut rule = json!({ "apiGroups": [group] });
    if !names.is_empty() {
        rule["resourceNames"] = json!(names);
    }
    rule["resources"] = resources.map(finalizers).collect();
    rule["verbs"] = json!(["update"]);
    rule
}

fn problem<'a>(
    controllers: &BTreeSet<Subject<'a>>,
    confidence: Confidence,
    collapsed: &CollapsedAccounts<'a>,
) -> String {
    let (verb, doubt) = match confidence {
        Confidence::Strong => ("would", String::new()),
        _ => (
            "may",
            format!(": this is a guess at a {confidence:?} owner").to_lowercase(),
        ),
    };
    format!(
        "Where owner references are enforced, as on OpenShift, {} {verb} get \"cannot set \
         blockOwnerDeletion\"{doubt}.",
        controllers
            .iter()
            .map(|it| collapsed.name(*it))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn action(group: &str, names: &[&str], resources: &[&str]) -> String {
    let resources: Vec<_> = resources.iter().map(finalizers).collect();
    let action = format!("`update` on {} in group {group:?}", resources.join(", "));
    if names.is_empty() {
        action
    } else {
        format!("{action}, for the names {}", join_truncated(names))
    }
}
