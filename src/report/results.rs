//! The `results` of a ResourceList.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::printable;
use crate::{Error, Finding};

/// The gravest come first, as kpt prints only four.
pub fn of_findings(findings: &[Finding]) -> Vec<Value> {
    let mut findings: Vec<_> = findings.iter().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings.into_iter().map(of_finding).collect()
}

fn of_finding(finding: &Finding) -> Value {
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

/// The `new` results that say more than the `incoming` ones do, so that a second run adds nothing.
pub fn unsaid(
    new: Vec<Value>,
    incoming: impl Iterator<Item = Value>,
) -> impl Iterator<Item = Value> {
    let topic =
        |result: &Value| ["tags", "resourceRef", "field", "file"].map(|key| result[key].clone());
    let mut said: HashMap<_, Vec<_>> = HashMap::new();
    for result in incoming {
        said.entry(topic(&result)).or_default().push(result);
    }
    new.into_iter().filter(move |result| {
        // The caveat of a repair comes back as a finding of its own once the repair is made.
        let repeats = |old: &Value| message(old).contains(message(result));
        let mut earlier = said.get(&topic(result)).into_iter().flatten();
        !earlier.any(|old| old["severity"] == result["severity"] && repeats(old))
    })
}

/// A result's message without the rule before it.
fn message(result: &Value) -> &str {
    let message = result["message"].as_str().unwrap_or_default();
    message.split_once(": ").map_or(message, |(_, rest)| rest)
}
