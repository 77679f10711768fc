//! The parts of a finding's message. A rule writes them, and each report format arranges them.

use std::borrow::Cow;

use itertools::Itertools;
use serde::Serialize;

use crate::text::and_list;

/// A kind of problem, such as `missing-grant` of the rule `finalizers-rbac`. Users' programs match
/// on both names, so neither ever changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    /// The name of the rule that reports the problem.
    pub rule: &'static str,
    /// The name of the problem.
    pub name: &'static str,
}

/// Declares a rule's codes in a module `code`: a constant for each, and `ALL`.
macro_rules! codes {
    ($rule:literal: $($constant:ident = $name:literal),+ $(,)?) => {
        pub mod code {
            use $crate::finding::Code;
            $(pub const $constant: Code = Code { rule: $rule, name: $name };)+
            pub const ALL: &[Code] = &[$($constant),+];
        }
    };
}
pub(crate) use codes;

/// How sure a guess is. The surest sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Possible,
    Likely,
    Strong,
}

/// Every text here is one or more whole sentences. A message has them in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Explanation {
    pub code: Code,
    /// What is wrong. `check` prints it once for all the findings that share it.
    pub problem: String,
    /// What is true only of this object or field.
    pub detail: Option<String>,
    /// What fails while the problem remains. It is left out once the problem is repaired.
    pub consequence: Option<Cow<'static, str>>,
    /// What the repair does. `None` if there is no repair.
    pub action: Option<Action>,
    /// Why the repair is not made, and what to do about that.
    pub blocked_by: Option<String>,
    /// What the user must know once the repair is made. It keeps the finding a warning.
    pub caveat: Option<String>,
    /// If controller-gen writes the object, the Go comments that make it write the repair too.
    pub generator_markers: Vec<String>,
    /// What else the user can do.
    pub help: Option<String>,
    /// How to decline a repair that rests on a guess. Only the text of `check` has it.
    pub opt_out: Option<String>,
    /// Set if the finding rests on a guess.
    pub confidence: Option<Confidence>,
    /// The owners that a `finalizers-rbac` finding is about, each as `resource[.group]`.
    pub owners: Vec<String>,
}

impl Explanation {
    pub fn generator_advice(&self) -> Option<String> {
        let markers = self
            .generator_markers
            .iter()
            .map(|it| format!("`{it}`"))
            .join(" ");
        (!markers.is_empty()).then(|| {
            format!("controller-gen seems to write this role, so for a lasting fix add {markers} to the controller.")
        })
    }
}

/// What a repair does, in a form that can be told both before and after it is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub verb: Verb,
    /// The rest of the sentence: "the placeholder", after "Remove".
    pub what: String,
    /// The further edits that the repair needs, each like "renaming `JSONPath` to `jsonPath`".
    pub steps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    Add,
    Change,
    Encode,
    Migrate,
    Remove,
    Write,
}

impl Action {
    /// "remove the placeholder"
    pub fn imperative(&self) -> String {
        format!("{} {}", self.forms().0, self.what)
    }

    /// "Removed the placeholder"
    pub fn past(&self) -> String {
        format!("{} {}", self.forms().1, self.what)
    }

    pub(super) fn steps(&self) -> Option<String> {
        (!self.steps.is_empty()).then(|| format!("That includes {}.", and_list(&self.steps)))
    }

    fn forms(&self) -> (&'static str, &'static str) {
        match self.verb {
            Verb::Add => ("add", "Added"),
            Verb::Change => ("change", "Changed"),
            Verb::Encode => ("encode", "Encoded"),
            Verb::Migrate => ("migrate", "Migrated"),
            Verb::Remove => ("remove", "Removed"),
            Verb::Write => ("write", "Wrote"),
        }
    }
}
