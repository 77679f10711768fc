//! What `diagnose` has to say of one error.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Diagnosis {
    pub rule: &'static str,
    pub verdict: Verdict,
    /// Entries for the `owners` setting; candidates if it is undecided.
    pub owners: Vec<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// A run with the given settings repairs it.
    Repaired,
    NeedsSetting,
    /// The log does not say enough.
    Undecided,
    /// No repair of ours helps.
    OutOfReach,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Repaired => "repaired",
            Self::NeedsSetting => "needs-setting",
            Self::Undecided => "undecided",
            Self::OutOfReach => "out-of-reach",
        })
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How to have a repair made, for the end of a message.
pub const RUN: &str =
    "Run `krm-mend fix` on the manifests, or pipe them through `krm-mend`, and apply the result.";

/// The same, with more flags.
pub fn run_with(flags: &str) -> String {
    format!("Add `{flags}` to `krm-mend fix` or to the filter, and apply the result.")
}
