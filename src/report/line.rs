//! One line a finding, for standard error.

use std::fmt;

use super::{described, printable};
use crate::Finding;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(subject) = &self.subject
            && let Some((file, at)) = subject.file.as_ref().zip(subject.excerpt.as_ref())
        {
            write!(f, "{}:{}:{}: ", printable(file), at.line, at.column)?;
        }
        write!(
            f,
            "{}[{}] {}",
            self.severity,
            self.rule,
            printable(&described(self))
        )
    }
}
