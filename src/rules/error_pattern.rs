//! The errors that a rule is about, and what can be read from one in a log.

use kube_core::{GroupVersion, GroupVersionKind};

use crate::finding::Code;
use crate::k8s::Builtin;
use crate::log::LogEntry;

/// One error message.
#[derive(Debug)]
pub struct ErrorPattern {
    /// Words that are always in it, and seldom in anything else.
    pub phrase: &'static str,
    /// `None` if what surrounds the phrase shows another cause.
    pub(crate) read: fn(&LogEntry) -> Option<LogMatch>,
}

/// What an error says. Repeats of it give equal clues.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LogMatch {
    Known(KnownError),
    OwnerRef(OwnerRefError),
}

/// An error that findings of some codes account for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KnownError {
    /// What went wrong, as sentences.
    pub cause: String,
    pub codes: &'static [Code],
    /// The kind of object that it is about, if the error says.
    pub kind: Option<&'static str>,
    /// The name of the pod that it is about, which holds that of its workload.
    pub(crate) pod: Option<String>,
    /// Whether the error leaves open if the cure applies, so that only manifests can tell.
    pub(crate) is_tentative: bool,
    pub remedy: Remedy,
    /// A setting to try on the manifests if the cure is not enough.
    pub fallback: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remedy {
    /// A run repairs it, once it has these settings: each a name and a value that would do.
    Run(Vec<(&'static str, String)>),
    /// No repair helps, and these sentences say what does.
    ByHand(String),
}

/// A refused owner reference. The error names the child, so the owner is a matter of hints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct OwnerRefError {
    /// As `resource[.group]`.
    pub child: Option<String>,
    /// The child's name, where it may tell the owner.
    pub child_name: Option<String>,
    /// Whether Kubernetes' own StatefulSet controller was refused, and not the operator.
    pub is_from_stateful_set: bool,
    /// The kind that was being reconciled, and its group if that is given.
    pub reconciled: Option<(String, Option<String>)>,
    /// Words in lower case that may be the owner's kind.
    pub hints: Vec<String>,
}

impl KnownError {
    pub fn new(cause: impl Into<String>, codes: &'static [Code]) -> Self {
        Self {
            cause: cause.into(),
            codes,
            kind: None,
            pod: None,
            is_tentative: false,
            remedy: Remedy::Run(Vec::new()),
            fallback: None,
        }
    }

    /// The repair takes this setting too.
    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        if let Remedy::Run(settings) = &mut self.remedy {
            settings.push((name, value.into()));
        }
        self
    }

    pub fn or_with(self, name: &'static str, value: &'static str) -> Self {
        let fallback = Some((name, value));
        Self { fallback, ..self }
    }

    pub(crate) fn about_pod(self, name: Option<&str>) -> Self {
        let pod = name.map(str::to_owned);
        Self { pod, ..self }
    }

    pub(crate) fn tentative(self) -> Self {
        Self {
            is_tentative: true,
            ..self
        }
    }

    pub fn by_hand(self, advice: impl Into<String>) -> Self {
        let remedy = Remedy::ByHand(advice.into());
        Self { remedy, ..self }
    }
}

impl From<KnownError> for Option<LogMatch> {
    fn from(error: KnownError) -> Self {
        Some(LogMatch::Known(error))
    }
}

/// The type in `no matches for kind "Role" in version "rbac.authorization.k8s.io/v1beta1"`.
pub fn unmatched_kind(entry: &LogEntry) -> Option<GroupVersionKind> {
    let mut words = LogEntry::words(entry.after()).take(8);
    let kind = words.find(|it| it.starts_with(char::is_uppercase))?;
    let version = words.find(|it| it.contains('/'))?;
    Some(version.parse::<GroupVersion>().ok()?.with_kind(kind))
}

/// The type in Argo CD's `could not find version "v1beta1" of policy/PodDisruptionBudget`. Where
/// the group has lost the kind altogether, the error gives no version, and its last will do.
pub fn unfound_kind(entry: &LogEntry) -> Option<GroupVersionKind> {
    let words = LogEntry::words(entry.after()).take(12);
    let (at, (group, kind)) = words
        .enumerate()
        .find_map(|(at, it)| Some((at, it.split_once('/')?)))?;
    let builtin = Builtin::of_kind(kind).find(|it| it.group == group)?;
    let mut before = LogEntry::words(entry.after()).take(at);
    let named = before.find_map(|it| builtin.version(it));
    let version = named.or(builtin.versions.last().copied())?.version;
    Some(GroupVersionKind::gvk(group, version, kind))
}
