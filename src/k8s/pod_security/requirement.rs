//! The four things that the level `restricted` requires a container to say.

use crate::k8s::pod::Container;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requirement {
    SeccompProfile,
    NoEscalation,
    NoCapabilities,
    NonRoot,
}

impl Requirement {
    /// The field below `securityContext`.
    pub fn field(self) -> &'static str {
        match self {
            Self::SeccompProfile => "seccompProfile",
            Self::NoEscalation => "allowPrivilegeEscalation",
            Self::NoCapabilities => "capabilities.drop",
            Self::NonRoot => "runAsNonRoot",
        }
    }

    /// Whether the container does not meet the requirement by itself. It may still inherit
    /// `seccompProfile` and `runAsNonRoot` from its pod.
    pub fn is_unmet_in(self, container: &Container) -> bool {
        let value = container.security_context().at(self.field()).node;
        match self {
            Self::SeccompProfile => value.is_unset(),
            Self::NoEscalation => value.as_bool() != Some(false),
            // Only `ALL` in capitals counts.
            Self::NoCapabilities => !value.items().any(|it| it.as_str() == Some("ALL")),
            Self::NonRoot => value.as_bool() != Some(true),
        }
    }
}
