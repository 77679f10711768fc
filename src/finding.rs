//! What a run has to say.

use std::fmt;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// The output has the repair.
    Repaired,
    /// There is a repair, and this run does not make it.
    Repairable,
    /// There is no repair, or it is withheld.
    Reported,
}

/// One change, or one thing that was left alone, with its reason.
///
/// It displays as the line that the command prints: place, severity, rule, object, field, message.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) rule: &'static str,
    pub(crate) severity: Severity,
    pub(crate) status: Status,
    pub(crate) message: String,
    /// `None` if it is about the settings.
    pub(crate) subject: Option<Subject>,
}

impl Finding {
    /// The name of the rule, or `settings` for a remark on the settings themselves.
    pub fn rule(&self) -> &str {
        self.rule
    }

    /// How much it matters, given whether it was repaired.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong, the failure that follows from it, and the repair.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether the output differs from the input on its account.
    pub fn is_repaired(&self) -> bool {
        self.status == Status::Repaired
    }
}

/// The object and field that a finding is about, and where they are written.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub field: String,
    pub file: Option<String>,
    /// The object's place among those of its file, if a host says.
    pub index: Option<usize>,
    /// `None` in a ResourceList, whose lines are not those of any file.
    pub excerpt: Option<Excerpt>,
}

/// A little of the input, from the field onwards. It never reaches into another object.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    pub line: usize,
    pub column: usize,
    pub text: String,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/", self.kind)?;
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}/")?;
        }
        write!(f, "{} {}", self.name, self.field)
    }
}
