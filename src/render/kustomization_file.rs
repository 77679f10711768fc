//! Changes the fields of a copied kustomization, as Flux and Argo CD do before they build it.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use super::go_yaml::{for_each_document, json_as_yaml};
use crate::system::io::{self, error_at};

#[derive(Debug, Default)]
pub struct KustomizationFile {
    /// The file's name in errors.
    name: String,
    fields: Map<String, Value>,
}

impl KustomizationFile {
    pub fn read(path: &Path, name: &str) -> Result<Self> {
        let mut fields = Map::new();
        for_each_document(name, &io::read_file(path)?, |root| {
            if let (true, Value::Object(first)) = (fields.is_empty(), root.to_value()) {
                fields = first;
            }
            Ok(())
        })?;
        let name = name.to_owned();
        Ok(Self { name, fields })
    }

    /// The value of `key` in any letter case, as kustomize reads it. An absent key is added as null.
    pub fn field(&mut self, key: &str) -> &mut Value {
        let written = self.fields.keys().rfind(|it| it.eq_ignore_ascii_case(key));
        let key = written.map_or(key, String::as_str).to_owned();
        self.fields.entry(key).or_insert(Value::Null)
    }

    /// The list under `key`, which is added if it is absent.
    pub fn list(&mut self, key: &str) -> Result<&mut Vec<Value>> {
        let name = self.name.clone();
        let value = self.field(key);
        if value.is_null() {
            *value = Value::Array(Vec::new());
        }
        value.as_array_mut().ok_or_else(|| {
            let problem = format!(
                "`{key}` is not a list, so no {key} can be added. Write `{key}` as a list."
            );
            error_at(&name, &problem)
        })
    }

    pub fn append(&mut self, key: &str, items: impl IntoIterator<Item = Value>) -> Result<()> {
        self.list(key)?.extend(items);
        Ok(())
    }

    pub fn to_yaml(&self) -> String {
        json_as_yaml(&self.fields.clone().into())
    }
}
