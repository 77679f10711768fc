//! Renders an Argo CD Application's kustomization with the commands that Argo CD would run.
//!
//! Argo CD applies an Application's kustomize options by editing the kustomization before the
//! build. For example, `namePrefix: dev-` in the `kustomize` parameter becomes `kustomize edit set
//! nameprefix dev-`. The plugin makes those edits in a temporary copy.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::application::{Application, RenderRequest};
use super::block;
use crate::render::go_yaml;
use crate::render::kustomize_inputs::{KustomizeInputScan, kustomization_in};
use crate::render::workspace::{Invocation, Tool, Workspace};
use crate::source::InputFile;
use crate::system::io::{self, error_at};

const COMPONENTS: &str = "parameter kustomize: components";
const REMEDY: &str = "Correct the Application's parameter `kustomize`.";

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
    patches: Vec<KustomizePatch>,
    components: Vec<String>,
    ignore_missing_components: bool,
    kube_version: String,
    api_versions: Vec<String>,
    version: String,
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
struct KustomizePatch {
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

/// Returns the output of `kustomize build`.
pub fn render(block: &KustomizeBlock, request: &RenderRequest) -> Result<InputFile> {
    let repository = &request.repository;
    let name = kustomization_in(&repository.folder).context(
        "parameter kustomize is set, but the Application's folder has no kustomization. Remove \
         the parameter, or correct `spec.source.path`.",
    )?;
    let edits = block.edits(&request.application)?;
    let mut scan = KustomizeInputScan::new(repository)?;
    let mut components = Vec::new();
    for component in &block.components {
        let exists = scan.add_component(component).context(COMPONENTS)?;
        if !exists {
            if block.ignore_missing_components {
                continue;
            }
            scan.add_components_matching(component)
                .context(COMPONENTS)?;
        }
        components.push(component.clone());
    }
    scan.finish()?;
    let build = block.build(request, scan.has_charts)?;

    let workspace = Workspace::new()?;
    block::require_version(&workspace, Tool::Kustomize, &block.version)?;
    let add_components = edit(["add", "component"], &[], components);
    // No copy is needed if nothing is written. kustomize pulls `helmCharts` into the folder of the
    // kustomization that lists them.
    if edits.is_empty() && block.patches.is_empty() && add_components.is_none() && !scan.has_charts
    {
        return workspace.run(&build, &repository.folder);
    }
    let copy = workspace.copy(&scan.inputs)?;
    for command in &edits {
        workspace.run(command, &copy)?;
    }
    if !block.patches.is_empty() {
        let file = copy.join(name);
        let patched = block.patched(name, &io::read_file(&file)?)?;
        fs::write(file, patched).with_context(|| format!("cannot add the patches to {name}"))?;
    }
    if let Some(command) = &add_components {
        workspace.run(command, &copy)?;
    }
    workspace.run(&build, &copy)
}

impl KustomizeBlock {
    /// The `kustomize edit` commands that Argo CD runs before it adds `patches` and `components`,
    /// in Argo CD's order.
    fn edits(&self, application: &Application) -> Result<Vec<Invocation>> {
        let expand = |text: &String| application.variables.expand(text);
        let single = |text: &String| Vec::from_iter((!text.is_empty()).then(|| text.clone()));
        let pair = |(key, value): (&String, &String)| format!("{key}:{value}");
        let expanded_pair = |(key, value)| pair((key, &expand(value)));
        let label_flags = [
            (self.force_common_labels, "--force"),
            (self.label_without_selector, "--without-selector"),
            (self.label_include_templates, "--include-templates"),
        ];
        let annotation_flags = [(self.force_common_annotations, "--force")];
        let images = self.images.iter().map(expand).collect();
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

    /// Returns the kustomization in `bytes`, with the Application's `patches` after the file's own.
    fn patched(&self, file: &str, bytes: &[u8]) -> Result<String> {
        let mut fields = Map::new();
        go_yaml::for_each_document(file, bytes, |root| {
            if let (true, Value::Object(first)) = (fields.is_empty(), root.to_value()) {
                fields = first;
            }
            Ok(())
        })?;
        let patches = fields.entry("patches").or_insert(Value::Array(Vec::new()));
        let Value::Array(patches) = patches else {
            return Err(error_at(
                file,
                "`patches` is not a list, so the Application's patches cannot be added. Write \
                 `patches` as a list.",
            ));
        };
        patches.extend(self.patches.iter().map(|it| serde_json::json!(it)));
        Ok(go_yaml::json_as_yaml(&fields.into()))
    }

    /// The `kustomize build` command, with the features that the administrator has turned on.
    fn build(&self, request: &RenderRequest, has_charts: bool) -> Result<Invocation> {
        let admin_flags = request.admin_flags;
        let mut words = vec!["build".to_owned()];
        let mut remedy = "If the build needs a kustomize plugin, ask the sidecar's administrator \
                          to add --enable-exec. krm-mend itself need not be listed as a \
                          transformer.";
        if has_charts && !admin_flags.enable_helm {
            remedy = "`helmCharts` are not rendered unless the sidecar's administrator adds \
                      --enable-helm.";
        }
        if admin_flags.enable_exec {
            words.extend(["--enable-alpha-plugins".into(), "--enable-exec".into()]);
            remedy = "If the build needs a kustomize plugin, put the program on the sidecar's \
                      PATH: Argo CD removes the executable bit from a repository's files.";
        }
        let (version, apis) = (&self.kube_version, &self.api_versions);
        let cluster = &request.application.cluster;
        let for_helm = cluster.helm_flags("--helm-", "kustomize", version, apis)?;
        // Turning on plugins also turns on `helmCharts`, which would otherwise be rendered without
        // the destination cluster's version and APIs.
        if admin_flags.enable_helm || (admin_flags.enable_exec && has_charts) {
            words.push("--enable-helm".to_owned());
            words.extend(for_helm);
        }
        Ok(Tool::Kustomize.invoke(words, ["."], remedy))
    }
}

/// One `kustomize edit` command with the `flags` that are on, or `None` if `operands` is empty.
fn edit(command: [&str; 2], flags: &[(bool, &str)], operands: Vec<String>) -> Option<Invocation> {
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
            block::field_error("kustomize", "replicas", &problem)
        })?;
        Ok(format!("{name}={count}"))
    }
}
