//! Writes the diagnosis for the refusals that have one cause.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::access::account;
use super::cause::{Cause, Place};
use crate::k8s::rbac::Subject;
use crate::k8s::{GroupResource, Kind};
use crate::rules::diagnosis::{Diagnosis, Verdict};
use crate::rules::forbidden::{Attempt, ForbiddenError, NewRule, Permission, RequestScope, Target};
use crate::rules::generator;
use crate::text::{and_list, join_truncated};

const LIST_AND_WATCH: &str =
    "A controller that lists a resource usually needs `get` and `watch` too.";
const LEASES: &str = "Leader election needs `get`, `create` and `update` on leases.";

/// What several refusals must share to be one diagnosis.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct SharedCause<'a> {
    pub rule: &'static str,
    pub attempt: Attempt,
    pub user: Option<&'a str>,
    pub is_cluster_wide: bool,
    pub missing_roles: &'a [String],
    pub cause: Cause<'a>,
    /// The role for the new rule, and whether controller-gen writes it.
    pub role: Option<(Place<'a>, bool)>,
}

#[derive(Default)]
pub(super) struct Refusals<'a> {
    permissions: IndexSet<Permission>,
    namespaces: BTreeSet<&'a str>,
}

impl<'a> Refusals<'a> {
    pub fn add(&mut self, error: &'a ForbiddenError, permission: &Permission) {
        let mut permission = permission.clone();
        // The next request will be for another object. Only the names in a role are meant to stay.
        if let Target::Resource { name, .. } = &mut permission.target
            && error.attempt != Attempt::Grant
        {
            *name = None;
        }
        self.permissions.insert(permission);
        if let RequestScope::Namespace(namespace) = &error.scope {
            self.namespaces.insert(namespace);
        }
    }

    /// "`list` and `watch` on pods, `get` on leases.coordination.k8s.io"
    fn describe(&self) -> String {
        let mut verbs: IndexMap<_, BTreeSet<_>> = IndexMap::new();
        for Permission { verb, target } in &self.permissions {
            verbs
                .entry(target.to_string())
                .or_default()
                .insert(format!("`{verb}`"));
        }
        let parts = verbs
            .iter()
            .map(|(target, verbs)| format!("{} on {target}", and_list(&Vec::from_iter(verbs))));
        join_truncated(parts)
    }
}

impl SharedCause<'_> {
    fn who(&self) -> String {
        match self.user.map(|it| (it, account(it))) {
            Some((_, Some(account))) => Subject::Account(account).to_string(),
            Some((user, None)) => format!("the user {user}"),
            None => "the controller".to_owned(),
        }
    }

    pub fn diagnosis(&self, refusals: &Refusals, locate: &dyn Fn(&Place) -> String) -> Diagnosis {
        let (why, remedy) = self.explain(locate);
        let mut diagnosis = Diagnosis {
            rule: self.rule,
            verdict: Verdict::FixByHand,
            cause: [self.headline(refusals)].into_iter().chain(why).join(" "),
            ..Diagnosis::default()
        };
        let is_enough = matches!(
            self.cause,
            Cause::Allowed(_)
                | Cause::WrongRoleRef { meant: Some(_), .. }
                | Cause::WrongSubject { .. }
        );
        if matches!(self.cause, Cause::Allowed(_)) && self.missing_roles.is_empty() {
            diagnosis.verdict = Verdict::Undecided;
        }
        diagnosis.advice.extend(remedy.clone());
        if is_enough {
            return diagnosis;
        }
        diagnosis.rbac_rules = NewRule::allowing(&refusals.permissions);
        let verb = if remedy.is_some() {
            "Otherwise add"
        } else {
            "Add"
        };
        let rules = if diagnosis.rbac_rules.len() == 1 {
            "this rule"
        } else {
            "these rules"
        };
        diagnosis.advice.push(format!(
            "{verb} {rules} to {}:",
            self.destination(refusals, locate)
        ));
        diagnosis.hints = self.hints(refusals, &diagnosis.rbac_rules);
        diagnosis
    }

    fn headline(&self, refusals: &Refusals) -> String {
        let (who, what) = (self.who(), refusals.describe());
        let scope = match refusals.namespaces.len() {
            _ if self.is_cluster_wide => " at the cluster scope".to_owned(),
            0 => String::new(),
            1 => format!(" in the namespace {}", join_truncated(&refusals.namespaces)),
            _ => format!(
                " in the namespaces {}",
                join_truncated(&refusals.namespaces)
            ),
        };
        match self.attempt {
            Attempt::Request => format!("The server refused {who}, which lacks {what}{scope}."),
            Attempt::Grant => format!(
                "Whoever creates or binds a role must have every permission in that role, and {who} lacks {what}{scope}."
            ),
            Attempt::Adopt => format!("To add an owner to an existing object, {who} needs {what}."),
        }
    }

    /// Why the permission is missing, and what to do about that, other than to add a rule.
    fn explain(&self, locate: &dyn Fn(&Place) -> String) -> (Option<String>, Option<String>) {
        let (who, missing) = (self.who(), join_truncated(self.missing_roles));
        let (why, remedy) = match &self.cause {
            Cause::Unknown | Cause::NoRoles | Cause::NoRule if !missing.is_empty() => (
                format!("A binding of {who} refers to a role that is not in the cluster: {missing}."),
                Some("If that role has the permission, install the role, or correct the binding's `roleRef`.".to_owned()),
            ),
            Cause::Unknown | Cause::NoRule => return (None, None),
            Cause::NoRoles => (
    format!("These manifests bind no role to {who}."),
    Some("If the cluster has other manifests, such as a release of another name, diagnose those.".to_owned()),
),
            Cause::WrongScope { rule, binding, can_be_narrowed, namespace } => {
                let namespace = namespace.map_or("the account's own namespace".to_owned(), |it| format!("the namespace {it}"));
                let giver = binding.as_ref().map_or("OLM".to_owned(), locate);
                let why = format!("{} has the permission in the wrong scope: {giver} gives it only in {namespace}.", locate(rule));
                let remedy = format!("If the program is meant for {namespace} alone, keep its requests there.");
                (why, can_be_narrowed.then_some(remedy))
            }
            Cause::WrongGroup { rule, groups } => {
                let groups = join_truncated(groups.iter().map(|it| format!("{it:?}")));
                (format!("{} has the permission in the wrong API group: {groups}.", locate(rule)), None)
            }
            Cause::OtherNames { rule } => (
                format!("{} has the permission only for the objects in `resourceNames`.", locate(rule)),
                Some("If the request is for one object, add its name there. No name allows `create`.".to_owned()),
            ),
            Cause::WrongRoleRef { binding, meant } => wrong_role_ref(binding, meant.as_ref(), locate),
            Cause::WrongSubject { binding, role, subject } => {
                let (role, binding, other) = (locate(role), locate(binding), Subject::Account(*subject));
                let why = format!("{role} has the permission, but the binding {binding} names {other}.");
                let remedy = match self.user.and_then(account) {
                    Some(own) if own.name == subject.name => "Correct the namespace in the binding's `subjects`.".to_owned(),
                    _ => format!("Set `serviceAccountName: {}` in the workload, or bind the role to {who}.", subject.name),
                };
                (why, Some(remedy))
            }
            Cause::Unbound { role } => (
                format!("{} has the permission, but no binding refers to that role.", locate(role)),
                Some(format!("If that role is meant for {who}, add a binding.")),
            ),
            Cause::Allowed(place) => {
                let why = format!("These manifests give that permission, in {}, so the cluster has other roles or bindings.", locate(place));
                let lacked = (!missing.is_empty()).then(|| format!(" The cluster lacks the role {missing}."));
                let remedy = "Apply these manifests, or diagnose the roles and bindings that `kubectl get -o yaml` prints.";
                (why + &lacked.unwrap_or_default(), Some(remedy.to_owned()))
            }
        };
        (Some(why), remedy)
    }

    fn destination(&self, refusals: &Refusals, locate: &dyn Fn(&Place) -> String) -> String {
        let who = self.who();
        let new = if self.cause == Cause::Unknown {
            "a"
        } else {
            "a new"
        };
        match &self.role {
            Some((role, _)) => locate(role),
            None if self.is_cluster_wide => {
                format!("{new} ClusterRole that a ClusterRoleBinding gives to {who}")
            }
            None if refusals.namespaces.is_empty() => format!("{new} role that is bound to {who}"),
            None => {
                let namespaces = join_truncated(&refusals.namespaces);
                format!("{new} Role that a RoleBinding in {namespaces} gives to {who}")
            }
        }
    }

    fn hints(&self, refusals: &Refusals, rules: &[NewRule]) -> Vec<String> {
        let mut hints = Vec::new();
        if self.attempt == Attempt::Request {
            let has = |test: fn(&Permission) -> bool| refusals.permissions.iter().any(test);
            if has(|it| it.verb == "list") && !has(|it| it.verb == "watch") {
                hints.push(LIST_AND_WATCH.to_owned());
            }
            if has(|it| it.target.to_string() == "leases.coordination.k8s.io") {
                hints.push(LEASES.to_owned());
            }
        }
        if let Some((role, _)) = &self.role
            && role.object.is(Kind::ClusterRole)
            && !refusals.namespaces.is_empty()
        {
            let (role, namespaces) = (role.object, join_truncated(&refusals.namespaces));
            hints.push(format!("The rule applies wherever {role} is bound. To allow less, put it in a Role in {namespaces}."));
        }
        if let Some((role, true)) = &self.role {
            let marker = |rule: &NewRule| {
                let resources = rule.resources.join(";");
                let resource = GroupResource::new(rule.api_groups.first()?, &resources);
                let names = rule.resource_names.iter().map(String::as_str).collect_vec();
                let marker =
                    generator::marker(role.object, resource, &rule.verbs.join(";"), &names);
                Some(format!(
                    "controller-gen seems to write this role, so for a lasting fix add `{marker}` to the controller."
                ))
            };
            hints.extend(rules.iter().filter_map(marker));
        }
        hints
    }
}

fn wrong_role_ref(
    binding: &Place,
    meant: Option<&Place>,
    locate: &dyn Fn(&Place) -> String,
) -> (String, Option<String>) {
    let role = binding
        .object
        .role_ref()
        .map(|(kind, name)| format!("{kind:?} {name}"));
    let (named, role) = (locate(binding), role.unwrap_or_default());
    let why = format!("The binding {named} refers to {role}, which is not in these manifests.");
    let Some(meant) = meant else {
        return (
            why,
            Some(format!("If {role} has the permission, install that role.")),
        );
    };
    let why = format!(
        "{why} {} has the permission, and nothing binds that role.",
        locate(meant)
    );
    let (binding, role) = (binding.object, meant.object);
    let remedy = if role.is(Kind::Role)
        && (binding.is(Kind::ClusterRoleBinding) || binding.namespace != role.namespace)
    {
        format!(
            "Bind {role} with a RoleBinding in that role's own namespace, or make the role a ClusterRole."
        )
    } else {
        format!(
            "Make `roleRef` name {role}. That field cannot change, so delete the binding before you apply it."
        )
    };
    (why, Some(remedy))
}
