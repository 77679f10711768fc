//! The settings, and the one parser through which every entry point sets them.

mod layer;
mod owner;
mod schema;
mod selector;
mod table;
mod version;

use std::fmt;

use serde_json::Value;

pub use layer::{API_VERSION, Layer};
pub use owner::Owner;
pub use schema::json_schema;
pub use selector::Selector;
pub use table::{
    CaBundlePolicy, Deployer, Mode, Platform, PreserveUnknownFieldsPolicy, SETTINGS, Setting,
    Shape, UnknownFields,
};
pub use version::KubernetesVersion;

use crate::suggest;

/// What to repair, and for which cluster. The default assumes nothing about the cluster.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) kubernetes_version: Option<KubernetesVersion>,
    pub(crate) platform: Option<Platform>,
    pub(crate) deployer: Option<Deployer>,
    pub(crate) owners: Vec<Owner>,
    pub(crate) ca_bundle_policy: CaBundlePolicy,
    /// Base64, as a `caBundle` holds it.
    pub(crate) ca_certificate: Option<String>,
    pub(crate) preserve_unknown_fields_policy: PreserveUnknownFieldsPolicy,
    pub(crate) unknown_fields: UnknownFields,
    pub(crate) report_only: Vec<Selector>,
    pub(crate) skip: Vec<Selector>,
    pub(crate) mode: Mode,
}

impl Settings {
    /// Reads settings as a ConfigMap holds them: by name, with lists separated by commas.
    pub fn from_pairs<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, crate::Error> {
        let mut layer = Layer::default();
        for (name, value) in pairs {
            layer.set("settings", name, value);
        }
        Ok(Self::resolve([layer])?)
    }

    /// Reads a `Mend` config or a ConfigMap, in YAML or JSON.
    pub fn from_config(config: &[u8]) -> Result<Self, crate::Error> {
        Ok(Self::resolve([Layer::from_config("config", config)])?)
    }

    /// Reads the layers in order, each winning over those before it. A value is checked even if it
    /// is overridden, and every problem is reported at once.
    #[doc(hidden)]
    pub fn resolve(layers: impl IntoIterator<Item = Layer>) -> Result<Self, Error> {
        let mut settings = Self::default();
        let mut problems = Vec::new();
        for layer in layers {
            problems.extend(layer.problems);
            for entry in layer.entries {
                let result = match SETTINGS.iter().find(|it| it.name == entry.name) {
                    Some(_) if is_blank(&entry.value) => Ok(()),
                    Some(setting) => (setting.apply)(&mut settings, &entry.value)
                        .map_err(|problem| format!("{}: {problem}", setting.name)),
                    None => Err(suggest::unknown(
                        "setting",
                        &entry.name,
                        SETTINGS.iter().map(|it| it.name),
                    )),
                };
                problems.extend(result.err().map(|it| format!("{}: {it}", entry.place)));
            }
        }
        if settings.ca_certificate.is_some() && settings.ca_bundle_policy != CaBundlePolicy::Auto {
            problems.push(
                "caCertificate works only with `caBundlePolicy: auto`; remove one of the two"
                    .into(),
            );
        }
        if problems.is_empty() {
            Ok(settings)
        } else {
            Err(Error(problems))
        }
    }

    /// Refuses a `mode` where there is no ResourceList for it to apply to.
    pub(crate) fn outside_resource_list(&self) -> Result<&Self, Error> {
        match self.mode {
            Mode::Fix => Ok(self),
            Mode::Check | Mode::KustomizeValidator => Err(Error::new(
                "mode: only a ResourceList from kustomize or kpt takes a mode other than `fix`; \
                 remove it, and use `krm-mend check` to report without repairing",
            )),
        }
    }
}

/// Forms and shell variables leave a value empty to say nothing. `[]` does say something.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(|item| item == ""),
        _ => value.is_null() || value == "",
    }
}

/// Settings that are refused, one problem a line.
#[derive(Debug, thiserror::Error)]
pub struct Error(Vec<String>);

impl Error {
    pub(crate) fn new(problem: &str) -> Self {
        Self(vec![problem.to_owned()])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self
            .0
            .iter()
            .map(|it| crate::report::printable(it))
            .collect();
        f.write_str(&lines.join("\n"))
    }
}
