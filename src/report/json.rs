//! The versioned JSON report. Within a version, fields are added but never changed or removed.

use serde::Serialize;

use super::summary::Summary;
use crate::finding::{Confidence, Finding, Status};

#[derive(Serialize)]
struct JsonReport<'a> {
    version: u32,
    findings: Vec<JsonFinding<'a>>,
    summary: Summary,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    rule: &'a str,
    code: &'a str,
    severity: String,
    confidence: Option<Confidence>,
    status: Status,
    message: &'a str,
    object: Option<JsonObject<'a>>,
    field: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonObject<'a> {
    api_version: String,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
}

/// The whole report.
pub fn render(findings: &[Finding]) -> String {
    let report = JsonReport {
        version: 1,
        findings: findings.iter().map(entry).collect(),
        summary: Summary::of(findings),
    };
    serde_json::to_string_pretty(&report).expect("a report has only strings and numbers") + "\n"
}

/// Whether `bytes` start as a report does. A full disk may have cut off the rest.
pub fn is_report(bytes: &[u8]) -> bool {
    bytes.starts_with(b"{\n  \"version\": 1,\n  \"findings\": [")
}

fn entry(finding: &Finding) -> JsonFinding<'_> {
    let location = finding.location.as_ref();
    let excerpt = location.and_then(|it| it.excerpt.as_ref());
    JsonFinding {
        rule: finding.rule(),
        code: finding.explanation.code.name,
        severity: finding.severity().to_string(),
        confidence: finding.explanation.confidence,
        status: finding.status,
        message: finding.message(),
        object: location
            .and_then(|it| it.object.as_ref())
            .map(|it| JsonObject {
                api_version: it.gvk.api_version(),
                kind: &it.gvk.kind,
                namespace: it.namespace.as_deref(),
                name: &it.name,
            }),
        field: location.map(|it| &*it.field).filter(|it| !it.is_empty()),
        file: location.and_then(|it| it.file.as_deref()),
        line: excerpt.map(|it| it.line),
        column: excerpt.map(|it| it.column),
    }
}
