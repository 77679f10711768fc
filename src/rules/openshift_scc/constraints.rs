//! OpenShift's built-in security context constraints (SCCs), and the privileges that each allows.
//!
//! For example, a pod with `hostNetwork: true` asks for [`Privilege::HostNetwork`]. The default
//! SCC, restricted-v2, refuses that, and hostnetwork-v2 is the narrowest SCC that allows it.

use std::fmt;

use Privilege::{
    BindService, Capability, DefaultSeccomp, EmptySeLinux, Escalation, FixedFsGroup, FixedUser,
    HostIpc, HostNetwork, HostPath, HostPid, HostPort, Nfs, OtherSeccomp, OtherVolume,
    PossibleRoot, Privileged, Root, SeLinux, SupplementalGroup, UnsafeSysctl,
};

/// Something that a pod can ask for, and that at least one built-in SCC refuses. A user or group ID
/// counts only if it is outside the range that OpenShift gave the namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Privilege {
    FixedUser,
    FixedFsGroup,
    SupplementalGroup,
    /// `runAsUser: 0`.
    Root,
    /// `runAsNonRoot: false`.
    PossibleRoot,
    /// `seLinuxOptions: {}`, which keeps OpenShift from filling in the namespace's level.
    EmptySeLinux,
    SeLinux,
    /// `RuntimeDefault`. The SCCs from before OpenShift 4.11 allow no seccomp profile at all.
    DefaultSeccomp,
    OtherSeccomp,
    /// `allowPrivilegeEscalation: true`.
    Escalation,
    /// The capability `NET_BIND_SERVICE`.
    BindService,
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
            FixedUser | Root => "must be in the ranges",
            FixedFsGroup | SupplementalGroup => "is not an allowed group",
            PossibleRoot => "must be true",
            EmptySeLinux | SeLinux => "seLinuxOptions",
            DefaultSeccomp => "seccomp may not be set",
            OtherSeccomp => "is not an allowed seccomp profile",
            Escalation => "Allowing privilege escalation for containers is not allowed",
            BindService | Capability => "capability may not be added",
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
    NonRootV2,
    Restricted,
    NonRoot,
    AnyUid,
    HostNetworkV2,
    HostNetwork,
    HostMountAnyUid,
    HostAccess,
    Privileged,
}

const NAMES: [(Scc, &str); 10] = [
    (Scc::RestrictedV2, "restricted-v2"),
    (Scc::NonRootV2, "nonroot-v2"),
    (Scc::Restricted, "restricted"),
    (Scc::NonRoot, "nonroot"),
    (Scc::AnyUid, "anyuid"),
    (Scc::HostNetworkV2, "hostnetwork-v2"),
    (Scc::HostNetwork, "hostnetwork"),
    (Scc::HostMountAnyUid, "hostmount-anyuid"),
    (Scc::HostAccess, "hostaccess"),
    (Scc::Privileged, "privileged"),
];

impl Scc {
    /// A custom SCC may allow anything, so an unknown name counts as `privileged`.
    pub fn named(name: &str) -> Self {
        let known = NAMES.into_iter().find(|(_, own)| *own == name);
        known.map_or(Self::Privileged, |(scc, _)| scc)
    }

    pub fn allows(self, privilege: Privilege) -> bool {
        use Scc::{AnyUid, HostAccess, HostMountAnyUid, HostNetworkV2, NonRoot, NonRootV2};
        let is_non_root = matches!(self, NonRootV2 | NonRoot);
        let is_any_uid = matches!(self, AnyUid | HostMountAnyUid);
        let is_host_network = matches!(self, HostNetworkV2 | Self::HostNetwork);
        let allowed = match privilege {
            FixedUser | FixedFsGroup => is_non_root || is_any_uid,
            SupplementalGroup => !is_host_network,
            Root => is_any_uid,
            PossibleRoot => !is_non_root,
            DefaultSeccomp | BindService => self.is_v2(),
            Escalation => !self.is_v2(),
            HostNetwork | HostPort => is_host_network || self == HostAccess,
            HostPid | HostIpc => self == HostAccess,
            HostPath => matches!(self, HostMountAnyUid | HostAccess),
            Nfs => self == HostMountAnyUid,
            EmptySeLinux | SeLinux | OtherSeccomp | Capability | Privileged | OtherVolume
            | UnsafeSysctl => false,
        };
        allowed || self == Self::Privileged
    }

    /// A phrase from the error with which this SCC refuses `privilege`.
    pub fn error(self, privilege: Privilege) -> &'static str {
        match (self, privilege) {
            (Self::NonRootV2 | Self::NonRoot, Root) => "running with the root UID is forbidden",
            (_, OtherSeccomp) if !self.is_v2() => DefaultSeccomp.error(),
            _ => privilege.error(),
        }
    }

    /// The first SCC that allows all of `privileges`.
    pub fn narrowest(privileges: &[Privilege]) -> Self {
        let mut all = NAMES.into_iter().map(|(scc, _)| scc);
        all.find(|scc| privileges.iter().all(|it| scc.allows(*it)))
            .unwrap_or(Self::Privileged)
    }

    fn is_v2(self) -> bool {
        [Self::RestrictedV2, Self::NonRootV2, Self::HostNetworkV2].contains(&self)
    }
}

impl fmt::Display for Scc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = NAMES.into_iter().find(|(scc, _)| scc == self);
        f.write_str(own.map_or("", |(_, name)| name))
    }
}
