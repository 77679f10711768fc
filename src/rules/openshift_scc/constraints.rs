//! OpenShift's built-in security context constraints (SCCs), and the privileges that each allows.
//!
//! For example, a pod with `hostNetwork: true` asks for [`Privilege::HostNetwork`]. The default
//! SCC, restricted-v2, refuses that, and hostnetwork-v2 is the narrowest SCC that allows it.

use std::fmt;
use std::ops::RangeInclusive;

use Privilege::{
    AssignedGroup, AssignedUser, BindService, Capability, DefaultSeccomp, EmptySeLinux,
    EngineSeLinux, Escalation, FixedFsGroup, FixedUser, HostIpc, HostNetwork, HostPath, HostPid,
    HostPort, HostUsers, Nfs, OtherSeccomp, OtherVolume, PossibleRoot, Privileged, Root, SeLinux,
    SetId, SupplementalGroup, UnsafeSysctl,
};

use crate::cluster::TargetCluster;

/// Something that a pod can ask for, and that at least one built-in SCC refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Privilege {
    /// This and the next two are IDs outside the range that OpenShift gave the namespace.
    FixedUser,
    FixedFsGroup,
    SupplementalGroup,
    /// This and the next are IDs inside that range.
    AssignedUser,
    AssignedGroup,
    /// The pod has no user namespace of its own, as it lacks `hostUsers: false`.
    HostUsers,
    /// `runAsUser: 0`.
    Root,
    /// `runAsNonRoot: false`.
    PossibleRoot,
    /// `seLinuxOptions: {}`, which keeps OpenShift from filling in the namespace's level.
    EmptySeLinux,
    /// The type `container_engine_t`, with the namespace's level.
    EngineSeLinux,
    SeLinux,
    /// `RuntimeDefault`. The SCCs from before OpenShift 4.11 allow no seccomp profile at all.
    DefaultSeccomp,
    OtherSeccomp,
    /// `allowPrivilegeEscalation: true`.
    Escalation,
    /// The capability `NET_BIND_SERVICE`.
    BindService,
    /// The capability `SETUID` or `SETGID`.
    SetId,
    /// Any other added capability.
    Capability,
    Privileged,
    HostNetwork,
    HostPort,
    HostPid,
    HostIpc,
    HostPath,
    Nfs,
    OtherVolume,
    UnsafeSysctl,
}

impl Privilege {
    /// Whether the field can be removed, because OpenShift then fills in the namespace's value.
    pub fn is_fixed_id(self) -> bool {
        matches!(self, FixedUser | FixedFsGroup | EmptySeLinux)
    }

    /// A phrase from the error with which most SCCs refuse this privilege.
    pub fn error(self) -> &'static str {
        match self {
            FixedUser | AssignedUser | Root => "must be in the ranges",
            FixedFsGroup | SupplementalGroup | AssignedGroup => "is not an allowed group",
            HostUsers => "Host Users must be set to false",
            PossibleRoot => "must be true",
            EmptySeLinux | EngineSeLinux | SeLinux => "seLinuxOptions",
            DefaultSeccomp => "seccomp may not be set",
            OtherSeccomp => "is not an allowed seccomp profile",
            Escalation => "Allowing privilege escalation for containers is not allowed",
            BindService | SetId | Capability => "capability may not be added",
            Privileged => "Privileged containers are not allowed",
            HostNetwork => "Host network is not allowed to be used",
            HostPort => "Host ports are not allowed to be used",
            HostPid => "Host PID is not allowed to be used",
            HostIpc => "Host IPC is not allowed to be used",
            HostPath | Nfs | OtherVolume => "volumes are not allowed to be used",
            UnsafeSysctl => "unsafe sysctl",
        }
    }
}

/// The built-in security context constraints, the narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scc {
    RestrictedV2,
    RestrictedV3,
    NonRootV2,
    Restricted,
    NonRoot,
    NestedContainer,
    AnyUid,
    HostNetworkV2,
    HostNetwork,
    HostMountAnyUid,
    HostMountAnyUidV2,
    HostAccess,
    Privileged,
}

const NAMES: [(Scc, &str); 13] = [
    (Scc::RestrictedV2, "restricted-v2"),
    (Scc::RestrictedV3, "restricted-v3"),
    (Scc::NonRootV2, "nonroot-v2"),
    (Scc::Restricted, "restricted"),
    (Scc::NonRoot, "nonroot"),
    (Scc::NestedContainer, "nested-container"),
    (Scc::AnyUid, "anyuid"),
    (Scc::HostNetworkV2, "hostnetwork-v2"),
    (Scc::HostNetwork, "hostnetwork"),
    (Scc::HostMountAnyUid, "hostmount-anyuid"),
    (Scc::HostMountAnyUidV2, "hostmount-anyuid-v2"),
    (Scc::HostAccess, "hostaccess"),
    (Scc::Privileged, "privileged"),
];

impl Scc {
    /// A custom SCC may allow anything, so an unknown name counts as `privileged`.
    pub fn named(name: &str) -> Self {
        let known = NAMES.into_iter().find(|(_, own)| *own == name);
        known.map_or(Self::Privileged, |(scc, _)| scc)
    }

    /// The SCCs that the cluster has, the narrowest first.
    pub fn all_in(cluster: &TargetCluster) -> impl Iterator<Item = Self> {
        NAMES
            .into_iter()
            .map(|(scc, _)| scc)
            .filter(|scc| scc.is_in(cluster))
    }

    pub fn is_in(self, cluster: &TargetCluster) -> bool {
        // OpenShift 4.17 is Kubernetes 1.30, and 4.20 is 1.33.
        match self {
            Self::HostMountAnyUidV2 => !cluster.is_before(30),
            Self::RestrictedV3 | Self::NestedContainer => !cluster.is_before(33),
            _ => true,
        }
    }

    /// Whether every ServiceAccount may use this SCC without a grant.
    pub fn is_default(self) -> bool {
        matches!(self, Self::RestrictedV2 | Self::RestrictedV3)
    }

    /// The user and group IDs of an SCC that requires a user namespace. They take the place of the
    /// namespace's range, and of what [`Self::allows`] says of IDs.
    pub fn user_namespace_ids(self) -> Option<RangeInclusive<u64>> {
        match self {
            Self::RestrictedV3 => Some(1000..=65534),
            Self::NestedContainer => Some(0..=65534),
            _ => None,
        }
    }

    pub fn allows(self, privilege: Privilege) -> bool {
        let is_non_root = matches!(self, Self::NonRootV2 | Self::NonRoot);
        let is_host_mount = matches!(self, Self::HostMountAnyUid | Self::HostMountAnyUidV2);
        let is_any_uid = is_host_mount || self == Self::AnyUid;
        let is_host_network = matches!(self, Self::HostNetworkV2 | Self::HostNetwork);
        let is_nested = self == Self::NestedContainer;
        let allowed = match privilege {
            FixedUser | FixedFsGroup => is_non_root || is_any_uid,
            SupplementalGroup => !is_host_network,
            AssignedUser | AssignedGroup | HostUsers => self.user_namespace_ids().is_none(),
            Root => is_any_uid,
            PossibleRoot => !is_non_root,
            EmptySeLinux | SeLinux => self == Self::HostMountAnyUidV2,
            EngineSeLinux => is_nested || self == Self::HostMountAnyUidV2,
            DefaultSeccomp => is_nested || self.is_hardened(),
            OtherSeccomp | SetId => is_nested,
            BindService => self.is_hardened(),
            Escalation => !self.is_hardened(),
            HostNetwork | HostPort => is_host_network || self == Self::HostAccess,
            HostPid | HostIpc => self == Self::HostAccess,
            HostPath => is_host_mount || self == Self::HostAccess,
            Nfs => is_host_mount,
            Capability | Privileged | OtherVolume | UnsafeSysctl => false,
        };
        allowed || self == Self::Privileged
    }

    /// A phrase from the error with which this SCC refuses `privilege`.
    pub fn error(self, privilege: Privilege) -> &'static str {
        match (self, privilege) {
            (Self::NonRootV2 | Self::NonRoot, Root) => "running with the root UID is forbidden",
            (_, OtherSeccomp) if !self.is_hardened() => DefaultSeccomp.error(),
            _ => privilege.error(),
        }
    }

    /// Whether the SCC drops all capabilities and sets a seccomp profile, as Pod Security's level
    /// `restricted` asks. hostmount-anyuid-v2 does not, in spite of its name.
    fn is_hardened(self) -> bool {
        self.is_default() || matches!(self, Self::NonRootV2 | Self::HostNetworkV2)
    }
}

impl fmt::Display for Scc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = NAMES.into_iter().find(|(scc, _)| scc == self);
        f.write_str(own.map_or("", |(_, name)| name))
    }
}
