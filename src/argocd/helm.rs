//! Renders an Argo CD Application's Helm chart with the `helm template` command that Argo CD would
//! run.
//!
//! The options come from the `helm` parameter. For example, `{releaseName: web, skipTests: true}`
//! becomes `helm template --include-crds --skip-tests -- web .`, plus flags for the namespace and
//! the destination cluster.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::application::{Application, RenderRequest};
use super::value_files::{self, FileAddress, path_argument};
use super::{block, dependencies};
use crate::render::go_yaml;
use crate::render::render_inputs::RenderInputs;
use crate::render::workspace::{Invocation, Tool, Workspace};
use crate::source::InputFile;

/// The fields of Argo CD's `spec.source.helm`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "the fields are Argo CD's")]
pub struct HelmBlock {
    release_name: String,
    namespace: String,
    kube_version: String,
    api_versions: Vec<String>,
    value_files: Vec<String>,
    ignore_missing_value_files: bool,
    values: String,
    values_object: Option<Map<String, Value>>,
    parameters: Vec<HelmParameter>,
    file_parameters: Vec<FileParameter>,
    skip_crds: bool,
    skip_schema_validation: bool,
    skip_tests: bool,
    pass_credentials: bool,
    version: String,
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

/// Returns the output of `helm template`. Missing dependencies are built in a copy of the chart.
pub fn render(block: &HelmBlock, request: &RenderRequest) -> Result<InputFile> {
    let (application, repository) = (&request.application, &request.repository);
    let parse = |path: &String| FileAddress::parse("valueFiles", path, request);
    let addresses: Vec<_> = block.value_files.iter().map(parse).try_collect()?;
    let mut values =
        value_files::locate_all(&addresses, block.ignore_missing_value_files, repository)
            .context("parameter helm: valueFiles")?;
    for name in &application.helm_values.files {
        let path = repository.file(name).context("parameter helmValuesFiles")?;
        values.push(path_argument(path)?);
    }
    let mut set_files = IndexMap::new();
    for (name, address) in block.file_parameters(request)? {
        let file = address.locate(repository);
        set_files.insert(name, file.context("parameter helm: fileParameters")?);
    }

    let workspace = Workspace::new()?;
    for (name, yaml) in [
        ("helm.values", &block.inline_values()),
        ("helmValues", &application.helm_values.inline),
    ] {
        if let Some(yaml) = yaml {
            values.push(path_argument(workspace.save(name, yaml)?)?);
        }
    }
    let template = block.template(application, &values, &set_files)?;
    // Refuses symlinks that leave the repository: Helm follows every symlink in a chart, and a
    // template can print any file that Helm read.
    let mut inputs = RenderInputs::new(repository)?;
    block::require_version(&workspace, Tool::Helm, &block.version)?;

    let output = workspace.output(&template, &repository.folder)?;
    let Some(missing) = output.stderr_if_failed().and_then(dependencies::missing) else {
        return output.into_stdout();
    };
    let dependencies = dependencies::read(repository, &mut inputs)?;
    let commands = dependencies::build_commands(&dependencies, &missing, request.admin_flags)?;
    let copy = workspace.copy(&inputs)?;
    for command in &commands {
        workspace.run(command, &copy)?;
    }
    workspace.run(&template, &copy)
}

impl HelmBlock {
    /// The name and the file of each entry in `fileParameters`, for `--set-file`.
    fn file_parameters(&self, request: &RenderRequest) -> Result<Vec<(&str, FileAddress)>> {
        const FIELD: &str = "fileParameters";
        let mut files = Vec::new();
        for FileParameter { name, path } in &self.file_parameters {
            // In `--set-file=NAME=PATH`, these characters would let NAME bring in a path of its
            // own.
            if name.contains(['=', ',']) || name.ends_with('\\') {
                let problem = format!(
                    "the name {name:?} contains `=` or `,`, or ends in `\\`, so Helm would \
                     misread `--set-file`. Set the value in `values` instead."
                );
                return Err(block::field_error("helm", FIELD, &problem));
            }
            let address = FileAddress::parse(FIELD, path, request)?;
            files.push((name.as_str(), address));
        }
        Ok(files)
    }

    /// The YAML of `valuesObject`, or else of `values`. As in Argo CD, the two are not merged.
    fn inline_values(&self) -> Option<String> {
        match &self.values_object {
            Some(object) => Some(go_yaml::json_as_yaml(&Value::from(object.clone()))),
            None => Some(self.values.clone()).filter(|it| !it.is_empty()),
        }
    }

    /// Builds the command. A later entry of `value_files` overrides an earlier one, and `set_files`
    /// maps a value's name to its file. Files are absolute paths or URLs.
    fn template(
        &self,
        application: &Application,
        value_files: &[String],
        set_files: &IndexMap<&str, String>,
    ) -> Result<Invocation> {
        if self.pass_credentials {
            let problem = "Argo CD gives a plugin no Helm credentials. Remove `passCredentials`, \
                           and commit private dependencies in charts/.";
            return Err(block::field_error("helm", "passCredentials", problem));
        }
        let (variables, cluster) = (&application.variables, &application.cluster);
        let own_name = application.qualified_name().rsplit('_').next();
        let release_name = non_empty_or(&self.release_name, own_name).context(
            "the Helm release has no name. Set `releaseName` in the parameter `helm`, or set the \
             variable ARGOCD_APP_NAME.",
        )?;
        let namespace = non_empty_or(&self.namespace, variables.get("ARGOCD_APP_NAMESPACE"));

        let mut words = vec!["template".to_owned()];
        words.extend(namespace.map(|it| format!("--namespace={it}")));
        words.extend(cluster.helm_flags("--", "helm", &self.kube_version, &self.api_versions)?);
        for (flag, is_string) in [("--set", false), ("--set-string", true)] {
            let parameters = self.parameters.iter();
            let last_of_each: IndexMap<_, _> = parameters
                .filter(|it| it.force_string == is_string)
                .map(|it| (&it.name, escape_commas(&variables.expand(&it.value))))
                .collect();
            for (name, value) in last_of_each {
                words.push(format!("{flag}={name}={value}"));
            }
        }
        for (name, file) in set_files {
            let file = file.replace('\\', r"\\").replace(',', r"\,");
            words.push(format!("--set-file={name}={file}"));
        }
        // Helm parses `--values` as CSV, so an unquoted comma in a file's name would start a second
        // path.
        for file in value_files {
            words.push(format!("--values=\"{}\"", file.replace('"', "\"\"")));
        }
        for (is_on, flag) in [
            (!self.skip_crds, "--include-crds"),
            (self.skip_schema_validation, "--skip-schema-validation"),
            (self.skip_tests, "--skip-tests"),
        ] {
            words.extend(is_on.then(|| flag.to_owned()));
        }
        Ok(Tool::Helm.invoke(
            words,
            [release_name, "."],
            "Correct the chart or its values.",
        ))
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
