//! The kustomize options of an Argo CD Application, and the commands that apply them.
//!
//! Argo CD applies the options by editing the kustomization before the build. For example,
//! `namePrefix: dev-` becomes `kustomize edit set nameprefix dev-`.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::workspace::{Invocation, Tool};
use crate::system::io::error_at;

const REMEDY: &str = "Correct the Application's parameter `kustomize`.";
/// The only field in which null is kept: in Helm values, null deletes a chart's default.
const VALUES_OBJECT: &str = "valuesObject";

/// The fields of Argo CD's `spec.source.kustomize`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "the fields are Argo CD's")]
pub struct KustomizeBlock {
    name_prefix: String,
    name_suffix: String,
    images: Vec<String>,
    replicas: Vec<Replicas>,
    common_labels: BTreeMap<String, String>,
    force_common_labels: bool,
    label_without_selector: bool,
    label_include_templates: bool,
    common_annotations: BTreeMap<String, String>,
    force_common_annotations: bool,
    common_annotations_envsubst: bool,
    namespace: String,
    pub patches: Vec<KustomizePatch>,
    pub components: Vec<String>,
    pub ignore_missing_components: bool,
    pub kube_version: String,
    pub api_versions: Vec<String>,
    pub version: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Replicas {
    name: String,
    /// A number, which may be quoted.
    count: Value,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct KustomizePatch {
    path: String,
    patch: String,
    target: Option<PatchTarget>,
    options: BTreeMap<String, bool>,
}

/// Unknown fields are refused here because kustomize ignores them: with a misspelt `kind`, the
/// patch would apply to more objects than intended.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PatchTarget {
    group: String,
    version: String,
    kind: String,
    name: String,
    namespace: String,
    label_selector: String,
    annotation_selector: String,
}

impl KustomizeBlock {
    /// The `kustomize edit` commands that Argo CD runs before it adds `patches` and `components`,
    /// in Argo CD's order. `expand` substitutes Argo CD's build environment variables.
    pub fn edits(&self, expand: impl Fn(&String) -> String) -> Result<Vec<Invocation>> {
        let single = |text: &String| Vec::from_iter((!text.is_empty()).then(|| text.clone()));
        let pair = |(key, value): (&String, &String)| format!("{key}:{value}");
        let expanded_pair = |(key, value)| pair((key, &expand(value)));
        let label_flags = [
            (self.force_common_labels, "--force"),
            (self.label_without_selector, "--without-selector"),
            (self.label_include_templates, "--include-templates"),
        ];
        let annotation_flags = [(self.force_common_annotations, "--force")];
        let images = self.images.iter().map(&expand).collect();
        let replicas = self.replicas.iter().map(Replicas::operand).try_collect()?;
        let labels = self.common_labels.iter().map(expanded_pair).collect();
        let annotations = if self.common_annotations_envsubst {
            self.common_annotations.iter().map(expanded_pair).collect()
        } else {
            self.common_annotations.iter().map(pair).collect()
        };

        let edits = [
            edit(["set", "nameprefix"], &[], single(&self.name_prefix)),
            edit(["set", "namesuffix"], &[], single(&self.name_suffix)),
            edit(["set", "image"], &[], images),
            edit(["set", "replicas"], &[], replicas),
            edit(["add", "label"], &label_flags, labels),
            edit(["add", "annotation"], &annotation_flags, annotations),
            edit(["set", "namespace"], &[], single(&self.namespace)),
        ];
        Ok(edits.into_iter().flatten().collect())
    }
}

/// One `kustomize edit` command with the `flags` that are on, or `None` if `operands` is empty.
pub fn edit(
    command: [&str; 2],
    flags: &[(bool, &str)],
    operands: Vec<String>,
) -> Option<Invocation> {
    let flags = flags.iter().filter(|(is_on, _)| *is_on).map(|(_, it)| *it);
    let words = ["edit"].into_iter().chain(command).chain(flags);
    (!operands.is_empty()).then(|| Tool::Kustomize.invoke(words, operands, REMEDY))
}

impl Replicas {
    fn operand(&self) -> Result<String> {
        let Self { name, count } = self;
        let quoted = || count.as_str()?.parse().ok();
        let count = count.as_i64().or_else(quoted).ok_or_else(|| {
            let problem = format!(
                "the count of {name} is not a whole number. Set `count` to a number such as 2."
            );
            error_at("parameter kustomize: replicas", &problem)
        })?;
        Ok(format!("{name}={count}"))
    }
}

/// A field of an Application's `helm`, `kustomize` or `directory` options that cannot be read.
pub struct FieldError {
    pub field: String,
    /// Never quotes the field's value, which may be a password.
    pub problem: String,
}

/// Reads a block of options. An unknown field is an error.
pub fn parse_block<T: DeserializeOwned>(block: &Value) -> Result<T, FieldError> {
    let mut block = if block.is_null() {
        json!({})
    } else {
        block.clone()
    };
    drop_nulls(&mut block);
    serde_path_to_error::deserialize(block).map_err(|error| FieldError {
        field: error.path().to_string(),
        problem: without_value(error.inner()),
    })
}

/// serde's message, but "invalid type, expected a string" for one that quotes the value.
pub fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let kinds = ["invalid type", "invalid value", "unknown variant"];
    let kind = kinds.into_iter().find(|it| message.starts_with(it));
    match kind.zip(message.rsplit_once(", expected ")) {
        Some((kind, (_, expected))) => format!("{kind}, expected {expected}"),
        None => message,
    }
}

/// Removes null fields, as the API server does with an Application before Argo CD reads it.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for (_, value) in fields.iter_mut().filter(|(name, _)| *name != VALUES_OBJECT) {
                drop_nulls(value);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
