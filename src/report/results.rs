//! The `results` of a ResourceList.

use serde_json::{Value, json};

use super::printable;
use crate::{Error, Finding};

pub fn of_finding(finding: &Finding) -> Value {
    // kpt prints the message but not the tags, so the rule is in both.
    let mut result = json!({
        "message": format!("{}: {}", finding.rule, printable(&finding.message)),
        "severity": finding.severity.to_string(),
    });
    if let Some(subject) = &finding.subject {
        result["resourceRef"] = json!({ "apiVersion": subject.api_version, "kind": subject.kind, "name": subject.name });
        if let Some(namespace) = &subject.namespace {
            result["resourceRef"]["namespace"] = json!(namespace);
        }
        result["field"] = json!({ "path": subject.field });
        if let Some(file) = &subject.file {
            result["file"] = json!({ "path": file, "index": subject.index.unwrap_or_default() });
        }
    }
    result["tags"] = json!({ "rule": finding.rule });
    result
}

pub fn of_error(error: &Error) -> Vec<Value> {
    let result = |line| json!({ "message": line, "severity": "error" });
    error.to_string().lines().map(result).collect()
}
