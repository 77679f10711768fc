//! Ranks the resources that may be the owner, for a log that does not name one.
//!
//! An owner is usually what a controller reconciles: a resource that it watches and writes, and that
//! someone else creates. A resource that the controller creates itself is more likely a child.

use crate::k8s::GroupResource;

/// What a controller's rules allow for one resource, and what is known of that resource.
#[derive(Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(super) struct ResourceUse {
    pub is_custom: bool,
    pub has_crd: bool,
    /// Whether the resource is in an API such as Prometheus', whose objects are mostly children.
    pub is_platform: bool,
    pub is_never_owner: bool,
    pub is_read: bool,
    pub is_watched: bool,
    pub is_written: bool,
    pub writes_status: bool,
}

/// The likeliest sorts last. The flags order the resources of one class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Likelihood(Class, [bool; 3]);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// The resource of the refused object. A kind seldom owns its own kind.
    Child,
    OtherBuiltin,
    OtherCustom,
    OwnWorkload,
    /// The controller watches the resource, and may not create it.
    WatchedBuiltin,
    /// An agent on a node has no object to reconcile, so its DaemonSet owns what it reports.
    OwnDaemonSet,
    /// As `WatchedBuiltin`, and the controller writes the resource or its status.
    WrittenBuiltin,
    /// The controller watches or writes the resource, whose CRD is elsewhere.
    ForeignCustom,
    OwnCustom,
    CustomWithStatus,
    /// Something in the log entry suggests the resource.
    InLog,
}

impl Likelihood {
    pub const CHILD: Self = Self(Class::Child, [false; 3]);
    pub const IN_LOG: Self = Self(Class::InLog, [false; 3]);

    pub fn of_own_workload(workload: GroupResource) -> Self {
        match workload.resource {
            "daemonsets" => Self(Class::OwnDaemonSet, [false; 3]),
            _ => Self(Class::OwnWorkload, [false; 3]),
        }
    }
}

impl ResourceUse {
    /// `None` if the resource cannot be the owner.
    pub fn likelihood(self, resource: GroupResource, is_created: bool) -> Option<Likelihood> {
        let class = match self {
            Self {
                is_never_owner: true,
                ..
            } => return None,
            Self {
                is_custom: false, ..
            } => self.builtin_class(resource, is_created)?,
            Self {
                writes_status: true,
                ..
            } => Class::CustomWithStatus,
            Self { has_crd: true, .. } => Class::OwnCustom,
            _ if !self.is_platform && (self.is_watched || self.is_written) => Class::ForeignCustom,
            _ => Class::OtherCustom,
        };
        Some(Likelihood(
            class,
            [self.has_crd, self.is_watched, !is_created],
        ))
    }

    fn builtin_class(self, resource: GroupResource, is_created: bool) -> Option<Class> {
        // An owner reference needs the owner's UID, so the controller must be able to read it.
        let is_readable = self.is_read || self.is_watched || self.writes_status;
        let is_bookkeeping = matches!(resource.resource, "events" | "leases");
        if !is_readable || is_bookkeeping || resource.builtin()?.group == "extensions" {
            return None;
        }
        let is_written = self.writes_status || (self.is_written && self.is_watched);
        Some(match (is_created, is_written, self.is_watched) {
            (false, true, _) => Class::WrittenBuiltin,
            (false, false, true) => Class::WatchedBuiltin,
            _ => Class::OtherBuiltin,
        })
    }
}
