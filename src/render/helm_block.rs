//! The `helm` options of an Argo CD Application's source, such as `releaseName` and `parameters`.
//!
//! The plugin gets them as a parameter, and `check` reads them from an Application among its files.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::go_yaml;
use super::helm::Release;
use super::variables::Variables;

/// The fields of Argo CD's `spec.source.helm`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "the fields are Argo CD's")]
pub struct HelmBlock {
    release_name: String,
    namespace: String,
    pub kube_version: String,
    pub api_versions: Vec<String>,
    pub value_files: Vec<String>,
    pub ignore_missing_value_files: bool,
    values: String,
    values_object: Option<Map<String, Value>>,
    parameters: Vec<HelmParameter>,
    pub file_parameters: Vec<FileParameter>,
    skip_crds: bool,
    skip_schema_validation: bool,
    skip_tests: bool,
    pub pass_credentials: bool,
    pub version: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct HelmParameter {
    name: String,
    #[serde(default)]
    value: String,
    #[serde(default)]
    force_string: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileParameter {
    pub name: String,
    pub path: String,
}

impl HelmBlock {
    /// The YAML of `valuesObject`, or else of `values`. As in Argo CD, the two are not merged.
    pub fn inline_values(&self) -> Option<String> {
        match &self.values_object {
            Some(object) => Some(go_yaml::json_as_yaml(&Value::from(object.clone()))),
            None => Some(self.values.clone()).filter(|it| !it.is_empty()),
        }
    }

    /// `None` if there is neither a `releaseName` nor an `application_name`.
    pub fn release(
        &self,
        application_name: Option<&str>,
        variables: &Variables,
    ) -> Option<Release> {
        let last_of_each = |is_string| {
            let parameters = self.parameters.iter();
            parameters
                .filter(|it| it.force_string == is_string)
                .map(|it| (it.name.clone(), escape_commas(&variables.expand(&it.value))))
                .collect()
        };
        let namespace = non_empty_or(&self.namespace, variables.get("ARGOCD_APP_NAMESPACE"));
        Some(Release {
            name: non_empty_or(&self.release_name, application_name)?.to_owned(),
            namespace: namespace.map(str::to_owned),
            set: last_of_each(false),
            set_string: last_of_each(true),
            skip_crds: self.skip_crds,
            skip_schema_validation: self.skip_schema_validation,
            skip_tests: self.skip_tests,
        })
    }
}

fn non_empty_or<'a>(own: &'a str, default: Option<&'a str>) -> Option<&'a str> {
    [own].into_iter().chain(default).find(|it| !it.is_empty())
}

/// Escapes the commas in a `--set` value, where Helm would start another assignment. A list such as
/// `{a,b}` is left as it is.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    let mut escaped = String::new();
    for character in value.chars() {
        if character == ',' && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
