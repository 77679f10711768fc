//! What is known of the cluster that the manifests are for.
//!
//! Every rule asks here, and none looks at the settings for a version or a platform. The facts come
//! from the user, from Argo CD or from the [running cluster](live), together with our table of
//! Kubernetes' API versions. Nothing is guessed: if no version is given, every question about
//! versions is answered with "no".

pub mod live;

use std::sync::Arc;

use kube_core::GroupVersionKind;

use crate::k8s::{Builtin, BuiltinVersion, KubernetesVersion, NEWEST};
use live::LiveCluster;

/// API groups that only OpenShift serves. `route.openshift.io` is not listed, because its CRD is
/// often installed on other clusters.
pub const OPENSHIFT_GROUPS: [&str; 2] = ["config.openshift.io", "security.openshift.io"];

#[derive(Clone, Debug, Default)]
pub struct TargetCluster {
    pub version: Option<KubernetesVersion>,
    pub platform: Option<Platform>,
    pub live: Option<Arc<LiveCluster>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Kubernetes,
    OpenShift,
}

/// Why the cluster does not serve an API version of a built-in kind.
pub enum Unserved {
    /// It was removed in this version of Kubernetes.
    Removed(KubernetesVersion),
    /// It came with this version of Kubernetes, which is newer than the cluster.
    NotYet(KubernetesVersion),
    /// No Kubernetes has had the kind under that group and version. The cluster has it under these.
    Never(GroupVersionKind),
}

/// The way from a removed API version to one that the cluster serves.
pub struct Replacement {
    pub removed_in: KubernetesVersion,
    pub successor: GroupVersionKind,
}

impl TargetCluster {
    /// Takes from a running cluster the version and the platform, unless the user has given those.
    pub fn set_live(&mut self, live: LiveCluster) {
        let platform = live.apis.as_ref().map(|apis| {
            let mut groups = apis.0.keys().map(|it| live::group_of(it));
            if groups.any(|it| OPENSHIFT_GROUPS.contains(&it)) {
                Platform::OpenShift
            } else {
                Platform::Kubernetes
            }
        });
        self.version = self.version.or(live.version);
        self.platform = self.platform.or(platform);
        self.live = Some(Arc::new(live));
    }

    pub fn live(&self) -> Option<&LiveCluster> {
        self.live.as_deref()
    }

    /// Whether the cluster serves a type, if that is known from more than its version.
    pub fn serves(&self, gvk: &GroupVersionKind) -> Option<bool> {
        // With another version, the user asks about the cluster as it will be.
        let live = self
            .live()
            .filter(|it| it.version == self.version || !Builtin::is_versioned_group(&gvk.group));
        let apis = live.and_then(|it| it.apis.as_ref());
        let is_assumed = self.is_openshift()
            && gvk.group.ends_with(".openshift.io")
            && apis.is_none_or(|it| !it.has_version("security.openshift.io/v1"));
        if is_assumed {
            return Some(true);
        }
        apis?.serves(gvk)
    }

    pub fn is_openshift(&self) -> bool {
        self.platform == Some(Platform::OpenShift)
    }

    /// Whether the cluster is known to be older than Kubernetes 1.`minor`.
    pub fn is_before(&self, minor: u16) -> bool {
        self.version
            .is_some_and(|it| it < KubernetesVersion::v1(minor))
    }

    /// Whether the cluster is known to be Kubernetes 1.`minor` or later.
    pub fn is_at_least(&self, minor: u16) -> bool {
        self.version.is_some() && !self.is_before(minor)
    }

    pub fn has_removed(&self, api: &BuiltinVersion) -> bool {
        api.removed_in.is_some() && api.removed_in <= self.version
    }

    /// `None` if the cluster serves the type, or may.
    pub fn unserved(&self, gvk: &GroupVersionKind) -> Option<Unserved> {
        let version = self.version?;
        match Builtin::of(gvk).and_then(|it| it.version(&gvk.version)) {
            Some(api) if version < api.added_in => Some(Unserved::NotYet(api.added_in)),
            Some(api) => api
                .removed_in
                .filter(|it| *it <= version)
                .map(Unserved::Removed),
            // The table lacks some alphas, future versions, and OpenShift's old kinds in the core group.
            None if gvk.version.contains("alpha") || version > NEWEST => None,
            None if gvk.group.is_empty() && self.is_openshift() => None,
            None if !Builtin::is_versioned_group(&gvk.group) => None,
            None => self.newest(gvk).map(Unserved::Never),
        }
    }

    /// The newest API version that the cluster serves of one kind in one group.
    pub fn newest_of(&self, builtin: &Builtin) -> Option<GroupVersionKind> {
        let version = self.version?;
        let api = builtin.versions.iter().rfind(|it| it.exists_in(version))?;
        Some(GroupVersionKind::gvk(
            builtin.group,
            api.version,
            builtin.kind,
        ))
    }

    /// The newest API version that the cluster serves of a kind: in the same group, or else in another.
    pub fn newest(&self, gvk: &GroupVersionKind) -> Option<GroupVersionKind> {
        let mut homes = Builtin::of(gvk)
            .into_iter()
            .chain(Builtin::of_kind(&gvk.kind));
        homes.find_map(|it| self.newest_of(it))
    }

    /// `None` unless the cluster has lost this API version and serves a later one.
    pub fn replacement(&self, gvk: &GroupVersionKind) -> Option<Replacement> {
        let version = self.version?;
        Some(Replacement {
            removed_in: Builtin::removal(gvk).filter(|it| *it <= version)?,
            successor: self.newest(gvk)?,
        })
    }
}
