//! What krm-mend has to report, as data. The `report` module prints it in each format.

mod explanation;
mod location;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub(crate) use explanation::{Action, Code, Confidence, Explanation, Verb, codes};
pub(crate) use location::{Excerpt, Location, ObjectRef};

use crate::text::{join_truncated, sentences};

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
    pub(crate) explanation: Arc<Explanation>,
    /// `None` if the finding is about the settings.
    pub(crate) location: Option<Location>,
    /// The roots whose builds have the problem. Empty if it was found in the files alone.
    pub(crate) roots: Vec<String>,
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
            explanation: explanation.into(),
            location,
            roots: Vec::new(),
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
        self.message
            .get_or_init(|| self.message_at(Verbosity::Verbose))
    }

    /// Whether the finding is an error that krm-mend cannot repair.
    pub(crate) fn is_blocking(&self) -> bool {
        self.status == Status::Reported && self.severity() == Severity::Error
    }

    /// Whether this command made the repair, or `krm-mend fix` would.
    pub(crate) fn has_repair(&self) -> bool {
        self.status != Status::Reported
    }

    /// The file, line and column, as far as they are known.
    pub(crate) fn position(&self) -> Option<String> {
        let location = self.location.as_ref()?;
        let (file, at) = location.file.as_ref().zip(location.excerpt.as_ref())?;
        Some(format!("{file}:{}:{}", at.line, at.column))
    }

    /// `text` after the object and field that the finding is about.
    pub(crate) fn with_subject(&self, text: &str) -> String {
        match &self.location {
            // A position already names the file.
            Some(it) if it.object.is_some() || it.excerpt.is_none() => format!("{it}: {text}"),
            _ => text.to_owned(),
        }
    }

    /// What fails while the problem remains.
    pub(crate) fn consequence(&self) -> Option<&str> {
        self.explanation
            .consequence
            .as_deref()
            .filter(|_| !self.is_repaired())
    }

    /// What was done or is to be done, and what to know about that.
    pub(crate) fn remedy(&self, verbosity: Verbosity) -> Option<String> {
        let Explanation {
            action,
            blocked_by,
            caveat,
            ..
        } = &*self.explanation;
        let action = action.as_ref()?;
        let main = match blocked_by {
            Some(reason) if action.verb == Verb::Migrate => {
                return Some(format!("Not migrated: {reason}"));
            }
            Some(reason) => {
                return Some(format!(
                    "To fix: {}. Not repaired: {reason}",
                    action.imperative()
                ));
            }
            None if self.is_repaired() => action.past() + ".",
            None => format!("To fix: {}.", action.imperative()),
        };
        let steps = (verbosity == Verbosity::Verbose)
            .then(|| action.steps())
            .flatten();
        Some(sentences([
            Some(&*main),
            steps.as_deref(),
            caveat.as_deref(),
        ]))
    }

    pub(crate) fn message_at(&self, verbosity: Verbosity) -> String {
        sentences([
            Some(&*self.explanation.problem),
            self.explanation.detail.as_deref(),
            self.consequence(),
            self.remedy(verbosity).as_deref(),
            self.explanation.generator_advice().as_deref(),
            self.explanation.help.as_deref(),
            self.affected_builds().as_deref(),
        ])
    }

    pub(crate) fn affected_builds(&self) -> Option<String> {
        let roots = join_truncated(self.roots.iter().map(|it| format!("`{it}`")));
        let builds = if self.roots.len() == 1 {
            "build"
        } else {
            "builds"
        };
        (!roots.is_empty()).then(|| format!("Affects the {builds} of {roots}."))
    }
}

/// How much the text formats print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verbosity {
    /// Only errors.
    Quiet,
    Normal,
    /// Also each repair that would be summed up, and the steps of a repair that has several.
    Verbose,
}

impl Verbosity {
    pub fn shows(self, finding: &Finding) -> bool {
        self != Self::Quiet || finding.severity() == Severity::Error
    }
}
