//! The versioned JSON report. Within a version, fields are added but never changed or removed.

use serde::Serialize;

use super::Summary;
use crate::finding::{Finding, Status};

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    findings: Vec<Entry<'a>>,
    summary: Summary,
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'a str,
    severity: String,
    status: &'a str,
    message: &'a str,
    object: Option<Object<'a>>,
    field: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Object<'a> {
    api_version: &'a str,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
}

/// The whole report.
pub fn render(findings: &[Finding]) -> String {
    let report = Report {
        version: 1,
        findings: findings.iter().map(entry).collect(),
        summary: Summary::of(findings),
    };
    serde_json::to_string_pretty(&report).expect("a report has only strings and numbers") + "\n"
}

fn entry(finding: &Finding) -> Entry<'_> {
    let subject = finding.subject.as_ref();
    let excerpt = subject.and_then(|it| it.excerpt.as_ref());
    Entry {
        rule: finding.rule,
        severity: finding.severity.to_string(),
        status: match finding.status {
            Status::Repaired => "repaired",
            Status::Repairable => "repairable",
            Status::Reported => "reported",
        },
        message: &finding.message,
        object: subject.map(|it| Object {
            api_version: &it.api_version,
            kind: &it.kind,
            namespace: it.namespace.as_deref(),
            name: &it.name,
        }),
        field: subject.map(|it| &*it.field),
        file: subject.and_then(|it| it.file.as_deref()),
        line: excerpt.map(|it| it.line),
        column: excerpt.map(|it| it.column),
    }
}
