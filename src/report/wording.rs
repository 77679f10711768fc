//! What the text formats share.

use indexmap::IndexMap;

use crate::finding::{Explanation, Finding};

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

/// A message after the object and field that it is about.
pub(super) fn described(finding: &Finding, message: &str) -> String {
    match &finding.location {
        Some(location) => format!("{location}: {message}"),
        None => message.to_owned(),
    }
}
