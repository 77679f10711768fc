//! Applies the `spec` of a Flux Kustomization as kustomize-controller does.
//!
//! The controller writes most options into the folder's kustomization, and first generates one if
//! the folder has none. `postBuild` and `decryption` are not applied here.

use std::path::Path;

use anyhow::Result;
use ignore::WalkBuilder;
use serde_json::{Value, json};

use super::kustomization_file::KustomizationFile;
use super::kustomize_inputs::kustomization_in;

/// The folders and YAML files that source-controller leaves out of a Git repository by default.
const EXCLUDED: [&str; 13] = [
    ".git",
    ".github",
    ".circleci",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// The `resources` of the kustomization that Flux generates for `folder`: each YAML file at any
/// depth, except that a subfolder with a kustomization is listed as a whole.
pub fn generated_resources(folder: &Path) -> Vec<String> {
    let top = folder.to_owned();
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).parents(true);
    walk.add_custom_ignore_filename(".sourceignore");
    walk.sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
        let parent = entry.path().parent().filter(|it| *it != top);
        !EXCLUDED.iter().any(|it| entry.file_name() == *it)
            && parent.and_then(kustomization_in).is_none()
    });
    let listed = walk.build().flatten().filter(|entry| {
        let path = entry.path();
        if entry.file_type().is_some_and(|it| it.is_dir()) {
            return kustomization_in(path).is_some();
        }
        path.extension()
            .is_some_and(|it| it == "yaml" || it == "yml")
            && path.is_file()
    });
    let entries = listed.filter_map(|entry| {
        let relative = entry.path().strip_prefix(folder).ok()?;
        Some(format!("./{}", relative.to_str()?))
    });
    entries.collect()
}

/// Whether `spec` has an option that [`apply`] writes.
pub fn changes_kustomization(spec: &Value) -> Result<bool> {
    let mut changed = KustomizationFile::default();
    apply(spec, &mut changed)?;
    Ok(changed.to_yaml() != KustomizationFile::default().to_yaml())
}

/// Writes every option but `components` and `commonMetadata` into `kustomization`.
pub fn apply(spec: &Value, kustomization: &mut KustomizationFile) -> Result<()> {
    let items = |key: &str| spec[key].as_array().into_iter().flatten();
    for (option, field) in [
        ("targetNamespace", "namespace"),
        ("namePrefix", "namePrefix"),
        ("nameSuffix", "nameSuffix"),
    ] {
        if let Some(text) = spec[option].as_str().filter(|it| !it.is_empty()) {
            *kustomization.field(field) = text.into();
        }
    }
    // Only `patch` and `target` are taken: Flux has no `path`, which could be a URL.
    for patch in items("patches") {
        let patch = json!({"patch": patch["patch"], "target": patch["target"]});
        kustomization.append("patches", [patch])?;
    }
    for patch in items("patchesStrategicMerge").filter(|it| it.is_object()) {
        kustomization.append("patchesStrategicMerge", [patch.to_string().into()])?;
    }
    for patch in items("patchesJson6902") {
        let patch = json!({"patch": patch["patch"].to_string(), "target": patch["target"]});
        kustomization.append("patchesJson6902", [patch])?;
    }
    for image in items("images") {
        let images = kustomization.list("images")?;
        match images.iter_mut().find(|it| it["name"] == image["name"]) {
            Some(same_name) => same_name.clone_from(image),
            None => images.push(image.clone()),
        }
    }
    Ok(())
}

/// Inline transformers for `commonMetadata`, which Flux sets after the build, and only in each
/// object's own `metadata`.
pub fn common_metadata(spec: &Value) -> Vec<String> {
    let kinds = [
        ("labels", "LabelTransformer"),
        ("annotations", "AnnotationsTransformer"),
    ];
    let transformers = kinds.into_iter().filter_map(|(field, kind)| {
        let pairs = spec["commonMetadata"][field].as_object()?;
        let config = json!({
            "apiVersion": "builtin",
            "kind": kind,
            "metadata": {"name": "common-metadata"},
            field: pairs,
            "fieldSpecs": [{"path": format!("metadata/{field}"), "create": true}],
        });
        Some(config.to_string())
    });
    transformers.collect()
}
