//! The counts that close a report.

use std::fmt;

use serde::Serialize;

use crate::finding::{Finding, Severity, Status};
use crate::text::count;

/// Findings counted by severity, and again by whether they have a repair.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Summary {
    errors: usize,
    warnings: usize,
    infos: usize,
    repaired: usize,
    repairable: usize,
}

impl Summary {
    /// Counts findings.
    pub fn of(findings: &[Finding]) -> Self {
        let severity = |wanted| findings.iter().filter(|it| it.severity() == wanted).count();
        let status = |wanted| findings.iter().filter(|it| it.status == wanted).count();
        Self {
            errors: severity(Severity::Error),
            warnings: severity(Severity::Warning),
            infos: severity(Severity::Info),
            repaired: status(Status::Repaired),
            repairable: status(Status::Repairable),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, {}",
            count(self.errors, "error"),
            count(self.warnings, "warning")
        )?;
        match (self.repaired, self.repairable) {
            (0, 0) => f.write_str(", nothing to repair"),
            (0, open) => write!(f, ", {} for `krm-mend fix` to make", count(open, "repair")),
            (made, _) => write!(f, ", {} made", count(made, "repair")),
        }
    }
}
