//! The JSON Schema of a `Mend` config, for editors.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::layer::API_VERSION;
use super::table::{SETTINGS, Setting, ValueType};

/// The schema, as `docs/mend.schema.json` holds it.
pub fn json_schema() -> Value {
    let entry = |setting: &Setting| (setting.name.to_owned(), property(setting));
    let properties: Map<_, _> = SETTINGS.iter().map(entry).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Mend",
        "description": "Settings for krm-mend",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "additionalProperties": false,
        "properties": {
            "apiVersion": { "const": API_VERSION },
            "kind": { "const": "Mend" },
            "metadata": { "type": "object" },
            "spec": {
                "type": ["object", "null"],
                "additionalProperties": false,
                "properties": properties,
            },
        },
    })
}

fn property(setting: &Setting) -> Value {
    let description = setting.help;
    match setting.value_type {
        ValueType::Text(_) => json!({ "description": description, "type": "string" }),
        ValueType::List(form) => json!({
            "description": format!("{description}. Each is {form}"),
            "type": ["array", "string"],
            "items": { "type": "string" },
        }),
        ValueType::Boolean => json!({
            "description": description,
            "type": ["boolean", "string"],
            "pattern": in_any_case(&["true", "false"]),
        }),
        // The `enum` is what editors offer; the pattern admits other letter cases.
        ValueType::Choice(words) => json!({
            "description": description,
            "type": "string",
            "anyOf": [{ "enum": words }, { "pattern": in_any_case(words) }],
        }),
    }
}

/// A regular expression for one of `words`, in any letter case.
fn in_any_case(words: &[&str]) -> String {
    let any_case = |letter: char| match letter.to_ascii_lowercase() {
        lower @ 'a'..='z' => format!("[{}{lower}]", lower.to_ascii_uppercase()),
        _ => letter.to_string(),
    };
    let pattern = |word: &&str| word.chars().map(any_case).collect::<String>();
    format!("^({})$", words.iter().map(pattern).join("|"))
}
