//! Warns of a workload that does not run as the ServiceAccount which was made for it: it names one
//! that is missing, or names none and so runs as `default`.

use std::collections::HashSet;

use itertools::Itertools;

use super::bindings::account_subjects;
use super::by_namespace::ByNamespace;
use super::code;
use super::pods::{Pod, Pods, is_judged};
use crate::k8s::rbac::Subject;
use crate::k8s::{Environment, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::missing_object::is_missing;
use crate::rules::rule::Context;
use crate::yaml::Node;

/// The ServiceAccounts that Kubernetes or OpenShift puts in every namespace.
const IN_EVERY_NAMESPACE: [&str; 4] = ["default", "builder", "deployer", "pipeline"];

/// How many unused ServiceAccounts of a namespace are compared with a missing one.
const MAX_COMPARED: usize = 64;

pub(super) fn check<'a>(
    cx: &Context<'a>,
    environment: &Environment<'a>,
    pods: &Pods<'a>,
) -> Vec<Defect<'a>> {
    // A patch may set `serviceAccountName`, and then no account is known to be unused.
    if pods.judged().next().is_none() || pods.all.iter().any(|it| it.may_change) {
        return Vec::new();
    }
    let unused = unused_accounts(environment, pods);
    if unused.is_empty() {
        return Vec::new();
    }
    let mut defects = missing_accounts(environment, pods, &unused);
    if defects.is_empty() {
        defects.extend(runs_as_default(cx, environment, pods, &unused));
    }
    defects
}

/// The ServiceAccounts that no pod runs as, and that no other object mentions.
fn unused_accounts<'a>(environment: &Environment<'a>, pods: &Pods<'a>) -> Vec<&'a Object<'a>> {
    let users = ByNamespace::new(pods.all.iter().flat_map(|pod| {
        let namespaces = pod.namespaces().into_iter();
        namespaces.map(|namespace| (namespace, pod.template.account(), ()))
    }));
    let is_used = |account: &Object<'a>| {
        account
            .known_names()
            .any(|it| users.get(account.namespace, it).next().is_some())
    };
    let accounts = environment
        .all(Kind::ServiceAccount)
        .filter(|it| is_judged(environment, it));
    let mut unused = accounts
        .filter(|it| it.name != "default" && !is_used(it))
        .collect_vec();
    if !unused.is_empty() {
        let mut mentioned = HashSet::new();
        for object in environment.objects().filter(|it| it.kind.is_none()) {
            collect_account_names(object.node, &mut mentioned);
        }
        unused.retain(|account| !account.known_names().any(|it| mentioned.contains(it)));
    }
    unused
}

/// Finds the accounts of a custom resource's `serviceAccountName`, or of a token Secret's annotation.
fn collect_account_names<'a>(node: Node<'a>, names: &mut HashSet<&'a str>) {
    node.items().for_each(|it| collect_account_names(it, names));
    node.each_pair(&mut |key, value| {
        if key.contains("erviceAccount") || key.contains("service-account") {
            names.extend(value.as_str().or(value.get("name").as_str()));
        }
        collect_account_names(value, names);
    });
}

fn missing_accounts<'a>(
    environment: &Environment<'a>,
    pods: &Pods<'a>,
    unused: &[&'a Object<'a>],
) -> Vec<Defect<'a>> {
    let accounts = || environment.all(Kind::ServiceAccount);
    let hooks: HashSet<_> = accounts()
        .filter(|it| !it.is_permanent())
        .map(|it| it.name)
        .collect();
    let all = ByNamespace::new(accounts().map(|it| (it.namespace, (), ())));
    let by_name = ByNamespace::new(unused.iter().map(|it| (it.namespace, it.name, *it)));
    let unused = ByNamespace::new(unused.iter().map(|it| (it.namespace, (), *it)));

    // OLM makes the accounts of a ClusterServiceVersion.
    let defects = pods
        .judged()
        .filter(|it| !it.is_from_olm())
        .filter_map(|pod| {
            let (object, name) = (pod.template.object, pod.template.account());
            if IN_EVERY_NAMESPACE.contains(&name)
                || hooks.contains(name)
                || !is_missing(
                    environment,
                    object,
                    Kind::ServiceAccount,
                    (pod.namespace, name),
                )
            {
                return None;
            }
            let is_alone = all.get(pod.namespace, ()).nth(1).is_none();
            let is_near = |it: &&&Object| {
                is_alone
                    || has_words(it.name, name)
                    || has_words(name, it.name)
                    || has_words(it.name, object.name)
            };
            let mut here = unused.get(pod.namespace, ()).take(MAX_COMPARED);
            let meant = here
                .find(is_near)
                .or_else(|| by_name.get(None, name).next())?;
            let spec = pod.template.spec();
            let is_deprecated = spec.node.get("serviceAccountName").as_str() != Some(name);
            let key = if is_deprecated {
                "serviceAccount"
            } else {
                "serviceAccountName"
            };
            let defect = Defect::new(
                code::ACCOUNT_NOT_FOUND,
                "The pod's ServiceAccount is not in these files.",
            )
            .at(object, spec.path.key(key))
            .detail(format!("The pod names {name}, and no pod uses {meant}."))
            .consequence("No pod can be created.");
            Some(defect.help("Correct the name, or create the ServiceAccount."))
        });
    defects.collect()
}

/// The only ServiceAccount that has a role is unused, and the workload of its name has no account.
fn runs_as_default<'a>(
    cx: &Context<'a>,
    environment: &Environment<'a>,
    pods: &Pods<'a>,
    unused: &[&'a Object<'a>],
) -> Option<Defect<'a>> {
    let bindings = environment
        .objects()
        .filter(|it| it.kind.is_some_and(Kind::is_binding));
    let bound: HashSet<_> = bindings
        .flat_map(account_subjects)
        .map(|(_, name)| name.1)
        .collect();
    let is_bound = |account: &&Object| account.known_names().any(|it| bound.contains(it));
    let account = environment
        .all(Kind::ServiceAccount)
        .filter(is_bound)
        .exactly_one()
        .ok()?;
    let is_group = |subject| matches!(subject, Subject::Group(_) | Subject::Everyone);
    if !unused.iter().any(|it| it.id == account.id)
        || bound.contains("default")
        || cx
            .rbac(environment)
            .bound_subjects
            .iter()
            .any(|it| is_group(it.subject))
    {
        return None;
    }

    let suffixes = ["-sa", "-service-account", "-serviceaccount", "-account"];
    let stem = suffixes
        .iter()
        .find_map(|it| account.name.strip_suffix(it))
        .unwrap_or(account.name);
    let is_alone = pods.judged().nth(1).is_none();
    let is_for_account = |pod: &&Pod| {
        let name = pod.template.name;
        let is_controller = ["controller", "operator"]
            .iter()
            .any(|it| has_words(name, it));
        name == stem || (is_alone && (has_words(name, stem) || is_controller))
    };
    let is_beside = |pod: &&Pod| {
        pod.namespace
            .zip(account.namespace)
            .is_none_or(|(a, b)| a == b)
    };
    let pod = pods
        .judged()
        .filter(is_beside)
        .filter(is_for_account)
        .find(|it| wants_a_token_and_names_no_account(it))?;
    let defect = Defect::new(
        code::ACCOUNT_NOT_USED,
        "The pods name no ServiceAccount, and run as `default`.",
    )
    .at(
        pod.template.object,
        pod.template.spec().path.key("serviceAccountName"),
    )
    .detail(format!("No pod uses {account}, the only one with a role."))
    .consequence("The pods' API requests are forbidden.");
    Some(defect.help(format!("Set `serviceAccountName: {}`.", account.name)))
}

fn wants_a_token_and_names_no_account(pod: &Pod) -> bool {
    let spec = pod.template.spec().node;
    let is_unset = |key: &&str| spec.get(key).as_str().is_none_or(str::is_empty);
    ["serviceAccountName", "serviceAccount"]
        .iter()
        .all(is_unset)
        && spec.get("automountServiceAccountToken").as_bool() != Some(false)
        && !pod.is_from_olm()
}

/// Whether `part` is in `name` as whole words: `shop-api` is in `prod-shop-api`, and `hop` is not.
fn has_words(name: &str, part: &str) -> bool {
    format!("-{name}-").contains(&format!("-{part}-"))
}
