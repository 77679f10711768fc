//! Warns of a binding that grants nothing because of its `roleRef` or of a subject's namespace.
//!
//! Bindings often name a role or a ServiceAccount of the platform or of another project. So a
//! missing one is reported only if the input has a namesake that is left without this binding.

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
    let is_binding = |it: &&Object| it.kind.is_some_and(Kind::is_binding);
    let bindings = environment.objects().filter(is_binding).collect_vec();
    let mut defects = missing_roles(environment, &bindings);
    // OLM replaces the namespaces in a bundle.
    if environment
        .all(Kind::ClusterServiceVersion)
        .next()
        .is_none()
    {
        defects.extend(misplaced_subjects(environment, &bindings));
    }
    defects
}

fn missing_roles<'a>(
    environment: &Environment<'a>,
    bindings: &[&'a Object<'a>],
) -> Vec<Defect<'a>> {
    let missing = bindings.iter().filter_map(|&binding| {
        let (kind, name) = role_of(binding)?;
        let is_platforms =
            name.1.starts_with("system:") || PLATFORM_ROLES.split(' ').any(|it| it == name.1);
        let is_wrong = !is_platforms && is_missing(environment, binding, kind, name);
        (is_wrong && is_judged(environment, binding)).then_some((binding, kind, name.1))
    });
    let missing = missing.collect_vec();
    if missing.is_empty() {
        return Vec::new();
    }
    let unbound = unbound_roles(environment, bindings);
    let defects = missing.into_iter().filter_map(|(binding, kind, name)| {
        let mut near = unbound.get(binding.namespace, name);
        // A role that had the very name in its file was renamed by a build that the binding is not in.
        let meant = near.find(|role| !role.is(kind) || role.written_as.1 != name)?;
        let help = if binding.is(Kind::ClusterRoleBinding) && meant.is(Kind::Role) {
            "Use a RoleBinding, or make the role a ClusterRole."
        } else {
            "Correct `roleRef`."
        };
        let defect = Defect::new(
            code::ROLE_NOT_FOUND,
            "The binding's role is not in these files.",
        )
        .at(binding, Path::of("roleRef"))
        .detail(format!(
            "`roleRef` has {kind:?} {name}, and nothing binds {meant}."
        ))
        .consequence("The binding grants nothing.");
        Some(defect.help(help))
    });
    defects.collect()
}

fn role_of<'a>(binding: &Object<'a>) -> Option<(Kind, FullName<'a>)> {
    let (kind, name) = binding.role_ref()?;
    Some((
        kind,
        (binding.namespace.filter(|_| kind == Kind::Role), name),
    ))
}

/// The roles that nothing binds or aggregates, under their names with and without each prefix.
fn unbound_roles<'a>(
    environment: &Environment<'a>,
    bindings: &[&'a Object<'a>],
) -> ByNamespace<'a, &'a str, &'a Object<'a>> {
    let resolver = Resolver::new(&environment.names);
    let references = bindings.iter().filter_map(|it| Some((it, role_of(it)?)));
    let bound = references
        .unique_by(|(binding, role)| (binding.identity(), *role))
        .flat_map(|(binding, (kind, (namespace, name)))| {
            resolver.resolve(binding, kind, namespace, name).to_vec()
        });
    let bound: HashSet<_> = bound.map(|it| it.id).collect();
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

fn misplaced_subjects<'a>(
    environment: &Environment<'a>,
    bindings: &[&'a Object<'a>],
) -> Vec<Defect<'a>> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for &binding in bindings {
        for (subject, name) in account_subjects(binding) {
            // Every namespace has `default`, and OpenShift's own are not for an install to fill.
            let is_given =
                name.1 == "default" || name.0.is_none_or(|it| it.starts_with("openshift-"));
            if !is_missing(environment, binding, Kind::ServiceAccount, name) {
                found.push((binding, name));
            } else if !is_given && is_judged(environment, binding) {
                missing.push((binding, subject, name));
            }
        }
    }
    // A role that is given to several accounts of one name is meant for each of them.
    let granted: HashSet<_> = found
        .iter()
        .map(|(binding, name)| (binding.role_ref(), name.1))
        .collect();
    let namesakes = only_accounts(environment);
    let defects = missing
        .into_iter()
        .filter_map(|(binding, subject, (namespace, name))| {
            let meant = namesakes.get(name)?;
            let (written, real) = namespace.zip(meant.namespace.filter(|it| !is_variable(it)))?;
            if granted.contains(&(binding.role_ref(), name))
                || meant.known_namespaces().contains(&namespace)
            {
                return None;
            }
            let defect = Defect::new(
                code::SUBJECT_NOT_FOUND,
                "The binding's ServiceAccount is not in these files.",
            )
            .at(binding, subject.path.key("namespace"))
            .detail(format!(
                "ServiceAccount {name} is in the namespace {real}, and not in {written}."
            ))
            .consequence("The ServiceAccount does not get the role.");
            Some(defect.help("Correct the subject's namespace."))
        });
    defects.collect()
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
