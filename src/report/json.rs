//! The JSON report, version 1. Within a version, fields are added but never changed or removed.

use serde_json::{Value, json};

use crate::finding::{Finding, Severity, Status};

/// How much of the input was looked at.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    /// The files with manifests, and the templates of the local charts that were rendered.
    pub checked: usize,
    /// The files and folders that were left out, for any reason.
    pub skipped: usize,
}

impl Coverage {
    /// A stream counts as one file.
    pub const STREAM: Self = Self {
        checked: 1,
        skipped: 0,
    };
}

pub fn render(findings: &[Finding], coverage: Coverage) -> String {
    let with_severity = |wanted| findings.iter().filter(|it| it.severity() == wanted).count();
    let with_status = |wanted| findings.iter().filter(|it| it.status == wanted).count();
    let report = json!({
        "version": 1,
        "findings": findings.iter().map(entry).collect::<Value>(),
        "summary": {
            "errors": with_severity(Severity::Error),
            "warnings": with_severity(Severity::Warning),
            "infos": with_severity(Severity::Info),
            "repaired": with_status(Status::Repaired),
            "repairable": with_status(Status::Repairable),
            "checked": coverage.checked,
            "skipped": coverage.skipped,
        },
    });
    format!("{report:#}\n")
}

/// Whether `bytes` start as a report does. A full disk may have cut off the rest.
pub fn is_report(bytes: &[u8]) -> bool {
    bytes.starts_with(b"{\n  \"version\": 1,\n  \"findings\": [")
}

fn entry(finding: &Finding) -> Value {
    let location = finding.location.as_ref();
    let excerpt = location.and_then(|it| it.excerpt.as_ref());
    let object = location.and_then(|it| it.object.as_ref()).map(|object| {
        json!({
            "apiVersion": object.gvk.api_version(),
            "kind": object.gvk.kind,
            "namespace": object.namespace,
            "name": object.name,
        })
    });
    json!({
        "rule": finding.rule(),
        "code": finding.explanation.code.name,
        "severity": finding.severity().to_string(),
        "confidence": finding.explanation.confidence,
        "status": finding.status,
        "message": finding.message(),
        "object": object,
        "field": location.map(|it| &it.field).filter(|it| !it.is_empty()),
        "file": location.and_then(|it| it.file.as_ref()),
        "line": excerpt.map(|it| it.line),
        "column": excerpt.map(|it| it.column),
        "roots": finding.roots,
    })
}
