//! The SARIF 2.1.0 report, which GitHub's code scanning and many editors read.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::{Value, json};

use super::json::Coverage;
use crate::finding::{Finding, Severity};
use crate::rules::RULES;

const NOT_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The names that stand in for a rule in findings that belong to none, each with a summary and help.
const PSEUDO_RULES: [(&str, &str, &str); 2] = [
    (
        "settings",
        "A setting or an annotation has no effect.",
        "Correct or remove the setting. `krm-mend --help` lists the settings and their values.",
    ),
    (
        "input",
        "Something in the input was not checked.",
        "The message says what was left out, and how to have krm-mend check it. `--skip input` \
         turns these findings off.",
    ),
];

/// GitHub rejects a whole report if one result has no location. So a finding that is about no file
/// is put on the first line of `default_file`.
pub fn render(findings: &[Finding], coverage: Coverage, default_file: &str) -> String {
    let rules = RULES.iter().map(|it| (it.name, it.summary, it.page));
    let rules = rules.chain(PSEUDO_RULES).map(|(name, summary, page)| {
        let help = without_relative_links(page);
        json!({
            "id": name,
            "shortDescription": { "text": summary },
            "fullDescription": { "text": summary },
            "help": { "text": help, "markdown": help },
        })
    });
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            } },
            "properties": { "checked": coverage.checked, "skipped": coverage.skipped },
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(|it| result(it, default_file)).collect::<Value>(),
        }],
    });
    format!("{log:#}\n")
}

/// A link to another page of the manual leads nowhere on an alert's page, so only its text stays.
fn without_relative_links(page: &str) -> Cow<'_, str> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\[\]]+)\]\([^:)\s]+\)").expect("a valid pattern"));
    LINK.replace_all(page, "$1")
}

fn result(finding: &Finding, default_file: &str) -> Value {
    let level = match finding.severity() {
        Severity::Info => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    let location = finding.location.as_ref();
    let file = location
        .and_then(|it| it.file.as_deref())
        .unwrap_or(default_file);
    let excerpt = location.and_then(|it| it.excerpt.as_ref());
    let (line, column) = excerpt.map_or((1, 1), |at| (at.line, at.column));
    let end_column = column + excerpt.map_or(0, |at| at.text.chars().count());
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(file, NOT_IN_PATH));
    // In SARIF's plain text, `[text](target)` is a link and `{0}` is a placeholder.
    let text = finding
        .with_subject(finding.message())
        .replace("](", "\\](")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({
        "ruleId": finding.rule(),
        "level": level,
        "message": { "text": text },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri },
            "region": { "startLine": line, "startColumn": column, "endLine": line, "endColumn": end_column },
        } }],
    })
}
