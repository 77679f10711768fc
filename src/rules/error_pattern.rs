//! How a rule recognises, in a log, the errors that it is about.
//!
//! `krm-mend diagnose` and `krm-mend explain` start from an error message and must find the rule.
//! So each rule lists [`ErrorPattern`]s: a phrase to search for, such as `no matches for kind`, and
//! a function that reads the log entry around the phrase and returns the cause and the remedy.

use itertools::Itertools;
use kube_core::{GroupVersion, GroupVersionKind};

use super::forbidden::ForbiddenError;
use crate::finding::Code;
use crate::k8s::Builtin;
use crate::log::LogEntry;

/// No real kind, group or name is longer.
pub const MAX_NAME: usize = 253;

/// A phrase to search logs for, and how to read an entry that contains the phrase.
#[derive(Debug)]
pub struct ErrorPattern {
    /// Words that are always in the error, and seldom in anything else. `"*"` is any name in quotes.
    pub phrase: &'static str,
    /// Returns `None` if the rest of the entry shows that the error is not this rule's.
    pub(crate) read: fn(&LogEntry) -> Option<LogMatch>,
}

/// What was read from one log entry. Repeats of an error are equal, and so are reported once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LogMatch {
    Known(KnownError),
    OwnerRef(OwnerRefError),
    Forbidden(ForbiddenError),
}

/// Settings to apply over the user's own, as names and values: `("platform", "openshift")`.
pub type SettingOverrides = Vec<(&'static str, String)>;

/// An error whose cause is clear from the log entry alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KnownError {
    /// Whole sentences, which `diagnose` prints after `Cause:`.
    pub cause: String,
    /// Whole sentences, which `diagnose` prints after `Fix:` and before any command.
    pub advice: String,
    /// The codes of the findings that report the same problem in manifests.
    pub codes: &'static [Code],
    /// The removed API version and the kind, if the cluster refused those.
    pub removed_api: Option<GroupVersionKind>,
    /// The refused pod's name, which contains the name of its workload; or the workload's own.
    pub pod: Option<String>,
    /// The image that could not be pulled.
    pub image: Option<String>,
    /// Whether the entry shows that the pod or the image failed, and not why. Another entry may.
    pub lacks_reason: bool,
    /// The last key of the refused field, such as `selector`.
    pub field: Option<String>,
    /// Whether any `kubernetesVersion` will do, and the one in `settings` is only an example.
    pub is_on_every_version: bool,
    pub remedy: Remedy,
    /// The settings that `krm-mend fix` needs in order to make the repair.
    pub settings: SettingOverrides,
    /// One more setting to try on the manifests, if `settings` repair nothing.
    pub fallback: Option<(&'static str, &'static str)>,
}

/// Whether `krm-mend fix` helps against a [`KnownError`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Remedy {
    #[default]
    Repair,
    /// The log entry does not show whether the repair applies. Only the manifests can.
    MaybeRepair,
    /// No repair helps, and the user must follow the advice.
    ByHand,
}

/// A "cannot set blockOwnerDeletion" error. The server names only the child object, so these are
/// the hints from which `finalizers-rbac` works out the owner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct OwnerRefError {
    /// The resource of the refused object, as `resource[.group]`.
    pub child: Option<String>,
    /// The name of the refused object. That of a Service or a ServiceMonitor may reveal the owner.
    pub child_name: Option<String>,
    /// The owner as `resource[.group]`, which the error of an old OpenShift has.
    pub owner: Option<String>,
    /// The user whom such an error names.
    pub user: Option<String>,
    /// Whether Kubernetes' own StatefulSet controller was refused, and not the operator.
    pub is_from_stateful_set: bool,
    /// The kind that was being reconciled, and its group if the log has one.
    pub reconciled: Option<(String, Option<String>)>,
    /// Words in lower case that may be the owner's kind.
    pub hints: Vec<String>,
    /// The words of each controller's name, some of which may be the owner's kind.
    pub controller_names: Vec<Vec<String>>,
}

impl KnownError {
    /// An error that `krm-mend fix` repairs with no further setting.
    pub fn new(cause: impl Into<String>, codes: &'static [Code]) -> Self {
        Self {
            cause: cause.into(),
            codes,
            ..Self::default()
        }
    }

    pub fn needs_setting(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.settings.push((name, value.into()));
        self
    }

    pub fn fallback_setting(mut self, name: &'static str, value: &'static str) -> Self {
        self.fallback = Some((name, value));
        self
    }

    /// Adds advice that holds whether or not `krm-mend fix` can repair the manifests, such as "With
    /// kubectl, use `kubectl apply --server-side`. With Argo CD, let krm-mend annotate the CRD."
    pub fn advice(mut self, advice: impl Into<String>) -> Self {
        self.advice = advice.into();
        self
    }

    /// Marks the error as one that `krm-mend fix` cannot repair.
    pub fn by_hand(mut self, advice: impl Into<String>) -> Self {
        self.remedy = Remedy::ByHand;
        self.advice(advice)
    }
}

impl From<KnownError> for Option<LogMatch> {
    fn from(error: KnownError) -> Self {
        Some(LogMatch::Known(error))
    }
}

/// Reads the type from `no matches for kind "Role" in version "rbac.authorization.k8s.io/v1beta1"`.
pub fn unmatched_kind(entry: &LogEntry) -> Option<GroupVersionKind> {
    // The server says the same of an owner reference's kind, which `finalizers-rbac` explains.
    if entry.has("cannot find RESTMapping") {
        return None;
    }
    let mut words = LogEntry::words(entry.after()).take(8);
    let kind = words.find(|it| it.starts_with(char::is_uppercase))?;
    let version = words.find(|it| it.contains('/'))?;
    Some(version.parse::<GroupVersion>().ok()?.with_kind(kind))
}

/// Reads the type from Argo CD's `could not find version "v1beta1" of policy/PodDisruptionBudget`.
/// If the group no longer has the kind at all, the error has no version, so the last one is used.
pub fn unfound_kind(entry: &LogEntry) -> Option<GroupVersionKind> {
    let mut words = LogEntry::words(entry.after()).take(12);
    let (at, group_and_kind) = words.find_position(|it| it.contains('/'))?;
    let (group, kind) = group_and_kind.split_once('/')?;
    let builtin = Builtin::of_kind(kind).find(|it| it.group == group)?;
    let mut before = LogEntry::words(entry.after()).take(at);
    let named = before.find_map(|it| builtin.version(it));
    let version = named.or(builtin.versions.last().copied())?.version;
    Some(GroupVersionKind::gvk(group, version, kind))
}

/// Reads the name from `pods "NAME" is forbidden`. A name yet to be generated ends in a dash.
pub fn refused_pod_name<'e>(entry: &'e LogEntry) -> Option<&'e str> {
    match LogEntry::words(entry.before()).rev().next_array()? {
        ["forbidden", "is", name, "pods"] => Some(name),
        _ => None,
    }
}

/// Reads the resource and the name from the `configmaps "x" is forbidden` that comes before the
/// phrase. The name is empty if the request has none.
pub fn forbidden_object<'e>(entry: &'e LogEntry) -> Option<(&'e str, &'e str)> {
    let (start, _) = entry.before().rsplit_once("forbidden")?;
    let start = start.trim_end().strip_suffix("is")?.trim_end();
    let (start, name) = match start.strip_suffix('"') {
        Some(rest) => rest.rsplit_once('"')?,
        None => (start, ""),
    };
    let (resource, name) = (
        LogEntry::words(start).next_back()?,
        name.trim_end_matches('\\'),
    );
    (resource.len().max(name.len()) <= MAX_NAME).then_some((resource, name))
}

/// Removes the spaces and the escapes that a logger may add when it folds or quotes an error.
pub fn without_spaces(text: &str) -> String {
    text.replace(|it: char| it.is_whitespace() || it == '\\', "")
}

/// Removes the characters that a logger may add when it folds or quotes an error.
pub fn without_quotes_and_spaces(text: &str) -> String {
    text.replace(|it: char| it.is_whitespace() || "\"'\\".contains(it), "")
}
