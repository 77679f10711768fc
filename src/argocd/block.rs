//! Reads the `helm`, `kustomize` or `directory` block that a parameter holds as YAML.

use anyhow::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::workspace::{Tool, Workspace};
use crate::system::io::error_at;
use crate::yaml::{Stream, Text};

/// The one field whose content is the user's own, and where null has a meaning.
const VALUES_OBJECT: &str = "valuesObject";

pub fn parse<T: DeserializeOwned>(name: &str, yaml: &str) -> Result<T> {
    let refuse = |problem: String| error_at(&format!("parameter {name}"), &problem);
    let text = Text::decode(yaml.as_bytes()).map_err(|it| refuse(it.to_string()))?;
    let stream = Stream::parse(text.as_str()).map_err(|it| refuse(it.to_string()))?;
    let mut block = match stream.roots().collect::<Vec<_>>()[..] {
        [] => json!({}),
        [root] if root.get(name).exists() => {
            return Err(refuse(format!(
                "leave out the line `{name}:`, and give only the fields under it"
            )));
        }
        [root] if root.is_mapping() => root.to_value(),
        _ => {
            return Err(refuse(format!(
                "expected one YAML mapping, with the fields of the Application's `{name}` block"
            )));
        }
    };
    drop_nulls(&mut block);
    serde_path_to_error::deserialize(block).map_err(|error| {
        let mut problem = error.inner().to_string();
        if problem.ends_with("expected a string") {
            problem.push_str("; quote it if it is meant as text");
        }
        field_error(name, &error.path().to_string(), &problem)
    })
}

pub fn field_error(name: &str, field: &str, problem: &str) -> Error {
    error_at(&format!("parameter {name}: {field}"), problem)
}

/// A block's `version` is honoured if the sidecar's one program has it: 3.19.0 is a `v3`.
pub fn require_version(workspace: &Workspace, tool: Tool, wanted: &str) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let installed = workspace.version_of(tool, "remove the field `version`")?;
    let prefix = |version: &str| format!("{}.", version.trim_start_matches('v'));
    if prefix(&installed).starts_with(&prefix(wanted)) {
        return Ok(());
    }
    let problem = format!(
        "it asks for {wanted}, and the sidecar has only {installed}; remove the field, or \
         build the sidecar with that version"
    );
    Err(field_error(&tool.to_string(), "version", &problem))
}

/// The API server drops them from an Application before Argo CD sees it.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for (_, value) in fields.iter_mut().filter(|(name, _)| *name != VALUES_OBJECT) {
                drop_nulls(value);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
