//! Findings as the `results` of a ResourceList, which kpt prints and kustomize drops.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::Hash;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::error::Error;
use crate::finding::{Finding, Status};
use crate::text::printable;

/// kpt may print only four results. So the first of each code come before the rest, the most severe first.
pub fn of_findings(findings: &[Finding]) -> Vec<Value> {
    let mut findings: Vec<_> = findings.iter().collect();
    findings.sort_by_key(|finding| (Reverse(finding.severity()), !finding.is_blocking()));
    let mut codes = HashSet::new();
    let is_first = |it: &&Finding| codes.insert(it.explanation.code);
    let (firsts, repeats): (Vec<_>, Vec<_>) = findings.into_iter().partition(is_first);
    firsts.into_iter().chain(repeats).map(of_finding).collect()
}

fn of_finding(finding: &Finding) -> Value {
    // kpt prints the message but not the tags, so the rule is in both.
    let mut result = json!({
        "message": format!("{}: {}", finding.rule(), printable(finding.message())),
        "severity": finding.severity().to_string(),
    });
    if let Some(location) = &finding.location {
        if let Some(object) = &location.object {
            let (api_version, kind) = (object.gvk.api_version(), &object.gvk.kind);
            result["resourceRef"] =
                json!({ "apiVersion": api_version, "kind": kind, "name": object.name });
            if let Some(namespace) = &object.namespace {
                result["resourceRef"]["namespace"] = json!(namespace);
            }
        }
        if !location.field.is_empty() {
            result["field"] = json!({ "path": location.field });
        }
        if let Some(file) = &location.file {
            result["file"] = json!({ "path": file, "index": location.index.unwrap_or_default() });
        }
    }
    result["tags"] = json!({
        "rule": finding.rule(),
        "code": finding.explanation.code.name,
        "status": finding.status,
    });
    result
}

pub fn of_error(error: &Error) -> Vec<Value> {
    let result = |line| json!({ "message": line, "severity": "error" });
    error.to_string().lines().map(result).collect()
}

/// Leaves out the results that the ResourceList already has, so that calling the function twice
/// adds nothing.
pub fn new_results(
    results: Vec<Value>,
    incoming: impl Iterator<Item = Value>,
) -> impl Iterator<Item = Value> {
    let earlier = incoming.into_group_map_by(subject);
    results.into_iter().filter(move |result| {
        let mut earlier = earlier.get(&subject(result)).into_iter().flatten();
        !earlier.any(|old| is_repeat(result, old) || follows_from_repair(result, old))
    })
}

/// The rule, file, object and field name of a result. It leaves out the `apiVersion` and the
/// field's parents, which a migration changes.
fn subject(result: &Value) -> impl Eq + Hash + use<> {
    let object = ["kind", "namespace", "name"].map(|key| result["resourceRef"][key].clone());
    let path = result["field"]["path"].as_str().unwrap_or_default();
    let field = path.rsplit('.').next().map(str::to_owned);
    let rule = result["tags"]["rule"].clone();
    (rule, result["file"].clone(), object, field)
}

fn is_repeat(new: &Value, old: &Value) -> bool {
    new["severity"] == old["severity"] && new["message"] == old["message"]
}

/// A second call sees the repaired field, and may repeat what the repair's own result said: for
/// example, that the placeholder which was written is not a real CA.
fn follows_from_repair(new: &Value, old: &Value) -> bool {
    let has_status = |result: &Value, status: Status| result["tags"]["status"] == json!(status);
    has_status(old, Status::Repaired)
        && has_status(new, Status::Reported)
        && (new["severity"] == "info" || new["severity"] == old["severity"])
}
