//! Valid built-in objects, changes that break them, and the verdict of `invalid-object` on many
//! objects at once. The offline tests and the live ones share these.

// Each test binary uses only a part of this module.
#![allow(dead_code)]

use std::fmt::Write;

use serde::Deserialize;
use serde_json::Value;

use crate::support;

pub fn valid() -> Vec<Value> {
    support::documents(include_str!("valid.yaml"))
}

/// A line of `cases.txt`.
pub struct Case {
    pub line: &'static str,
    pub minor: u8,
    /// The object before the change.
    pub valid: Value,
    pub object: Value,
    pub verdict: &'static str,
    /// Where the finding must be, as a report spells it.
    pub field: String,
}

pub fn cases() -> Vec<Case> {
    let objects = valid();
    let case = |line: &'static str| {
        let columns: Vec<_> = line.split(" | ").collect();
        let [minor, name, field, value, verdict] = columns[..] else {
            panic!("not five columns: {line}");
        };
        let valid = objects.iter().find(|it| it["metadata"]["name"] == name);
        let mut object = valid.expect(line).clone();
        let (verdict, reported) = verdict.split_once(" at ").unwrap_or((verdict, field));
        let [field, reported] = [field, reported].map(|it| pointer(&object, it));
        if value == "-" {
            remove(&mut object, &field).expect(line);
        } else {
            set(&mut object, &field, serde_yaml::from_str(value).unwrap());
        }
        Case {
            line,
            minor: minor.parse().unwrap(),
            valid: valid.unwrap().clone(),
            object,
            verdict,
            field: spelled(&reported),
        }
    };
    let lines = include_str!("cases.txt").lines();
    lines
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
        .map(case)
        .collect()
}

/// A field of `cases.txt` as a JSON pointer.
fn pointer(object: &Value, field: &str) -> String {
    let pod = match object["kind"].as_str().unwrap() {
        "Pod" => "/spec",
        "PodTemplate" => "/template/spec",
        _ => "/spec/template/spec",
    };
    match field.split_once('/') {
        Some(("pod", rest)) => format!("{pod}/{rest}"),
        Some(("main", rest)) => format!("{pod}/containers/0/{rest}"),
        _ => format!("/{field}"),
    }
}

/// A JSON pointer as a report spells the field: `spec.ports[0].name`.
pub fn spelled(pointer: &str) -> String {
    let mut field = String::new();
    for step in pointer.split('/').skip(1).map(unescaped) {
        if step.contains('.') || step.parse::<usize>().is_ok() {
            write!(field, "[{step}]").unwrap();
        } else {
            write!(field, ".{step}").unwrap();
        }
    }
    field.trim_start_matches('.').to_owned()
}

pub fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

pub fn unescaped(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// The JSON pointer of every value below `object`.
pub fn pointers(object: &Value) -> Vec<String> {
    let children: Vec<_> = match object {
        Value::Object(entries) => entries.iter().map(|(key, it)| (escaped(key), it)).collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, it)| (index.to_string(), it))
            .collect(),
        _ => Vec::new(),
    };
    let mut all = Vec::new();
    for (step, child) in children {
        all.push(format!("/{step}"));
        all.extend(pointers(child).iter().map(|rest| format!("/{step}{rest}")));
    }
    all
}

/// Replaces a value, or adds a key to a mapping that exists.
pub fn set(object: &mut Value, pointer: &str, value: Value) {
    let (parent, last) = pointer.rsplit_once('/').unwrap();
    match object.pointer_mut(parent).expect(pointer) {
        Value::Array(items) => items[last.parse::<usize>().unwrap()] = value,
        mapping => mapping[unescaped(last)] = value,
    }
}

pub fn remove(object: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, last) = pointer.rsplit_once('/')?;
    match object.pointer_mut(parent)? {
        Value::Array(items) => Some(items.remove(last.parse().ok()?)),
        mapping => mapping.as_object_mut()?.shift_remove(&unescaped(last)),
    }
}

/// A finding of `invalid-object`.
#[derive(Debug, Deserialize)]
pub struct Finding {
    rule: String,
    line: Option<usize>,
    status: String,
    severity: String,
    pub field: Option<String>,
    pub message: String,
}

impl Finding {
    /// `repaired`, or else the severity.
    pub fn verdict(&self) -> &str {
        match &*self.status {
            "repaired" | "repairable" => "repaired",
            _ => &self.severity,
        }
    }

    /// Whether the finding says that every client is refused.
    pub fn is_certain(&self) -> bool {
        matches!(self.verdict(), "error" | "repaired")
    }
}

/// The findings on each of these YAML documents, from one run for Kubernetes 1.`minor`.
pub fn judge_documents(minor: u8, documents: &[String]) -> Vec<Vec<Finding>> {
    #[derive(Deserialize)]
    struct Report {
        findings: Vec<Finding>,
    }

    let (mut stream, mut first_lines, mut line) = (String::new(), Vec::new(), 1);
    for document in documents {
        first_lines.push(line);
        writeln!(stream, "---\n{}", document.trim_end()).unwrap();
        line += 1 + document.trim_end().lines().count();
    }
    let target = format!("--kubernetes-version=1.{minor}");
    let run = support::krm_mend(&["check", "--format=json", &target], stream);
    let report: Report = serde_json::from_slice(&run.stdout).expect(&run.stderr);

    let mut findings: Vec<Vec<_>> = documents.iter().map(|_| Vec::new()).collect();
    for finding in report
        .findings
        .into_iter()
        .filter(|it| it.rule == "invalid-object")
    {
        let line = finding.line.expect(&finding.message);
        findings[first_lines.partition_point(|first| *first <= line) - 1].push(finding);
    }
    findings
}

pub fn judge<'a>(minor: u8, objects: impl IntoIterator<Item = &'a Value>) -> Vec<Vec<Finding>> {
    let documents: Vec<_> = objects.into_iter().map(Value::to_string).collect();
    judge_documents(minor, &documents)
}

/// Whether our `field` is the one that the server `named`, or is inside it.
///
/// The server leaves out steps: it writes `spec.template.labels` for a template's
/// `metadata.labels`, and no list index in an error about a type. It also changes letter case.
pub fn is_at(field: &str, named: &str) -> bool {
    let steps = |path: &str| {
        let steps = path.split(['.', '[', ']']).filter(|it| !it.is_empty());
        steps.map(str::to_lowercase).collect::<Vec<_>>()
    };
    let mut ours = steps(field).into_iter();
    steps(named).iter().all(|step| ours.any(|it| it == *step))
}
