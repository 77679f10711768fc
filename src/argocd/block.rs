//! Parses the plugin parameters `helm`, `kustomize` and `directory`.
//!
//! Argo CD refuses an Application that has `spec.source.helm` beside `spec.source.plugin`. So the
//! user moves that block of options, as YAML text, into the parameter of the same name:
//!
//! ```yaml
//! parameters:
//!   - name: helm
//!     string: |
//!       releaseName: widget
//! ```

use anyhow::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::render::argocd_options::{FieldError, parse_block};
use crate::render::workspace::{Tool, Workspace};
use crate::system::io::error_at;
use crate::yaml::{Stream, Text};

/// Parses `yaml`, the text of the parameter `name`. An unknown field is an error.
pub fn parse<T: DeserializeOwned>(name: &str, yaml: &str) -> Result<T> {
    let refuse = |problem: String| error_at(&format!("parameter {name}"), &problem);
    let text = Text::decode(yaml.as_bytes()).map_err(|it| refuse(it.to_string()))?;
    let stream = Stream::parse(text.as_str()).map_err(|it| refuse(it.to_string()))?;
    let block = match stream.roots().collect::<Vec<_>>()[..] {
        [] => json!({}),
        [root] if root.get(name).exists() => {
            return Err(refuse(format!(
                "the text has a `{name}:` key of its own. Remove the line `{name}:`, and keep \
                 only the fields under that line."
            )));
        }
        [root] if root.is_mapping() => root.to_value(),
        _ => {
            return Err(refuse(format!(
                "expected one YAML mapping, with the fields of the Application's \
                 `spec.source.{name}`."
            )));
        }
    };
    parse_block(&block).map_err(|FieldError { field, mut problem }| {
        if problem.ends_with("expected a string") {
            problem.push_str(". Put the value in quotes if you mean text.");
        }
        field_error(name, &field, &problem)
    })
}

/// An error about one field of the parameter `name`.
pub fn field_error(name: &str, field: &str, problem: &str) -> Error {
    error_at(&format!("parameter {name}: {field}"), problem)
}

/// Fails unless the installed Helm or kustomize matches `wanted`, the block's `version` field. A
/// prefix is enough: v3.19.0 matches `v3`.
pub fn require_version(workspace: &Workspace, tool: Tool, wanted: &str) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let installed = workspace.version_of(
        tool,
        "To skip the version check, remove the field `version`.",
    )?;
    let prefix = |version: &str| format!("{}.", version.trim_start_matches('v'));
    let has = |version: &str| prefix(&installed).starts_with(&prefix(version));
    // From 3.5, Argo CD has only Helm 4, and renders with it an Application that still says `v3`.
    if has(wanted) || (matches!(tool, Tool::Helm) && wanted == "v3" && has("v4")) {
        return Ok(());
    }
    let problem = format!(
        "the Application asks for {wanted}, but the sidecar has {tool} {installed}. Remove \
         `version`, or build the sidecar with {tool} {wanted}."
    );
    Err(field_error(&tool.to_string(), "version", &problem))
}
