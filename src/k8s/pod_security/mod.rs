//! The Pod Security Standards, as Kubernetes' admission plugin enforces them.
//!
//! A namespace enforces a [`Policy`]: a [`Level`], as one version of Kubernetes defines it. The
//! server accepts a Deployment there whatever its template says, and then refuses each Pod that
//! fails a check. [`Policy::violations`] repeats those checks, and words each failure as the server
//! does.
//!
//! See <https://kubernetes.io/docs/concepts/security/pod-security-standards/>.

mod baseline;
mod pod;
mod requirement;
mod restricted;
mod violation;

use std::fmt;

use super::kinds::KubernetesVersion;
use super::pod::PodTemplate;
use pod::Pod;
pub use requirement::Requirement;
pub use violation::Violation;

/// The Namespace label that holds the level.
pub const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";

/// The strictest level sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    /// A label's value, in which the server takes only lower case.
    pub fn from_label(text: &str) -> Option<Self> {
        let mut all = [Self::Privileged, Self::Baseline, Self::Restricted].into_iter();
        all.find(|level| level.to_string() == text)
    }
}

/// What one namespace enforces.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub level: Level,
    /// The version that the namespace's `enforce-version` label names. `None` is `latest`.
    pub pinned: Option<KubernetesVersion>,
    /// The cluster's own version, if it is known.
    pub cluster: Option<KubernetesVersion>,
}

impl Policy {
    /// The checks that the template's pods fail, in the order in which the server lists them.
    pub fn violations<'a>(self, template: &PodTemplate<'a>) -> Vec<Violation<'a>> {
        let pod = Pod::new(template, self);
        match self.level {
            Level::Privileged => Vec::new(),
            Level::Baseline => baseline::violations(&pod),
            Level::Restricted => restricted::violations(&pod),
        }
    }

    /// The strictest level, at this policy's version, that admits the template's pods.
    pub fn strictest_level_for(self, template: &PodTemplate) -> Level {
        let admits = |&level: &Level| Self { level, ..self }.violations(template).is_empty();
        let strictest = [Level::Restricted, Level::Baseline]
            .into_iter()
            .find(admits);
        strictest.unwrap_or(Level::Privileged)
    }
}

/// As the server names a policy: `restricted:latest` or `baseline:v1.30`.
impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pinned {
            Some(version) => write!(f, "{}:v{version}", self.level),
            None => write!(f, "{}:latest", self.level),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        })
    }
}
