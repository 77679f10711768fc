//! What a rule has found, before the engine decides what to do about it.

use kube_core::GroupVersionKind;

use crate::finding::{Confidence, Explanation, Severity};
use crate::k8s::{GroupResource, Object, Precondition};
use crate::yaml::{Edit, Path};

const PAST_LIMIT: &str = "past-limit";

#[derive(Debug)]
pub struct Defect<'a> {
    /// `None` if it is about the settings.
    pub object: Option<&'a Object<'a>>,
    pub field: Path,
    /// How bad it is if it stays. An error is certain to fail; a warning may.
    pub severity: Severity,
    pub(crate) explanation: Explanation,
    /// The repair. Its edits are made together or not at all.
    pub edits: Vec<Edit>,
    /// Another field that calls for this one, so that a patch which has that gets this too.
    pub beside: Option<Path>,
    /// The type that the repair also gives the object, wherever that is said.
    pub new_type: Option<GroupVersionKind>,
    /// What no kustomization may upset, for the repair to be right.
    pub preconditions: Vec<Precondition>,
    /// What else is to be said, if the repair is made.
    pub follow_ups: Vec<Self>,
    /// Why there is no repair, as a clause. It is not reported here, but handed on to the judge.
    pub refusal: Option<String>,
}

impl<'a> Defect<'a> {
    /// A warning about the settings, until it is told otherwise.
    pub fn new(code: &'static str, problem: impl Into<String>) -> Self {
        Self {
            object: None,
            field: Path::default(),
            severity: Severity::Warning,
            explanation: Explanation {
                code,
                problem: problem.into(),
                ..Explanation::default()
            },
            edits: Vec::new(),
            beside: None,
            new_type: None,
            preconditions: Vec::new(),
            follow_ups: Vec::new(),
            refusal: None,
        }
    }

    /// Input that is too much to judge, as a clause with the remedy. It ends the run.
    pub fn past_limit(problem: String) -> Self {
        Self::new(PAST_LIMIT, problem)
    }

    pub fn is_past_limit(&self) -> bool {
        self.explanation.code == PAST_LIMIT
    }

    pub fn at(self, object: &'a Object<'a>, field: Path) -> Self {
        let object = Some(object);
        Self {
            object,
            field,
            ..self
        }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn beside(self, field: Path) -> Self {
        let beside = Some(field);
        Self { beside, ..self }
    }

    pub fn repair(mut self, action: impl Into<String>, edits: impl Into<Vec<Edit>>) -> Self {
        self.explanation.action = Some(action.into());
        self.edits = edits.into();
        self
    }

    pub fn sets_api_version(self, to: GroupVersionKind) -> Self {
        let new_type = Some(to);
        Self { new_type, ..self }
    }

    pub fn requires(mut self, preconditions: impl IntoIterator<Item = Precondition>) -> Self {
        self.preconditions.extend(preconditions);
        self
    }

    pub fn with_follow_ups(self, follow_ups: Vec<Self>) -> Self {
        Self { follow_ups, ..self }
    }

    pub fn refuse(self, reason: String) -> Self {
        let refusal = Some(reason);
        Self { refusal, ..self }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.explanation.detail = Some(detail.into());
        self
    }

    pub fn caveat(mut self, caveat: Option<impl Into<String>>) -> Self {
        self.explanation.caveat = caveat.map(Into::into);
        self
    }

    pub(crate) fn confidence(mut self, confidence: Confidence) -> Self {
        self.explanation.confidence = Some(confidence);
        self
    }

    pub fn about_owners<'r>(mut self, owners: impl IntoIterator<Item = GroupResource<'r>>) -> Self {
        self.explanation.owners = owners.into_iter().map(|it| it.to_string()).collect();
        self
    }

    pub fn generated(mut self) -> Self {
        self.explanation.is_generated = true;
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.explanation.help = Some(help.into());
        self
    }
}
