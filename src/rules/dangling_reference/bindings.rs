//! Warns of a binding that grants nothing because of its `roleRef` or of a subject's namespace.
//!
//! Bindings often name a role or a ServiceAccount of the platform or of another project. So a
//! missing one is reported only if the input has a namesake that is left without this binding.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::by_namespace::ByNamespace;
use super::code;
use super::pods::is_judged;
use crate::k8s::{Environment, FullName, Kind, Object, Resolver};
use crate::rules::defect::Defect;
use crate::rules::missing_object::{is_missing, is_variable};
use crate::yaml::{Field, Path};

/// The roles that Kubernetes or OpenShift comes with, besides those that start with `system:`.
const PLATFORM_ROLES: &str = "\
    admin basic-user cluster-admin cluster-debugger cluster-monitoring-operator \
    cluster-monitoring-view cluster-reader cluster-status edit \
    extension-apiserver-authentication-reader monitoring-edit monitoring-rules-edit \
    monitoring-rules-view prometheus-k8s registry-admin registry-editor registry-viewer \
    self-access-reviewer self-provisioner storage-admin sudoer view";

/// No object's name is longer.
const MAX_NAME: usize = 253;

pub(super) fn check<'a>(environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let mut defects = missing_roles(environment);
    // OLM replaces the namespaces in a bundle.
    let mut bundles = environment.all(Kind::ClusterServiceVersion);
    if bundles.next().is_none() {
        defects.extend(misplaced_subjects(environment));
    }
    defects
}

pub(super) fn bindings<'a>(environment: &Environment<'a>) -> impl Iterator<Item = &'a Object<'a>> {
    let objects = environment.objects();
    objects.filter(|it| it.kind.is_some_and(Kind::is_binding))
}

fn missing_roles<'a>(environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let unbound = LazyCell::new(|| unbound_roles(environment));
    let check = |binding: &'a Object<'a>| {
        let (kind, role @ (_, name)) = role_of(binding)?;
        if is_platform_role(name) || !is_missing(environment, binding, kind, role) {
            return None;
        }
        // A role that has the very name in its file was renamed by a build without this binding.
        let is_renamed = |role: &Object| role.is(kind) && role.written_as.1 == name;
        let meant = unbound
            .get(binding.namespace, name)
            .find(|it| !is_renamed(it))?;
        let help = if binding.is(Kind::ClusterRoleBinding) && meant.is(Kind::Role) {
            "Use a RoleBinding, or make the role a ClusterRole."
        } else {
            "Correct `roleRef`."
        };
        let problem = "The binding's role is not in these files.";
        let defect = Defect::new(code::ROLE_NOT_FOUND, problem)
            .at(binding, Path::of("roleRef"))
            .detail(format!(
                "The binding names {kind:?} {name}, and nothing binds {meant}."
            ))
            .consequence("Without the named role, nothing is granted.");
        Some(defect.help(help))
    };
    let judged = bindings(environment).filter(|it| is_judged(environment, it));
    judged.filter_map(check).collect()
}

fn is_platform_role(name: &str) -> bool {
    name.starts_with("system:") || PLATFORM_ROLES.split(' ').any(|it| it == name)
}

fn role_of<'a>(binding: &Object<'a>) -> Option<(Kind, FullName<'a>)> {
    let (kind, name) = binding.role_ref()?;
    Some((
        kind,
        (binding.namespace.filter(|_| kind == Kind::Role), name),
    ))
}

/// The roles that nothing binds or aggregates, under their names with and without each prefix.
fn unbound_roles<'a>(environment: &Environment<'a>) -> ByNamespace<'a, &'a str, &'a Object<'a>> {
    let (resolver, mut bound) = (Resolver::new(&environment.names), HashSet::new());
    for binding in bindings(environment).unique_by(|it| (it.identity(), it.role_ref())) {
        if let Some((kind, (namespace, name))) = role_of(binding) {
            let roles = resolver.resolve(binding, kind, namespace, name);
            bound.extend(roles.iter().map(|it| it.id));
        }
    }
    let is_aggregated = |role: &Object| {
        let labels = role.node.get("metadata").get("labels").entries();
        labels.keys().any(|it| it.contains("aggregate"))
    };
    let roles = environment.objects().filter(|it| {
        it.kind.is_some_and(Kind::is_role)
            && is_judged(environment, it)
            && !bound.contains(&it.id)
            && !is_aggregated(it)
            && it.name.len() <= MAX_NAME
    });
    ByNamespace::new(roles.flat_map(|role| {
        let separators = role.name.match_indices(['-', ':', '.', '_']);
        let starts = [0].into_iter().chain(separators.map(|(at, _)| at + 1));
        starts.map(move |start| (role.namespace, &role.name[start..], role))
    }))
}

/// The entries of `subjects` that are ServiceAccounts. One in a RoleBinding may omit its namespace.
pub(super) fn account_subjects<'a>(
    binding: &'a Object<'a>,
) -> impl Iterator<Item = (Field<'a>, FullName<'a>)> {
    binding
        .root()
        .get("subjects")
        .items()
        .filter_map(|subject| {
            let text = |key| subject.node.get(key).as_str().filter(|it| !it.is_empty());
            let name = text("name").filter(|_| text("kind") == Some("ServiceAccount"))?;
            let namespace = text("namespace").or(binding.namespace);
            Some((subject, (namespace, name)))
        })
}

fn misplaced_subjects<'a>(environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let (mut granted, mut missing) = (HashSet::new(), Vec::new());
    for binding in bindings(environment) {
        for (subject, account @ (_, name)) in account_subjects(binding) {
            if !is_missing(environment, binding, Kind::ServiceAccount, account) {
                granted.insert((binding.role_ref(), name));
            } else if is_judged(environment, binding) {
                missing.push((binding, subject.path, account));
            }
        }
    }
    // A role that is given to several accounts of one name is meant for each of them.
    missing.retain(|(binding, _, (_, name))| !granted.contains(&(binding.role_ref(), name)));
    let namesakes = LazyCell::new(|| only_accounts(environment));
    let check = |(binding, subject, (namespace, name)): (&'a Object<'a>, Path, FullName<'a>)| {
        // Every namespace has `default`, and OpenShift has the accounts in its own namespaces.
        let written = namespace.filter(|it| name != "default" && !it.starts_with("openshift-"))?;
        let meant = namesakes
            .get(name)
            .filter(|it| !it.known_namespaces().contains(&namespace))?;
        let real = meant.namespace.filter(|it| !is_variable(it))?;
        let problem = "The binding's ServiceAccount is not in these files.";
        let defect = Defect::new(code::SUBJECT_NOT_FOUND, problem)
            .at(binding, subject.key("namespace"))
            .detail(format!(
                "ServiceAccount {name} is in the namespace {real}, and not in {written}."
            ))
            .consequence("That account does not get the role.");
        Some(defect.help("Correct the subject's namespace."))
    };
    missing.into_iter().filter_map(check).collect()
}

/// The ServiceAccounts by name. A name that several namespaces have, as tenants do, is left out.
fn only_accounts<'a>(environment: &Environment<'a>) -> HashMap<&'a str, &'a Object<'a>> {
    let accounts = environment
        .all(Kind::ServiceAccount)
        .filter(|it| is_judged(environment, it));
    let by_name = accounts
        .unique_by(|it| it.identity())
        .into_group_map_by(|it| it.name);
    let single = by_name.into_iter().filter(|(_, all)| all.len() == 1);
    single.map(|(name, all)| (name, all[0])).collect()
}
