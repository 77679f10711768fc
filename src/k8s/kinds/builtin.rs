//! Looking things up in the table of kinds.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use kube_core::GroupVersionKind;

use super::table::{BuiltinVersion, ROWS};
use super::version::KubernetesVersion;

/// One kind of one group.
#[derive(Debug)]
pub struct Builtin {
    pub group: &'static str,
    pub kind: &'static str,
    pub resource: String,
    pub is_cluster_scoped: bool,
    pub versions: &'static [BuiltinVersion],
}

static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let builtins = ROWS.iter().flat_map(|row| {
        row.kinds.split_whitespace().map(|entry| {
            let (kind, resource) = match entry.split_once('=') {
                Some((kind, resource)) => (kind, resource.to_owned()),
                None => (entry, plural(entry)),
            };
            Builtin {
                group: row.group,
                kind,
                resource,
                is_cluster_scoped: row.is_cluster_scoped,
                versions: row.versions,
            }
        })
    });
    builtins.collect()
});

/// A kind has a capital letter and a resource has none, so one index serves both.
static BY_NAME: LazyLock<HashMap<&str, Vec<&Builtin>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for builtin in Builtin::all() {
        for name in [builtin.kind, &builtin.resource] {
            index.entry(name).or_default().push(builtin);
        }
    }
    index
});

static GROUPS: LazyLock<HashSet<&str>> = LazyLock::new(|| ROWS.iter().map(|it| it.group).collect());

impl Builtin {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn of(gvk: &GroupVersionKind) -> Option<&'static Self> {
        Self::of_kind(&gvk.kind).find(|it| it.group == gvk.group)
    }

    /// The kinds of this name, in whichever group.
    pub fn of_kind(kind: &str) -> impl Iterator<Item = &'static Self> {
        Self::named(kind).filter(move |it| it.kind == kind)
    }

    /// The resources of this name, in whichever group.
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
        self.versions
            .iter()
            .find(|it| it.version == version)
            .copied()
    }

    /// Whether the group is Kubernetes' own, so that the table has its API versions.
    pub fn is_versioned_group(group: &str) -> bool {
        ROWS.iter()
            .any(|row| row.group == group && !row.versions.is_empty())
    }

    /// The first release without this version.
    pub fn removal(gvk: &GroupVersionKind) -> Option<KubernetesVersion> {
        Self::of(gvk)?.version(&gvk.version)?.removed_in
    }
}

/// The resource that Kubernetes' generators give a kind.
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
