//! What a run has to say, as data. The reporters put it into words.

use std::fmt;
use std::sync::OnceLock;

use kube_core::GroupVersionKind;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// A note, or a repair that needs no attention.
    Info,
    /// Something may fail, or a repair has a consequence.
    Warning,
    /// The target is certain to refuse an object, or a setting cannot be honoured.
    Error,
}

impl Severity {
    pub(crate) fn error_if(is_certain: bool) -> Self {
        if is_certain {
            Self::Error
        } else {
            Self::Warning
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// How sure a guess is. The surest sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Confidence {
    Possible,
    Likely,
    Strong,
}

impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Possible => "possible",
            Self::Likely => "likely",
            Self::Strong => "strong",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Status {
    /// The output has the repair.
    Repaired,
    /// There is a repair, and this run does not make it.
    Repairable,
    /// There is no repair, or it is withheld.
    Reported,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Repaired => "repaired",
            Self::Repairable => "repairable",
            Self::Reported => "reported",
        })
    }
}

/// What a rule says of a defect. All but the code and the action are whole sentences.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Explanation {
    /// The kind of problem. Programs match on it, so it never changes.
    pub code: &'static str,
    /// What is true of this place alone, so that the problem can be said once for many.
    pub detail: Option<String>,
    /// What is wrong, and which failure follows.
    pub problem: String,
    /// What the repair does, in the imperative. `None` if there is no repair.
    pub action: Option<String>,
    /// What the user must know once it is made. It keeps the finding a warning.
    pub caveat: Option<String>,
    /// What the user can do.
    pub help: Option<String>,
    pub confidence: Option<Confidence>,
    /// The owners that a `finalizers-rbac` finding is about, each as `resource[.group]`.
    pub owners: Vec<String>,
    /// Whether a generator wrote the object, and so would undo a repair to its file.
    pub is_generated: bool,
}

/// One change, or one thing that was left alone, with its reason.
///
/// It displays as the line that the command prints: place, severity, rule, object, field, message.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) rule: &'static str,
    /// How bad it is while it is not repaired.
    pub(crate) unrepaired_severity: Severity,
    pub(crate) status: Status,
    pub(crate) explanation: Explanation,
    /// Why it is neither repaired nor a failure: a clause to follow "because".
    pub(crate) blocked_by: Option<String>,
    /// `None` if it is about the settings.
    pub(crate) location: Option<Location>,
    /// Set when it is first asked for.
    pub(crate) message: OnceLock<String>,
}

impl Finding {
    /// The name of the rule, or `settings` or `input` for a remark on those.
    pub fn rule(&self) -> &str {
        self.rule
    }

    /// How much it matters, given whether it was repaired.
    pub fn severity(&self) -> Severity {
        let Explanation { action, caveat, .. } = &self.explanation;
        match (self.status, &self.blocked_by) {
            (Status::Repaired, _) if caveat.is_none() => Severity::Info,
            (Status::Repaired, _) => Severity::Warning,
            (_, Some(_)) if action.is_some() => Severity::Warning,
            (_, Some(_)) => self.unrepaired_severity.min(Severity::Warning),
            (_, None) => self.unrepaired_severity,
        }
    }

    /// Whether it is an error that no run repairs.
    pub(crate) fn is_blocking(&self) -> bool {
        self.status == Status::Reported && self.severity() == Severity::Error
    }

    /// Whether the output differs from the input on its account.
    pub fn is_repaired(&self) -> bool {
        self.status == Status::Repaired
    }
}

/// What a finding is about, and where that was written in the input.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    /// `None` for a manifest that is no object, such as a JSON patch.
    pub object: Option<ObjectRef>,
    pub field: String,
    pub file: Option<String>,
    /// The manifest's place among those of its file, if a host says.
    pub index: Option<usize>,
    /// `None` in a ResourceList, whose lines are not those of any file.
    pub excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug)]
pub(crate) struct ObjectRef {
    pub gvk: GroupVersionKind,
    pub namespace: Option<String>,
    pub name: String,
}

/// A little of the input, from the field onwards. It never reaches into another object.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    pub line: usize,
    pub column: usize,
    pub text: String,
}

impl Location {
    /// The file and the place in it, if both are known.
    pub fn in_file(&self) -> Option<(&str, &Excerpt)> {
        self.file.as_deref().zip(self.excerpt.as_ref())
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/", self.gvk.kind)?;
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}/")?;
        }
        f.write_str(&self.name)
    }
}

/// The object and the field.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.object, &*self.field) {
            (Some(object), "") => object.fmt(f),
            (Some(object), field) => write!(f, "{object} {field}"),
            (None, _) => f.write_str(self.file.as_deref().unwrap_or_default()),
        }
    }
}
