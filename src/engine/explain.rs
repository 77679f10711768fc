//! Turns cases into findings: what was decided, in words, and where in the input.

use super::{Case, Intent};
use crate::finding::{Excerpt, Finding, Severity, Status, Subject};
use crate::yaml::{Cursor, Position, Stream};

/// The most characters of the input that a finding carries.
const EXCERPT: usize = 80;

pub(super) fn findings(sources: &[Stream], cases: &[Case], intent: Intent) -> Vec<Finding> {
    let mut located: Vec<_> = (cases.iter())
        .map(|case| {
            let place = (case.defect.object).map(|it| (it, it.node.locate(&case.defect.field)));
            (place, case)
        })
        .collect();
    located.sort_by_key(|(place, _)| {
        place.map(|(object, (offset, _))| (object.origin.source, offset))
    });

    let mut cursors: Vec<_> = sources.iter().map(|it| Cursor::new(it.text())).collect();
    let findings = located.into_iter().map(|(place, case)| {
        let (status, severity, message) = verdict(case, intent);
        let subject = place.map(|(object, (offset, text))| {
            let Position { line, column } = cursors[object.origin.source].position(offset);
            let text = text
                .chars()
                .take_while(|it| !matches!(it, '\n' | '\r'))
                .take(EXCERPT)
                .collect();
            Subject {
                api_version: object.api_version.to_owned(),
                kind: object.kind_name.to_owned(),
                namespace: object.namespace.map(str::to_owned),
                name: object.name.to_owned(),
                field: case.defect.field.to_string(),
                file: object.file.map(str::to_owned),
                index: object.index_in_file(),
                excerpt: Some(Excerpt { line, column, text }),
            }
        });
        Finding {
            rule: case.rule,
            severity,
            status,
            message,
            subject,
        }
    });
    findings.collect()
}

fn verdict(case: &Case, intent: Intent) -> (Status, Severity, String) {
    let (problem, severity) = (&case.defect.problem, case.defect.severity);
    let Some(repair) = &case.defect.repair else {
        let most = case
            .withheld
            .as_ref()
            .map_or(Severity::Error, |_| Severity::Warning);
        return (Status::Reported, severity.min(most), problem.clone());
    };
    let action = &repair.action;
    let caveat = repair
        .caveat
        .as_ref()
        .map(|it| format!(" {it}"))
        .unwrap_or_default();
    match (&case.withheld, intent) {
        (Some(reason), _) => (
            Status::Reported,
            Severity::Warning,
            format!("{problem} To repair: {action}. Not done, because {reason}."),
        ),
        (None, Intent::Check) => (
            Status::Repairable,
            severity,
            format!("{problem} To repair: {action}.{caveat}"),
        ),
        (None, Intent::Repair) => (
            Status::Repaired,
            repair
                .caveat
                .as_ref()
                .map_or(Severity::Info, |_| Severity::Warning),
            format!("{problem} Repaired: {action}.{caveat}"),
        ),
    }
}
