//! The OpenShift project (namespace) that a pod runs in: whether SCCs apply there, and which user
//! and group IDs the project's pods may use.
//!
//! OpenShift gives each namespace a range of IDs, and records that in an annotation such as
//! `openshift.io/sa.scc.uid-range: 1000720000/10000`. Manifests seldom have the annotation. Without
//! it, any ID from 1,000,000,000 up may be in the range, and any lower ID is taken to be outside.

use std::collections::{BTreeSet, HashMap};

use crate::k8s::{Environment, Object};

/// In these namespaces OpenShift applies no SCC, and assigns no IDs.
const EXEMPT: [&str; 6] = [
    "default",
    "kube-public",
    "kube-system",
    "openshift",
    "openshift-infra",
    "openshift-node",
];

/// The ranges that OpenShift gives to namespaces start at this ID.
const FIRST_ASSIGNED_ID: u64 = 1_000_000_000;

/// The SCC settings of a namespace. The default is for a namespace that is not in the input.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Project<'a> {
    pub is_exempt: bool,
    users: Option<IdRange>,
    groups: Option<IdRange>,
    /// The SELinux level, such as `s0:c27,c4`.
    level: Option<&'a str>,
}

impl<'a> Project<'a> {
    /// Whether the user ID is in the namespace's range, or could be if the range is not known.
    pub fn may_own_user(&self, id: u64) -> bool {
        self.users.map_or(is_assigned(id), |it| it.contains(id))
    }

    pub fn may_own_group(&self, id: u64) -> bool {
        let range = self.groups.or(self.users);
        range.map_or(is_assigned(id), |it| it.contains(id))
    }

    /// restricted-v2 allows only the first ID of the range as `fsGroup`.
    pub fn may_own_fs_group(&self, id: u64) -> bool {
        let range = self.groups.or(self.users);
        range.map_or(is_assigned(id), |it| it.first == id)
    }

    /// Whether `level` is the namespace's SELinux level, whose categories may be in any order.
    pub fn has_level(&self, level: &str) -> bool {
        let parts = |level| str::split(level, [':', ',']).collect::<BTreeSet<_>>();
        self.level.is_some_and(|own| parts(own) == parts(level))
    }

    /// The input may have several copies of a Namespace. With `max`, their order does not matter.
    fn merge(&mut self, namespace: &Object<'a>) {
        let labels = namespace.node.get("metadata").get("labels");
        let run_level = labels.get("openshift.io/run-level").as_str();
        self.is_exempt |= matches!(run_level, Some("0" | "1"));
        let annotation = |key: &str| namespace.annotation(&format!("openshift.io/sa.scc.{key}"));
        let range = |key| annotation(key).and_then(IdRange::parse);
        self.users = self.users.max(range("uid-range"));
        self.groups = self.groups.max(range("supplemental-groups"));
        self.level = self.level.max(annotation("mcs"));
    }
}

/// Whether the ID is as high as those that OpenShift assigns, and so was chosen for some namespace.
pub(super) fn is_assigned(id: u64) -> bool {
    id >= FIRST_ASSIGNED_ID
}

/// The exempt namespaces, and those that the input defines, by name.
pub(super) fn all_in<'a>(environment: &Environment<'a>) -> HashMap<&'a str, Project<'a>> {
    let mut projects: HashMap<_, Project> = HashMap::new();
    for name in EXEMPT {
        projects.entry(name).or_default().is_exempt = true;
    }
    for object in environment.objects() {
        let group_kind = (&*object.gvk.group, &*object.gvk.kind);
        if let ("", "Namespace") | ("project.openshift.io", "Project") = group_kind {
            projects.entry(object.name).or_default().merge(object);
        }
    }
    projects
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct IdRange {
    first: u64,
    last: u64,
}

impl IdRange {
    /// Reads `FIRST/SIZE` or `FIRST-LAST`. Of a comma-separated list, only the first range is read.
    fn parse(text: &str) -> Option<Self> {
        let text = text.split(',').next()?;
        let (first, rest) = text.split_once(['/', '-'])?;
        let (first, rest): (u64, u64) = (first.parse().ok()?, rest.parse().ok()?);
        let last = if text.contains('/') {
            first.checked_add(rest)?.checked_sub(1)?
        } else {
            rest
        };
        Some(Self { first, last })
    }

    fn contains(self, id: u64) -> bool {
        (self.first..=self.last).contains(&id)
    }
}
