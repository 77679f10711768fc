//! Looks up the built-in kinds of Kubernetes and OpenShift, by kind or by resource name. The data
//! is in `table.rs`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use itertools::Itertools;
use kube_core::GroupVersionKind;

use super::table::{BuiltinVersion, ROWS, Row};
use super::version::KubernetesVersion;

/// A built-in kind in one API group. Deployment has two entries: `apps` and `extensions`.
#[derive(Debug)]
pub struct Builtin {
    pub group: &'static str,
    pub kind: &'static str,
    pub resource: String,
    pub is_cluster_scoped: bool,
    /// Oldest first. Empty if the group's versions do not follow those of Kubernetes.
    pub versions: &'static [BuiltinVersion],
}

static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let entries = |row: &'static Row| row.kinds.split_whitespace().map(move |it| (row, it));
    let builtins = ROWS.iter().flat_map(entries).map(|(row, entry)| {
        let irregular = entry.split_once('=');
        Builtin {
            group: row.group,
            kind: irregular.map_or(entry, |(kind, _)| kind),
            resource: irregular.map_or_else(|| plural(entry), |(_, resource)| resource.into()),
            is_cluster_scoped: row.is_cluster_scoped,
            versions: row.versions,
        }
    });
    builtins.collect()
});

/// By kind and by resource name. The two never clash, as only a kind has a capital letter.
static BY_NAME: LazyLock<HashMap<&str, Vec<&Builtin>>> = LazyLock::new(|| {
    let keys = |it: &'static Builtin| [(it.kind, it), (&*it.resource, it)];
    ALL.iter().flat_map(keys).into_group_map()
});

static GROUPS: LazyLock<HashSet<&str>> = LazyLock::new(|| ROWS.iter().map(|it| it.group).collect());

impl Builtin {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn of(gvk: &GroupVersionKind) -> Option<&'static Self> {
        Self::of_kind(&gvk.kind).find(|it| it.group == gvk.group)
    }

    /// The entries for a kind such as `Ingress`, in every group that has it.
    pub fn of_kind(kind: &str) -> impl Iterator<Item = &'static Self> {
        Self::named(kind).filter(move |it| it.kind == kind)
    }

    /// The entries for a resource such as `ingresses`, in every group that has it.
    pub fn of_resource(resource: &str) -> impl Iterator<Item = &'static Self> {
        Self::named(resource).filter(move |it| it.resource == resource)
    }

    fn named(name: &str) -> impl Iterator<Item = &'static Self> + use<> {
        BY_NAME.get(name).into_iter().flatten().copied()
    }

    pub fn is_group(group: &str) -> bool {
        GROUPS.contains(group)
    }

    pub fn version(&self, version: &str) -> Option<BuiltinVersion> {
        let found = self.versions.iter().find(|it| it.version == version);
        found.copied()
    }

    /// Whether the table lists the group's API versions. It does for Kubernetes, not for OpenShift.
    pub fn is_versioned_group(group: &str) -> bool {
        ROWS.iter()
            .any(|row| row.group == group && !row.versions.is_empty())
    }

    /// The first Kubernetes version that no longer serves this kind under this API version.
    pub fn removal(gvk: &GroupVersionKind) -> Option<KubernetesVersion> {
        Self::of(gvk)?.version(&gvk.version)?.removed_in
    }
}

/// The resource name that Kubernetes' generators give a kind: `ingresses` for `Ingress`.
pub fn plural(kind: &str) -> String {
    let name = kind.to_lowercase();
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with(['s', 'x', 'z']) || name.ends_with("ch") || name.ends_with("sh") => {
            name + "es"
        }
        _ => name + "s",
    }
}
