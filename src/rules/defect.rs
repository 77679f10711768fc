//! What a rule has found, before the engine decides whether to repair it.
//!
//! ```text
//! Defect::new(code::TRUE_IN_V1, "The server refuses a v1 CRD with `preserveUnknownFields: true`.")
//!     .at(crd, field.clone())
//!     .severity(Severity::Error)
//!     .repair(Repair::new(Verb::Change, "the field to false", [Edit::set(field, false)]))
//! ```

use std::borrow::Cow;

use kube_core::GroupVersionKind;

use crate::blocker::Blocker;
use crate::finding::{Action, Code, Confidence, Explanation, Severity, Verb};
use crate::k8s::{GroupResource, Object};
use crate::kustomize::Precondition;
use crate::yaml::{Edit, Path};

/// Not a finding: a defect with this code ends the command with exit code 2.
pub const PAST_LIMIT: Code = Code {
    rule: "input",
    name: "past-limit",
};

#[derive(Debug)]
pub struct Defect<'a> {
    /// `None` if the defect is in the settings.
    pub object: Option<&'a Object<'a>>,
    pub field: Path,
    /// Another field that shows the problem better, with a label for it.
    pub evidence: Option<(Path, String)>,
    /// The severity if the defect is not repaired. An error is certain to fail, and a warning may.
    pub severity: Severity,
    pub explanation: Explanation,
    pub repair: Option<Box<Repair<'a>>>,
}

/// The edits that remove a defect. They are made together or not at all.
#[derive(Debug)]
pub struct Repair<'a> {
    pub action: Action,
    pub edits: Vec<Edit>,
    /// A new `apiVersion`, which the engine also writes in the object's patches and typed list.
    pub api_version: Option<GroupVersionKind>,
    /// Whether the repair removes the whole object. Only a check of `Stage::Remove` may ask for that.
    pub removes_object: bool,
    /// Another field that makes the repair necessary. If a kustomize patch sets that field, the
    /// edit of the defect's own field goes into the same patch.
    pub in_same_patch_as: Option<Path>,
    pub preconditions: Vec<Precondition>,
    /// Warnings to report only if the repair is made.
    pub follow_ups: Vec<Defect<'a>>,
    /// Why the repair is not made. A rule may know that, and otherwise the engine finds out.
    pub blocker: Option<Blocker>,
    /// Another rule's code, under which to report the defect if anything but `reportOnly` blocks
    /// the repair. That rule's `skip` and `reportOnly` then apply.
    pub code_if_blocked: Option<Code>,
}

impl Repair<'_> {
    /// `verb` and `what` make one sentence, such as "Remove" and "the placeholder".
    pub fn new(verb: Verb, what: impl Into<String>, edits: impl Into<Vec<Edit>>) -> Self {
        let (what, steps) = (what.into(), Vec::new());
        Self {
            action: Action { verb, what, steps },
            edits: edits.into(),
            api_version: None,
            removes_object: false,
            in_same_patch_as: None,
            preconditions: Vec::new(),
            follow_ups: Vec::new(),
            blocker: None,
            code_if_blocked: None,
        }
    }
}

/// [`Explanation`] describes each part of the message.
impl<'a> Defect<'a> {
    /// A warning with no object and no repair, until the other methods change that.
    pub fn new(code: Code, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self {
            object: None,
            field: Path::default(),
            evidence: None,
            severity: Severity::Warning,
            explanation: Explanation {
                code,
                problem,
                ..Explanation::default()
            },
            repair: None,
        }
    }

    pub fn at(mut self, object: &'a Object<'a>, field: Path) -> Self {
        (self.object, self.field) = (Some(object), field);
        self
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn repair(mut self, repair: Repair<'a>) -> Self {
        self.repair = Some(Box::new(repair));
        self
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.explanation.detail = Some(detail.into());
        self
    }

    pub fn consequence(mut self, consequence: impl Into<Cow<'static, str>>) -> Self {
        self.explanation.consequence = Some(consequence.into());
        self
    }

    pub fn caveat(mut self, caveat: Option<impl Into<String>>) -> Self {
        self.explanation.caveat = caveat.map(Into::into);
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.explanation.help = Some(help.into());
        self
    }

    pub fn confidence(mut self, confidence: Confidence) -> Self {
        self.explanation.confidence = Some(confidence);
        self
    }

    pub fn about_owners<'r>(mut self, owners: impl IntoIterator<Item = GroupResource<'r>>) -> Self {
        self.explanation.owners = owners.into_iter().map(|it| it.to_string()).collect();
        self
    }
}
