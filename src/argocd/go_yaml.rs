//! Writes YAML that the decoder of Argo CD, kubectl, Helm and kustomize reads as we do.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::error::Error;
use crate::yaml::{Node, Path, Stream, Text, escape_controls};

/// An escape of JSON. The group has those that YAML 1.1 lacks: a surrogate pair, and `\/`.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
    Regex::new(&format!(r"({pair}|\\/)|\\.")).expect("the pattern is valid")
});

/// Visits each document of a file. `file` is what messages call it.
pub fn for_each_document(
    file: &str,
    bytes: &[u8],
    visit: impl FnMut(Node) -> Result<()>,
) -> Result<()> {
    let invalid = Error::in_input(Some(file));
    let text = Text::decode(bytes).map_err(&invalid)?;
    let stream = Stream::parse(text.as_str()).map_err(&invalid)?;
    stream.roots().try_for_each(visit)
}

/// Appends a stream in the one form that Argo CD cuts correctly: a `---` line before every document,
/// also between JSON objects, and neither `%YAML` nor a byte order mark.
pub fn append(stream: &Stream, joined: &mut String) {
    let text = stream.text();
    // The first file gets a marker too: Argo CD reads output that starts with a brace as JSON.
    if !text.starts_with("---") {
        joined.push_str("---\n");
    }
    let mut done = 0;
    for root in stream.roots() {
        let (start, content) = root.locate(&Path::default());
        let gap = text[done..start].replace('\u{feff}', "");
        if done > 0 && !gap.lines().any(|line| line.starts_with("---")) {
            joined.push_str("\n---\n");
        }
        let is_marker = |line: &&str| line.starts_with("%YAML") || line.starts_with("...");
        joined.extend(gap.split_inclusive('\n').filter(|line| !is_marker(line)));
        if serde_json::from_str::<IgnoredAny>(content).is_ok() {
            joined.push_str(&with_yaml_escapes(content));
        } else {
            joined.push_str(content);
        }
        done = start + content.len();
    }
    joined.push_str(&text[done..].replace('\u{feff}', ""));
    if !joined.ends_with('\n') {
        joined.push('\n');
    }
}

pub fn json_as_yaml(value: &Value) -> String {
    format!("---\n{}\n", with_yaml_escapes(&value.to_string()))
}

/// The same JSON, in spellings that YAML 1.1 has.
fn with_yaml_escapes(json: &str) -> String {
    let unescaped = ESCAPE.replace_all(json, |found: &Captures| {
        let foreign = found.get(1).map(|it| format!("\"{}\"", it.as_str()));
        let character = foreign.and_then(|it| serde_json::from_str(&it).ok());
        character.unwrap_or_else(|| found[0].to_owned())
    });
    escape_controls(&unescaped)
}
