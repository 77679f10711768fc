//! The `kustomize` block, and the edits and the build that Argo CD makes of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::application::Application;
use super::error::Error;
use super::invocation::{AdminFlags, Invocation, Tool};
use super::reading::each_root;
use super::{block, output};

const REMEDY: &str = "check the parameter kustomize";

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
    kube_version: String,
    api_versions: Vec<String>,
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

/// kustomize lets an unknown field here pass, and the patch would then reach more objects.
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
    /// The edits that come before the patches and the components, in Argo CD's order.
    pub fn edits(&self, application: &Application) -> Result<Vec<Invocation>, Error> {
        let expand = |text: &String| application.variables.expand(text);
        let single = |text: &String| Vec::from_iter((!text.is_empty()).then(|| text.clone()));
        let pairs = |pairs: &BTreeMap<String, String>, expands: bool| -> Vec<String> {
            let value = |it| {
                if expands {
                    expand(it)
                } else {
                    String::clone(it)
                }
            };
            let pairs = pairs.iter();
            pairs
                .map(|(key, it)| format!("{key}:{}", value(it)))
                .collect()
        };
        let label_flags = [
            (self.force_common_labels, "--force"),
            (self.label_without_selector, "--without-selector"),
            (self.label_include_templates, "--include-templates"),
        ];
        let annotation_flags = [(self.force_common_annotations, "--force")];
        let images = self.images.iter().map(expand).collect();
        let replicas = self.replicas.iter().map(Replicas::operand);
        let labels = pairs(&self.common_labels, true);
        let annotations = pairs(&self.common_annotations, self.common_annotations_envsubst);

        let edits = [
            edit(["set", "nameprefix"], &[], single(&self.name_prefix)),
            edit(["set", "namesuffix"], &[], single(&self.name_suffix)),
            edit(["set", "image"], &[], images),
            edit(
                ["set", "replicas"],
                &[],
                replicas.collect::<Result<_, _>>()?,
            ),
            edit(["add", "label"], &label_flags, labels),
            edit(["add", "annotation"], &annotation_flags, annotations),
            edit(["set", "namespace"], &[], single(&self.namespace)),
        ];
        Ok(edits.into_iter().flatten().collect())
    }

    /// The text of a kustomization with the block's patches after its own.
    pub fn patched(&self, file: &str, bytes: &[u8]) -> Result<String, Error> {
        let mut fields = Map::new();
        each_root(file, bytes, |root| {
            if let (true, Value::Object(first)) = (fields.is_empty(), root.to_value()) {
                fields = first;
            }
            Ok(())
        })?;
        let patches = fields.entry("patches").or_insert(Value::Array(Vec::new()));
        let Value::Array(patches) = patches else {
            return Err(Error::at(file, "`patches` is not a list; make it one"));
        };
        patches.extend(self.patches.iter().map(|it| serde_json::json!(it)));
        Ok(output::json_as_yaml(&fields.into()))
    }

    pub fn build(
        &self,
        application: &Application,
        allowed: AdminFlags,
        has_charts: bool,
    ) -> Result<Invocation, Error> {
        let mut words = vec!["build".to_owned()];
        let mut remedy = "if it needs a plugin, those are off unless the sidecar's administrator \
                          adds --enable-exec, and krm-mend need not be listed as one";
        if has_charts && !allowed.helm {
            remedy = "`helmCharts` are off unless the sidecar's administrator adds --enable-helm";
        }
        if allowed.exec {
            words.extend(["--enable-alpha-plugins".into(), "--enable-exec".into()]);
            remedy = "a plugin must be on the sidecar's PATH, as Argo CD drops executable bits";
        }
        let (version, apis) = (&self.kube_version, &self.api_versions);
        let cluster = &application.cluster;
        let for_helm = cluster.flags("--helm-", "kustomize", version, apis)?;
        // kustomize turns charts on with its plugins, and would render them for no real cluster.
        if allowed.helm || (allowed.exec && has_charts) {
            words.push("--enable-helm".to_owned());
            words.extend(for_helm);
        }
        Ok(Tool::Kustomize.invoke(words, ["."], remedy))
    }
}

pub fn add_components(components: Vec<String>) -> Option<Invocation> {
    edit(["add", "component"], &[], components)
}

/// `None` if there is nothing to set or add.
fn edit(command: [&str; 2], flags: &[(bool, &str)], operands: Vec<String>) -> Option<Invocation> {
    let flags = flags.iter().filter(|(is_on, _)| *is_on).map(|(_, it)| *it);
    let words = ["edit"].into_iter().chain(command).chain(flags);
    (!operands.is_empty()).then(|| Tool::Kustomize.invoke(words, operands, REMEDY))
}

impl Replicas {
    fn operand(&self) -> Result<String, Error> {
        let Self { name, count } = self;
        let quoted = || count.as_str()?.parse().ok();
        let count = count.as_i64().or_else(quoted).ok_or_else(|| {
            let problem = format!("the count of {name} must be a whole number");
            block::refusal("kustomize", "replicas", problem)
        })?;
        Ok(format!("{name}={count}"))
    }
}
