//! What `krm-mend diagnose` concludes about one error in a log: the cause, and the fix.

use std::fmt;

use kube_core::GroupVersionKind;
use serde::Serialize;

use super::error_pattern::SettingOverrides;
use super::forbidden::NewRule;
use crate::finding::Finding;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Diagnosis {
    pub rule: &'static str,
    pub verdict: Verdict,
    pub cause: String,
    /// The affected objects, each as its name, its API version and its `file:line`.
    pub objects: Vec<[String; 3]>,
    /// What to do, as whole sentences. Each entry is printed on a line of its own.
    pub advice: Vec<String>,
    /// The settings to add to a suggested `krm-mend fix` command. `None` suggests no command.
    pub command: Option<SettingOverrides>,
    /// RBAC rules for the user to add. They are printed after the advice.
    pub rbac_rules: Vec<NewRule>,
    /// Lines to print last.
    pub hints: Vec<String>,
    /// Entries for the `owners` setting. They are only candidates if the verdict is undecided.
    pub owners: Vec<String>,
    /// The removed API version and the kind, if the cluster refused those.
    pub removed_api: Option<GroupVersionKind>,
}

/// When several diagnoses are printed as one, the greatest verdict is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The log has too little detail, or the manifests do not have the problem.
    #[default]
    Undecided,
    /// `krm-mend fix` makes the repair with the user's own settings.
    #[serde(rename = "repaired")]
    Fixable,
    NeedsSetting,
    #[serde(rename = "out-of-reach")]
    FixByHand,
}

impl Diagnosis {
    /// Concludes that `krm-mend fix` makes the repair, once `settings` are added to the user's.
    pub fn fixable_with(mut self, settings: SettingOverrides) -> Self {
        self.verdict = if settings.is_empty() {
            Verdict::Fixable
        } else {
            Verdict::NeedsSetting
        };
        self.command = Some(settings);
        self
    }

    /// Concludes with advice in place of a command.
    pub fn advise(mut self, verdict: Verdict, advice: impl Into<String>) -> Self {
        self.verdict = verdict;
        self.advice.push(advice.into());
        self
    }

    /// Concludes that something blocks the repair, and quotes the finding that explains why.
    pub fn blocked_by(self, finding: &Finding) -> Self {
        let advice = format!("`krm-mend fix` cannot make this repair: {finding}");
        self.advise(Verdict::FixByHand, advice)
    }
}

/// The words of the text output. JSON has the names that `serde` gives above.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undecided => "undecided",
            Self::Fixable => "fixable",
            Self::NeedsSetting => "needs-setting",
            Self::FixByHand => "fix by hand",
        })
    }
}
