//! The raw settings from one place: a config file, the flags, or Argo CD's parameters.

use serde_json::Value;

use crate::yaml::{self, Cursor, Node, Path, Stream, Text};

pub const API_VERSION: &str = "krm-mend.dev/v1alpha1";

/// Names and values that are not parsed yet. A later layer overrides an earlier one.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub(super) entries: Vec<Assignment>,
    /// What is wrong with the config as a whole, such as its `kind`.
    pub(super) problems: Vec<String>,
    /// The command-line words that gave the layer, such as `--config` and a file's name.
    pub arguments: Vec<String>,
    /// Whether the layer is the settings' own flags, even if none was typed.
    pub is_flags: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Assignment {
    pub place: String,
    pub name: String,
    pub value: Value,
}

impl Layer {
    /// Adds a value. `place` says where the user wrote it, for an error message.
    pub fn set(&mut self, place: &str, name: &str, value: impl Into<Value>) {
        self.entries.push(Assignment {
            place: place.to_owned(),
            name: name.to_owned(),
            value: value.into(),
        });
    }

    /// Reads a file that holds one `Mend` config or one ConfigMap.
    pub fn from_config(file: &str, bytes: &[u8]) -> Self {
        let read = || -> Result<Self, yaml::Error> {
            let text = Text::decode(bytes)?;
            let stream = Stream::parse(text.as_str())?;
            let mut cursor = Cursor::new(text.as_str());
            Ok(match stream.roots().collect::<Vec<_>>()[..] {
                [object] => Self::from_object(object, |path| {
                    format!("{file}: {}", cursor.position(object.locate(path).0))
                }),
                _ => Self::refused(file, "expected exactly one Mend config or ConfigMap"),
            })
        };
        read().unwrap_or_else(|error| Self::refused(file, &error.to_string()))
    }

    /// Reads a `Mend` config or a ConfigMap. `place` says where a field is, for an error message.
    pub(crate) fn from_object(object: Node, mut place: impl FnMut(&Path) -> String) -> Self {
        let mut refuse = |key, problem: &str| Self::refused(&place(&Path::of(key)), problem);
        let text = |key| object.get(key).as_str();
        let field = match (text("apiVersion"), text("kind")) {
            (Some(API_VERSION), Some("Mend")) => "spec",
            (Some("v1"), Some("ConfigMap")) => "data",
            (_, Some("Mend")) => {
                return refuse("apiVersion", &format!("write `apiVersion: {API_VERSION}`"));
            }
            _ => {
                let expected = format!("expected `kind: Mend` of {API_VERSION}, or a v1 ConfigMap");
                return refuse("kind", &expected);
            }
        };
        let values = object.get(field);
        if !values.is_mapping() && !values.is_unset() {
            let problem = format!("`{field}` must map settings to their values");
            return refuse(field, &problem);
        }

        let mut layer = Self::default();
        let fields = ["apiVersion", "kind", "metadata", field];
        for key in object.entries().into_keys() {
            if !fields.contains(&&*key) && (field, &*key) != ("data", "immutable") {
                let place = place(&Path::default().key(key.to_string()));
                let problem = format!("unknown field {key:?}; settings go under `{field}`");
                layer.problems.push(format!("{place}: {problem}"));
            }
        }
        for (name, value) in values.entries() {
            let place = place(&Path::of(field).key(name.to_string()));
            layer.set(&place, &name, value.to_value());
        }
        layer
    }

    /// A layer that only has an error, for a config that cannot be read.
    pub fn refused(place: &str, problem: &str) -> Self {
        Self {
            problems: vec![format!("{place}: {problem}")],
            ..Self::default()
        }
    }
}
