//! The `helm` block, and the `helm template` that Argo CD makes of it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::application::Application;
use super::error::Error;
use super::invocation::{AdminFlags, Invocation, Tool};
use super::{block, output, variables};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "the fields are Argo CD's")]
pub struct HelmBlock {
    release_name: String,
    namespace: String,
    kube_version: String,
    api_versions: Vec<String>,
    value_files: Vec<String>,
    pub ignore_missing_value_files: bool,
    values: String,
    values_object: Option<Map<String, Value>>,
    parameters: Vec<HelmParameter>,
    file_parameters: Vec<FileParameter>,
    skip_crds: bool,
    skip_schema_validation: bool,
    skip_tests: bool,
    pass_credentials: bool,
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
struct FileParameter {
    name: String,
    path: String,
}

/// Where a field says that Helm finds a file, with variables substituted.
#[derive(Debug)]
pub enum Address {
    /// It may lead anywhere.
    Path(String),
    Url(String),
}

/// The files of a render, as absolute paths and URLs.
#[derive(Debug)]
pub struct ValueSources<'a> {
    /// The strongest last.
    pub values: Vec<String>,
    /// By the name of the value that each sets.
    pub parameters: IndexMap<&'a str, String>,
}

impl HelmBlock {
    pub fn value_files(
        &self,
        application: &Application,
        allowed: AdminFlags,
    ) -> Result<Vec<Address>, Error> {
        let files = self.value_files.iter();
        files
            .map(|path| address("valueFiles", path, application, allowed))
            .collect()
    }

    pub fn file_parameters(
        &self,
        application: &Application,
        allowed: AdminFlags,
    ) -> Result<Vec<(&str, Address)>, Error> {
        const FIELD: &str = "fileParameters";
        let mut files = Vec::new();
        for FileParameter { name, path } in &self.file_parameters {
            // Helm would take what follows for the path of another file.
            if name.contains(['=', ',']) || name.ends_with('\\') {
                let problem = format!(
                    "the name {name:?} has `=`, `,` or a last `\\`; put this value in `values`"
                );
                return Err(block::refusal("helm", FIELD, problem));
            }
            files.push((&**name, address(FIELD, path, application, allowed)?));
        }
        Ok(files)
    }

    /// As in Argo CD, `valuesObject` takes the place of `values`, and the two are not merged.
    pub fn inline_values(&self) -> Option<String> {
        match &self.values_object {
            Some(object) => Some(output::json_as_yaml(&Value::from(object.clone()))),
            None => Some(self.values.clone()).filter(|it| !it.is_empty()),
        }
    }

    pub fn template(
        &self,
        application: &Application,
        files: &ValueSources,
    ) -> Result<Invocation, Error> {
        if self.pass_credentials {
            let problem = "Argo CD gives a plugin no Helm credentials to pass on; remove the \
                           field, and commit private dependencies in charts/";
            return Err(block::refusal("helm", "passCredentials", problem));
        }
        let Application {
            variables, cluster, ..
        } = application;
        let own_name = application.qualified_name().rsplit('_').next();
        let release = first_set(&self.release_name, own_name).ok_or(Error::Unnamed)?;
        let namespace = first_set(&self.namespace, variables.get("ARGOCD_APP_NAMESPACE"));

        let mut words = vec!["template".to_owned()];
        words.extend(namespace.map(|it| format!("--namespace={it}")));
        words.extend(cluster.flags("--", "helm", &self.kube_version, &self.api_versions)?);
        for (flag, is_string) in [("--set", false), ("--set-string", true)] {
            let parameters = self.parameters.iter();
            let last_of_each: IndexMap<_, _> = parameters
                .filter(|it| it.force_string == is_string)
                .map(|it| (&it.name, one_value(&variables.expand(&it.value))))
                .collect();
            for (name, value) in last_of_each {
                words.push(format!("{flag}={name}={value}"));
            }
        }
        for (name, file) in &files.parameters {
            let file = file.replace('\\', r"\\").replace(',', r"\,");
            words.push(format!("--set-file={name}={file}"));
        }
        // Helm reads this flag as a line of CSV, where a comma in a name would start a second path.
        for file in &files.values {
            words.push(format!("--values=\"{}\"", file.replace('"', "\"\"")));
        }
        for (is_on, flag) in [
            (!self.skip_crds, "--include-crds"),
            (self.skip_schema_validation, "--skip-schema-validation"),
            (self.skip_tests, "--skip-tests"),
        ] {
            words.extend(is_on.then(|| flag.to_owned()));
        }
        Ok(Tool::Helm.invoke(words, [release, "."], "check the chart and its values"))
    }
}

fn first_set<'a>(own: &'a str, default: Option<&'a str>) -> Option<&'a str> {
    [own].into_iter().chain(default).find(|it| !it.is_empty())
}

fn address(
    field: &str,
    written: &str,
    application: &Application,
    allowed: AdminFlags,
) -> Result<Address, Error> {
    let refuse = |problem| Err(block::refusal("helm", field, problem));
    if let Some(source) = variables::other_source(written) {
        return refuse(format!(
            "{written} is in the source {source}, which Argo CD never sends to a plugin; move \
             the file to the chart's repository, or its content to `values`"
        ));
    }
    let path = application.variables.expand(written);
    match path.split_once("://") {
        None => Ok(Address::Path(path)),
        Some(("http" | "https", _)) if allowed.fetch => Ok(Address::Url(path)),
        Some(("http" | "https", _)) => refuse(
            "a URL is fetched only if the sidecar's administrator adds --fetch-dependencies; or \
             commit the file"
                .to_owned(),
        ),
        Some((scheme, _)) => refuse(format!(
            "{scheme}:// is not a file in the repository, nor http or https; commit the file"
        )),
    }
}

/// Escapes the commas at which Helm would start another value, unless it is a list in braces.
fn one_value(value: &str) -> String {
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
