//! What krm-mend has to report, as data. The `report` module prints it in each format.

mod explanation;
mod location;

use std::fmt;
use std::sync::OnceLock;

pub(crate) use explanation::{Action, Code, Confidence, Explanation, Verb, codes};
pub(crate) use location::{Excerpt, Location, ObjectRef};

use crate::text::sentences;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// A note, or a repair that needs no attention.
    Info,
    /// Something may fail, or a repair has a consequence.
    Warning,
    /// The cluster is certain to refuse an object, or a setting cannot be honoured.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    /// The output has the repair.
    Repaired,
    /// `krm-mend fix` would make the repair, and this command did not.
    Repairable,
    /// There is no repair, or something blocks it.
    Reported,
}

/// One change, or one problem that was left alone, with its reason.
///
/// It displays as one line: file and line, severity, rule, object, field and message.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The severity to report if the repair is not applied.
    pub(crate) unrepaired_severity: Severity,
    pub(crate) status: Status,
    pub(crate) explanation: Explanation,
    /// `None` if the finding is about the settings.
    pub(crate) location: Option<Location>,
    /// Filled in on first use.
    message: OnceLock<String>,
}

impl Finding {
    pub(crate) fn new(
        severity: Severity,
        status: Status,
        explanation: Explanation,
        location: Option<Location>,
    ) -> Self {
        Self {
            unrepaired_severity: severity,
            status,
            explanation,
            location,
            message: OnceLock::new(),
        }
    }

    /// The name of the rule; or `settings` or `input`, for a finding about those.
    pub fn rule(&self) -> &str {
        self.explanation.code.rule
    }

    /// How much the finding matters, given whether it was repaired.
    pub fn severity(&self) -> Severity {
        match (self.status, &self.explanation.caveat) {
            (Status::Repaired, None) => Severity::Info,
            (Status::Repaired, Some(_)) => Severity::Warning,
            _ => self.unrepaired_severity,
        }
    }

    /// Whether the output differs from the input because of this finding.
    pub fn is_repaired(&self) -> bool {
        self.status == Status::Repaired
    }

    /// What is wrong, what fails because of it, and what was done or is to be done.
    pub fn message(&self) -> &str {
        self.message.get_or_init(|| self.compose(true))
    }

    /// The message without the steps of a repair that has many, such as the migration of a CRD.
    pub(crate) fn short_message(&self) -> String {
        self.compose(false)
    }

    /// Whether the finding is an error that krm-mend cannot repair.
    pub(crate) fn is_blocking(&self) -> bool {
        self.status == Status::Reported && self.severity() == Severity::Error
    }

    /// What fails while the problem remains.
    pub(crate) fn consequence(&self) -> Option<&str> {
        self.explanation
            .consequence
            .as_deref()
            .filter(|_| !self.is_repaired())
    }

    /// What was done or is to be done, and what to know about that. It may be empty.
    pub(crate) fn remedy(&self, with_steps: bool) -> String {
        let Explanation {
            action,
            blocked_by,
            caveat,
            ..
        } = &self.explanation;
        let Some(action) = action else {
            return String::new();
        };
        let (done, to_do) = (action.past(), action.imperative());
        let main = match blocked_by {
            Some(reason) if action.verb == Verb::Migrate => {
                return format!("Not migrated: {reason}");
            }
            Some(reason) => return format!("To fix: {to_do}. Not repaired: {reason}"),
            None if self.is_repaired() => format!("{done}."),
            None => format!("To fix: {to_do}."),
        };
        let steps = action.steps().filter(|_| with_steps);
        sentences([Some(&*main), steps.as_deref(), caveat.as_deref()])
    }

    fn compose(&self, with_steps: bool) -> String {
        let Explanation {
            problem,
            detail,
            help,
            ..
        } = &self.explanation;
        let marker = self.explanation.generator_advice();
        sentences([
            Some(&**problem),
            detail.as_deref(),
            self.consequence(),
            Some(&self.remedy(with_steps)),
            marker.as_deref(),
            help.as_deref(),
        ])
    }
}
