//! Reads which chart a Flux HelmRelease installs, and with which values.
//!
//! The chart is named by `spec.chart.spec` or `spec.chartRef`, either of which refers to a source
//! object such as a HelmRepository. Values are merged in Flux's order: the chart's `valuesFiles`,
//! each of `valuesFrom`, `values`, and last each `valuesFrom` that has a `targetPath`.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::download::RemoteChart;
use super::post_render::PostRenderers;
use super::{Chart, ChartLocation, Lookup, Values, in_git, items, text, values_file};
use crate::render::go_yaml::json_as_yaml;
use crate::render::helm::{Release, is_value_name};

/// Helm's limit on the length of a release's name.
const MAX_NAME: usize = 53;

impl Chart {
    /// An error is a whole sentence on why the chart cannot be rendered here, with no Secret data.
    pub fn of_helm_release(release: &Value, lookup: &Lookup) -> Result<Self, String> {
        let (spec, namespace) = (&release["spec"], text(&release["metadata"]["namespace"]));
        let (location, default_values) = if spec["chartRef"].is_object() {
            referenced_chart(&Reference::new(&spec["chartRef"], namespace), lookup)?
        } else {
            helm_chart(&spec["chart"]["spec"], namespace, lookup)?
        };
        let install = &spec["install"];
        let options = Release {
            name: release_name(release)?,
            namespace: text(&spec["targetNamespace"])
                .or(namespace)
                .map(str::to_owned),
            skip_crds: text(&install["crds"])
                .map_or(install["skipCRDs"] == true, |it| it == "Skip"),
            skip_schema_validation: install["disableSchemaValidation"] == true,
            skip_tests: spec["test"]["enable"] != true,
            ..Release::default()
        };
        let mut chart = Self {
            default_values,
            post_renderers: PostRenderers::of(spec),
            ..Self::new(location, options)
        };
        for entry in items(&spec["valuesFrom"]) {
            let Some(values) = referenced_values(entry, namespace, lookup)? else {
                continue;
            };
            match text(&entry["targetPath"]) {
                Some(path) => chart.set_value(path, &values)?,
                None => chart.values.push(Values::Text(values)),
            }
        }
        if spec["values"].is_object() {
            chart
                .values
                .push(Values::Text(json_as_yaml(&spec["values"])));
        }
        Ok(chart)
    }

    /// Flux reads the value as `--set` would, or as a string if it is in quotes. A string reaches
    /// Helm in a file, because every user of the machine can read a command line.
    fn set_value(&mut self, path: &str, value: &str) -> Result<(), String> {
        if !is_value_name(path) {
            return Err(format!(
                "The `targetPath` {path} is not the path of one value."
            ));
        }
        self.release.set.shift_remove(path);
        self.set_files.shift_remove(path);
        let is_between = |start, end| value.starts_with(start) && value.ends_with(end);
        let is_word = ["true", "false", "null"]
            .iter()
            .any(|it| value.eq_ignore_ascii_case(it));
        if is_word || value.parse::<i64>().is_ok() || is_between('{', '}') {
            self.release.set.insert(path.to_owned(), value.to_owned());
        } else {
            let is_quoted = is_between('"', '"') || is_between('\'', '\'');
            let value = if is_quoted {
                value.trim_matches(['"', '\''])
            } else {
                value
            };
            self.set_files
                .insert(path.to_owned(), Values::Text(value.replace("\\,", ",")));
        }
        Ok(())
    }
}

/// A `sourceRef`, a `chartRef` or an entry of `valuesFrom`.
struct Reference<'a> {
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
}

impl<'a> Reference<'a> {
    /// `namespace` is that of the object which has the reference.
    fn new(field: &'a Value, namespace: Option<&'a str>) -> Self {
        Self {
            kind: text(&field["kind"]).unwrap_or_default(),
            namespace: text(&field["namespace"]).or(namespace),
            name: text(&field["name"]).unwrap_or_default(),
        }
    }

    fn find(&self, lookup: &Lookup) -> Result<Value, String> {
        let Self {
            kind,
            namespace,
            name,
        } = *self;
        (lookup.object)(kind, namespace, name)
            .ok_or_else(|| format!("The {kind} {name} is not in the input."))
    }

    fn unsupported(&self) -> String {
        let Self { kind, name, .. } = self;
        format!("The chart is in the {kind} {name}, and krm-mend cannot read that kind of source.")
    }
}

/// Where the chart is, and the files that replace its values.yaml.
type ChartAndDefaults = (ChartLocation, Vec<Values>);

fn referenced_chart(reference: &Reference, lookup: &Lookup) -> Result<ChartAndDefaults, String> {
    match reference.kind {
        "HelmChart" => helm_chart(
            &reference.find(lookup)?["spec"],
            reference.namespace,
            lookup,
        ),
        "OCIRepository" => {
            let spec = &reference.find(lookup)?["spec"];
            let (url, pin) = (text(&spec["url"]).unwrap_or_default(), &spec["ref"]);
            // A tag has `_` where the chart's version has `+`. Helm takes no tag but a version.
            let tag = text(&pin["tag"]).filter(|it| *it != "latest");
            let tag = tag.map(|it| it.replace('_', "+"));
            let mut remote = match text(&pin["digest"]) {
                Some(digest) => RemoteChart::at_oci_url(&format!("{url}@{digest}"), None)?,
                None => RemoteChart::at_oci_url(url, text(&pin["semver"]).or(tag.as_deref()))?,
            };
            remote.is_plain_http = spec["insecure"] == true;
            Ok((ChartLocation::Remote(remote), Vec::new()))
        }
        _ => Err(reference.unsupported()),
    }
}

/// `spec` is a HelmChart's, or the same fields in a HelmRelease's `spec.chart.spec`.
fn helm_chart(
    spec: &Value,
    namespace: Option<&str>,
    lookup: &Lookup,
) -> Result<ChartAndDefaults, String> {
    let name = text(&spec["chart"]).ok_or("The HelmRelease names no chart.")?;
    let source = Reference::new(&spec["sourceRef"], namespace);
    let files = [&spec["valuesFile"]]
        .into_iter()
        .chain(items(&spec["valuesFiles"]));
    let files = files.filter_map(text);
    let is_optional = spec["ignoreMissingValuesFiles"] == true;
    match source.kind {
        "HelmRepository" => {
            let repository = &source.find(lookup)?["spec"];
            let url = text(&repository["url"]).unwrap_or_default();
            let mut remote = RemoteChart::new(url, name, text(&spec["version"]))?;
            remote.is_plain_http = repository["type"] == "oci" && repository["insecure"] == true;
            let files = files.map(|path| Values::InChart {
                path: path.to_owned(),
                is_optional,
            });
            Ok((ChartLocation::Remote(remote), files.collect()))
        }
        "GitRepository" => {
            // `flux bootstrap` often keeps the repository's own GitRepository in another folder.
            let repository = source.find(lookup).unwrap_or_default();
            let url = text(&repository["spec"]["url"]);
            let location = in_git(url, name, lookup)?;
            let mut values = Vec::new();
            for path in files {
                match (lookup.local_path)(url, path) {
                    Some(file) => values.push(values_file(file)?),
                    None if is_optional => {}
                    None => {
                        return Err(format!(
                            "The values file {path} is not in this Git repository."
                        ));
                    }
                }
            }
            Ok((location, values))
        }
        _ => Err(source.unsupported()),
    }
}

/// The text that an entry of `valuesFrom` refers to. `None` if the entry is optional and absent.
fn referenced_values(
    entry: &Value,
    namespace: Option<&str>,
    lookup: &Lookup,
) -> Result<Option<String>, String> {
    let reference = Reference::new(entry, namespace);
    let Reference { kind, name, .. } = reference;
    let key = text(&entry["valuesKey"]).unwrap_or("values.yaml");
    let absent = |reason| {
        if entry["optional"] == true {
            Ok(None)
        } else {
            Err(reason)
        }
    };
    let Ok(object) = reference.find(lookup) else {
        return absent(format!(
            "The {kind} {name} in `valuesFrom` is not in the input."
        ));
    };
    let plain = object["stringData"][key].as_str();
    let Some(written) = plain.or(object["data"][key].as_str()) else {
        return absent(format!(
            "The {kind} {name} in `valuesFrom` has no key {key}."
        ));
    };
    let decoded = if kind == "Secret" && plain.is_none() {
        // kustomize wraps a generated Secret's base64 over several lines.
        let bytes = BASE64_STANDARD
            .decode(written.replace(['\n', '\r'], ""))
            .ok();
        bytes.and_then(|it| String::from_utf8(it).ok())
    } else {
        Some(written.to_owned())
    };
    // A generator may have made the Secret from a file that SOPS encrypted.
    if decoded
        .as_deref()
        .unwrap_or(written)
        .contains("ENC[AES256_GCM,")
    {
        return Err(format!(
            "The {kind} {name} in `valuesFrom` is encrypted with SOPS."
        ));
    }
    let invalid =
        || format!("The key {key} of the {kind} {name} in `valuesFrom` is not base64 text.");
    decoded.map(Some).ok_or_else(invalid)
}

/// `releaseName`, or else `TARGET_NAMESPACE-NAME` or `NAME`. Flux ends a long name in a hash.
fn release_name(release: &Value) -> Result<String, String> {
    let (spec, own) = (&release["spec"], text(&release["metadata"]["name"]));
    let name = match (
        text(&spec["releaseName"]),
        text(&spec["targetNamespace"]),
        own,
    ) {
        (Some(name), ..) | (None, None, Some(name)) => name.to_owned(),
        (None, Some(namespace), Some(name)) => format!("{namespace}-{name}"),
        (None, _, None) => return Err("The HelmRelease has no name.".to_owned()),
    };
    if name.contains("${") {
        return Err("The release's name has a variable, whose value is not known here.".to_owned());
    }
    if name.len() <= MAX_NAME {
        return Ok(name);
    }
    let mut short = name.chars().take(40).chain(['-']).collect::<String>();
    for byte in &Sha256::digest(&name)[..6] {
        write!(short, "{byte:02x}").ok();
    }
    Ok(short)
}
