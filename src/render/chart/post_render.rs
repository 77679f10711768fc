//! Applies a HelmRelease's `postRenderers` to a rendered chart, with the real kustomize.
//!
//! As in Flux, each post-renderer is a kustomization with `patches` and `images`, and the objects
//! from the chart's `crds/` are not given to it.

use std::collections::HashSet;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Document, items, join, split, text_of};
use crate::render::go_yaml::json_as_yaml;
use crate::render::helm::is_crd_file;
use crate::render::kustomize::Kustomize;
use crate::render::workspace::{Tool, Workspace};
use crate::yaml::Stream;

const RESOURCES: &str = "rendered.yaml";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PostRenderers {
    pub kustomizations: Vec<Value>,
    skips_hooks: bool,
}

/// The fields that tell one rendered object from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Identity {
    kind: String,
    namespace: String,
    name: String,
}

impl PostRenderers {
    /// `spec` is that of a HelmRelease.
    pub fn of(spec: &Value) -> Self {
        let renderers = items(&spec["postRenderers"]).iter();
        Self {
            kustomizations: renderers
                .map(|it| kustomization(&it["kustomize"]))
                .collect(),
            skips_hooks: spec["postRenderStrategy"] == "nohooks",
        }
    }

    pub fn apply(
        &self,
        mut documents: Vec<Document>,
        workspace: &Workspace,
    ) -> Result<Vec<Document>> {
        for kustomization in &self.kustomizations {
            // Hooks for different events may share a name, which kustomize would refuse.
            let mut seen = HashSet::new();
            let (given, kept): (Vec<_>, Vec<_>) = documents.into_iter().partition(|document| {
                let (identity, is_hook) = read(document);
                let is_skipped = is_crd_file(&document.template) || (is_hook && self.skips_hooks);
                !is_skipped && !identity.kind.is_empty() && seen.insert(identity)
            });
            documents = kept;
            if !given.is_empty() {
                let built = build(kustomization, &given, workspace);
                documents.extend(built.context("cannot apply `postRenderers`")?);
            }
        }
        Ok(documents)
    }
}

/// v2beta1 and v2beta2 also have `patchesStrategicMerge` and `patchesJson6902`, with YAML values in
/// place of text.
fn kustomization(renderer: &Value) -> Value {
    let patch = |text: Value, target: &Value| match target {
        Value::Null => json!({"patch": text}),
        _ => json!({"patch": text, "target": target}),
    };
    let mut patches = Vec::new();
    for entry in items(&renderer["patches"]) {
        patches.push(patch(entry["patch"].clone(), &entry["target"]));
    }
    for entry in items(&renderer["patchesStrategicMerge"]) {
        patches.push(patch(entry.to_string().into(), &Value::Null));
    }
    for entry in items(&renderer["patchesJson6902"]) {
        patches.push(patch(entry["patch"].to_string().into(), &entry["target"]));
    }
    json!({"resources": [RESOURCES], "patches": patches, "images": items(&renderer["images"])})
}

/// kustomize drops the `# Source:` comments, so each object is matched to its template by name.
fn build(
    kustomization: &Value,
    given: &[Document],
    workspace: &Workspace,
) -> Result<Vec<Document>> {
    workspace.save(RESOURCES, &join(given))?;
    workspace.save("kustomization.yaml", &json_as_yaml(kustomization))?;
    let command = match Kustomize::find(false, None).map(|it| it.tool) {
        Some(Tool::Kubectl) => Tool::Kubectl.invoke(["kustomize"], ["."], ""),
        _ => Tool::Kustomize.invoke(["build"], ["."], ""),
    };
    let mut built = split(&text_of(workspace.output(&command, workspace.path())?)?)?;

    let before = given
        .iter()
        .map(|it| (read(it).0, &it.template))
        .collect_vec();
    let after = built.iter().map(|it| read(it).0).collect_vec();
    for (document, identity) in built.iter_mut().zip(&after) {
        let same = before.iter().find(|(old, _)| old == identity);
        // A patch may have changed the name or the namespace.
        let renamed = || {
            let mut gone = before.iter().filter(|(old, _)| !after.contains(old));
            let same_name = gone
                .clone()
                .find(|(old, _)| (&old.kind, &old.name) == (&identity.kind, &identity.name));
            same_name.or_else(|| gone.find(|(old, _)| old.kind == identity.kind))
        };
        let (_, template) = same.or_else(renamed).unwrap_or(&before[0]);
        document.template.clone_from(template);
    }
    Ok(built)
}

/// The object's identity, and whether the object is a Helm hook.
fn read(document: &Document) -> (Identity, bool) {
    let stream = Stream::parse(&document.text).ok();
    let Some(root) = stream.as_ref().and_then(|it| it.roots().next()) else {
        return Default::default();
    };
    let metadata = root.get("metadata");
    let [kind, namespace, name] = [
        root.get("kind"),
        metadata.get("namespace"),
        metadata.get("name"),
    ]
    .map(|it| it.as_str().unwrap_or_default().to_owned());
    let is_hook = metadata.get("annotations").get("helm.sh/hook").exists();
    (
        Identity {
            kind,
            namespace,
            name,
        },
        is_hook,
    )
}
