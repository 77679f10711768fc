//! What the input shows of a namespace: whether SCCs apply in it, and the IDs that it was given.

use std::collections::{BTreeSet, HashMap};

use crate::k8s::{Environment, Object};

/// No pod is judged in these, and none is assigned an ID.
const EXEMPT: [&str; 6] = [
    "default",
    "kube-public",
    "kube-system",
    "openshift",
    "openshift-infra",
    "openshift-node",
];

/// OpenShift hands out its blocks from here upwards.
const FIRST_ASSIGNED_ID: u64 = 1_000_000_000;

/// A namespace, with what OpenShift writes on one. The default is one that the input does not have.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Project<'a> {
    pub is_exempt: bool,
    users: Option<IdBlock>,
    groups: Option<IdBlock>,
    level: Option<&'a str>,
}

impl<'a> Project<'a> {
    /// Whether the user ID is the namespace's own or, if its block is not known, could be.
    pub fn may_own_user(&self, id: u64) -> bool {
        self.users.map_or(is_assigned(id), |it| it.contains(id))
    }

    pub fn may_own_group(&self, id: u64) -> bool {
        let block = self.groups.or(self.users);
        block.map_or(is_assigned(id), |it| it.contains(id))
    }

    /// Of the whole block, only the first ID passes as `fsGroup`.
    pub fn may_own_fs_group(&self, id: u64) -> bool {
        let block = self.groups.or(self.users);
        block.map_or(is_assigned(id), |it| it.first == id)
    }

    /// The categories of a level may come in any order.
    pub fn has_level(&self, level: &str) -> bool {
        let parts = |level| str::split(level, [':', ',']).collect::<BTreeSet<_>>();
        self.level.is_some_and(|own| parts(own) == parts(level))
    }

    /// An install may repeat its Namespace, and the order of the copies must not matter.
    fn learn(&mut self, namespace: &Object<'a>) {
        let labels = namespace.node.get("metadata").get("labels");
        let block = |key| namespace.annotation(key).and_then(IdBlock::parse);
        self.is_exempt |= matches!(
            labels.get("openshift.io/run-level").as_str(),
            Some("0" | "1")
        );
        self.users = self.users.max(block("openshift.io/sa.scc.uid-range"));
        self.groups = self
            .groups
            .max(block("openshift.io/sa.scc.supplemental-groups"));
        self.level = self
            .level
            .max(namespace.annotation("openshift.io/sa.scc.mcs"));
    }
}

/// Whether the ID is of those that OpenShift assigns, and so was chosen for some namespace.
pub(super) fn is_assigned(id: u64) -> bool {
    id >= FIRST_ASSIGNED_ID
}

/// The namespaces of which anything is known, by name.
pub(super) fn all_in<'a>(environment: &Environment<'a>) -> HashMap<&'a str, Project<'a>> {
    let exempt = Project {
        is_exempt: true,
        ..Project::default()
    };
    let mut projects = HashMap::from(EXEMPT.map(|name| (name, exempt)));
    for object in environment.objects() {
        if let ("", "Namespace") | ("project.openshift.io", "Project") =
            (&*object.gvk.group, &*object.gvk.kind)
        {
            projects.entry(object.name).or_default().learn(object);
        }
    }
    projects
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct IdBlock {
    first: u64,
    last: u64,
}

impl IdBlock {
    /// Reads `FIRST/SIZE` or `FIRST-LAST`, or the first of several with commas between them.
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
