//! The sentences of a finding, which every format shares.

use indexmap::IndexMap;

use crate::finding::{Explanation, Finding, Status};

impl Finding {
    /// What is wrong, the failure that follows from it, and the repair.
    pub fn message(&self) -> &str {
        self.message.get_or_init(|| {
            let detail = self.explanation.detail.clone();
            sentences([detail, Some(self.explanation.problem.clone()), remedy(self)])
        })
    }
}

/// The findings that have one reason and one severity, in the order of the first of each.
pub(super) fn by_reason<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for finding in findings {
        let Explanation { code, problem, .. } = &finding.explanation;
        groups
            .entry((finding.severity(), code, problem))
            .or_default()
            .push(finding);
    }
    groups.into_values().collect()
}

/// What was done, or is to be done.
pub(super) fn remedy(finding: &Finding) -> Option<String> {
    let explanation = &finding.explanation;
    let action = explanation
        .action
        .as_ref()
        .map(|action| match &finding.blocked_by {
            Some(reason) => format!("To repair: {action}. Not done, because {reason}."),
            None if finding.status == Status::Repaired => format!("Repaired: {action}."),
            None => format!("To repair: {action}."),
        });
    let caveat = explanation
        .caveat
        .clone()
        .filter(|_| finding.blocked_by.is_none());
    let is_in_file = finding
        .location
        .as_ref()
        .is_some_and(|it| it.file.is_some());
    let undone = (explanation.is_generated && is_in_file && finding.is_repaired())
        .then(|| "Until then, the file will be generated again without this repair.".to_owned());
    Some(sentences([
        action,
        caveat,
        explanation.help.clone(),
        undone,
    ]))
    .filter(|it| !it.is_empty())
}

pub(super) fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// A message after the object and field that it is about.
pub(super) fn described(finding: &Finding, message: &str) -> String {
    match &finding.location {
        Some(location) => format!("{location}: {message}"),
        None => message.to_owned(),
    }
}
