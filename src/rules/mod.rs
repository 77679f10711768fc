//! The rules. Each is a function from a bundle and settings to [`Defect`]s, whose repairs are data.

mod ca_bundle;
mod crd_size;
mod delete_webhook;
mod finalizers_rbac;
mod preserve_unknown_fields;
mod removed_api;
mod webhook_wiring;

use std::collections::HashMap;

use crate::bundle::{Bundle, Object, Origin};
use crate::finding::Severity;
use crate::settings::{KubernetesVersion, Settings};
use crate::yaml::{Edit, Path};

/// Every rule, in the order in which they run. `crd-size` is last, to measure what the others left.
pub const RULES: &[Rule] = &[
    finalizers_rbac::RULE,
    preserve_unknown_fields::RULE,
    ca_bundle::RULE,
    delete_webhook::RULE,
    webhook_wiring::RULE,
    removed_api::RULE,
    crd_size::RULE,
];

/// One rule.
#[derive(Debug)]
pub struct Rule {
    /// Its name in findings and settings.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Its page of the manual, in Markdown.
    pub page: &'static str,
    pub(crate) check: for<'a> fn(&Context<'_, 'a>) -> Vec<Defect<'a>>,
}

/// All that a rule may look at.
pub struct Context<'c, 'a> {
    pub bundle: &'c Bundle<'a>,
    pub settings: &'a Settings,
    /// Whether the user has exempted an object from this rule's repairs.
    pub is_exempt: &'c (dyn Fn(&Object) -> bool + Sync),
    /// What the rules before this one are going to change.
    pub repairs: HashMap<&'a Origin, Vec<&'c Repair>>,
}

impl Context<'_, '_> {
    /// Whether a target is declared, and is older than Kubernetes 1.`minor`.
    fn targets_before(&self, minor: u16) -> bool {
        (self.settings.kubernetes_version).is_some_and(|it| it < KubernetesVersion::v1(minor))
    }

    /// Whether a target is declared, and is Kubernetes 1.`minor` or later.
    fn targets_since(&self, minor: u16) -> bool {
        self.settings.kubernetes_version.is_some() && !self.targets_before(minor)
    }
}

/// Something that a rule has found, before the engine decides what to do about it.
#[derive(Debug)]
pub struct Defect<'a> {
    /// `None` if it is about the settings.
    pub object: Option<&'a Object<'a>>,
    pub field: Path,
    /// How bad it is if it stays. An error is certain to fail; a warning may.
    pub severity: Severity,
    /// What is wrong and which failure follows, as sentences.
    pub problem: String,
    pub repair: Option<Repair>,
}

/// Edits to the defect's object that are made together or not at all.
#[derive(Debug)]
pub struct Repair {
    /// What the edits do, in the imperative.
    pub action: String,
    pub edits: Vec<Edit>,
    /// What the user must know afterwards. It makes the finding a warning even when repaired.
    pub caveat: Option<String>,
}

impl<'a> Defect<'a> {
    pub fn new(
        severity: Severity,
        object: impl Into<Option<&'a Object<'a>>>,
        field: Path,
        problem: impl Into<String>,
    ) -> Self {
        Self {
            object: object.into(),
            field,
            severity,
            problem: problem.into(),
            repair: None,
        }
    }

    fn repair(self, action: impl Into<String>, edits: impl Into<Vec<Edit>>) -> Self {
        let repair = Some(Repair {
            action: action.into(),
            edits: edits.into(),
            caveat: None,
        });
        Self { repair, ..self }
    }

    fn caveat(mut self, caveat: Option<impl Into<String>>) -> Self {
        if let Some(repair) = &mut self.repair {
            repair.caveat = caveat.map(Into::into);
        }
        self
    }
}

/// The first few of `items`, and a count of the rest, so that a finding stays one readable line.
fn listing<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 12;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MOST).map(|it| it.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
