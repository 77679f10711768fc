//! Reads the `helm`, `kustomize` or `directory` block that a parameter holds as YAML.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::Error;
use crate::yaml::{Stream, Text};

/// The one field whose content is the user's own, and where null has a meaning.
const VALUES: &str = "valuesObject";

pub fn parse<T: DeserializeOwned>(name: &str, yaml: &str) -> Result<T, Error> {
    let refuse = |problem: String| Error::at(format!("parameter {name}"), problem);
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
        refusal(name, &error.path().to_string(), problem)
    })
}

pub fn refusal(name: &str, field: &str, problem: impl Into<String>) -> Error {
    Error::at(format!("parameter {name}: {field}"), problem)
}

/// The API server drops them from an Application before Argo CD sees it.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for (_, value) in fields.iter_mut().filter(|(name, _)| *name != VALUES) {
                drop_nulls(value);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
