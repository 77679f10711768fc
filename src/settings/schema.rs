//! The JSON Schema of a `Mend` config, for editors.

use serde_json::{Map, Value, json};

use super::layer::API_VERSION;
use super::table::{SETTINGS, Setting, ValueType};

/// The schema, as `docs/mend.schema.json` holds it.
pub fn json_schema() -> Value {
    let properties: Map<_, _> = SETTINGS
        .iter()
        .map(|setting| (setting.name.to_owned(), property(setting)))
        .collect();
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
        // The `enum` is what editors offer; the pattern admits other letter cases.
        ValueType::Choice(words) => {
            let any_case = |letter: char| match letter {
                'a'..='z' | 'A'..='Z' => format!(
                    "[{}{}]",
                    letter.to_ascii_uppercase(),
                    letter.to_ascii_lowercase()
                ),
                _ => letter.to_string(),
            };
            let spellings: Vec<String> = words
                .iter()
                .map(|word| word.chars().map(any_case).collect())
                .collect();
            json!({
                "description": description,
                "type": "string",
                "anyOf": [{ "enum": words }, { "pattern": format!("^({})$", spellings.join("|")) }],
            })
        }
    }
}
