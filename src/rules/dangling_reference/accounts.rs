//! Warns of a workload that does not run as the ServiceAccount which was made for it: it names one
//! that is missing, or names none and so runs as `default`.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::bindings::{account_subjects, bindings};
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

/// The ServiceAccounts that a pod may have meant.
struct Candidates<'a> {
    all: ByNamespace<'a, (), ()>,
    unused: ByNamespace<'a, (), &'a Object<'a>>,
    unused_by_name: HashMap<&'a str, &'a Object<'a>>,
}

impl<'a> Candidates<'a> {
    fn new(environment: &Environment<'a>, unused: &[&'a Object<'a>]) -> Self {
        let all = environment.all(Kind::ServiceAccount);
        Self {
            all: ByNamespace::new(all.map(|it| (it.namespace, (), ()))),
            unused: ByNamespace::new(unused.iter().map(|it| (it.namespace, (), *it))),
            unused_by_name: unused.iter().map(|it| (it.name, *it)).collect(),
        }
    }

    /// The only account in the pod's namespace, one there with a similar name, or one elsewhere
    /// with the very name.
    fn meant_by(&self, pod: &Pod<'a>) -> Option<&'a Object<'a>> {
        let missing = pod.template.account();
        let is_only_one = self.all.get(pod.namespace, ()).nth(1).is_none();
        let is_similar = |name| {
            has_words(name, missing)
                || has_words(missing, name)
                || has_words(name, pod.template.name)
        };
        let mut beside = self.unused.get(pod.namespace, ()).take(MAX_COMPARED);
        let found = beside.find(|account| is_only_one || is_similar(account.name));
        found.or(self.unused_by_name.get(missing)).copied()
    }
}

fn missing_accounts<'a>(
    environment: &Environment<'a>,
    pods: &Pods<'a>,
    unused: &[&'a Object<'a>],
) -> Vec<Defect<'a>> {
    let accounts = environment.all(Kind::ServiceAccount);
    let hooks: HashSet<_> = accounts
        .filter(|it| !it.is_permanent())
        .map(|it| it.name)
        .collect();
    let lacks_account = |pod: &&Pod<'a>| {
        let (object, name) = (pod.template.object, pod.template.account());
        // OLM makes the accounts of a ClusterServiceVersion.
        let is_supplied =
            pod.is_from_olm() || IN_EVERY_NAMESPACE.contains(&name) || hooks.contains(name);
        let account = (pod.namespace, name);
        !is_supplied && is_missing(environment, object, Kind::ServiceAccount, account)
    };
    let candidates = Candidates::new(environment, unused);
    let lacking = pods.judged().filter(lacks_account);
    let defects = lacking.filter_map(|pod| Some(not_found(pod, candidates.meant_by(pod)?)));
    defects.collect()
}

fn not_found<'a>(pod: &Pod<'a>, meant: &Object) -> Defect<'a> {
    let (name, spec) = (pod.template.account(), pod.template.spec());
    let mut field = spec.get("serviceAccountName");
    if field.node.as_str() != Some(name) {
        field = spec.get("serviceAccount");
    }
    let problem = "The pod's ServiceAccount is not in these files.";
    Defect::new(code::ACCOUNT_NOT_FOUND, problem)
        .at(pod.template.object, field.path)
        .detail(format!("The pod names {name}, and no pod uses {meant}."))
        .consequence("Without the named one, no pod is created.")
        .help("Correct the name.")
}

/// The only ServiceAccount that has a role is unused, and the workload of its name has no account.
fn runs_as_default<'a>(
    cx: &Context<'a>,
    environment: &Environment<'a>,
    pods: &Pods<'a>,
    unused: &[&'a Object<'a>],
) -> Option<Defect<'a>> {
    let account = only_bound_account(cx, environment)?;
    if !unused.iter().any(|it| it.id == account.id) {
        return None;
    }
    let is_only_workload = pods.judged().nth(1).is_none();
    let mut nameless = pods
        .judged()
        .filter(|it| wants_a_token_and_names_no_account(it));
    let pod = nameless.find(|pod| is_made_for(account, pod, is_only_workload))?;
    let problem = "The pods name no ServiceAccount, and run as `default`.";
    let field = pod.template.spec().get("serviceAccountName");
    let defect = Defect::new(code::ACCOUNT_NOT_USED, problem)
        .at(pod.template.object, field.path)
        .detail(format!("No pod uses {account}, the only one with a role."))
        .consequence("Requests that need the role are forbidden.");
    Some(defect.help(format!("Set `serviceAccountName: {}`.", account.name)))
}

/// `None` also if `default` has a role, by its name or through a group.
fn only_bound_account<'a>(
    cx: &Context<'a>,
    environment: &Environment<'a>,
) -> Option<&'a Object<'a>> {
    let subjects = bindings(environment).flat_map(account_subjects);
    let bound: HashSet<_> = subjects.map(|(_, (_, name))| name).collect();
    let is_bound = |account: &&Object| account.known_names().any(|it| bound.contains(it));
    let accounts = environment.all(Kind::ServiceAccount).filter(is_bound);
    let account = accounts.exactly_one().ok()?;
    let mut subjects = cx.rbac(environment).bound_subjects.iter();
    let has_group = subjects.any(|it| matches!(it.subject, Subject::Group(_) | Subject::Everyone));
    (!has_group && !bound.contains("default")).then_some(account)
}

/// An account such as `shop-deployer` may be for people or for CI, so the names must show the link.
fn is_made_for(account: &Object, pod: &Pod, is_only_workload: bool) -> bool {
    let suffixes = ["-sa", "-service-account", "-serviceaccount", "-account"];
    let stem = suffixes.iter().find_map(|it| account.name.strip_suffix(it));
    let (stem, workload) = (stem.unwrap_or(account.name), pod.template.name);
    let is_hinted = [stem, "controller", "operator"]
        .iter()
        .any(|it| has_words(workload, it));
    let namespaces = pod.namespace.zip(account.namespace);
    namespaces.is_none_or(|(own, other)| own == other)
        && (workload == stem || (is_only_workload && is_hinted))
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
