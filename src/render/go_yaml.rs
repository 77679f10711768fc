//! Reads and writes the YAML that the plugin exchanges with Argo CD, Helm and kustomize.
//!
//! Those programs share a Go decoder that accepts less than our parser does. It splits a stream
//! only at `---` lines, and as YAML 1.1 it rejects JSON escapes such as `\/`. The plugin rewrites
//! its output so that the Go decoder reads the same values as we did.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::error::Error;
use crate::yaml::{Node, Path, Stream, Text, escape_controls};

/// Matches any JSON escape, and captures the two that YAML 1.1 lacks: a surrogate pair and `\/`.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
    Regex::new(&format!(r"({pair}|\\/)|\\.")).expect("the pattern is valid")
});

/// Calls `visit` with each document of a config file. `file` is the file's name for errors.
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

/// Appends `stream` to `joined` in the only form that Argo CD splits correctly: with a `---` line
/// before every document, even between JSON objects, and with no `%YAML` or byte order mark.
pub fn append(stream: &Stream, joined: &mut String) {
    let text = stream.text();
    // Even the first file needs `---`: Argo CD reads output that starts with `{` as JSON.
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

/// Rewrites JSON text to use only the escapes and characters that YAML 1.1 allows.
fn with_yaml_escapes(json: &str) -> String {
    let unescaped = ESCAPE.replace_all(json, |found: &Captures| {
        let json_only = found.get(1).map(|it| format!("\"{}\"", it.as_str()));
        let character = json_only.and_then(|it| serde_json::from_str(&it).ok());
        character.unwrap_or_else(|| found[0].to_owned())
    });
    escape_controls(&unescaped)
}
